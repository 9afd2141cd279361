"""Old data goes tier by tier, and answers stay right. Pushes are dated in the past, so that tiers of a second apply."""

import json
import os
import random
import time

import pytest

from support import cli, wait_until
from support.prometheus import scrape
from support.server import Server
from support.uplink import figure
from support.wire import Instance, Row, post

HOUR, DAY, MIB = 3600, 86400, 1 << 20
TODAY = int(time.time()) // DAY * DAY
START = TODAY - 10 * DAY
CACHE = Row("main;cache", 1000, 500)
PUSHES, STEP = 36, 1200


def play(server, version, size):
    """Twelve hours: a cache that is filled once, steady churn, a leak, and a collection in each push."""
    instance = Instance(server, "shop", version, start=START, interval=STEP)
    for i in range(1, PUSHES + 1):
        churn, leak = Row("main;churn", size, 100), Row("main;leak", 1024, 1024 * i, born=i * STEP / 2)
        pause = {"count": 1, "pause_total_ns": 8, "pause_max_ns": 8, "pause_classes": [8], "pause_counts": [1]}
        instance.push(
            STEP,
            allocated=[churn],
            freed=[Row("main;churn", size, 100, lifetime=0.001)],
            live=[leak, *[CACHE] * (i == 1)],
            peak=[leak, CACHE],
            work={"request": 10},
            gauges={"rss_bytes": 90 * MIB, "rss_anonymous_bytes": 80 * MIB},
            gc={"minor": pause},
        )


def step_of(server, service):
    return server.get("series", select=service, step="10m")["step"]


@pytest.fixture(scope="module")
def hourly(tmp_path_factory):
    """A server that has only hours left of two releases."""
    with Server(tmp_path_factory.mktemp("hourly")) as server:
        play(server, "1", 100)
        play(server, "2", 200)
        server.arguments = ("--keep-minutes", "1ms")
        server.restart()
        wait_until(lambda: step_of(server, '{version="2"}') == HOUR, "the minutes to go")
        yield server


def test_a_range_is_widened_to_what_is_kept_and_says_so(hourly):
    inside = {"from_": START + HOUR + 100, "to": START + 3 * HOUR - 100}
    answer = hourly.get("top", select='{version="1"}', metric="alloc_bytes", **inside)
    assert (answer["from"], answer["to"]) == (START + HOUR, START + 3 * HOUR)
    assert answer["rows"][0]["total"] == 6 * 100 * 100
    assert "widened to start at" in answer["quality"]["retention"]
    assert "retention" not in hourly.get("top", from_=START + HOUR, to=START + 3 * HOUR)["quality"]
    exported = hourly.cli("export", "shop", "--format", "folded", "--from", START + 1300, "--metric", "alloc_bytes")
    assert "main;churn" in exported.stdout and "widened to start at" in exported.stderr


def test_series_take_the_step_that_is_kept(hourly):
    live = hourly.get("series", select='{version="1"}', metric="live_bytes", step="10m", to=START + 12 * HOUR)
    assert live["step"] == HOUR and "step was raised to whole hours" in live["quality"]["retention"]
    assert [value for _, value in live["series"][0]["points"]] == [500_000 + 3 * MIB * i for i in range(1, 13)]
    rates = hourly.get("series", select='{version="1"}', metric="alloc_bytes", to=START + 5 * HOUR)
    assert [value for _, value in rates["series"][0]["points"]] == [pytest.approx(100 * 100 / STEP, 1e-4)] * 5


def test_every_view_reads_hours(hourly):
    assert figure(hourly, "cache", "live_bytes", '{version="1"}') == 500_000
    suspects = hourly.get("leaks", select="shop")["suspects"]
    assert [suspect["name"] for suspect in suspects] == ["leak"]
    assert suspects[0]["bytes_per_second"] == pytest.approx(MIB / STEP, 0.01)
    assert hourly.get("gc", select="shop")["minor"]["count"] == 2 * PUSHES
    assert "churn" in json.dumps(hourly.get("lifetimes", select="shop"))
    assert hourly.get("memory", select='{version="1"}')["quality"]["instances"] == 1
    assert hourly.get("timeline", select='{version="1"}')["last"]["live_bytes"] == 500_000 + PUSHES * MIB
    compared = hourly.get("compare", base='{version="1"}', head='{version="2"}', base_from=START + 1300)
    totals = {row["metric"]: (row["base"], row["head"]) for row in compared["rows"] if row["name"] == "[total]"}
    assert totals["alloc_bytes"] == (1000, 2000)
    assert totals["live_bytes"][0] == totals["live_bytes"][1] > 500_000
    assert any("widened" in note for note in compared["notes"])


