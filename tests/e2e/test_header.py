"""heapfleet.h, from a real host through an uplink to a server: labels, other heaps, collections and bad calls."""

import math
import subprocess

import pytest

from support import BUILD, environment, wait_until
from support.profiles import Profile, standard_error
from support.relay import Relay
from support.uplink import Machine, figure

pytestmark = pytest.mark.probe_only

HOST = BUILD / "tests/agent/uplink/header_host"
MINOR, MAJOR = 1, 2


class Rig:
    """One service on a shared server, behind a relay that keeps its pushes."""

    def __init__(self, machine, relay, service):
        self.machine, self.relay, self.server, self.service = machine, relay, relay.server, service

    def host(self, *lines, **settings):
        return self.machine.host(*lines, command=(HOST,), service=self.service, **settings)

    def run(self, *lines, **settings):
        self.host(*lines, **settings).end()
        self.deliver()

    def deliver(self):
        if not self.machine.uplink:
            self.machine.start_uplink()
        self.machine.drain()

    def profile(self, matchers=""):
        return Profile(self.server, f"{self.service}{{{matchers}}}")

    def figure(self, function, matchers="", metric="alloc_objects", **parameters):
        return figure(self.server, function, metric, self.profile(matchers).select, **parameters)

    def loss(self):
        return {kind: count for kind, count in self.profile().top()["quality"]["loss"].items() if count}

    def collections(self, kind):
        """Of each push that has any."""
        return [getattr(push.gc, kind) for push in self.relay.pushes if getattr(push.gc, kind).count]


@pytest.fixture
def rig(module_server, agent, request):
    with Relay(module_server) as relay, Machine(agent, relay) as machine:
        yield Rig(machine, relay, request.node.name.replace("[", "_").replace("]", ""))


def test_labels_choose_allocations(rig):
    rig.run(
        *["hold 1 100", "label tenant acme", "hold 2 100", "label endpoint /cart", "hold 4 100", "save"],
        *["label tenant zürich", "hold 8 100", "label tenant -", "hold 16 100", "clear", "hold 32 100"],
        *["restore", "hold 64 100", "label endpoint ", "hold 128 100"],
    )
    expected = {
        "": 255,
        'tenant="acme"': 2 + 4 + 64 + 128,
        'tenant="acme",endpoint="/cart"': 4 + 64,
        'tenant="zürich"': 8,
        'endpoint="/cart"': 4 + 8 + 16 + 64,
        'tenant="",endpoint=""': 1 + 32,
    }
    assert {matchers: rig.figure("hold_blocks", matchers) for matchers in expected} == expected
    assert rig.figure("hold_blocks", 'tenant="zürich"', "live_bytes") == 800
    assert rig.loss() == {}


def test_each_thread_has_its_own_labels_and_can_take_over_saved_ones(rig):
    rig.run("label tenant acme", "save", "label tenant other", "threads", "hold 7 100")
    by_worker = [rig.figure("hold_blocks", f'tenant="acme",worker="{worker}"') for worker in "abcd"]
    assert by_worker == [100, 200, 300, 400]
    assert rig.figure("hold_blocks", 'tenant="other",worker=""') == 7


def test_values_past_the_limit_read_other_and_leave_other_names_alone(rig):
    rig.run("values request 1500", "label request v3", "hold 1 100", "clear", "label tenant acme", "hold 5 100")
    counts = {value: rig.figure("hold_blocks", f'request="{value}"') for value in ["v3", "v1023", "v1024", "[other]"]}
    assert counts == {"v3": 2, "v1023": 1, "v1024": 0, "[other]": 1500 - 1024}
    assert rig.figure("hold_blocks", 'tenant="acme"') == 5


def test_neither_labels_nor_another_heap_crowd_out_mallocs_call_sites(rig):
    rig.run("heap script", "rows 70000", "label tenant acme", "hold 3 100", "clear", "tree 8")
    assert rig.figure("tree") == 256
    assert rig.figure("hold_blocks", 'tenant="[other]"') == 3
    assert rig.figure("[other]") == 0
    assert rig.profile('heap="script"').top("live_objects")["total"] == 70000
    assert rig.figure("[other]", 'heap="script"') + 3 == rig.loss()["overflow_samples"] > 3


