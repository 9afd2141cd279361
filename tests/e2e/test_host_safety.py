"""Hosts that are hard on a profiler: early allocation, threads, children, plugins and odd stacks."""

import math
import platform
import re
from pathlib import Path

import pytest

from support import PROBE
from support.ledgers import BIG, HOST, HOSTS, NEVER, SAMPLED, both_modes, needs_root, sparse_and_exact, started

pytestmark = pytest.mark.probe_only

CUT, OVERFLOW = 1, 2
x86_only = pytest.mark.skipif(platform.machine() != "x86_64", reason="the scenario has x86-64 code")


@both_modes
def test_allocation_before_the_constructor_and_inside_dlsym(probed, sample_bytes):
    probed.unharmed(HOST, "ending", "exit", preload=[PROBE, HOSTS / "libearly.so"], sample_bytes=sample_bytes)
    assert probed.ledger().sites("live")["before_constructor"] == 16 * BIG


@both_modes
@pytest.mark.parametrize("allocator", [[], ["libjemalloc.so.2"]], ids=["glibc", "jemalloc"])
def test_blocks_freed_by_other_threads_leave_no_leak(probed, sample_bytes, allocator):
    probed.unharmed(HOST, "exchange", preload=[PROBE, *allocator], sample_bytes=sample_bytes)
    ledger = probed.ledger()
    allocated, live = ledger.sites("allocated"), ledger.sites("live")
    for site, truth in ("passed_on", 200_000 * 1000), ("exchange", 25_000 * 2000):
        assert abs(allocated[site] - truth) <= 6 * math.sqrt(truth * (sample_bytes - 1)) and live[site] == 0
    assert ledger.loss["dropped_samples"] == ledger.loss["dropped_frees"] == ledger.loss["untracked_samples"] == 0


@both_modes
def test_key_destructors_small_stacks_and_pthread_exit_from_main(probed, sample_bytes):
    probed.unharmed(HOST, "thread_exits", sample_bytes=sample_bytes)
    ledger = probed.ledger()
    for site in "in_thread", "in_destructor":
        assert (ledger.sites("allocated")[site], ledger.sites("live")[site]) == (50 * BIG, 0)


def test_the_smallest_stack_can_make_the_ledger_and_start_the_uplink(probed):
    probed.unharmed(HOST, "thread_exits", uplink="/bin/true", sample_bytes=BIG)
    assert probed.ledger().exited
    probed.unharmed(HOST, "thread_exits", spool="/dev/null/spool", sample_bytes=BIG, complaint="/dev/null/spool")


@sparse_and_exact
def test_malloc_is_no_point_of_cancellation(probed, sample_bytes):
    probed.unharmed(HOST, "cancelled", uplink="/bin/true", sample_bytes=sample_bytes)
    assert probed.ledger().sites("live")["in_thread"] == 64 * BIG


@both_modes
def test_a_signal_handler_that_allocates_inside_a_hook(probed, sample_bytes):
    probed.unharmed(HOST, "interrupted", sample_bytes=sample_bytes)
    ledger = probed.ledger()
    assert ledger.sites("live")["passed_on"] == 0
    if sample_bytes == 1:
        # A few of the 1,000 come between the end of a countdown and its restart, where they are not noticed.
        assert ledger.sites("allocated", "objects")["in_thread"] + ledger.loss["dropped_samples"] > 800


@both_modes
@pytest.mark.parametrize("way", ["fork", "_Fork", "clone"])
def test_a_child_is_a_new_instance_that_starts_at_zero(probed, sample_bytes, way):
    probed.unharmed(HOST, "children", way, sample_bytes=sample_bytes)
    parent, *children = probed.ledgers()
    assert parent.sites("live")["in_parent"] == 8 * BIG and "in_child" not in parent.sites("allocated")
    assert len(children) == 2 and len({ledger.pid for ledger in [parent, *children]}) == 3
    for child in children:
        assert child.parent == parent.id != child.id and child.total("live") == child.sites("live")["in_child"] == BIG
        assert child.inherited["bytes"] == parent.total("live") - 3 * BIG
    first, second = (child.sites("allocated")["churned"] for child in children)
    assert (first == second) == (sample_bytes == 1)


