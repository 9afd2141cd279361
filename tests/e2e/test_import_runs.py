"""Massif, DHAT and heaptrack files whose figures can be counted by hand, and what is refused."""

import json
import re

import pytest

from support.imports import Imports, seed

G = 1_000_000_000
MASSIF, DHAT, HEAPTRACK = (seed(name).decode() for name in ("massif/trees", "dhat/valgrind", "heaptrack/version-3"))


class Service(Imports):
    def stacks(self, metric):
        return self.own(metric, by="stack")

    def course(self, **parameters):
        answer = self.get("timeline", **parameters)
        return answer["axis"], [(point["x"], point["live_bytes"], point["kind"]) for point in answer["snapshots"]]


@pytest.fixture
def service(module_server):
    return Service(module_server)


def massif(*snapshots):
    """Each is (bytes, kind), a thousand bytes of traffic after the one before."""
    return "time_unit: B\n" + "".join(
        f"snapshot={i}\ntime={1000 * i}\nmem_heap_B={size}\nmem_heap_extra_B=0\nmem_stacks_B=0\nheap_tree={kind}\n"
        + (f"n1: {size} (heap)\n n0: {size} 0x1: site_{i} (a.c:1)\n" if kind != "empty" else "")
        for i, (size, kind) in enumerate(snapshots)
    )


def test_massif_counts_what_is_below_the_threshold_and_lacks_the_rest(service):
    service.post(MASSIF)
    assert service.stacks("peak_bytes") == {
        "main;shop::fill<int>": 5 * G - 1000,
        "shop::fill<int>": 1000,
        "libz.so.1+0x48fb7b9": G,
        "[below threshold]": 100,
    }
    assert service.stacks("live_bytes") == {"[snapshot without a tree]": 700}
    assert "--metric peak_bytes" in service.server.cli("top", service.name).stdout
    assert service.course(axis="bytes") == ("time", [(0, 0, "plain"), (1.5, 6 * G + 100, "peak"), (2, 700, "plain")])
    peak = service.get("timeline")["peak"]
    assert (peak["extra_bytes"], peak["live_objects"], peak["traffic_bytes"]) == (24, None, None)
    assert (peak["functions"][0]["file"], peak["functions"][0]["line"]) == ("my (old) shop.cc", 8)
    assert service.get("flamegraph", snapshot=1.5)["total"] == 6 * G + 100
    assert [service.get("top", metric=name)["total"] for name in ("alloc_bytes", "live_objects")] == [None, None]


def test_many_snapshots_are_thinned_but_keep_the_marked_peak_and_the_highest(service):
    snapshots = [(100 + i % 7, "empty") for i in range(1000)]
    snapshots[333], snapshots[667] = (500, "peak"), (900, "empty")
    assert "that Massif marked (the highest has 900 B)" in service.post(massif(*snapshots))["summary"]
    axis, points = service.course()
    assert (axis, len(points), points[0][0], points[-1][0]) == ("bytes", 100, 0, 999_000)
    assert {(333_000, 500, "peak"), (667_000, 900, "plain")} <= set(points)
    assert max(after[0] - before[0] for before, after in zip(points, points[1:])) <= 40_000
    assert service.stacks("peak_bytes") == {"site_333": 500}


def test_with_no_mark_the_peak_is_the_highest_snapshot(service):
    service.post(massif((1, "empty"), (9, "detailed"), (9, "empty"), (5, "detailed")))
    assert (service.stacks("peak_bytes"), service.stacks("live_bytes")) == ({"site_1": 9}, {"site_3": 5})


@pytest.mark.parametrize("last_bytes, verdict", [(500_000, "no_change"), (800_000, "regression")])
def test_a_snapshot_without_a_tree_is_compared_by_its_total(service, last_bytes, verdict):
    tree = "n2: 500000 (heap)\n n0: 300000 0x1: parse (a.c:1)\n n0: 200000 0x1: store (a.c:2)"
    peak = (900_000, "peak")
    service.post(massif(peak, (500_000, "empty")).replace("empty", "detailed\n" + tree), version="1")
    service.post(massif(peak, (last_bytes, "empty")), version="2")
    answer = service.compare()
    assert (answer["verdict"], answer["per"]) == (verdict, "instance")
    live = [row for row in answer["rows"] if row["metric"] == "live_bytes"]
    assert [(row["name"], row["head"], row["why"], row["stack"]) for row in live] == [("[total]", last_bytes, [], None)]
    assert "no stacks for its live bytes" in answer["reason"]
    refusal = service.server.request("GET", "trend", select=service.name, function="parse")
    assert "only the total" in refusal.json()["detail"]


NAMED, UNNAMED = "0x1: parse (a.c:1)", "0x1: ??? (in /app)"


