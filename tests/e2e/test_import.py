"""`heapfleet import` on Mono's GC logs, in each spelling and as a live `mono` writes them."""

import gzip
import json
import random
import re
import subprocess

import pytest

from support import ROOT, cli, environment
from support.sgen import minor, minors, totals
from support.wire import Instance, Row

K = 1024
LOG = (
    minor(1.5, in_use_kib=5000)
    + """Mono: GC_MINOR: (Concurrent start) time 0.50ms, stw 2.00ms promoted 20K major size: 6000K in use: 5020K los size: 90K in use: 80K
Mono: GC_MAJOR_CONCURRENT_START: (LOS overflow)
Mono: GC_MAJOR_SWEEP: major size: 6000K in use: 9999K
Mono: GC_MAJOR_CONCURRENT_FINISH: (finishing) time 50.00ms, stw 3.00ms los size: 90K in use: 70K
Mono: GC_MAJOR: (user request) time 4.00ms, stw 4.25ms los size: 90K in use: 60K
Mono: GC_MAJOR_SWEEP: major size: 300K in use: 200K
"""
)


@pytest.fixture
def load(module_server, tmp_path, request):
    """Imports text or bytes under a service of the test's own, whose name is `load.service`."""

    def run(content, *options, **keywords):
        path = tmp_path / "gc.log"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return module_server.cli("import", "--service", run.service, *options, path, **keywords)

    run.service = re.sub(r"\W", "_", request.node.name)[-200:]
    run.answer = lambda: module_server.get("gc", select=f'{{service="{run.service}"}}')
    return run


def test_a_concurrent_collection_counts_once_and_pauses_only_while_the_world_stops(load):
    assert (
        "2 minor and 2 major collections (major: 1 blocking, 1 concurrent, 2 sweeps), "
        "4.90 MiB in use after the last minor one; imported as instance"
    ) in load(LOG).stdout
    answer = load.answer()
    assert [answer["minor"][key] for key in ("count", "pause_ms_total", "promoted_bytes")] == [2, 3.5, 120 * K]
    assert [answer["major"][key] for key in ("count", "pause_ms_total", "pause_ms_max")] == [2, 7.25, 4.25]
    assert answer["major_heap"] == {
        "instances": 1,
        "before_bytes": None,
        "after_bytes": 200 * K,
        "peak_bytes": 6000 * K,
    }
    assert (answer["large_objects"]["after_bytes"], answer["large_objects"]["peak_bytes"]) == (60 * K, 1032 * K)
    unknown = ("per_second", "paused_share", "promoted_bytes_per_second", "bridge_ms_total")
    assert [answer["minor"][key] for key in unknown] == [None] * 4


SPELLINGS = {
    "oldest minor": (
        "GC_MINOR: pause 1.20ms, bridge 0.30ms promoted 12K major 340K los 0K",
        {"minor.pause_ms_max": 1.2, "minor.bridge_ms_max": 0.3, "minor.promoted_bytes": 12 * K}
        | {"major_heap.after_bytes": 340 * K, "large_objects.after_bytes": 0, "major.count": 0},
    ),
    "oldest major": (
        "GC_MAJOR: (minor overflow) pause 3.00ms, bridge 0.00ms major 100K/200K los 5K/7K",
        {"major.pause_ms_total": 3, "major.overflows": 1, "major.bridge_ms_total": 0, "minor.count": 0}
        | {"major_heap.after_bytes": 100 * K, "major_heap.before_bytes": 200 * K}
        | {"large_objects.after_bytes": 5 * K, "large_objects.before_bytes": 7 * K},
    ),
    "logcat": (
        "D/Mono ( 77): GC_MINOR: ((null)) pause 2.00ms, total 9.00ms, bridge 6.50 promoted -16K major 8K los 1K",
        {"minor.pause_ms_total": 9, "minor.bridge_ms_total": 6.5, "minor.promoted_bytes": None},
    ),
    "separate sweep": (
        "GC_MAJOR: (LOS overflow) pause 7.00ms, total 7.00ms, bridge 0.00ms los 5K/10K\nGC_MAJOR_SWEEP: major 70K/60K",
        {"major.overflows": 0, "major_heap.after_bytes": 70 * K, "major_heap.before_bytes": None},
    ),
    "total with sizes in use": (
        "GC_MAJOR: (x) pause 7.59ms, total 7.59ms, bridge 0.00ms los size: 9000000K in use: 8000000K",
        {"major.pause_ms_total": 7.59, "large_objects.after_bytes": 8000000 * K},
    ),
    "dotnet without stw": (
        "[MONO] GC_MINOR: (x) time 0,75ms,  promoted 1K major size: 9K in use: 8K empty reserved: 1K los size: 4K in use: 3K",
        {"minor.pause_ms_total": 0.75, "major_heap.after_bytes": 8 * K, "large_objects.after_bytes": 3 * K},
    ),
    "overflow within one stop": (
        minor(10) + "GC_MAJOR_OVERFLOW: (Minor overflow) time 8.00ms,  los size: 1K in use: 1K",
        {"minor.pause_ms_total": 2, "major.pause_ms_total": 8, "minor.overflows": 1, "major.overflows": 1},
    ),
    "overflow without stw": (
        "GC_MINOR: (Nursery full) time 2.50ms,  promoted 9K major size: 9K in use: 9K los size: 1K in use: 1K\n"
        "GC_MAJOR_SWEEP: major size: 9K in use: 5K\n"
        "GC_MAJOR_OVERFLOW: (Minor overflow) time 30.00ms,  los size: 1K in use: 1K",
        {"minor.pause_ms_total": 2.5, "major.pause_ms_total": 30, "minor.overflows": 1, "major.overflows": 1},
    ),
    "overflow with a stop of its own": (
        "GC_MAJOR: (x) pause 5.00ms, bridge 0.00ms major 1K/2K los 0K/0K\n"
        "GC_MINOR_OVERFLOW: (Excessive pinning) pause 1.00ms,  promoted 0K major 1K los 0K",
        {"minor.pause_ms_total": 1, "major.pause_ms_total": 5, "minor.overflows": 1, "major.overflows": 1},
    ),
}


