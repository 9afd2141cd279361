"""What every section measures with."""

import statistics
import subprocess
from contextlib import contextmanager
from dataclasses import dataclass

from support import BUILD, PROBE, UPLINK, wait_until
from support.agent import Agent
from support.hosts import PYTHON, SQLITE, Program

PROGRAMS = BUILD / "bench"
WORKLOADS = {"sqlite3": SQLITE, "python3": PYTHON}
JEMALLOC = "libjemalloc.so.2"


@dataclass
class Row:
    measure: str
    ours: str
    peers: str = ""
    target: str = ""
    met: bool | None = None

    def __str__(self):
        met = {None: "", True: "yes", False: "**no**"}[self.met]
        return f"| {self.measure} | {self.ours} | {self.peers} | {self.target} | {met} |"


class Rig:
    def __init__(self, server, directory, spool):
        directory.mkdir()
        self.server, self.directory, self.agent = server, directory, Agent(spool)

    def env(self, over="", **settings):
        """For a profiled child, with default settings but for an external uplink. `over` is an allocator to preload."""
        env = self.agent.env(self.server, push_interval=None, uplink="external", **settings)
        return env | {"LD_PRELOAD": f"{PROBE} {over}".strip()}

    @contextmanager
    def uplink(self):
        """Runs one as our child, so that its cost can be read, until it has delivered every ledger."""
        process = subprocess.Popen([UPLINK, "--spool", self.agent.spool], env=self.env() | {"LD_PRELOAD": ""})
        try:
            wait_until((self.agent.spool / "uplink.lock").exists, "the uplink to start")
            yield process
            self.wait_for_delivery()
        finally:
            process.terminate()
            process.wait()

    def wait_for_delivery(self):
        wait_until(lambda: not any(self.agent.spool.glob("*.ledger")), "the uplink to deliver")


def pairs(count, threads=1, live_mib=0):
    return Program([PROGRAMS / "pairs", count, threads, live_mib])


def stopwatch(program, env):
    """The wall time in seconds and the peak resident KiB of one run."""
    done = program.run(env | {"LD_PRELOAD": ""}, [PROGRAMS / "stopwatch", "LD_PRELOAD=" + env.get("LD_PRELOAD", "")])
    return tuple(map(float, done.stderr.splitlines()[-1].split()))


def interleave(rounds, **measures):
    """The median of each measure, or of each of its parts. They take turns, so that all meet the same disturbances."""
    results = {name: [] for name in measures}
    for turn in range(rounds):
        for name in list(measures)[:: -1 if turn % 2 else 1]:
            results[name].append(measures[name]())
    return {
        name: tuple(map(statistics.median, zip(*values))) if isinstance(values[0], tuple) else statistics.median(values)
        for name, values in results.items()
    }
