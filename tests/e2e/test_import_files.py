"""What every import shares: packing, refusals, large files, the API and the command, and the views of imports."""

import gzip
import os
import pty
import subprocess
import time

import pytest

from support import HEAPFLEET, environment
from support.imports import Imports, seed
from support.relay import Relay
from support.wire import Instance, Row

STACKS = "main;parse 5000000000\nmain;serve 24\n"
HOUR_AGO = int(time.time()) - 3600


@pytest.fixture
def service(module_server):
    return Imports(module_server)


def zstd(content):
    return subprocess.run(["zstd", "-c"], input=content, capture_output=True, check=True).stdout


def test_a_file_counts_once_however_it_is_packed_saved_or_sent(service):
    first = service.post(STACKS, metric="live_bytes", labels="a=1,b=2")
    assert (first["format"], first["duplicate"]) == ("folded", False)
    plain = STACKS.encode()
    copies = [
        gzip.compress(plain),
        gzip.compress(plain[:9]) + gzip.compress(plain[9:]) + bytes(100),
        zstd(plain[:9]) + zstd(plain[9:]),
        b"\x50\x2a\x4d\x18\1\0\0\0x" + zstd(gzip.compress(plain)),
        "\ufeff" + STACKS.replace("\n", " \r\n\r\n"),
        "Heap of the shop\n# size 12\n" + STACKS.replace("\n", "\r").rstrip(),
        "main;serve; 20\nmain;parse\t5e9\nmain;serve 4\n",
    ]
    for copy in copies:
        again = service.post(copy, metric="inuse_space", labels="b=2, a=1", time="now-1h")
        assert (again["instance"], again["duplicate"]) == (first["instance"], True), copy
    assert service.post(copies[0], headers={"Content-Encoding": "gzip"}, metric="live_bytes", labels="a=1,b=2")[
        "duplicate"
    ]
    assert "already imported" in service.cli("--metric", "live_bytes", "--labels", "a=1,b=2", "-", input=STACKS).stdout
    assert service.own(at="last") == {"parse": 5_000_000_000, "serve": 24}


def test_folded_stacks_give_their_metric_and_no_other(service):
    service.post(seed("folded/stacks"), metric="alloc_objects")
    assert service.own("alloc_objects") == {
        "operator new (unsigned long)": 5e9,
        "grow": 4096,
        "main": 1500,
        "[unknown]": 64,
    }
    top = service.get("top", metric="alloc_objects", by="line", function="parse")
    assert ("parse.c", 12) in [(row["file"], row["line"]) for row in top["rows"]]
    assert top["rows"][0]["self_bytes"] is None
    assert {service.total(other) for other in ("alloc_bytes", "live_bytes", "live_objects", "peak_bytes")} == {None}


def test_a_refusal_names_its_cause_and_place_and_stores_nothing(service):
    packed, live = gzip.compress(STACKS.encode() * 9000), {"metric": "live_bytes"}
    gperftools, jemalloc, java = seed("legacy/gperftools"), seed("jemalloc/threads"), seed("legacy/java")
    refusals = [
        (b"", {}, "it is empty"),
        ("Dear reader,\nhello.\n", live, "its format is none that can be imported"),
        (STACKS, {}, "folded stacks do not say what they count"),
        (STACKS + "main;ser", live, "line 3: it does not end with a plain number"),
        (STACKS + "main;a 1,024\n", live, "line 3: it does not end with a plain number"),
        (STACKS + "main;a -5\n", live, "line 3: a value is negative"),
        (STACKS + "main;a 1e19\n", live, "line 3: a value is too large"),
        (STACKS + "main;\0 1\n", live, "line 3: it holds a NUL"),
        (STACKS + "x" * (17 << 20), live, "line 3 is over 16 MiB long"),
        ("a;b 1 2\na;c 3 4\n", live, "every line ends with two numbers"),
        (packed[:-20], live, f"byte {len(packed) - 20}: its gzip data is cut short"),
        (packed[:-8] + bytes(8), live, "its gzip data is damaged"),
        (zstd(STACKS.encode())[:-2], live, "its zstd data is cut short"),
        (zstd(gzip.compress(b"")) + zstd(bytes(1 << 24)) * 20, {}, "unpacks to over 256 MiB"),
        (bytes(8) + b"\3" + bytes(31), {}, "a CPU profile of gperftools"),
        ("goroutine profile: total 4\n1 @ 0x1 0x2\n", {}, "a profile of goroutines"),
        ("--- contentionz 1 ---\nformat = java\n", {"format": "legacy"}, "a profile of lock contention"),
        (jemalloc, {"format": "legacy"}, "its format seems to be jemalloc, not legacy"),
        (seed("legacy/bad-cut"), {}, "line 2: it is cut short: its records hold only 5000000000 of the 5000004096"),
        (gperftools[:170], {}, "line 3: it is not a record"),
        (gperftools[:-300], {}, "the memory map is not whole"),
        (gperftools * 2, {}, "line 13: a second profile begins"),
        (gperftools.replace(b"heapprofile", b"heap_v9"), {}, "line 1: the header names no kind"),
        (seed("jemalloc/bad-cut"), {}, "line 7: it is cut short before MAPPED_LIBRARIES"),
        (jemalloc.replace(b"  t*: 4:", b"  t1: 4:"), {}, 'line 9: the stack above it has no "t*:" line'),
        (java[: java.rindex(b" 0x")], {}, "cut short before the name of frame 0x3"),
        (STACKS, {"metric": "cpu"}, "the metric must be alloc_bytes"),
        (STACKS, {"format": "xml"}, 'there is no format "xml"'),
        (STACKS, live | {"service": None}, "`service`"),
        (STACKS, live | {"time": "now+1d"}, "in the future"),
        (STACKS, live | {"labels": "eu"}, "not NAME=VALUE"),
    ]
    for content, parameters, cause in refusals:
        response = service.send(content, **parameters)
        assert response.status == 400 and cause in response.json().get("detail"), (cause, response.text)
    assert service.send(STACKS, {"Content-Type": "multipart/form-data; boundary=x"}).status == 415
    assert service.send(b"", {"Content-Length": str(3 << 30)}).status == 413
    assert service.get("instances")["instances"] == []


