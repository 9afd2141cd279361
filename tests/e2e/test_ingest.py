"""How pushes that come out of order, without their base, or from a wrong clock are applied."""

import time

import pytest

from support.wire import APPLIED, DUPLICATE, NEED_STATE, NS_PER_S, Instance, Row, post


def totals(server):
    allocated = server.get("top", metric="alloc_bytes")
    return allocated["total"], server.get("top")["total"], allocated["quality"]["missing_pushes"]


def step(instance, size, **fields):
    return instance.message(allocated=[Row("main", size)], live=[Row("main;held", 1, size)], **fields)


def test_a_delta_without_its_base_asks_for_the_state_and_changes_nothing(server):
    instance = Instance(server)
    step(instance, 1)
    assert instance.send(step(instance, 2)).result == NEED_STATE
    assert server.get("services")["services"] == []
    assert instance.send(step(instance, 2, first_sequence=2, complete=True)).result == APPLIED
    assert totals(server) == (2, 2, 1)


def test_a_push_that_fills_a_gap_brings_its_counters_but_not_its_levels(server):
    instance = Instance(server)
    first, late, last = step(instance, 1), step(instance, 2), step(instance, 4, complete=True, final=True)
    assert [instance.send(push).result for push in (first, last)] == [APPLIED, APPLIED]
    assert totals(server) == (5, 4, 1)
    assert [instance.send(push).result for push in (late, late, first, last)] == [APPLIED] + 3 * [DUPLICATE]
    assert totals(server) == (7, 4, 0)


def test_readings_that_were_partly_applied_or_follow_the_end_are_refused(server):
    instance = Instance(server)
    instance.send(step(instance, 1))
    overlapping = post(server, step(instance, 2, first_sequence=1, last_sequence=2).SerializeToString())
    assert overlapping.status // 100 == 4 and "applied in another push" in overlapping.text
    instance.send(step(instance, 4, first_sequence=2, final=True))
    after_end = post(server, step(instance, 8).SerializeToString())
    assert after_end.status // 100 == 4 and "final state" in after_end.text
    assert totals(server) == (5, 4, 0)


@pytest.mark.parametrize("skew", [-86400, 86400])
def test_a_host_with_a_wrong_clock_is_placed_on_the_server_s(server, skew):
    before = time.time()
    instance = Instance(server, start=before - 10 + skew)
    instance.send(step(instance, 1, sent_age_ns=10 * NS_PER_S, sent_unix_ns=int((before + skew) * NS_PER_S)))
    (listed,) = server.get("instances")["instances"]
    assert before - 0.01 <= listed["last_seen"] <= time.time()
    assert listed["clock_skew_seconds"] == pytest.approx(skew, abs=60)
