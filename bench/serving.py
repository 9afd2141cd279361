"""The sections on the server, under the fleet simulator. docs/performance.md has the method."""

import os
import re
import shutil
import statistics
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from rig import PROGRAMS, Row
from support.server import Server
from support.simulator import simulate

SCALE = float(os.environ.get("BENCH_SCALE", 1))
INTERVAL_S, HOUR_S, DAY_S = 10, 3600, 86400
HEAVY_QUERIES = 4
PPROF_FILES = (4, 1000 if os.environ.get("BENCH_ALL_FILES") else 16)
QUERIES = {
    "`/top`, allocated": ("top", {"metric": "alloc_bytes"}),
    "`/top`, live": ("top", {}),
    "`/compare`": ("compare", {}),
    "`/services`": ("services", {}),
    "`/series`, live": ("series", {"group_by": "service"}),
    "`/series`, allocated": ("series", {"group_by": "service", "metric": "alloc_bytes"}),
    "`/leaks`": ("leaks", {}),
    "`/symbols/missing`": ("symbols/missing", {}),
}
TOP, COMPARE = "`/top`, allocated", "`/compare`"


def scaled(instances):
    return max(4, round(instances * SCALE / 2) * 2)


def cpu_s(process):
    """Of all its threads, ended ones too: the process's CPU clock, as clock_getcpuclockid names it."""
    return time.clock_gettime((~process.pid << 3) | 2)


def memory_mib(process):
    """Without the store's map, which is the kernel's file cache."""
    return int(re.search(r"RssAnon:\s+(\d+)", Path(f"/proc/{process.pid}/status").read_text())[1]) / 1024


def watch_memory(process, work, every_s):
    with ThreadPoolExecutor() as pool:
        done, readings = pool.submit(work), [memory_mib(process)]
        while not done.done():
            time.sleep(every_s)
            readings.append(memory_mib(process))
        return done.result(), readings


def settle(process):
    """Until the roll-ups, which are looked for each second, have all been built."""
    before_s = -1
    while cpu_s(process) - before_s > 0.02:
        before_s = cpu_s(process)
        time.sleep(1.2)


@contextmanager
def serving(directory, bounds=("--keep-pushes=forever", "--keep-minutes=forever", "--keep-hours=forever")):
    try:
        with Server(directory, "--query-time=10m", *bounds) as server:
            settle(server.process)
            yield server
    finally:
        shutil.rmtree(directory)


def push_cost_us(process, url, **fleet):
    before_s = cpu_s(process)
    sent = simulate(server=url, **fleet)
    settle(process)
    return (cpu_s(process) - before_s) / sent["pushes"] * 1e6, sent


def floor_cost_us(directory, **fleet):
    directory.mkdir()
    with subprocess.Popen([PROGRAMS / "floor", directory], stdout=subprocess.PIPE) as floor:
        try:
            return push_cost_us(floor, f"http://127.0.0.1:{int(floor.stdout.readline())}", **fleet)[0]
        finally:
            floor.kill()
            shutil.rmtree(directory)


def last_busy_s(process):
    """Waits as `settle` does, and gives the Unix time by which the process had done its work."""
    busy_s, before_s = time.time(), cpu_s(process)
    while time.time() - busy_s < 1.5:
        time.sleep(0.05)
        if (now_s := cpu_s(process)) - before_s > 0.002:
            busy_s = time.time()
        before_s = now_s
    return busy_s


def sustained_row(directory):
    """From the first push until the last roll-up."""
    fleet = past_an_hour(660) | {"instances": scaled(2000), "lifetime": DAY_S}
    with serving(directory) as server:
        sent = simulate(server=server.url, flood=True, connections=256, **fleet)
        rate = sent["pushes"] / (last_busy_s(server.process) - sent["flooded_ms"] / 1000)
        assert server.get("top", metric="alloc_bytes", from_=fleet["start"])["total"] == sent["alloc_bytes"]
    return Row("Pushes a second from 256 connections, roll-ups included", f"{rate:,.0f}", "", "≥ 5,000", rate >= 5000)


