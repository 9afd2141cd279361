"""Timelines from the probe to the API and the export, on real processes."""

import re
import shutil
import subprocess
from collections import Counter

import pytest

from support import wait_until
from support.hosts import SQLITE, WORKLOADS
from support.massif import read_massif
from support.profiles import run_profiled
from support.uplink import SCRIPTED_HOST, Machine

pytestmark = pytest.mark.probe_only

# As arguments, so that the host has no buffers yet.
SCRIPT = ("hold 2000 1000", "churn 300000 10", "hold 3000 1000", "release", "hold 500 1000", "churn 300000 10")
SCRIPT_TRAFFIC = 22_500_000


def live_in_script(traffic):
    """The bytes from hold_blocks and from churn_blocks, once that many have been allocated and freed."""
    held = 0
    for length, slope in (2e6, 1), (6e6, 0), (3e6, 1), (5e6, -1), (5e5, 1), (6e6, 0):
        if traffic <= length:
            return held + slope * traffic, 0 if slope else traffic % 20
        held, traffic = held + slope * length, traffic - length


@pytest.fixture
def machine(agent, server):
    with Machine(agent, server) as running:
        yield running


def run_script(machine, *lines, **settings):
    return machine.host("churn 0 0", *lines, command=(SCRIPTED_HOST, *SCRIPT), **settings)


def held_at(snapshot):
    return sum(node["self_bytes"] for node in snapshot["tree"] if node["name"] == "hold_blocks")


@pytest.mark.parametrize("axis", ["time", "bytes"])
def test_an_exact_timeline_is_true_at_every_snapshot_and_ends_with_the_state_at_sigkill(machine, server, axis):
    machine.start_uplink()
    host = run_script(machine)
    wait_until(lambda: server.get("timeline", select="app")["snapshots"], "a first push")
    host.tell("hold 7 1000")
    host.kill()
    machine.drain()
    answer = server.get("timeline", select="app", axis=axis, min_share=0)
    snapshots = answer["snapshots"]
    assert (50 if axis == "bytes" else 10) <= len(snapshots) <= 100
    assert [snapshot["x"] for snapshot in snapshots] == sorted(snapshot["x"] for snapshot in snapshots)
    assert (snapshots[0]["x"], snapshots[0]["live_bytes"]) == (0, 0)
    for snapshot in snapshots:
        assert ("tree" in snapshot) == (snapshot["kind"] != "plain")
        if snapshot["traffic_bytes"] <= SCRIPT_TRAFFIC:
            held, passing = live_in_script(snapshot["traffic_bytes"])
            assert snapshot["live_bytes"] == held + passing
            assert snapshot["kind"] == "plain" or held_at(snapshot) == held
    [peak] = [snapshot for snapshot in snapshots if snapshot["kind"] == "peak"]
    assert (peak["traffic_bytes"], peak["live_bytes"]) == (11_000_000, 5_000_000)
    # Which ones outlast a cull in time is up to the scheduler.
    assert sum(snapshot["kind"] == "detailed" for snapshot in snapshots) >= (5 if axis == "bytes" else 1)
    assert (answer["state"], held_at(snapshots[-1])) == ("exited", 507_000)


def test_a_sampled_timeline_follows_the_heap(machine, server):
    machine.start_uplink()
    run_script(machine, sample_bytes=4096).end()
    machine.drain()
    answer = server.get("timeline", select="app", axis="bytes")
    assert 50 <= len(answer["snapshots"]) <= 100
    # Five standard errors of the traffic, which shifts a snapshot along the script, and five of the level.
    slack = 5 * (2 * 4096 * SCRIPT_TRAFFIC) ** 0.5 + 5 * (4096 * 5e6) ** 0.5
    for snapshot in answer["snapshots"]:
        assert abs(snapshot["live_bytes"] - live_in_script(min(snapshot["x"], SCRIPT_TRAFFIC))[0]) < slack
    assert answer["peak"]["live_bytes"] == pytest.approx(5e6, rel=0.15)
    assert answer["peak"]["low"] < answer["peak"]["live_bytes"] < answer["peak"]["high"]