def test_a_file_past_the_limit_is_refused_unread(service, tmp_path):
    with (tmp_path / "huge").open("wb") as sparse:
        sparse.truncate(3 << 30)
    assert "larger than the limit of 2 GiB" in service.cli(tmp_path / "huge", expect=2).stderr


def test_a_deep_stack_keeps_its_inner_frames_and_a_long_name_its_start(service):
    service.post(";".join(f"f{n}" for n in range(30_000)) + " 7\nmain;" + "é" * 3000 + " 9\n", metric="live_bytes")
    assert service.own() == {"f29999": 7, "é" * 2048: 9}
    assert service.get("top")["quality"]["loss"]["truncated_stacks"] == 1


MANY = 45_000


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    """More stacks and rows than one part takes."""
    path = tmp_path_factory.mktemp("large") / "large.folded"
    path.write_text("".join(f"main;handler_{n // 300};stage_{n % 300};leaf_{n % 7} {n + 1}\n" for n in range(MANY)))
    return path


def test_a_large_file_counts_whole_or_not_at_all(service, large):
    with Relay(service.server) as relay:
        relay.fault = lambda push: (500, b"") if push.live.stacks and relay.pushes[-1].live.stacks else None
        command = [HEAPFLEET, "import", "--server", relay.url, "--service", service.name, "--metric", "live_bytes"]
        assert subprocess.run([*command, large], env=environment(), capture_output=True).returncode == 2
    assert service.get("instances")["instances"] == []
    assert not service.post(large.read_bytes(), metric="live_bytes")["duplicate"]
    assert service.post(b"".join(reversed(large.read_bytes().splitlines(True))), metric="live_bytes")["duplicate"]
    assert service.own() == {f"leaf_{k}": sum(range(k + 1, MANY + 1, 7)) for k in range(7)}


def test_progress_shows_on_a_terminal_only(service, large):
    assert service.cli("--metric", "alloc_bytes", large).stderr == ""
    assert service.total("alloc_bytes") == MANY * (MANY + 1) // 2
    ours, theirs = pty.openpty()
    command = [HEAPFLEET, "import", "--server", service.server.url, "--service", service.name, large]
    subprocess.run([*command, "--metric", "alloc_bytes"], env=environment(), stderr=theirs, check=True)
    shown = os.read(ours, 1 << 16).decode()
    os.close(ours), os.close(theirs)
    assert shown.startswith("large.folded: read ") and "% of 1." in shown and shown.endswith("  \r")


def test_the_newest_file_of_each_label_set_is_the_live_heap(service):
    for minutes, host, size in [(30, "a", 300), (0, "a", 100), (10, "b", 20), (20, "a", 200)]:
        service.post(f"main;f {size}", metric="live_bytes", labels=f"host={host}", time=HOUR_AGO + 60 * minutes)
    service.post("main;f 5", metric="alloc_bytes", labels="host=a")
    assert (service.total(), service.total(at="last"), service.total(to=HOUR_AGO + 1500)) == (320, 620, 220)
    assert service.total(at="mean", to=HOUR_AGO + 2400) == pytest.approx((100 + 120 + 220 + 320) / 4, abs=0.01)
    assert [value for _, value in service.get("series", step=60)["series"][0]["points"]] == [100, 120, 220, 320]
    assert service.get("flamegraph")["total"] == 320
    assert service.get("services")["services"][0]["instances"] == 5
    rates = service.get("series", metric="alloc_bytes")
    assert rates["series"] == [] and "no duration" in rates["note"]

    Instance(service.server, service.name, "1").push(live=[Row("main;g", 100, 10)], final=True)
    service.post("main;f 400", metric="live_bytes", labels="host=a")
    assert service.own() == {"f": 420, "g": 1000}


