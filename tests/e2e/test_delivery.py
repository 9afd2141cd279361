"""Every byte reaches the server exactly once, whatever happens to the server, the network, the uplink or the host."""

import os
import random
import shutil
import signal
import time

import pytest

from support import freeze, wait_until
from support.relay import Relay
from support.uplink import Machine, figure
from support.wire import DUPLICATE, NEED_STATE, exact_rows

MIB = 1 << 20
SNAPSHOTS = "by_time", "by_bytes", "ages"


@pytest.fixture
def machine(agent, server):
    with Machine(agent, server) as running:
        yield running


@pytest.fixture
def relayed(agent, relay):
    with Machine(agent, relay) as running:
        yield running


def wait_for(server, function, expected, metric="alloc_bytes"):
    wait_until(lambda: figure(server, function, metric) == expected, f"{metric} of {function} to be {expected}")


def states(server):
    return [instance["state"] for instance in server.get("instances")["instances"]]


def size_weight(server, size):
    return sum(item["bytes"] for item in server.get("sizes")["top_sizes"] if item["size"] == size)


def unstamped(push):
    copy = type(push).FromString(push.SerializeToString())
    copy.sent_age_ns = copy.sent_unix_ns = 0
    return copy


def test_a_push_carries_what_changed_and_each_stack_once(relayed, relay):
    def work_done():
        return sum(work.count for push in relay.pushes for work in push.work)

    relayed.start_uplink()
    host = relayed.host("hold 3 1000", "churn 5 20000", "work 7")
    wait_until(lambda: work_done() == 7)
    host.tell("churn 2 20000", "release", "work 1")
    wait_until(lambda: work_done() == 8)
    seen = len(relay.pushes)
    # Snapshots come on a schedule of their own, some intervals after they were taken.
    quiet = wait_until(
        lambda: next((push for push in relay.pushes[seen + 1 :] if not any(map(push.HasField, SNAPSHOTS))), None)
    )
    host.end()
    relayed.drain()
    pushes = relay.pushes

    assert [push.complete for push in pushes] == [True] + [False] * (len(pushes) - 1)
    assert [push.final for push in pushes] == [False] * (len(pushes) - 1) + [True]
    for earlier, later in zip(pushes, pushes[1:]):
        assert (later.first_sequence, later.start_age_ns) == (earlier.last_sequence + 1, earlier.end_age_ns)
    keys = [key for push in pushes for key in push.stacks.stack_keys]
    assert len(keys) == len(set(keys))
    assert work_done() == 8
    large = [item for push in pushes for item in zip(push.large_sizes.sizes, push.large_sizes.bytes)]
    assert sum(weight for size, weight in large if size == 20000) == 7 * 20000
    assert quiet.ByteSize() < 400 and not exact_rows(quiet, "allocated") and not exact_rows(quiet, "live")
    assert MIB / 2 < quiet.gauges.rss_bytes < 64 * MIB
    classes = {(row["min"], row["max"]): row["objects"] for row in relay.server.get("sizes")["classes"]}
    assert classes[16385, 20480] == 7


def test_three_running_instances_read_768_mib_however_many_ran_before(machine, server):
    machine.start_uplink()
    for _ in range(4):
        machine.host(f"hold 4 {64 * MIB}", sample_bytes=None).end()
    killed = machine.host(f"hold 4 {64 * MIB}", sample_bytes=None)
    wait_for(server, "hold_blocks", 5 * 256 * MIB)
    killed.kill()
    machine.drain()
    for _ in range(3):
        machine.host(f"hold 4 {64 * MIB}", sample_bytes=None)
    wait_for(server, "hold_blocks", 8 * 256 * MIB)
    wait_for(server, "hold_blocks", 768 * MIB, "live_bytes")
    assert sorted(states(server)) == ["exited"] * 5 + ["running"] * 3


def test_the_last_state_and_a_brief_peak_arrive_after_sigkill(machine, server):
    machine.start_uplink()
    host = machine.host(f"hold 50 {MIB}", "release", "hold 2 500", push_interval="1h")
    host.kill()
    machine.drain()
    assert states(server) == ["exited"]
    assert figure(server, "hold_blocks", "peak_bytes") == 50 * MIB
    assert figure(server, "hold_blocks", "live_bytes") == 1000
    wait_until(lambda: not list((machine.agent.spool / "journals").iterdir()), "the journal to be removed")


