"""Fresh files of the real Valgrind and heaptrack, held against those tools' own printers, and our own Massif export."""

import re

import pytest

from support import BUILD
from support.hosts import Program
from support.massif import read_massif

BASKET = BUILD / "tests/hosts/basket"
FILL, KEEP = "shop::Basket<long>::operator()", "shop::keep<int>"


def run(*command):
    return Program(list(command)).run().stdout


def selves(server, service, metric, **more):
    answer = server.get("top", select=service, metric=metric, limit=1000, **more)
    return {row["name"]: row["self"] for row in answer["rows"] if row["self"]}


@pytest.mark.parametrize(
    "service, axis, options",
    [
        ("plain", "instructions", []),
        ("timed", "time", ["--time-unit=ms", "--stacks=yes", "--threshold=30"]),
        ("pages", "bytes", ["--time-unit=B", "--pages-as-heap=yes", "--threshold=0"]),
    ],
)
def test_massif_agrees_with_ms_print(module_server, tmp_path, service, axis, options):
    path = tmp_path / "massif.out"
    run("valgrind", "--tool=massif", f"--massif-out-file={path}", *options, BASKET, 100)
    module_server.cli("import", "--service", service, path)
    printed = run("ms_print", path).replace(",", "")
    rows = [list(map(int, row)) for row in re.findall(r"(?m)^ *\d+ +(\d+) +\d+ +(\d+) +(\d+) +\d+$", printed)]
    answer = module_server.get("timeline", select=service)
    points, scale = answer["snapshots"], 1000 if axis == "time" else 1
    assert [[round(p["x"] * scale), p["live_bytes"], p["extra_bytes"]] for p in points] == rows
    marked = re.search(r"(\d+) \(peak\)", printed)
    assert answer["axis"] == axis and (not marked or points[int(marked[1])]["kind"] == "peak")
    if service == "plain":
        assert selves(module_server, service, "peak_bytes").items() >= {FILL: 800_000, KEEP: 100_000}.items()
    exported = read_massif(module_server.cli("export", service, "--format", "massif").stdout)
    assert [[s.time, s.heap_bytes, s.extra_bytes] for s in exported] == rows


def test_dhat_agrees_with_its_own_summary(module_server, tmp_path):
    path = tmp_path / "dhat.out"
    said = Program(["valgrind", "--tool=dhat", f"--dhat-out-file={path}", BASKET, 100]).run().stderr.replace(",", "")
    module_server.cli("import", "--service", "dhat", path)
    total, peak, end = (tuple(map(int, pair)) for pair in re.findall(r"(\d+) bytes in (\d+) blocks", said))
    metrics = ("alloc_bytes", "alloc_objects", "live_bytes", "live_objects", "peak_bytes")
    assert [module_server.get("top", select="dhat", metric=m)["total"] for m in metrics] == [*total, *end, peak[0]]
    assert selves(module_server, "dhat", "peak_bytes").items() >= {FILL: 800_000, KEEP: 100_000}.items()


def test_heaptrack_agrees_with_heaptrack_print_and_shows_a_regression(module_server, tmp_path):
    for version, kept in (("1", 100), ("2", 150)):
        run("heaptrack", "-o", tmp_path / version, BASKET, kept)
        (path,) = tmp_path.glob(version + ".*")
        module_server.cli("import", "--service", "tracked", "--version", version, path)
    base, head, folded = 'tracked{version="1"}', 'tracked{version="2"}', tmp_path / "folded"
    for cost, metric in {"allocations": "alloc_objects", "leaked": "live_bytes", "peak": "peak_bytes"}.items():
        run("heaptrack_print", "--disable-builtin-suppressions", "--flamegraph-cost-type", cost, "-F", folded, path)
        theirs = [int(line.rpartition(" ")[2]) for line in folded.read_text().splitlines()]
        assert sorted(selves(module_server, head, metric, by="stack").values()) == sorted(filter(None, theirs))
    compared = module_server.get("compare", base=base, head=head)
    assert (compared["verdict"], compared["per"]) == ("regression", "instance")
    assert (KEEP, "live_bytes", 0.5) in [(row["name"], row["metric"], row["change"]) for row in compared["rows"]]


@pytest.mark.parametrize("axis", ["time", "bytes"])
def test_our_massif_export_survives_an_import(module_server, axis):
    def export(service):
        options = {"format": "massif", "axis": axis, "min_share": 0}
        return module_server.request("GET", "export", select=service, **options).text

    module_server.cli("run", "--service", axis, "--exact", "--", BASKET, 100)
    first = export(axis)
    module_server.cli("import", "--service", axis + "_again", "-", input=first)
    assert FILL in first
    assert export(axis + "_again").splitlines()[2:] == first.splitlines()[2:]
