"""Verdicts on real processes, through the probe and the uplink."""

import ctypes.util
import shutil

import pytest

from support.releases import flagged, row
from support.storefront import HOSTS, REQUEST_BYTES, Storefront


@pytest.fixture
def shop(module_server, agent, request):
    return Storefront(module_server, agent, request.node.name)


def test_exact_runs_pass_identical_code_and_catch_six_percent(shop, tmp_path):
    elsewhere = shutil.copy(HOSTS / "storefront", tmp_path / "storefront-2.0")
    shop.launch_exact("1")
    shop.launch_exact("2", program=elsewhere)
    shop.launch_exact("3", render_calls=1.06)
    shop.finish()
    same = shop.compare()
    assert same["verdict"] == "no_change"
    assert row(same, "[total]")["head"] == REQUEST_BYTES
    grown = shop.compare(head=shop.select("3"))
    assert flagged(grown) == {("render_page", metric, "regression") for metric in ("alloc_bytes", "alloc_objects")}
    first = row(grown, "render_page")
    assert (first["change"], first["why"][0]["cause"]) == (pytest.approx(0.06, abs=0.001), "more_calls")
    assert first["file"].endswith("storefront.c")
    assert [frame["name"] for frame in first["stack"]["frames"][:3]] == ["render_page", "serve", "main"]


@pytest.mark.parametrize(
    "build, inlined", [("storefront_refactored", "matched"), ("storefront_refactored_bare", "moved")]
)
def test_a_build_that_renames_and_inlines_is_no_change(shop, build, inlined):
    shop.launch_exact("1")
    shop.launch_exact("2", program=HOSTS / build)
    shop.finish()
    answer = shop.compare()
    assert answer["verdict"] == "no_change"
    assert (row(answer, "draw_page")["status"], row(answer, "draw_page")["from"]) == ("renamed", ["render_page"])
    assert row(answer, "parse_request")["status"] == inlined


def test_four_bytes_more_cross_a_class_of_jemalloc(shop):
    for version, size in (("1", 4096), ("2", 4100)):
        shop.launch(
            version, variables={"sample_bytes": 1}, allocator=ctypes.util.find_library("jemalloc"), render_bytes=size
        )
    shop.finish()
    (why,) = row(shop.compare(), "render_page")["why"]
    assert (why["cause"], why["base"], why["head"]) == ("size_class", 4096, 5120)
    assert row(shop.compare(metric="usable_bytes"), "render_page", "usable_bytes")["change"] == 0.25


def test_a_sampled_fleet_at_unequal_traffic(shop):
    for _ in range(4):
        usual = {"spread": 0.01, "start_up_mib": 200, "pauses": 60}
        shop.launch("1", requests=30_000, **usual)
        shop.launch("2", requests=60_000, **usual)
        shop.launch("3", requests=15_000, render_calls=2, **usual)
    shop.finish()
    # Each asks for so large an effect that chance, which the probe's samples bring in, cannot fail the test.
    assert not flagged(shop.compare(min_effect=0.25))
    answer = shop.compare(head=shop.select("3"), min_effect=0.25, metric="alloc_bytes")
    assert flagged(answer) == {("render_page", "alloc_bytes", "regression")}
    assert row(answer, "render_page")["change"] == pytest.approx(1, abs=0.3)


def test_sessions_that_live_longer(shop):
    shop.launch_exact("1", sessions=100)
    shop.launch_exact("2", sessions=300)
    shop.finish()
    answer = shop.compare(metric="alloc_bytes,live_bytes")
    assert {(name, metric) for name, metric, _ in flagged(answer)} == {
        ("open_session", "live_bytes"),
        ("[total]", "live_bytes"),
    }
    assert [why["cause"] for why in answer["rows"][0]["why"]] == ["longer_retention"]
