"""Every allocation is counted once, over every allocator and by either way in."""

import math
import signal
import subprocess

import pytest

from support import BUILD, PROBE, environment, wait_until
from support.ledgers import BIG, HOST, HOSTS, LINKED_HOST, SAMPLED, both_modes, started

pytestmark = pytest.mark.probe_only

LIBRARIES = {"glibc": [], "jemalloc": ["-ljemalloc"], "tcmalloc": ["-ltcmalloc"], "mimalloc": ["-lmimalloc"]}


def link_flags(prefix=BUILD):
    command = ["pkg-config", "--cflags", "--libs", "heapfleet"]
    return subprocess.check_output(
        command, env=environment(PKG_CONFIG_PATH=prefix / "lib/pkgconfig"), text=True
    ).split()


@pytest.mark.parametrize("way", ["linked", "preloaded"])
@pytest.mark.parametrize("allocator", LIBRARIES)
def test_each_entry_point_counts_once(probed, tmp_path, allocator, way):
    program = tmp_path / "entry_points"
    flags = link_flags() if way == "linked" else []
    subprocess.run(["c++", "-o", program, HOSTS / "libentry_points.a", *flags, *LIBRARIES[allocator]], check=True)

    def run(size, count, sample_bytes):
        probed.spool = tmp_path / f"spool-{size}-{sample_bytes}"
        env = probed.env(preload=[] if flags else [PROBE], sample_bytes=sample_bytes)
        if way == "preloaded":
            env["MALLOC_CONF"] = "background_thread:true"  # jemalloc then calls calloc as it starts.
        done = probed.run(program, size, count, env=env | {"TCMALLOC_LARGE_ALLOC_REPORT_THRESHOLD": str(2**63 - 1)})
        assert done.returncode == 0 and "heapfleet" not in done.stderr, done.stderr
        *sites, owner = done.stdout.split()
        ledger = probed.ledger()
        assert owner == ledger.allocator == allocator and len(sites) >= 22
        assert allocator != "jemalloc" or "by_mallocx" in sites
        return sites, ledger

    for size, sample_bytes in (192, 1), (BIG, 1), (BIG, SAMPLED):
        sites, ledger = run(size, 5, sample_bytes)
        allocated, objects, live = ledger.sites("allocated"), ledger.sites("allocated", "objects"), ledger.sites("live")
        assert {site: (allocated[site], objects[site], live[site]) for site in sites} == {
            site: (5 * size, 5, size) for site in sites
        }
        assert not any(bytes for site, bytes in live.items() if site and "seed" in site)

    # Most of these blocks take the fast path. The tolerance is six deviations.
    size, count = 192, 20000
    sites, ledger = run(size, count, SAMPLED)
    allocated, live = ledger.sites("allocated"), ledger.sites("live", "samples")
    for site in sites:
        assert abs(allocated[site] - size * count) < 6 * math.sqrt(size * count * SAMPLED) and live[site] <= 1, site


@both_modes
def test_failures_keep_their_meaning(probed, sample_bytes):
    probed.unharmed(HOST, "failures", sample_bytes=sample_bytes)
    ledger = probed.ledger()
    assert ledger.total("allocated") < 5 * BIG
    live = ledger.sites("live")
    assert (live["held"], live["burst"], live["passing"]) == (BIG, 0, 0)


def test_exact_mode_counts_empty_blocks_and_rounding(probed):
    usable = int(probed.unharmed(HOST, "small", sample_bytes=1).stdout)
    ledger = probed.ledger()
    assert ledger.sites("live", "objects")["nothing"] == 10
    assert ledger.sites("live", "usable")["rounded"] == usable > BIG + 1
    assert ledger.total("allocated", "variance") == 0


@both_modes
@pytest.mark.parametrize(
    "how, status", [("exit", 0), ("_exit", 0), ("crash", -signal.SIGSEGV), ("kill", -signal.SIGKILL), ("exec", 0)]
)
def test_the_last_state_and_a_brief_peak_outlast_any_end(probed, sample_bytes, how, status):
    probed.unharmed(HOST, "ending", how, status=status, sample_bytes=sample_bytes)
    ledger = probed.ledger()
    assert ledger.ended and ledger.exited == (how == "exit")

    def blocks(profile):
        return [ledger.sites(profile)[site] / BIG for site in ("held", "burst", "passing")]

    assert (blocks("allocated"), blocks("live"), blocks("peak")) == ([3, 20, 50], [3, 0, 0], [3, 20, 0])