def test_an_import_has_its_time_and_no_pid_or_age(service):
    service.cli("--metric", "live_bytes", "--time", "2021-03-04T05:06:07Z", "-", input=STACKS)
    (listed,) = service.get("instances")["instances"]
    assert [listed[key] for key in ("state", "last_seen", "pid", "age_seconds")] == ["imported", 1614834367, None, None]
    row = service.server.cli("instances", service.name).stdout.splitlines()[1]
    assert row.split()[2:] == ["unknown", "imported", "4.66", "GiB"]


@pytest.mark.parametrize("metric", ["live_bytes", "live_objects", "peak_bytes"])
def test_files_with_one_level_are_compared_by_it(service, metric):
    service.post("main;cache 1000000\nmain;parse 3000000", metric=metric, version="1")
    service.post("main;cache 2000000\nmain;parse 3000000", metric=metric, version="2")
    answer = service.compare()
    assert (answer["verdict"], {row["metric"] for row in answer["rows"]}) == ("regression", {metric})
    assert [answer["rows"][0][key] for key in ("name", "base", "head", "change")] == ["cache", 1e6, 2e6, 1]
    assert "do not all tell allocated bytes" in answer["reason"] and "_" not in answer["reason"]
    trend = service.get("trend")
    assert trend["metric"] == metric
    assert [release["value"] for release in trend["releases"]] == [4e6, 5e6]


def test_counts_with_no_duration_are_judged_only_per_something(service):
    for version, allocated in ("1", 10), ("2", 30):
        counts = f"4: 4096 [{allocated}: {1024 * allocated}] @"
        service.post(f"heap profile: {counts} heap/2\n{counts} 0x1\n#\t0x0\tmain.f+0x1\tf.go:1\n", version=version)
    usual = service.compare()
    assert (usual["verdict"], {row["metric"] for row in usual["rows"]}) == ("no_change", {"live_bytes"})
    assert "allocations are not judged" in usual["reason"]
    assert service.compare(metric="alloc_bytes")["verdict"] == "inconclusive"
    told = service.compare(per="instance")
    assert (told["verdict"], told["rows"][0]["name"], told["rows"][0]["change"]) == ("regression", "main.f", 2)
    assert [(c["min"], c["max"], c["objects"]) for c in service.get("sizes")["classes"]] == [(897, 1024, 40)]


def test_releases_go_by_when_their_files_were_taken_however_long_they_ran(service):
    for version, length_ms in ("1", 1000), ("2", 60_000):
        heap = "mem_heap_B=8\nmem_heap_extra_B=0\nmem_stacks_B=0\nheap_tree=empty\n"
        snapshots = (f"snapshot={n}\ntime={n * length_ms}\n{heap}" for n in (0, 1))
        service.post("desc: (none)\ncmd: app\ntime_unit: ms\n" + "".join(snapshots), version=version)
    assert service.get("services")["services"][0]["versions"] == ["1", "2"]
    assert [release["version"] for release in service.get("trend", metric="live_bytes")["releases"]] == ["1", "2"]


def test_a_view_that_a_file_cannot_fill_says_what_the_file_has(service):
    service.post("main;f 5", metric="alloc_objects", version="1")
    service.post("main;f 5", metric="peak_bytes", version="2")
    assert service.get("top")["note"].endswith("tell no live_bytes, only alloc_objects, peak_bytes")
    sides = (f'{service.name}{{version="{version}"}}' for version in "12")
    refusal = service.server.cli("compare", *sides, expect=2).stderr
    assert "the base tells only allocations, and the head only peak bytes" in refusal


def test_advice_on_sampled_files_is_within_reason_and_not_about_the_agent(service):
    for version in "12":
        service.post(
            "heap_v2/524288\n t*: 2: 64 [0: 0]\n@ 0x1\n t*: 2: 64 [0: 0]\nMAPPED_LIBRARIES:\n", version=version
        )
    advice = service.compare()["more_data"]["text"]
    assert advice.startswith("This data cannot tell") and not any(map(str.isdigit, advice))
    assert "4 samples; a smaller sampling period" in service.server.cli("top", service.name).stderr
    assert "sample" not in service.server.cli("memory", service.name).stderr
    assert "an imported file is one reading" in service.get("leaks")["note"]
