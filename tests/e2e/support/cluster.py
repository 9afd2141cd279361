"""Real NATS servers with JetStream on loopback, and heapfleet servers on top of them.

    with Cluster(tmp_path, "0-31", "32-63", "0-63", nodes=3) as cluster:
        first, second, whole = cluster.servers
"""

import json
import signal
import socket
import subprocess
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress

from support import free_port, freeze, wait_until
from support.server import Server


class Node:
    """One nats-server. `settings` is more of its configuration; `launcher` execs it."""

    def __init__(self, directory, port, route_port, settings=""):
        directory.mkdir(parents=True, exist_ok=True)
        self.name, self.port, self.route_port, self.launcher = directory.name, port, route_port, ()
        self.store, self.log, self.configuration = directory / "store", directory / "nats.log", directory / "nats.conf"
        self.peers, self.settings = [], settings
        self.host = self.route_host = "127.0.0.1"
        self.process = None

    @property
    def url(self):
        return f"nats://{self.host}:{self.port}"

    def launch(self):
        routes = ", ".join(f"nats://{peer.route_host}:{peer.route_port}" for peer in self.peers)
        listen = f"{self.route_host}:{self.route_port}"
        cluster = f"cluster {{name: test, listen: {listen}, no_advertise: true, routes: [{routes}]}}"
        self.configuration.write_text(
            f"server_name: {self.name}\nlisten: {self.host}:{self.port}\n"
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

    def request(self, subject, body=b"", patience=60):
        """The JSON that answers a message, such as one to "$JS.API.STREAM.INFO.heapfleet-0", or {} if none comes."""
        inbox = f"_INBOX.{uuid.uuid4()}"
        with socket.create_connection((self.host, self.port), 60) as connection, connection.makefile("rb") as lines:
            opening = f'CONNECT {{"verbose":false}}\r\nSUB {inbox} 1\r\nPUB {subject} {inbox} {len(body)}\r\n'
            connection.sendall(opening.encode() + body + b"\r\n")
            connection.settimeout(patience)
            with suppress(TimeoutError):
                heading = next(line for line in lines if line.startswith(b"MSG"))
                return json.loads(lines.read(int(heading.split()[-1])))
        return {}

    def freeze(self):
        freeze(self.process.pid)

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
        self.nodes = [Node(directory / f"nats{i}", free_port(), free_port(), settings) for i in range(count)]
        for node in self.nodes:
            node.peers = [peer for peer in self.nodes if peer is not node]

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


@contextmanager
def alone(server):
    """A server's own store, with no other to ask. The server is left stopped."""
    wait_until_healthy(server)
    server.stop()
    with Server(server.data.parent) as lone:
        yield lone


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
                self.add(partitions, start=False)
            with ThreadPoolExecutor() as pool:  # So they all make the streams at the same time.
                list(pool.map(Server.start, self.servers))
            wait_until_healthy(*self.servers)
            self._started = self._started.pop_all()
        return self

    def __exit__(self, *_):
        self._started.close()

    def add(self, partitions="0-63", *arguments, start=True, nodes=None):
        """One more server, which stops with the cluster. It may not have caught up yet. It knows `nodes`, or all."""
        urls = ",".join(node.url for node in nodes) if nodes else self.nats.urls
        directory = self.directory / f"server{len(self.servers)}"
        server = Server(directory, "--nats", urls, "--partitions", partitions, *self.arguments, *arguments)
        self.servers.append(server)
        self._started.push(server)
        if start:
            server.start()
        return server
