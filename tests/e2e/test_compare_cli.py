"""`heapfleet compare` and `heapfleet trend`: exit statuses, flags and reports."""

import html
import json
import re
import subprocess
from xml.etree import ElementTree

import pytest

from support import cli
from support.gates import AWKWARD, AWKWARD_SHOWN, GROWN, PARSE, RENDER, USUAL, Relay, release, thin_release
from support.openapi import DOCUMENT, resolve


@pytest.fixture(scope="module")
def sides(module_server):
    """Pairs of selectors, by what comparing them finds."""
    base = release(module_server, "shop", "1", USUAL, start=1_700_000_000)
    same = release(module_server, "shop", "2", USUAL, start=1_700_001_000)
    grown = release(module_server, "shop", "3", GROWN, start=1_700_002_000)
    awkward = [release(module_server, "odd", str(size), {("main", AWKWARD): size}) for size in (4096, 8192)]
    return {
        "no_change": (base, same),
        "regression": (base, grown),
        "improvement": (grown, base),
        "inconclusive": [thin_release(module_server, "thin", version, USUAL) for version in "12"],
        "error": (base, 'shop{version="9"}'),
        "awkward": awkward,
    }


def rendered(markdown):
    """By GitHub's own parser, with raw HTML let through."""
    command = ["cmark-gfm", "--unsafe", "-e", "table", "-e", "autolink", "-e", "strikethrough"]
    return subprocess.run(command, input=markdown, capture_output=True, text=True, check=True).stdout


@pytest.mark.parametrize("form", ["table", "json", "markdown", "junit"])
@pytest.mark.parametrize(
    "verdict, status", [("no_change", 0), ("improvement", 0), ("regression", 1), ("inconclusive", 3)]
)
def test_every_report_gives_the_verdict_and_what_could_have_been_seen(module_server, sides, form, verdict, status):
    report = module_server.cli("compare", *sides[verdict], "--format", form, expect=status).stdout
    if form == "json":
        assert json.loads(report)["verdict"] == verdict and "detectable" in json.loads(report)
    else:
        assert verdict.replace("_", " ").capitalize() + ":" in report
        assert re.search("Growth of .*% or more in total bytes per request|could not have shown any growth", report)


@pytest.mark.parametrize("form", ["table", "markdown", "junit"])
def test_a_flagged_row_comes_with_its_evidence(module_server, sides, form):
    report = module_server.cli("compare", *sides["regression"], "--format", form, expect=1).stdout
    assert "render_page: +50% bytes per request" in report
    assert re.search(r"Why +blocks grew from 4096 B to 6144 B", report)
    assert re.search(r"Where +src/render\.c:88", report)
    assert re.search(r"Stack +render_page +src/render\.c:88\n +serve +serve\.c:31\n +main +main\.c:9", report)
    assert all(f"4.00 KiB (1-{i})" in report and f"6.00 KiB (3-{i})" in report for i in range(3))
    assert ("as for render_page: +50%" in report) == (form == "table")  # The total's stack is the same.
    assert "parse_header" not in report
    assert (
        "parse_header" in module_server.cli("compare", *sides["regression"], "--format", form, "--all", expect=1).stdout
    )


def test_an_inconclusive_report_says_what_more_is_needed(module_server, sides):
    base, head = sides["inconclusive"]
    advice = module_server.get("compare", base=base, head=head)["more_data"]["text"]
    assert advice in module_server.cli("compare", base, head, expect=3).stdout


def test_json_is_the_answer_of_the_api(module_server, sides):
    base, head = sides["regression"]
    printed = module_server.cli(
        "compare", base, head, "--json", "--base-to=1700009000", "--head-to=1700009000", expect=1
    )
    expected = module_server.get("compare", base=base, head=head, base_to=1700009000, head_to=1700009000)
    assert json.loads(printed.stdout) == expected


@pytest.mark.parametrize("command, operands", [("compare", ["base", "head"]), ("trend", ["select"])])
def test_each_parameter_of_the_api_is_a_flag(command, operands):
    names = {resolve(parameter)["name"] for parameter in DOCUMENT["paths"]["/api/v1/" + command]["get"]["parameters"]}
    values = {name: "7" if name == "look" else f"{name} &=é" for name in names - {"budget"}}
    flags = [f"--{name.replace('_', '-')}={value}" for name, value in values.items() if name not in operands]
    with Relay(None, {1: lambda: (200, b'{"verdict": "no_change", "select": ""}')}) as relay:
        cli(command, *(values[name] for name in operands), *flags, "--server", relay.url)
    assert relay.seen == [values]


@pytest.mark.parametrize(
    "arguments, cause",
    [
        (["shop", 'shop{version="9"}'], "version"),
        (["shpo", "shop"], "shpo"),
        (["shop", "shop{"], "head"),
        (["shop", ""], "HEAD is empty"),
        (["shop"], "needs BASE HEAD"),
        (["a", "b", "--metric=bytes"], "metric"),
        (["a", "b", "--format=pdf"], "table, json, markdown or junit"),
        (["a", "b", "--format=table", "--json"], "not both"),
        (["a", "b", "--timeout=1m"], "--timeout needs --wait"),
        (["a", "b", "--wait", "--timeout=soon"], "must be a duration"),
        (["a", "b", "--wait", "--interval=0"], "at least 10ms"),
        (["a", "b", "--wait", "--data=heap"], "--wait needs a server"),
        (["a", "b", "--look=0"], "from 1 to 1000000"),
    ],
)
def test_an_error_names_its_cause(module_server, sides, arguments, cause):
    done = module_server.cli("compare", *arguments, expect=2)
    assert cause in done.stderr and done.stdout == ""


