"""What /api/v1/compare means, on synthetic instances whose figures are known."""

import math
import time

import pytest

from support.releases import LOG, MIB, PARSE, RENDER, USUAL, Service, flagged, grown, row
from support.wire import Instance, Row


@pytest.fixture
def service(module_server, request):
    return Service(module_server, request.node.name)


def test_identical_exact_runs_pass(service):
    answer = service.compare_runs(USUAL, USUAL)
    assert (answer["verdict"], answer["per"], answer["more_data"]) == ("no_change", "instance", None)
    assert answer["metrics"] == ["alloc_bytes", "alloc_objects", "live_bytes", "peak_bytes"]
    assert answer["detectable"] == 0.05
    total = row(answer, "[total]")
    assert (total["base"], total["head"], total["low"], total["high"]) == (10472, 10472, 0, 0)


@pytest.mark.parametrize(
    "size, verdict", [(106, "regression"), (105, "regression"), (104, "no_change"), (94, "improvement")]
)
def test_exact_runs_are_held_to_min_effect(service, size, verdict):
    answer = service.compare_runs(USUAL, [grown(PARSE, size=size), RENDER, LOG])
    assert answer["verdict"] == verdict
    parse = row(answer, "parse")
    assert (parse["change"], parse["p"]) == (pytest.approx(size / 100 - 1), None)
    assert service.compare(min_effect=0.1)["verdict"] == "no_change"


def test_repeated_exact_runs_are_as_keen_as_one(service):
    for _ in range(2):
        service.run("1", USUAL)
        service.run("2", [grown(PARSE, size=106), RENDER, LOG])
    assert flagged(service.compare()) == {("parse", "alloc_bytes", "regression")}


def test_the_processes_of_a_script_are_added_up(service):
    for version, runs, size in (("1", 2, 100), ("2", 1, 100), ("3", 1, 106)):
        for _ in range(runs):
            service.run(version, [Row("main;shell", 50, 20)], exe="sh")
            service.run(version, [grown(PARSE, size=size)], exe="test")
            service.run(version, [RENDER, LOG], peak=[RENDER], exe="test")
    answer = service.compare()
    assert (answer["verdict"], row(answer, "[total]")["base"]) == ("no_change", 11472)
    assert row(answer, "[total]", "peak_bytes")["base"] == 8192
    assert flagged(service.compare(head=service.select("3"))) == {("parse", "alloc_bytes", "regression")}


def test_the_spread_between_runs_of_a_script_counts(service):
    for version, counts in (("1", (80, 100, 120)), ("2", (90, 110, 130)), ("3", (380, 400, 420))):
        for number, count in enumerate(counts):
            start = service.start + 10 * number
            service.run(version, [Row("main;shell", 50, 20)], exe="sh", start=start)
            service.run(version, [grown(PARSE, count=count)], exe="test", start=start)
    answer = service.compare()
    assert answer["verdict"] == "inconclusive"
    assert [run["value"] for run in row(answer, "[total]")["instances"]["base"]] == [13_000, 11_000, 9000]
    assert service.compare(head=service.select("3"))["verdict"] == "regression"


def test_a_row_says_where_and_why(service):
    other = Row("main;admin;render@render.c:60", 4096, 3)
    answer = service.compare_runs([*USUAL, other], [PARSE, grown(RENDER, size=8192), LOG, other])
    assert answer["reason"] == "render allocates 40% more bytes per instance (larger blocks)."
    first = answer["rows"][0]
    assert (first["name"], first["file"], first["line"]) == ("render", "render.c", 88)
    assert [(why["cause"], why["base"], why["head"]) for why in first["why"]] == [
        ("larger_blocks", 4096, pytest.approx(28672 / 5))
    ]
    assert [frame["name"] for frame in first["stack"]["frames"]] == ["render", "serve", "main"]
    assert (first["stack"]["base"], first["stack"]["head"]) == (8192, 16384)
    assert [value["value"] for side in ("base", "head") for value in first["instances"][side]] == [20480, 28672]


def test_more_objects_with_equal_bytes_is_a_regression(service):
    answer = service.compare_runs(USUAL, [grown(PARSE, size=25, count=40), RENDER, LOG])
    assert flagged(answer) == {("parse", "alloc_objects", "regression"), ("[total]", "alloc_objects", "regression")}
    assert [why["cause"] for why in answer["rows"][0]["why"]] == ["more_calls"]


