"""Importing pprof: real files of Go, and made ones for what Go does not write."""

import gzip
import re
import subprocess
import time

import pytest

from support import cli, pprof
from support.profiles import Profile
from support.wire import Instance, Row

METRICS = "alloc_objects", "alloc_bytes", "live_objects", "live_bytes"
MIB = 1 << 20


@pytest.fixture
def load(module_server, tmp_path, request):
    """Imports a profile under a service of its own, and gives its Profile; `said` has the command's output."""

    def run(content, *options, service=None, expect=0):
        service = service or f"{request.node.originalname}-{time.monotonic_ns()}"
        path = tmp_path / "profile"
        path.write_bytes(content if isinstance(content, bytes) else content.SerializeToString())
        done = module_server.cli("import", "--service", service, *options, path, expect=expect)
        profile = Profile(module_server, service)
        profile.said = done.stdout + done.stderr
        return profile

    return run


def totals(profile):
    return [profile.top(metric)["total"] for metric in METRICS]


def test_an_exact_go_profile_has_the_programs_figures(load, module_server):
    data = pprof.from_go()["exact-3"]
    profile = load(data)
    assert totals(profile) == pprof.column_sums(pprof.parse(data))
    allocated, live = profile.rows(), profile.rows("live_bytes")
    assert (allocated["main.churn"]["self"], allocated["main.keep"]["total"]) == (150 * 8192, 300 * 1024)
    assert (live["main.block"]["self"], live["main.keep"]["self"]) == (300 * 1024, 0), "block is inlined into keep"
    assert live["main.keep"]["low"] == live["main.keep"]["high"] == 300 * 1024
    sizes = module_server.get("sizes", select=profile.select, function="main.churn")
    assert [(each["max"], each["objects"]) for each in sizes["classes"]] == [(8192, 150)]
    assert module_server.get("sizes", select=profile.select)["top_sizes"][0]["error"] == 0
    assert profile.top()["from"] == pytest.approx(pprof.parse(data).time_nanos / 1e9, abs=0.01)
    assert "already imported" in load(gzip.decompress(data), service=profile.select).said


def test_a_sampled_profile_has_the_interval_of_its_period(load):
    bulk = load(pprof.from_go()["sampled"]).rows("live_bytes")["main.bulk"]
    deviation = (bulk["self"] * 512 * 1024) ** 0.5
    assert bulk["high"] - bulk["low"] == pytest.approx(2 * 1.96 * deviation, rel=0.1)
    assert abs(bulk["self"] - 64 * MIB) < 6 * deviation


def test_gos_difference_gives_a_rate_and_no_level(load):
    data = pprof.from_go()["seconds"]
    given = pprof.parse(data)
    profile = load(data)
    assert totals(profile) == pprof.column_sums(given)[:2] + [None, None]
    assert "in-use values are changes" in profile.said
    assert profile.top()["from"] == pytest.approx((given.time_nanos - given.duration_nanos) / 1e9, abs=0.01)

    for sample in given.sample:
        sample.value[2:] = [max(value, 0) for value in sample.value[2:]]
    assert totals(load(given))[2:] == [None, None], "also when nothing shrank"
    given.sample[0].value[3] = given.sample[0].value[1] + 1
    assert totals(load(given)) == pprof.column_sums(given), "a block from before the span shows that they are levels"


def test_deltas_are_compared_per_second(load, module_server):
    for version, seconds in ("1", 10), ("2", 40):
        for copy in range(3):
            made = pprof.make([("main;f", [seconds * MIB, seconds << 30])], "alloc-samples/count alloc-space/bytes")
            made.period, made.duration_nanos = MIB, seconds * 10**9
            load(made, "--version", version, "--labels", f"copy={copy}", service="rates")
    answer = module_server.get("compare", base='rates{version="1"}', head='rates{version="2"}')
    assert (answer["per"], answer["verdict"]) == ("second", "no_change")


@pytest.mark.parametrize(
    "types, options, expected",
    [
        ("objects/count space/bytes", [], [None, None, 3, 5 << 32]),
        ("objects/count space/bytes", ["--metric", "alloc_bytes"], [3, 5 << 32, None, None]),
        ("Inuse-Objects/count inuse-space/kilobytes", [], [None, None, 3, 5 << 42]),
        ("cpu-time/nanoseconds alloc-size/bytes", [], [None, 5 << 32, None, None]),
    ],
)
def test_sample_types_by_their_other_names(load, types, options, expected):
    assert totals(load(pprof.make([("main;f", [2, 4 << 32]), ("", [1, 1 << 32])], types), *options)) == expected


def test_names_labels_and_bare_addresses(load, module_server):
    made = pprof.make(
        [
            ("main;_ZN4shop4Cart3addEi", [1, 10, 1, 10], {"queue.name": "slow", "version": "x", "bytes": 10}),
            ("main;shop::Cart::add(int) const", [1, 20, 1, 20]),
            (";".join(f"f{n}" for n in range(300)), [1, 40, 1, 40]),
        ]
    )
    path = pprof.text_index(made, "/lib/libz.so")
    made.mapping.add(id=7, memory_start=0x7F0000, memory_limit=0x7F9000, file_offset=0x3000, filename=path)
    made.location.add(id=1 << 40, mapping_id=7, address=0x7F0123)
    made.sample.add(location_id=[1 << 40], value=[1, 80, 1, 80])
    profile = load(made)
    selves = {name: row["self"] for name, row in profile.rows().items() if row["self"]}
    assert selves == {"shop::Cart::add": 30, "f299": 40, "libz.so+0x3123": 80}
    assert module_server.get("top", select=f'{profile.select}{{queue_name="slow"}}')["total"] == 10


