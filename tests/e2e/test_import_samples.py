"""Every row of the shared samples' EXPECTED.tsv, through a real server, with the files also saved in other ways."""

import csv
import gzip
import re

import pytest

from support import ROOT
from support.imports import Imports

SAMPLES = ROOT.parent / "shared/samples"
pytestmark = pytest.mark.skipif(not SAMPLES.exists(), reason="the shared samples are absent")

ROWS = []
if SAMPLES.exists():
    ROWS = list(csv.DictReader((SAMPLES / "EXPECTED.tsv").read_text().splitlines(), delimiter="\t"))

FOLDED = {"allocations": "alloc_objects", "leaked": "live_bytes", "peak": "peak_bytes"}
# The figure in the answer to the import.
OF_THE_IMPORT = {
    **dict.fromkeys(("records", "lines", "program_points"), lambda answer: answer["records"]),
    "raw_inuse_bytes": lambda answer: answer["unscaled"]["live_bytes"],
    "GC_MAJOR_lines": lambda answer: answer["collections"]["blocking_major"],
    "GC_MAJOR_SWEEP_lines": lambda answer: answer["collections"]["sweeps"],
    "last_minor_major_in_use_KiB": lambda answer: answer["collections"]["in_use_after_last_minor_bytes"] / 1024,
    "peak_stacks_bytes": lambda answer: None if "threads' stacks" in answer["summary"] else 0,
}


def both(gc, key):
    return [gc[kind][key] or 0 for kind in ("minor", "major")]


def kinds(timeline):
    return [snapshot["kind"] for snapshot in timeline["snapshots"]]


# The route, its parameters, and the figure in its answer.
FIGURES = {
    "sample_period": ("top", {}, lambda top: top["quality"]["sample_bytes"]),
    "raw_inuse_objects": ("top", {}, lambda top: top["quality"]["samples"]),
    "peak_objects": (
        "top",
        {"metric": "peak_bytes", "limit": 9999},
        lambda t: sum(r["self_objects"] for r in t["rows"]),
    ),
    "snapshots": ("timeline", {}, lambda t: len(kinds(t))),
    "time_unit": ("timeline", {}, lambda t: {"bytes": "B", "instructions": "i", "time": "ms"}[t["axis"]]),
    "peak_snapshot": ("timeline", {}, lambda t: kinds(t).index("peak")),
    "peak_time": ("timeline", {}, lambda t: t["peak"]["x"]),
    "peak_heap_bytes": ("top", {"metric": "peak_bytes"}, lambda top: top["total"]),
    "peak_extra_bytes": ("timeline", {}, lambda t: t["peak"]["extra_bytes"]),
    "max_heap_bytes": ("timeline", {}, lambda t: max(snapshot["live_bytes"] for snapshot in t["snapshots"])),
    "last_snapshot_heap_bytes": ("top", {}, lambda top: top["total"]),
    "collections": ("gc", {}, lambda gc: sum(both(gc, "count"))),
    "collections[scavenge]": ("gc", {}, lambda gc: gc["minor"]["count"]),
    "collections[partial gc]": ("gc", {}, lambda gc: gc["minor"]["count"]),
    "minor_collections": ("gc", {}, lambda gc: gc["minor"]["count"]),
    "major_collections": ("gc", {}, lambda gc: gc["major"]["count"]),
    "pause_ms_sum": ("gc", {}, lambda gc: sum(both(gc, "pause_ms_total"))),
    "stw_ms_sum": ("gc", {}, lambda gc: sum(both(gc, "pause_ms_total"))),
    "stw_ms_max": ("gc", {}, lambda gc: max(both(gc, "pause_ms_max"))),
    "gc_ms_sum": ("gc", {}, lambda gc: sum(both(gc, "work_ms_total"))),
    "promoted_KiB_sum": ("gc", {}, lambda gc: gc["minor"]["promoted_bytes"] / 1024),
    "max_los_in_use_KiB": ("gc", {}, lambda gc: gc["large_objects"]["peak_bytes"] / 1024),
    "last_used_before_bytes": ("gc", {}, lambda gc: gc["major_heap"]["before_bytes"]),
    "last_used_after_bytes": ("gc", {}, lambda gc: gc["major_heap"]["after_bytes"]),
    "last_heap_total_bytes": ("gc", {}, lambda gc: gc["capacity_bytes"]),
    "allocated_bytes_sum": ("gc", {}, lambda gc: gc["allocated_bytes"]),
}


# One of the five metrics: in all, of one function, with the record that has no stack, or less another file's.
METRIC = re.compile(
    r"((?:alloc|live)_(?:bytes|objects)|peak_bytes)(?:\[(?:.* = )?(.+)\]|( including the stackless record| minus \S+))?"
)


def load(service, file, change=bytes):
    metric = FOLDED[re.search(r"-(\w+)\.folded", file)[1]] if file.endswith(".folded") else None
    return service.post(change((SAMPLES / file).read_bytes()), metric=metric)


def figure(service, file, name):
    if name in FIGURES:
        path, parameters, pick = FIGURES[name]
        return pick(service.get(path, **parameters))
    known = METRIC.fullmatch(name.replace("inuse", "live"))
    assert known, f"nothing here checks {name}"
    metric, function, rest = known.groups("")
    if function:
        return service.own(metric).get(function, 0)
    if rest.startswith(" minus "):
        earlier = Imports(service.server)
        load(earlier, "public/" + rest.split()[1])
        return service.total(metric) - earlier.total(metric)
    # pprof leaves out the record with no stack.
    return service.total(metric) - (service.own(metric)["[unknown]"] if "gobench" in file and not rest else 0)


def saved_otherwise(content):
    return b"\xef\xbb\xbf" + content.replace(b"\r\n", b"\n").replace(b"\n", b"\r\n\r\n")


@pytest.mark.parametrize("file", sorted({row["file"] for row in ROWS}))
def test_a_sample_has_its_expected_figures(module_server, file):
    is_text = not file.endswith((".pprof", ".gz", ".zst"))
    changes = [saved_otherwise, bytes, lambda content: content.replace(b"\n", b"\r\n")] if is_text else [bytes]
    service = Imports(module_server)
    first = load(service, file, changes[0])
    assert (first["bad_lines"], first["warning"]) == (0, None)
    # A duplicate has the same digest, so the figures below are those of every form.
    for change in [*changes[1:], gzip.compress]:
        assert load(service, file, change) == first | {"duplicate": True}
    for row in (row for row in ROWS if row["file"] == file):
        expected = row["expected"]
        expected = (
            expected if expected.isalpha() else pytest.approx(float(expected), abs=float(row["tolerance"]) + 1e-6)
        )
        name = row["metric"]
        assert (OF_THE_IMPORT[name](first) if name in OF_THE_IMPORT else figure(service, file, name)) == expected, name
