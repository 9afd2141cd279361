"""TLS, addresses beyond loopback, and clients that are slow."""

import os
import select
import shutil
import socket
import ssl
import subprocess
import time
from contextlib import ExitStack, suppress
from pathlib import Path

import pytest

from support import HEAPFLEET, cli, environment, wait_until
from support.access import certify, locked, reload, token_options
from support.ledgers import needs_namespace
from support.server import Server
from support.wire import Instance, Row

HEALTH = b"GET /healthz HTTP/1.1\r\nHost: localhost\r\n\r\n"
POST = b"POST /api/v1/%s HTTP/1.1\r\nHost: localhost\r\nContent-Length: %d\r\n\r\n"
HELLO_START = b"\x16\x03\x01\x20\x00\x01"


@pytest.fixture(scope="module")
def keys(tmp_path_factory):
    directory = tmp_path_factory.mktemp("keys")
    certify(directory, "authority")
    for name in "first", "second":
        certify(directory, name, "authority")
    return directory


def tls_options(directory, name="first"):
    return "--tls-cert", directory / f"{name}.pem", "--tls-key", directory / f"{name}.key"


def connect(server, start=b""):
    connection = socket.create_connection(("127.0.0.1", server.port), timeout=60)
    connection.sendall(start)
    return connection


def connect_securely(server, keys):
    context = ssl.create_default_context(cafile=keys / "authority.pem")
    return context.wrap_socket(connect(server), server_hostname="127.0.0.1")


def is_healthy(connection):
    connection.sendall(HEALTH)
    answer = b""
    while not answer.endswith(b"}\n") and (more := connection.recv(4096)):
        answer += more
    return answer.startswith(b"HTTP/1.1 200")


def is_dropped(connection):
    watcher = select.poll()
    watcher.register(connection, select.POLLRDHUP)
    return bool(watcher.poll(0))


def drip_until_dropped(connections):
    def drip():
        for connection in connections:
            with suppress(OSError):
                connection.send(b"a")
        return all(map(is_dropped, connections))

    wait_until(drip, "the server to drop them", timeout=30)


