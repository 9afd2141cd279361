"""`heapfleet serve` as a process: its address, its data directory, and what survives a stop or a kill."""

import http.client
import signal
import socket
from concurrent.futures import ThreadPoolExecutor

import pytest

from support import cli, wait_until
from support.server import Server
from support.wire import APPLIED, DUPLICATE, Instance, Row, messages, post

BLOCK = [Row("main;work", size=1000)]


def refusal(*arguments):
    done = cli("serve", *arguments, expect=2)
    assert done.stdout == "" and done.stderr.count("\n") == 1
    return done.stderr


def allocated(server):
    return server.get("top", metric="alloc_bytes")["total"]


def test_needs_a_data_directory():
    assert "--data DIR" in refusal("--listen", "127.0.0.1:0")


@pytest.mark.parametrize("address", ["127.0.0.1", "7470", "127.0.0.1:65536", "127.0.0.1:x", "http://127.0.0.1:0"])
def test_shows_how_to_write_an_address(tmp_path, address):
    assert "HOST:PORT" in refusal("--data", tmp_path, "--listen", address)


def test_names_a_port_that_is_taken(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        address = f"127.0.0.1:{taken.getsockname()[1]}"
        assert f"{address}: Address already in use" in refusal("--data", tmp_path, "--listen", address)


def test_names_a_data_directory_that_cannot_be_used(tmp_path):
    (tmp_path / "file").touch()
    assert f"{tmp_path}/file" in refusal("--data", tmp_path / "file", "--listen", "127.0.0.1:0")


def test_a_second_server_leaves_the_first_its_directory(server):
    instance = Instance(server)
    instance.push(allocated=BLOCK)
    assert "another heapfleet server is using" in refusal("--data", server.data, "--listen", "127.0.0.1:0")
    instance.push(allocated=BLOCK)
    assert allocated(server) == 2000


@pytest.mark.parametrize(
    "text, cause",
    [("heapfleet store 999\n", "format version 999"), ("something else\n", "does not name"), (None, "no file named")],
)
def test_leaves_a_directory_of_another_format_untouched(server, text, cause):
    Instance(server).push(allocated=BLOCK)
    server.stop()
    format_file = server.data / "format"
    own = format_file.read_text()
    format_file.write_text(text) if text else format_file.unlink()
    before = {path: path.read_bytes() for path in server.data.iterdir()}
    assert cause in refusal("--data", server.data, "--listen", "127.0.0.1:0")
    assert {path: path.read_bytes() for path in server.data.iterdir()} == before
    format_file.write_text(own)
    server.start()
    assert allocated(server) == 1000


def test_ctrl_c_stops_it_cleanly(server):
    server.process.send_signal(signal.SIGINT)
    assert server.process.wait(60) == 0
    assert server.log.read_text().endswith("heapfleet: stopped\n")


def test_sigterm_does_not_wait_for_clients_that_have_stalled(server):
    starts = [b"", b"GET /heal", b"POST /api/v1/push HTTP/1.1\r\nHost: localhost\r\nContent-Length: 100\r\n\r\nabc"]
    stalled = [socket.create_connection(("127.0.0.1", server.port)) for _ in starts]
    for connection, start in zip(stalled, starts):
        connection.sendall(start)
    server.get("/healthz")
    server.process.terminate()
    assert server.process.wait(15) == 0  # They would time out after 20 s.
    for connection in stalled:
        connection.close()


def push_until_refused(instance):
    """Returns the push that got no acknowledgement."""
    for _ in range(100_000):
        push = instance.message(0.01, allocated=BLOCK)
        try:
            response = post(instance.server, push.SerializeToString())
        except (OSError, http.client.HTTPException):
            return push
        if response.status == 503:
            return push
        assert messages().Ack.FromString(response.body).result == APPLIED
    raise AssertionError("the server never went away")


@pytest.mark.parametrize("end", [Server.stop, Server.kill])
def test_keeps_all_that_it_acknowledged_and_counts_a_resent_push_once(server, end):
    instances = [Instance(server) for _ in range(8)]
    for _ in range(3):
        goal = max(instance.sequence for instance in instances) + 5
        with ThreadPoolExecutor(len(instances)) as pool:
            unanswered = pool.map(push_until_refused, instances)
            try:
                wait_until(lambda: all(instance.sequence > goal for instance in instances))
            finally:
                end(server)
        server.start()
        for instance, push in zip(instances, unanswered):
            kept = server.get("top", select=f'{{instance="{instance.id}"}}', metric="alloc_bytes")["total"] // 1000
            assert kept in (instance.sequence - 1, instance.sequence)
            assert instance.send(push).result == (DUPLICATE if kept == instance.sequence else APPLIED)
        assert allocated(server) == 1000 * sum(instance.sequence for instance in instances)


def test_its_own_wrappers_hold_for_every_query(tmp_path):
    with Server(tmp_path, "--wrappers", "pool_get, arena_*", "--wrappers", "grab") as server:
        stacks = ["main;parse;pool_get", "main;render;arena_take;grab", "main;log;keep"]
        Instance(server).push(allocated=[Row(stack, size=100) for stack in stacks])

        def sites(**options):
            return {row["name"] for row in server.get("top", metric="alloc_bytes", **options)["rows"] if row["self"]}

        assert sites() == {"parse", "render", "keep"}
        assert sites(more_wrappers="keep") == {"parse", "render", "log"}
        assert sites(wrappers="off") == {"pool_get", "grab", "keep"}
