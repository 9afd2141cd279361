"""The budget file: how it is read, what it does to the verdict, and that a bad one never passes."""

import json
import re
from xml.etree import ElementTree

import pytest

from support import ROOT, cli
from support.gates import GROWN, USUAL, Relay, release

RULES = """\
# A comment, with a ' and a "
limit      [total]          alloc_bytes    64 KiB per request
limit      peak_bytes       1.5GB
limit      log_*            alloc_objects  40k per second
limit      tick             alloc_bytes    0.4 per request
threshold  parse_*          2.5%           # Why.
threshold  'Pool<int, 4>::operator new[]'  live_bytes  0 %
accept     {lambda#1}       live_bytes     50%
accept     "größe"
"""
MEANING = {
    "limits": [
        {"function": "[total]", "metric": "alloc_bytes", "max": 65536, "per": "request"},
        {"metric": "peak_bytes", "max": 1.5e9},
        {"function": "log_*", "metric": "alloc_objects", "max": 40000, "per": "second"},
        {"function": "tick", "metric": "alloc_bytes", "max": 0.4, "per": "request"},
    ],
    "thresholds": [
        {"function": "parse_*", "min_effect": 0.025},
        {"function": "Pool<int, 4>::operator new[]", "metric": "live_bytes", "min_effect": 0},
    ],
    "accept": [{"function": "{lambda#1}", "metric": "live_bytes", "up_to": 0.5}, {"function": "größe"}],
}


@pytest.fixture(scope="module")
def sides(module_server):
    return release(module_server, "shop", "1", USUAL), release(module_server, "shop", "2", GROWN)


@pytest.fixture
def compare(module_server, sides, tmp_path):
    def run(text, *options, expect):
        (tmp_path / "heap.budget").write_bytes(text.encode() if isinstance(text, str) else text)
        return module_server.cli("compare", *sides, "--budget", "heap.budget", *options, cwd=tmp_path, expect=expect)

    return run


def sent_budget(tmp_path, text):
    (tmp_path / "heap.budget").write_bytes(text.encode())
    with Relay(None, {1: lambda: (200, b'{"verdict": "no_change"}')}) as relay:
        cli("compare", "a", "b", "--json", "--server", relay.url, "--budget", tmp_path / "heap.budget")
    return json.loads(relay.seen[0]["budget"])


@pytest.mark.parametrize(
    "save",
    [
        pytest.param(lambda text: text, id="clean"),
        pytest.param(lambda text: "\ufeff" + text.replace("\n", "\r\n"), id="Windows"),
        pytest.param(lambda text: text.replace("\n", "\r"), id="CR"),
        pytest.param(lambda text: text.replace("\n", " \n\n  ").rstrip(), id="blank lines"),
        pytest.param(lambda text: re.sub("  +", "\t", text), id="tabs"),
        pytest.param(lambda text: text.replace(" ", "\u00a0"), id="no-break spaces"),
        pytest.param(
            lambda text: re.sub(r"limit|accept|total|\w+_bytes|per |second|KiB|40k", lambda m: m[0].upper(), text),
            id="upper case",
        ),
    ],
)
def test_a_file_means_the_same_however_it_was_saved(tmp_path, save):
    assert sent_budget(tmp_path, save(RULES)) == MEANING


def test_the_manuals_example_is_read(tmp_path):
    example = re.search(r"```text\n(# rule.*?)```", (ROOT / "docs/ci.md").read_text(), re.DOTALL)[1]
    assert [len(rules) for rules in sent_budget(tmp_path, example).values()] == [3, 2, 2]


@pytest.mark.parametrize(
    "rules, status",
    [
        ("# Nothing yet.", 1),
        ("accept render_page", 0),
        ("accept render_* alloc_bytes 60%", 0),
        ("accept render_page 40%", 1),
        ("accept render_page alloc_objects", 1),
        ("threshold render_page 60%", 1),
        ("threshold render_page 60%\nthreshold [total] 30%", 0),
        ("accept render_page\nlimit alloc_bytes 11 KiB per request", 0),
        ("accept render_page\nlimit alloc_bytes 9 KiB per request", 1),
        ("accept render_page\nlimit usable_bytes 9 KiB per request", 1),
        ("accept render_page\nlimit peak_bytes 1 GB  # No instance has sent its peak.", 3),
        ("accept render_page\nlimit parse_* alloc_objects 0.5 per request", 1),
    ],
)
def test_rules_decide_the_verdict(compare, rules, status):
    """render_page grows by 50%, and with it the total by 25%, to 10 KiB per request."""
    compare(rules, expect=status)


