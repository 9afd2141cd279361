"""Real programs to profile, for the tests and the benchmarks."""

import gzip
import http.client
import os
import signal
import socket
import subprocess
from contextlib import closing, suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from support import BUILD, ROOT, environment, free_port, wait_until

SOURCES = ROOT / "tests/hosts"
WORKLOADS = ROOT / "bench/workloads"


@dataclass
class Program:
    """A command that runs to its end and prints the same every time."""

    command: list
    stdin: Path = Path(os.devnull)
    variables: dict = field(default_factory=dict)

    def run(self, env=None, prefix=()):
        """Runs it behind `prefix`, such as ["valgrind"], and requires success."""
        with self.stdin.open() as stdin:
            done = subprocess.run(
                [*map(str, prefix), *map(str, self.command)],
                env=(env or environment()) | self.variables,
                stdin=stdin,
                capture_output=True,
                text=True,
            )
        assert done.returncode == 0, f"exit {done.returncode}\n{done.stdout}\n{done.stderr}"
        return done

    @cached_property
    def output(self):
        """What it prints with no profiler."""
        return self.run().stdout


PYTHON_ON_MALLOC = {"PYTHONMALLOC": "malloc", "PYTHONHASHSEED": "0"}

SQLITE = Program(["/usr/bin/sqlite3", ":memory:"], stdin=WORKLOADS / "sqlite-index.sql")
# -S keeps out whatever the machine's .pth files would import.
PYTHON = Program(["/usr/bin/python3", "-S", WORKLOADS / "python-json.py"], variables=PYTHON_ON_MALLOC)
NODE = Program(["node", SOURCES / "digest.js"])
POOL = Program(["/usr/bin/python3", SOURCES / "pool.py"], variables=PYTHON_ON_MALLOC)
SHELL = Program([SOURCES / "commands.sh"])
CXX = Program([BUILD / "tests/hosts/catalog_cc"])
RUST = Program([BUILD / "tests/hosts/catalog_rs"])


class Daemon:
    """A server in the foreground on a loopback port, with its files under `directory`. It must stop cleanly."""

    def __init__(self, directory, env=None):
        directory.mkdir(parents=True, exist_ok=True)
        self.directory = directory
        self.env = env or environment()
        self.stderr = directory / "stderr"
        self.port = free_port()

    def command(self):
        raise NotImplementedError

    def __enter__(self):
        with self.stderr.open("w") as stderr:
            self.process = subprocess.Popen(
                list(map(str, self.command())),
                env=self.env,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=stderr,
            )
        try:
            wait_until(self._listens, "the host to listen")
        except BaseException:
            self.process.kill()
            raise
        return self

    def __exit__(self, *_):
        self.process.terminate()
        try:
            assert self.process.wait(60) == 0, self.stderr.read_text()
        finally:
            self.process.kill()

    def _listens(self):
        assert self.process.poll() is None, self.stderr.read_text()
        with suppress(ConnectionRefusedError), socket.create_connection(("127.0.0.1", self.port)):
            return True


class Redis(Daemon):
    def command(self):
        return ["redis-server", "--bind", "127.0.0.1", "--port", self.port, "--dir", self.directory, "--save", ""]

    def _client(self, program, *arguments):
        return Program([program, "-h", "127.0.0.1", "-p", self.port, *arguments]).run().stdout

    def call(self, *words):
        return self._client("redis-cli", *words).strip()

    def info(self):
        return dict(line.split(":", 1) for line in self.call("info").splitlines() if ":" in line)

    def benchmark(self, *arguments):
        return self._client("redis-benchmark", "--csv", *arguments)

    def save_in_background(self):
        self.call("bgsave")
        wait_until(lambda: self.info()["rdb_bgsave_in_progress"] == "0", "the save to end")
        assert self.info()["rdb_last_bgsave_status"] == "ok"


class Nginx(Daemon):
    """Two workers, which give up root if they have it, and compress a greeting for every request."""

    def command(self):
        self._configure("hello")
        return ["nginx", "-p", self.directory, "-c", "nginx.conf", "-e", "stderr"]

    def _configure(self, greeting):
        template = (SOURCES / "nginx.conf").read_text()
        (self.directory / "nginx.conf").write_text(
            template.replace("@PORT@", str(self.port)).replace("@GREETING@", greeting)
        )

    def get(self):
        """The greeting, and the id of the worker that gave it."""
        with closing(http.client.HTTPConnection("127.0.0.1", self.port, timeout=60)) as connection:
            connection.request("GET", "/", headers={"Accept-Encoding": "gzip"})
            greeting, worker = gzip.decompress(connection.getresponse().read()).decode().split()
        return greeting, int(worker)

    def reload(self, greeting):
        self._configure(greeting)
        self.process.send_signal(signal.SIGHUP)