def test_a_crossed_size_class_is_told_and_can_be_judged(service):
    answer = service.compare_runs(USUAL, [PARSE, grown(RENDER, size=4100, usable=5120), LOG])
    assert answer["verdict"] == "no_change"
    assert [(why["cause"], why["base"], why["head"]) for why in answer["rows"][0]["why"]] == [
        ("size_class", 4096, 5120)
    ]
    assert any("render" in note and "size class" in note for note in answer["notes"])
    usable = service.compare(metric="usable_bytes")
    assert (usable["verdict"], usable["rows"][0]["change"]) == ("regression", 0.25)
    assert [why["cause"] for why in usable["rows"][0]["why"]] == ["size_class"]


def test_a_flagged_row_names_a_crossed_size_class_too(service):
    answer = service.compare_runs(USUAL, [PARSE, grown(RENDER, size=4400, usable=5120), LOG])
    assert {why["cause"] for why in row(answer, "render")["why"]} == {"larger_blocks", "size_class"}


def test_longer_retention(service):
    for version, held in (("1", 1000), ("2", 3000)):
        service.fleet(version, USUAL, live=[grown(RENDER, count=held * 100)])
    answer = service.compare()
    assert flagged(answer) == {("render", "live_bytes", "regression"), ("[total]", "live_bytes", "regression")}
    (why,) = answer["rows"][0]["why"]
    # 10,000 requests a second allocate 20,000 blocks a second.
    assert (why["cause"], why["base"], why["head"]) == (
        "longer_retention",
        pytest.approx(5, 0.1),
        pytest.approx(15, 0.1),
    )


def test_retention_in_whole_runs_does_not_follow_the_speed_of_the_machine(service):
    for version, seconds, held in (("1", 10, 100), ("2", 1, 300)):
        made, live = [grown(RENDER, count=1000)], [grown(RENDER, count=held)]
        service.instance(version).push(seconds, allocated=made, live=live, peak=live, final=True)
    (why,) = row(service.compare(), "render", "live_bytes")["why"]
    assert (why["cause"], why["base"], why["head"]) == ("longer_retention", pytest.approx(1), pytest.approx(3))
    assert why["text"] == "a byte stays live 200% longer"


def test_the_total_has_the_causes_of_its_functions(service):
    # The mean block of the whole service grows, though no block does; and its live bytes grow as its calls do.
    service.run("1", USUAL, live=[grown(PARSE, count=2)])
    service.run("2", [PARSE, grown(RENDER, count=6), LOG], live=[grown(PARSE, count=5)])
    answer = service.compare()
    assert [(why["cause"], why["text"]) for why in row(answer, "[total]")["why"]] == [
        ("more_calls", "render: allocations per instance rose from 2 to 6")
    ]
    assert [(why["cause"], why["text"]) for why in row(answer, "[total]", "live_bytes")["why"]] == [
        ("longer_retention", "parse: a byte stays live 150% longer")
    ]


def test_a_saving_is_no_pass_while_the_total_reads_higher(service):
    service.fleet("1", USUAL, instances=1)
    service.fleet("2", [grown(RENDER, count=3), LOG], instances=1)
    answer = service.compare(metric="alloc_bytes")
    assert (answer["verdict"], flagged(answer)) == ("inconclusive", {("parse", "alloc_bytes", "improvement")})
    assert row(answer, "[total]")["change"] == pytest.approx(13568 / 10472 - 1, abs=0.05)


def test_a_peak_that_falls_elsewhere_is_no_regression(service):
    service.run("1", USUAL, peak=[RENDER])
    service.run("2", USUAL, peak=[PARSE])
    assert {verdict for _, _, verdict in flagged(service.compare())} == {"improvement"}


def test_a_higher_peak_is_a_regression(service):
    service.run("1", USUAL, peak=[RENDER])
    service.run("2", USUAL, peak=[RENDER, PARSE])
    assert flagged(service.compare()) == {
        ("parse", "peak_bytes", "regression"),
        ("[total]", "peak_bytes", "regression"),
    }


def test_traffic_is_divided_out_with_a_work_counter(service):
    service.fleet("1", USUAL, instances=3)
    service.fleet("2", USUAL, instances=5, rate=20_000)
    answer = service.compare()
    assert (answer["verdict"], answer["per"]) == ("no_change", "request")
    assert row(answer, "[total]")["head"] == pytest.approx(10472, 0.02)
    assert [answer["quality"][side]["compared_instances"] for side in ("base", "head")] == [3, 5]
    assert "An instance of the head has 2.0 times the traffic of one of the base." in answer["notes"]
    per_second = service.compare(per="second")
    assert row(per_second, "[total]")["change"] == pytest.approx(1, 0.05)
    assert "traffic can explain" in per_second["reason"]


