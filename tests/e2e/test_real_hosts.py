"""Programs as Debian ships them: each behaves as it does without the agent, and has a profile that makes sense."""

import os
import pwd
import re
from pathlib import Path

import pytest

from support import hosts, wait_until
from support.profiles import Profile, run_profiled, standard_error

pytestmark = pytest.mark.probe_only

MIB = 1 << 20
# jemalloc has four classes per doubling, at multiples of 16 bytes, and one of 8 bytes.
JEMALLOC_CLASSES = [8, 16, 32, 48] + [step << shift for shift in range(4, 30) for step in (4, 5, 6, 7)]


def assert_no_site_matches(pattern, profile):
    """A site is a function that is charged with bytes of its own."""
    assert [name for name, row in profile.rows().items() if row["self"] and re.match(pattern, name)] == []


def assert_near(truth, estimate):
    assert abs(estimate["total"] - truth) <= 5 * standard_error(estimate) + 0.01 * truth


def test_redis_under_load_and_while_saving(server, agent, tmp_path):
    keys, value_bytes = 100_000, 1000
    profile = Profile(server, "redis")
    with hosts.Redis(tmp_path, agent.env(server, service="redis")) as redis:
        redis.benchmark("-n", 50_000, "-P", 16, "-r", 1000, "-t", "incr,lpush,lpop,sadd,hset,zadd")
        redis.call("flushall")
        redis.benchmark("-n", keys, "-P", 16, "-r", 10**9, "-d", value_bytes, "-t", "set")
        redis.save_in_background()
        saved = hosts.Program(["redis-check-rdb", tmp_path / "dump.rdb"]).run().stdout
        assert f" {redis.call('dbsize')} keys read" in saved
        assert redis.info()["mem_allocator"].startswith("jemalloc")
        assert int(redis.info()["allocator_allocated"]) > keys * value_bytes
    profile.wait_for_exits(agent)

    assert redis.stderr.read_text() == ""
    # Redis frees nothing at exit, and the child that saved must not count the heap a second time.
    assert_near(keys * (value_bytes + 80), profile.top("live_bytes", at="last"))
    assert next(iter(profile.rows("live_bytes", at="last"))) == "createStringObject"
    assert_no_site_matches(r"z(try)?(m|c|re)alloc|_?sdsnew", profile)


def test_redis_live_bytes_agree_with_used_memory(server, agent, tmp_path):
    profile = Profile(server, "redis")
    with hosts.Redis(tmp_path, agent.env(server, service="redis", sample_bytes=1)) as redis:
        redis.benchmark("-n", 50_000, "-P", 16, "-r", 10**9, "-d", 330, "-t", "set")
        used_bytes = int(redis.info()["used_memory"])
    profile.wait_for_exits(agent)

    # The blocks that matter have one size for each stack.
    live = profile.top("live_bytes", at="last", by="stack", limit=10_000)
    rounded_bytes = sum(
        row["self_objects"] * next(size for size in JEMALLOC_CLASSES if size >= row["self"] / row["self_objects"])
        for row in live["rows"]
    )
    assert rounded_bytes == pytest.approx(used_bytes, rel=0.01)
    assert live["total"] < 0.95 * used_bytes


def test_nginx_workers_drop_privileges_and_reload(server, agent, tmp_path):
    requests, workers = 200, set()

    def serve(greeting):
        wait_until(lambda: nginx.get()[0] == greeting, "the new configuration")
        for _ in range(requests):
            workers.add(worker := nginx.get()[1])
        return worker

    with hosts.Nginx(tmp_path / "nginx", agent.env(server, service="nginx", sample_bytes=4096)) as nginx:
        user = Path(f"/proc/{serve('hello')}").stat().st_uid
        assert user == (os.geteuid() or pwd.getpwnam("nobody").pw_uid)
        nginx.reload("again")
        serve("again")
    profile = Profile(server, "nginx")
    profile.wait_for_exits(agent)

    assert nginx.stderr.read_text() == ""
    assert len(workers) == 4
    assert workers <= {instance["pid"] for instance in profile.instances()}
    assert_no_site_matches(r"ngx_(p?[cn]?alloc|memalign|create_pool)$", profile)
    # Each request has a pool of a page, and a reload may add a few requests.
    pools = profile.rows()["ngx_http_create_request"]
    assert pools["low"] < 2 * (2 * requests * 4096) and pools["high"] > 0.8 * (2 * requests * 4096)


def test_python_with_threads_and_multiprocessing(server, agent):
    profile = run_profiled(hosts.POOL, server, agent, "pool")
    profile.wait_for_exits(agent)
    assert len(profile.instances()) >= 5  # The parent, two forked workers and two spawned ones.
    # Six of its threads and workers make 16 pages of 1 MiB, all at one site.
    assert_near(96 * MIB, next(iter(profile.rows().values())))
    assert_no_site_matches(r"_?PyMem_|_?PyObject_(M|C|Re)alloc", profile)


def test_node(server, agent):
    profile = run_profiled(hosts.NODE, server, agent, "node")
    buffers = [row for name, row in profile.rows().items() if "ArrayBufferAllocator" in name]
    assert 56 * MIB < sum(row["self"] for row in buffers) < 88 * MIB  # The script makes 68 MiB of them.
    assert_no_site_matches(r"v8::internal::(Alloc|Zone::)|node::Unchecked|CRYPTO_.*alloc", profile)


@pytest.mark.parametrize("name", ["CXX", "RUST"])
def test_standard_containers_are_charged_to_their_callers(name, server, agent):
    profile = run_profiled(getattr(hosts, name), server, agent, "catalog", "--exact")
    sites = {function: row["self"] for function, row in profile.rows().items() if row["self"]}
    assert sites["catalog::load_pages"] == 16 * MIB + 1536
    assert name == "RUST" or MIB <= sites.pop("catalog::list_in_arena") < MIB + 4096
    assert sites["catalog::load_pages"] + sites["catalog::index_titles"] > 0.995 * sum(sites.values()), sites


def test_a_script_of_2000_short_commands_leaves_few_instances(server, agent):
    profile = run_profiled(hosts.SHELL, server, agent, "script")
    profile.wait_for_exits(agent)
    assert_near(64 * MIB, Profile(server, 'script{exe="dd"}').top())
    # Only a command that is sampled becomes one. Each of the 500 `cat`s has a buffer of a quarter of the gap.
    assert len(profile.instances()) < 250
