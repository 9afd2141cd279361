"""Selections and comparisons as pprof, folded stacks and CSV. test_timeline.py has Massif."""

import csv
import io
import os
import pty
import random
import re
import subprocess
from collections import Counter

import pytest

from support import HEAPFLEET, environment
from support.releases import LOG, PARSE, RENDER, USUAL, Service, grown
from support.server import target
from support.wire import Instance, Row

START = 1_700_000_000
TYPES = {
    "alloc_objects": "alloc_objects",
    "alloc_space": "alloc_bytes",
    "inuse_objects": "live_objects",
    "inuse_space": "live_bytes",
    "peak_space": "peak_bytes",
}
TEMPLATE = "Pool<std::pair<int, char>>::take(int)"
SHOP = [
    Row("main@main.c:3;serve@main.c:9|parse@parse.c:12|token@lex.h:5;strdup", 100, 7),
    Row("main@main.c:3;serve@main.c:9|parse@parse.c:12|token@lex.h:5;strdup", 5000, 2),
    Row("main@main.c:4;walk@tree.c:8;walk@tree.c:8;walk@tree.c:6", 2**33, 3, labels=(("tenant", "acme"),)),
    Row("main@main.c:4;0x1a2b;0x2c3d", 64, 11),
    Row(("main", TEMPLATE), 24, 1000),
]


@pytest.fixture(scope="module")
def server(module_server):
    """`shop` is small and exact. `fleet` is sampled, so that its thousand counts of objects are all fractions."""
    Instance(module_server, "shop", "1.4", start=START).push(
        30, allocated=SHOP, live=SHOP[1:4], peak=SHOP[1:], final=True
    )
    rng = random.Random(5)
    rows = [Row(f"main;f{n % 7};g{n % 11}|h{n % 13};leaf{n % 5}", 8 << n % 9, 1.4) for n in range(1000)]
    for _ in range(2):
        instance = Instance(module_server, "fleet", sample_bytes=4096)
        for _ in range(2):
            instance.push(allocated=rng.sample(rows, 700), live=rng.sample(rows, 300), peak=rng.sample(rows, 400))
    return module_server


@pytest.fixture(scope="module")
def releases(server):
    """The head has a third of the instances and half their traffic, and `render` has grown by half."""
    service = Service(server, "api")
    rare = Row("main;serve;audit", 1 << 20, 0.0025)
    service.fleet("1", [*USUAL, rare], instances=9, live=[Row("main;cache", 1 << 20, 50)])
    head = [PARSE, grown(RENDER, size=6144), LOG, Row("main;serve;=new", 3000)]
    service.fleet("2", head, rate=5000, live=[Row("main;cache", 1 << 20, 50)])
    return {"base": service.select("1"), "head": service.select("2")}


def export(server, format, **parameters):
    response = server.request("GET", "export", format=format, **parameters)
    assert response.status == 200, response.text
    return response


def table(response):
    return list(csv.DictReader(io.StringIO(response.text, newline=""), strict=True))


@pytest.fixture
def pprof(server, tmp_path):
    """Runs `go tool pprof` on our URL, and gives its output. It must have nothing to complain of."""

    def run(*options, fails=False, **parameters):
        url = server.url + target("export", {"format": "pprof"} | parameters)
        env = environment(HOME=tmp_path, PPROF_TMPDIR=tmp_path)
        done = subprocess.run(["go", "tool", "pprof", *options, url], env=env, capture_output=True, text=True)
        assert bool(done.returncode) == fails, done.stderr
        assert fails or re.fullmatch(r"((Fetching|Saved|Please wait).*\n)*", done.stderr)
        return done.stderr if fails else done.stdout

    return run


