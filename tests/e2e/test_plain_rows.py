"""Rows that a push gives by their size and samples alone, against heapfleet.proto's formulas for them."""

import math

import pytest

from support.server import Server
from support.wire import NEED_STATE, Instance, add_stack, lifetime_class, post, size_class, stack_key

GAP = 512 << 10


def add(push, table, function, size, samples, usable=0, class_=None, defines=True):
    key, rows = stack_key((f"main;{function}", ())), getattr(push, f"plain_{table}")
    if defines:
        add_stack(push.stacks, key, f"main;{function}", ())
    rows.stacks.append(key)
    rows.size_classes += bytes([size_class(size) if class_ is None else class_])
    rows.sizes.append(size)
    rows.usable_sizes.append(usable)
    rows.samples.append(samples)
    return rows


def selves(server, service, metric, **parameters):
    rows = server.get("top", select=service, metric=metric, from_=0, **parameters)["rows"]
    return {row["name"]: row["self"] for row in rows if row["self"]}


@pytest.mark.parametrize("gap", [1, 4096, GAP])
def test_they_weigh_what_the_schema_says(module_server, gap):
    service, blocks = f"gap-{gap}", {"tiny": (1, 3), "odd": (1001, 70000), "largest": (gap if gap > 1 else 1 << 20, 2)}
    instance = Instance(module_server, service, sample_bytes=gap)
    push = instance.message(protocol_version=2)
    for function, (size, samples) in blocks.items():
        add(push, "allocated", function, size, samples)
    instance.send(push)
    counts, volumes = (selves(module_server, service, metric) for metric in ("alloc_objects", "alloc_bytes"))
    for function, (size, samples) in blocks.items():
        chance = 1 if gap == 1 else -math.expm1(-size / gap)
        assert counts[function] == pytest.approx(samples / chance, abs=0.5)
        assert volumes[function] == samples * round(size / chance)


def test_a_live_row_is_replaced_and_emptied_and_one_given_twice_is_added_up(module_server):
    instance = Instance(module_server, "held")
    for rows, held in [
        ([("a", 100, 5), ("b", 7, 1)], {"a": 500, "b": 7}),
        ([("a", 100, 2), ("a", 101, 1)], {"a": 301, "b": 7}),
        ([("b", 7, 0)], {"a": 301}),
    ]:
        push = instance.message(protocol_version=2)
        for row in rows:
            add(push, "live", *row)
        instance.send(push)
        assert selves(module_server, "held", "live_bytes", at="last") == held


def test_a_stack_that_is_unknown_is_asked_for_and_one_without_room_counts_under_other(tmp_path):
    with Server(tmp_path, "--max-stacks=1") as server:
        instance = Instance(server)
        push = instance.message(protocol_version=2)
        for function, samples in ("first", 1), ("second", 2), ("third", 4):
            add(push, "allocated", function, 10, samples)
        instance.send(push)
        assert selves(server, "app", "alloc_bytes") == {"first": 10, "[other]": 60}
        assert server.get("top", metric="alloc_bytes")["quality"]["loss"]["overflow_samples"] == 6
        push = instance.message(protocol_version=2)
        add(push, "freed", "fourth", 10, 1, class_=lifetime_class(1), defines=False)
        assert instance.send(push).result == NEED_STATE


def test_one_that_cannot_be_is_refused(module_server):
    for spoil, gap, cause in [
        (lambda push: add(push, "allocated", "f", 0, 1), GAP, "plain_allocated"),
        (lambda push: add(push, "allocated", "f", GAP + 1, 1), GAP, "plain_allocated"),
        (lambda push: add(push, "allocated", "f", (1 << 20) + 1, 1), 1, "plain_allocated"),
        (lambda push: add(push, "allocated", "f", 8, 1), (1 << 28) + 1, "plain_allocated"),
        (lambda push: add(push, "allocated", "f", 8, (1 << 24) + 1), GAP, "plain_allocated"),
        (lambda push: add(push, "live", "f", 8, 1, usable=7), GAP, "plain_live"),
        (lambda push: add(push, "live", "f", 8, 1, usable=81), GAP, "plain_live"),
        (lambda push: add(push, "live", "f", 8, 1).birth_byte_seconds.append(math.nan), GAP, "plain_live"),
        (lambda push: add(push, "live", "f", 8, 1).sizes.append(8), GAP, "differ in length"),
        (lambda push: add(push, "live", "f", 8, 1, class_=250), GAP, "size class 250"),
        (lambda push: add(push, "freed", "f", 8, 1, class_=100), GAP, "lifetime class 100"),
        (lambda push: add(push, "freed", "f", 8, 1, defines=False), GAP, "does not define stack"),
    ]:
        push = Instance(module_server, "spoiled", sample_bytes=gap).message(protocol_version=2)
        spoil(push)
        answer = post(module_server, push.SerializeToString())
        assert answer.status == 400 and cause in answer.json()["detail"], answer.text
    assert "spoiled" not in module_server.request("GET", "services").text
