"""A real `heapfleet serve` on a loopback port."""

import http.client
import json
import re
import subprocess
from dataclasses import dataclass
from urllib.parse import urlencode

from support import HEAPFLEET, cli, environment, wait_until
from support.openapi import check_answer


@dataclass
class Response:
    status: int
    headers: http.client.HTTPMessage
    body: bytes

    @property
    def text(self):
        return self.body.decode()

    def json(self):
        return json.loads(self.text)


def target(path, parameters):
    """A path without a leading slash is under /api/v1. `from_` stands for `from`; a None value is left out."""
    query = urlencode({name.rstrip("_"): value for name, value in parameters.items() if value is not None})
    return (path if path.startswith("/") else "/api/v1/" + path) + ("?" + query if query else "")


class Server:
    """Keeps its data and its log under `directory`. `arguments` are further ones for `serve`; `launcher` execs it."""

    def __init__(self, directory, *arguments, launcher=()):
        directory.mkdir(parents=True, exist_ok=True)
        self.data = directory / "data"
        self.log = directory / "server.log"
        self.arguments, self.launcher = arguments, launcher
        self.port = 0
        self.process = None

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        if self.process:
            self.stop()

    @property
    def url(self):
        return f"http://127.0.0.1:{self.port}"

    def start(self):
        """Takes a free port the first time, and the same one after that."""
        command = [HEAPFLEET, "serve", "--data", self.data, "--listen", f"127.0.0.1:{self.port}", *self.arguments]
        with self.log.open("w") as log:
            self.process = subprocess.Popen(
                [*self.launcher, *command], env=environment(), stdin=subprocess.DEVNULL, stdout=log, stderr=log
            )
        self.port = int(wait_until(self._announced_port, "the server to listen"))

    def _announced_port(self):
        assert self.process.poll() is None, self.log.read_text()
        found = re.search(r"https?://127\.0\.0\.1:(\d+)\s", self.log.read_text())
        return found and found[1]

    def stop(self):
        """Sends SIGTERM and requires a clean exit, which a sanitizer's report is not."""
        self.process.terminate()
        try:
            status = self.process.wait(60)
        finally:
            self.kill()
        assert status == 0, self.log.read_text()

    def kill(self):
        self.process.kill()
        self.process.wait()
        self.process = None

    def restart(self):
        self.stop()
        self.start()

    def connect(self):
        return http.client.HTTPConnection("127.0.0.1", self.port, timeout=60)

    def request(self, method, path, body=None, headers=None, **parameters):
        """Any answer must be as the OpenAPI document describes it."""
        url = target(path, parameters)
        connection = self.connect()
        try:
            connection.request(method, url, body, headers or {})
            answer = connection.getresponse()
            response = Response(answer.status, answer.headers, answer.read())
        finally:
            connection.close()
        check_answer(method, url.partition("?")[0], response)
        return response

    def get(self, path, **parameters):
        """The JSON of a 200 answer: `server.get("top", select="checkout", from_=0)`."""
        response = self.request("GET", path, **parameters)
        assert response.status == 200, response.text
        return response.json()

    def problem(self, path, status=400, **parameters):
        """The `detail` of an answer that must be a problem with that status."""
        response = self.request("GET", path, **parameters)
        assert response.status == status, response.text
        assert response.headers["Content-Type"] == "application/problem+json"
        return response.json()["detail"]

    def cli(self, command, *arguments, **options):
        """Runs a client command against this server; see support.cli."""
        return cli(command, "--server", self.url, *arguments, **options)
