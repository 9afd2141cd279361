"""Lifetimes and ages from the probe to the API, against a host that times its own blocks."""

import math
import time
from collections import defaultdict

import pytest

from support import BUILD
from support.hosts import Program
from support.uplink import Machine

pytestmark = pytest.mark.probe_only

TIMED_HOST = Program([BUILD / "tests/agent/uplink/timed_host"])
# Births that are closer together than this may be merged.
COHORT_NS = 300_000


def run_timed_host(env):
    """For "freed" and "live", by site: each block's size, and the least and most seconds that it can have lived."""
    *lines, last_ns = TIMED_HOST.run(env).stdout.splitlines()
    gone_ns = time.monotonic_ns()
    blocks = {"freed": defaultdict(list), "live": defaultdict(list)}
    for site, *numbers in map(str.split, lines):
        size, before, after, freeing, freed = map(int, numbers)
        least, most = (freeing, freed) if freed else (int(last_ns) - COHORT_NS, gone_ns + COHORT_NS)
        blocks["freed" if freed else "live"][site].append((size, (least - after) / 1e9, (most - before) / 1e9))
    return blocks


def assert_count_under(found, blocks, bound, sample_bytes):
    """Within five standard errors of what the host's clock allows."""
    surely, possibly = sum(most < bound for _, _, most in blocks), sum(least < bound for _, least, _ in blocks)
    odds = 0 if sample_bytes == 1 or not blocks else 1 / math.expm1(blocks[0][0] / sample_bytes)
    slack = 5 * math.sqrt(possibly * odds) + 5 * odds
    assert surely - slack <= found <= possibly + slack, f"under {bound} s"


@pytest.mark.parametrize("sample_bytes", [1, 4096], ids=["exact", "sampled"])
def test_histograms_and_the_short_lived_share_agree_with_the_hosts_own_clock(agent, module_server, sample_bytes):
    service = f"timed-{sample_bytes}"
    with Machine(agent, module_server) as machine:
        machine.start_uplink()
        truth = run_timed_host(agent.env(module_server, uplink="external", service=service, sample_bytes=sample_bytes))
        machine.drain()
    answer = module_server.get("lifetimes", select=service, threshold="50ms")
    sites = {site["name"]: site for site in answer["sites"]}
    assert list(sites)[:2] == ["scratch", "mixed"]
    bounds = [float(f"{digit}e{power}") for power in range(-6, 3) for digit in (1, 2, 5)]
    for name, share in {"scratch": 1, "mixed": 0.75, "batch": 0, "cache": 0}.items():
        site = sites[name]
        for kind, blocks in truth.items():
            for bound in bounds:
                found = sum(row["objects"] for row in site[kind]["classes"] if row["max_seconds"] <= bound)
                assert_count_under(found, blocks[name], bound, sample_bytes)
        assert site["freed"]["bytes"] + site["live"]["bytes"] == pytest.approx(site["alloc_bytes"], rel=1e-5)
        assert_count_under(site["short_lived"]["objects"], truth["freed"][name], 0.05, sample_bytes)
        assert site["short_lived"]["object_share"] == pytest.approx(share, abs=0.005 if sample_bytes == 1 else 0.05)
    shown = module_server.cli("lifetimes", service).stdout
    assert shown.index("scratch") < shown.index("mixed") < shown.index("cache")