def ranking(pprof, sample_type, **parameters):
    """The total, and each function's (flat, cumulative)."""
    options = ["-top", "-nodefraction=0", f"-sample_index={sample_type}", *["-unit=B"] * sample_type.endswith("space")]
    text = pprof(*options, **parameters)
    rows = re.findall(r"^ *(-?\d+)\S* +\S+% +\S+% +(-?\d+)\S* +\S+% +(.*?)(?: \((?:partial-)?inline\))?$", text, re.M)
    return int(re.search(r"of (\d+)\S* total", text)[1]), {name: (int(flat), int(cum)) for flat, cum, name in rows}


@pytest.mark.parametrize("select", ["shop", "fleet"])
@pytest.mark.parametrize("sample_type", TYPES)
def test_pprof_reads_the_url_and_agrees_with_top(server, pprof, select, sample_type):
    total, functions = ranking(pprof, sample_type, select=select)
    top = server.get("top", select=select, metric=TYPES[sample_type])
    rounded = select == "fleet" and sample_type.endswith("objects")
    assert total == pytest.approx(top["total"], abs=rounded)
    assert set(functions) == {row["name"] for row in top["rows"]}
    for row in top["rows"]:
        assert functions[row["name"]][0] == pytest.approx(row["self"], abs=rounded)
        assert functions[row["name"]][1] == pytest.approx(row["total"], abs=15 * rounded)


def test_pprof_has_places_labels_mappings_and_times(pprof):
    raw = pprof("-raw", select="shop", to=START + 1000)
    assert "alloc_objects/count alloc_space/bytes inuse_objects/count inuse_space/bytes[dflt] peak_space/bytes" in raw
    assert "Time: 2023-11-1" in raw and "Duration: 30s" in raw and "Comment: heapfleet: shop, 1 instance" in raw
    assert re.search(r"token lex.h:5 s=0\S*\n +parse parse.c:12 s=0\S*\n +serve main.c:9 ", raw)
    assert len(re.findall(r"walk tree.c:8", raw)) == 1 and "strdup" not in raw
    assert re.search(r"0x2c3c M=1 app\+0x2c3d", raw) and f"/usr/bin/app {bytes(range(20)).hex()}" in raw
    assert "tenant:[acme]" in raw and "bytes:[5000 bytes]" in raw


def test_pprof_has_only_the_types_that_are_known(server, pprof):
    instance = Instance(server, "counts")
    instance.identity.lacks = 0b1110
    instance.push(allocated=[PARSE])
    assert "Samples:\nalloc_space/bytes[dflt]\n" in pprof("-raw", select="counts")
    assert export(server, "folded", select="counts").text == "main;serve;parse 1000\n"
    assert "has reported live_bytes" in server.problem(
        "export", 404, format="csv", select="counts", metric="live_bytes"
    )


def test_pprofs_seconds_are_the_last_ones_and_its_failures_have_a_cause(server, pprof):
    instance = Instance(server, "timed", start=START)
    for count in (1, 2, 4):
        instance.push(10, allocated=[Row("main", 8, count)])
    asked = {"select": "timed", "to": START + 30, "metric": "alloc_objects"}
    assert "Type: alloc_objects" in (text := pprof("-top", "-seconds=20", **asked)) and "of 6 total" in text
    Instance(server, "idle").push()
    assert "Samples:" in pprof("-raw", select="idle")
    assert re.search("404 Not Found.*shopp", pprof("-top", select="shopp", fails=True))


def test_folded_stacks_are_merged_and_sorted(server):
    assert export(server, "folded", select="shop", metric="alloc_bytes").text == (
        f"main;{TEMPLATE} 24000\nmain;app+0x1a2b;app+0x2c3d 704\n"
        f"main;serve;parse;token 10700\nmain;walk;walk;walk {3 * 2**33}\n"
    )
    lines = export(server, "folded", select="fleet", metric="live_objects", at="mean").text.splitlines()
    top = server.get("top", select="fleet", metric="live_objects", at="mean")
    assert sum(int(line.split()[-1]) for line in lines) == pytest.approx(top["total"], abs=1)


