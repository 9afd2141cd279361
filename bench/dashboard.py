"""The section on the dashboard, in Chromium."""

import gzip
import json
import subprocess

from rig import PROGRAMS, Row
from support import BUILD, ROOT, environment

MANY, FEW = 50_000, 50
STEPS = {
    "open": "From opening a service's page to its chart, table and flame graph",
    "zoom": "From a click on a frame to the zoomed graph",
    "search": "From a search to its matches",
    "invert": "From a click to the inverted graph",
}


def time_steps(rig, stack_count):
    service = f"forest-{stack_count}"
    with rig.uplink():
        subprocess.run(
            [PROGRAMS / "forest", str(stack_count)], env=rig.env(service=service, sample_bytes=1), check=True
        )
    stacks = rig.server.get("top", select=service, by="stack", limit=1)
    assert stacks["omitted"] + 1 >= 0.99 * stack_count, stacks
    times = rig.directory / "times.json"
    subprocess.run(
        ["npx", "playwright", "test", "--project", "speed"],
        cwd=ROOT / "web",
        env=environment(SPEED_PAGE=f"{rig.server.url}/#/service?service={service}", SPEED_OUTPUT=times),
        stdout=subprocess.DEVNULL,
        check=True,
    )
    return json.loads(times.read_text())


def dashboard(rig):
    """a profile of 50,000 stacks in Chromium, with an empty cache, and the bundle's size"""
    subprocess.run([ROOT / "scripts/install-web"], check=True)
    many, few = time_steps(rig, MANY), time_steps(rig, FEW)
    for step, measure in STEPS.items():
        peer = f"{FEW} stacks: {few[step]:.0f} ms"
        yield Row(measure, f"{many[step]:.0f} ms", peer, "< 1,000 ms", many[step] < 1000)
    size = sum(len(gzip.compress((BUILD / f"web/dashboard.{kind}").read_bytes())) for kind in ("js", "css")) / 1000
    yield Row("The bundle, gzipped", f"{size:.0f} KB", "", "< 300 KB", size < 300)