def test_a_regression_that_halved_the_traffic_is_caught(service):
    service.fleet("1", [RENDER], rate=20_000)
    service.fleet("2", [grown(RENDER, count=4)], rate=10_000)
    assert row(service.compare(), "render")["verdict"] == "regression"


def test_the_unit_is_one_that_both_sides_report(service):
    service.run("1", USUAL, work={"row": 1000, "request": 10, "error": 1})
    service.run("2", USUAL, work={"request": 10, "error": 2})
    assert service.compare()["per"] == "request"
    assert service.compare(per="error")["verdict"] == "improvement"
    detail = service.problem(per="row")
    assert '"row"' in detail and "the head" in detail and "error, request" in detail


def test_start_up_is_left_out_when_lives_differ(service):
    start_up = [Row("main;load_config", 1024, 4_000_000)]
    service.fleet("1", USUAL, pushes=30, start_up=start_up)
    service.fleet("2", USUAL, pushes=4, start_up=start_up)
    answer = service.compare()
    assert (answer["verdict"], answer["warmup_seconds"]) == ("no_change", 10)
    assert row(answer, "[total]")["head"] == pytest.approx(10472, 0.02)
    assert row(service.compare(warmup=0), "[total]")["head"] == pytest.approx(10472 + 4096e6 / 400_000, 0.02)
    assert "warm-up" in service.problem(status=404, warmup="1h")


def test_a_fleet_that_has_only_just_started_is_not_judged_by_its_start_up(service):
    start_up = [grown(PARSE, count=10_000_000)]
    service.fleet("1", USUAL, pushes=30, start_up=start_up)
    young = service.fleet("2", USUAL, pushes=1, start_up=start_up)
    limit = '{"limits": [{"metric": "alloc_bytes", "max": 12000}]}'
    for sides, name in (
        ({"budget": limit}, "head"),
        ({"base": service.select("2"), "head": service.select("1")}, "base"),
    ):
        answer = service.compare(**sides)
        assert (answer["verdict"], flagged(answer)) == ("inconclusive", set())
        assert f"The {name} is still starting" in answer["reason"] and "next push" in answer["more_data"]["text"]
    assert service.compare(warmup=0)["verdict"] == "regression"
    for instance in young * 3:
        service.serve(instance, USUAL)
    assert service.compare(budget=limit)["verdict"] == "no_change"


def test_start_up_does_not_pass_for_a_change_in_runs_of_unequal_length(service):
    config = Row("main;load_config", 100_000, 10)
    for version, requests in (("1", 2000), ("2", 500)):
        service.run(version, [config, *(grown(r, count=r.count * requests) for r in USUAL)], work={"request": requests})
    answer = service.compare()
    assert answer["verdict"] == "no_change"
    assert row(answer, "[total]")["net"]["change"] == 0
    assert any(note.startswith("load_config costs the same") for note in answer["notes"])


def test_half_the_work_for_the_same_cost_is_a_regression(service):
    service.run("1", USUAL, work={"row": 2000})
    service.run("2", USUAL, work={"row": 1000})
    assert row(service.compare(), "[total]")["verdict"] == "regression"


def test_a_timer_does_not_pass_for_a_change_at_unequal_traffic(service):
    timer = [Row("main;flush_metrics", 65536, 3000)]
    service.fleet("1", USUAL, instances=5, rate=20_000, each_push=timer)
    service.fleet("2", USUAL, instances=5, rate=5_000, each_push=timer)
    answer = service.compare()
    assert row(answer, "flush_metrics")["change"] == pytest.approx(3, 0.2)
    assert answer["verdict"] == "no_change"


def test_a_heap_that_grows_with_traffic_is_no_regression(service):
    for version, rate, sessions in (("1", 10_000, 1), ("2", 20_000, 1), ("3", 20_000, 2)):
        live = [Row("main;session", 1000, 100 * rate * sessions), Row("main;table", 4096, 200_000)]
        service.fleet(version, USUAL, rate=rate, live=live)
    answer = service.compare()
    assert (answer["verdict"], row(answer, "session", "live_bytes")["change"]) == ("no_change", pytest.approx(1, 0.1))
    assert ("session", "live_bytes", "regression") in flagged(service.compare(head=service.select("3")))


