"""The `budget` parameter of /api/v1/compare."""

import json
from urllib.parse import urlencode

import pytest

from support.releases import LOG, PARSE, RENDER, USUAL, Service, flagged, grown, row
from support.wire import Row

LARGER = [PARSE, grown(RENDER, size=5120), LOG]


@pytest.fixture
def service(module_server, request):
    return Service(module_server, request.node.name)


def judged(service, **budget):
    return service.compare(budget=json.dumps(budget))


def test_the_last_threshold_that_matches_counts(service):
    service.compare_runs(USUAL, LARGER)
    lenient = [{"function": "*", "min_effect": 0.01}, {"function": "ren?er", "min_effect": 0.3}]
    answer = judged(service, thresholds=lenient)
    assert flagged(answer) == {("[total]", "alloc_bytes", "regression")}
    assert (row(answer, "render")["min_effect"], row(answer, "log")["min_effect"]) == (0.3, 0.01)
    assert judged(service, thresholds=[*lenient, {"function": "[total]", "min_effect": 0.3}])["verdict"] == "no_change"


def test_a_threshold_watches_a_small_site(service):
    service.compare_runs([RENDER, Row("main;tiny", 10)], [RENDER, Row("main;tiny", 12)])
    answer = judged(service, thresholds=[{"function": "tiny", "metric": "alloc_bytes", "min_effect": 0.1}])
    assert flagged(answer) == {("tiny", "alloc_bytes", "regression")}


def test_accepted_growth_leaves_the_total(service):
    service.compare_runs(USUAL, LARGER)
    answer = judged(service, accept=[{"function": "render", "up_to": 0.25}])
    first, total = answer["rows"][0], row(answer, "[total]")
    assert (answer["verdict"], first["name"], first["accepted"], first["change"]) == ("no_change", "render", True, 0.25)
    assert (total["accepted"], total["head"]) == (True, pytest.approx(10472))
    assert judged(service, accept=[{"function": "render", "up_to": 0.2}])["verdict"] == "regression"
    assert judged(service, accept=[{"function": "render", "metric": "live_bytes"}])["verdict"] == "regression"


@pytest.mark.parametrize(
    "up_to, verdict", [({}, "no_change"), ({"up_to": 0.5}, "no_change"), ({"up_to": 0.1}, "regression")]
)
def test_a_peak_that_moves_to_an_accepted_function_counts_by_what_it_grew(service, up_to, verdict):
    load, sort, larger = Row("main;load", 10_000), Row("main;sort", 9900), Row("main;sort", 12_000)
    service.run("1", [load, sort], peak=[load])
    service.run("2", [load, larger], peak=[larger])
    assert [why["cause"] for why in row(service.compare(), "[total]", "peak_bytes")["why"]] == ["larger_blocks"]
    answer = judged(service, accept=[{"function": "sort"} | up_to])
    assert answer["verdict"] == verdict
    assert row(answer, "[total]", "peak_bytes")["head"] == pytest.approx(10_000 if verdict == "no_change" else 12_000)


def test_a_new_function_needs_an_open_acceptance(service):
    service.compare_runs(USUAL, [*USUAL, Row("main;audit", 3000, 5)])
    assert judged(service, accept=[{"function": "audit", "up_to": 100}])["verdict"] == "regression"
    assert judged(service, accept=[{"function": "audit"}])["verdict"] == "no_change"


def test_accepting_one_function_does_not_excuse_another(service):
    service.compare_runs(USUAL, [grown(PARSE, size=110), *LARGER[1:]])
    assert flagged(judged(service, accept=[{"function": "render"}])) == {("parse", "alloc_bytes", "regression")}


def test_accepted_growth_in_a_sampled_fleet(service):
    service.fleet("1", USUAL)
    service.fleet("2", [*LARGER, Row("main;audit", 3000)])
    assert (
        judged(service, accept=[{"function": "audit"}, {"function": "render", "up_to": 0.4}])["verdict"] == "no_change"
    )
    seen = row(service.compare(), "render")["change"]
    close = judged(
        service, accept=[{"function": "audit"}, {"function": "render", "up_to": seen - 0.001}, {"function": "[total]"}]
    )
    assert close["verdict"] == "inconclusive" and "more than the budget accepts" in close["reason"]


def test_limits_on_exact_runs(service):
    for version in "12":
        service.run(version, USUAL, peak=[RENDER])
    assert (
        judged(service, limits=[{"metric": "alloc_bytes", "per": "instance", "max": 10472}])["verdict"] == "no_change"
    )
    answer = judged(service, limits=[{"function": "*r*", "metric": "alloc_bytes", "max": 2000}])
    assert {limit["name"]: limit["verdict"] for limit in answer["limits"]} == {"parse": "within", "render": "exceeded"}
    assert answer["verdict"] == "regression" and "render is 8.00 KiB per instance, over its limit" in answer["reason"]
    peak = json.dumps({"limits": [{"metric": "peak_bytes", "max": 8191}]})
    assert service.compare(budget=peak, metric="alloc_objects")["verdict"] == "regression"


