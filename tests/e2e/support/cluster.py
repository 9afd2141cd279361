"""Real NATS servers with JetStream on loopback, and heapfleet servers on top of them.

    with Cluster(tmp_path, "0-31", "32-63", "0-63", nodes=3) as cluster:
        first, second, whole = cluster.servers
"""

import json
import signal
import socket
import subprocess
from contextlib import ExitStack

from support import wait_until
from support.server import Server


def free_ports(count):
    with ExitStack() as held:
        return [held.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(count)]


class Node:
    """One nats-server. `settings` is more of its configuration; `launcher` execs it."""

    def __init__(self, directory, port, route_port, routes, settings="", launcher=()):
        directory.mkdir(parents=True, exist_ok=True)
        self.name, self.port, self.route_port, self.launcher = directory.name, port, route_port, launcher
        self.store, self.log, self.configuration = directory / "store", directory / "nats.log", directory / "nats.conf"
        self.routes, self.settings = routes, settings
        self.process = None

    @property
    def url(self):
        return f"nats://127.0.0.1:{self.port}"

    def launch(self):
        routes = ", ".join(f"nats://127.0.0.1:{port}" for port in self.routes)
        cluster = f"cluster {{name: test, listen: 127.0.0.1:{self.route_port}, no_advertise: true, routes: [{routes}]}}"
        self.configuration.write_text(
            f"server_name: {self.name}\nlisten: 127.0.0.1:{self.port}\n"
            f"jetstream {{store_dir: {json.dumps(str(self.store))}}}\n{cluster if routes else ''}\n{self.settings}\n"
        )
        with self.log.open("w") as log:
            command = [*self.launcher, "nats-server", "-c", self.configuration]
            self.process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=log, stderr=log)

    def wait(self):
        wait_until(self._is_ready, "NATS to listen")

    def start(self):
        self.launch()
        self.wait()

    def _is_ready(self):
        assert self.process.poll() is None, self.log.read_text()
        return "Server is ready" in self.log.read_text()

    def freeze(self):
        self.process.send_signal(signal.SIGSTOP)

    def thaw(self):
        self.process.send_signal(signal.SIGCONT)

    def kill(self):
        if self.process:
            self.process.kill()
            self.process.wait()
        self.process = None


class Nats:
    """One node, or a cluster of several."""

    def __init__(self, directory, count=1, settings=""):
        ports = free_ports(2 * count)
        routes = ports[count:]
        self.nodes = [
            Node(directory / f"nats{i}", ports[i], routes[i], routes[:i] + routes[i + 1 :], settings)
            for i in range(count)
        ]

    def __enter__(self):
        with ExitStack() as started:
            for node in self.nodes:
                started.callback(node.kill)
                node.launch()
            for node in self.nodes:
                node.wait()
            started.pop_all()
        return self

    def __exit__(self, *_):
        for node in self.nodes:
            node.kill()

    @property
    def urls(self):
        return ",".join(node.url for node in self.nodes)


def health(server):
    return server.request("GET", "/healthz").json()


def wait_until_healthy(*servers):
    for server in servers:
        wait_until(lambda: health(server)["status"] == "ok", f"the server of {server.log} to follow the log")


class Cluster:
    """A server for each list of partitions. `arguments` are further ones for each `serve`."""

    def __init__(self, directory, *partitions, nodes=1, settings="", arguments=()):
        self.directory, self.partitions, self.arguments = directory, partitions, arguments
        self.nats = Nats(directory, nodes, settings)
        self.servers = []

    def __enter__(self):
        with ExitStack() as self._started:
            self._started.enter_context(self.nats)
            for partitions in self.partitions:
                self.add(partitions)
            wait_until_healthy(*self.servers)
            self._started = self._started.pop_all()
        return self

    def __exit__(self, *_):
        self._started.close()

    def add(self, partitions="0-63", *arguments, start=True):
        """One more server, which stops with the cluster. It may not have caught up yet."""
        directory = self.directory / f"server{len(self.servers)}"
        server = Server(directory, "--nats", self.nats.urls, "--partitions", partitions, *self.arguments, *arguments)
        self.servers.append(server)
        self._started.push(server)
        if start:
            server.start()
        return server
