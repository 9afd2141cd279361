"""Stripped programs get their names from files that are uploaded, before or after the profiles."""

import json
import re
import shutil
import socket

import pytest

from support import cli, wait_until
from support.builds import BYTES, SOURCE, Build, build_id_of, shared_by_dwz, tool
from support.server import Server
from support.wire import Instance, Row


@pytest.fixture
def server(module_server):
    return module_server


@pytest.fixture
def build(tmp_path):
    return Build(tmp_path)


def upload(server, *paths):
    return json.loads(server.cli("symbols", "upload", "--json", *paths).stdout)["files"]


def post(server, body, status=200, **headers):
    response = server.request("POST", "symbols", body, headers)
    assert response.status == status, response.text
    return response.json()


def push_offsets(instance, build, offsets, count=1, in_file=False):
    rows = [Row(";".join(map(hex, offsets)), 4096, count)]
    push = instance.message(allocated=rows, live=rows)
    if push.stacks.module_paths:
        push.stacks.module_build_ids[0] = bytes.fromhex(build.id)
        push.stacks.module_file_offsets.append(in_file)
    instance.send(push)


def return_from_xmalloc(build):
    """As objdump has it: the address after the call, and that address's offset in the file."""
    listing = tool("objdump", "-dF", "--disassemble=restock", build.whole)
    start, offset = (int(n, 16) for n in re.search(r"(\w+) <restock> \(File Offset: (\w+)\):", listing).groups())
    address = int(re.search(r"<xmalloc>.*\n *(\w+):", listing)[1], 16)
    return address, address - start + offset


def test_an_old_profile_gains_its_names_in_every_answer_and_keeps_them(server, agent, build):
    build.profile(agent, server)
    build.profile(agent, server, "twice", version="2")
    selected = {"select": build.service, "metric": "alloc_bytes"}
    sides = {"base": build.service + '{version="1"}', "head": build.service + '{version="2"}'}
    questions = [
        ("top", selected),
        ("flamegraph", selected),
        ("compare", sides),
        ("timeline", {"select": build.service}),
        ("export", {"select": build.service, "format": "massif"}),
    ]

    def answers_that_name_it():
        return [
            path for path, parameters in questions if "fill_shelf" in server.request("GET", path, **parameters).text
        ]

    assert answers_that_name_it() == []
    assert re.fullmatch(r"warehouse\+0x\w+", build.frames(server)[0][0])
    weights = {"self": 3 * BYTES, "total": 3 * BYTES}
    assert build.missing(server).items() >= ({"module": "warehouse", "path": str(build.stripped)} | weights).items()
    listed = server.cli("symbols", "missing", build.service).stdout
    assert re.search(rf"100% +293 KiB +293 KiB +{build.id} +{build.stripped}", listed)

    said = server.cli("symbols", "upload", build.debug).stdout
    assert said == f"{build.id}  {build.debug}: functions, lines and inlined calls\n"
    server.restart()
    assert answers_that_name_it() == [path for path, _ in questions]
    assert build.frames(server) == build.marked_frames()
    assert server.get("top", wrappers="off", **selected)["rows"][0]["name"] == "xmalloc"
    assert server.get("top", **selected)["quality"]["unnamed_share"] == 0
    assert not build.missing(server)


def test_a_leak_is_named(server, build):
    instance, (address, _) = Instance(server, build.service), return_from_xmalloc(build)
    for step in range(1, 31):
        push_offsets(instance, build, [address], 1000 * step)
    upload(server, build.debug)
    assert [suspect["name"] for suspect in server.get("leaks", select=build.service)["suspects"]] == ["fill_shelf"]


@pytest.mark.parametrize(
    "command",
    ["gcc -O2 -flto -gz -no-pie", "clang -O2", "clang -O2 -flto=thin -fuse-ld=lld", "rustc -O"],
    ids=["gcc-lto", "clang", "clang-lto", "rust"],
)
def test_an_upload_made_beforehand_gives_the_inlined_frames(server, agent, tmp_path, command):
    build = Build(tmp_path, *command.split(), source=SOURCE.with_suffix(".rs" if "rustc" in command else ".c"))
    upload(server, build.whole)
    build.profile(agent, server)
    assert build.frames(server) == build.marked_frames()


def test_a_poorer_file_neither_blocks_nor_replaces_a_better_one(server, agent, build, tmp_path):
    functions = tmp_path / "functions"
    tool("strip", "--strip-debug", build.whole, "-o", functions)
    build.profile(agent, server)
    assert upload(server, build.stripped)[0]["gives"] == build.missing(server)["has"] == "exports"
    upload(server, functions)
    assert build.frames(server)[:2] == [("restock", None, None), ("main", None, None)]
    files = upload(server, build.debug, functions, build.stripped, build.whole)
    assert [file["used"] for file in files] == [True, False, False, False]
    assert build.frames(server) == build.marked_frames()


