"""/memory on real processes, from the probe to the answer."""

import shutil
import time
from contextlib import ExitStack

import pytest

from support import PROBE, wait_until
from support.hosts import Redis
from support.ledgers import needs_namespace, started
from support.memory import ALLOCATORS, MEMORY_HOST, parts_of

pytestmark = pytest.mark.probe_only

MB = 10**6
# jemalloc would otherwise give free pages back within ten seconds, and the answer would depend on the time.
KEEP_PAGES = "dirty_decay_ms:-1"
POKE = "local value = string.rep('x', 1000) for i = 1, 2000 do redis.call('set', 'poked', value) end"


def settled(server, service, since, poke=lambda: None):
    """An answer whose statistics were read after that time."""

    def latest():
        poke()
        answer = server.get("memory", select=service)
        # Their age is as of the instance's reading, which on a busy machine may be long before the answer's time.
        read = [
            one["time"] - one["statistics"]["age_seconds"] for one in answer["instances"] if one["statistics"]["fresh"]
        ]
        return read and min(read) > since and answer

    return wait_until(latest, f"new statistics of {service}")


def start(stack, agent, server, service, *arguments, allocator="glibc"):
    env = agent.env(server, service=service, allocator_stats="walk", sample_bytes="16KiB")
    env |= {"LD_PRELOAD": ":".join(map(str, (PROBE, *ALLOCATORS[allocator]))), "MALLOC_CONF": KEEP_PAGES}
    host = stack.enter_context(started([MEMORY_HOST, *arguments], env | {"TCMALLOC_RELEASE_RATE": "0"}))
    assert host.stdout.readline() == b"ready\n"
    host.ready_time = time.time()
    return host


def resident_bytes(pid):
    with open(f"/proc/{pid}/smaps_rollup") as lines:
        return next(int(line.split()[1]) * 1024 for line in lines if line.startswith("Rss:"))


@pytest.mark.parametrize("allocator", ALLOCATORS)
def test_each_allocator_tells_holes_from_unreturned_pages(module_server, agent, allocator):
    """Either way 32 MB of blocks are freed, and 32 MB stay."""
    with ExitStack() as stack:
        hosts = {
            kind: start(stack, agent, module_server, f"{allocator}-{kind}", "sieve", pattern, allocator=allocator)
            for kind, pattern in {"holes": "alternate", "unreturned": "half"}.items()
        }
        for kind, other in ("holes", "unreturned"), ("unreturned", "holes"):
            answer = settled(module_server, f"{allocator}-{kind}", hosts[kind].ready_time)
            parts = parts_of(answer)
            assert answer["rss_bytes"] == pytest.approx(resident_bytes(hosts[kind].pid), rel=0.03)
            assert parts["live"] == pytest.approx(32 * MB, rel=0.15)
            assert parts[kind] == pytest.approx(32 * MB, rel=0.2) and parts[other] < parts[kind] / 5, parts
            assert answer["unexplained_share"] < 0.1, parts


@needs_namespace("--mount")
def test_glibc_without_a_walk_still_adds_up_within_its_cgroups_limit(module_server, agent, tmp_path):
    """The host and its uplink see a made-up cgroup, of either version."""
    (tmp_path / "cgroup/memory").mkdir(parents=True)
    files = {
        "memory.max": 200,
        "memory.current": 80,
        "memory/memory.limit_in_bytes": 200,
        "memory/memory.usage_in_bytes": 80,
    }
    for name, megabytes in files.items():
        (tmp_path / "cgroup" / name).write_text(f"{megabytes * MB}\n")
    script = 'mount --bind "$0" /sys/fs/cgroup && exec "$1" sieve alternate'
    env = agent.env(module_server, preload=False, service="limited", sample_bytes="16KiB")
    with started(["unshare", "--mount", "sh", "-c", script, tmp_path / "cgroup", MEMORY_HOST], env) as host:
        assert host.stdout.readline() == b"ready\n"
        since = time.time()
        wait_until(
            lambda: any(one["time"] > since for one in module_server.get("memory", select="limited")["instances"])
        )
        answer = module_server.get("memory", select="limited")
    parts = parts_of(answer)
    assert (answer["cgroup"]["limit_bytes"], answer["cgroup"]["used_share"]) == (200 * MB, 0.4)
    assert parts["holes"] is None and parts["other_anonymous"] == pytest.approx(32 * MB, rel=0.2)
    assert [warning["code"] for warning in answer["warnings"]] == ["not_walked"]