def test_the_bytes_axis_repeats_and_the_log_tells_what_was_taken_and_culled(machine, server):
    """One run is read all along, and the other only after its end."""
    run_script(machine, service="first").end()
    machine.start_uplink(debug=1)
    machine.drain()
    log = machine.log.read_text()
    run_script(machine, service="second").end()
    machine.drain()
    first, second = (
        server.cli("export", service, "--format", "massif", "--axis", "bytes").stdout.partition("time_unit")[2]
        for service in ("first", "second")
    )
    assert first == second and first.count("snapshot=") >= 50

    taken = [int(number) for number in re.findall(r"bytes axis: took snapshot (\d+) at .* live", log)]
    culls, spans = re.search(r"bytes axis: after cull (\d+) the interval is .*; culled so far: (.*)", log).groups()
    ends = [list(map(int, span.split("-"))) for span in spans.split()]
    culled = [number for span in ends for number in range(span[0], span[-1] + 1)]
    assert len(culled) == 50 * int(culls) and sorted(taken + culled) == list(range(taken[-1] + 1))
    assert "time axis: took snapshot 0 at " in log


def test_an_empty_server_gets_the_timeline_and_the_ages_of_an_idle_host_again(machine, server):
    def known():
        snapshots = server.get("timeline", select="app", axis="bytes")["snapshots"]
        live = server.get("lifetimes", select="app", function="hold_blocks")["live"]
        return len(snapshots) >= 50 and live and live["objects"] == 500

    run_script(machine)
    machine.start_uplink()
    wait_until(known, "the timeline and the ages")
    server.stop()
    shutil.rmtree(server.data)
    server.start()
    wait_until(known, "them to be sent again")
    assert "took snapshot" not in machine.log.read_text()


def test_lifetimes_count_once_through_an_outage_and_a_killed_uplink(machine, server):
    def freed():
        histogram = server.get("lifetimes", select="app", function="churn_one")["freed"]
        return histogram and histogram["objects"]

    machine.start_uplink()
    host = machine.host("churn 1000 64")
    wait_until(lambda: freed() == 1000, "the first lifetimes")
    server.stop()
    host.tell("churn 200 64")
    machine.wait_for_log("cannot push")
    machine.kill_uplink()
    host.tell("churn 30 64")
    host.end()
    server.start()
    machine.start_uplink()
    machine.drain()
    assert freed() == 1230


def by_function(nodes):
    """Massif has no name for code without a symbol, and none for what calls main."""
    named = Counter()
    for path, size in nodes.items():
        if not path[-1].startswith("(below main)"):
            named[tuple(re.sub(r".*\+0x.*", "???", label.split()[0]) for label in path)] += size
    return named


def test_the_exact_peak_and_its_tree_agree_with_massif_on_sqlite(server, agent, tmp_path):
    [truth] = read_massif((WORKLOADS / "sqlite-index.massif").read_text())
    run_profiled(SQLITE, server, agent, "sqlite", "--exact")
    path = tmp_path / "massif.out"
    server.cli("export", "sqlite", "--format", "massif", "--wrappers", "off", "--output", path)
    [peak] = [snapshot for snapshot in read_massif(path.read_text()) if snapshot.kind == "peak"]
    assert peak.heap_bytes == pytest.approx(truth.heap_bytes, rel=0.001)
    ours, theirs = by_function(peak.nodes), by_function(truth.nodes)
    assert len(theirs) > 30
    assert {path: ours[path] for path in theirs} == pytest.approx(theirs, rel=0.01)
    printed = subprocess.run(["ms_print", path], capture_output=True, text=True, check=True)
    assert "(peak)" in printed.stdout and "sqlite3BtreeInsert" in printed.stdout and not printed.stderr
