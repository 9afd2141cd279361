"""Profiled children, each test's with a spool of its own."""

import os
import signal
from contextlib import suppress
from pathlib import Path

from support import PROBE, UPLINK, environment, wait_until


class Agent:
    def __init__(self, spool):
        self.spool = spool

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.kill_uplinks()

    def env(self, server, preload=True, **settings):
        """For one child: `agent.env(server, service="api", sample_bytes=1)` sets HEAPFLEET_SERVICE and so on.

        `server` is a Server, a URL or None. `preload=False` suits a host that links the probe, and `heapfleet run`.
        """
        defaults = {"server": getattr(server, "url", server), "spool": self.spool, "push_interval": "100ms"}
        variables = {"HEAPFLEET_" + name.upper(): value for name, value in (defaults | settings).items()}
        return environment(LD_PRELOAD=PROBE if preload else None, **variables)

    def uplinks(self):
        """The ids of this build's uplinks that serve this spool. They detach, so they are not our children."""
        return [int(process.name) for process in Path("/proc").glob("[0-9]*") if self._is_own_uplink(process)]

    def _is_own_uplink(self, process):
        with suppress(OSError):
            if os.readlink(process / "exe").removesuffix(" (deleted)") == str(UPLINK):
                arguments = os.fsdecode((process / "cmdline").read_bytes()).split("\0")
                return any(Path(argument.removeprefix("--spool=")).is_relative_to(self.spool) for argument in arguments)
        return False

    def kill_uplinks(self):
        def none_left():
            found = self.uplinks()
            for pid in found:
                with suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGKILL)
            return not found

        wait_until(none_left, "the uplinks to end")