def test_hosts_that_run_and_exit_while_the_server_is_down(machine, server):
    machine.start_uplink()
    lasting = machine.host("churn 1 777")
    wait_for(server, "churn_blocks", 777)
    server.stop()
    machine.wait_for_log("cannot push")
    for _ in range(10):
        machine.host("churn 100 777").end()
        lasting.tell("churn 10 777", "hold 1 64")
        time.sleep(0.05)  # Spreads the work over several readings.
    lasting.end()
    server.start()
    machine.drain()
    assert figure(server, "churn_blocks") == size_weight(server, 777) == 1101 * 777
    assert figure(server, "hold_blocks", "live_bytes", at="last") == 640
    assert states(server) == ["exited"] * 11


def test_a_backlog_folds_and_keeps_its_totals(relayed, relay, server):
    relay.fault = lambda push: (503, b"")
    relayed.start_uplink()
    host = relayed.host()
    wait_until(lambda: relay.pushes)
    for _ in range(8):
        host.tell("tree 12 24")
        time.sleep(0.1)  # Each reading has more rows than a backlog may hold.
    host.end()
    relay.fault = lambda push: None
    relayed.drain()
    assert any(push.last_sequence > push.first_sequence for push in relay.pushes)
    assert figure(server, "tree", "alloc_objects") == 8 << 12


def test_a_push_whose_acknowledgement_is_lost_is_resent_unchanged(relayed, relay, server):
    tried = set()

    def lose_each_first_answer(push):
        is_first = push.last_sequence not in tried
        tried.add(push.last_sequence)
        return Relay.LOSE_ACK if is_first else None

    relay.fault = lose_each_first_answer
    relayed.start_uplink()
    host = relayed.host()
    for turn in range(1, 4):
        host.tell("churn 10 777")
        wait_for(server, "churn_blocks", turn * 7770)
    host.end()
    relayed.drain()
    assert relay.results.count(DUPLICATE) == len(tried)
    assert [unstamped(push) for push in relay.pushes[::2]] == [unstamped(push) for push in relay.pushes[1::2]]
    assert figure(server, "churn_blocks") == size_weight(server, 777) == 3 * 7770


def test_the_next_uplink_resends_what_a_killed_one_had_in_flight(relayed, relay, server):
    relay.fault = lambda push: Relay.LOSE_ACK
    host = relayed.host("churn 10 777")
    relayed.start_uplink()
    wait_until(lambda: relay.pushes)
    relayed.kill_uplink()
    host.tell("churn 5 777")
    host.end()
    relay.fault = lambda push: None
    relayed.start_uplink()
    relayed.drain()
    *attempts, last = relay.pushes
    attempts = [unstamped(push) for push in attempts if push.first_sequence == 1]
    assert len(attempts) > 1 and all(push == attempts[0] for push in attempts) and last.final
    assert figure(server, "churn_blocks") == size_weight(server, 777) == 15 * 777


def test_uplinks_and_servers_killed_at_random_moments(machine, server):
    rng = random.Random(1)
    hosts = [machine.host() for _ in range(4)]
    for turn in range(25):
        machine.start_uplink()
        for host in hosts:
            host.tell("churn 100 777", "release", f"hold {turn} 64")
            time.sleep(rng.uniform(0, 0.06))
        if turn % 5 == 4:
            server.kill()
            server.start()
            hosts.pop(0).end()
            hosts.append(machine.host())
        machine.kill_uplink()
    machine.start_uplink()
    for host in hosts:
        host.end()
    machine.drain()
    assert figure(server, "churn_blocks") == size_weight(server, 777) == 25 * 4 * 100 * 777
    assert figure(server, "hold_blocks", "live_bytes", at="last") == (4 + 9 + 14 + 19 + 4 * 24) * 64


