"""The server fetches debug files from the debuginfod that its operator names, and from no other."""

import socket
import subprocess
from contextlib import closing, contextmanager, suppress
from functools import partial
from http.client import HTTPConnection
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import pytest

from support import BUILD, cli, environment, free_port, wait_until
from support.builds import Build, build_id_of, shared_by_dwz
from support.server import Server


def serves(port, build_id):
    with suppress(ConnectionError), closing(HTTPConnection("127.0.0.1", port)) as connection:
        connection.request("GET", f"/buildid/{build_id}/debuginfo")
        return connection.getresponse().status == 200


@contextmanager
def debuginfod(directory, *files):
    port = free_port()
    shim = BUILD / "tests/hosts/libloopback_only.so"
    assert shim.exists()
    env = environment(LD_PRELOAD=shim, DEBUGINFOD_URLS=None, HOME=directory)
    log = directory / "debuginfod.log"
    command = ["debuginfod", "-F", "-d", directory / "index.sqlite", "-p", str(port), *files]
    with log.open("w") as output, subprocess.Popen(command, env=env, stdout=output, stderr=output) as process:
        try:
            wait_until(lambda: all(serves(port, build_id_of(file)) for file in files), "debuginfod's scan")
            with pytest.raises(ConnectionRefusedError):  # As it would not be if it listened on every address.
                socket.create_connection(("127.0.0.2", port))
            yield f"http://127.0.0.1:{port}"
        finally:
            process.kill()


@pytest.fixture
def static_server(tmp_path):
    """Serves `tmp_path`, and lists in `asked` what it was asked for."""

    class Handler(SimpleHTTPRequestHandler):
        def log_request(self, *_):
            running.asked.append(self.path)

    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=tmp_path)) as running:
        running.asked, running.url = [], f"http://127.0.0.1:{running.server_port}"
        Thread(target=running.serve_forever, args=[0.01]).start()
        yield running
        running.shutdown()


def test_names_come_from_debuginfod_with_the_dwz_file(agent, tmp_path, static_server):
    build, _, supplement = shared_by_dwz(tmp_path)
    with debuginfod(tmp_path, build.debug, supplement) as url:
        with Server(tmp_path / "server", "--debuginfod", f"{static_server.url} {url}") as server:
            build.profile(agent, server)
            wait_until(lambda: build.frames(server) == build.marked_frames())
    assert static_server.asked.count(f"/buildid/{build.id}/debuginfo") == 1


def test_only_the_flag_names_a_server_and_a_wrong_build_from_it_is_refused(agent, tmp_path, static_server):
    build, other = Build(tmp_path), Build(tmp_path / "other")
    (tmp_path / "buildid" / build.id).mkdir(parents=True)
    other.debug.rename(tmp_path / "buildid" / build.id / "debuginfo")
    with Server(tmp_path / "server", launcher=["env", f"DEBUGINFOD_URLS={static_server.url}"]) as server:
        build.profile(agent, server)
        server.cli("symbols", "upload", build.stripped)
        assert build.missing(server)
    assert static_server.asked == []
    with Server(tmp_path / "server", "--debuginfod", static_server.url) as server:
        assert build.missing(server)
        wait_until(lambda: f"it is of another build, {other.id}" in server.log.read_text())
        assert build.missing(server)


@pytest.mark.parametrize(
    "flag, value", [("debuginfod", "ftp://127.0.0.1"), ("symbols-memory", "x"), ("symbols-time", "0")]
)
def test_a_bad_setting_is_named(tmp_path, flag, value):
    said = cli("serve", "--data", tmp_path, "--listen", "127.0.0.1:0", f"--{flag}", value, expect=2).stderr
    assert flag in said and value in said