@pytest.mark.parametrize("name", SPELLINGS)
def test_each_spelling(load, name):
    text, expected = SPELLINGS[name]
    assert load(text).stderr == ""
    answer = load.answer()
    assert {key: answer[key.split(".")[0]][key.split(".")[1]] for key in expected} == expected


def test_a_file_counts_once_however_it_was_saved(load):
    load(LOG, "--labels", "a=1,b=2")
    copies = [
        LOG.replace("\n", "\r\n"),
        LOG.replace("\n", "\r"),
        "\ufeff" + LOG.rstrip(),
        LOG.encode("utf-16"),
        LOG.lower(),
        LOG.replace(" ", "\u00a0"),
        "Starting\n\n" + LOG.replace("\n", "\nGC_BRIDGE: Complete, was running for 0.10ms\n\n"),
        "x" * 200_000 + LOG,
        "".join(json.dumps({"log": line}) + "\n" for line in LOG.splitlines(True)),
    ]
    for copy in copies:
        done = load(copy, "--labels", " b=2", "--labels", "a=1", "--format", "SGen", "--json")
        assert (json.loads(done.stdout)["imports"][0]["duplicate"], done.stderr) == (True, "")
    assert load.answer()["minor"]["count"] == 2
    load(LOG, "--labels", "a=1,b=3")
    load(LOG, "--labels", "a=1,b=2", "--version", "2")
    load(minor(1) + LOG + minor(1, in_use_kib=7), "--labels", "a=1,b=2")
    answer = load.answer()
    assert (answer["minor"]["count"], answer["quality"]["instances"]) == (10, 4)
    # Of the two files with the same labels, only the newer has a heap.
    assert answer["major_heap"]["after_bytes"] == (200 + 200 + 7) * K


def test_bad_lines_are_named_and_harm_nothing(load):
    lines = [minor(1), minor(2).replace("2.00ms", "NaNms"), minor(4)[:25] + minor(8), minor(1e12), minor(16)]
    done = load("".join(lines).replace("\n", "\r\n") + minor(32)[:-3])
    assert re.findall(r"gc.log: skipped line (\d+): GC_MINOR", done.stderr) == ["2", "3", "4", "6"]
    assert "cut short" in done.stderr and "without 4 bad lines" in done.stdout
    answer = load.answer()
    assert (answer["minor"]["pause_ms_total"], answer["quality"]["loss"]["bad_calls"]) == (25, 4)


def test_no_line_counts_when_cut_and_no_damage_crashes(load):
    lines = [text.splitlines()[0] for text, _ in SPELLINGS.values()]
    cut = [line[:length] for line in lines for length in range(len(line))]
    done = load("\n".join(cut + [minor(1)]))
    assert "1 minor and 0 major" in done.stdout and done.stderr.count("\n") == 21

    rng = random.Random(1)
    damaged = bytearray("\n".join(lines * 500).encode())
    for _ in range(5000):
        damaged[rng.randrange(len(damaged))] = rng.choice(b"\0\xff9.,/-:()K \n")
    load(bytes(damaged))


