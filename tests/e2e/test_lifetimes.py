"""/lifetimes and its command, on synthetic instances."""

import time

import pytest

from support.wire import Instance, Row


def serve(server, service, version="1", brief=900, start=None):
    """In 10 s, `parse` frees `brief` of its 1,000 blocks after 3 us and the rest after 30 ms; `cache` keeps its ten."""
    instance = Instance(server, service, version, start=start or int(time.time()) - 15)
    instance.push(
        allocated=[Row("main;parse", 100, 1000), Row("main;cache", 10_000, 10)],
        freed=[Row("main;parse", 100, brief, lifetime=3e-6), Row("main;parse", 100, 1000 - brief, lifetime=0.03)],
        snapshots={"ages": [(10, 0, 100_000, [Row("main;cache", 10_000, 10, lifetime=7)])]},
    )
    return instance


def classes(histogram):
    return [(row["min_seconds"], row["max_seconds"], row["objects"]) for row in histogram["classes"]]


def test_histograms_merge_across_the_fleet(module_server):
    serve(module_server, "merged", brief=900)
    serve(module_server, "merged", brief=700)
    answer = module_server.get("lifetimes", select="merged")
    assert classes(answer["freed"]) == [(2e-6, 5e-6, 1600), (0.02, 0.05, 400)]
    assert classes(answer["live"]) == [(5, 10, 20)] and answer["live_instances"] == 2
    assert answer["freed"]["median_under_seconds"] == 5e-6
    brief = answer["short_lived"]
    assert brief["object_share"] == pytest.approx(1600 / 2020, rel=1e-5)
    assert (brief["byte_share"], brief["objects_per_second"]) == (0.4, 80)
    assert [(site["name"], site["short_lived"]["object_share"]) for site in answer["sites"]] == [
        ("parse", 0.8),
        ("cache", 0),
    ]


def test_the_threshold_is_rounded_down_to_the_ladder(module_server):
    serve(module_server, "threshold")
    for threshold, used, objects in ("4us", 2e-6, 0), ("5us", 5e-6, 900), ("49ms", 0.02, 900), ("1", 1, 1000):
        answer = module_server.get("lifetimes", select="threshold", threshold=threshold)
        assert (answer["threshold_seconds"], answer["short_lived"]["objects"]) == (used, objects)
    assert "at least 1us" in module_server.problem("lifetimes", threshold="0")


def test_a_function_narrows_every_figure(module_server):
    serve(module_server, "narrow")
    answer = module_server.get("lifetimes", select="narrow", function="cache")
    assert (answer["alloc_objects"], answer["freed"]["objects"], answer["live"]["bytes"]) == (10, 0, 100_000)
    assert "no function named" in module_server.cli("lifetimes", "narrow", "--function", "main", expect=2).stderr


def test_restarts_add_up_their_lifetimes_but_not_their_live_blocks(module_server):
    for start in 1_700_000_000, 1_700_000_100:
        serve(module_server, "restarts", start=start).push(final=True)
    answer = module_server.get("lifetimes", select="restarts")
    assert (answer["freed"]["objects"], answer["live"]["objects"]) == (2000, 10)


def test_ages_from_after_the_range_are_not_shown_for_it(module_server):
    instance = serve(module_server, "later", start=1_700_000_000)
    instance.push(snapshots={"ages": [(20, 0, 8, [Row("main;cache", 8, lifetime=1)])]})
    answer = module_server.get("lifetimes", select="later", to=1_700_000_010)
    assert answer["freed"]["objects"] == 1000 and answer["live"] is None


def test_an_imported_file_has_no_lifetimes_rather_than_long_ones(module_server):
    imported = Instance(module_server, "mixed")
    imported.identity.imported = True
    imported.push(allocated=[Row("main;parse", 100, 5000)], final=True)
    assert module_server.get("lifetimes", select="mixed")["short_lived"] is None
    serve(module_server, "mixed")
    assert module_server.get("lifetimes", select="mixed", function="parse")["short_lived"]["object_share"] == 0.9


def test_the_command_shows_a_base_beside_it_by_share_and_rate(module_server):
    serve(module_server, "releases", "1", brief=200)
    for _ in range(3):
        serve(module_server, "releases", "2", brief=900)
    shown = module_server.cli("lifetimes", 'releases{version="2"}', "--base", 'releases{version="1"}').stdout
    lines = [" ".join(line.split()) for line in shown.splitlines()]
    assert "89% of 3030 objects, and 45% of their bytes, lived under 1 ms" in lines
    assert "2 us 5 us 2700 264 KiB 90% 20% " + "#" * 18 in lines
    assert "2700 90% 90 20 100 B 5 us parse" in lines