@pytest.mark.parametrize("by", ["function", "line", "stack"])
def test_csv_has_all_the_rows_of_top(server, by):
    asked = {"select": "fleet", "by": by, "metric": "alloc_objects"}
    rows, wanted = table(export(server, "csv", **asked)), server.get("top", limit=10_000, **asked)["rows"]
    assert [row["name"] for row in rows] == [row["name"] for row in wanted]
    for field in ("self", "self_low", "self_high", "total", "low", "high", "samples"):
        assert [float(row[field]) for row in rows] == [row[field] for row in wanted]


def test_names_stay_text(server):
    names = {
        "a;b": ("a:b", "a;b"),
        'say "hi",\r\nthen': ('say "hi",\\x0d\\x0athen',) * 2,
        "worker 12": ("worker_12", "worker 12"),
        "=1+1": ("=1+1", "'=1+1"),
        " @SUM(A1)": ("_@SUM(A1)", "' @SUM(A1)"),
        "-[View init]": ("-[View init]", "'-[View init]"),
        "1e5": ("1e5", "'1e5"),
        "größe": ("größe", "größe"),
    }
    instance = Instance(server, '.odd"\r\nX: é/', "1;2")
    instance.push(live=[Row((name + "@+x.c:1",), 8) for name in names])
    folded, cells = (export(server, format, instance=instance.id) for format in ("folded", "csv"))
    assert sorted(folded.text.splitlines()) == sorted(f"{name} 8" for name, _ in names.values())
    assert {(row["name"], row["file"]) for row in table(cells)} == {(name, "'+x.c") for _, name in names.values()}
    assert cells.headers["Content-Disposition"] == 'attachment; filename="_odd___X_____-1_2-live_bytes.csv"'


def test_a_comparison_as_csv_has_the_rows_of_compare(server, releases):
    rows, wanted = table(export(server, "csv", **releases)), server.get("compare", **releases)["rows"]
    assert [row["name"].lstrip("'") for row in rows] == [row["name"] for row in wanted]
    for row, other in zip(rows, wanted):
        assert all(row[field] == other[field] for field in ("kind", "metric", "per", "verdict", "status"))
        for field in ("base", "head", "change", "low", "high"):
            assert (float(row[field]) if row[field] else None) == pytest.approx(other[field], rel=1e-3, abs=1e-9)
    assert {("render", "regression"), ("'=new", "regression")} <= {(row["name"], row["verdict"]) for row in rows}


def test_a_comparison_as_folded_stacks_is_per_request(server, releases):
    response = export(server, "folded", metric="alloc_objects", **releases)
    lines = [re.fullmatch(r"main;serve;(\S+) ([\d.]+) ([\d.]+)", line) for line in response.text.splitlines()]
    wanted = {"=new": (0, 1), "audit": (0.0025, 0), "log": (20, 20), "parse": (10, 10), "render": (2, 2)}
    assert {line[1]: (float(line[2]), float(line[3])) for line in lines} == {
        name: pytest.approx(values, rel=0.15) for name, values in wanted.items()
    }
    assert "api-1-vs-api-2-alloc_objects.folded" in response.headers["Content-Disposition"]


@pytest.mark.parametrize("sample_type, scale", [("alloc_space", 1), ("alloc_objects", 1000), ("inuse_space", 1)])
def test_a_comparison_as_pprof_is_the_head_less_the_base(server, releases, pprof, sample_type, scale):
    total, functions = ranking(pprof, sample_type, **releases)
    flat = Counter({name: values[0] for name, values in functions.items()})
    for row in server.get("compare", metric=TYPES[sample_type], **releases)["rows"]:
        if row["kind"] == "total":
            assert total == pytest.approx(scale * row["base"], abs=1)
        else:
            assert flat[row["name"]] == pytest.approx(scale * (row["head"] - row["base"]), abs=2)


def reimport(server, tmp_path, format, select, *options, **parameters):
    """The name of a new service that holds the export."""
    path = tmp_path / f"{select}_{format}"
    path.write_bytes(export(server, format, select=select, **parameters).body)
    server.cli("import", "--service", path.name, *options, path)
    return path.name


