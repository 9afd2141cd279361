"""The server under a simulated fleet, and under queries that outlast their clients or their time."""

import socket
from concurrent.futures import ThreadPoolExecutor

import pytest
from support import cli
from support.prometheus import scrape
from support.server import Server
from support.simulator import simulate

SMALL = {"stacks": 400, "sites": 20}


def totals(server):
    return [server.get("top", metric=metric, limit=1)["total"] for metric in ("alloc_bytes", "live_bytes")]


def test_a_fleet_with_restarts_and_releases_is_counted_exactly(server):
    sent = simulate(server=server.url, instances=8, duration=300, lifetime=200, release_every=200, **SMALL)
    assert sent["pushes"] == 8 * 30 and sent["instances"] > 16
    (service,) = server.get("services")["services"]
    assert (service["versions"], service["instances"]) == (["v1", "v2"], sent["instances"])
    assert totals(server)[0] == sent["alloc_bytes"]


def test_days_of_history_are_counted_exactly(tmp_path):
    server = Server(tmp_path)
    filled = simulate(data=server.data, instances=2, duration=3 * 86400, fold=40000, recent=200, **SMALL)
    with server:
        assert totals(server) == [filled["alloc_bytes"], filled["live_bytes"]]


def test_a_large_fleets_series_is_in_minutes_unless_asked_otherwise(tmp_path):
    server = Server(tmp_path)
    simulate(data=server.data, instances=200, duration=660, stacks=20, sites=2)
    with server:
        minutes, halves = (server.get("series", step=step) for step in (None, "30s"))
    assert (minutes["step"], halves["step"]) == (60, 30)
    points = minutes["series"][0]["points"][:-1]
    assert len(points) >= 10 and points == [point for point in halves["series"][0]["points"] if point in points]


def test_a_query_past_its_time_is_refused_and_pushes_go_on(tmp_path):
    with Server(tmp_path, "--query-time", "0.001ms") as server:
        assert simulate(server=server.url, instances=50, duration=10, **SMALL)["resent"] == 0
        assert "narrow its selector" in server.problem("top", 503)


def test_heavy_queries_that_give_way_for_memory_give_the_same_answers(tmp_path):
    def ask(_):
        answer = server.get("top", metric="alloc_bytes", by="stack", limit=5)
        return answer["total"], answer["rows"]

    server, total = Server(tmp_path, "--query-memory", "1KiB", "--query-time", "1m"), 0
    for seed in range(1, 9):  # Until the query is heavy on this machine.
        fleet = {"instances": 50, "duration": 30, "stacks": 60_000, "sites": 2000}
        total += simulate(data=server.data, service=f"shop{seed}", **fleet)["alloc_bytes"]
        with server, ThreadPoolExecutor(3) as pool:
            alone = ask(None)
            assert alone[0] == total and list(pool.map(ask, range(3))) == [alone] * 3
            if scrape(server)["heapfleet_server_restarted_queries_total"]:
                return
    pytest.fail("no query gave way")


def test_a_client_that_closes_its_side_still_gets_a_quick_answer(server):
    with socket.create_connection(("127.0.0.1", server.port)) as connection:
        connection.sendall(b"GET /api/v1/services HTTP/1.1\r\nHost: localhost\r\n\r\n")
        connection.shutdown(socket.SHUT_WR)
        assert connection.makefile("rb").readline().split()[1] == b"200"


@pytest.mark.parametrize("flag", ["--query-time", "--query-memory"])
@pytest.mark.parametrize("value", ["0", "soon"])
def test_a_querys_limits_must_be_amounts(tmp_path, flag, value):
    refused = cli("serve", "--data", tmp_path, flag, value, expect=2)
    assert flag in refused.stderr
