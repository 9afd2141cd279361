"""scripts/demo as a user meets it."""

import os
import re
import signal
import subprocess
from contextlib import suppress

import pytest

from support import BUILD, ROOT, environment, wait_until
from support.server import Server


def group_is_gone(process):
    try:
        os.killpg(process.pid, 0)
    except ProcessLookupError:
        return True
    return False


@pytest.fixture
def demo(tmp_path):
    """Running in a process group of its own, with its output in `demo.log` and its files under `demo.scratch`."""
    log, scratch = tmp_path / "log", tmp_path / "with space"
    scratch.mkdir()
    with log.open("w") as output:
        process = subprocess.Popen(
            ["env", "--default-signal=INT", ROOT / "scripts/demo", "--port", "0"],
            env=environment(HEAPFLEET_BUILD=BUILD, TMPDIR=scratch, HEAPFLEET_ENABLED=0),
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
    process.log, process.scratch = log, scratch
    yield process
    with suppress(ProcessLookupError):
        os.killpg(process.pid, signal.SIGKILL)
    process.wait()


def output_up_to(demo, text):
    def seen():
        assert demo.poll() is None, demo.log.read_text()
        return text in demo.log.read_text()

    wait_until(seen, text, timeout=150)
    return demo.log.read_text()


def assert_cleans_up(demo):
    assert demo.wait(60) == 0, demo.log.read_text()
    wait_until(lambda: group_is_gone(demo), "the demo's processes to end")
    assert list(demo.scratch.iterdir()) == []


@pytest.mark.probe_only
def test_the_demo_finds_the_planted_faults_and_serves_until_ctrl_c(demo, tmp_path):
    output = output_up_to(demo, "heapfleet top checkout")
    comparison, leaks = output.split("$ heapfleet leaks")
    assert re.search(r"^Regression +bytes per request .* render_receipt$", comparison, re.MULTILINE), output
    assert not re.search(r"^(Regression|Improvement) .* (load_cart|find_product)$", comparison, re.MULTILINE), output
    assert re.findall(r"^(\w+): in checkout (.*);", leaks, re.MULTILINE) == [("remember_payment", "1.1")], output

    served = Server(tmp_path)
    port, page = re.search(r"http://127\.0\.0\.1:(\d+)(/compare\S+)", output).groups()
    served.port = int(port)
    flame = re.search(r'aria-label="Differential flame graph">(.*)Block sizes', served.request("GET", page).text)[1]
    assert re.search(r"<text[^>]*>check_out\b", flame), flame
    # GnuTLS allocates in its constructor, under the loader's entry code.
    assert not served.get("top", select="checkout")["quality"]["loss"].get("truncated_stacks")
    assert [row["state"] for row in served.get("instances")["instances"]] == ["running"] * 7

    os.killpg(demo.pid, signal.SIGINT)
    assert_cleans_up(demo)


@pytest.mark.probe_only
def test_a_demo_that_is_stopped_early_cleans_up(demo):
    output_up_to(demo, "== Sending")
    demo.terminate()
    assert_cleans_up(demo)