def test_blocks_are_freed_one_by_one_or_with_their_arena(rig):
    rig.run(
        *["heap pool", "carve 1 1000 600 10", "carve 2 2000 50 100", "carve - 3000 7 1000"],
        *["heap cache", "carve 1 1000 9 10"],  # The same names, in another heap.
        *["heap pool", "free 1000 100", "free 2010 10", "free 2010 10", "free_arena 1", "free_arena 9"],
        *["move 3000 4000", "free 3000 1", "move 3001 4001", "free 4001 1"],
        *["carve 1 1000 1 1", "carve 1 1000 1 2", "carve 1 - 1 5"],  # A name that comes back, and a failure.
    )
    pool = rig.profile('heap="pool"')
    assert pool.rows()["carve_blocks"]["self"] == 6000 + 5000 + 7000 + 1 + 2
    assert pool.top("live_bytes")["total"] == 40 * 100 + 6 * 1000 + 2
    assert rig.figure("carve_blocks", 'heap="cache"', "live_objects") == 9
    assert rig.figure("carve_blocks", 'heap=~".*"') == 659 + 9
    assert rig.server.get("lifetimes", select=pool.select)["freed"]["objects"] == 600 + 10 + 1
    assert rig.loss() == {}


def test_another_heap_leaves_mallocs_figures_as_they_were(rig):
    def holds(count):
        return [f"hold {count} 1000"] * 20

    rig.run(*holds(50), *holds(10), version="plain")
    rig.run("heap pool", "carve 1 1 500 70000", *holds(50), "free 1 100", *holds(10), version="pooled")

    def figures(version):
        profile = rig.profile(f'version="{version}"')
        [instance] = profile.instances()
        sizes = rig.server.get("sizes", select=profile.select)
        timeline = rig.server.get("timeline", instance=instance["id"], axis="bytes")["snapshots"]
        assert "carve_blocks" not in str(timeline) and len(timeline) > 40
        totals = [profile.top(metric)["total"] for metric in ["alloc_bytes", "live_objects", "peak_bytes"]]
        return totals, sizes["classes"], sizes["top_sizes"], [(point["x"], point["live_bytes"]) for point in timeline]

    assert figures("pooled") == figures("plain")
    assert rig.figure("carve_blocks", 'heap="pool"', "live_objects") == 400
    assert rig.profile('heap="pool"').top("peak_bytes")["total"] is None


def test_a_sampled_heap_is_estimated_within_its_error(rig):
    count, size, gap = 2_000_000, 48, 32768
    rig.run("heap pool", f"carve 1 1 {count} {size}", f"free 1 {count // 2}", sample_bytes=gap)
    for metric, truth in ("alloc_bytes", count * size), ("live_bytes", count * size / 2):
        answer = rig.profile('heap="pool"').top(metric)
        assert abs(answer["total"] - truth) < 5 * math.sqrt(truth * gap)
        assert standard_error(answer) == pytest.approx(math.sqrt(truth * gap), rel=0.15)


def test_a_runtimes_own_frames_and_weights(rig):
    deep = " ".join(f"level{depth} - 0" for depth in range(300))
    rig.run(
        *["heap script", "label tenant acme", "record 1 100 2.5 parse a.lua 7 main a.lua 30"],
        *["record 2 100 10 parse a.lua 9 parse a.lua 12 main a.lua 30", "record 3 8 1 main a.lua 31", "free 1 1"],
        *["record - 50 1 - - 0", f"record 4 1 1 {deep}", f"record 5 1 1 {'é' * 600} - 0", "record 6 3 1"],
    )
    script = rig.profile('heap="script",tenant="acme"')
    rows = {name: (row["self"], row["total"]) for name, row in script.rows().items()}
    assert rows["parse"] == (1250, 1250) and rows["main"] == (8, 1258 + 3)  # The host's own is a `main` too.
    assert rows["[unknown]"][0] == 50 and rows["record_block"][0] == 3 and rows["é" * 511 + "?"][0] == 1
    assert rig.figure("level255", 'heap="script"') == 1 and rig.figure("level256", 'heap="script"') == 0
    assert [row["self"] for name, row in script.rows(by="line").items() if "a.lua:9" in name] == [1000]
    assert script.top("live_bytes")["total"] == 1000 + 8 + 1 + 1 + 3
    assert script.rows()["parse"]["high"] > 1250 > script.rows()["parse"]["low"]
    assert rig.loss() == {"untracked_samples": 1, "truncated_stacks": 1}


