"""Sections that measure time. They want a quiet machine."""

import csv
import resource
from functools import partial

from instructions import per_pair
from rig import WORKLOADS, Row, interleave, pairs, stopwatch
from support import environment
from support.hosts import Program, Redis


def cpu_seconds(action):
    """Of all the processes that `action` starts and waits for, and theirs."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    action()
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def exact(rig):
    """CPU time that exact mode adds, with the uplink and its symbolizer"""

    def run_exactly(program):
        with rig.uplink():
            program.run(rig.env(sample_bytes=1))

    for name, program in WORKLOADS.items():
        cpu = interleave(
            21 if name == "sqlite3" else 7,  # Its runs differ by as much as is added to them.
            native=partial(cpu_seconds, program.run),
            ours=partial(cpu_seconds, partial(run_exactly, program)),
            heaptrack=partial(cpu_seconds, partial(program.run, prefix=["heaptrack", "-o", rig.directory / name])),
        )
        ours, peer = (cpu[tool] - cpu["native"] for tool in ("ours", "heaptrack"))
        yield Row(
            name,
            f"{ours:.2f} s ({cpu['ours'] / cpu['native']:.2f}× native)",
            f"heaptrack {peer:.2f} s ({cpu['heaptrack'] / cpu['native']:.2f}×)",
            "≤ ⅓ of the peer",
            ours <= peer / 3,
        )


def scale(rig):
    """the cost of a malloc and its free in a large heap, and on two threads"""
    shapes = {"Small heap, one thread": {}, "8 GiB live": {"live_mib": 8192}, "Two threads": {"threads": 2}}
    envs = {"native": environment(), "ours": rig.env()}

    def pair_ns(shape, env):
        return float(pairs(50_000_000, **shape).run(env).stdout)

    with rig.uplink():
        added = {
            name: per_pair(envs["ours"], **shape) - per_pair(envs["native"], **shape) for name, shape in shapes.items()
        }
        measures = {
            f"{name} {side}": partial(pair_ns, shape, env)
            for name, shape in shapes.items()
            for side, env in envs.items()
        }
        ns = interleave(7, **measures)
    base = next(iter(shapes))
    for name in shapes:
        ratio = max(added[name] / added[base], ns[f"{name} ours"] / ns[f"{base} ours"])
        verdict = () if name == base else ("both ≤ 1.5× the first row", ratio <= 1.5)
        figure = f"{added[name]:.1f} instructions added; {ns[f'{name} ours']:.1f} ns in all"
        yield Row(name, figure, f"no agent {ns[f'{name} native']:.1f} ns", *verdict)


def startup(rig):
    """wall time added to a process that starts and exits, with the uplink running"""
    cases = [
        ("No sample, so no ledger", Program(["/bin/true"]), rig.env()),
        ("With a ledger and a first sample", pairs(1), rig.env(sample_bytes=1)),
    ]
    for name, program, env in cases:
        with rig.uplink():
            run = interleave(
                301, native=partial(stopwatch, program, environment()), ours=partial(stopwatch, program, env)
            )
        native_ms, ours_ms = (1000 * run[side][0] for side in ("native", "ours"))
        added_ms = ours_ms - native_ms
        yield Row(name, f"{added_ms:.2f} ms", f"no agent: {native_ms:.2f} ms in all", "< 1 ms", added_ms < 1)


def redis(rig):
    """redis-benchmark, 50 clients, 100-byte values"""

    def load(env, test, pipeline):
        with Redis(rig.directory, env) as host:
            options = ["-n", 100_000 * min(pipeline, 8), "-P", pipeline, "-r", 100_000, "-d", 100, "-t", test]
            [result] = csv.DictReader(host.benchmark(*options).splitlines())
            info = host.info()
        cpu_us = 1e6 * (float(info["used_cpu_user"]) + float(info["used_cpu_sys"])) / options[1]
        return float(result["rps"]), float(result["p99_latency_ms"]), cpu_us

    def describe(rate, p99_ms, cpu_us):
        return f"{rate:,.0f}/s, p99 {p99_ms:.2f} ms, {cpu_us:.2f} µs of CPU each"

    for test, pipeline in ("set", 1), ("set", 16):
        with rig.uplink():
            run = interleave(
                9, native=partial(load, environment(), test, pipeline), ours=partial(load, rig.env(), test, pipeline)
            )
        yield Row(
            f"{test.upper()}, {pipeline} at a time", describe(*run["ours"]), "no agent " + describe(*run["native"])
        )