def test_an_empty_server_gets_the_state_again_and_only_the_new_bytes(relayed, relay, server):
    relayed.start_uplink()
    host = relayed.host(f"hold 9 {MIB}", "release", "hold 4 1000", "churn 10 777")
    wait_for(server, "churn_blocks", 7770)
    seen = len(relay.pushes)
    wait_until(lambda: len(relay.pushes) > seen + 1, "that push to be acknowledged")
    server.stop()
    shutil.rmtree(server.data)
    host.tell("churn 3 777")
    server.start()
    wait_for(server, "churn_blocks", 3 * 777)
    assert relay.results.count(NEED_STATE) == 1
    assert figure(server, "hold_blocks", "live_bytes") == 4000
    assert figure(server, "hold_blocks", "peak_bytes") == 9 * MIB
    assert figure(server, "hold_blocks") == 0


def test_a_server_that_hangs_gets_everything_once_it_wakes(machine, server):
    machine.start_uplink()
    host = machine.host("churn 1 777")
    wait_for(server, "churn_blocks", 777)
    freeze(server.process.pid)
    try:
        host.tell("churn 2 777")
        host.end()
        machine.host("churn 4 777").end()
        wait_until(lambda: len(list((machine.agent.spool / "journals").glob("?" * 32))) == 2)
        machine.kill_uplink()  # Its pushes stay in the server's sockets, and race with those of the next.
        machine.start_uplink()
    finally:
        server.process.send_signal(signal.SIGCONT)
    machine.drain()
    assert figure(server, "churn_blocks") == 7 * 777


def test_a_stopped_uplink_delivers_first(machine, server):
    host = machine.host("churn 1 777", push_interval="1h")
    machine.start_uplink()
    wait_for(server, "churn_blocks", 777)
    host.tell("churn 1 777", "hold 1 64")
    machine.stop_uplink()
    assert (figure(server, "churn_blocks"), figure(server, "hold_blocks")) == (2 * 777, 64)


@pytest.mark.parametrize("readings", [1, 3])
def test_a_damaged_journal_never_counts_a_byte_twice(relayed, relay, server, readings):
    host = relayed.host("churn 10 777", "hold 1 64", push_interval="1h" if readings == 1 else "100ms")
    relayed.start_uplink()
    wait_until(lambda: len(relay.pushes) >= readings)
    relayed.kill_uplink()
    (relayed.agent.spool / "journals" / relayed.ledgers()[0].stem).write_bytes(b"damaged")
    host.tell("hold 1 64")
    relayed.start_uplink()
    wait_for(server, "hold_blocks", 128, "live_bytes")
    host.tell("churn 1 777")
    host.end()
    relayed.drain()
    assert "is damaged" in relayed.log.read_text()
    assert figure(server, "churn_blocks") == 11 * 777


def test_delivery_goes_on_with_no_room_for_a_journal(machine, server):
    host = machine.host("churn 10 777")
    journals = machine.agent.spool / "journals"
    journals.write_text("in the way")
    machine.start_uplink()
    wait_for(server, "churn_blocks", 7770)
    host.tell("churn 1 777")
    host.end()
    machine.drain()
    assert "cannot save a journal" in machine.log.read_text()
    assert figure(server, "churn_blocks") == 11 * 777


def test_a_corrupt_ledger_is_skipped_and_the_others_are_served(machine, server):
    machine.host("churn 1 777").end()
    (machine.agent.spool / f"{'0' * 32}.ledger").write_bytes(b"not a ledger")
    machine.start_uplink()
    wait_until(lambda: not machine.ledgers())
    assert f"{'0' * 32}.ledger" in machine.log.read_text()
    assert figure(server, "churn_blocks") == 777


def test_one_refused_instance_does_not_hold_up_the_others(relayed, relay, server):
    relay.fault = lambda push: (413, b"<html>") if push.identity.service == b"large" else None
    relayed.host("churn 1 777", service="large").end()
    relayed.start_uplink()
    relayed.wait_for_log("HTTP 413")
    relayed.host("churn 2 777").end()
    wait_for(server, "churn_blocks", 2 * 777)
    relay.fault = lambda push: None
    relayed.drain()
    assert figure(server, "churn_blocks") == 3 * 777


def test_a_ledger_that_has_waited_for_over_a_day_is_given_up(machine, server):
    server.stop()
    machine.host("churn 1 777").end()
    (old,) = machine.ledgers()
    machine.host("churn 2 777").end()
    os.utime(old, (0, time.time() - 25 * 3600))
    machine.start_uplink()
    machine.wait_for_log("giving up")
    server.start()
    machine.drain()
    assert figure(server, "churn_blocks") == 2 * 777