def cpu_seconds(server):
    fields = Path(f"/proc/{server.process.pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def test_commands_and_the_uplink_reach_a_server_with_a_private_authority(tmp_path, keys, agent):
    with locked(tmp_path, *tls_options(keys)) as server:
        url = f"https://127.0.0.1:{server.port}"
        assert url in server.log.read_text()
        trusting = "--server", url, "--ca-file", keys / "authority.pem"
        env = agent.env(None, preload=False)
        assert not cli("run", *trusting, "--token-file", tmp_path / "push", "--exact", "ls", "/", env=env).stderr
        assert "ls" in cli("services", *trusting, "--token-file", tmp_path / "read").stdout.split()
        cli("backup", *trusting, "--token-file", tmp_path / "admin", tmp_path / "backup")
        cli("restore", "--check", tmp_path / "backup")
        assert "HEAPFLEET_CA_FILE" in cli("services", "--server", url, expect=2).stderr
        assert "https://" in cli("services", "--server", server.url, expect=2).stderr
        for version, status in ("tls1", 1), ("tls1_1", 1), ("tls1_2", 0), ("tls1_3", 0):
            client = f"openssl s_client -connect 127.0.0.1:{server.port} -{version} -cipher ALL:@SECLEVEL=0"
            assert subprocess.run(client.split(), input=b"", capture_output=True).returncode == status, version


def test_sighup_replaces_the_certificate_under_open_connections(tmp_path, keys):
    def served_name():
        with connect_securely(server, keys) as connection:
            return connection.getpeercert()["subject"][0][0][1]

    for suffix in "pem", "key":
        shutil.copy(keys / f"first.{suffix}", tmp_path)
    with Server(tmp_path, *tls_options(tmp_path)) as server, connect_securely(server, keys) as before:
        shutil.copy(keys / "second.pem", tmp_path / "first.pem")
        reload(server, "keeping the old certificate")
        assert served_name() == "first"
        starting = "serve", "--data", tmp_path / "other", "--listen", "127.0.0.1:0"
        assert "do not match" in cli(*starting, *tls_options(tmp_path), expect=2).stderr
        assert "--tls-key" in cli(*starting, *tls_options(tmp_path)[:2], expect=2).stderr
        shutil.copy(keys / "second.key", tmp_path / "first.key")
        reload(server, "reloaded the certificate")
        assert served_name() == "second" and is_healthy(before)


@needs_namespace("--net")
@pytest.mark.parametrize(
    "address, way, said",
    [
        *((address, None, "--allow-remote") for address in ("0.0.0.0:0", ":0", "[::]:0")),
        ("0.0.0.0:0", "flag", "warning: there are no tokens"),
        ("0.0.0.0:0", "tokens", "tokens cross the network in the clear"),
    ],
)
def test_an_address_that_others_could_reach_needs_tokens_or_the_flag(tmp_path, address, way, said):
    options = {"flag": ["--allow-remote"], "tokens": token_options(tmp_path), None: []}[way]
    command = ["unshare", "--net", HEAPFLEET, "serve", "--data", tmp_path / "data", "--listen", address, *options]
    with subprocess.Popen(command, env=environment(), stderr=subprocess.PIPE, text=True) as process:
        first = process.stderr.readline()
        if "serving" in first:
            process.terminate()
        assert said in first + process.stderr.read()
    assert (process.returncode, (tmp_path / "data").exists()) == ((0, True) if way else (2, False))


def test_clients_that_drip_or_never_read_are_dropped_and_idle_or_steady_ones_are_not(tmp_path):
    with Server(tmp_path, "--client-timeout", "1s") as server, ExitStack() as stack:
        idle, reused, deaf = (stack.enter_context(connect(server)) for _ in range(3))
        assert is_healthy(idle) and is_healthy(reused)
        reused.sendall(HEALTH[:-2])
        deaf.sendall(b"GET /dashboard.js HTTP/1.1\r\nHost: localhost\r\n\r\n" * 200)
        starts = [b"GET /", HEALTH[:-2], POST % (b"push", 9999), POST % (b"symbols", 9999)]
        silent, *dripping = (stack.enter_context(connect(server, start)) for start in [b"", *starts])
        drip_until_dropped([reused, *dripping])
        body = Instance(server).message(allocated=[Row(f"f{i};g{i}", 8) for i in range(2000)]).SerializeToString()
        steady = stack.enter_context(connect(server, POST % (b"push", len(body))))
        for i in range(25):
            steady.sendall(body[len(body) * i // 25 : len(body) * (i + 1) // 25])
            time.sleep(0.1)
        assert steady.recv(4096).startswith(b"HTTP/1.1 200")
        wait_until(lambda: is_dropped(silent) and is_dropped(deaf), timeout=30)
        assert is_healthy(idle)


def test_a_stalled_handshake_is_dropped_and_holds_up_neither_a_core_nor_a_stop(tmp_path, keys):
    with Server(tmp_path, *tls_options(keys), "--client-timeout", "2s") as server:
        before = cpu_seconds(server)
        with connect(server, HELLO_START) as stalled, connect(server, HELLO_START) as dripping:
            drip_until_dropped([dripping])
            wait_until(lambda: is_dropped(stalled), timeout=30)
        assert cpu_seconds(server) - before < 0.2
        with connect(server, HELLO_START), connect_securely(server, keys) as sound:
            assert is_healthy(sound)
            server.stop()


@pytest.mark.parametrize("start", [b"", HEALTH, POST % (b"push", 9999)], ids=["silent", "idle", "in a body"])
def test_waiting_clients_cannot_use_up_the_connections(tmp_path, start):
    with Server(tmp_path, "--client-timeout", "60s", launcher=["prlimit", "--nofile=128"]) as server:
        with ExitStack() as stack:
            for _ in range(100):
                stack.enter_context(connect(server, start))
            newcomer = stack.enter_context(connect(server))
            newcomer.settimeout(30)
            assert is_healthy(newcomer)