def test_a_forked_child_keeps_labels_and_heaps_but_starts_at_zero(rig):
    collection = f"collection {MINOR} 0 1000"
    parent = ["label tenant acme", "heap pool", "carve 1 1 10 100", collection, collection]
    rig.run(*parent, "fork", "free 1 5", "free_arena 1", "carve 1 1 3 100", "hold 2 100", collection)
    live = [
        rig.figure("carve_blocks", f'instance="{instance["id"]}",heap="pool",tenant="acme"', "live_objects", at="last")
        for instance in rig.profile().instances()
    ]
    assert sorted(live) == [3, 10]
    assert rig.figure("hold_blocks", 'tenant="acme"') == 2
    assert sum(minor.count for minor in rig.collections("minor")) == 3


def test_each_push_has_the_collections_of_its_span(rig):
    host = rig.host(f"collection {MINOR} 0 9000 40 500", f"collection {MINOR} 1 2000 - 0 10 20")
    rig.machine.start_uplink()
    wait_until(lambda: rig.collections("minor"))
    host.tell(f"collection {MINOR} 0 3000 10", f"collection {MAJOR} 1 70000 - - 900 400 30 0", "longer_collection")
    host.kill()
    rig.deliver()
    first, second = rig.collections("minor")
    assert (first.count, first.overflows, first.pause_total_ns, first.pause_max_ns) == (2, 1, 11000, 9000)
    assert (first.bridge_count, first.bridge_max_ns, first.promoted_count, first.promoted_bytes) == (1, 40, 2, 500)
    assert (second.count, second.pause_max_ns, second.bridge_max_ns, second.promoted_count) == (1, 3000, 10, 0)
    assert sum(major.pause_total_ns for major in rig.collections("major")) == 71000
    earliest, *_, latest = [push.gc for push in rig.relay.pushes if push.HasField("gc")]
    assert (earliest.known_sizes, earliest.major_before_bytes, earliest.major_after_bytes) == (0b11, 10, 20)
    assert (latest.known_sizes, latest.major_after_bytes, latest.large_before_bytes) == (0b1111, 400, 30)
    assert rig.loss() == {}


def test_the_server_has_the_longest_pause_and_the_largest_sizes(rig):
    rig.run(*[f"collection {MAJOR} 0 {ms}000000 - - {size} 100" for ms, size in [(2, 300), (9, 700), (4, 200)]])
    answer = rig.server.get("gc", select=rig.service)
    assert (answer["major"]["count"], answer["major"]["pause_ms_total"], answer["major"]["pause_ms_max"]) == (3, 15, 9)
    assert [answer["major_heap"][f"{which}_bytes"] for which in ("before", "after", "peak")] == [200, 100, 700]


def test_collections_arrive_once_through_an_outage_and_a_killed_uplink(rig):
    refused = []
    rig.relay.fault = lambda push: refused.append(push) or (503, b"")
    host = rig.host()
    for round in range(1, 4):
        rig.machine.start_uplink()
        host.tell(*[f"collection {MINOR} 0 {1000 * round}"] * 10)
        seen = len(refused)
        wait_until(lambda: len(refused) > seen)
        rig.machine.kill_uplink()
    host.end()
    rig.relay.fault = lambda push: None
    rig.deliver()
    by_sequence = {push.last_sequence: push.gc.minor for push in rig.relay.pushes}.values()
    assert sum(minor.count for minor in by_sequence) == 30
    assert sum(minor.pause_total_ns for minor in by_sequence) == 60000