def test_saved_reports_are_those_printed_and_an_error_replaces_them(module_server, sides, tmp_path):
    saving = ["--save-markdown", tmp_path / "markdown", "--save-junit", tmp_path / "junit"]
    for outcome, status in ("regression", 1), ("error", 2):
        module_server.cli("compare", *sides[outcome], *saving, expect=status)
        for form in "markdown", "junit":
            printed = module_server.cli("compare", *sides[outcome], "--format", form, expect=status).stdout
            assert (tmp_path / form).read_text() == printed and outcome.capitalize() + ":" in printed


def test_a_report_that_cannot_be_saved_is_an_error(module_server, sides, tmp_path):
    done = module_server.cli("compare", *sides["no_change"], "--save-junit", tmp_path / "absent/heap.xml", expect=2)
    assert "absent/heap.xml: No such file" in done.stderr


@pytest.mark.parametrize(
    "outcome, element",
    [("no_change", "system-out"), ("regression", "failure"), ("inconclusive", "skipped"), ("error", "error")],
)
def test_junit_counts_agree_with_its_cases(module_server, sides, outcome, element):
    suite = ElementTree.fromstring(module_server.cli("compare", *sides[outcome], "--format=junit", expect=None).stdout)[
        0
    ]
    assert suite.find("testcase[@name='verdict']")[0].tag == element
    for count, path in ("tests", "*"), ("failures", "*/failure"), ("errors", "*/error"), ("skipped", "*/skipped"):
        assert int(suite.get(count)) == len(suite.findall(path))
    assert (suite.get("failures") != "0") == (outcome == "regression")


def test_a_name_stays_text_in_a_terminal_and_in_json(module_server, sides):
    table = module_server.cli("compare", *sides["awkward"], expect=1).stdout
    assert AWKWARD_SHOWN in table and table.replace("\n", "").isprintable()
    printed = module_server.cli("compare", *sides["awkward"], "--json", expect=1).stdout
    assert json.loads(printed)["rows"][0]["name"] == AWKWARD and printed.isascii()


def test_a_name_stays_text_in_junit(module_server, sides):
    suites = ElementTree.fromstring(module_server.cli("compare", *sides["awkward"], "--format=junit", expect=1).stdout)
    case = suites.find(".//testcase[@classname='heapfleet.alloc_bytes']")
    assert case.get("name") == AWKWARD_SHOWN and AWKWARD_SHOWN in case.find("failure").text


def test_a_name_stays_text_in_markdown(module_server, sides):
    page = rendered(module_server.cli("compare", *sides["awkward"], "--format=markdown", expect=1).stdout)
    tags = "h3 p strong code table thead tbody tr th td details summary pre ul li"
    assert set(re.findall(r"<(\w+)", page)) == set(tags.split())
    assert AWKWARD_SHOWN in [html.unescape(cell) for cell in re.findall("<td><code>(.*)</code></td>", page)]
    outside_code = re.sub("<code.*?</code>", "", page, flags=re.DOTALL)
    assert "@h" not in outside_code and "#1" not in outside_code


def test_markdown_fits_a_comment_however_much_is_flagged(module_server):
    stacks = [tuple(f"frame_{i}_{depth}_" + "x" * 1000 for depth in range(14)) for i in range(60)]
    sides = [release(module_server, "wide", str(size), dict.fromkeys(stacks, size), count=2) for size in (64, 128)]
    markdown = module_server.cli("compare", *sides, "--format=markdown", "--limit=200", expect=1).stdout
    assert len(markdown) < 65536 and "left out for length" in markdown and "would be detected" in markdown


def test_a_renamed_function_is_listed_and_passes(module_server):
    base = release(module_server, "moves", "1", USUAL)
    head = release(module_server, "moves", "2", {RENDER.replace("render_page", "draw_page"): 4096, PARSE: 4096})
    assert re.search(
        r"No change .* draw_page +\(renamed from render_page\)", module_server.cli("compare", base, head).stdout
    )


def test_a_trend_shows_each_release_and_its_step(module_server, sides):
    lines = module_server.cli("trend", "shop").stdout.splitlines()
    assert lines[0] == "shop: bytes per request of [total]"
    assert re.match(r"1 +2023-11-14 22:13:20 UTC +3 +8\.00 KiB ", lines[3])
    assert re.match(r"2 .* 8\.00 KiB .* 0% +No change +#{13}$", lines[4])
    assert re.match(r"3 .* 10\.0 KiB .* \+25% +Regression +#{16}$", lines[5])
    answer = json.loads(module_server.cli("trend", "shop", "--function=render_page", "--limit=2", "--json").stdout)
    assert [listed["value"] for listed in answer["releases"]] == [4096, 6144]
    assert "1 older release left out" in module_server.cli("trend", "shop", "--limit=2").stdout
    assert "shpo" in module_server.cli("trend", "shpo", expect=2).stderr