def past_an_hour(duration_s):
    """A run that ends a minute after the hour, so that it is rolled up into minutes and into an hour."""
    return {"start": (int(time.time()) - 120) // HOUR_S * HOUR_S + 60 - duration_s, "duration": duration_s}


def disk_bytes(server):
    return (server.data / "data.mdb").stat().st_size


def ingest(rig):
    """the server's CPU and disk for a durable push of 200 sites, from 64 connections, and the rate it sustains"""
    cases = {
        "roll-ups included": past_an_hour(660) | {"instances": scaled(500), "lifetime": DAY_S},
        "in the minute after every process restarts": past_an_hour(70) | {"instances": scaled(500), "new": 1},
    }
    for case, fleet in cases.items():
        floor_us = floor_cost_us(rig.directory / "floor", **fleet)
        with serving(rig.directory / "server") as server:
            ours_us, sent = push_cost_us(server.process, server.url, **fleet)
            rolled_bytes = disk_bytes(server) / sent["pushes"]
        ours = f"{ours_us:.0f} µs, {ours_us / floor_us:.1f}× the floor"
        peer = f"floor: {floor_us:.0f} µs for {sent['body_bytes'] / sent['pushes'] / 1000:.0f} KB"
        yield Row(f"CPU per push, {case}", ours, peer, "≤ 6×", ours_us <= 6 * floor_us)
        if "lifetime" in fleet:
            yield Row("Disk per push, with its roll-ups", f"{rolled_bytes / 1000:.1f} KB")
    yield sustained_row(rig.directory / "server")

    # All within one minute, which therefore stays open. The first run stores the stacks.
    fleet = {"instances": scaled(200), "start": int(time.time()) // 60 * 60 - 119, "interval": 1, "duration": 50}
    with serving(rig.directory / "server") as server:
        simulate(server=server.url, **fleet)
        before = disk_bytes(server)
        sent = simulate(server=server.url, seed=2, **fleet)
        each = (disk_bytes(server) - before) / sent["pushes"]
        instance = server.get("instances")["instances"][0]["id"]
        end_s = fleet["start"] + 30
        file = server.request("GET", "export", format="pprof", instance=instance, from_=end_s - 1, to=end_s).body
    peer = f"a pprof file of the same span: {len(file) / 1000:.0f} KB"
    yield Row("Disk per push, before roll-up", f"{each / 1000:.2f} KB", peer, "< 2.5 KB", each < 2500)


def at_its_pace(duration_s, instances):
    """A fleet whose first push is due now."""
    fleet = past_an_hour(duration_s) | {"instances": instances, "lifetime": DAY_S, "connections": 256}
    return fleet | {"lag": time.time() - fleet["start"] - INTERVAL_S}


def full(rig):
    """up to 50,000 instances that push every 10 s, at their own pace; it takes 23 minutes and 20 GB of disk"""
    for instances, duration_s in ((scaled(1000), 240), (scaled(10_000), 240), (scaled(50_000), 660)):
        floor_us = floor_cost_us(rig.directory / "floor", **at_its_pace(60, instances))
        with serving(rig.directory / "server") as server:
            fleet = at_its_pace(duration_s, instances)
            work = partial(push_cost_us, server.process, server.url, **fleet)
            (ours_us, sent), readings = watch_memory(server.process, work, 0.2)
            assert server.get("top", metric="alloc_bytes", from_=fleet["start"])["total"] == sent["alloc_bytes"]
        cores, late_s = ours_us / 1e6 * instances / INTERVAL_S, (sent["ended_ms"] - sent["to_ms"]) / 1000 - fleet["lag"]
        ours = f"{cores:.2f} cores; {ours_us:.0f} µs a push, {ours_us / floor_us:.1f}×; {max(readings):.0f} MiB"
        met = cores < 1 and ours_us <= 6 * floor_us
        yield Row(f"{instances:,} instances, roll-ups included", ours, f"floor: {floor_us:.0f} µs", "< 1, ≤ 6×", met)
        yield Row("The last push's delay", f"{late_s:.1f} s", "", f"< {INTERVAL_S} s", late_s < INTERVAL_S)


def churn_rows(directory):
    """Hours of old pushes, flat out. Tiers count from an instance's arrival, so all of them expire again and again."""
    fleet = {"instances": scaled(10_000), "start": int(time.time()) - 3 * DAY_S, "duration": 3 * HOUR_S}
    fleet |= {"interval": 180, "lifetime": HOUR_S, "release_every": HOUR_S}
    keeps = ("--keep-pushes=10s", "--keep-minutes=30s", "--keep-hours=60s", "--keep-days=90s")
    with serving(directory, keeps) as server:
        sent, readings = watch_memory(server.process, partial(simulate, server=server.url, **fleet), 0.2)
        left = server.get("services")["services"][0]["instances"]
    third = len(readings) // 3
    middle, last = (statistics.median(part) for part in (readings[third:-third], readings[-third:]))
    what = f"The most over {sent['pushes']:,} pushes of {sent['instances']:,} processes, {left:,} of them left"
    yield Row(what, f"{max(readings):.0f} MiB", "", "< 512 MiB", max(readings) < 512)
    yield Row("The soak's last third", f"{last:.0f} MiB", f"its middle: {middle:.0f} MiB", "flat", last < middle + 8)


def soak(rig):
    """memory outside the map while 10,000 instances restart, expire and are queried, and the CPU beside a tenth of them"""
    yield from churn_rows(rig.directory / "server")
    costs_us = {}
    for name, instances, stacks in (("few", 1000, 20_000), ("deep", 1000, 200_000), ("many", 10_000, 20_000)):
        fleet = past_an_hour(120) | {"instances": scaled(instances), "stacks": stacks, "lifetime": DAY_S, "canary": 0.5}
        with serving(rig.directory / "server") as server:
            costs_us[name], _ = push_cost_us(server.process, server.url, **fleet)
            if name == "many":
                most = max(watch_memory(server.process, partial(ask_all, server), 0.02)[1])
    what = f"The most with every query at once, {HEAVY_QUERIES} times each"
    yield Row(what, f"{most:.0f} MiB", "", "< 512 MiB", most < 512)
    for name, what in {"many": "instances", "deep": "stacks"}.items():
        ours, peer = f"{costs_us[name]:.0f} µs", f"a tenth of them: {costs_us['few']:.0f} µs"
        yield Row(f"CPU per push at ten times the {what}", ours, peer)


def sides_of(server):
    """Selectors of the two latest releases."""
    versions = server.get("services")["services"][0]["versions"]
    return {side: f'{{version="{version}"}}' for side, version in zip(("base", "head"), versions[-2:])}


def ask(server, query, within):
    path, parameters = QUERIES[query]
    if path == "compare":
        parameters = sides_of(server)
        within = {f"{side}_{bound}": time_s for side in parameters for bound, time_s in within.items()}
    return server.get(path, **parameters, **within)


def ask_all(server):
    with ThreadPoolExecutor(HEAVY_QUERIES * len(QUERIES)) as pool:
        return list(pool.map(lambda query: ask(server, query, {}), HEAVY_QUERIES * list(QUERIES)))


def query_cost(server, query, within):
    """The least CPU in milliseconds of three tries, and the most memory in MiB of a server that has done nothing else."""
    server.restart()
    costs_s, most_mib = [], 0
    for _ in range(3):
        before_s = cpu_s(server.process)
        _, readings = watch_memory(server.process, partial(ask, server, query, within), 0.01)
        costs_s.append(cpu_s(server.process) - before_s)
        most_mib = max(most_mib, *readings)
    return 1000 * min(costs_s), most_mib


def fill(directory, **fleet):
    """Gives the range of the last hour, which like most begins and ends within a minute."""
    end_s = (int(time.time()) - 1800) // HOUR_S * HOUR_S + 1775
    fleet = {"duration": HOUR_S + 20} | fleet
    simulate(data=directory / "data", start=end_s - fleet["duration"], canary=0.5, **fleet)
    return {"from": end_s - HOUR_S, "to": end_s}


def waits_ms(server, is_over):
    """The longest that a light query and a small fleet's pushes take, tried again and again."""
    seeds = iter(range(1, 10_000))
    actions = (
        partial(server.get, "services"),
        lambda: simulate(server=server.url, service="quiet", seed=next(seeds), instances=1, duration=10, stacks=400),
    )
    longest_s, tries = [0, 0], 0
    while not is_over(tries := tries + 1):
        for i, action in enumerate(actions):
            began_s = time.monotonic()
            action()
            longest_s[i] = max(longest_s[i], time.monotonic() - began_s)
        time.sleep(0.1)
    return [1000 * wait_s for wait_s in longest_s]


def neighbour_rows(server, within):
    with ThreadPoolExecutor(HEAVY_QUERIES) as pool:
        heavy = [pool.submit(ask, server, COMPARE, within) for _ in range(HEAVY_QUERIES)]
        busy = waits_ms(server, lambda _: all(query.done() for query in heavy))
    assert all(query.result() for query in heavy)
    idle = waits_ms(server, lambda tries: tries > 30)
    return [
        Row(f"The slowest {what}, beside {HEAVY_QUERIES} such verdicts", f"{busy_ms:.0f} ms", f"idle: {idle_ms:.0f} ms")
        for what, busy_ms, idle_ms in zip(("light query", "push"), busy, idle)
    ]


def brief(rig):
    """a quiet service beside 50,000 processes that each live for a second, on a disk that they would fill"""
    small = {"stacks": 400, "sites": 20}
    crowd = {"instances": scaled(1000), "interval": 1, "lifetime": 0.001, "duration": 50, "patience": 5} | small
    for disk in ("4GiB", "32MiB"):
        with serving(rig.directory / "server", (f"--max-disk={disk}",)) as server, ThreadPoolExecutor() as pool:
            burst, quiet = pool.submit(simulate, server=server.url, **crowd), []
            while len(quiet) < 10 or not burst.done():
                began_s = time.monotonic()
                sent = simulate(server=server.url, service="quiet", seed=len(quiet), instances=1, duration=10, **small)
                quiet.append(sent | {"wait_s": time.monotonic() - began_s})
                time.sleep(0.1)
            total = server.get("top", select="quiet", metric="alloc_bytes")["total"]
            stored = {service["name"]: service["instances"] for service in server.get("services")["services"]}
        resent, wait_ms = sum(sent["resent"] for sent in quiet), 1000 * max(sent["wait_s"] for sent in quiet)
        is_whole = total == sum(sent["alloc_bytes"] for sent in quiet)
        ours = f"{resent} of {len(quiet)} refused, the slowest {wait_ms:.0f} ms"
        peer = f"the crowd: {stored['shop']:,} stored" + (", then refused" if burst.exception() else "")
        yield Row(f"Its pushes, with {disk}", ours, peer, "none refused or lost", is_whole and not resent)


def pprof_s(*arguments):
    process = subprocess.Popen(
        ["go", "tool", "pprof", *arguments], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    )
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = status
    assert status == 0, arguments
    return usage.ru_utime + usage.ru_stime


def pprof_top_s(base, head):
    return pprof_s("-top", *base, *head)


def pprof_diff_s(base, head):
    merged = [files[0].with_name(f"{name}.pb.gz") for name, files in (("base", base), ("head", head))]
    merging_s = sum(pprof_s("-proto", f"-output={output}", *files) for output, files in zip(merged, (base, head)))
    return merging_s + pprof_s("-top", f"-diff_base={merged[0]}", merged[1])


def export_sides(server, within, count):
    sides = []
    for selector in sides_of(server).values():
        ids = [each["id"] for each in server.get("instances", select=selector, limit=count)["instances"]]
        sides.append([server.data.with_name(f"{id}.pb.gz") for id in ids])
        for id, file in zip(ids, sides[-1]):
            answer = server.request("GET", "export", format="pprof", instance=id, metric="alloc_bytes", **within)
            assert answer.status == 200, answer.text
            file.write_bytes(answer.body)
    return sides


def pprof_baseline_s(work, sides, instances):
    """Its time is linear in the files, so two points give that of all."""
    few, more = PPROF_FILES[0], 2 * len(sides[0])
    few_s, more_s = (work(*(files[: count // 2] for files in sides)) for count in (few, more))
    return more_s + (more_s - few_s) / (more - few) * (instances - more)


def queries(rig):
    """the CPU of queries over an hour, beside pprof's, and at ten times the instances, stacks, services and history"""
    month = {"duration": 30 * DAY_S, "fold": 12 * HOUR_S, "recent": 2 * HOUR_S, "release_every": 7 * DAY_S}
    small_services = {"stacks": 100, "sites": 20, "duration": 300}
    fleets = {
        "many": {"instances": scaled(1000)},
        "few": {"instances": scaled(100)},
        "deep": {"instances": scaled(100), "stacks": 200_000},
        "month": {"instances": scaled(20)} | month,
        "some services": {"services": scaled(100), "instances": 2 * scaled(100)} | small_services,
        "many services": {"services": scaled(1000), "instances": 2 * scaled(1000)} | small_services,
    }
    with ThreadPoolExecutor(2) as pool:
        hours = dict(zip(fleets, pool.map(lambda name: fill(rig.directory / name, **fleets[name]), fleets)))
    costs, count = {}, fleets["many"]["instances"]
    for name, hour in hours.items():
        with serving(rig.directory / name) as server:
            costs[name] = {query: query_cost(server, query, hour) for query in QUERIES}
            for days in (3, 30) if name == "month" else ():
                within = hour | {"from": hour["to"] - days * DAY_S}
                costs[days] = {query: query_cost(server, query, within) for query in QUERIES}
            if name == "many":
                sides = export_sides(server, hour, PPROF_FILES[1] // 2)
                file_kb = statistics.mean(file.stat().st_size for file in sides[0]) / 1000
                with ThreadPoolExecutor(2) as pool:
                    peers_s = list(
                        pool.map(lambda work: pprof_baseline_s(work, sides, count), (pprof_top_s, pprof_diff_s))
                    )
                neighbours = neighbour_rows(server, hour)

    measures = (f"Top functions of {count:,} instances", f"Verdict for {count // 2} against {count // 2}")
    for measure, query, peer_s, target in zip(measures, (TOP, COMPARE), peers_s, (100, 20)):
        ours_ms = costs["many"][query][0]
        factor = 1000 * peer_s / ours_ms
        peer = f"pprof: {peer_s:,.0f} s, from {2 * len(sides[0])} files of {file_kb:.0f} KB"
        yield Row(measure, f"{ours_ms:,.0f} ms, {factor:,.0f}× faster", peer, f"{target}×", factor >= target)
    yield from neighbours
    for what, large, small, peer in (
        ("30 days", 30, "month", "an hour"),
        ("10× the history", 30, 3, "3 days"),
        ("10× the instances", "many", "few", f"{fleets['few']['instances']} instances"),
        ("10× the stacks", "deep", "few", "20,000 stacks"),
        ("10× the services", "many services", "some services", f"{scaled(100)} services"),
    ):
        for query in QUERIES:
            (ours_ms, ours_mib), (peer_ms, peer_mib) = costs[large][query], costs[small][query]
            ours = f"{ours_ms:,.0f} ms, {ours_ms / peer_ms:.1f}×; {ours_mib:.0f} MiB"
            verdict = ("≤ 3×", ours_ms <= 3 * peer_ms) if small == "month" else ()
            yield Row(f"{query}, {what}", ours, f"{peer}: {peer_ms:,.0f} ms; {peer_mib:.0f} MiB", *verdict)
