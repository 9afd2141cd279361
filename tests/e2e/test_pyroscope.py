"""Pyroscope's clients: the real one for Node, and the requests of pyroscope-go and Alloy around real Go profiles."""

import gzip
import itertools
import shutil
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from support import ROOT, environment, pprof, wait_until
from support.profiles import Profile
from support.prometheus import scrape
from support.pyroscope import BOUNDARY, PUSH, SPAN_CONFIG, field, form, ingest, push, push_body, since

KIB, MIB = 1 << 10, 1 << 20
KEPT, CHURNED = 100 * KIB, 400 * KIB  # In each round of tests/hosts/profiles.go.
START = int(time.time()) // 60 * 60 - 1800


def go_round(number, at=None):
    profile = pprof.parse(pprof.from_go()[f"exact-{number}"])
    if at is not None:
        profile.time_nanos = (START + at) * 10**9
    return profile


def go_delta(number, at=None):
    return since(go_round(number - 1), go_round(number, at)) if number > 1 else go_round(1, at)


def span(number, seconds=15, start=START):
    return start + (number - 1) * seconds, start + number * seconds


def level(size, name="f", **fields):
    return pprof.make([(f"main;{name}", [size // KIB, size])], "inuse_objects/count inuse_space/bytes", **fields)


def figures(server, service):
    """What churn has allocated, and what keep holds."""
    profile = Profile(server, service)
    churned = profile.rows().get("main.churn", {"total": 0})["total"]
    return churned, profile.rows("live_bytes")["main.keep"]["total"]


def states(server, service):
    return [instance["state"] for instance in Profile(server, service).instances()]


def fates(server):
    counts = scrape(server).items()
    return {key[1]: count for key, count in counts if key[0] == "heapfleet_server_pyroscope_profiles_total" and count}


def test_the_real_node_client(server, tmp_path):
    shutil.copytree(ROOT / "tests/hosts/node_client", tmp_path / "client")
    subprocess.run(
        ["npm", "ci", "--ignore-scripts", "--no-audit", "--prefer-offline"], cwd=tmp_path / "client", check=True
    )
    command = ["node", tmp_path / "client/service.mjs", server.url]
    workers = [subprocess.Popen([*command, size], env=environment(), stdin=subprocess.PIPE) for size in ("16", "24")]
    cart = Profile(server, 'cart{version="2.0",region="eu",process_runtime_name="nodejs"}')

    def remembered():
        return sum(row["total"] for name, row in cart.rows("live_bytes").items() if ":remember:" in name)

    try:
        wait_until(lambda: fates(server).get("stored", 0) >= 6 and fates(server).get("other_type"), "three rounds")
        wait_until(lambda: remembered() == pytest.approx(40 * MIB, rel=0.25), "both workers' levels, each once")
    finally:
        for worker in workers:
            worker.communicate(timeout=60)
    assert states(server, "cart").count("running") == 2
    assert cart.top("alloc_bytes")["total"] is None
    assert "refused" not in fates(server)


def test_gos_spans_add_up_and_its_levels_do_not(server):
    name = "shop{__session_id__=8a1f,otel.scope.name=com.grafana.pyroscope/godeltaprof,version=1.4}"
    for number in 1, 2, 2, 4, 3, 1:  # With retries, and one that is overtaken.
        ingest(server, name, go_delta(number), span(number), config=SPAN_CONFIG)
        if number == 2:
            server.restart()
    assert figures(server, "shop") == (4 * CHURNED, 4 * KEPT)
    (instance,) = Profile(server, "shop").instances()
    assert (instance["state"], instance["labels"]["version"]) == ("running", "1.4")
    assert fates(server) == {"stored": 2, "duplicate": 1}
    sizes = server.get("sizes", select="shop", function="main.churn")
    assert [(each["max"], each["objects"]) for each in sizes["classes"]] == [(8192, 200)]

    ingest(server, name.replace("8a1f", "77c2"), go_delta(1), span(4), config=SPAN_CONFIG)
    assert figures(server, "shop") == (5 * CHURNED, 5 * KEPT), "another session is another process"


def test_counters_are_subtracted_however_they_are_declared(module_server):
    cumulative = {"alloc_space": {"units": "bytes", "cumulative": True}}
    for number in 2, 3, 4:
        ingest(module_server, "previous", go_round(number), span(number), previous=go_round(number - 1))
    for number in 1, 2, 3, 4:
        ingest(module_server, "configured", go_round(number), span(number), config=cumulative)
        ingest(module_server, "scripted", go_round(number, at=15 * number), raw=True)
        ingest(module_server, "undeclared", go_delta(number), span(number), raw=True)
    assert figures(module_server, "previous") == figures(module_server, "configured") == (3 * CHURNED, 4 * KEPT)
    assert figures(module_server, "scripted") == figures(module_server, "undeclared") == (4 * CHURNED, 4 * KEPT)

    (series,) = module_server.get(
        "series", select="configured", step="15s", function="main.churn", metric="alloc_bytes"
    )["series"]
    assert [rate for _, rate in series["points"] if rate] == pytest.approx([CHURNED / 15] * 3, abs=1)


@pytest.mark.parametrize("encoding, compress", [("proto", False), ("proto", True), ("json", True)])
def test_alloys_targets(module_server, encoding, compress):
    service = f"alloy-{encoding}-{compress}"
    labels = {"__name__": "memory", "service_name": service}
    for number in 2, 3, 3, 4:
        delta = go_delta(number, at=15 * number)
        delta.duration_nanos = 15 * 10**9
        response = push(
            module_server,
            (labels | {"instance": "10.0.0.1:6060", "__delta__": "false"}, delta),
            (labels | {"instance": "10.0.0.2:6060"}, go_round(number, at=15 * number)),
            (labels | {"__name__": "process_cpu"}, pprof.from_go()["cpu"]),
            encoding=encoding,
            compress=compress,
        )
        assert (response.headers["Content-Type"], response.body) == (
            f"application/{encoding}",
            b"{}" if encoding == "json" else b"",
        )
    assert figures(module_server, f'{service}{{host="10.0.0.1:6060"}}') == (3 * CHURNED, 4 * KEPT)
    assert figures(module_server, f'{service}{{exported_instance="10.0.0.2:6060"}}') == (2 * CHURNED, 4 * KEPT)
    assert states(module_server, service) == ["running"] * 2


@pytest.mark.parametrize("is_delta", [False, True])
def test_counters_that_fall_are_a_new_process(module_server, is_delta):
    service = f"restarted-{is_delta}"
    labels = {"service_name": service, "instance": "a"} | ({"__delta__": "false"} if is_delta else {})
    for restart in range(5):
        first = go_round(1, at=30 * restart)
        if is_delta:
            first.sample[0].value[1] = -1
        push(module_server, (labels, first))
        push(module_server, (labels, (go_delta if is_delta else go_round)(2, at=30 * restart + 15)))
    assert figures(module_server, service) == (5 * CHURNED, 2 * KEPT)
    assert sorted(states(module_server, service)) == ["exited"] * 4 + ["running"]


def test_node_processes_with_the_same_labels_are_told_apart_by_their_spans(module_server):
    def send(size, start):
        ingest(
            module_server, "workers{}", level(size), (START + start, START + start + 60), raw=True, spyName="nodespy"
        )
        return Profile(module_server, "workers").top("live_bytes")["total"] // MIB

    assert [send(10 * MIB, 0), send(200 * MIB, 0), send(3000 * MIB, 7)] == [10, 210, 3210]
    assert [send(201 * MIB, 60), send(11 * MIB, 60), send(3001 * MIB, 67)] == [3211, 3212, 3213]
    assert [send(12 * MIB, 120), send(202 * MIB, 120), send(3002 * MIB, 187)] == [3214, 3215, 3216], "one is lost"
    assert states(module_server, "workers") == ["running"] * 3
    assert [send(203 * MIB, 180), send(MIB, 200)] == [3217, 3206], "the smallest was replaced"
    assert sorted(states(module_server, "workers")) == ["exited"] + ["running"] * 3


def test_the_interval_follows_the_clients_cadence(module_server):
    def intervals():
        return [each["push_interval_seconds"] for each in Profile(module_server, "slow").instances()]

    for number in range(4):
        push(module_server, ({"service_name": "slow"}, level(MIB, time_nanos=(START + 300 * number) * 10**9)))
    assert intervals() == [pytest.approx(300, rel=0.25)]


def test_leaks_and_comparisons_see_them_as_any_fleet(module_server):
    def run(version, session):
        for number in range(1, 9):
            leaked = number * 32 * MIB if version == 2 else 32 * MIB
            rows = [
                ("main;cache", [32 * KIB, 32 * MIB, leaked // KIB, leaked]),
                ("main;parse", [version * MIB, version << 30, 64 * KIB, 64 * MIB]),
            ]
            name = f"fleet{{version={version},__session_id__={session}}}"
            ingest(module_server, name, pprof.make(rows, period=512 * KIB), span(number), config=SPAN_CONFIG)

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(run, [1, 2] * 3, range(6)))
    (suspect,) = module_server.get("leaks", select="fleet")["suspects"]
    assert (suspect["name"], suspect["bytes_per_second"]) == ("cache", pytest.approx(32 * MIB / 15))
    answer = module_server.get("compare", base='fleet{version="1"}', head='fleet{version="2"}', metric="alloc_bytes")
    parse = next(row for row in answer["rows"] if row["name"] == "parse")
    assert (answer["verdict"], answer["per"]) == ("regression", "second")
    assert (parse["base"], parse["change"]) == pytest.approx(((1 << 30) / 15, 1))


def test_what_a_client_does_not_tell_is_neither_shown_nor_judged(module_server):
    for version, session, number in itertools.product((1, 2, 3), range(3), (1, 2, 3)):
        name = f"levels{{version={version},__session_id__={session}}}"
        ingest(module_server, name, level((8 if version == 3 else 4) << 30, period=512 * KIB), span(number))
    assert "six from another tool" in module_server.get("leaks", select="levels")["note"]
    for version, verdict in (2, "no_change"), (3, "regression"):
        answer = module_server.get("compare", base='levels{version="1"}', head=f'levels{{version="{version}"}}')
        assert answer["verdict"] == verdict, answer["reason"]
        assert all(row["metric"].startswith("live") for row in answer["rows"])
    assert "tell no alloc" in module_server.get("sizes", select="levels")["note"]
    ingest(module_server, "ageless", go_round(1), span(1))
    assert "tell no lifetimes" in module_server.get("lifetimes", select="ageless")["note"]
    assert module_server.get("top", select="ageless", metric="peak_bytes")["total"] is None


def test_labels_that_do_not_fit_lose_no_profile(module_server):
    many = ",".join(f"a_long_name_{n}={n}" for n in range(40))
    for last in "ab":
        name = (
            f'odd.inuse_space{{k8s.pod=a,b,9lives="x",service=other,long={"é" * 200},{many},the_longest_name={last}}}'
        )
        ingest(module_server, name, level(MIB), raw=True)
    first, _ = Profile(module_server, "odd").instances()
    expected = {"k8s_pod": "a,b", "_9lives": "x", "exported_service": "other", "long": "é" * 128, "host": "127.0.0.1"}
    assert expected.items() <= first["labels"].items()


def test_other_types_and_formats_are_acknowledged_and_counted(server):
    ingest(server, "other", pprof.from_go()["cpu"], span(1))
    ingest(server, "other", pprof.from_go()["goroutine"], span(1), raw=True)
    ingest(server, "other", b"", span(1))
    ingest(server, "other", b"FLR\0", span(1), format="jfr")
    ingest(server, "other.cpu", b"main;work 100\n", raw=True, format=None)
    response = push(server, ({}, b"\x0a\x7f"), ({"service_name": "sound"}, level(MIB)), expect=400)
    assert response.json()["code"] == "invalid_argument" and "profile 1: it is cut short" in response.json()["message"]
    assert fates(server) == {"other_type": 3, "other_format": 2, "refused": 1, "stored": 1}
    assert [service["name"] for service in server.get("services")["services"]] == ["sound"]


FORM, PROTO, JSON = f"multipart/form-data; boundary={BOUNDARY}", "application/proto", "application/json"


@pytest.mark.parametrize(
    "path, content_type, make, status, complaint",
    [
        ("/ingest?format=pprof", "", lambda: b"", 400, "`name` must be"),
        ("/ingest?name=bad&format=pprof", "", lambda: b"<html>", 400, "not pprof"),
        ("/ingest?name=bad", "multipart/form-data", lambda: b"", 400, "no boundary"),
        ("/ingest?name=bad", FORM, lambda: form(profile=b"x")[:-9], 400, "cut short"),
        ("/ingest?name=bad", FORM, lambda: form(file=b"x"), 400, "no part named"),
        ("/ingest?name=bad", FORM, lambda: form(profile=b"x", sample_type_config=b"{"), 400, "not JSON"),
        ("/ingest?name=bad", "", lambda: gzip.compress(bytes(MIB)) * 129, 413, "limit of 128 MiB"),
        (PUSH, PROTO, lambda: push_body([({}, level(MIB))])[:-1], 400, "cut short"),
        (PUSH, PROTO, lambda: field(1, field(2, b"") * 1025), 400, "more than 1024 profiles"),
        (PUSH, PROTO, lambda: push_body([({f"n{n}": "" for n in range(257)}, level(MIB))]), 400, "the limit is 256"),
        (PUSH, JSON, lambda: b'{"series": {}}', 400, "must be a list"),
        (PUSH, JSON, lambda: b'{"series": [{"samples": [{"rawProfile": "a b"}]}]}', 400, "not base64"),
        (PUSH, JSON, lambda: b"[" * MIB, 400, "values"),
        (PUSH, "application/grpc", lambda: b"", 415, "application/proto"),
    ],
)
def test_a_bad_request_gets_its_cause(module_server, path, content_type, make, status, complaint):
    response = module_server.request("POST", path, make(), {"Content-Type": content_type})
    assert response.status == status and complaint in response.text


def test_a_web_page_cannot_send_profiles(module_server):
    assert module_server.request("POST", "/ingest", b"", {"Origin": "http://localhost"}, name="page").status == 403
