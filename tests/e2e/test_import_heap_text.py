"""The text profiles of gperftools, Go, Java and jemalloc: small ones of our own, and fresh ones from the real tools."""

import math
import os
import re
import shutil
import subprocess

import pytest

from support import ROOT, environment
from support.imports import Imports, seed

LIVE = {"keep_large": 3 << 20, "keep_small": 500 * 128}
ALLOCATED = LIVE | {"churn": 200 * 4096}


@pytest.fixture
def service(module_server):
    return Imports(module_server)


def unsampled(count, size, period=524288):
    return pytest.approx(size / (1 - math.exp(-size / count / period)), abs=1)


def test_gperftools_addresses_become_offsets_from_their_module(service):
    assert service.post(b"Dumping heap profile\n" + seed("legacy/gperftools"))["warning"] is None
    assert service.own() == {"shop+0x120a": 5e9, "shop+0x1250": 4096}
    assert service.own("alloc_objects") == {"shop+0x120a": 8, "shop+0x1250": 30, "[unknown]": 2}
    assert "libc.so.6+0x29d90" in [row["name"] for row in service.get("top", sort="total")["rows"]]


def test_records_that_the_tool_left_out_are_warned_of(service):
    lines = seed("legacy/gperftools").splitlines(True)
    assert "only 5000000000 of the 5000004096 live bytes" in service.post(b"".join(lines[:2] + lines[3:]))["warning"]


def test_heapz_is_unsampled_and_has_no_allocations(service):
    answer = service.post(seed("legacy/heapz"))
    sampled = {"live_bytes": (2 << 20) + 256, "live_objects": 3, "alloc_bytes": None, "alloc_objects": None}
    assert (answer["unscaled"], answer["collections"]) == (sampled, None)
    assert answer["summary"].endswith("live (scaled up from 2.00 MiB sampled)")
    assert service.own() == {"shop+0x401200": unsampled(1, 2 << 20), "libz.so+0x3010": unsampled(2, 256)}
    assert service.total("alloc_bytes") is None
    assert service.server.get("compare", base=service.name, head=service.name)["quality"]["head"]["samples"] == 3
    builds = service.get("symbols/missing")["builds"]
    assert ("/absent/out/shop", "0123456789abcdef") in [(build["path"], build["build_id"]) for build in builds]


def test_go_and_java_name_their_own_frames(module_server):
    go, java = Imports(module_server), Imports(module_server)
    go.post(seed("legacy/go"))
    assert go.own("alloc_bytes") == {"main.(*Cart).grow": 8192, "unknown+0x4b0000": 192}
    java.post(seed("legacy/java"))
    assert java.own() == {"shop.Cart.add": unsampled(2, 4096), "inflate": unsampled(1, 1 << 20)}
    places = [
        (row["file"], row["line"]) for row in go.get("top", by="line")["rows"] + java.get("top", by="line")["rows"]
    ]
    assert {("C:/src/my shop/cart.go", 14), ("Cart.java", 31)} <= set(places)


def test_jemalloc_unsamples_each_record_and_column_apart(service):
    service.post(seed("jemalloc/threads"))
    assert service.own() == {"shop+0x120a": 2 << 32, "shop+0x1250": unsampled(4, 1024)}
    assert service.own("alloc_bytes") == {"shop+0x120a": 3 << 32, "shop+0x1250": unsampled(10, 640)}


def build(path, *flags):
    subprocess.run(
        ["cc", "-O1", "-g", "-fno-omit-frame-pointer", ROOT / "tests/hosts/keeper.c", "-o", path, *flags], check=True
    )
    return path


def profile(program, library, **settings):
    subprocess.run([program], cwd=program.parent, env=environment(LD_PRELOAD=library, **settings), check=True)
    return max(program.parent.glob("*.heap"))


def of_keeper(amounts):
    return {
        name.removeprefix("main."): size for name, size in amounts.items() if name.removeprefix("main.") in ALLOCATED
    }


@pytest.mark.parametrize("flags", [["-no-pie"], ["-fuse-ld=lld"]], ids=["fixed", "lld"])
def test_fresh_gperftools_output_is_named_by_the_command_alone(service, tmp_path, flags):
    path = profile(build(tmp_path / "keeper", *flags), "libtcmalloc.so.4", HEAPPROFILE="run")
    assert service.cli(path).stderr == ""
    assert (of_keeper(service.own()), of_keeper(service.own("alloc_bytes"))) == (LIVE, ALLOCATED)
    assert service.post(path.read_bytes())["duplicate"]
    posted = Imports(service.server)
    posted.post(path.read_bytes())
    assert sum(size for name, size in posted.own().items() if name.startswith("keeper+0x")) == sum(LIVE.values())


def test_fresh_jemalloc_output_agrees_with_jeprof(service, tmp_path):
    settings = "prof:true,prof_final:true,prof_accum:true,lg_prof_sample:10"
    program = build(tmp_path / "keeper")
    path = profile(program, "libjemalloc.so.2", MALLOC_CONF=settings)
    service.cli(path)
    told = subprocess.check_output(["jeprof", "--text", "--show_bytes", "--alloc_space", program, path], text=True)
    theirs = {name: int(size) for size, name in re.findall(r"^ *\d+ +\S+ +\S+ +(\d+) +\S+ (\w+)", told, re.M)}
    assert of_keeper(service.own("alloc_bytes")) == pytest.approx(of_keeper(theirs), abs=2)
    assert service.own()["keep_large"] == LIVE["keep_large"] and len(of_keeper(theirs)) == 3


def test_another_build_never_gives_names(module_server, tmp_path):
    program = build(tmp_path / "keeper")
    path = profile(program, "libtcmalloc.so.4", HEAPPROFILE="run")
    (tmp_path / "kept").mkdir()
    original = shutil.copy(program, tmp_path / "kept")

    def names(*options, warning=""):
        service = Imports(module_server)
        assert warning in service.cli(*options, path).stderr
        return {name for name in service.own() if not re.search(r"\+0x", name)}

    # Each rebuild is written into the old file, and so has its inode.
    program.write_bytes(build(tmp_path / "renamed", "-Dkeep_large=innocent").read_bytes())
    assert names(warning="may have changed since") == set()
    program.write_bytes(build(tmp_path / "shifted", "-DSHIFTED").read_bytes())
    os.utime(path)
    assert names(warning="do not fit its code") == names("--binary", program, warning="do not fit its code") == set()
    os.replace(tmp_path / "renamed", program)
    os.utime(path)
    assert names(warning="nothing shows it to be the file that was loaded") == set()
    assert names("--binary", original) == set(LIVE)


def test_fresh_go_text_has_the_programs_heap(service, tmp_path):
    settings = environment(GOCACHE=tmp_path, GOPROXY="off", GOFLAGS="")
    text = subprocess.check_output(["go", "run", ROOT / "tests/hosts/keeper.go"], env=settings)
    assert service.post(text)["format"] == "legacy"
    assert (of_keeper(service.own()), of_keeper(service.own("alloc_bytes"))) == (LIVE, ALLOCATED)
    assert [size["size"] for size in service.get("sizes")["top_sizes"][:3]] == [1 << 20, 4096, 128]
    assert "cut short" in service.send(text[: text.index(b"\n\n", len(text) // 20) + 1]).text
