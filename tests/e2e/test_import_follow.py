"""`heapfleet import --follow` counts each collection once, whatever happens to the log, the server or itself.

Pauses are distinct powers of two where it matters, so that a total names the lines that were counted."""

import itertools
import subprocess
import threading

import pytest

from support import cli, wait_until
from support.following import append, await_totals, following
from support.relay import Relay
from support.sgen import minor, minors, totals


@pytest.fixture
def log(tmp_path):
    return tmp_path / "gc.log"


def test_it_follows_through_half_lines_rotation_and_truncation(server, log):
    with following(server.url, log) as follower:
        wait_until(lambda: "does not exist yet" in follower.said())
        append(log, minor(1) + "GC_MINOR: nonsense\n" + minor(2)[:60])
        await_totals(server, 1, 1)
        append(log, minor(2)[60:])
        await_totals(server, 2, 3)

        rotated = log.rename(log.with_suffix(".1"))
        log.touch()
        append(rotated, minor(4))
        await_totals(server, 3, 7)
        append(rotated, minor(8).rstrip())
        append(log, minors(1, 2))  # Another log, though it begins as the first did.
        await_totals(server, 6, 18)

        with log.open("r+") as file:  # As if truncated and grown again between two looks.
            file.write(minors(16, 32, 64))
        await_totals(server, 9, 130)
        with log.open("r+") as file:  # Truncated under a writer that keeps its offset.
            file.seek(0, 2)
            file.truncate(0)
            file.write(minor(128))
        await_totals(server, 10, 258)

        longer = log.with_suffix(".new")  # As rsync brings it.
        longer.write_text(minors(128, 256))
        longer.rename(log)
        await_totals(server, 11, 514)
    assert totals(server, "app") == (11, 514)
    assert follower.said().count("skipped line") == 1 and "skipped line 2:" in follower.said()
    answer = server.get("gc", select="app")
    assert (answer["quality"]["loss"]["bad_calls"], answer["major_heap"]["after_bytes"]) == (1, 1000 * 1024)


def test_a_restart_goes_on_where_the_server_is(server, log):
    append(log, minors(1, 2, 4))
    with following(server.url, log, status=-9) as follower:
        await_totals(server, 3, 7)
        follower.kill()
    append(log, minor(8))
    with following(server.url, log):
        await_totals(server, 4, 15)
        append(log, minor(16))
    assert totals(server, "app") == (5, 31)

    log.write_text(minors(1, 32, 64))  # The service restarted meanwhile, and its first collection was the same.
    with following(server.url, log):
        await_totals(server, 8, 128)
    append(log, minor(128))
    with following(server.url, log):
        await_totals(server, 9, 256)
    assert server.get("gc", select="app")["quality"]["instances"] == 2


def test_a_pipe_that_replays_a_long_log_adds_only_what_is_new(server):
    def pipe(count):
        text = "".join(minor(1, in_use_kib=i) for i in range(count))
        server.cli("import", "--service", "app", "--follow", "-", input=text)
        return totals(server, "app")[0]

    assert [pipe(count) for count in (5000, 5000, 3000, 5001)] == [5000, 5000, 5000, 5001]


def test_a_replay_of_more_than_fits_in_memory_counts_once(server):
    text = "GC_MINOR: pause 1ms promoted 0K major 0K los 0K\n" * 520_000
    for _ in range(2):
        server.cli("import", "--service", "app", "--follow", "-", input=text)
        assert totals(server, "app") == (520_000, 520_000)


def test_it_outlasts_a_server_that_is_away_and_answers_that_are_lost(server, log):
    append(log, minors(1, 2))
    server.stop()
    with following(server.url, log) as follower:
        wait_until(lambda: "cannot connect" in follower.said())
        server.start()
        await_totals(server, 2, 3)
        server.stop()
        append(log, minor(4))
        wait_until(lambda: follower.said().count("cannot connect") == 2)
        server.start()
        await_totals(server, 3, 7)

    fates = itertools.cycle([Relay.LOSE_ACK, (503, b""), Relay.LOSE_ACK, None])
    with Relay(server) as relay:
        relay.fault = lambda push: next(fates) if push.complete else None
        with following(relay.url, log):
            for count in range(4, 8):
                append(log, minor(2 ** (count - 1)))
                await_totals(server, count, 2**count - 1)
    assert totals(server, "app") == (7, 127)


def test_a_server_that_hangs_does_not_hold_up_a_pipe(server):
    released = threading.Event()
    with Relay(server) as relay:
        relay.fault = lambda push: None if released.wait(60) else (500, b"")
        with following(relay.url, "-", stdin=subprocess.PIPE) as follower:
            follower.stdin.write(minor(1) * 10_000)  # Twenty times what a pipe holds.
            follower.stdin.close()
            assert not relay.pushes
            released.set()
            follower.wait(60)
    assert totals(server, "app") == (10_000, 10_000)


def test_rates_leave_out_what_the_log_held_at_the_start(server, log):
    append(log, minor(1) * 1000)
    with following(server.url, log):
        await_totals(server, 1000, 1000)
        assert server.get("gc", select="app")["minor"]["per_second"] is None
        append(log, minor(10))
        await_totals(server, 1001, 1010)
        append(log, "GC_MAJOR_OVERFLOW: (Minor overflow) time 8.00ms,  los size: 1K in use: 1K\n")
    answer = server.get("gc", select="app")
    assert answer["minor"]["per_second"] * answer["instance_seconds"] == pytest.approx(1, rel=0.01)
    # The stop was already counted whole, with the minor collection.
    assert (answer["major"]["count"], answer["major"]["pause_ms_total"]) == (1, 0)


def test_it_says_when_it_cannot_deliver(server, log):
    append(log, minor(1))
    with Relay(server) as relay:
        relay.fault = lambda push: (401, b"")
        refused = cli("import", "--server", relay.url, "--service", "app", "--follow", log, expect=2)
        assert "refused access" in refused.stderr
        relay.fault = lambda push: (503, b"")
        greeted = len(relay.pushes) + 1
        with following(relay.url, log, status=2) as follower:
            wait_until(lambda: "sent later" in follower.said() and len(relay.pushes) > greeted + 1)
    assert "the server lacks the last collections" in follower.said()
    assert "Is a directory" in server.cli("import", "--service", "app", "--follow", log.parent, expect=2).stderr