@both_modes
def test_fork_while_other_threads_allocate_and_hold_the_loaders_locks(probed, sample_bytes):
    probed.unharmed(HOST, "fork_storm", sample_bytes=sample_bytes)
    parent, *children = probed.ledgers()
    assert [child.total("live") for child in children] == [BIG] * 60
    assert "in_child" not in parent.sites("allocated") and parent.loss["dropped_frees"] == 0


@both_modes
def test_children_that_only_exec_leave_no_ledger(probed, sample_bytes):
    probed.unharmed(HOST, "spawns", sample_bytes=sample_bytes)
    assert probed.ledger().sites("live")["in_parent"] == 2 * BIG


@pytest.mark.parametrize("sample_bytes", [NEVER, 1], ids=["sampled", "exact"])
def test_a_shell_script_leaves_no_empty_instance(probed, sample_bytes):
    probed.unharmed("sh", "-c", "for i in $(seq 20); do /bin/true; echo $i | cat; done", sample_bytes=sample_bytes)
    ledgers = probed.ledgers()
    assert all(ledger.allocated for ledger in ledgers) and bool(ledgers) == (sample_bytes == 1)


@needs_root
@both_modes
@pytest.mark.parametrize("way", ["setuid", "setresuid", "chroot"])
def test_a_worker_that_shuts_itself_in_is_still_profiled(probed, tmp_path, sample_bytes, way):
    (tmp_path / "jail").mkdir()
    probed.unharmed(HOST, "worker", way, tmp_path / "jail", sample_bytes=sample_bytes)
    assert probed.ledgers()[1].sites("live") == {"in_child": BIG}


@needs_root
@both_modes
def test_a_worker_that_cannot_be_profiled_says_so(probed, sample_bytes):
    probed.unharmed(HOST, "worker", "syscall", sample_bytes=sample_bytes, complaint="this process is not profiled")


@both_modes
def test_a_daemon_reports_what_it_loaded_before_it_forked(probed, tmp_path, sample_bytes):
    probed.unharmed(HOST, "daemon", sample_bytes=sample_bytes, spool="spool", cwd=tmp_path)
    first, daemon = probed.ledgers()
    assert daemon.parent == first.id and daemon.sites("live") == {"in_child": BIG}
    assert daemon.inherited["bytes"] == first.total("live") >= 5 * BIG


@both_modes
def test_frames_go_to_the_library_that_has_the_address_now(probed, sample_bytes):
    probed.unharmed(HOST, "plugins", sample_bytes=sample_bytes)
    ledger = probed.ledger()
    rows = [row for row in ledger.allocated if ledger.site_of(row["stack"]) == "plugin_allocate"]
    stacks = [ledger.stacks[row["stack"]] for row in rows]
    assert [Path(stack["frames"][0][0]).name for stack in stacks] == ["libfirst_plugin.so", "libsecond_plugin.so"]
    assert [row["bytes"] for row in rows] == [100 * BIG] * 2
    assert stacks[0]["frames"][1:] == stacks[1]["frames"][1:] and not any(stack["flags"] for stack in stacks)


@both_modes
def test_a_deeply_bound_plugin_goes_unseen_and_unharmed(probed, sample_bytes):
    probed.unharmed(HOST, "deep_bind", sample_bytes=sample_bytes)
    allocated = probed.ledger().sites("allocated")
    assert (allocated["plugin_allocate"], allocated["called_back"]) == (0, BIG)


@both_modes
@pytest.mark.parametrize("plugin", ["libcxx_plugin.so", "libstatic_cxx_plugin.so", "libown_new_plugin.so"])
def test_a_c_host_with_a_cxx_plugin(probed, sample_bytes, plugin):
    probed.unharmed(HOST, "cxx_plugin", f"./{plugin}", cwd=HOSTS, sample_bytes=sample_bytes)
    ledger = probed.ledger()
    assert [row["bytes"] for row in ledger.allocated].count(BIG) == 1 and ledger.total("live") < BIG
    assert str(HOSTS / plugin) in ledger.modules


# jemalloc's thread-local data needs more room than the loader keeps for plugins.
ROOM_FOR_JEMALLOC = {"GLIBC_TUNABLES": "glibc.rtld.optional_static_tls=16384"}


