"""The section on a cluster. docs/cluster.md has the method."""

import shutil
import time

from rig import Row
from serving import cpu_s, disk_bytes, past_an_hour, scaled
from support import wait_until
from support.cluster import Cluster, health
from support.server import Server
from support.simulator import simulate

SHARES = {8: "0-7", 16: "8-23", 32: "24-55", 64: "0-63"}
STACKS = 1000  # So few that the first run shows all of them to each server.
KEEP = "--keep-pushes=forever", "--keep-minutes=forever", "--keep-hours=forever"


def rest(processes):
    """Until replay and roll-ups have ended. Returns the cores that each then takes."""
    while True:
        before = [cpu_s(process) for process in processes]
        time.sleep(4)
        cores = [(cpu_s(process) - earlier) / 4 for process, earlier in zip(processes, before)]
        if max(cores) < 0.03:
            return cores


def log_bytes(node):
    return sum(node.request(f"$JS.API.STREAM.INFO.heapfleet-{stream}")["state"]["bytes"] for stream in range(8))


def measure(front, servers, nodes=()):
    """For a push of the fleet's: each process's CPU in µs, each server's disk in bytes, and the log's bytes."""
    fleet = past_an_hour(240) | {"server": front.url, "instances": scaled(640), "stacks": STACKS}
    processes = [each.process for each in (*servers, *nodes)]
    # Every server keeps all stacks of a service, whatever its share, so a first run stores those.
    first = simulate(**fleet | past_an_hour(60), new=1)
    rest(processes)

    def read():
        return [*map(cpu_s, processes), *map(disk_bytes, servers), log_bytes(nodes[0]) if nodes else 0]

    before, began_s = read(), time.monotonic()
    sent = simulate(**fleet, seed=2)
    pushes = sent["pushes"]
    idle = rest(processes)
    took_s = time.monotonic() - began_s
    *grown, logged = (after - earlier for after, earlier in zip(read(), before))
    for server in servers:
        total = server.get("top", metric="alloc_bytes", from_=1, limit=1)["total"]
        assert total == first["alloc_bytes"] + sent["alloc_bytes"], "every server must count each push once"
    cpu_us = [(used - cores * took_s) / pushes * 1e6 for used, cores in zip(grown, idle)]
    return cpu_us, [each / pushes for each in grown[len(processes) :]], logged / pushes, idle, first["pushes"] + pushes


def cluster(rig):
    """a server's CPU and disk by its share of the partitions, beside what taking and logging a push costs"""
    with Server(rig.directory / "lone", *KEEP) as lone:
        (lone_us,), (lone_bytes,), *_ = measure(lone, [lone])
    with Cluster(rig.directory, *SHARES.values(), "56-63", nodes=3, arguments=KEEP) as running:
        *holders, front = running.servers
        cpu_us, disk, logged, idle, pushes = measure(front, running.servers, running.nats.nodes)
        whole = holders[-1]
        whole.stop()
        shutil.rmtree(whole.data)
        began_s = time.monotonic()
        whole.start()
        wait_until(lambda: health(whole)["status"] == "ok", "the wiped server to catch up", 600)
        replay_s, replay_cpu_s = time.monotonic() - began_s, cpu_s(whole.process)
    shutil.rmtree(rig.directory)

    last = len(holders) - 1
    for what, costs, alone, unit in ("CPU", cpu_us, lone_us, "µs"), ("Disk", disk, lone_bytes, "bytes"):
        for count, cost in zip(list(SHARES)[:last], costs):
            part, share = cost / costs[last], count / 64
            ours = f"{cost:.0f} {unit}, {part:.0%} of all 64's"
            yield Row(f"{what} per push, {count} partitions", ours, "", f"≤ {1.5 * share:.0%}", part <= 1.5 * share)
        yield Row(f"{what} per push, 64 partitions", f"{costs[last]:.0f} {unit}", f"a server alone: {alone:.0f} {unit}")
    yield Row("CPU to take a push and log it", f"{cpu_us[last + 1] - cpu_us[0]:.0f} µs")
    yield Row("NATS's CPU per push, all three nodes", f"{sum(cpu_us[last + 2 :]):.0f} µs")
    yield Row("Each copy of the log, per push", f"{logged / 1000:.1f} KB")
    yield Row("At rest, 64 partitions", f"{idle[last]:.1%} of a core", f"each NATS node: {max(idle[last + 2 :]):.1%}")
    ours = f"{pushes / replay_s:,.0f} pushes/s, {replay_cpu_s / pushes * 1e6:.0f} µs of CPU each"
    yield Row("A wiped server catching up", ours)
