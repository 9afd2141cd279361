"""/memory and its command, on synthetic instances."""

import json
import random
import re
import time

import pytest

from support.memory import parts_of
from support.wire import NS_PER_S, Instance, Row

MB = 10**6
CACHE = Row("main;cache", 100, 400_000, usable=112)
STATISTICS = {
    "allocator_age_ns": 8 * NS_PER_S,
    "allocator_used_bytes": 44_800_000,
    "allocator_hole_bytes": 30 * MB,
    "allocator_unreturned_bytes": 10 * MB,
    "allocator_other_free_bytes": 1 * MB,
    "allocator_metadata_bytes": 2 * MB,
    "allocator_live_bytes": 40 * MB,
    "allocator_cost_ns": 2 * 10**6,
}
RESIDENT = {"rss_bytes": 100 * MB, "rss_anonymous_bytes": 90 * MB}


def serve(server, service, version="1", allocator="jemalloc", live=(CACHE,), sample_bytes=1, gauges=None, **fields):
    instance = Instance(server, service, version, start=int(time.time()) - 15, sample_bytes=sample_bytes)
    instance.identity.allocator = allocator.encode()
    instance.push(allocated=live, live=live, gauges=RESIDENT | STATISTICS | (gauges or {}), **fields)
    return instance


def codes(answer):
    return [warning["code"] for warning in answer["warnings"]]


def blocks(heap, *sizes_and_counts):
    sizes, counts = zip(*sizes_and_counts)
    columns = {"min_bytes": sizes, "max_bytes": sizes, "count": counts}
    columns["bytes"] = [size * count for size, count in sizes_and_counts]
    return columns | {"heap": heap.encode(), "age_ns": 7 * NS_PER_S, "cost_ns": 3 * 10**6}


def test_each_source_has_its_part(module_server):
    serve(module_server, "parts", gauges={"memory_limit_bytes": 400 * MB, "memory_used_bytes": 120 * MB})
    answer = module_server.get("memory", select="parts")
    assert parts_of(answer) == {
        "live": 40 * MB,
        "rounding": 4_800_000,
        "inherited": 0,
        "other_blocks": 0,
        "holes": 30 * MB,
        "unreturned": 10 * MB,
        "other_free": 1 * MB,
        "metadata": 2 * MB,
        "file_backed": 10 * MB,
        "other_anonymous": 2_200_000,
    }
    assert (answer["unexplained_share"], codes(answer)) == (0.022, [])
    assert answer["statistics"] == {"fresh": 1, "stale": 0, "missing": 0, "age_seconds": 2, "cost_share": 0.0002}
    assert (answer["cgroup"]["limit_bytes"], answer["cgroup"]["used_share"]) == (400 * MB, 0.3)


def test_the_fleet_adds_up_and_names_its_fullest_cgroup(module_server):
    serve(module_server, "fleet", gauges={"memory_limit_bytes": 900 * MB, "memory_used_bytes": 300 * MB})
    full = serve(module_server, "fleet", gauges={"memory_limit_bytes": 200 * MB, "memory_used_bytes": 150 * MB})
    largest = serve(module_server, "fleet", allocator="glibc", gauges={"allocator_age_ns": 0, "rss_bytes": 130 * MB})
    answer = module_server.get("memory", select="fleet", limit=1)
    parts = parts_of(answer)
    assert (answer["rss_bytes"], parts["live"], parts["holes"]) == (330 * MB, 120 * MB, 60 * MB)
    assert answer["cgroup"]["instance"] == full.id
    assert ([one["id"] for one in answer["instances"]], answer["omitted"]) == ([largest.id], 2)
    assert parts_of(answer["instances"][0])["holes"] is None
    assert codes(answer) == ["not_walked"] and answer["warnings"][0]["text"].startswith("on 1 of 3 instances")


def test_a_base_stands_beside_the_answer(module_server):
    serve(module_server, "beside", "1")
    serve(module_server, "beside", "1")
    serve(module_server, "beside", "2", gauges={"allocator_hole_bytes": 30 * MB - 2**20})
    selectors = 'beside{version="2"}', 'beside{version="1"}'
    answer = module_server.get("memory", select=selectors[0], base=selectors[1])
    assert (parts_of(answer)["holes"], parts_of(answer["base"])["holes"]) == (30 * MB - 2**20, 60 * MB)
    lines = module_server.cli("memory", selectors[0], "--base", selectors[1]).stdout.splitlines()
    assert next(line for line in lines if line.startswith("Free: holes")).endswith("-1.00 MiB")


def test_statistics_are_stale_once_the_heap_has_moved(module_server):
    serve(module_server, "moved", gauges={"allocator_live_bytes": 60 * MB, "allocator_used_bytes": 67_200_000})
    answer = module_server.get("memory", select="moved")
    assert codes(answer) == ["stale_statistics"] and parts_of(answer)["live"] == 40 * MB


def test_untouched_blocks_are_not_resident(module_server):
    live = [Row("main;reserve", 500 * MB)]
    serve(module_server, "sparse", live=live, gauges={"allocator_age_ns": 0})
    answer = module_server.get("memory", select="sparse")
    assert (answer["live"]["bytes"], answer["live"]["not_resident_bytes"]) == (500 * MB, 410 * MB)
    assert parts_of(answer)["live"] == 90 * MB and "untouched" in codes(answer)