def test_a_ledger_ends_at_exec_while_the_pid_lives_on(probed):
    with started([HOST, "ending", "exec"], probed.env()):
        wait_until(lambda: [ledger for ledger in probed.ledgers() if ledger.ended])


def test_a_running_host_can_be_read(probed):
    with started([LINKED_HOST, "ending", "wait"], probed.env(preload=[], sample_bytes=SAMPLED)) as host:
        host.stdout.readline()
        ledger = probed.ledger()
        assert not ledger.ended and ledger.pid == host.pid and ledger.sites("live")["held"] == 3 * BIG
        assert 0 <= ledger.sites("live", "birth_byte_s")["held"] / (3 * BIG) <= ledger.age_ns / 1e9


@both_modes
def test_a_free_that_was_not_seen_is_settled_when_the_address_returns(probed, sample_bytes):
    probed.unharmed(HOST, "unseen_free", sample_bytes=sample_bytes)
    live = probed.ledger().sites("live")
    assert (live["passing"], live["held"]) == (0, BIG)


def test_work_is_counted_across_threads_and_bad_units_are_dropped(probed):
    probed.unharmed(HOST, "work")
    ledger = probed.ledger()
    assert ledger.work == {"byte": 2_000_000, "request": 200_000, "n" * 63: 7} | dict.fromkeys("abcdefghijklm", 1)
    assert ledger.loss["dropped_work"] == 3 + 7


def test_work_does_nothing_while_the_agent_is_off(probed):
    probed.unharmed(LINKED_HOST, "work", preload=[], enabled=0)
    assert not probed.spool.exists()


SMALL_PROGRAM = """
#include <heapfleet.h>
#include <stdlib.h>
void *volatile block;
int main(void) { block = malloc(1000); WORK; return 0; }
"""


def compile_small(program, *flags, work=""):
    command = ["cc", "-O2", "-fno-builtin", f"-DWORK={work}", "-o", program, "-xc", "-", "-xnone", *flags]
    subprocess.run(command, input=SMALL_PROGRAM, text=True, check=True)


@pytest.mark.parametrize("option", ["-fuse-ld=bfd", "-fuse-ld=gold", "-fuse-ld=lld", "-flto", "-no-pie"])
def test_the_link_flag_holds_and_keeps_a_later_allocator(probed, tmp_path, option):
    compile_small(tmp_path / "app", option, "-Wl,--as-needed", *link_flags(), "-ljemalloc")
    probed.unharmed(tmp_path / "app", preload=[], sample_bytes=1)
    ledger = probed.ledger()
    assert ledger.allocator == "jemalloc" and ledger.sites("live")["main"] == 1000


def test_an_installation_can_be_moved(probed, tmp_path):
    for part in "probe", "uplink":
        subprocess.run(["cmake", "--install", BUILD / "agent" / part, "--prefix", tmp_path / "a"], check=True)
    moved = (tmp_path / "a").rename(tmp_path / "b")
    compile_small(tmp_path / "app", *link_flags(moved), work='hf_add_work("job", 2)')
    assert str(moved) in subprocess.check_output(["ldd", tmp_path / "app"], text=True)
    uplink = moved / "bin/heapfleet-uplink"
    uplink.write_text(f"#!/bin/sh\n: >{tmp_path}/started\n")
    probed.unharmed(tmp_path / "app", preload=[], uplink=None)
    assert probed.ledger().work == {"job": 2}
    wait_until((tmp_path / "started").exists)
    uplink.unlink()
    probed.unharmed(tmp_path / "app", preload=[], uplink=None, complaint="heapfleet-uplink: set HEAPFLEET_UPLINK")


@pytest.mark.parametrize("first", ["-ljemalloc", "-fsanitize=address"])
def test_an_allocator_in_front_is_reported(probed, tmp_path, first):
    compile_small(tmp_path / "app", first, *link_flags())
    probed.unharmed(tmp_path / "app", preload=[], sample_bytes=1, complaint="shadowed by the malloc in /")
    ledger = probed.ledger()
    assert ledger.warning.startswith("shadowed") and ledger.total("live") == 0


@both_modes
def test_a_host_with_gccs_address_sanitizer_runs_under_a_preloaded_agent(probed, tmp_path, sample_bytes):
    compile_small(
        tmp_path / "app", "-fsanitize=address", f"-I{BUILD}/include", work=f"free(block); block = malloc({BIG})"
    )
    probed.unharmed(tmp_path / "app", sample_bytes=sample_bytes)
    assert probed.ledger().sites("live")["main"] == BIG
