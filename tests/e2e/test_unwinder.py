"""The cached unwinder against libgcc's, frame for frame, at the allocations of real programs."""

import re
from collections import Counter

import pytest

from support import BUILD, callgrind, environment, hosts

ORACLE = BUILD / "tests/agent/unwind/libunwind_oracle.so"

pytestmark = [
    pytest.mark.probe_only,
    pytest.mark.skipif(not (BUILD / "tests/agent/unwind/test_cached_unwind").exists(), reason="this build uses libgcc"),
]


def assert_walks_agree(stderr, whole_share):
    counts = Counter()
    for name, count in re.findall(r"(compared|frames|whole|wrong)=(\d+)", stderr):
        counts[name] += int(count)
    print(dict(counts))
    assert counts["compared"] >= 10000, stderr
    assert counts["wrong"] == 0
    assert counts["whole"] >= whole_share * counts["compared"]
    assert counts["frames"] >= 4 * counts["compared"]


# Walks end early in the loader's start-up code and in V8's generated code, which have no unwind data.
@pytest.mark.parametrize(
    "name, whole_share", [("SQLITE", 1), ("PYTHON", 1), ("CXX", 0.999), ("RUST", 1), ("NODE", 0.5)]
)
def test_walks_match_libgcc(name, whole_share):
    assert_walks_agree(getattr(hosts, name).run(environment(LD_PRELOAD=ORACLE)).stderr, whole_share)


def test_walks_match_libgcc_in_redis(tmp_path):
    with hosts.Redis(tmp_path, environment(LD_PRELOAD=ORACLE)) as redis:
        redis.benchmark("-n", 5000, "-P", 16, "-r", 10000, "-t", "set,lpush,sadd,hset,zadd")
        assert redis.call("eval", "return cjson.encode({string.rep('x', 3)})", 0) == '["xxx"]'
        redis.save_in_background()
    assert_walks_agree(redis.stderr.read_text(), 0.99)


@pytest.mark.parametrize("stacks", ["shared", "distinct"])
def test_a_warm_walk_costs_under_60_instructions_a_frame(stacks):
    assert 5 < callgrind.instructions_per_frame("cached", stacks) < 60