def test_names_from_the_hosts_symbol_table_gain_lines_and_inlined_frames(server, agent, build):
    tool("strip", "--strip-debug", build.whole, "-o", build.stripped)
    build.profile(agent, server)
    assert build.frames(server)[0] == ("restock", None, None)
    upload(server, build.debug)
    assert build.frames(server) == build.marked_frames()


def test_another_build_of_the_same_code_is_not_used_even_if_a_debuglink_names_it(server, agent, build, tmp_path):
    other = shutil.copy(Build(tmp_path / "other").debug, build.stripped.parent)
    tool("objcopy", f"--add-gnu-debuglink={other}", build.stripped)
    build.profile(agent, server)
    assert len(upload(server, build.stripped)) == 1
    upload(server, other)
    assert build.frames(server)[0][0].startswith("warehouse+0x")


def test_a_program_brings_the_debug_file_of_its_debuglink(server, agent, build):
    build.profile(agent, server)
    tool("objcopy", f"--add-gnu-debuglink={build.debug}", build.stripped, build.whole)
    assert [file["path"] for file in upload(server, build.whole)] == [str(build.debug), str(build.whole)]
    assert build.frames(server) == build.marked_frames()


def test_a_directory_is_searched_and_each_file_sent_once(server, build, tmp_path):
    (tmp_path / "link").symlink_to(build.debug)
    (tmp_path / "loop").symlink_to(tmp_path)
    (tmp_path / "notes.txt").write_text("not a program")
    done = server.cli("symbols", "upload", tmp_path)
    assert done.stdout.count(build.id) == 3 and "skipped 1 file" in done.stderr
    (tmp_path / "empty").mkdir()
    assert "found nothing" in server.cli("symbols", "upload", tmp_path / "empty", expect=2).stderr


def test_a_dwz_file_may_come_late_and_is_found_unasked(server, agent, tmp_path):
    first, second, supplement = shared_by_dwz(tmp_path)
    first.profile(agent, server)
    assert post(server, first.debug.read_bytes())["awaits"] == build_id_of(supplement)
    assert first.frames(server)[0] == ("restock", None, None)
    server.restart()
    files = upload(server, second.debug)
    assert [(file["gives"], file["completed"]) for file in files] == [("supplement", 1), ("lines", 0)]
    assert first.frames(server) == first.marked_frames()
    assert not list((server.data / "symbols/waiting").iterdir())


def test_the_uplink_reads_a_dwz_file_on_the_host(server, agent, tmp_path):
    build, _, _ = shared_by_dwz(tmp_path)
    tool("objcopy", f"--add-gnu-debuglink={build.debug}", build.stripped, build.whole)
    build.profile(agent, server, program=build.whole)
    assert build.frames(server) == build.marked_frames()


@pytest.mark.parametrize("flags", ["-no-pie", "-fuse-ld=lld", "-fuse-ld=gold", "-no-pie -Wl,-z,noseparate-code"])
@pytest.mark.parametrize("file", ["debug", "whole"])
def test_an_offset_in_the_file_is_not_taken_for_an_address(server, tmp_path, flags, file):
    build = Build(tmp_path, "gcc", "-O2", *flags.split())
    _, offset = return_from_xmalloc(build)
    push_offsets(Instance(server, build.service), build, [offset - 1], in_file=True)
    post(server, getattr(build, file).read_bytes())
    assert build.frames(server) == build.marked_frames()[:2]


@pytest.mark.parametrize("order", [("debug", "stripped"), ("stripped", "debug")], ids="-".join)
def test_the_program_gives_the_offsets_that_its_debug_file_cannot(server, tmp_path, order):
    build = Build(tmp_path, "gcc", "-O2", "-no-pie", "-Wl,-Tdata=0x10000")  # Writable data before the code.
    _, offset = return_from_xmalloc(build)
    push_offsets(Instance(server, build.service), build, [offset - 1], in_file=True)
    for file in order:
        assert build.frames(server)[0][0].startswith("app+0x")
        post(server, getattr(build, file).read_bytes())
    assert build.frames(server) == build.marked_frames()[:2]


def test_a_profile_that_went_through_pprof_unnamed_is_named(server, agent, tmp_path):
    build = Build(tmp_path, "gcc", "-O2", "-no-pie")
    build.profile(agent, server)
    exported = tmp_path / "heap.pb.gz"
    exported.write_bytes(server.request("GET", "export", select=build.service, format="pprof").body)
    build.service += "_imported"
    server.cli("import", "--service", build.service, exported)
    assert build.missing(server)["self"] == BYTES
    upload(server, build.debug)
    assert build.frames(server) == build.marked_frames()


