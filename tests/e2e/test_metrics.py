"""/metrics, and the example alerts on it."""

import random
import re
import subprocess
import time

import pytest

from support import ROOT, wait_until
from support.prometheus import scrape
from support.wire import DUPLICATE, NEED_STATE, Instance, Row, post

MIB = 1 << 20
ARENA = (("heap", "arena"),)


def release(server, service, version="1"):
    """Its figures, by their names without "heapfleet_", from a scrape that has caught up."""
    values = wait_until(lambda: (found := scrape(server))["heapfleet_server_unread_instances"] == 0 and found)
    return {key[0].removeprefix("heapfleet_"): value for key, value in values.items() if key[1:] == (service, version)}


def promtool(*arguments, **options):
    done = subprocess.run(["promtool", *arguments], capture_output=True, cwd=ROOT / "deploy", **options)
    assert done.returncode == 0, (done.stdout + done.stderr).decode()


def test_promtool_accepts_it_whatever_the_names(module_server):
    service, version = 'a"b\\n} 1\n# é', "\\"
    Instance(module_server, service, version).push(allocated=[Row("main", 2**40, 3)], live=[Row("main", 8, 0.5)])
    figures = release(module_server, service, version)
    assert (figures["alloc_bytes_total"], figures["live_objects"]) == (3 * 2**40, 0.5)
    response = module_server.request("GET", "/metrics")
    assert response.headers["Content-Type"] == "text/plain; version=0.0.4; charset=utf-8"
    promtool("check", "metrics", input=response.body)


def test_the_alerts_pass_their_tests_and_name_real_series_as_the_manual_does(module_server):
    promtool("check", "rules", "alerts.yml")
    promtool("test", "rules", "alerts_test.yml")
    served = set(re.findall(r"# TYPE (\w+)", module_server.request("GET", "/metrics").text))
    of_a_cluster = {"heapfleet_server_reported_partitions"}
    names = r"\b((?:heapfleet|process)_\w+?)(?:_bucket)?\b"
    assert set(re.findall(names, (ROOT / "deploy/alerts.yml").read_text())) <= served | of_a_cluster
    assert set(re.findall(names, (ROOT / "docs/prometheus.md").read_text())) == served


def test_it_counts_the_servers_own_work(server):
    instance = Instance(server)
    first = instance.push()
    assert instance.send(first).result == DUPLICATE
    ahead = instance.message(first_sequence=5)
    assert instance.send(ahead).result == NEED_STATE
    assert post(server, b"junk").status == 400
    server.get("top")
    server.problem("top", metric="none")
    server.get("/healthz")

    values = scrape(server)
    pushes = {key[1]: value for key, value in values.items() if key[0] == "heapfleet_server_pushes_total"}
    assert pushes == {"applied": 1, "duplicate": 1, "need_state": 1, "refused": 1, "unavailable": 0}
    assert values["heapfleet_server_push_bytes_total"] == 2 * first.ByteSize() + ahead.ByteSize() + 4
    assert values["heapfleet_server_commit_duration_seconds_count"] == 3
    assert [values["heapfleet_server_queries_total", outcome] for outcome in ("ok", "refused", "failed")] == [1, 1, 0]
    assert values["heapfleet_server_query_duration_seconds_bucket", "+Inf"] == 2
    assert values["heapfleet_server_stored_instances"] == values["heapfleet_server_running_instances"] == 1
    assert 0 < values["heapfleet_server_store_bytes"] <= (server.data / "data.mdb").stat().st_size
    assert values["heapfleet_build_info", server.get("/healthz")["version"]] == 1
    assert (
        MIB < values["process_resident_memory_bytes"] and 0 < time.time() - values["process_start_time_seconds"] < 600
    )


