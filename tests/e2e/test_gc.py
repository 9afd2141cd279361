"""/gc and `heapfleet gc`, on synthetic instances whose collections are known."""

import math
import random
import re
from collections import Counter

import pytest

from support.wire import Instance, Row, size_class

START = 1_700_000_040  # A whole minute.
SIZES = ("major_before", "major_after", "large_before", "large_after")


def collections(*pauses_ms, **fields):
    pauses = [round(pause * 10**6) for pause in pauses_ms]
    classes = Counter(map(size_class, pauses))
    totals = {"count": len(pauses), "pause_total_ns": sum(pauses), "pause_max_ns": max(pauses)}
    return totals | {"pause_classes": list(classes), "pause_counts": list(classes.values())} | fields


def gc(minor=None, major=None, **sizes):
    known = sum(1 << SIZES.index(name) for name in sizes)
    return {"minor": minor, "major": major, "known_sizes": known} | {f"{name}_bytes": n for name, n in sizes.items()}


def cycle(copied, waits, span_ms=1):
    """Each record scans 100 slots in 10 updates, on 4 threads."""
    count = len(copied)
    levels = {"scanned_slots": 100, "updates": 10, "threads": 4, "scan_lists": 2, "queued_caches": 8}
    ends = [(i + 1) * span_ms * 10**6 for i in range(count)]
    columns = {"end_ns": ends, "copied_slots": copied, "waits": waits} | {k: [v] * count for k, v in levels.items()}
    return {"age_ns": 10**9} | columns


def test_counters_add_across_the_fleet_and_rates_are_per_instance(module_server):
    first, second, plain = (Instance(module_server, "sum", start=START) for _ in range(3))
    bridged = {"bridge_count": 2, "bridge_total_ns": 5 * 10**6, "bridge_max_ns": 4 * 10**6}
    first.push(10, gc=gc(collections(1, 3, promoted_count=2, promoted_bytes=3000, overflows=1, **bridged)))
    first.push(10)
    second.push(20, gc=gc(collections(2, promoted_count=1, promoted_bytes=1000), collections(40, overflows=1)))
    plain.push(20, allocated=[Row("main", 100)])
    answer = module_server.get("gc", select="sum")
    minor, major = answer["minor"], answer["major"]
    assert (answer["quality"]["instances"], answer["instance_seconds"]) == (2, 40)
    assert (minor["count"], minor["pause_ms_total"], minor["pause_ms_mean"], minor["pause_ms_max"]) == (3, 6, 2, 3)
    assert (minor["bridge_ms_total"], minor["bridge_ms_max"], minor["overflows"]) == (5, 4, 1)
    assert (minor["per_second"], minor["promoted_bytes"], minor["promoted_bytes_per_second"]) == (0.075, 4000, 100)
    assert (major["count"], major["pause_ms_p50"], major["paused_share"]) == (1, 40, 0.001)
    assert (major["bridge_ms_total"], major["promoted_bytes"], major["promoted_bytes_per_second"]) == (None,) * 3
    assert answer["major_heap"] == {"instances": 0, "before_bytes": None, "after_bytes": None, "peak_bytes": None}
    assert answer["scan"] is None


@pytest.mark.parametrize("seed", range(3))
def test_percentiles_of_merged_histograms_are_near_those_of_the_pauses(module_server, seed):
    rng, pauses = random.Random(seed), []
    for host in range(4):
        own = [round(rng.lognormvariate(host, 1.5), 6) for _ in range(500)]
        Instance(module_server, f"spread{seed}").push(gc=gc(collections(*own)))
        pauses += own
    pauses.sort()
    minor = module_server.get("gc", select=f"spread{seed}")["minor"]
    for name, share in {"p50": 0.5, "p90": 0.9, "p99": 0.99, "p999": 0.999}.items():
        assert minor[f"pause_ms_{name}"] == pytest.approx(pauses[math.ceil(share * len(pauses)) - 1], rel=0.25)
    assert minor["pause_ms_max"] == pauses[-1]
    for row in minor["pauses"]:
        assert row["count"] == sum(row["min_ms"] <= pause <= row["max_ms"] for pause in pauses)