def test_pprof_comes_back_whole(server, pprof, tmp_path):
    copy = reimport(server, tmp_path, "pprof", "shop", wrappers="off")

    def both(path, *fields, labels="", **parameters):
        answers = [server.get(path, select=service + labels, **parameters) for service in ("shop", copy)]
        original, imported = ([answer[field] for field in fields] for answer in answers)
        assert original == imported and all(original)

    for metric in list(TYPES.values())[:4]:
        both("top", "rows", "total", "low", "high", metric=metric, by="stack")
    both("top", "total", labels='{tenant="acme"}')
    both("top", "total", metric="peak_bytes")
    assert server.get("top", select=copy)["quality"]["unnamed_share"] > 0
    original, imported = (server.get("sizes", select=service) for service in ("shop", copy))
    assert [[c["min"], c["objects"], c["bytes"]] for c in imported["classes"]] == [
        [c["min"], c["objects"], c["bytes"]] for c in original["classes"]
    ]
    assert imported["top_sizes"] == []
    first, second = (pprof("-raw", select=service, wrappers="off").split("\n") for service in ("shop", copy))
    assert set(first) - set(second) == {"Comment: heapfleet: shop, 1 instance"}


@pytest.mark.parametrize("format, options", [("pprof", []), ("folded", ["--metric", "alloc_bytes"])])
def test_a_sampled_fleet_comes_back_with_its_stacks(server, tmp_path, format, options):
    copy = reimport(server, tmp_path, format, "fleet", *options, metric="alloc_bytes")
    answers = (server.get("top", select=name, metric="alloc_bytes", by="stack", limit=1000) for name in ("fleet", copy))
    original, imported = ({row["name"]: row["self"] for row in answer["rows"]} for answer in answers)
    assert original == imported and len(original) > 900


@pytest.mark.parametrize("format", ["pprof", "folded"])
def test_a_comparison_is_not_taken_back_for_a_profile(server, releases, tmp_path, format):
    (tmp_path / "diff").write_bytes(export(server, format, **releases).body)
    refused = server.cli("import", "--service", "diff", "--metric", "alloc_bytes", tmp_path / "diff", expect=2)
    assert "import the two" in refused.stderr


@pytest.mark.parametrize(
    "parameters, status, words",
    [
        ({"format": "csv", "select": 'shop{version="9"}'}, 404, "1.4"),
        ({"format": "pprof", "by": "line"}, 400, "`by` does not apply to one selection as pprof"),
        ({"format": "folded", "per": "request"}, 400, "`per` does not apply"),
        ({"format": "pprof", "seconds": 5, "from": 1}, 400, "`seconds`"),
        ({"format": "csv", "base": "shop", "select": "fleet"}, 400, "`base` and `head`"),
        ({"format": "csv", "base": "shop"}, 400, "`head` is required"),
        ({"format": "csv", "base": "shop", "head": "none"}, 404, "the head has no data"),
        ({"format": "massif", "base": "shop", "head": "fleet"}, 400, "for a comparison"),
        ({"format": "folded", "base": "shop", "head": "fleet", "metric": "alloc_bytes,live_bytes"}, 400, "single"),
    ],
)
def test_a_mistake_is_named(server, parameters, status, words):
    assert words in server.problem("export", status, **parameters)


def test_the_command_writes_the_same_files(server, releases, tmp_path):
    server.cli("export", "shop", "--format", "pprof", "--output", tmp_path / "heap")
    assert (tmp_path / "heap").read_bytes() == export(server, "pprof", select="shop").body
    done = server.cli("export", *releases.values(), "--format", "folded", "--per", "second")
    assert done.stdout == export(server, "folded", per="second", **releases).text
    ours, theirs = pty.openpty()
    command = [HEAPFLEET, "export", "--format", "pprof", "--server", server.url]
    refused = subprocess.run(command, stdout=theirs, stderr=subprocess.PIPE, env=environment())
    os.close(ours)
    os.close(theirs)
    assert refused.returncode == 2 and b"--output" in refused.stderr
