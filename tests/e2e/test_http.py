"""The server's HTTP: each bad request is told its cause and changes nothing, and no client holds up another."""

import http.client
import json
import random
import re
import resource
import socket
import struct
from contextlib import ExitStack, closing
from pathlib import Path

import pytest

from support import wait_until
from support.server import Server
from support.wire import APPLIED, Instance, Row, messages, post

MAX_PUSH_BYTES = 32 << 20
MEBIBYTE = bytes(1 << 20)
ROWS = [Row("main;parse@parse.c:3", size=100, count=5), Row("main;render", size=4000)]


@pytest.fixture
def untouched(module_server):
    """A server with some data, of which the test must not change a thing."""

    def everything():
        tops = [module_server.get("top", metric=metric)["rows"] for metric in ("alloc_bytes", "live_bytes")]
        return tops, module_server.get("instances")["instances"], module_server.get("services")["services"]

    Instance(module_server, "kept").push(allocated=ROWS, live=ROWS, final=True)
    before = everything()
    yield module_server
    assert everything() == before


def detail(response, status):
    assert response.status == status, response.text
    assert response.headers["Content-Type"] == "application/problem+json"
    problem = response.json()
    assert problem["status"] == status and problem["title"] and problem["type"]
    return problem["detail"]


def connect(server):
    connection = socket.create_connection(("127.0.0.1", server.port), timeout=60)
    connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return connection


def push_head(size, more=""):
    return f"POST /api/v1/push HTTP/1.1\r\nHost: localhost\r\nContent-Length: {size}\r\n{more}\r\n".encode()


def push_request(instance):
    body = instance.message(allocated=ROWS).SerializeToString()
    return push_head(len(body)) + body


def read_answer(connection):
    with http.client.HTTPResponse(connection) as answer:
        answer.begin()
        return answer.status, answer.read()


def assert_applied(connection):
    status, body = read_answer(connection)
    assert status == 200, body
    assert messages().Ack.FromString(body).result == APPLIED


def has_read_everything(server):
    sockets = [line.split() for line in Path("/proc/net/tcp").read_text().splitlines()]
    port, established, empty = f":{server.port:04X}", "01", "00000000:00000000"
    return all(row[4] == empty for row in sockets if port in (row[1][-5:], row[2][-5:]) and row[3] == established)


def test_health_names_the_version(module_server):
    assert module_server.get("/healthz")["status"] == "ok"
    whole, head = (module_server.request(method, "/healthz") for method in ("GET", "HEAD"))
    assert (head.status, head.body, int(head.headers["Content-Length"])) == (200, b"", len(whole.body))


def test_an_unknown_route_is_named(module_server):
    assert "/api/v1/tops" in module_server.problem("tops", 404)


@pytest.mark.parametrize("method, path, allow", [("GET", "push", "POST"), ("DELETE", "/healthz", "GET, HEAD")])
def test_a_wrong_method_is_told_the_right_ones(module_server, method, path, allow):
    response = module_server.request(method, path)
    assert method in detail(response, 405)
    assert response.headers["Allow"] == allow


@pytest.mark.parametrize("path", ["/healthz", "/", "services", "instances", "top", "series", "sizes"])
def test_an_unknown_parameter_is_named(module_server, path):
    assert 'unknown parameter "selekt"' in module_server.problem(path, selekt="app")


@pytest.mark.parametrize(
    "query, cause",
    [
        ("limit=1&limit=2", "`limit` is given more than once"),
        pytest.param("a=1&" * 3000, 'unknown parameter "a"', id="many"),
        ("limit=-1", "whole number"),
        ("limit=1e3", "whole number"),
        ("limit=99999999999999999999", "whole number"),
        ("metric=bytes", "alloc_bytes"),
        ("wrappers=no", "on, off"),
        ("more_wrappers=" + "a," * 101, "more than 100"),
        ("from=yesterday", "`from`"),
        ("from=now&to=now-1h", "range"),
        ("select=100%", "%25"),
        ("select=%ff", "UTF-8"),
        ("select=a%00b", "`select`"),
        ("%ff=1", "unknown parameter"),
        ("select=app{", "selector"),
        ("select=app{version=1}", "selector"),
        ("select=app{host=~%22(%22}", "selector"),
    ],
)
def test_a_bad_parameter_is_told_its_cause(untouched, query, cause):
    assert cause in untouched.problem("/api/v1/top?" + query)


def set_first(column, value):
    column[0] = value


