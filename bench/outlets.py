"""The sections on what other tools read: exports and Prometheus's scrape. Times are the server's CPU time."""

import os
import subprocess
import time
from pathlib import Path

from rig import PROGRAMS, Row
from support.prometheus import scrape
from support.server import Server
from support.wire import Instance
from support.wire import Row as Site


def cpu_ms(server):
    """Without the writer, which builds roll-ups meanwhile."""
    tasks = [t for t in Path(f"/proc/{server.process.pid}/task").iterdir() if (t / "comm").read_text() != "writer\n"]
    return sum(int((task / "schedstat").read_text().split()[0]) for task in tasks) / 1e6


def timed(server, work):
    before = cpu_ms(server)
    result = work()
    return cpu_ms(server) - before, result


def export(rig):
    """exporting a real process's profile, beside the flame graph of the same"""
    for count in (10_000, 50_000):
        service = f"export-{count}"
        with rig.uplink():
            subprocess.run([PROGRAMS / "forest", str(count)], env=rig.env(service=service, sample_bytes=1), check=True)
        asked = {"select": service, "metric": "alloc_bytes"}
        flame_ms, _ = timed(rig.server, lambda: rig.server.get("flamegraph", **asked))
        for format, more in {"pprof": {}, "folded": {}, "csv": {"by": "stack"}}.items():
            took_ms, file = timed(
                rig.server, lambda: rig.server.request("GET", "export", format=format, **asked, **more)
            )
            assert file.status == 200, file.text
            ours = f"{took_ms:.0f} ms, {len(file.body) / 1e6:.1f} MB"
            yield Row(f"{count:,} stacks as {format}", ours, f"/flamegraph: {flame_ms:.0f} ms")


def metrics(rig):
    """a scrape of 200 running instances of 200 stacks, each of which has pushed since the last"""
    sites = [Site(f"main;serve;f{n}", 4096, 100) for n in range(200)]
    with Server(rig.directory / "server") as server:
        fleet = [Instance(server, f"service-{n % 20}", start=int(time.time()) - 300) for n in range(200)]
        for instance in 10 * fleet:
            instance.push(allocated=sites, live=sites)
        for ended in (0, 20_000):
            gone = Instance(server, "service-0")
            push = gone.message(allocated=sites[:5], final=True)
            for _ in range(ended):
                push.identity.instance_id = os.urandom(16)
                gone.send(push)
            server.restart()
            first_ms, _ = timed(server, lambda: scrape(server))
            while scrape(server)["heapfleet_server_unread_instances"]:
                pass
            for instance in fleet:
                instance.push(allocated=sites, live=sites)
            later_ms, _ = timed(server, lambda: scrape(server))
            yield Row(
                f"With {ended:,} ended instances", f"{later_ms:.0f} ms; the first after a start, {first_ms:.0f} ms"
            )