def test_a_file_that_is_of_no_use_gets_its_reason_and_leaves_nothing(server, build, tmp_path):
    whole = build.whole.read_bytes()
    tool("gcc", "-c", SOURCE, "-o", tmp_path / "object.o")
    tool("objcopy", "--remove-section=.note.gnu.build-id", build.whole, tmp_path / "anonymous")
    tool("objcopy", "--compress-debug-sections=zlib", build.debug, tmp_path / "packed")

    def overwritten(path, section, skip):
        at = int(re.search(rf" {section} +PROGBITS +\w+ (\w+)", tool("readelf", "-SW", path))[1], 16) + skip
        return path.read_bytes()[:at] + b"\xfe" * 64 + path.read_bytes()[at + 64 :]

    for body, reason in [
        (b"", "it is empty"),
        (b"#!/bin/sh\n", "not an ELF file"),
        (whole[:20], "header is cut short"),
        (whole[:-100], "cut short"),
        ((tmp_path / "object.o").read_bytes(), "an object file"),
        ((tmp_path / "anonymous").read_bytes(), "no build id"),
        (overwritten(build.whole, ".debug_info", 0), "debug information is damaged"),
        (overwritten(build.whole, ".debug_line", 0), "debug information is damaged"),
        (overwritten(tmp_path / "packed", ".debug_str", 30), "debug information is damaged"),
    ]:
        assert reason in post(server, body, 400)["detail"]
    assert not list((server.data / "symbols").glob(f"*/{build.id}")) + list(server.data.glob("symbols/incoming/*"))
    done = server.cli("symbols", "upload", SOURCE, tmp_path / "absent", build.debug, expect=2)
    assert f"{SOURCE}: it is not an ELF file" in done.stderr and "absent: No such file" in done.stderr
    assert build.id in done.stdout


def test_debug_information_that_cannot_be_unpacked_still_names_functions(server, build):
    tool("objcopy", "--compress-debug-sections=zstd", build.debug)
    done = server.cli("symbols", "upload", build.debug)
    assert "functions, without lines" in done.stdout and "--decompress-debug-sections" in done.stderr


def test_a_web_page_and_an_oversized_file_are_refused(server):
    assert "web page" in post(server, b"x", 403, Origin="http://127.0.0.1:1")["detail"]
    assert "16.0 GiB" in post(server, b"x", 413, **{"Content-Length": str(2**34 + 1)})["detail"]


def test_a_large_file_goes_to_the_disk_while_others_are_served(server, build):
    def spooled_bytes():
        return sum(path.stat().st_size for path in server.data.glob("symbols/incoming/*"))

    def chunks():
        yield build.debug.read_bytes()
        yield from [bytes(999)] * 3000
        wait_until(lambda: spooled_bytes() >= 2 << 20)
        Instance(server, build.service).push(allocated=[Row("main", 8)])
        assert server.get("top", select=build.service, metric="alloc_bytes")["total"] == 8
        yield from [bytes(1 << 20)] * 8

    assert post(server, chunks())["gives"] == "lines"
    with socket.create_connection(("127.0.0.1", server.port)) as abandoned:
        abandoned.sendall(b"POST /api/v1/symbols HTTP/1.1\r\nContent-Length: 9999999\r\n\r\n" + bytes(3 << 20))
        wait_until(lambda: spooled_bytes() >= 2 << 20)
    wait_until(lambda: not list(server.data.glob("symbols/incoming/*")))


def test_reading_stops_at_the_memory_limit(build, tmp_path):
    (tmp_path / "zeros").write_bytes(bytes(32 << 20))
    tool("objcopy", f"--update-section=.debug_str={tmp_path}/zeros", build.debug)
    tool("objcopy", "--compress-debug-sections=zlib", build.debug)
    with Server(tmp_path / "limited", "--symbols-memory", "16MiB") as limited:
        assert (
            "16.0 MiB, the limit of `serve --symbols-memory`" in post(limited, build.debug.read_bytes(), 400)["detail"]
        )
        assert post(limited, build.whole.read_bytes())["gives"] == "lines"


def test_a_data_directory_takes_an_upload_without_a_server(agent, build, tmp_path):
    data = tmp_path / "data"
    cli("run", "--data", data, "--", build.stripped, env=agent.env(None, preload=False, sample_bytes=1))
    cli("symbols", "upload", "--data", data, build.debug)
    assert "fill_shelf" in cli("top", "--data", data).stdout