def test_a_limit_follows_a_rename_and_tells_when_its_function_has_gone(service):
    service.compare_runs(USUAL, [grown(RENDER, stack="main;serve;draw"), LOG])
    answer = judged(
        service, limits=[{"function": name, "metric": "alloc_bytes", "max": 8000} for name in ("render", "parse")]
    )
    assert [(limit["name"], limit["verdict"]) for limit in answer["limits"]] == [("draw", "exceeded")]
    assert "The budget's limit on parse matches no function that allocates in the head." in answer["notes"]


def test_a_limit_that_may_be_exceeded_is_no_pass(service):
    for version in "12":
        service.fleet(version, USUAL)
    head = row(service.compare(), "[total]")["head"]
    for most, verdict in [(1.1 * head, "no_change"), (head, "inconclusive"), (0.9 * head, "regression")]:
        assert judged(service, limits=[{"metric": "alloc_bytes", "max": most}])["verdict"] == verdict
    unread = judged(service, limits=[{"metric": "peak_bytes", "max": 1e12}])
    assert unread["verdict"] == "inconclusive" and "reports the metric" in unread["more_data"]["text"]


def test_a_limit_on_objects_allows_for_small_blocks_that_no_sample_saw(service):
    rows = [Row("main;large", 65536, count=8600), Row("main;small", 32, count=2000)]
    for version in "111222":
        service.run(version, rows, sample_bytes=512 << 10, rng=service.rng)
    for most, verdict in [(10_000, "inconclusive"), (100_000, "within")]:
        (limit,) = judged(service, limits=[{"metric": "alloc_objects", "per": "second", "max": most}])["limits"]
        assert limit["verdict"] == verdict and limit["low"] <= 10_600 <= limit["high"]


def test_a_rule_that_matches_nothing_is_noted(service):
    service.compare_runs(USUAL, USUAL)
    answer = judged(
        service, accept=[{"function": "rendre"}], limits=[{"function": "serve", "metric": "alloc_bytes", "max": 1}]
    )
    assert sum("rendre" in note or "serve" in note for note in answer["notes"]) == 2


def test_a_budget_as_an_editor_saves_it(service):
    service.compare_runs(USUAL, LARGER)
    assert (
        service.compare(budget='\ufeff\r\n{"accept":\r\n\t[{"function": "render"}]}\r\n\r\n')["verdict"] == "no_change"
    )


def test_a_budget_past_its_limits_is_refused(service):
    sites = [Row(f"main;site{i}", 100) for i in range(21)]
    service.compare_runs(sites, sites)
    rule = {"function": "*", "metric": "alloc_bytes", "max": 100}
    for count, status, words in ((952, 200, "within"), (953, 400, "20000 times"), (1001, 400, "1000 rules")):
        form = {
            "base": service.select("1"),
            "head": service.select("2"),
            "budget": json.dumps({"limits": [rule] * count}),
        }
        response = service.server.request(
            "POST", "compare", urlencode(form), {"Content-Type": "application/x-www-form-urlencoded"}
        )
        assert response.status == status and words in response.text


def test_a_bad_budget_names_its_fault(service):
    service.compare_runs(USUAL, USUAL)
    for budget, words in [
        ('{"accept": [\n{"function": "a"},]}', "line 2"),
        (" ", "not JSON"),
        ("[]", "must be an object"),
        ('{"accept": [], "accept": []}', "duplicate"),
        ('{"limit": []}', '"limit"'),
        ('{"limits": {}}', "limits must be a list"),
        ('{"accept": ["a"]}', "accept[0] must be an object"),
        ('{"accept": [{"function": "a"}, {}]}', 'accept[1] needs "function"'),
        ('{"accept": [{"function": ""}]}', "accept[0].function"),
        ('{"accept": [{"function": "a", "upto": 1}]}', '"upto"'),
        ('{"accept": [{"function": "a", "up_to": "10%"}]}', "up_to must be a number"),
        ('{"thresholds": [{"function": "a"}]}', 'needs "min_effect"'),
        ('{"thresholds": [{"function": "a", "min_effect": -1}]}', "from 0 to 100"),
        ('{"limits": [{"max": 1}]}', 'needs "metric"'),
        ('{"limits": [{"metric": "bytes", "max": 1}]}', 'limits[0].metric is "bytes"'),
        ('{"limits": [{"metric": "alloc_bytes", "per": "request", "max": 1}]}', "is per request"),
    ]:
        assert words in service.problem(budget=budget)