def test_expired_time_is_not_zero_and_a_running_instance_loses_nothing(tmp_path):
    with Server(tmp_path) as server:
        Instance(server, "gone", start=START).push(allocated=[CACHE], final=True)
        instance = Instance(server, "old", start=START)
        rare = Row("main;rare", 10, 7)
        instance.push(allocated=[CACHE, rare], live=[CACHE], loss={"dropped_frees": 3})
        instance.push(time.time() - instance.time, allocated=[Row("main;churn", 100)])
        server.arguments = ("--keep-days", "200ms")
        server.restart()
        wait_until(lambda: scrape(server)["heapfleet_server_stored_instances"] == 1, "the ended service to go")
        wait_until(lambda: figure(server, "cache") == 0, "the first push to expire")

        live = server.get("top", metric="live_bytes")
        assert live["rows"][0]["total"] == 500_000 and live["quality"]["loss"]["dropped_frees"] == 3
        assert live["from"] >= TODAY and "has expired" in live["quality"]["retention"]
        expired = server.get("top", metric="alloc_bytes", from_=START, to=START + DAY)
        assert expired["total"] is None and "has expired" in expired["note"]
        assert all(at > TODAY for at, _ in server.get("series", from_=START)["series"][0]["points"])
        assert [service["name"] for service in server.get("services")["services"]] == ["old"]
        server.restart()
        assert scrape(server)["heapfleet_alloc_bytes_total", "old", "1"] == 500_000 + 70 + 100


def test_an_import_with_old_times_is_kept(module_server):
    instance = Instance(module_server, "ancient", start=1_000_000_000)
    instance.identity.imported = True
    instance.push(allocated=[CACHE], final=True)
    module_server.restart()
    assert figure(module_server, "cache", select="ancient") == 500_000
    assert "retention" not in module_server.get("top", select="ancient")["quality"]


def test_names_that_no_stack_uses_are_removed(tmp_path):
    with Server(tmp_path, "--keep-days", "1h") as server:
        Instance(server, start=time.time() - 11).push(allocated=[CACHE])
        server.stop()
        names = server.data / "symbols/names"
        names.mkdir(parents=True, exist_ok=True)
        used, unused, fresh = (names / name for name in (bytes(range(20)).hex(), "aa" * 20, "bb" * 20))
        for path, age in ((used, DAY), (unused, DAY), (fresh, -DAY)):
            path.touch()
            os.utime(path, (time.time() - age,) * 2)
        server.arguments = ("--keep-days", "1s")
        server.start()
        wait_until(lambda: not unused.exists(), "the unused names to go")
        assert used.exists() and fresh.exists()


def test_max_disk_drops_fine_detail_and_keeps_totals(tmp_path):
    with Server(tmp_path, "--max-disk", "1MiB") as server:
        instance = Instance(server, "wide", start=START, interval=1)
        rows = [Row(f"main;f{i}", 8 + i, random.Random(i).getrandbits(24)) for i in range(600)]
        instance.push(1, allocated=rows)
        push = instance.message(1, allocated=rows)
        for sequence in range(2, 152):
            push.first_sequence = push.last_sequence = sequence
            push.start_age_ns, push.end_age_ns = (sequence - 1) * 10**9, sequence * 10**9
            wait_until(lambda: post(server, push.SerializeToString()).status == 200, "room on the disk")
        answer = server.get("top", metric="alloc_bytes")
        assert answer["total"] == 151 * sum(row.size * row.count for row in rows)
        assert "dropped early, to stay within --max-disk" in answer["quality"]["retention"]
        metrics = scrape(server)
        assert metrics["heapfleet_server_early_drops_total", "pushes"] > 0
        assert metrics["heapfleet_server_early_drops_total", "days"] == 0
        assert metrics["heapfleet_server_store_used_bytes"] <= MIB
        assert "to stay within --max-disk, dropping single pushes" in server.log.read_text()


@pytest.mark.parametrize(
    "flag, value", [("keep-days", "30"), ("keep-hours", "0s"), ("max-disk", "100"), ("max-stacks", "0")]
)
def test_a_bound_that_would_lose_everything_is_refused(tmp_path, flag, value):
    refused = cli("serve", "--data", tmp_path, "--listen", "127.0.0.1:0", f"--{flag}", value, expect=2)
    assert f"--{flag} is {value}; it needs" in refused.stderr
