"""Hosts under the probe alone. Their ledgers are read directly, with no uplink or server."""

import json
import os
import subprocess
from collections import Counter, defaultdict
from contextlib import contextmanager

import pytest

from support import BUILD, PROBE, environment

DUMP = BUILD / "tests/agent/ledger/ledger_dump"
HOSTS = BUILD / "tests/agent/probe/hosts"
HOST = HOSTS / "host"
LINKED_HOST = HOSTS / "linked_host"

# A block of BIG bytes is recorded with a weight of one in either mode.
BIG = 256 << 10
SAMPLED = 4096
NEVER = "1TiB"
# Small blocks make no ledger, but one of 64 * BIG does.
SPARSE = 512 << 10

both_modes = pytest.mark.parametrize("sample_bytes", [SAMPLED, 1], ids=["sampled", "exact"])
sparse_and_exact = pytest.mark.parametrize("sample_bytes", [SPARSE, 1], ids=["sampled", "exact"])
needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="needs root")


def needs_namespace(*options):
    refused = subprocess.run(["unshare", *options, "true"], capture_output=True).returncode
    return pytest.mark.skipif(refused != 0, reason="needs unshare " + " ".join(options))


class Ledger:
    """What ledger_dump prints, as attributes."""

    def __init__(self, fields):
        self.__dict__.update(fields)
        self._names = None

    def total(self, profile, field="bytes"):
        return sum(row[field] for row in getattr(self, profile))

    def sites(self, profile, field="bytes"):
        """Sums by the innermost function of the tests' own code, as addr2line names it."""
        sums = Counter()
        for row in getattr(self, profile):
            sums[self.site_of(row["stack"])] += row[field]
        return sums

    def stacks_at(self, site):
        return [stack for index, stack in self.stacks.items() if self.site_of(index) == site]

    def site_of(self, index):
        if self._names is None:
            self._names = self._look_up()
        frames = map(tuple, self.stacks[index]["frames"])
        return next((self._names[frame] for frame in frames if frame in self._names), None)

    def _look_up(self):
        addresses = defaultdict(set)
        for stack in self.stacks.values():
            for path, address in stack["frames"]:
                assert path != str(PROBE), "the probe is in a stack"
                if path and not path.startswith(("/lib", "/usr/lib")):
                    addresses[path].add(address)
        names = {}
        for path, found in addresses.items():
            command = ["addr2line", "-afip", "-e", path, *(hex(address - 1) for address in found)]
            # The last line for an address names the function into which the others were inlined.
            for line in subprocess.check_output(command, text=True).splitlines():
                words = line.replace("(inlined by)", "").split()
                if words[0].startswith("0x"):
                    address = int(words.pop(0).rstrip(":"), 16) + 1
                names[path, address] = words[0]
        return names


class Probed:
    """Runs hosts with one spool."""

    def __init__(self, spool):
        self.spool = spool

    def env(self, preload=(PROBE,), **settings):
        """Nothing connects to the server that this names."""
        defaults = {"server": "http://127.0.0.1:1", "spool": self.spool, "uplink": "external"}
        variables = {"HEAPFLEET_" + name.upper(): value for name, value in (defaults | settings).items()}
        return environment(LD_PRELOAD=":".join(map(str, preload)) or None, **variables)

    def run(self, *command, env=None, cwd=None, **settings):
        return subprocess.run(
            list(map(str, command)),
            env=env or self.env(**settings),
            cwd=cwd,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=120,
        )

    def unharmed(self, *command, status=0, complaint=None, **settings):
        """Requires the output and status that the command has without the agent. `complaint` is on its one added line."""
        others = [library for library in settings.get("preload", ()) if library != PROBE]
        plain = self.run(*command, **settings | {"preload": others, "server": None})
        assert (plain.returncode, plain.stderr) == (status, "")
        done = self.run(*command, **settings)
        assert (done.returncode, done.stdout) == (status, plain.stdout), done.stderr
        if complaint:
            assert done.stderr.startswith("heapfleet: ") and done.stderr.count("\n") == 1, done.stderr
            assert complaint in done.stderr
        else:
            assert done.stderr == ""
        return done

    def ledgers(self, *options):
        """In the order in which their processes began."""
        command = [DUMP, *options, *self.spool.glob("*.ledger")]
        lines = subprocess.check_output(command, env=environment(), text=True).splitlines()
        return sorted((Ledger(json.loads(line)) for line in lines), key=lambda ledger: ledger.start_unix_ns)

    def ledger(self, *options):
        [only] = self.ledgers(*options)
        return only


@contextmanager
def started(command, env):
    """A host that prints "ready". At the end its stdin is closed, and it must succeed."""
    with subprocess.Popen(list(map(str, command)), env=env, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as host:
        try:
            yield host
            host.stdin.close()
            assert host.wait(60) == 0
        finally:
            host.kill()


def request(host):
    """Has the `on_request` scenario allocate one block."""
    host.stdin.write(b"\n")
    host.stdin.flush()
    assert host.stdout.readline() == b"ready\n"
