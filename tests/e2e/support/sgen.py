"""Lines of Mono's GC log, and what a server makes of them."""


def minor(pause_ms, in_use_kib=1000):
    return (
        f"Mono: GC_MINOR: (Nursery full) time 0.01ms, stw {pause_ms:.2f}ms promoted 100K "
        f"major size: 900000K in use: {in_use_kib}K los size: 2052K in use: 1032K\n"
    )


def minors(*pauses_ms):
    return "".join(map(minor, pauses_ms))


def totals(server, service):
    """The count of minor collections and their pauses, in milliseconds."""
    answer = server.get("gc", select=service)["minor"]
    return answer["count"], answer["pause_ms_total"]