def test_limits_and_acceptances_show_in_every_report(compare, tmp_path):
    rules = "accept render_page\nlimit alloc_bytes 9 KiB per request\naccept no_such_function"
    table = compare(rules, "--save-markdown", "heap.md", "--save-junit", "heap.xml", expect=1).stdout
    assert re.search(r"Exceeded +bytes per request +9\.00 KiB +10\.0 KiB .*\[total]", table)
    assert re.search(r"Accepted +bytes per request .* \+50% .*render_page", table)
    assert "[total]  (without accepted growth)" in table and "no_such_function" in table
    markdown = (tmp_path / "heap.md").read_text()
    assert "| **Exceeded** | `[total]` | bytes per request | 9.00 KiB | 10.0 KiB |" in markdown
    assert "| Accepted | `render_page` |" in markdown
    failure = ElementTree.parse(tmp_path / "heap.xml").find(".//*[@classname='heapfleet.limit.alloc_bytes']/failure")
    assert "against a limit of 9.00 KiB" in failure.get("message")


@pytest.mark.parametrize(
    "line, cause",
    [
        ("acept render_page", '"acept" is not a rule'),
        ('{"accept": []}', "is not a rule"),
        ("accept", "must be followed by a function"),
        ("accept 50%", "must be followed by a function"),
        ("accept alloc_bytes", "must be followed by a function"),
        ("accept ''", "must be followed by a function"),
        ("accept 'render_page", "a quote is not closed"),
        ("accept “render_page”", "typographic quotes"),
        ("accept render_page aloc_bytes", '"aloc_bytes" is neither an amount nor one of alloc_bytes'),
        ("accept operator new", "quote a name that has spaces"),
        ("accept render_page 0.5", 'one percentage from 0% to 10000%, such as 20% or 2.5%, not "0.5"'),
        ("accept render_page -5%", 'not "-5%"'),
        ("accept render_page 5,5%", 'not "5,5%"'),
        ("accept render_page 50% alloc_bytes", 'not "50% alloc_bytes"'),
        ("threshold render_page", "needs a percentage"),
        ("threshold render_page 10001%", 'not "10001%"'),
        ("limit 1 MiB", "needs a metric"),
        ("limit peak_bytes", "needs an amount"),
        ("limit peak_bytes 64 KiBs", '"64 KiBs" is not a size'),
        ("limit peak_bytes 1,000", '"1,000" is not a size'),
        ("limit peak_bytes 1 000", '"1 000" is not a size'),
        ("limit peak_bytes 20%", '"20%" is not a size'),
        ("limit live_objects 4 KiB", '"4 KiB" is not a count'),
        ("limit alloc_bytes 1 MiB", "must end with its unit"),
        ("limit alloc_bytes 1 MiB per", "must end with its unit"),
        ("limit live_bytes 1 MiB per request", 'live_bytes is per instance, not per "request"'),
        (b"accept gr\xf6\xdfe", "not UTF-8"),
        (b"accept render_page\0", "not UTF-8"),
    ],
)
def test_a_bad_line_is_an_error_that_names_it(compare, line, cause):
    done = compare(b"accept render_page\r\n\r\n" + (line.encode() if isinstance(line, str) else line), expect=2)
    assert done.stderr.startswith("heapfleet: heap.budget:3: ") and cause in done.stderr
    assert done.stdout == ""


@pytest.mark.parametrize(
    "line, cause",
    [("limit alloc_bytes 1 GB per second", "the rule is per second"), ("accept " + "x" * 5000, "the rule's function")],
    ids=["another unit", "a long name"],
)
def test_a_rule_that_the_server_refuses_is_named_by_its_line(compare, line, cause):
    message = compare(f"accept render_page\nlimit alloc_objects 9 per request\n{line}", expect=2).stderr
    assert message.startswith("heapfleet: heap.budget:3: " + cause)


def test_a_missing_or_empty_file_is_an_error(module_server, sides, compare, tmp_path):
    for path, cause in (tmp_path / "absent", "No such file"), (tmp_path, "Is a directory"):
        assert cause in module_server.cli("compare", *sides, "--budget", path, expect=2).stderr
    assert "heap.budget is empty" in compare("\n", expect=2).stderr


def test_the_largest_budget_works_and_a_larger_one_is_refused(compare):
    rules = "".join(f"accept some::fairly::long<name>::number_{i} 10%\n" for i in range(999)) + "accept render_page\n"
    compare(rules, expect=0)
    assert "heap.budget:1001: a budget holds at most 1000 rules" in compare(rules + "accept x", expect=2).stderr
    assert "larger than 1.00 MiB" in compare("#" * (2**20 + 1), expect=2).stderr