@pytest.mark.parametrize(
    "preloaded, plugins",
    [
        ([], ["weak"]),
        (["weak"], []),
        (["tcmalloc"], ["weak", "jemalloc", "cxx"]),
        ([], ["jemalloc", "weak"]),
        ([], ["weak", "jemalloc"]),
        ([], ["own_new", "static_cxx"]),
        ([], ["static_cxx", "own_new"]),
    ],
    ids=lambda names: "+".join(names),
)
def test_libraries_get_the_allocator_that_they_would_without_the_agent(probed, preloaded, plugins):
    command = [HOST, "private_plugins", *(HOSTS / f"lib{name}_plugin.so" for name in plugins)]
    libraries = [HOSTS / f"lib{name}_plugin.so" if name == "weak" else f"lib{name}.so.4" for name in preloaded]
    native, profiled = (
        probed.run(*command, env=probed.env(preload=probe + libraries, sample_bytes=1) | ROOM_FOR_JEMALLOC)
        for probe in ([], [PROBE])
    )
    assert (profiled.returncode, profiled.stdout) == (native.returncode, native.stdout) and native.returncode == 0
    assert probed.ledger().total("live") < BIG


@pytest.mark.parametrize("early", [True, False], ids=["bound_before_the_probe_starts", "loaded_later"])
def test_weak_references_to_the_hosts_jemalloc_are_counted(probed, early):
    plugin = HOSTS / "libweak_plugin.so"
    preload = [PROBE, "libjemalloc.so.2", *[plugin] * early]
    assert probed.unharmed(HOST, "private_plugins", plugin, preload=preload, sample_bytes=1).stdout == "0 0 0\n" * 3
    ledger = probed.ledger()
    assert ledger.sites("allocated")["plugin_run"] == 2 * ((1 << 20) + 2 * BIG)
    assert ledger.sites("live")["plugin_run"] == 0


def test_an_allocator_that_cannot_be_hooked_turns_the_agent_off(probed):
    preload = [PROBE, "libjemalloc.so.2", HOSTS / "libno_mprotect.so"]
    complaint = "mprotect: Permission denied; the agent is off"
    probed.unharmed(HOST, "private_plugins", HOSTS / "libweak_plugin.so", preload=preload, complaint=complaint)


@both_modes
@pytest.mark.parametrize(
    "scenario, cut",
    [
        ("signal_stack", False),
        ("fiber", None),
        ("recursion", True),
        pytest.param("jit", True, marks=x86_only),
        pytest.param("wrong_unwind_data", True, marks=x86_only),
    ],
)
def test_odd_stacks_are_counted_and_marked_if_cut(probed, sample_bytes, scenario, cut):
    probed.unharmed(HOST, scenario, sample_bytes=sample_bytes)
    ledger = probed.ledger()
    [stack] = ledger.stacks_at("called_back")
    assert ledger.sites("live")["called_back"] == BIG
    assert cut is None or (stack["flags"] == CUT, ledger.loss["truncated_stacks"] > 0) == (cut, cut)


@both_modes
def test_a_million_stacks_and_sizes_keep_memory_bounded_and_totals_right(probed, sample_bytes):
    count, first_size = 1 << 20, 8 * SAMPLED
    env = probed.env(sample_bytes=sample_bytes) | {
        "MALLOC_MMAP_THRESHOLD_": "8000000",
        "MALLOC_TRIM_THRESHOLD_": "8000000",
    }
    with started([HOST, "many_stacks", 20, first_size], env) as host:
        host.stdout.readline()
        peak_kib = int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{host.pid}/status").read_text())[1])
    assert peak_kib < 80 << 10
    ledger = probed.ledger("--brief")
    assert ledger.total("allocated") == pytest.approx(count * first_size + count * (count - 1) / 2, rel=1e-6)
    other = sum(row["samples"] for row in ledger.allocated if ledger.stacks[row["stack"]]["flags"] == OVERFLOW)
    assert other == ledger.loss["overflow_samples"] == pytest.approx(count - 65536, abs=50)
    assert ledger.total("live") < BIG


@both_modes
def test_ages_ignore_a_wall_clock_that_is_wrong_and_steps(probed, sample_bytes):
    probed.unharmed(HOST, "ending", "exit", preload=[PROBE, HOSTS / "libstepping_clock.so"], sample_bytes=sample_bytes)
    assert 0 < probed.ledger().age_ns < 120e9