def test_sizes_add_over_running_instances_and_never_over_restarts(module_server):
    for start, size in ((START, 1000), (START + 30, 2000), (START + 30, 300)):
        instance = Instance(module_server, "levels", start=start)
        instance.push(10, gc=gc(major=collections(5), major_before=9 * size, major_after=2 * size, large_after=7))
        instance.push(10, gc=gc(collections(1, 2), major_after=size))
        instance.push(10, final=True)
    answer = module_server.get("gc", select="levels")
    assert answer["major_heap"] == {"instances": 2, "before_bytes": 20700, "after_bytes": 2300, "peak_bytes": 18000}
    assert answer["large_objects"] == {"instances": 2, "before_bytes": None, "after_bytes": 14, "peak_bytes": 7}
    assert [(p["time"] - START, p["minor"]["count"], p["major_heap_bytes"]) for p in answer["points"]] == [
        (10, 0, 2000),
        (20, 2, 1000),
        (30, 0, 1000),
        (40, 0, 4600),
        (50, 4, 2300),
        (60, 0, 2300),
    ]
    (point,) = module_server.get("gc", select="levels", step="1m")["points"]
    assert (point["major"], point["major_heap_bytes"]) == ({"count": 3, "pause_ms_total": 15, "pause_ms_max": 5}, 2300)

    quiet = module_server.get("gc", select="levels", from_=START + 50)
    assert (quiet["minor"]["count"], quiet["minor"]["per_second"], quiet["minor"]["pause_ms_max"]) == (0, 0, None)
    assert (quiet["major_heap"]["after_bytes"], quiet["major_heap"]["peak_bytes"]) == (2300, 2000)


def test_a_long_life_has_few_points_and_keeps_its_totals_and_its_peak(module_server):
    instance = Instance(module_server, "long", start=START)
    for i in range(30):
        instance.push(12000, gc=gc(collections(1 + i), major_after=5000 if i == 10 else i), final=i == 29)
    answer = module_server.get("gc", select="long")
    assert len(answer["points"]) == 30 and 100 <= 30 * 12000 / answer["step"] <= 240
    assert sum(point["minor"]["pause_ms_total"] for point in answer["points"]) == 30 * 31 / 2
    assert (answer["major_heap"]["after_bytes"], answer["major_heap"]["peak_bytes"]) == (29, 5000)
    assert "more than 11000 points" in module_server.problem("gc", select="long", step="1s")


def test_scans_of_different_lengths_merge_and_starved_threads_get_a_hint(module_server):
    busy = Instance(module_server, "scan", "1")
    busy.push(gc=gc(collections(2)), scan=cycle([60, 56], [2, 2]))
    starved = Instance(module_server, "scan", "2")
    starved.push(gc=gc(collections(8)), scan=cycle([80, 70, 20, 10], [1, 1, 20, 30], span_ms=2))

    answer = module_server.get("gc", select='scan{version="2"}', base='scan{version="1"}')
    assert [(r["end_ms"], r["copied_per_scanned"], r["waits_per_update"]) for r in answer["scan"]["records"]] == [
        (2, 0.8, 0.1),
        (4, 0.7, 0.1),
        (6, 0.2, 2),
        (8, 0.1, 3),
    ]
    assert (answer["base"]["scan"]["starved_instances"], answer["base"]["scan"]["hint"]) == (0, None)

    both = module_server.get("gc", select="scan")["scan"]
    assert [(r["end_ms"], r["copied_slots"], r["threads"]) for r in both["records"]] == [
        (1.25, 110, 4),
        (2.5, 100, 4),
        (3.75, 48, 4),
        (5, 38, 4),
    ]
    assert (both["instances"], both["starved_instances"], both["starved_instance"]) == (2, 1, starved.id)
    assert "ran short of work on 1 of 2 instances" in module_server.cli("gc", "scan").stdout

    starved.push()
    assert module_server.get("gc", select="scan", from_=starved.time - 5)["scan"] is None


def test_the_command_shows_a_base_beside_each_figure(module_server):
    Instance(module_server, "shown", "1").push(gc=gc(collections(0.02), major_after=2048))
    Instance(module_server, "shown", "2").push(gc=gc(collections(1, 3), collections(2500), major_after=4096))
    text = module_server.cli("gc", 'shown{version="2"}', "--base", 'shown{version="1"}').stdout
    assert re.search(r"^Count +2 +1 +1 +0$", text, re.M)
    assert re.search(r"^Longest pause +3.00 ms +20 us +2.50 s +-$", text, re.M)
    assert re.search(r"^After, as last told +4.00 KiB +2.00 KiB +- +-$", text, re.M)
    assert "Bridge" not in text


def test_a_service_without_a_collector_has_no_figures(module_server):
    Instance(module_server, "manual").push(allocated=[Row("main", 100)])
    answer = module_server.get("gc", select="manual")
    assert set(map(str, answer["minor"].values())) == {"None", "[]"}
    assert (
        "no selected instance has reported a garbage collection" in module_server.cli("gc", "manual", expect=2).stderr
    )
