"""OpenJ9's verbose GC log, and GC logs that are imported again after they have grown."""

import json
import re

import pytest

from support.imports import Imports
from support.sgen import minor, minors, totals

HEADING = '<?xml version="1.0" ?>\n\n<verbosegc xmlns="http://www.ibm.com/j9/verbosegc" version="x">\n'
GIB = 1 << 30


def increment(kind, ms, before=3 * GIB, after=GIB, inside=""):
    def sizes(used):
        return f'<mem-info free="{8 * GIB - used}" total="{8 * GIB}"><mem type="tenure" free="1" total="2"/></mem-info>'

    return (
        f'<gc-start type="{kind}">\n{sizes(before)}\n</gc-start>\n'
        f'<allocation-stats totalBytes="{5 * GIB}" ><largest-consumer threadName="a>é" bytes="9" /></allocation-stats>\n'
        f'<gc-op>{inside}</gc-op>\n<gc-end type="{kind}" durationms="{ms:.3f}">\n{sizes(after)}\n</gc-end>\n'
    )


def cycle(kind, ms, **more):
    return f'<cycle-start type="{kind}" />\n{increment(kind, ms, **more)}<cycle-end type="{kind}" />\n'


def stop(ms, *inside):
    return (
        '<exclusive-start id="1" intervalms="500.000">\n  <response-info timems="0.070" />\n</exclusive-start>\n'
        f'{"".join(inside)}<exclusive-end id="2" durationms="{ms:.3f}" />\n\n'
    )


def scavenges(*pauses_ms):
    return "".join(stop(ms, cycle("scavenge", ms / 2)) for ms in pauses_ms)


TENURED = '<memory-copied type="nursery" bytes="7" /><memory-copied type="tenure" bytes="300" />'
LOG = (
    HEADING
    + stop(1, cycle("scavenge", 0.5, inside=TENURED))
    + stop(2, '<cycle-start type="global" />\n')
    + stop(12, increment("global", 11, before=6 * GIB), '<cycle-end type="global" />\n')
    + stop(48, cycle("scavenge", 15), "<percolate-collect />\n", cycle("global", 32, after=2 * GIB))
)


@pytest.fixture
def load(module_server, request):
    def run(text, *options, **keywords):
        return module_server.cli("import", "--service", run.service, *options, "-", input=text, **keywords)

    run.service = re.sub(r"\W", "_", request.node.name)
    run.answer = lambda: module_server.get("gc", select=run.service)
    run.totals = lambda: totals(module_server, run.service)
    return run


@pytest.mark.parametrize("options", [[], ["--follow"]])
def test_every_stop_is_in_the_pauses_and_the_log_gives_the_rates(load, options):
    load(LOG + "</verbosegc>\n", *options)
    answer = load.answer()
    keys = ("count", "pause_ms_total", "work_ms_total", "overflows", "promoted_bytes", "per_second")
    assert [answer["minor"][key] for key in keys] == [2, 1 + 16, 15.5, 1, 300, 1]
    assert [answer["major"][key] for key in keys] == [2, 2 + 12 + 32, 43, 1, None, 1]
    assert answer["major_heap"] == {
        "instances": 1,
        "before_bytes": 3 * GIB,
        "after_bytes": 2 * GIB,
        "peak_bytes": 6 * GIB,
    }
    assert (answer["allocated_bytes"], answer["allocated_bytes_per_second"]) == (20 * GIB, 10 * GIB)
    assert (answer["capacity_bytes"], answer["large_objects"]["after_bytes"]) == (8 * GIB, None)


def test_a_concurrent_scavenge_does_not_tell_what_it_promoted(load):
    begin, end = '<cycle-start type="scavenge"/>', '<cycle-end type="scavenge"/>'
    load(stop(1, begin, increment("scavenge", 1)) + stop(2, increment("scavenge", 1, inside=TENURED), end))
    assert (load.totals(), load.answer()["minor"]["promoted_bytes"]) == ((2, 3), None)