@pytest.mark.parametrize(
    "spoil, cause",
    [
        (lambda push: setattr(push, "protocol_version", 99), "version"),
        (lambda push: push.ClearField("identity"), "identity"),
        (lambda push: setattr(push.identity, "instance_id", b"short"), "instance"),
        (lambda push: setattr(push.identity, "service", b"\xff"), "service"),
        (lambda push: push.identity.labels.add(name=b"version", value=b"2"), "version"),
        (lambda push: setattr(push, "first_sequence", 0), "sequence"),
        (lambda push: push.allocated.bytes.append(1), "allocated"),
        (lambda push: set_first(push.allocated.objects, float("nan")), "allocated"),
        (lambda push: set_first(push.stacks.stack_locations, 1000), "location"),
        (lambda push: set_first(push.live.stacks, 12345), "stack"),
    ],
)
def test_a_malformed_push_is_told_its_cause(untouched, spoil, cause):
    push = Instance(untouched, "spoiled").message(allocated=ROWS, live=ROWS)
    spoil(push)
    assert cause in detail(post(untouched, push.SerializeToString()), 400)


def test_what_is_no_push_is_refused(untouched):
    whole = Instance(untouched, "cut").message(allocated=ROWS).SerializeToString()
    rng = random.Random(1)
    for body in [b"", b'{"json": 1}', whole[:-1], whole[:20], *(rng.randbytes(3**n) for n in range(12))]:
        assert detail(post(untouched, body), 400)


def test_a_push_takes_no_parameter_no_compression_and_no_web_page(untouched):
    body = Instance(untouched, "odd").message(allocated=ROWS).SerializeToString()
    assert "service=a" in detail(untouched.request("POST", "push", body, service="a"), 400)
    assert "gzip" in detail(untouched.request("POST", "push", body, {"Content-Encoding": "gzip"}), 415)
    assert "Origin" in detail(untouched.request("POST", "push", body, {"Origin": "null"}), 403)


def test_a_client_that_sends_an_oversized_push_whole_still_hears_why(untouched):
    assert "32.0 MiB" in detail(post(untouched, bytes(MAX_PUSH_BYTES + 1)), 413)
    assert "32.0 MiB" in detail(post(untouched, iter([MEBIBYTE] * 33)), 413)


def test_an_oversized_push_is_refused_before_its_body_is_sent(untouched):
    with connect(untouched) as connection:
        connection.sendall(push_head(1 << 40, "Expect: 100-continue\r\n"))
        assert read_answer(connection)[0] == 413


def test_a_push_whose_sender_goes_away_changes_nothing(untouched):
    body = Instance(untouched, "gone").message(allocated=ROWS).SerializeToString()
    with connect(untouched) as connection:
        connection.sendall(push_head(len(body) + 1) + body)
        wait_until(lambda: has_read_everything(untouched))
        connection.shutdown(socket.SHUT_WR)
        assert connection.recv(1) == b""


@pytest.mark.parametrize(
    "sent, status",
    [
        (b"GET /healthz HTTP/9.9\r\n\r\n", 505),
        (b"GET /healthz HTTP/1.1\r\nHost: localhost\r\nno colon\r\n\r\n", 400),
        (push_head(-1), 400),
        (push_head("many"), 400),
    ],
)
def test_broken_http_is_refused(untouched, sent, status):
    with connect(untouched) as connection:
        connection.sendall(sent)
        assert read_answer(connection)[0] == status


def test_a_push_at_the_size_limit_is_taken(server):
    body = Instance(server).message(allocated=ROWS).SerializeToString()
    padding = MAX_PUSH_BYTES - len(body) - 6
    length = bytes(padding >> shift & 0x7F | (0x80 if shift < 21 else 0) for shift in (0, 7, 14, 21))
    body += b"\xc2\x3e" + length + bytes(padding)  # Field 1000, which a later agent might send.
    assert len(body) == MAX_PUSH_BYTES
    assert post(server, body).status == 200
    assert server.get("top", metric="alloc_bytes")["total"] == 4500


def test_one_connection_serves_refusals_queries_and_chunked_pushes(server):
    body = Instance(server).message(allocated=ROWS).SerializeToString()
    requests = [
        ("GET", "/nothing", None, 404),
        ("POST", "/api/v1/push", b"junk", 400),
        ("POST", "/api/v1/push", iter([body[:9], body[9:]]), 200),
        ("GET", "/api/v1/top?metric=alloc_bytes", None, 200),
    ]
    with closing(server.connect()) as connection:
        for method, path, sent, status in requests:
            connection.request(method, path, sent)
            answer = connection.getresponse()
            text = answer.read()
            assert (answer.status, answer.will_close) == (status, False)
    assert json.loads(text)["total"] == 4500


