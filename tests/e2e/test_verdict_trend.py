"""/api/v1/trend."""

import pytest

from support.releases import LOG, PARSE, RENDER, USUAL, Service, grown
from support.wire import Row


@pytest.fixture
def service(module_server, request):
    return Service(module_server, request.node.name)


def trend(service, **parameters):
    return service.server.get("trend", select=service.name, **parameters)


def steps(answer):
    return [release["step"] and release["step"]["verdict"] for release in answer["releases"]]


def test_exact_runs_in_order_of_their_first_data(service):
    for version, count in (("9", 2), ("10", 2), ("11", 4), ("2", 1)):
        service.start += 10
        service.run(version, [PARSE, grown(RENDER, count=count), LOG])
    answer = trend(service, function="render")
    assert [(r["version"], r["value"], r["high"]) for r in answer["releases"]] == [
        ("9", 8192, 8192),
        ("10", 8192, 8192),
        ("11", 16384, 16384),
        ("2", 4096, 4096),
    ]
    assert steps(answer) == [None, "no_change", "regression", "improvement"]
    latest = trend(service, metric="alloc_objects", limit=2)
    assert ([r["value"] for r in latest["releases"]], latest["omitted"]) == ([34, 31], 2)


def test_fleets_are_read_per_request(service):
    for version, rate, count in (("1", 10_000, 2), ("2", 30_000, 2), ("3", 5_000, 3)):
        service.start += 100
        service.fleet(version, [PARSE, grown(RENDER, count=count), LOG], rate=rate)
    answer = trend(service)
    assert (answer["per"], steps(answer)) == ("request", [None, "no_change", "regression"])
    for release, truth in zip(answer["releases"], (10472, 10472, 14568)):
        assert 0.9 * truth < release["low"] < truth < release["high"] < 1.1 * truth


def test_a_release_without_the_unit_is_stepped_over(service):
    for version, work in (("1", {"request": 2}), ("2", None), ("3", {"request": 1})):
        service.start += 10
        service.run(version, USUAL, work=work)
    assert trend(service)["per"] == "instance"
    answer = trend(service, per="request")
    assert [r["value"] for r in answer["releases"]] == [5236, None, 10472]
    assert steps(answer) == [None, None, "regression"]


def test_live_bytes_are_read_at_one_age(service):
    for version, pushes in (("1", 20), ("2", 5)):
        service.start += 100
        instance = service.instance(version)
        for push in range(1, pushes + 1):
            instance.push(10, live=[Row("main;leak", 1000, push)])
    answer = trend(service, metric="live_bytes")
    assert (answer["age_seconds"], answer["per"], steps(answer)) == (50, "instance", [None, "no_change"])


def test_bad_requests_name_their_cause(service):
    service.run("1", USUAL)
    Service(service.server, service.name + "_other").run("1", USUAL)
    problem = service.server.problem
    assert "one service" in problem("trend", select=f'{{service=~"{service.name}.*"}}')
    assert "rendre" in problem("trend", 404, select=service.name, function="rendre")
    assert "calls others" in problem("trend", 404, select=service.name, function="main")
    assert "no_such" in problem("trend", 404, select="no_such")
    assert "request" in problem("trend", select=service.name, per="request")