def test_a_log_counts_once_however_it_was_saved(load):
    load(LOG)
    for copy in [
        "\ufeff" + LOG.replace("\n", "\r\n\r\n"),
        LOG.replace("\n", ""),
        "Starting <main> & co\n" + LOG.replace("\n", "\n12:00:01 stderr F a & b "),
        LOG + scavenges(64)[:-12],
    ]:
        done = load(copy, "--json")
        assert (json.loads(done.stdout)["imports"][0]["duplicate"], done.stderr) == (True, "")


def test_a_damaged_stop_is_named_and_harms_no_other(load):
    bad = [
        scavenges(2).replace('durationms="2.000"', 'durationms="NaN"'),
        scavenges(4).replace("</gc-op>", ""),
        scavenges(8).partition("<gc-op>")[0] + "\n" + HEADING,
        scavenges(16).replace("a>", "&outside;"),
    ]
    text = '<!DOCTYPE a [<!ENTITY outside "x">]>\n' + scavenges(1) + "".join(bad) + scavenges(32)
    said = re.findall(r"skipped line (\d+): (.*)", load(text).stderr)
    places = [text.splitlines()[int(line) - 1] for line, _ in said]
    assert [re.match(r"<[\w-]+", place)[0] for place in places] == [
        "<exclusive-end",
        "<exclusive-end",
        "<exclusive-start",
        "<allocation-stats",
    ]
    assert "undefined entity" in said[3][1]
    assert (load.totals(), load.answer()["quality"]["loss"]["bad_calls"]) == ((2, 33), 4)


def test_a_log_with_no_whole_collection_stores_nothing(load):
    assert "line 4: the log is cut short" in load(HEADING + scavenges(1)[:200], expect=2).stderr
    assert "no whole collection" in load(HEADING + '<gc-op type="heartbeat"/>', expect=2).stderr
    assert load.answer()["from"] is None


@pytest.mark.parametrize("write", [scavenges, minors])
def test_a_grown_log_adds_only_what_is_new(load, write):
    load(write(1, 2, 4)[:-30])
    assert "3 minor and 0 major collections, 1 of them new" in load(write(1, 2, 4)).stdout
    assert "already imported" in load(write(1, 2)).stdout
    load(write(1, 2, 4, 8), "--follow")
    load(write(1, 2, 4, 8, 16))
    assert (load.totals(), load.answer()["quality"]["instances"]) == ((5, 31), 1)
    load(write(1, 32))  # Another run, whose first collection was the same.
    load(write(1, 32, 64))
    assert (load.totals(), load.answer()["quality"]["instances"]) == ((8, 128), 2)


def test_a_grown_log_counts_no_stop_or_bad_line_twice_and_gains_no_clock(load):
    text = "GC_MINOR: soon\n" + minor(10)
    load(text)
    load(text + "GC_MAJOR_OVERFLOW: (Minor overflow) time 8.00ms,  los size: 1K in use: 1K\n")
    answer = load.answer()
    assert (answer["minor"]["pause_ms_total"], answer["major"]["count"], answer["major"]["pause_ms_total"]) == (
        10,
        1,
        0,
    )
    assert (answer["quality"]["loss"]["bad_calls"], answer["major"]["per_second"]) == (1, None)


def test_a_stop_without_a_collection_counts_when_it_comes_alone(load):
    load(scavenges(1))
    load(scavenges(1) + stop(2, '<cycle-start type="global" />'))
    assert [load.answer()["major"][key] for key in ("count", "pause_ms_total")] == [0, 2]


def test_a_grown_log_counts_once_by_post_too(module_server):
    service = Imports(module_server)
    answers = [service.post(scavenges(*pauses)) for pauses in ([1], [1, 2], [1, 2], [1, 4])]
    assert [answer["duplicate"] for answer in answers] == [False, False, True, False]
    assert totals(module_server, service.name) == (4, 8)