def test_metadata_that_is_not_resident_takes_nothing_from_the_blocks(module_server):
    live = [Row("main;table", 40 * MB, usable=44_800_000)]
    serve(module_server, "tables", live=live, gauges={"allocator_metadata_bytes": 20 * MB})
    parts = parts_of(module_server.get("memory", select="tables"))
    assert (parts["live"], parts["unreturned"], parts["metadata"]) == (40 * MB, 10 * MB, 4_200_000)


def test_pages_given_back_since_the_reading_leave_the_unreturned_ones(module_server):
    serve(module_server, "purged", gauges={"rss_bytes": 88 * MB, "rss_anonymous_bytes": 78 * MB})
    parts = parts_of(module_server.get("memory", select="purged"))
    assert (parts["holes"], parts["unreturned"], parts["metadata"]) == (30 * MB, 200_000, 2 * MB)


def test_the_parts_add_up_whatever_the_sources_say(module_server):
    rng = random.Random(5)
    for _ in range(60):
        live = [Row("main;fill", rng.choice([16, 3000, 10**6]), rng.choice([0, 30, 20_000]))]
        gauges = {name: rng.choice([0, rng.randrange(100 * MB)]) for name in [*STATISTICS, "inherited_bytes"]}
        allocator, gap = rng.choice(["glibc", "jemalloc"]), rng.choice([1, 2**19])
        serve(module_server, "any", allocator=allocator, live=live, sample_bytes=gap, gauges=gauges)
    answer = module_server.get("memory", select="any", limit=100)
    assert len(answer["instances"]) == 60
    for memory in [answer, *answer["instances"]]:
        parts_of(memory)


def test_an_exited_instance_is_explained_by_its_last_resident_set(module_server):
    serve(module_server, "ended").push(1, live=[Row("main;cache", 100, 0)], final=True)
    assert parts_of(module_server.get("memory", select="ended"))["live"] == 40 * MB


def test_what_is_unknown_is_null(module_server):
    Instance(module_server, "blind").push(live=[CACHE])
    answer = module_server.get("memory", select="blind")
    assert (answer["rss_bytes"], answer["cgroup"], answer["fragmentation"]) == (None, None, None)
    assert codes(answer) == ["no_rss"]
    assert module_server.get("memory", select="absent")["rss_bytes"] is None


def test_part_of_a_process_has_no_resident_set(module_server):
    serve(module_server, "tenants", live=[Row("main", 100, labels=(("tenant", "a"),))])
    assert "whole process" in module_server.problem("memory", select='tenants{tenant="a"}')


def test_the_estimate_is_what_the_mix_leaves_and_adds_up_over_the_fleet(module_server):
    """A block of 10,000 bytes fits no hole of 9,000, and leaves 5,000 of one of 25,000."""
    live = [Row("main;buffer", 10_000, 100)]
    for _ in range(2):
        serve(module_server, "holes", live=live, free_blocks=blocks("malloc", (9000, 1000), (25_000, 1000)))
    model = module_server.get("memory", select="holes")["fragmentation"]
    assert (model["instances"], model["free_bytes"], model["unusable_bytes"]) == (2, 68 * MB, 28 * MB)
    assert (model["age_seconds"], model["count_seconds"]) == (3, 0.003) and model["estimate_seconds"] > 0
    answer = module_server.get("memory", select="holes", large="16KiB")
    assert answer["fragmentation"]["unusable_bytes"] == 0 and "no_large_sizes" in codes(answer)


def test_a_runtimes_blocks_meet_the_mix_of_its_own_heap(module_server):
    live = [Row("main;buffer", 10_000, 100), Row("main;array", 100_000, 10, labels=(("heap", "old"),))]
    serve(module_server, "runtime", live=live, free_blocks=blocks("old", (50_000, 100)))
    model = module_server.get("memory", select="runtime")["fragmentation"]
    assert (model["heap"], model["share_of_free"]) == ("old", 1)
    assert module_server.get("memory", select='runtime{heap="malloc"}')["fragmentation"]["heap"] == "old"


@pytest.mark.parametrize("change", [{"bytes": [99]}, {"min_bytes": [200]}, {"count": [0]}, {"count": [1, 1]}])
def test_impossible_free_blocks_are_refused(module_server, change):
    push = Instance(module_server, "refused").message(free_blocks=blocks("", (100, 1)) | change)
    response = module_server.request(
        "POST", "push", push.SerializeToString(), {"Content-Type": "application/x-protobuf"}
    )
    assert response.status == 400 and "free_blocks" in response.text


def test_the_command_shows_the_parts_the_limit_and_the_model(module_server):
    gauges = {"memory_limit_bytes": 2**30, "memory_used_bytes": 2**28}
    serve(module_server, "shown", gauges=gauges, free_blocks=blocks("malloc", (9000, 1000)))
    text = module_server.cli("memory", "shown").stdout
    assert next(line for line in text.splitlines() if line.startswith("Free: holes")).split()[2:4] == ["28.6", "MiB"]
    assert re.search(r"up to 2(\.0+)? ?s old", text) and "limit of 1.00 GiB" in text and "by a model" in text
    assert json.loads(module_server.cli("memory", "shown", "--json").stdout)["rss_bytes"] == 100 * MB
