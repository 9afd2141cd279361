"""Measures the agent and the server beside their peers, and prints a Markdown table for each section."""

import argparse
import os
import platform
import re
from pathlib import Path
from tempfile import TemporaryDirectory

import clustered
import dashboard
import footprint
import imports
import instructions
import outlets
import serving
import times
from rig import Rig
from support.server import Server

SECTIONS = {
    "pair": instructions.pair,
    "header": instructions.header,
    "workloads": instructions.workloads,
    "unwind": instructions.unwind,
    "exact": times.exact,
    "scale": times.scale,
    "startup": times.startup,
    "redis": times.redis,
    "memory": footprint.memory,
    "fleet": footprint.fleet,
    "dashboard": dashboard.dashboard,
    "import": imports.imports,
    "ingest": serving.ingest,
    "full": serving.full,
    "soak": serving.soak,
    "brief": serving.brief,
    "queries": serving.queries,
    "cluster": clustered.cluster,
    "export": outlets.export,
    "metrics": outlets.metrics,
}


def describe_machine():
    model = re.search(r"^model name\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    return (
        f"{model[1] if model else platform.machine()}, {os.cpu_count()} cores, Linux {platform.release()}, "
        f"{' '.join(platform.libc_ver())}, load {os.getloadavg()[0]:.1f} at the start"
    )


def main():
    listing = "".join(f"\n  {name:10} {section.__doc__}" for name, section in SECTIONS.items())
    parser = argparse.ArgumentParser(
        "bench/run", description=__doc__, epilog="sections:" + listing, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("sections", nargs="*", metavar="SECTION", help="all of them by default")
    names = parser.parse_args().sections or list(SECTIONS)
    for name in set(names) - set(SECTIONS):
        parser.error(f"there is no section {name!r}; choose from {', '.join(SECTIONS)}")

    print(describe_machine())
    # Ledgers belong on tmpfs, where they are by default.
    with TemporaryDirectory() as directory, TemporaryDirectory(dir="/dev/shm") as spools:
        with Server(Path(directory, "server")) as server:
            for name in names:
                print(f"\n## {name}: {SECTIONS[name].__doc__}\n")
                print("| Measure | heapfleet | Peers | Target | Met |\n|---|---|---|---|---|", flush=True)
                for row in SECTIONS[name](Rig(server, Path(directory, name), Path(spools, name))):
                    print(row, flush=True)


if __name__ == "__main__":
    main()