@pytest.mark.parametrize("linking", ["-no-pie", "-fuse-ld=lld"])
def test_a_later_upload_of_symbols_names_a_bare_address(load, module_server, tmp_path, linking):
    """With either option, the code's offsets in the file differ from its addresses."""
    program, build_id = tmp_path / "app", linking.ljust(20).encode().hex()
    source = "void *malloc(unsigned long); void *grab(void) { return malloc(8); } int main(void) { return !grab(); }"
    command = ["cc", "-xc", "-g", linking, f"-Wl,--build-id=0x{build_id}", "-", "-o", program]
    subprocess.run(command, input=source, text=True, check=True)
    offset = int(re.search(r"<grab> \(File Offset: (\w+)\):", subprocess.getoutput(f"objdump -dF {program}"))[1], 16)
    made = pprof.make([("", [1, 8, 1, 8])])
    names = {"filename": pprof.text_index(made, "/srv/app"), "build_id": pprof.text_index(made, build_id)}
    made.mapping.add(id=1, memory_start=0x555000, memory_limit=0x559000, file_offset=offset & ~0xFFF, **names)
    made.location.add(id=1, mapping_id=1, address=0x555000 + offset % 0x1000)
    made.sample[0].location_id.append(1)
    profile = load(made)
    assert list(profile.rows()) == [f"app+{offset:#x}"]
    cli("symbols", "upload", "--server", module_server.url, program)
    assert list(profile.rows()) == ["grab"]


@pytest.mark.parametrize("source", ["agent", "go"])
def test_an_export_imports_as_it_was(load, module_server, source):
    if source == "go":
        original = load(pprof.from_go()["exact-2"])
    else:
        rows = [
            Row("main@main.c:3;serve@serve.c:9|parse@parse.c:12", 100, 5000),
            Row("main@main.c:3;0x1a2b", 1 << 20, 5000, labels=(("queue", "slow"),)),
            Row("main@main.c:4;std::map<int, int>::operator()", 48, 7000),
        ]
        Instance(module_server, "exported", sample_bytes=4096).push(allocated=rows, live=rows[:2])
        original = Profile(module_server, "exported")

    def export(profile):
        return module_server.request("GET", "export", select=profile.select, format="pprof").body

    copy = load(export(original))
    for metric in METRICS:
        ours, theirs = (each.rows(metric, by="stack") for each in (original, copy))
        assert {name: row["total"] for name, row in ours.items()} == {
            name: row["total"] for name, row in theirs.items()
        }
    assert copy.top()["high"] == pytest.approx(original.top()["high"], rel=1e-6)
    assert copy.rows(by="line").keys() == original.rows(by="line").keys()
    before, after = (module_server.get("sizes", select=each.select)["classes"] for each in (original, copy))
    assert [(each["max"], each["bytes"]) for each in before] == [(each["max"], each["bytes"]) for each in after]
    before, after = (pprof.parse(export(each)) for each in (original, copy))
    assert {each.address for each in before.location} == {each.address for each in after.location}
    assert {each.memory_limit for each in before.mapping} == {each.memory_limit for each in after.mapping}
    if source == "agent":
        assert module_server.get("top", select=copy.select + '{queue="slow"}')["total"] == 5000 * MIB


def spoil(change):
    made = pprof.make([("main;f", [1, 10, 1, 10]), ("main;g", [1, 10, 1, 10])])
    change(made)
    return made


@pytest.mark.parametrize(
    "make, complaint",
    [
        (lambda: pprof.from_go()["cpu"], "a CPU profile, not a heap profile: its sample types are samples/count, cpu/"),
        (lambda: pprof.from_go()["goroutine"], "not a heap profile: its sample types are goroutine/count"),
        (lambda: pprof.from_go()["exact-1"][:-200], "cut short"),
        (lambda: gzip.decompress(pprof.from_go()["exact-1"])[:-3], "cut short: it ends at byte"),
        (lambda: spoil(lambda p: p.string_table.pop()), "function 3 refers to string 10, but there are only 10"),
        (lambda: spoil(lambda p: p.location.pop()), "sample 2, at byte 36: frame 1 refers to location 3, which"),
        (lambda: spoil(lambda p: p.function.pop()), "location 3 refers to function 3, which the file does not"),
        (lambda: spoil(lambda p: p.location.add(id=2)), "two locations have the id 2"),
        (lambda: spoil(lambda p: p.sample[1].value.pop()), "it has 3 values for 4 sample types"),
        (lambda: spoil(lambda p: p.sample.add(value=[-1, -9, 0, 0])), "sample 3 has a negative value"),
        (lambda: spoil(lambda p: p.sample.add(value=[1, 1 << 62, 0, 0])), "too large"),
    ],
)
def test_a_bad_file_gets_its_cause_and_stores_nothing(load, make, complaint):
    profile = load(make(), expect=2)
    assert complaint in profile.said
    assert profile.instances() == []


def test_samples_beyond_what_memory_holds_are_all_counted(load):
    made = pprof.make([(";".join(f"f{n}" for n in range(100)), [1, 64, 1, 64])])
    one = pprof.Profile(sample=made.sample).SerializeToString()
    count = 17 * MIB // len(one)
    assert load(one * count + made.SerializeToString()).top()["total"] == 64 * (count + 1)