@pytest.mark.parametrize(
    "content, options, complaint",
    [
        ("", [], "gc.log: it is empty"),
        ("hello\n", [], "its format is none that can be imported ("),
        (gzip.compress(LOG.encode(), mtime=0)[:-9], [], "its gzip data is cut short"),
        ("GC_MINOR: soon\n", [], "it has no whole GC_MINOR or GC_MAJOR line"),
        (LOG, ["--format", "xml"], 'there is no format "xml"'),
        (LOG, ["--labels", "eu"], '"eu" is not NAME=VALUE'),
        (LOG, ["--labels", "version=2"], '"version" is reserved'),
        (LOG, ["--interval", "1s"], "--interval needs --follow"),
    ],
    ids=range(8),
)
def test_a_refusal_names_its_cause_and_stores_nothing(load, content, options, complaint):
    assert complaint in load(content, *options, expect=2).stderr
    assert load.answer()["from"] is None


def test_one_missing_file_does_not_hold_back_the_others(tmp_path):
    options = ("--data", tmp_path / "new")
    done = cli("import", *options, "--service", "app", tmp_path / "absent", "-", input=minors(1, 2), expect=2)
    assert "absent: cannot open it" in done.stderr and "stdin: 2 minor" in done.stdout
    assert json.loads(cli("gc", *options, "--json").stdout)["minor"]["count"] == 2


def test_a_log_is_no_zero_among_the_heaps(server):
    for version in "12":
        server.cli("import", "--service", "app", "--version", version, "-", input=LOG)
    one, two = 'app{version="1"}', 'app{version="2"}'
    for command in (["top"], ["leaks"], ["sizes"], ["memory"], ["trend"]):
        assert (
            "only other tools' profiles are selected, and they tell no " in server.cli(*command, two, expect=2).stderr
        )
    assert "only logs of garbage collections" in server.cli("compare", one, two, expect=2).stderr
    assert server.get("top", select="app")["total"] is None
    assert [server.get("series", select="app", metric=m)["series"] for m in ("alloc_bytes", "rss_bytes")] == [[], []]
    listed = server.get("instances", readings="on")["instances"][0]
    assert (listed["state"], listed["reading"]["live_bytes"], listed["peak_bytes"]) == ("imported", None, None)

    for version in "12":
        rows = [Row("main;parse", 100, 1000)]
        Instance(server, "app", version).push(allocated=rows, live=rows, final=True)
    assert server.get("top", select=two)["total"] == 100_000
    assert {value for _, value in server.get("series", select=two)["series"][0]["points"]} == {100_000}
    compared = server.get("compare", base=one, head=two, metric="alloc_bytes")
    assert (compared["verdict"], compared["rows"][0]["head"]) == ("no_change", 100_000)


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    path = tmp_path_factory.mktemp("mono") / "Collects.exe"
    subprocess.run(["mcs", f"-out:{path}", ROOT / "tests/hosts/Collects.cs"], check=True)
    return path


@pytest.mark.parametrize("collector, options", [("marksweep", []), ("marksweep-conc", ["--follow"])])
def test_a_live_mono_counts_the_same_collections(module_server, program, tmp_path, collector, options):
    settings = environment(MONO_LOG_LEVEL="debug", MONO_LOG_MASK="gc", MONO_GC_PARAMS=f"major={collector}")
    copy, service = tmp_path / "copy", collector.replace("-", "_")
    pipeline = ["sh", "-c", 'mono "$0" | tee "$1"', program, copy]
    with subprocess.Popen(pipeline, env=settings, stdout=subprocess.PIPE) as mono:
        assert module_server.cli("import", "--service", service, *options, "-", stdin=mono.stdout).stderr == ""
    text, answer = copy.read_text(), module_server.get("gc", select=service)
    told = re.search(r"counted (\d+) minor and (\d+) major", text)
    at_shutdown = len(re.findall(r"GC_MAJOR(:|_CONCURRENT_FINISH)", text[told.end() :]))
    assert totals(module_server, service)[0] == int(told[1]) > 10
    assert answer["major"]["count"] == int(told[2]) + at_shutdown
    paused = answer["minor"]["pause_ms_total"] + answer["major"]["pause_ms_total"]
    assert paused == pytest.approx(sum(map(float, re.findall(r"stw ([\d.]+)ms", text))))
    # The program keeps 15,000 small arrays and six of 1 MiB.
    assert 15e6 <= answer["major_heap"]["peak_bytes"] <= 20e6
    assert 6 << 20 <= answer["large_objects"]["peak_bytes"] <= 7 << 20
