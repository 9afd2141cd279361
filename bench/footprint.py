"""Sections on the memory that the agent takes, and on an uplink that serves many processes."""

import os
import re
import subprocess
import time
from functools import partial
from pathlib import Path

from rig import PROGRAMS, WORKLOADS, Row, interleave, stopwatch
from support import environment, wait_until

PUSH_INTERVAL_S = 10


def uplink_memory_row(measure, uplink):
    status = Path(f"/proc/{uplink.pid}/status").read_text()
    resident, private = (int(re.search(rf"{field}:\s+(\d+)", status)[1]) / 1024 for field in ("VmRSS", "RssAnon"))
    return Row(measure, f"{resident:.1f} MiB ({private:.1f} private)", "", "< 20 MiB", resident < 20)


def memory(rig):
    """resident memory at default settings"""
    with rig.uplink() as uplink:
        for name, program in WORKLOADS.items():
            run = interleave(
                5, native=partial(stopwatch, program, environment()), ours=partial(stopwatch, program, rig.env())
            )
            native, ours = (run[side][1] / 1024 for side in ("native", "ours"))
            peer = f"no agent: {native:.1f} MiB in all"
            yield Row(f"Added to the peak of {name}", f"{ours - native:.2f} MiB", peer, "< 2 MiB", ours - native < 2)
        rig.wait_for_delivery()
        yield uplink_memory_row("The uplink after those runs", uplink)


def cpu_seconds_so_far(process):
    """With that of the children that it has waited for."""
    fields = Path(f"/proc/{process.pid}/stat").read_text().rpartition(")")[2].split()
    return sum(map(int, fields[11:15])) / os.sysconf("SC_CLK_TCK")


def fleet(rig):
    """one uplink with 200 ledgers at the default interval, each with 20 stacks that change in every interval"""
    host_count = 200
    # A host's timelines go with every push at first, and with one in six after four minutes.
    windows_s = {"in the hosts' first minute": (PUSH_INTERVAL_S, 40), "in their fifth": (190, 60)}

    def all_known():
        return (
            sum(
                service["instances"]
                for service in rig.server.get("services")["services"]
                if service["name"] == "trickle"
            )
            == host_count
        )

    with rig.uplink() as uplink:
        hosts = [subprocess.Popen([PROGRAMS / "trickle", "400"], env=rig.env()) for _ in range(host_count)]
        try:
            wait_until(all_known, "every host's first push")
            for when, (wait_s, window_s) in windows_s.items():
                time.sleep(wait_s)
                before_s = cpu_seconds_so_far(uplink)
                time.sleep(window_s)
                share = (cpu_seconds_so_far(uplink) - before_s) / window_s
                yield Row(f"CPU, {when}", f"{share:.2%} of a core", "", "< 1%", share < 0.01)
            yield uplink_memory_row("Resident memory", uplink)
        finally:
            for host in hosts:
                host.kill()
                host.wait()
