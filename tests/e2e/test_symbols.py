"""Names from the host's files to the server's answers. tests/symbols has the toolchains one by one."""

import platform
import shutil
import subprocess

import pytest

from support import ROOT, wait_until
from support.uplink import SCRIPTED_HOST, Machine, figure
from support.wire import exact_rows

SOURCE = ROOT / "tests/agent/uplink/scripted_host.c"


@pytest.fixture
def machine(agent, relay):
    with Machine(agent, relay) as running:
        yield running


@pytest.fixture
def program(tmp_path):
    return shutil.copy(SCRIPTED_HOST, tmp_path / "program")


def frames(relay):
    """Every (function, file, line) that was pushed, with inlined ones before their callers."""
    return [
        (stacks.strings[function].decode(), stacks.strings[file].decode(), line)
        for stacks in (push.stacks for push in relay.pushes)
        for function, file, line in zip(stacks.frame_functions, stacks.frame_files, stacks.frame_lines)
    ]


def marked_line(function):
    (number,) = [n for n, line in enumerate(SOURCE.read_text().splitlines(), 1) if line.endswith(f": {function}. */")]
    return (function, str(SOURCE), number)


def profile(machine, program):
    machine.host("churn 1 777", command=[program]).end()
    machine.start_uplink()
    machine.drain()


def replace(program, *flags):
    """With a build of the same code whose function has another name."""
    new = program.with_name("new")
    subprocess.run(["cc", "-O2", "-g", "-Dchurn_blocks=impostor", *flags, SOURCE, "-o", new], check=True)
    new.rename(program)


def test_function_file_line_and_inlined_frames(machine, relay):
    profile(machine, SCRIPTED_HOST)
    found = frames(relay)
    at = found.index(marked_line("churn_one"))
    assert found[at + 1] == marked_line("churn_blocks")


CXX = """#include <vector>
namespace shop { template <class T> struct Cart { std::vector<T> items; void fill() { items.resize(777); } }; }
int main() { shop::Cart<char>().fill(); }"""
RUST = """mod shop { #[inline(never)] pub fn fill() -> Vec<u8> { vec![1; 777] } }
fn main() { shop::fill(); }"""


@pytest.mark.parametrize(
    "compiler, name, source, function",
    [("c++", "app.cc", CXX, "shop::Cart<char>::fill"), ("rustc", "app.rs", RUST, "app::shop::fill")],
    ids=["c++", "rust"],
)
def test_names_are_demangled(machine, server, tmp_path, compiler, name, source, function):
    (tmp_path / name).write_text(source)
    subprocess.run([compiler, name, "-o", "app"], cwd=tmp_path, check=True)
    machine.host(command=[tmp_path / "app"]).end()
    machine.start_uplink()
    machine.drain()
    assert figure(server, function) == 777


def test_a_stripped_program_is_named_from_its_debug_file(machine, relay, program):
    subprocess.run(["objcopy", "--only-keep-debug", program, f"{program}.debug"], check=True)
    subprocess.run(["objcopy", "--strip-all", f"--add-gnu-debuglink={program}.debug", program], check=True)
    profile(machine, program)
    assert marked_line("churn_one") in frames(relay)


def test_a_program_that_is_replaced_while_it_runs_keeps_its_names(machine, server, program):
    host = machine.host("hold 1 64", command=[program])
    replace(program)
    machine.start_uplink()
    wait_until(lambda: figure(server, "hold_blocks"))
    host.tell("churn 1 777")
    host.end()
    machine.drain()
    assert figure(server, "churn_blocks") == 777


@pytest.mark.parametrize("build_id", ["sha1", "none"])
def test_a_program_that_was_replaced_unseen_gets_no_names_rather_than_wrong_ones(machine, relay, program, build_id):
    flag = f"-Wl,--build-id={build_id}"
    subprocess.run(["cc", "-O2", "-g", flag, SOURCE, "-o", program], check=True)
    machine.host("churn 1 777", command=[program]).end()
    replace(program, flag)
    machine.start_uplink()
    machine.drain()
    assert not {"impostor", "churn_blocks", "main"} & {function for function, _, _ in frames(relay)}
    assert 777 in dict(exact_rows(relay.pushes[0], "allocated")).values()
    assert f"{program} is missing here" in machine.log.read_text()


