"""The GitHub Actions job of examples/ci, run step by step. test_compare_cli_wait.py runs the canary gate."""

import os
import shutil
import subprocess
from xml.etree import ElementTree

import pytest
import yaml

from support import HEAPFLEET, ROOT

EXAMPLES = ROOT / "examples/ci"
JOB = yaml.safe_load((EXAMPLES / "github-actions.yml").read_text())["jobs"]["heap"]
# The build under test stands in for this step, as the two directories below do for the check-outs.
STEPS = [step for step in JOB["steps"] if "run" in step and step["name"] != "Build heapfleet"]

WORKLOAD = """\
#include <stdlib.h>
void *volatile block;
__attribute__((noinline)) void render_page(void) { block = malloc(%(render)d); free(block); }
__attribute__((noinline)) void cache_fill(void) { block = malloc(%(cache)d); }
int main(void) {
    for (int i = 0; i < 1000; i++) render_page(), cache_fill();
}
"""
BASE = {"render": 1000, "cache": 1000}


def run_job(workspace, agent, head):
    """The exit status of the first step that fails, or 0."""
    for side, sizes in ("base", BASE), ("head", BASE | head):
        (workspace / side).mkdir()
        (workspace / side / "workload.c").write_text(WORKLOAD % sizes)
        (workspace / side / "Makefile").write_text("workload:\n")
        shutil.copy(EXAMPLES / "heapfleet.budget", workspace / side)
    runner = {
        "GITHUB_WORKSPACE": str(workspace),
        "RUNNER_TEMP": str(workspace),
        "GITHUB_STEP_SUMMARY": str(workspace / "summary.md"),
        "PATH": f"{HEAPFLEET.parent}:{os.environ['PATH']}",
    }
    variables = agent.env(None, preload=False, push_interval=None) | JOB["env"] | runner
    for step in STEPS:
        if status := subprocess.call(["bash", "-eo", "pipefail", "-c", step["run"]], cwd=workspace, env=variables):
            return status
    return 0


@pytest.mark.parametrize(
    "head, status, summary",
    [
        ({}, 0, "**No change:**"),
        ({"render": 1060}, 1, "| **Regression** | `render_page` | bytes per instance | 977 KiB | 1.01 MiB | +6.0% |"),
        ({"cache": 1400}, 0, "| Accepted | `cache_fill` |"),
    ],
    ids=["the same code", "6% more", "an accepted change"],
)
def test_the_job_gates_on_two_exact_runs(tmp_path, agent, head, status, summary):
    assert run_job(tmp_path, agent, head) == status
    report = (tmp_path / "summary.md").read_text()
    assert summary in report
    assert ("workload.c:3" in report) == (status == 1)
    assert (ElementTree.parse(tmp_path / "heap.xml").getroot().get("failures") != "0") == (status == 1)
