"""`heapfleet run` against Valgrind's DHAT, which sees every allocation by other means."""

import re

import pytest

from support import hosts
from support.profiles import run_profiled, standard_error

pytestmark = pytest.mark.probe_only

# From `valgrind --tool=dhat` on Debian 12, which takes a minute or more for each.
DHAT_TOTALS = {
    "SQLITE": {"alloc_bytes": 192_747_970, "alloc_objects": 1_785_411, "peak_bytes": 25_621_473},
    "PYTHON": {"alloc_bytes": 668_880_560, "alloc_objects": 6_699_197, "peak_bytes": 62_808_985},
}


@pytest.mark.parametrize("name", DHAT_TOTALS)
def test_sampled_totals_are_within_four_standard_errors(name, module_server, agent):
    profile = run_profiled(getattr(hosts, name), module_server, agent, f"sampled-{name}")
    for metric, most_error in ("alloc_bytes", 0.1), ("alloc_objects", 0.25):
        truth, answer = DHAT_TOTALS[name][metric], profile.top(metric)
        assert 0 < standard_error(answer) < most_error * truth
        assert abs(answer["total"] - truth) <= 4 * standard_error(answer)


@pytest.mark.parametrize("name", DHAT_TOTALS)
def test_exact_totals_are_within_a_thousandth(name, module_server, agent):
    profile = run_profiled(getattr(hosts, name), module_server, agent, f"exact-{name}", "--exact")
    for metric, truth in DHAT_TOTALS[name].items():
        assert profile.top(metric)["total"] == pytest.approx(truth, rel=0.001), metric


@pytest.mark.parametrize("name", ["CXX", "RUST"])
def test_exact_totals_match_a_fresh_dhat_run(name, module_server, agent):
    program = getattr(hosts, name)
    report = program.run(prefix=["valgrind", "--tool=dhat", "--dhat-out-file=/dev/null"]).stderr.replace(",", "")
    size, count = map(int, re.search(r"Total: +(\d+) bytes in (\d+) blocks", report).groups())
    profile = run_profiled(program, module_server, agent, f"fresh-{name}", "--exact")
    assert profile.top("alloc_bytes")["total"] == pytest.approx(size, rel=0.001)
    assert profile.top("alloc_objects")["total"] == pytest.approx(count, rel=0.001)
