"""What the probe costs and needs."""

import math
import platform
import re
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

from support import BUILD, PROBE, ROOT, callgrind, environment
from support.hosts import Program
from support.ledgers import BIG, HOST, NEVER, Probed

pytestmark = pytest.mark.probe_only


@pytest.mark.skipif(platform.machine() != "x86_64", reason="the budgets are for x86-64")
def test_instructions_added_to_a_malloc_and_its_free(probed):
    def per_pair(env):
        count = 1_000_000
        return callgrind.count(Program([BUILD / "bench/pairs", count, 1, 0]), env, "--toggle-collect=churn")[0] / count

    native = per_pair(environment())
    # A hundredth allows for the thread's first call, and for the frees at its end.
    assert 2 < per_pair(probed.env(sample_bytes=NEVER)) - native <= 10.01
    assert 10 < per_pair(probed.env()) - native <= 16
    assert max(ledger.total("allocated", "samples") for ledger in probed.ledgers()) > 100


@pytest.mark.skipif(platform.machine() != "x86_64", reason="the budgets are for x86-64")
@pytest.mark.parametrize("calls, budget", [("label", 300), ("block", 55)])
def test_instructions_in_the_headers_calls(probed, calls, budget):
    count = 50_000
    program = Program([BUILD / "bench/calls", calls, count])
    assert 20 < callgrind.count(program, probed.env(preload=()), "--toggle-collect=repeat")[0] / count <= budget


def test_the_manual_gives_the_ledgers_size():
    # On tmpfs, as by default. The pages in use vary with the snapshots that fell due while the host ran.
    with TemporaryDirectory(dir="/dev/shm") as directory:
        probed = Probed(Path(directory, "spool"))
        probed.unharmed(HOST, "ending", "exit", sample_bytes=BIG)
        [file] = [path.stat() for path in probed.spool.glob("*.ledger")]
    told = re.search(r"A sparse file of (\d+) MiB, of which under (\d+) KiB", (ROOT / "docs/agent.md").read_text())
    assert math.ceil(file.st_size / 2**20) == int(told[1]) and file.st_blocks * 512 < int(told[2]) << 10


def test_it_needs_only_libc():
    dynamic = subprocess.check_output(["readelf", "--dynamic", PROBE], text=True)
    assert {name for name in re.findall(r"NEEDED.*\[(.*)\]", dynamic) if "ld-linux" not in name} == {"libc.so.6"}


def test_it_exports_only_hooks_and_the_header():
    listing = subprocess.check_output(
        ["nm", "-D", "--extern-only", "--defined-only", "--just-symbols", PROBE], text=True
    ).split()
    dormant = {name.split("@")[0] for name in listing if re.fullmatch(r"\w+@HEAPFLEET_DORMANT", name)}
    operators = {name for name in dormant if re.match("_Z(nw|na|dl|da)", name)}
    assert len(operators) == 20 and dormant - operators == {"mallocx", "rallocx", "xallocx", "dallocx", "sdallocx"}
    assert {name for name in listing if "HEAPFLEET_" not in name} == {
        *"malloc calloc realloc reallocarray free aligned_alloc memalign posix_memalign valloc pvalloc".split(),
        *"dlclose chroot setuid seteuid setreuid setresuid".split(),
        "__asan_default_options",
        *re.findall(r"^HF_API .*?(hf_\w+)\(", (ROOT / "agent/include/heapfleet.h").read_text(), re.MULTILINE),
    }