@pytest.mark.parametrize("count", [128, 129, 256])
def test_many_busy_connections_are_all_answered(server, count):
    with ExitStack() as stack:
        clients = [(stack.enter_context(connect(server)), Instance(server)) for _ in range(count)]
        for _ in range(3):
            for connection, request in [(connection, push_request(instance)) for connection, instance in clients]:
                connection.sendall(request)
            for connection, _ in clients:
                assert_applied(connection)
        for connection, _ in clients:
            connection.sendall(b"GET /api/v1/top?metric=alloc_bytes HTTP/1.1\r\nHost: localhost\r\n\r\n")
        for connection, _ in clients:
            assert json.loads(read_answer(connection)[1])["total"] == 3 * count * 4500


def test_idle_and_slow_connections_hold_up_nobody(server):
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    with ExitStack() as stack:
        idle = [stack.enter_context(connect(server)) for _ in range(1100)]  # libmicrohttpd's own limit is 1,020.
        slow, other = stack.enter_context(connect(server)), Instance(server)
        request = push_request(Instance(server))
        for at in range(0, len(request), 25):
            other.push(1, allocated=ROWS)
            slow.sendall(request[at : at + 25])
        assert_applied(slow)
        idle[0].sendall(push_request(other))
        assert_applied(idle[0])
    assert server.get("top", metric="alloc_bytes")["total"] == 4500 * (other.sequence + 1)


def test_ten_thousand_open_connections_are_all_served(server):
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    if most < 10_500:
        pytest.skip("the hard limit on descriptors is too low")
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    request = push_request(Instance(server))
    with ExitStack() as stack:
        clients = [stack.enter_context(connect(server)) for _ in range(10_000)]
        for connection in clients:
            connection.sendall(request)
        assert {connection.recv(4096)[:12] for connection in clients} == {b"HTTP/1.1 200"}
        assert server.get("top", metric="alloc_bytes")["total"] == 4500


def test_clients_past_the_connection_limit_wait_their_turn(tmp_path):
    limited = Server(tmp_path, launcher=["prlimit", "--nofile=64"])
    with limited, ExitStack() as stack:
        clients = [stack.enter_context(connect(limited)) for _ in range(100)]
        for connection in clients:
            connection.sendall(push_request(Instance(limited)))
        for connection in clients:
            assert_applied(connection)
            connection.close()
        assert limited.get("top", metric="alloc_bytes")["total"] == 100 * 4500


def test_stalled_large_uploads_leave_room_for_ordinary_pushes(server):
    with ExitStack() as stack:
        for _ in range(8):
            stack.enter_context(connect(server)).sendall(push_head(MAX_PUSH_BYTES) + bytes(MAX_PUSH_BYTES - 1))
        wait_until(lambda: has_read_everything(server))
        busy = post(server, MEBIBYTE)
        assert "too many uploads" in detail(busy, 503) and busy.headers["Retry-After"] == "1"
        Instance(server).push(allocated=ROWS)
    wait_until(lambda: post(server, MEBIBYTE).status == 400, "the upload buffer to empty")


def test_clients_that_reset_before_their_answer_harm_nothing(server):
    instances = [Instance(server) for _ in range(50)]
    requests = [push_request(instance) for instance in instances]
    for request in requests + [b"GET /api/v1/top HTTP/1.1\r\nHost: localhost\r\n\r\n"] * 50:
        with connect(server) as connection:
            connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
            connection.sendall(request)
    with connect(server) as connection:
        for request in requests:
            connection.sendall(request)
            assert read_answer(connection)[0] == 200
    assert server.get("top", metric="alloc_bytes")["total"] == 50 * 4500


def test_the_dashboards_files_are_kept_only_under_their_own_hash(server):
    page = server.request("GET", "/")
    policy = page.headers["Content-Security-Policy"]
    assert "default-src 'none'" in policy and "script-src 'self';" in policy and "unsafe" not in policy
    assert "script-src" not in server.request("GET", "/compare").headers["Content-Security-Policy"]
    version = re.search(r"dashboard.js\?v=(\w+)", page.text)[1]
    for path in ("/dashboard.js", "/dashboard.css"):
        assert "immutable" in server.request("GET", path, v=version).headers["Cache-Control"]
        assert server.request("GET", path, v="older").headers["Cache-Control"] == "no-store"