def test_counters_hold_each_byte_once_through_exits_late_pushes_and_restarts(server):
    rng, total, running, withheld = random.Random(7), 0, [], []
    for step in range(60):
        if len(running) < 3:
            running.append(Instance(server, start=int(time.time()) - rng.choice([5000, 900_000])))
        instance, size = rng.choice(running), rng.randrange(1, 10**6)
        rows = [Row("main", size), Row("main;pool", 64, labels=ARENA)]
        final = rng.random() < 0.15
        push = instance.message(rng.choice([0, 10, 100]), allocated=rows, complete=True, final=final)
        if final:
            running.remove(instance)
        if not final and push.first_sequence > 1 and rng.random() < 0.2:
            withheld.append((instance, push, size))
            continue
        for instance, push, size in [(instance, push, size)] + (
            [withheld.pop(0)] if withheld and step % 4 == 0 else []
        ):
            instance.send(push)
            total += size
        if step == 30:
            server.restart()
        if rng.random() < 0.6:
            assert release(server, "app")["alloc_bytes_total"] == total, step
    assert release(server, "app")["alloc_bytes_total"] == server.get("top", metric="alloc_bytes")["total"] == total


def test_live_bytes_are_those_of_running_instances_as_in_top(module_server):
    parent, child, other = (Instance(module_server, "live", start=int(time.time()) - 100) for _ in range(3))
    parent.push(live=[Row("main", 1000, 5)], final=True)
    child.identity.parent_id = parent.identity.instance_id
    child.push(20, live=[Row("main", 100, 2)], gauges={"inherited_bytes": 5000, "inherited_objects": 5})
    other.push(live=[Row("main", 10, 3), Row("main;pool", 7, labels=ARENA)])
    figures = release(module_server, "live")
    assert figures["live_bytes"] == module_server.get("top", select="live")["total"] == 5230
    assert (figures["live_objects"], figures["running_instances"], figures["lost_instances"]) == (10, 2, 0)

    child.push(final=True)
    other.push(allocated=[Row("main", 9)], final=True)
    figures = release(module_server, "live")
    assert (figures["running_instances"], figures["alloc_bytes_total"]) == (0, 9) and "live_bytes" not in figures


def test_what_is_not_known_or_not_present_has_no_series(module_server):
    blind, file = Instance(module_server, "blind"), Instance(module_server, "file")
    blind.identity.lacks, file.identity.imported = 0b01011, True
    blind.push(live=[Row("main", 100)])
    file.push(allocated=[Row("main", 100)], final=True)
    figures = release(module_server, "blind")
    assert figures["live_bytes"] == 100 and release(module_server, "file") == {}
    assert not {"alloc_bytes_total", "alloc_objects_total", "live_objects", "leak_bytes_per_second"} & set(figures)


def test_the_leak_rate_is_that_of_leaks_and_follows_the_pushes(module_server):
    def examined(**wanted):
        return wait_until(lambda: wanted.items() <= (found := release(module_server, "leaky")).items() and found)

    fleet = {rate: Instance(module_server, "leaky", start=int(time.time()) - 100) for rate in (0, MIB, 3 * MIB)}
    for age in range(10, 70, 10):
        for rate, instance in fleet.items():
            instance.push(live=[Row("main;keep", 1024, rate * age / 1024, born=age / 2), Row("main", 64)])
    figures = examined(leak_examined_instances=3, leaking_instances=2)
    (suspect,) = module_server.get("leaks", select="leaky")["suspects"]
    assert figures["leak_bytes_per_second"] == pytest.approx(4 * MIB, rel=1e-3)
    assert figures["leak_bytes_per_second"] == pytest.approx(suspect["bytes_per_second"] * suspect["instances"])
    fleet[MIB].push(live=[Row("main;keep", 1024, 0)])
    assert examined(leaking_instances=1)["leak_bytes_per_second"] == pytest.approx(3 * MIB, rel=1e-3)


def test_one_service_cannot_make_series_without_bound(server):
    Instance(server, "busy", "ended").push(final=True)
    for version in [*range(22), 21]:
        Instance(server, "busy", f"{version:02}").push()
    Instance(server, "quiet").push()
    assert release(server, "quiet")["running_instances"] == 1
    values = scrape(server)
    kept = {key[2] for key in values if key[:2] == ("heapfleet_running_instances", "busy")}
    assert kept == {f"{version:02}" for version in [*range(19), 21]}
    assert (values["heapfleet_server_omitted_releases"], values["heapfleet_server_running_instances"]) == (3, 24)