def test_the_latest_scan_arrives_folded_and_again_at_the_end(rig):
    host = rig.host("begin", "scan 3 1 1 0 1 1 1", "end", "begin", "scan 600 9 10 0 8 5 7", "scan 400 1 10 3 2 1 0")
    host.tell("scan 1 11 10 0 1 1 1", "end", "begin", "end", "begin", "scan 1 5 5 0 1 1 1")
    rig.machine.start_uplink()
    wait_until(lambda: len(rig.relay.pushes) >= 2)
    host.end()
    rig.deliver()
    first, last = [push.scan for push in rig.relay.pushes if push.HasField("scan")]
    assert first == last and 16 < len(last.end_ns) <= 32 and list(last.end_ns) == sorted(last.end_ns)
    totals = [sum(column) for column in (last.copied_slots, last.scanned_slots, last.waits, last.updates)]
    assert totals == [600 * 9 + 400, 10000, 1200, 1000]
    assert (last.threads[0], last.scan_lists[0], last.queued_caches[0], last.threads[-1]) == (8, 5, 7, 2)
    assert rig.loss() == {"bad_calls": 1}


def test_gc_merges_the_scans_and_collections_of_real_hosts_and_compares_releases(rig):
    """1,024 reports fold into 32 records of 32, and 64 into 32 of 2."""
    minor = f"collection {MINOR} 0 2000000 500000 1000 - - 70 60"
    starved = ["begin", "scan 512 9 10 0 8 5 7", "scan 512 1 10 3 2 1 0", "end"]
    steady = ["begin", "scan 64 5 10 1 4 3 1", "end"]
    rig.host(*starved, *steady, minor, version="1").end()
    rig.host(*steady, *starved, minor, minor, "begin", "scan 1 1 1 0 1 1 1", version="2").kill()
    rig.run("label tenant acme", "hold 1 100", *steady, "scan 1 1 1 0 1 1 1", minor, version="2")
    head, base = (rig.profile(f'version="{version}"').select for version in "21")
    answer = rig.server.get("gc", select=head, base=base)

    def columns(side, *names):
        return [tuple(record[name] for name in names) for record in side["scan"]["records"]]

    counters = "copied_slots", "scanned_slots", "waits", "updates", "threads"
    early, late = (32 * 9 + 10, 340, 2, 34, 6), (32 + 10, 340, 32 * 3 + 2, 34, 3)
    assert columns(answer, *counters) == [early] * 16 + [late] * 16
    assert columns(answer["base"], "copied_per_scanned", "waits_per_update", "scan_lists") == [(0.5, 1, 3)] * 32
    assert columns(answer, "end_ms") == sorted(columns(answer, "end_ms"))
    scans = [(side["scan"]["instances"], side["scan"]["starved_instances"]) for side in (answer, answer["base"])]
    assert scans == [(2, 1), (1, 0)]
    figures = [answer["minor"][name] for name in ("count", "pause_ms_total", "bridge_ms_total", "promoted_bytes")]
    assert figures == [3, 6, 1.5, 3000] and answer["large_objects"]["peak_bytes"] == 70
    assert answer["major_heap"]["after_bytes"] is None and answer["quality"]["loss"]["bad_calls"] == 1
    shown = rig.server.cli("gc", head, "--base", base).stdout
    assert "ran short of work on 1 of 2 instances" in shown and "The base's scanning" in shown
    assert "without threads' labels" in rig.server.cli("gc", rig.profile('tenant="acme"').select, expect=2).stderr


def test_a_scan_shows_without_any_collection(rig):
    rig.run("begin", "scan 3 1 4 0 1 1 1", "end")
    answer = rig.server.get("gc", select=rig.service)
    assert answer["minor"]["count"] is None and answer["scan"]["records"][2]["copied_per_scanned"] == 0.25
    assert "25%" in rig.server.cli("gc", rig.service).stdout


