"""tests/hosts/warehouse.c, built, stripped and profiled. Its source says what its frames are called."""

import re
import subprocess
from os.path import basename

from support import ROOT, cli

SOURCE = ROOT / "tests/hosts/warehouse.c"
BYTES = 100000


def tool(*command, **options):
    return subprocess.run(command, check=True, text=True, stdout=subprocess.PIPE, **options).stdout


def build_id_of(path):
    return re.search(r"Build ID: (\w+)", tool("readelf", "-n", path, stderr=subprocess.DEVNULL))[1]


class Build:
    """Each has a build id of its own. Nothing leads from `stripped` to `whole`, or to `debug`."""

    def __init__(self, directory, *command, source=SOURCE):
        self.source, self.service = source, re.sub(r"\W", "", directory.name)
        self.whole, self.debug, self.stripped = (directory / n for n in ("whole", "warehouse.debug", "run/warehouse"))
        self.stripped.parent.mkdir(parents=True)
        link = "-Clink-arg=" * (source.suffix == ".rs") + "-Wl,--build-id=uuid"
        tool(*(command or ["gcc", "-O2"]), "-g", link, source, "-o", self.whole)
        tool("objcopy", "--only-keep-debug", self.whole, self.debug)
        tool("strip", self.whole, "-o", self.stripped)
        self.id = build_id_of(self.whole)

    def profile(self, agent, server, *arguments, program=None, version="1"):
        env = agent.env(server, preload=False, service=self.service, version=version, sample_bytes=1)
        cli("run", "--", program or self.stripped, *arguments, env=env)

    def frames(self, server):
        """The three innermost (function, file, line) of its largest stack."""
        row = server.get("top", select=self.service, metric="alloc_bytes", by="stack")["rows"][0]
        return [
            (frame["name"].removeprefix("warehouse::"), frame["file"] and basename(frame["file"]), frame["line"])
            for frame in row["frames"][:3]
        ]

    def marked_frames(self):
        marks = [re.search(r"/\* In (\w+)\. \*/", line) for line in self.source.read_text().splitlines()]
        return [(mark[1], self.source.name, number) for number, mark in enumerate(marks, 1) if mark]

    def missing(self, server):
        """Its row in the list of missing builds, or None."""
        builds = server.get("symbols/missing", select=self.service)["builds"]
        return next((build for build in builds if build["build_id"] == self.id), None)


def shared_by_dwz(directory):
    """Two builds, and the file into which dwz has moved what their debug files share."""
    builds = [Build(directory / f"{directory.name}_{name}") for name in "ab"]
    supplement = directory / "shared.debug"
    tool("dwz", "-m", supplement, "-r", *(build.debug for build in builds))
    return *builds, supplement