@pytest.mark.parametrize(
    "base, head, flagged",
    [
        ({UNNAMED: 900}, {NAMED: 900}, set()),
        ({NAMED: 900}, {UNNAMED: 900}, set()),
        ({UNNAMED: 900}, {NAMED: 9000}, {"[total]"}),
        ({NAMED: 900}, {NAMED: 900, UNNAMED: 9000}, {"[app]", "[total]"}),
    ],
)
def test_symbols_on_one_side_make_no_site_new(service, base, head, flagged):
    for version, sites in ("1", base), ("2", head):
        total, nodes = sum(sites.values()), "".join(f"\n n0: {size} {name}" for name, size in sites.items())
        service.post(
            massif((total, "empty")).replace("empty", f"peak\nn{len(sites)}: {total} (heap){nodes}"), version=version
        )
    assert {row["name"] for row in service.compare()["rows"] if row["verdict"] != "no_change"} == flagged
    assert (service.get("trend", function="parse")["releases"][1]["step"] is None) == ("[app]" not in flagged)


def test_massif_tells_of_stacks_in_its_summary(service):
    summary = service.post(massif((5, "peak")).replace("stacks_B=0", "stacks_B=2048"))["summary"]
    assert "up to 2.00 KiB on threads' stacks" in summary


NAMES = {
    "shop::Cart<long>::operator()(int, char const*)": "shop::Cart<long>::operator()",
    "operator()": "operator()",
    "char* shop::operator<< <int>(shop::Cart<int> const&, void (*)(int))": "shop::operator<< <int>",
    "shop::Cart::operator bool() const &": "shop::Cart::operator bool",
    "std::pair<int, char*> shop::call<main::{lambda(int)#1}>(int) [clone .isra.0]": "shop::call<main::{lambda}>",
    "shop::sum() const::{lambda()#2}::operator()() const": "shop::sum::{lambda}::operator()",
    "(anonymous namespace)::hide[abi:cxx11](int)": "(anonymous namespace)::hide",
    "(below main)": "(below main)",
    "parse.constprop.0": "parse",
    "_ZN4shop4fillEi": "shop::fill",
    "<shop::Cart as shop::Fill>::fill::h0123456789abcdef": "<shop::Cart as shop::Fill>::fill",
}


def test_names_are_spelled_as_the_agent_spells_them(service):
    nodes = "".join(f" n0: {i + 1} 0x1: {name} (in /a)\n" for i, name in enumerate(NAMES))
    service.post(massif((66, "empty")).replace("empty", f"peak\nn{len(NAMES)}: 66 (heap)\n{nodes}"))
    assert service.stacks("peak_bytes") == {name: i + 1 for i, name in enumerate(NAMES.values())}


def test_a_header_of_the_programs_own_is_not_taken_for_the_standard_library(service):
    service.post(massif((5, "peak")).replace("a.c", "allocator.h"))
    assert service.stacks("peak_bytes") == {"site_0": 5}


def test_an_export_of_a_sampled_run_comes_back_as_an_estimate(service):
    service.post("desc: heapfleet instance 1, sample_bytes=4096\n" + massif((1_000_000, "peak")))
    answer = service.get("top")
    assert answer["quality"]["sample_bytes"] == 4096 and answer["low"] < answer["total"] == 1_000_000 < answer["high"]


def as_version_1(text):
    for new, old in {"pps": "aps", "tg": "mi", "te": "ei", "eb": "fb", "ebk": "fbk"}.items():
        text = text.replace(f'"{new}"', f'"{old}"')
    return text.replace(":2\n", ":1\n").replace('"mode":"heap","bklt":true,"tu":"instrs",', "")


@pytest.mark.parametrize("text", [DHAT, as_version_1(DHAT)], ids=["2", "1"])
def test_dhat_gives_every_metric(service, text):
    service.post(text)
    site = "main;shop::fill<int>"
    assert service.stacks("alloc_bytes") == {site: 6 * G, "[unknown]": 100}
    assert service.stacks("alloc_objects") == {site: 6, "[unknown]": 10}
    assert service.stacks("peak_bytes") == {site: 5 * G, "[unknown]": 10}
    assert service.stacks("live_bytes") == {site: G}
    assert service.course() == ("instructions", [(0, 0, "plain"), (600, 5 * G + 10, "peak"), (900, G, "detailed")])
    assert service.get("timeline")["peak"]["age_seconds"] is None
    assert [service.get("sizes")["bytes"], service.get("lifetimes")["freed"]] == [None, None]


def test_dhat_gives_the_sizes_that_are_sure(service):
    points = [(7000, 1, None), (600, 3, [5, -198, 0, 1]), (900, 3, None), (600, 2, [-500, 0])]
    profile = json.loads(DHAT)
    profile["pps"] = [
        profile["pps"][1] | {"tb": size, "tbk": blocks} | ({"acc": accesses} if accesses else {})
        for size, blocks, accesses in points
    ]
    service.post(json.dumps(profile))
    sizes = service.get("sizes")
    ranked = [(row["size"], row["bytes"], row["certain"]) for row in sizes["top_sizes"]]
    assert (ranked, sizes["unsized_bytes"]) == ([(7000, 7000, True), (200, 600, False)], 1500)