BAD_CALLS = [
    *[f"label {name} x" for name in ["-", "", "9a", "a-b", "n" * 65, "heap", "service", "host", "region"]],
    *[f"heap {name}" for name in ["-", "", "malloc", "h" * 257]],
    *[f"collection {fields}" for fields in ["0 0 1", "3 0 1", "1 0 -", "1 0 -5", "1 0 1 -5", "1 0 1 1 1 -5"]],
    *["scan 1 1 1 0 1 1 1", "end"],
]
BAD_IN_A_HEAP = [
    *[f"record 1 100 {weight}" for weight in ["0", "0.5", "-1", "nan", "inf", "1e30"]],
    *["carve 1 1 1 -5", "move 1 -"],
]


def test_bad_calls_are_counted_and_harm_nothing(rig):
    rig.run(
        *["label tenant acme", *BAD_CALLS, "carve 1 1 5 100", "heap pool", *BAD_IN_A_HEAP, "hold 1 100"],
        *[f"label tenant {'x' * 257}", "hold 2 100", "bad_pointers", "hold 4 100"],
        *[f"label name{i} x" for i in range(8)],
        *["hold 8 100", "clear", *[f"label more{i} -" for i in range(24)], *[f"heap more{i}" for i in range(64)]],
        labels="region=eu",
    )
    # And one each for the long value, the eighth label, the 33rd name and the 65th heap.
    assert rig.loss() == {"bad_calls": len(BAD_CALLS) + len(BAD_IN_A_HEAP) + 8 + 4}
    expected = {'tenant="acme"': 1, 'tenant="[other]"': 2, 'tenant="",name0=""': 4, 'name6="x",name7=""': 8}
    assert {matchers: rig.figure("hold_blocks", matchers) for matchers in expected} == expected
    assert not rig.profile('heap="pool"').rows() and not any(push.HasField("gc") for push in rig.relay.pushes)
    assert "hf_set_label got a name" in rig.profile().instances()[0]["warning"]


def test_every_call_does_nothing_while_the_agent_is_off():
    lines = [*BAD_CALLS, "heap pool", *BAD_IN_A_HEAP, "carve 1 1 5 100", "free 1 1", "free_arena 1", "bad_pointers"]
    lines += ["label tenant acme", "save", "threads", "longer_collection"]
    done = subprocess.run([HOST], input="\n".join(lines) + "\n", env=environment(), capture_output=True, text=True)
    assert (done.returncode, done.stdout, done.stderr) == (0, "ok\n" * len(lines), "")


USER = """
#include <heapfleet.h>
int main(void) {
    hf_collection collection = HF_COLLECTION_INIT;
    hf_scan_progress progress = HF_SCAN_PROGRESS_INIT;
    collection.kind = HF_GC_MINOR;
    hf_report_collection(&collection);
    hf_scan_report(&progress);
    hf_heap_alloc(hf_heap_named("pool"), &progress, &collection, 1);
    /* Programs that have been built depend on these. */
    return !(sizeof collection >= 72 && offsetof(hf_collection, large_after_bytes) == 64 &&
             offsetof(hf_scan_progress, queued_caches) == 56 && sizeof(hf_saved_labels) == 32 &&
             sizeof(hf_named_frame) == 24 && HF_GC_MINOR == 1 && HF_GC_MAJOR == 2);
}
"""


@pytest.mark.parametrize("compiler", ["cc -xc -std=c99", "c++ -xc++ -std=c++11 -Wold-style-cast"])
def test_the_header_is_strict_c_and_cxx(tmp_path, compiler):
    flags = "-Wall -Wextra -Wconversion -pedantic -Werror - -xnone $(pkg-config --cflags --libs heapfleet)"
    env = environment(PKG_CONFIG_PATH=BUILD / "lib/pkgconfig")
    subprocess.run(
        f"{compiler} {flags} && ./a.out", shell=True, input=USER, text=True, cwd=tmp_path, env=env, check=True
    )