def test_redis_shows_holes_or_unreturned_pages_by_which_keys_it_lost(module_server, agent, tmp_path):
    keys = 80_000
    fill = f"local value = string.rep('x', 1000) for i = 1, {keys} do redis.call('set', 'key:' .. i, value) end"
    loops = {"holes": f"1, {keys}, 2", "unreturned": f"1, {keys // 2}"}
    answers, hosts, times = {}, {}, {}
    with ExitStack() as stack:
        for kind, loop in loops.items():
            env = agent.env(module_server, service=f"redis-{kind}", sample_bytes="64KiB") | {"MALLOC_CONF": KEEP_PAGES}
            redis = hosts[kind] = stack.enter_context(Redis(tmp_path / kind, env))
            redis.call("eval", fill, 0)
            redis.call("eval", f"for i = {loop} do redis.call('del', 'key:' .. i) end", 0)
            times[kind] = time.time()
        for kind, redis in hosts.items():
            answer = answers[kind] = settled(
                module_server, f"redis-{kind}", times[kind], lambda: redis.call("eval", POKE, 0)
            )
            parts, info = parts_of(answer), redis.info()
            print(kind, answer["rss_bytes"], parts, answer["statistics"])
            assert parts["live"] + parts["rounding"] == pytest.approx(int(info["used_memory"]), rel=0.1), parts
            assert answer["unexplained_share"] < 0.1, parts
    holes, unreturned = parts_of(answers["holes"]), parts_of(answers["unreturned"])
    assert answers["holes"]["rss_bytes"] == pytest.approx(answers["unreturned"]["rss_bytes"], rel=0.1)
    assert holes["live"] == pytest.approx(unreturned["live"], rel=0.1)
    assert holes["holes"] > 30 * MB > 5 * holes["unreturned"], holes
    assert unreturned["unreturned"] > 30 * MB > 5 * unreturned["holes"], unreturned


# The least and the greatest size of a hole, and then the mix: sizes with their shares of the bytes.
HEAPS = {
    "mixed": (500, 50_000, 200, 0.2, 3000, 0.1, 12_000, 0.4, 40_000, 0.3),
    "small_holes": (2000, 20_000, 1000, 0.3, 16_384, 0.7),
    "remainders": (20_000, 100_000, 24_000, 1),
    "compact": (0, 20_000, 200, 0.2, 3000, 0.1, 12_000, 0.4, 40_000, 0.3),
}


def is_typical(server, service, mix):
    shares = {row["size"]: row["typical_share"] for row in server.get("sizes", select=service)["top_sizes"]}
    return [shares.get(size) or 0 for size in mix[::2]] == pytest.approx(mix[1::2], abs=0.01)


def test_the_estimate_matches_really_allocating_the_mix(module_server, agent):
    with ExitStack() as stack:
        hosts = {name: start(stack, agent, module_server, name, "fragment", *shape) for name, shape in HEAPS.items()}
        for name, host in hosts.items():
            wait_until(lambda: is_typical(module_server, name, HEAPS[name][2:]), "the typical mix to settle")
            model = wait_until(lambda: settled(module_server, name, host.ready_time)["fragmentation"])
            host.stdin.close()
            free_bytes, unusable_bytes = map(int, host.stdout.read().split())
            print(f"{name}: {free_bytes} free, {unusable_bytes} left, {model['unusable_bytes']} estimated")
            assert model["free_bytes"] == pytest.approx(free_bytes, abs=0.2 * MB)
            assert model["count_seconds"] > 0 and model["estimate_seconds"] > 0
            if name == "compact":
                assert model["share_of_rss"] < 0.005
            else:
                assert unusable_bytes > 5 * MB and model["unusable_bytes"] == pytest.approx(unusable_bytes, rel=0.2)


def test_a_runtimes_report_comes_before_glibcs_and_reaches_a_new_store(server, agent):
    """A block of 10,000 bytes fits no hole of 9,000, and leaves 5,000 of one of 25,000."""
    with ExitStack() as stack:
        host = start(stack, agent, server, "runtime", "report")
        model = settled(server, "runtime", host.ready_time)["fragmentation"]
        assert (model["free_bytes"], model["unusable_bytes"]) == (34 * MB, pytest.approx(14 * MB, rel=0.02))
        server.stop()
        shutil.rmtree(server.data)
        server.start()
        assert wait_until(lambda: server.get("memory")["fragmentation"])["free_bytes"] == 34 * MB