def test_dhat_rs_has_a_clock_and_its_allocator_is_no_site(service):
    service.post(seed("dhat/rust"))
    row = service.get("top", by="line")["rows"][0]
    assert (row["name"], row["self"]) == ("shop::fill src\\main.rs:8", 32)
    assert service.course() == ("time", [(0, 0, "plain"), (0.0015, 32, "peak"), (0.002, 32, "detailed")])


UNSIZED = re.sub(r"(?m)^s \w+", "s", HEAPTRACK)
VERSIONS = [seed("heaptrack/version-0"), UNSIZED.replace("10400 3", "10200"), UNSIZED.replace("10400 3", "10100 2")]


@pytest.mark.parametrize("version", range(4))
def test_each_version_of_heaptrack_is_replayed(service, version):
    service.post([*VERSIONS, HEAPTRACK.replace("./shop\nI", "./shop 'two\n+ lines'\nI")][version])
    big, site = 1 << 32, ("main;" if version else "") + "shop::fill<int>"
    assert service.stacks("alloc_objects") == {site: 2, f"{site};shop+0x7f00": 2, "[unknown]": 1}
    assert service.stacks("peak_bytes") == {site: 2 * big, f"{site};shop+0x7f00": 16}
    assert service.stacks("live_bytes") == {site: big, f"{site};shop+0x7f00": 32, "[unknown]": 8}
    assert {row["size"]: row["bytes"] for row in service.get("sizes")["top_sizes"]} == {big: 2 * big, 16: 32, 8: 8}
    levels = [(0, 0), (0, 2 * big + 16), (0.01, 2 * big + 16), (0.02, big + 40)]
    assert [point[:2] for point in service.course()[1]] == levels
    assert service.course(axis="bytes")[1][-1] == (3 * big + 40, big + 40, "detailed")


@pytest.mark.parametrize("text", [MASSIF, DHAT, HEAPTRACK], ids=["massif", "dhat", "heaptrack"])
def test_a_file_counts_once_however_it_was_saved(service, text):
    service.post(text)
    copies = ["\ufeff" + text.replace("\n", "\r\n\r\n"), "$ run {it}\nv 1\n==7== done; 5\n" + text.rstrip()]
    if text is DHAT:
        copies.append(json.dumps(json.loads(text), sort_keys=True, indent=1))
    for copy in copies:
        assert service.post(copy)["duplicate"]


REFUSED = {
    "line 22: the file is cut short; expected a node": seed("massif/bad-cut"),
    "line 26: a node's label is not whole": MASSIF.partition("massif's threshold (1.00%)\n#")[0],
    "line 30: the file is cut short; expected mem_heap_B=": MASSIF.partition("mem_heap_B=700")[0],
    "line 24: the nodes hold more bytes than their parent": MASSIF.replace("n0: 1000 ", "n0: 1001 "),
    "line 16: mem_heap_B= needs a whole number": MASSIF.replace("B=6000000100", "B=-6"),
    "its heap shrinks, but the peak snapshot is missing": "desc: (none)\n" + massif((9, "detailed"), (5, "empty")),
    "a report of ms_print": "---\nCommand: ./a\nMassif arguments:   (none)\n",
    "text in UTF-16": MASSIF.encode("utf-16"),
    "line 35: a second profile begins": MASSIF * 2,
    "report of --xtree-memory": MASSIF.replace("(heap alloc", "curB : "),
    "over 4096 levels deep": massif((1, "empty")).replace("empty", "peak" + "\nn1: 1 0x1: f (a.c:1)" * 5000),
    'line 1: DHAT\'s mode "copy"': seed("dhat/bad-copy"),
    "line 8: the file is cut short": DHAT.partition("[root]")[0],
    "line 5: `tb` has -100": DHAT.replace(":100,", ":-100,"),
    "line 5: a program point has no `gb`": DHAT.replace('"gb":10,', ""),
    "line 4: `fs` has frame 4": DHAT.replace("[1,2,3]", "[4]"),
    "line 4: each of `fs` must be a number": DHAT.replace("[1,2,3]", "[[1]]"),
    "over 16 levels deep": DHAT.replace('"tl":1', '"tl":' + "[" * 99),
    "line 14: it is not JSON": DHAT * 2,
    "line 2: this is a raw recording": seed("heaptrack/bad-raw"),
    "line 24: the file is cut short": HEAPTRACK.partition("# strings")[0],
    "line 20: it frees a block that is not allocated": HEAPTRACK.replace("- 0", "- 2"),
    "line 11: trace 2 has not been defined": HEAPTRACK.replace("t 2 1", "t 2 2"),
    "line 22: allocation 3 has not been defined": HEAPTRACK.replace("+ 2", "+ 3"),
    "format version 4 is unknown": HEAPTRACK.replace("10400 3", "20000 4"),
}


def test_a_refusal_names_its_cause_and_place_and_stores_nothing(service):
    for cause, content in REFUSED.items():
        assert cause in service.send(content).json()["detail"]
    assert service.get("instances")["instances"] == []
