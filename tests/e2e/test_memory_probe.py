"""When the probe asks the allocator for its statistics, what that costs, and hf_report_free_blocks."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from support import PROBE
from support.ledgers import BIG, Probed
from support.memory import ALLOCATORS, MEMORY_HOST

pytestmark = pytest.mark.probe_only

# Whether the last process of each scenario takes a reading.
PLACES = {
    "in_main": True,
    "in_free": True,
    "in_child": True,
    "in_small_stack": True,
    "in_handler": False,
    "in_fork_handler": False,
    "in_raw_child": False,
}
HALF_A_WAIT_NS = 500_000_000
SETTINGS = [("glibc", None), ("glibc", "on"), ("jemalloc", "off"), ("jemalloc", None), ("tcmalloc", "OFF")]
RUNS = [
    *[(scenario, allocator, "walk") for scenario in [*PLACES, "bustle"] for allocator in ALLOCATORS],
    *[("in_main", *setting) for setting in SETTINGS],
    ("in_jemalloc", "jemalloc", "walk"),
    ("in_large_heap", "glibc", "walk"),
]


@pytest.fixture(scope="module")
def last_ledger(tmp_path_factory):
    """The hosts mostly sleep, so all run at once."""

    def run(spool, scenario, allocator, setting):
        probed = Probed(spool)
        settings = {"sample_bytes": 4096 if scenario in ("bustle", "in_large_heap") else 1, "push_interval": "100ms"}
        done = probed.run(
            MEMORY_HOST, scenario, preload=(PROBE, *ALLOCATORS[allocator]), allocator_stats=setting, **settings
        )
        assert (done.returncode, done.stderr) == (0, "")
        ledger = probed.ledgers()[0 if scenario == "bustle" else -1]
        assert ledger.allocator == allocator
        ledger.wait_unix_ns = int(done.stdout or 0)
        return ledger

    with ThreadPoolExecutor(len(RUNS)) as pool:
        futures = {key: pool.submit(run, tmp_path_factory.mktemp("spool"), *key) for key in RUNS}
        yield lambda *key: futures[key].result()


def asked_after_its_wait(ledger):
    """A host that a busy machine holds back for a second rightly takes a reading on its way to the scenario."""
    return ledger.start_unix_ns + ledger.statistics["age_ns"] > ledger.wait_unix_ns + HALF_A_WAIT_NS


@pytest.mark.parametrize("allocator", ALLOCATORS)
@pytest.mark.parametrize("scenario", PLACES)
def test_it_asks_only_where_that_is_safe(last_ledger, scenario, allocator):
    ledger = last_ledger(scenario, allocator, "walk")
    assert ledger.statistics["age_ns"] > 0 if PLACES[scenario] else not asked_after_its_wait(ledger)


def test_it_does_not_ask_jemalloc_from_within_jemalloc(last_ledger):
    assert not asked_after_its_wait(last_ledger("in_jemalloc", "jemalloc", "walk"))


@pytest.mark.parametrize("allocator, setting", SETTINGS)
def test_a_walk_is_opt_in_and_the_rest_can_be_turned_off(last_ledger, allocator, setting):
    ledger = last_ledger("in_main", allocator, setting)
    assert (ledger.statistics["age_ns"] > 0) == ((allocator, setting) == ("jemalloc", None))
    assert ledger.free_blocks is None


def test_a_walk_waits_until_the_host_has_earned_its_worst_case(last_ledger):
    assert not asked_after_its_wait(last_ledger("in_large_heap", "glibc", "walk"))


def test_a_bad_setting_is_named(probed):
    probed.unharmed(MEMORY_HOST, "report_many", allocator_stats="all", complaint='ALLOCATOR_STATS is "all", not off')


@pytest.mark.parametrize("allocator", ALLOCATORS)
def test_a_block_that_is_being_freed_is_in_both_counts(last_ledger, allocator):
    statistics = last_ledger("in_free", allocator, "walk").statistics
    assert 64 * BIG <= statistics["live_bytes"] <= statistics["used_bytes"] < 66 * BIG


@pytest.mark.parametrize("allocator", ALLOCATORS)
def test_a_busy_host_spends_under_a_thousandth_of_its_time_on_them(last_ledger, allocator):
    ledger = last_ledger("bustle", allocator, "walk")
    assert 0 < ledger.statistics["cost_ns"] < ledger.age_ns / 1000
    assert ledger.loss["dropped_samples"] == ledger.loss["dropped_frees"] == 0


def test_any_number_of_ranges_keeps_its_totals(probed):
    probed.unharmed(MEMORY_HOST, "report_many")
    bins = probed.ledger().free_blocks["bins"]
    assert sum(count for _, _, count, _ in bins) == 2**16
    for low, high, count, total in bins:
        assert (count, total) == (high - low + 1, sum(range(low, high + 1))) and high <= max(low + 15, low * 1.125)


def test_bad_reports_are_counted_and_change_nothing(probed):
    probed.unharmed(MEMORY_HOST, "report_badly")
    ledger = probed.ledger()
    assert ledger.free_blocks == {"heap": "old", "bins": [[100, 300, 2, 300]]}
    assert ledger.loss["bad_calls"] == 13 and "hf_report_free_blocks" in ledger.warning