def test_a_cache_that_traffic_partly_fills_is_no_regression(service):
    for version, traffic, entry_bytes in (("1", 1, 1000), ("2", 3, 1000), ("3", 3, 2000)):
        for rate in (4000, 5000, 6000, 7000, 8000):
            cache = Row("main;cache", entry_bytes, 20_000 * math.sqrt(traffic * rate))
            service.fleet(version, USUAL, instances=1, pushes=3, rate=traffic * rate, live=[cache])
    answer = service.compare()
    assert (answer["verdict"], row(answer, "cache", "live_bytes")["change"]) == ("no_change", pytest.approx(0.73, 0.1))
    assert ("cache", "live_bytes", "regression") in flagged(service.compare(head=service.select("3")))


def leak(service, version, pushes, per_push=MIB, **labels):
    instance = Instance(service.server, service.name, version, **labels)
    for push in range(1, pushes + 1):
        instance.push(10, allocated=[Row("main;leak", per_push)], live=[Row("main;leak", per_push, push)])
    return instance


def test_live_bytes_are_read_at_equal_age(service):
    for version, lives in (("1", [40, 40, 40]), ("2", [10, 11, 12, 1])):
        for pushes in lives:
            leak(service, version, pushes)
    answer = service.compare(metric="live_bytes")
    assert (answer["verdict"], answer["age_seconds"]) == ("no_change", 100)
    # The mean of readings at 82.5, 85, ... 100 s.
    assert row(answer, "leak", "live_bytes")["head"] == pytest.approx(9.125 * MIB)
    assert any("1 of 4 instances" in note for note in answer["notes"])


def test_what_a_shutdown_frees_is_not_an_improvement(service):
    for _ in range(3):
        service.fleet("1", USUAL, instances=1, live=[grown(RENDER, count=1e6)])
        (instance,) = service.fleet("2", USUAL, instances=1, pushes=3, live=[grown(RENDER, count=1e6)])
        instance.push(1, live=[Row(RENDER.stack, RENDER.size, 0)], final=True)
    assert row(service.compare(), "[total]", "live_bytes")["change"] == pytest.approx(0, abs=0.05)


def test_now_against_earlier_has_no_common_age(service):
    instances = service.fleet("1", USUAL, pushes=6)
    middle = instances[0].time
    for instance in instances:
        for _ in range(6):
            service.serve(instance, [grown(PARSE, count=20), RENDER, LOG])
    ranges = {"head": service.select("1"), "base_to": middle, "head_from": middle}
    answer = service.compare(**ranges)
    assert (answer["rows"][0]["name"], answer["verdict"]) == ("parse", "regression")
    assert (answer["metrics"], answer["age_seconds"]) == (["alloc_bytes", "alloc_objects"], None)
    assert (answer["base_to"], answer["head_from"]) == (middle, middle)
    assert "no process age in common" in answer["reason"]
    assert service.compare(**ranges, metric="live_bytes")["verdict"] == "inconclusive"


def test_an_old_heap_is_not_compared_with_itself_across_two_ranges(service):
    middle = leak(service, "1", 60).start + 300
    answer = service.compare(head=service.select("1"), base_to=middle, head_from=middle, metric="live_bytes")
    assert (answer["verdict"], answer["age_seconds"]) == ("inconclusive", None)


def test_a_mistyped_label_that_makes_both_sides_the_same_is_an_error(service):
    service.run("1", USUAL, tier="stable")
    service.run("2", [PARSE, grown(RENDER, count=4), LOG], tier="canary")
    base, head = (f'{service.name}{{teir!="{tier}"}}' for tier in ("canary", "stable"))
    assert "the same instances" in service.problem(base=base, head=head)
    assert "the same selection" in service.compare(base=service.name, head=service.name)["reason"]


def test_a_side_that_mixes_services_is_noted(service):
    other = Service(service.server, service.name + "_too")
    other.run("1", USUAL)
    service.compare_runs(USUAL, USUAL)
    notes = service.compare(base=f'{{service=~"{service.name}.*",version="1"}}')["notes"]
    assert any("Several services are mixed in the base" in note and other.name in note for note in notes)


def test_one_host_against_its_peers(service):
    service.fleet("1", USUAL, instances=8)
    service.fleet("1", [grown(PARSE, count=20), RENDER, LOG], instances=1, host="odd")
    answer = service.compare(base=service.name, head=f'{service.name}{{host="odd"}}')
    assert (answer["rows"][0]["name"], answer["verdict"]) == ("parse", "regression")
    assert answer["quality"]["base"]["instances"] == 8
    assert [value["host"] for value in answer["rows"][0]["instances"]["head"]] == ["odd"]


