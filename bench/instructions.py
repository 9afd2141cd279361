"""Sections that count instructions with callgrind. They give the same figures on a busy machine."""

import os
from concurrent.futures import ThreadPoolExecutor
from statistics import median

from rig import JEMALLOC, PROGRAMS, WORKLOADS, Row, pairs
from support import callgrind, environment
from support.hosts import Program

ON_JEMALLOC = environment(LD_PRELOAD=JEMALLOC)
JEMALLOC_PROFILING = ON_JEMALLOC | {"MALLOC_CONF": "prof:true"}


def in_parallel(measure, **envs):
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        return dict(zip(envs, pool.map(measure, envs.values())))


def per_pair(env, **shape):
    """The difference between two runs leaves out start-up and the first walks."""
    few, many = 200_000, 2_200_000
    counts = [callgrind.count(pairs(count, **shape), env)[0] for count in (few, many)]
    return (counts[1] - counts[0]) / (many - few) / shape.get("threads", 1)


def pair(rig):
    """instructions added to a malloc and its free"""
    with rig.uplink():
        cost = in_parallel(
            per_pair,
            glibc=environment(),
            forwarded=environment(LD_PRELOAD=PROGRAMS / "libpass_through.so"),
            unsampled=rig.env(sample_bytes="1GiB"),
            sampled=rig.env(),
            exact=rig.env(sample_bytes=1),
            jemalloc=ON_JEMALLOC,
            profiling=JEMALLOC_PROFILING,
            over_jemalloc=rig.env(over=JEMALLOC),
        )
    added = {name: count - cost["glibc"] for name, count in cost.items()}
    unsampled, sampled = added["unsampled"], added["sampled"]
    peer = f"jemalloc's profiler {cost['profiling'] - cost['jemalloc']:.1f}"
    yield Row(
        "Unsampled", f"{unsampled:.1f}", f"pass-through {added['forwarded']:.1f}", "≤ 10", round(unsampled, 1) <= 10
    )
    yield Row("Samples included", f"{sampled:.1f}", "", "≤ 16", sampled <= 16)
    yield Row("Samples included, over jemalloc", f"{cost['over_jemalloc'] - cost['jemalloc']:.1f}", peer)
    yield Row("Exact mode", f"{added['exact']:.0f}")


def header(rig):
    """instructions in the calls of heapfleet.h, with their samples and the loop around them"""
    count = 200_000
    measures = {
        "label": "hf_set_label, to a known value",
        "block": "hf_heap_alloc and hf_heap_free",
        "arena": "hf_heap_alloc, with hf_heap_free_arena after every 100",
        "collection": "hf_report_collection",
    }
    for calls, measure in measures.items():
        program = Program([PROGRAMS / "calls", calls, count])
        with rig.uplink():
            cost = in_parallel(
                lambda env: callgrind.count(program, env, "--toggle-collect=repeat")[0] / count,
                on=rig.env(),
                off=environment(),
            )
        yield Row(measure, f"{cost['on']:.0f}", f"agent off {cost['off']:.0f}")


def added_millions(rig, program, padding):
    """Ours, the peer's, and the whole run's without either."""
    with rig.uplink():
        cost = in_parallel(
            lambda env: callgrind.count(program, env | {"PADDING": "x" * padding})[0] / 1e6,
            glibc=environment(),
            ours=rig.env(),
            jemalloc=ON_JEMALLOC,
            profiling=JEMALLOC_PROFILING,
        )
    return cost["ours"] - cost["glibc"], cost["profiling"] - cost["jemalloc"], cost["glibc"]


def spread(millions):
    return f"{median(millions):.1f} M" + (f" ({min(millions):.0f} to {max(millions):.0f})" if millions[1:] else "")


def workloads(rig):
    """instructions added to a whole run, start-up included"""
    for name, program in WORKLOADS.items():
        # Python's own work depends on its objects' addresses, which the size of the environment moves.
        paddings = range(0, 500, 100) if name == "python3" else [0]
        ours, peer, whole = zip(*(added_millions(rig, program, padding) for padding in paddings))
        figure = f"{spread(ours)}, {median(ours) / median(whole):.2%}"
        yield Row(
            name, figure, f"jemalloc's profiler {spread(peer)}", "fewer than the peer", median(ours) < median(peer)
        )


def unwind(_):
    """instructions for each frame of a warm walk"""
    for stacks, measure in ("shared", "Outer frames as in the last walk"), ("distinct", "A different stack each time"):
        ours, peer = (callgrind.instructions_per_frame(unwinder, stacks) for unwinder in ("cached", "libgcc"))
        yield Row(measure, f"{ours:.1f}", f"libgcc {peer:,.0f}", "< 60", ours < 60)
