"""Large files of other tools."""

import os
import random
import re
import subprocess
import time
from pathlib import Path

from rig import Row, stopwatch
from support import HEAPFLEET, environment
from support.hosts import Program
from support.server import Server
from support.wire import Instance
from support.wire import Row as Site

SIZE_BYTES = 100_000_000


def folded_stack(rng):
    return ";".join(f"shop::stage{depth}::step_{rng.randrange(200)}" for depth in range(20))


def jemalloc_record(rng):
    addresses = " ".join(hex(0x555500000000 + 4096 * depth + 16 * rng.randrange(200)) for depth in range(30))
    return f"@ {addresses}\n  t*: 1: {1 << 30} [0: 0]\n  t0: 1: {1 << 30} [0: 0]\n"


def write(path, record, head="", tail=""):
    """Returns the number of records."""
    count, size = 0, 0
    with path.open("w") as file:
        file.write(head)
        while size < SIZE_BYTES:
            size += file.write(record())
            count += 1
        file.write(tail)
    return count


def files(directory):
    """Yields what each holds, its path and its live bytes."""
    rng, path = random.Random(1), directory / "profile"
    known = [folded_stack(rng) for _ in range(5000)]
    count = write(path, lambda: f"{rng.choice(known)} 4096\n")
    yield "folded, 5,000 stacks repeated", path, 4096 * count
    count = write(path, lambda: f"{folded_stack(rng)} 4096\n")
    yield f"folded, {count:,} distinct stacks of 20 frames", path, 4096 * count
    mapped = "\nMAPPED_LIBRARIES:\n555500000000-555500100000 r-xp 00000000 fe:00 1 /absent/shop\n"
    count = write(path, lambda: jemalloc_record(rng), "heap_v2/524288\n", mapped)
    yield f"jemalloc, {count:,} distinct stacks of 30 frames", path, count << 30


def own_kib(process):
    """Without the store's mapped pages, which the kernel can drop."""
    return int(re.search(r"RssAnon:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text())[1])


def cpu_s(process):
    fields = Path(f"/proc/{process.pid}/stat").read_text().split()
    return (int(fields[13]) + int(fields[14])) / os.sysconf("SC_CLK_TCK")


def post(server, path):
    """The seconds, the server's most KiB, and the longest that an agent's push took meanwhile."""
    url = f"{server.url}/api/v1/import?service=posted&metric=live_bytes"
    agent, most_kib, longest_s = Instance(server, "agent", "1"), 0, 0
    agent.push()
    start = time.monotonic()
    with subprocess.Popen(
        ["curl", "-sSf", "-o", "/dev/null", "-X", "POST", "-T", path, url], env=environment()
    ) as curl:
        while curl.poll() is None:
            sent = time.monotonic()
            agent.push(allocated=[Site("main;serve", 64, 1)])
            longest_s = max(longest_s, time.monotonic() - sent)
            most_kib = max(most_kib, own_kib(server.process))
            time.sleep(0.02)
    assert curl.returncode == 0
    return time.monotonic() - start, most_kib, longest_s


def imports(rig):
    """100 MB files, by the command and by POST"""
    for number, (what, path, total) in enumerate(files(rig.directory)):
        with Server(rig.directory / str(number)) as server:
            seconds, kib, longest_s = post(server, path)
            cost = f"{seconds:.1f} s ({cpu_s(server.process):.1f} s of CPU), {kib >> 10} MiB"
            yield Row(f"{what}: POST", f"{cost}; slowest push {1000 * longest_s:.0f} ms")
            command = [HEAPFLEET, "import", "--server", server.url, "--service", "sent", "--metric", "live_bytes", path]
            before_s = sum(os.times()[2:4])
            seconds, kib = stopwatch(Program(command), environment())
            cost = f"{seconds:.1f} s ({sum(os.times()[2:4]) - before_s:.1f} s of CPU), {int(kib) >> 10} MiB"
            yield Row(f"{what}: the command", cost)
            assert [server.get("top", select=service, limit=1)["total"] for service in ("posted", "sent")] == [
                total
            ] * 2
