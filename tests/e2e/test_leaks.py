"""Leak suspects through the store and the API."""

import random
import time

import pytest

from support.wire import Instance, Row

MIB = 1 << 20
LEAK, OTHER_LINE = "main;serve;remember@cache.c:40", "main;remember@cache.c:12"


def heap(age, span, rate):
    """A leak, a cache that fills in the first third, and a buffer that is flushed seven times."""
    filled, phase = min(age, span / 3), age % (span / 7.3)
    return [
        Row(LEAK, 1024, rate * age / 1024, born=age / 2),
        Row(OTHER_LINE, 64, 1000),
        Row("main;warm", 1024, 2 * MIB * filled / 1024, born=filled / 2),
        Row("main;batch", 1024, 4 * MIB * phase / 1024, born=age - phase / 2),
    ]


def play(server, span, pushes, rate, final=False, gauges=None, **identity):
    instance = Instance(server, start=int(time.time() - span - 1), interval=span / pushes, **identity)
    for push in range(1, pushes + 1):
        live = heap(span * push / pushes, span, rate)
        instance.push(span / pushes, live=live, gauges=gauges or {}, final=final and push == pushes)
    return instance


@pytest.mark.parametrize("span, pushes", [(20, 2), (20, 200), (3600, 360), (20 * 86400, 480)])
def test_only_the_leak_is_named_over_any_span(server, span, pushes):
    play(server, span, pushes, MIB)
    (suspect,) = server.get("leaks")["suspects"]
    assert (suspect["name"], suspect["file"], suspect["line"]) == ("remember", "cache.c", 40)
    assert [frame["name"] for frame in suspect["frames"]] == ["remember", "serve", "main"]
    assert suspect["bytes_per_second"] == pytest.approx(MIB, rel=1e-3)
    assert suspect["seconds_to_limit"] is None


def test_it_says_on_how_many_instances_and_how_long_until_the_limit(server):
    gauges = {"memory_limit_bytes": 1000 * MIB, "memory_used_bytes": 400 * MIB}
    play(server, 60, 6, 1 * MIB, gauges=gauges, version="2")
    fastest = play(server, 60, 6, 3 * MIB, gauges=gauges, version="2")
    play(server, 60, 6, 2 * MIB, gauges=gauges | {"memory_used_bytes": 999 * MIB}, final=True, version="2")
    play(server, 60, 6, 0, gauges=gauges, version="1")
    (suspect,) = server.get("leaks")["suspects"]
    assert (suspect["instances"], suspect["running_instances"], suspect["examined_instances"]) == (3, 2, 4)
    assert (suspect["versions"], suspect["instance"], suspect["seconds_to_limit"]) == (["2"], fastest.id, 200)
    assert suspect["low"] < suspect["bytes_per_second"] == pytest.approx(2 * MIB, rel=1e-3)
    assert server.get("leaks", select='{version="1"}')["suspects"] == []


def test_each_of_many_suspects_has_the_stack_that_grew_most_on_its_fastest_instance(server):
    for fastest in range(2):
        instance = Instance(server, start=int(time.time() - 61), interval=10)
        for age in range(10, 70, 10):
            rows = []
            for n in range(40):
                blocks = age * 1000 * (n // 2 + 1) * (2 if n % 2 == fastest else 1)
                rows.append(Row(f"main;much{fastest};grow{n:02}", 1024, blocks, born=age / 2))
                rows.append(Row(f"main;little;grow{n:02}", 1024, age * 100, born=age / 2))
            instance.push(10, live=rows)
    answer = server.get("leaks", limit=30)
    found = [(suspect["name"], suspect["frames"][1]["name"]) for suspect in answer["suspects"]]
    assert sorted(found) == [(f"grow{n:02}", f"much{n % 2}") for n in range(10, 40)]
    assert answer["omitted"] == 10


def test_a_shutdown_that_frees_everything_does_not_hide_a_leak(server):
    instance = play(server, 60, 6, MIB)
    instance.push(0.5, live=[Row(row.stack, row.size, 0) for row in heap(60, 60, MIB)], final=True)
    (suspect,) = server.get("leaks")["suspects"]
    assert (suspect["name"], suspect["line"], suspect["running_instances"]) == ("remember", 40, 0)
    assert (suspect["bytes_per_second"], suspect["live_bytes"]) == pytest.approx((MIB, 60 * MIB + 64_000), rel=1e-3)


def test_a_large_steady_heap_is_no_suspect_however_its_samples_fall(server):
    rng = random.Random(1)
    instance = Instance(server, sample_bytes=512 << 10, rng=rng)
    for push in range(1, 31):
        instance.push(live=[Row(f"main;site{n}", 100, 10_000 * (n + 1), born=10 * push - 1) for n in range(200)])
    assert server.get("leaks")["suspects"] == []


def test_a_vector_that_doubles_is_named_after_a_step_unless_it_is_full(server):
    def vector(name, content):
        size = 1 << (content - 1).bit_length()
        return Row(f"main;{name}", size, 1, born=10 * size / 2 / MIB)

    instance = Instance(server)
    names, rows = {}, []
    for push in range(1, 37):
        gone, rows = rows, [vector("append", push * MIB), vector("fill", min(push, 17) * MIB)]
        gone = [Row(old.stack, old.size, 0) for old, new in zip(gone, rows) if old.size != new.size]
        instance.push(live=gone + rows)
        if push in (32, 36):
            names[push] = {suspect["name"]: suspect for suspect in server.get("leaks")["suspects"]}
    assert not names[32] and list(names[36]) == ["append"]
    suspect = names[36]["append"]
    assert suspect["low"] < MIB / 10 < suspect["high"] and suspect["live_bytes"] == 64 * MIB


def test_one_reading_is_too_little(server):
    play(server, 10, 1, MIB)
    assert "two readings" in server.get("leaks")["note"]
