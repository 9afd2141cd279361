"""Which function of one build is which of another."""

import pytest

from support.releases import LOG, PARSE, RENDER, USUAL, Service, flagged, grown, row
from support.wire import Row


@pytest.fixture
def service(module_server, request):
    return Service(module_server, request.node.name)


def kin(answer, name):
    found = row(answer, name)
    return found["status"], found["from"], found["to"]


def test_files_lines_and_callers_do_not_matter(service):
    head = [grown(PARSE, stack="start;main;loop;parse@/opt/v2/json.c:345"), RENDER, LOG]
    answer = service.compare_runs(USUAL, head)
    assert (answer["verdict"], kin(answer, "parse")) == ("no_change", ("matched", [], []))


def test_inlining_with_debug_information_changes_nothing(service):
    answer = service.compare_runs(USUAL, [grown(PARSE, stack="main;serve|parse@parse.c:12"), RENDER, LOG])
    assert (answer["verdict"], kin(answer, "parse")) == ("no_change", ("matched", [], []))


def test_code_without_symbols_matches_by_module(service):
    answer = service.compare_runs([Row("main;0x1a2b", 100)], [Row("main;0x1b00", 100)])
    assert (answer["verdict"], kin(answer, "[app]")) == ("no_change", ("matched", [], []))
    assert answer["quality"]["head"]["unnamed_share"] == 1


def test_a_rename_is_no_change(service):
    answer = service.compare_runs(USUAL, [PARSE, grown(RENDER, stack="main;handle;draw"), LOG])
    assert (answer["verdict"], kin(answer, "draw")) == ("no_change", ("renamed", ["render"], []))
    assert (row(answer, "draw")["base"], row(answer, "draw")["head"]) == (8192, 8192)
    assert "render" not in {r["name"] for r in answer["rows"]}


def test_a_renamed_function_can_still_regress(service):
    answer = service.compare_runs(USUAL, [PARSE, grown(RENDER, count=3, stack="main;serve;draw"), LOG])
    assert answer["reason"].startswith("draw, formerly render, allocates 50% more bytes per instance (more calls)")
    assert (row(answer, "draw")["stack"]["base"], row(answer, "draw")["stack"]["head"]) == (8192, 12288)


def test_two_renames_find_their_own_partners(service):
    head = [grown(PARSE, stack="main;serve;read"), RENDER, grown(LOG, stack="main;serve;trace")]
    answer = service.compare_runs(USUAL, head)
    assert [kin(answer, name)[1] for name in ("read", "trace")] == [["parse"], ["log"]]


def test_new_and_vanished_are_not_taken_for_a_rename(service):
    answer = service.compare_runs(USUAL, [RENDER, LOG, Row("main;serve;audit", 3000)])
    audit, parse = row(answer, "audit"), row(answer, "parse")
    assert (audit["status"], audit["verdict"], audit["change"], audit["low"]) == ("new", "regression", None, None)
    assert (parse["status"], parse["verdict"], parse["change"]) == ("vanished", "improvement", -1)
    assert [why["cause"] for why in audit["why"] + parse["why"]] == ["new_site", "vanished_site"]
    assert answer["reason"] == "audit now allocates 2.93 KiB per instance (new site)."


@pytest.mark.parametrize("inlined", ["base", "head"])
def test_inlining_without_debug_information_only_moves_cost(service, inlined):
    own = Row("main;serve", 512, 4)
    apart, together = [*USUAL, own], [grown(PARSE, stack="main;serve"), RENDER, grown(LOG, stack="main;serve"), own]
    answer = service.compare_runs(*((together, apart) if inlined == "base" else (apart, together)))
    assert answer["verdict"] == "no_change"
    serve = row(answer, "serve")
    assert (serve["status"], sorted(serve["to" if inlined == "base" else "from"])) == ("moved", ["log", "parse"])
    assert (serve["net"]["base"], serve["net"]["change"]) == (4328, 0)


def test_inlining_at_one_of_two_callers(service):
    elsewhere = grown(PARSE, stack="main;admin;parse")
    answer = service.compare_runs([*USUAL, elsewhere], [grown(PARSE, stack="main;serve"), RENDER, LOG, elsewhere])
    assert (answer["verdict"], kin(answer, "parse")) == ("no_change", ("moved", [], ["serve"]))


def test_growth_does_not_hide_behind_inlining(service):
    answer = service.compare_runs(USUAL, [grown(PARSE, count=15, stack="main;serve"), RENDER, LOG])
    assert {(name, verdict) for name, _, verdict in flagged(answer)} - {("[total]", "regression")} == {
        ("serve", "regression")
    }
    assert row(answer, "serve")["net"]["change"] == 0.5


def test_cost_that_moved_between_unrelated_functions_is_told_from_growth(service):
    answer = service.compare_runs(USUAL, [grown(PARSE, count=18), RENDER, grown(LOG, count=7.5)], metric="alloc_bytes")
    assert flagged(answer) == {("parse", "alloc_bytes", "regression"), ("log", "alloc_bytes", "improvement")}
    assert "the total is unchanged" in answer["reason"]


def test_sampled_fleets_tell_them_apart_too(service):
    service.fleet("1", [*USUAL, Row("main;serve;legacy", 700)])
    moved = [grown(PARSE, stack="main;serve"), grown(RENDER, stack="main;serve;draw"), LOG]
    service.fleet("2", [*moved, Row("main;serve;audit", 20, 20)])
    answer = service.compare(metric="alloc_bytes")
    assert {r["name"]: r["status"] for r in answer["rows"] if r["kind"] == "function"} == {
        "parse": "moved",
        "serve": "moved",
        "draw": "renamed",
        "log": "matched",
        "legacy": "vanished",
        "audit": "new",
    }
    assert flagged(answer) == {("audit", "alloc_bytes", "regression"), ("legacy", "alloc_bytes", "improvement")}