def test_two_builds_without_a_build_id_at_one_path_keep_their_own_names(machine, server, program):
    subprocess.run(["cc", "-O2", "-g", "-Wl,--build-id=none", SOURCE, "-o", program], check=True)
    profile(machine, program)
    replace(program, "-Wl,--build-id=none")
    machine.host("churn 2 777", command=[program]).end()
    machine.drain()
    assert (figure(server, "churn_blocks"), figure(server, "impostor")) == (777, 2 * 777)


def test_live_bytes_are_not_doubled_when_the_next_uplink_finds_other_names(machine, server, program):
    subprocess.run(["objcopy", "--only-keep-debug", program, f"{program}.debug"], check=True)
    subprocess.run(["objcopy", "--strip-all", f"--add-gnu-debuglink={program}.debug", program], check=True)
    host = machine.host("hold 1 100000", command=[program])
    machine.start_uplink()
    wait_until(lambda: figure(server, "hold_blocks"))
    machine.kill_uplink()
    program.with_suffix(".debug").unlink()
    host.tell("hold 1 100000")
    host.end()
    machine.start_uplink()
    machine.drain()
    assert figure(server, "hold_blocks", "live_bytes") == 200000
    assert server.get("top", metric="live_bytes")["total"] < 300000


PLUGIN = "#include <stdlib.h>\nvoid *grow(void) { return malloc(100000); }"
LOADER = """#include <dlfcn.h>
#include <stdio.h>
int main(void) {
    for (char path[999]; scanf("%998s", path) == 1; puts("ok"), fflush(stdout))
        ((void *(*)(void))dlsym(dlopen(path, RTLD_NOW), "grow"))();
}"""


def test_two_copies_of_a_library_share_a_stack_and_their_live_bytes_add_up(machine, relay, server, tmp_path):
    subprocess.run(["cc", "-xc", "-", "-o", tmp_path / "loader"], input=LOADER, text=True, check=True)
    first, second = tmp_path / "plugin.so", tmp_path / "copy/plugin.so"
    subprocess.run(["cc", "-xc", "-shared", "-fPIC", "-", "-o", first], input=PLUGIN, text=True, check=True)
    second.parent.mkdir()
    shutil.copy(first, second)
    machine.start_uplink()
    host = machine.host(command=[tmp_path / "loader"])
    for count, plugin in enumerate([first, second, first], 1):
        host.tell(str(plugin))
        wait_until(lambda: figure(server, "grow", "live_bytes") == count * 100000)
    rows = [row for push in relay.pushes for row in exact_rows(push, "live") if row[1] >= 100000]
    assert len({key for key, _ in rows}) == 1


@pytest.mark.skipif(platform.machine() != "x86_64", reason="the program is written in assembly")
def test_names_too_long_for_one_push_cost_depth_but_no_bytes(machine, server, tmp_path):
    count = 9000  # Callers whose names together pass 32 MiB.
    caller = (
        ".type {0},@function\n{0}: .L{1}: .cfi_startproc; push %rax; .cfi_def_cfa_offset 16; call leaf; pop %rax; ret"
    )
    callers = [
        caller.format(f"f{n}{'x' * 3900}", n) + f"; .cfi_endproc; .size f{n}{'x' * 3900}, .-.L{n}\n"
        for n in range(count)
    ]
    calls = [f"call .L{n}\n" for n in range(count)]
    main = [".globl main\nmain: push %rax\n", *calls, "pop %rax; xor %eax, %eax; ret\n"]
    (tmp_path / "callers.s").write_text("".join(callers + main))
    (tmp_path / "leaf.c").write_text("#include <stdlib.h>\nvoid leaf(void) { free(malloc(777)); }")
    subprocess.run(
        ["cc", "-fno-builtin", "-znoexecstack", "callers.s", "leaf.c", "-o", "app"], cwd=tmp_path, check=True
    )
    machine.host(command=[tmp_path / "app"]).end()
    machine.start_uplink()
    machine.drain()
    assert figure(server, "leaf") == count * 777
    assert [push.stacks.stack_depths[-1] for push in machine.server.pushes] == [1]