def test_one_sampled_instance_a_side_assumes_a_spread(service):
    service.fleet("1", USUAL, instances=1)
    service.fleet("2", [PARSE, grown(RENDER, count=2.6), LOG], instances=1)
    service.fleet("3", [PARSE, grown(RENDER, count=20), LOG], instances=1)
    answer = service.compare()
    assert answer["verdict"] == "inconclusive" and "25% spread" in answer["reason"]
    total = row(answer, "[total]")
    assert math.log((1 + total["high"]) / (1 + total["change"])) == pytest.approx(1.96 * 0.25 * math.sqrt(2), 0.01)
    assert answer["more_data"]["instances"] == 3
    assert service.compare(head=service.select("3"))["verdict"] == "regression"


def test_an_inconclusive_answer_asks_for_the_data_that_settles_it(service):
    for version in "12":
        service.fleet(version, USUAL, instances=6, rate=100, pushes=4, spread=0)
    answer = service.compare()
    assert answer["verdict"] == "inconclusive" and answer["detectable"] > 0.2
    # 80 samples an instance, and an error of log(1.05) / 3.6 to pass nine times in ten.
    assert answer["more_data"]["instances"] == pytest.approx(2 / 80 / 0.01355**2, 0.3)


def test_a_small_live_heap_does_not_hold_back_a_pass(service):
    for version in "12":
        service.fleet(version, USUAL, live=[grown(RENDER, count=1000)])
    answer = service.compare()
    assert answer["verdict"] == "no_change" and answer["reason"].endswith("live bytes.")
    assert service.compare(metric="alloc_bytes,live_bytes")["verdict"] == "inconclusive"


def test_looks_share_one_percent(service):
    service.compare_runs(USUAL, USUAL)
    alphas = [service.compare(look=look, limit=1)["alpha"] for look in range(1, 9)]
    assert service.compare()["alpha"] == 0.01
    assert alphas == sorted(alphas, reverse=True) and sum(alphas) == pytest.approx(0.01 * (1 - 1 / 3))


def test_limit_cuts_rows_but_not_the_verdict(service):
    sites = [Row(f"main;site{i}", 1000 + 100 * i) for i in range(20)]
    service.compare_runs(sites, [grown(site, size=2 * site.size) for site in sites[:5]] + sites[5:])
    answer = service.compare(metric="alloc_bytes", limit=2)
    assert [r["name"] for r in answer["rows"]] == ["site4", "site3", "[total]"]
    assert (answer["verdict"], answer["omitted"]) == ("regression", {"rows": 18, "flagged": 3})
    assert "4 more functions" in answer["reason"]


def test_a_site_below_a_hundredth_is_not_flagged(service):
    big = Row("main;big", 10_000, 1000)
    assert service.compare_runs([big, Row("main;tiny", 100)], [big, Row("main;tiny", 300, 3)])["verdict"] == "no_change"


def test_a_blind_agent_is_not_an_improvement(service):
    service.run("1", USUAL)
    blind = Instance(service.server, service.name, "2")
    blind.identity.warning = b"shadowed by a static allocator"
    blind.push(final=True)
    assert "shadowed by a static allocator" in service.problem(status=404)


def test_bad_requests_name_their_cause(service):
    service.compare_runs(USUAL, USUAL)
    for status, parameters, words in [
        (404, {"head": service.select("3")}, ["the head has no data", "3"]),
        (404, {"base": "no_such_service"}, ["the base has no data", "no_such_service"]),
        (404, {"head": f'{service.name}{{verison="2"}}'}, ["verison"]),
        (404, {"head_to": time.time() - 86400}, ["the head has no data"]),
        (400, {"head": f'{service.name}{{version="2"'}, ["the head"]),
        (400, {"base": "no_such_service", "head": "{{"}, ["the head"]),
        (400, {"head": None}, ["`head` is required"]),
        (400, {"metric": "alloc_bytes,heap"}, ["`metric`", "heap"]),
        (400, {"min_effect": "5%"}, ["min_effect"]),
        (400, {"look": 0}, ["look"]),
        (400, {"base_from": "yesterday"}, ["base_from"]),
    ]:
        detail = service.problem(status=status, **parameters)
        assert all(word in detail for word in words), detail
