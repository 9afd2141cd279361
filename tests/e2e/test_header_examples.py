"""The two runtimes of examples/ that use heapfleet.h, built and run as their users would."""

import math
import re
import shutil
import subprocess

import pytest

from support import BUILD, HEAPFLEET, ROOT, environment
from support.hosts import Program
from support.profiles import Profile

pytestmark = pytest.mark.probe_only


def build(tmp_path_factory, example, program):
    directory = shutil.copytree(ROOT / "examples" / example, tmp_path_factory.mktemp(example) / "source")
    subprocess.run(["make", "-sB"], cwd=directory, env=environment(PKG_CONFIG_PATH=BUILD / "lib/pkgconfig"), check=True)
    return directory / program


@pytest.fixture(scope="module")
def orders(tmp_path_factory):
    return build(tmp_path_factory, "ocaml", "orders")


def run(server, agent, service, *command, **settings):
    """The numbers that it prints."""
    env = agent.env(server, preload=False, **settings)
    done = Program(list(command)).run(env, [HEAPFLEET, "run", "--service", service, "--"])
    return [int(number) for number in re.findall(r"\d+", done.stdout)]


def counted_in_the_source(orders_made, cells):
    """Self and total blocks, as the comments of orders.ml count them."""
    return {
        "Orders.make_items": (5 * orders_made, 5 * orders_made),
        "Orders.make_index": (7 * orders_made, 7 * orders_made),
        "Orders.make_order": (orders_made, 13 * orders_made),
        "Orders.serve": (cells, 13 * orders_made + cells),
    }


def blocks(profile, metric):
    rows = profile.top(metric, sort="total", limit=1000)["rows"]
    return {row["name"]: (row["self"], row["total"]) for row in rows if row["name"].startswith("Orders.")}


def test_ocaml_blocks_per_function_are_those_of_the_source(module_server, agent, orders):
    kept, minor_collections = run(module_server, agent, "orders", orders, 1000, sample_bytes=1)
    profile = Profile(module_server, 'orders{heap="ocaml"}')
    assert blocks(profile, "alloc_objects") == counted_in_the_source(1000, cells=100)
    assert blocks(profile, "live_objects") == counted_in_the_source(kept, cells=100)
    assert profile.rows()["Orders.make_order"]["total"] == 1000 * 8 * (4 + 5 * 3 + 7 * 4)
    shown = module_server.cli("top", profile.select, "--metric", "alloc_objects").stdout
    assert re.search(r" 1000 +13.0 k .*Orders\.make_order", shown), shown
    assert any("Orders.make_order" in name and "orders.ml:17" in name for name in profile.rows(by="line"))
    assert not any(name.startswith("Orders.") for name in Profile(module_server, "orders").rows())

    gc = module_server.get("gc", select="orders")
    assert gc["minor"]["count"] == minor_collections > 0 and gc["major"]["count"] == 0
    assert gc["minor"]["promoted_bytes"] >= kept * 8 * (4 + 5 * 3 + 7 * 4)
    assert not any(gc["quality"]["loss"].values())


def test_ocaml_samples_are_weighed_to_the_same_counts(module_server, agent, orders):
    count, gap = 500_000, 8192
    run(module_server, agent, "sampled", orders, count, sample_bytes=gap)
    found = blocks(Profile(module_server, 'sampled{heap="ocaml"}'), "alloc_objects")
    for name, truths in counted_in_the_source(count, cells=count // 10).items():
        for estimate, truth in zip(found[name], truths):
            assert abs(estimate - truth) < 5 * math.sqrt(truth * gap / 24), name


def test_boehm_collections_and_blocks(module_server, agent, tmp_path_factory):
    trees, gap, tree_bytes = build(tmp_path_factory, "boehm", "trees"), 4096, 1023 * 16
    collections, used_bytes = run(module_server, agent, "trees", trees, 999, sample_bytes=gap)
    gc = module_server.get("gc", select="trees")
    assert gc["major"]["count"] == collections > 10 and gc["minor"]["count"] == 0
    assert 0 < gc["major"]["pause_ms_max"] < gc["major"]["pause_ms_total"]
    assert gc["major"]["promoted_bytes"] is None and gc["large_objects"]["after_bytes"] is None
    assert tree_bytes <= gc["major_heap"]["after_bytes"] <= gc["major_heap"]["peak_bytes"]
    assert gc["major_heap"]["after_bytes"] == pytest.approx(used_bytes, abs=16384)
    assert not any(gc["quality"]["loss"].values())

    profile = Profile(module_server, 'trees{heap="boehm"}')
    assert abs(profile.rows()["new_block"]["self"] - 1000 * tree_bytes) < 5 * math.sqrt(1000 * tree_bytes * gap)
    assert profile.top("live_bytes")["total"] < 50 * tree_bytes
