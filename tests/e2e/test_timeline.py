"""/timeline, /export and their commands, on synthetic instances."""

import subprocess

import pytest

from support.massif import read_massif
from support.wire import Instance, Row

PEAK = [
    Row("main;serve;parse@parse.c:12", 100, 60, usable=112),
    Row("main;serve;parse@parse.c:30", 100, 10),
    Row("main;load;parse@parse.c:12", 1000, 2),
    Row("main;serve", 950),
    Row("main;tiny", 50),
]


def live_a_life(server, service, scale=1, count=3, **labels):
    """A snapshot each second from 0, at 100 bytes of traffic a second. The peak is at 1.5 s, and the end a second late."""
    instance = Instance(server, service, **labels)
    listed = [(i, 100 * i, 10 * i, [Row("main;early", 8)] if i == 1 else []) for i in range(count)]
    push = instance.message(
        count,
        live=[Row("main;kept", 700)],
        peak=[Row(row.stack, row.size, row.count * scale, row.usable) for row in PEAK],
        snapshots={"by_time": listed, "by_bytes": listed[:2]},
        gauges={"traffic_bytes": 100 * count},
        final=True,
    )
    push.peak.age_ns, push.peak.traffic_bytes = 1_500_000_000, 150
    instance.send(push)
    return instance


def points(answer):
    return [(snapshot["x"], snapshot["live_bytes"], snapshot["kind"]) for snapshot in answer["snapshots"]]


def test_the_peak_and_the_last_state_join_the_snapshots_on_both_axes(module_server):
    instance = live_a_life(module_server, "axes")
    assert points(module_server.get("timeline", instance=instance.id)) == [
        (0, 0, "plain"),
        (1, 10, "detailed"),
        (1.5, 10000, "peak"),
        (2, 20, "plain"),
        (3, 700, "detailed"),
    ]
    by_bytes = module_server.get("timeline", instance=instance.id.upper(), axis="bytes", trees="off")
    assert [x for x, _, _ in points(by_bytes)] == [0, 100, 150, 300]
    assert not any("tree" in snapshot for snapshot in by_bytes["snapshots"])
    assert [(row["name"], row["bytes"]) for row in by_bytes["peak"]["functions"]][:2] == [
        ("parse", 9000),
        ("serve", 950),
    ]
    assert [row["name"] for row in by_bytes["last"]["functions"]] == ["kept"]


def test_a_full_list_is_culled_to_make_room_for_them(module_server):
    found = points(module_server.get("timeline", instance=live_a_life(module_server, "full", count=100).id))
    assert len(found) == 100
    assert found[0][0] == 0 and found[-1] == (100, 700, "detailed") and (1.5, 10000, "peak") in found


def test_a_tree_lists_callers_before_callees_and_is_pruned(module_server):
    instance = live_a_life(module_server, "tree")

    def tree(**parameters):
        nodes = module_server.get("timeline", instance=instance.id, **parameters)["snapshots"][2]["tree"]
        return [(node["depth"], node["name"], node["bytes"], node["self_bytes"]) for node in nodes]

    pruned = [(0, "main", 10000, 0), (1, "serve", 7950, 950), (2, "parse", 7000, 7000)]
    pruned += [(1, "load", 2000, 0), (2, "parse", 2000, 2000)]
    assert tree() == pruned
    assert tree(min_share=0) == pruned + [(1, "tiny", 50, 50)]


def test_a_tree_of_too_many_nodes_is_pruned_further(module_server):
    rows = [Row(f"main;f{i};a;b;c;d;e;f;g;h;i", 10 + 1000 * (i < 3)) for i in range(1100)]
    Instance(module_server, "wide").push(live=rows, peak=rows)
    (snapshot,) = module_server.get("timeline", select="wide", min_share=0)["snapshots"]
    assert [node["name"] for node in snapshot["tree"] if node["depth"] == 1] == ["f0", "f1", "f2"]


def test_a_selection_shows_its_largest_instance_beside_a_base(module_server):
    old = live_a_life(module_server, "fleet", version="1")
    largest = [live_a_life(module_server, "fleet", scale, version="2") for scale in (2, 3, 1)][1]
    answer = module_server.get("timeline", select='fleet{version="2"}', base='fleet{version="1"}')
    assert (answer["instance"], answer["base"]["instance"]) == (largest.id, old.id)
    shown = module_server.cli("timeline", 'fleet{version="2"}', "--base", 'fleet{version="1"}').stdout
    assert "The peak, at 1.50 s: 29.3 KiB; in the base, 9.77 KiB" in shown
    assert ["26.4", "KiB", "8.79", "KiB", "90%", "216", "parse"] in [line.split() for line in shown.splitlines()]
    heights = [sum("#" in line for line in chart.splitlines()) for chart in shown.split("The base")]
    assert heights == [10, 3]


def test_what_has_no_timeline_says_why(module_server):
    known = live_a_life(module_server, "refusals").id
    assert "no instance" in module_server.problem("timeline", 404, instance="0" * 32)
    assert "32 hexadecimal digits" in module_server.problem("timeline", instance='"}')
    assert "not both" in module_server.problem("timeline", instance=known, select="refusals")
    assert "`format` is required" in module_server.problem("export", select="refusals")
    assert "massif" in module_server.problem("export", select="refusals", format="gif")
    Instance(module_server, "peakless").push()
    assert "none has recorded a peak" in module_server.get("timeline", select="peakless")["note"]
    assert "none has recorded a peak" in module_server.cli("export", "peakless", "--format", "massif", expect=2).stderr
    rows = [Row("main", 8, labels=(("tenant", "a"),))]
    Instance(module_server, "tenants").push(live=rows, peak=rows)
    assert "thread's label" in module_server.get("timeline", select='tenants{tenant="a"}')["note"]


@pytest.mark.parametrize("axis, times", [("time", [0, 1000, 1500, 2000, 3000]), ("bytes", [0, 100, 150, 300])])
def test_ms_print_reads_the_export(module_server, tmp_path, axis, times):
    instance, path = live_a_life(module_server, "massif"), tmp_path / "massif.out"
    module_server.cli("export", "--instance", instance.id, "--format", "massif", "--axis", axis, "--output", path)
    snapshots = read_massif(path.read_text())
    assert [snapshot.time for snapshot in snapshots] == times
    assert (snapshots[2].kind, snapshots[2].heap_bytes, snapshots[2].extra_bytes) == ("peak", 10000, 720)
    assert snapshots[2].nodes[("parse (parse.c:12)",)] == 8000
    assert snapshots[2].nodes[("parse (parse.c:12)", "load (in /usr/bin/app)")] == 2000
    printed = subprocess.run(["ms_print", path], capture_output=True, text=True, check=True)
    assert "(peak)" in printed.stdout and "(8,000B) 0x0: parse (parse.c:12)" in printed.stdout and not printed.stderr


def test_names_cannot_break_the_export(module_server, tmp_path):
    rows = [Row(("main", "{lambda()#1}\nsnapshot=9"), 64)]
    Instance(module_server, "odd", version="#1\n2").push(live=rows, peak=rows)
    path = tmp_path / "massif.out"
    path.write_text(module_server.cli("export", "odd", "--format", "massif").stdout)
    assert "{lambda()_1}\\x0asnapshot=9" in subprocess.check_output(["ms_print", path], text=True)
    refused = module_server.cli("export", "odd", "--format", "massif", "--output", tmp_path / "no/file", expect=2)
    assert "cannot write" in refused.stderr
