"""Any server of a cluster answers as one server with the same data does, or says what it could not read."""

import csv
import random
import re
import signal
import socket
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest

from support import freeze, pprof, wait_until
from support.cluster import Cluster, wait_until_healthy
from support.openapi import DOCUMENT
from support.prometheus import scrape
from support.server import Server
from support.wire import APPLIED, Instance, Row

HOUR, MIB = 3600, 1 << 20
NOW = int(time.time())
START = NOW // HOUR * HOUR - 5 * HOUR
OLD, NEW = 'shop{version="1"}', 'shop{version="2"}'
SIDES = {"base": OLD, "head": NEW}
MIDDLE = {"from_": START + 1000, "to": START + 5000}
PAUSE = {"count": 1, "pause_total_ns": 8, "pause_max_ns": 8, "pause_classes": [8], "pause_counts": [1]}
HOLES = {"min_bytes": [9000], "max_bytes": [9000], "count": [100], "bytes": [900_000], "heap": b"malloc"}


class Twin(Instance):
    """Sends each push to all of `servers`. Its id, and so its partition, follows from `number`."""

    def __init__(self, servers, number, *arguments, **keywords):
        super().__init__(None, *arguments, **keywords)
        self.servers = servers
        self.identity.instance_id = random.Random(number).randbytes(16)

    def push(self, *arguments, **keywords):
        push = self.message(*arguments, **keywords)
        for self.server in self.servers:
            assert self.send(push).result == APPLIED


def play_shop(servers, number):
    """Over two hours. Instances meet their stacks in different orders, so no two stores number them alike."""
    rng, version = random.Random(number), 1 + number % 2
    settings = {"start": START + 7 * number, "sample_bytes": 4096, "interval": 1500, "rng": rng}
    instance = Twin(servers, number, "shop", str(version), host=f"host-{number % 5}", **settings)
    for i in range(1, 7):
        rows = [
            Row("main;serve;parse@parse.c:12", 100 * version, 900_000),
            Row("main;serve;xmalloc|render@render.c:88", 40_000, 1100, labels=(("pool", "io"),)),
            Row("main;0x1a2b", 64, 200_000),
            Row("main;arena", 48, 90_000, labels=(("heap", "arena"),)),
            *(Row(f"main;serve;site{k}@site.c:{k}", 16 * k, 3000) for k in rng.sample(range(1, 300), 20)),
        ]
        rng.shuffle(rows)
        leak = Row("main;leak", 1024, 10_000 * i * version, born=i * 750)
        ages = [(1500 * i, 0, 10**6, [Row("main;cache", 10_000, 100, lifetime=700)])]
        instance.push(
            1500,
            allocated=rows,
            freed=[Row(row.stack, row.size, row.count, labels=row.labels, lifetime=0.001) for row in rows],
            live=[leak, *[Row("main;cache", 10_000, 100)] * (i == 1)],
            peak=[leak],
            work={"request": 1000},
            gauges={"rss_bytes": (90 + number + i) * MIB, "rss_anonymous_bytes": 80 * MIB},
            gc={"minor": PAUSE},
            snapshots={"ages": ages, "by_time": [(1500 * i - 1, 100, 5000, [Row("main;early", 5000)])]},
            free_blocks=HOLES | {"age_ns": 1500 * i * 10**9},
            final=i == 6,
        )
    return instance


def play_family(servers):
    """A parent that still runs, so its children's inherited heap must not be counted, wherever they are stored."""
    parent = Twin(servers, 100, "forks", start=NOW - 60, interval=HOUR)
    parent.push(20, allocated=[Row("main;fill", 1000)], live=[Row("main;fill", 1000)])
    for number in range(101, 109):
        child = Twin(servers, number, "forks", start=NOW - 160 + number, interval=HOUR)
        child.identity.parent_id = parent.identity.instance_id
        child.push(20, allocated=[Row("main;work", 10)], live=[Row("main;work", 10)], gauges={"inherited_bytes": 1000})


@pytest.fixture(scope="module")
def plain(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("plain")) as server:
        yield server


@pytest.fixture(scope="module")
def cluster(tmp_path_factory, plain):
    """Partitions 20 to 29 have two servers. NATS takes messages so small that most answers need several."""
    directory = tmp_path_factory.mktemp("cluster")
    with Cluster(directory, "0-29", "20-47", "48-63", settings="max_payload: 4KB") as running:
        for number in range(16):
            running.last = play_shop([plain, running.servers[number % 3]], number)
        play_family([plain, running.servers[0]])
        yield running


def questions(instance):
    budget = '{"limits": [{"function": "parse", "metric": "alloc_bytes", "max": 1000}]}'
    for metric in ("alloc_bytes", "live_objects", "peak_bytes"):
        yield "top", {"select": "shop", "metric": metric, "by": "stack", "limit": 1000}
    for at in ("end", "last", "mean"):
        yield "top", {"select": "shop", "at": at} | MIDDLE
    for select in ("forks", 'shop{pool="io"}', 'shop{heap="arena"}', 'shop{host="host-1"}', "nothing", None):
        yield "top", {"select": select, "metric": "alloc_bytes"}
    yield "top", {"select": "forks"}
    for metric in ("alloc_bytes", "live_bytes", "rss_bytes"):
        yield "series", {"select": "shop", "metric": metric, "step": "10m", "group_by": "version"} | MIDDLE
    yield "series", {"select": "shop", "metric": "alloc_bytes", "step": "30m", "group_by": "function", "to": NOW}
    for path in ("sizes", "lifetimes", "memory", "gc"):
        yield path, {"select": NEW, "base": OLD, "to": NOW, "base_to": NOW}
    for path in ("leaks", "labels", "services", "symbols/missing", "flamegraph", "trend"):
        yield path, {"select": "shop"}
    yield "services", {}
    yield "instances", {"readings": "on"}
    yield "timeline", {"instance": instance.id}
    yield "compare", SIDES | {"budget": budget}
    yield "compare", SIDES | {"head_from": START + 2000, "head_to": START + 8000}
    yield "compare/flamegraph", SIDES


def files(instance):
    until = {"base_to": NOW, "head_to": NOW}
    yield "export", {"format": "massif", "instance": instance.id}
    yield "export", {"format": "folded", "select": "shop", "metric": "alloc_bytes"}
    yield "export", {"format": "csv", "select": "shop", "metric": "live_bytes"}
    yield "export", {"format": "folded"} | SIDES
    yield "compare/markdown", SIDES | until
    yield "/compare", SIDES | until


def assert_alike(found, expected, where):
    """Sums differ in their last digits with the order of adding, and with how far rolling up has got."""
    if isinstance(expected, dict):
        assert found.keys() == expected.keys(), where
        for key in expected.keys() - {"estimate_seconds"}:
            is_now = isinstance(expected[key], (int, float)) and NOW <= expected[key] <= time.time() + 1
            if not is_now:
                assert_alike(found[key], expected[key], f"{where}.{key}")
    elif isinstance(expected, list):
        assert len(found) == len(expected), where
        for i, pair in enumerate(zip(found, expected)):
            assert_alike(*pair, f"{where}[{i}]")
    elif isinstance(expected, (int, float)) and abs(expected - NOW) > 10 * HOUR:
        assert found == pytest.approx(expected, rel=1e-4), where
    else:
        assert found == expected, where


def lines_of(server, path, parameters):
    response = server.request("GET", path, **parameters)
    assert response.status == 200 and "Heapfleet-Incomplete" not in response.headers, response.text
    lines = sorted(response.text.replace("><", ">\n<").splitlines())
    return [[float(part) if i % 2 else part for i, part in enumerate(re.split(r"(\d+\.?\d*)", line))] for line in lines]


def test_the_questions_cover_every_route_that_reads_profiles(cluster):
    asked = {path for path, _ in (*questions(cluster.last), *files(cluster.last))}
    routes = {path for path, methods in DOCUMENT["paths"].items() if path.startswith("/api/") and "get" in methods}
    assert {route.removeprefix("/api/v1/") for route in routes} - asked == {"backup"}


def test_every_server_answers_as_one_with_all_the_data(cluster, plain):
    assert all(0 < scrape(server)["heapfleet_server_stored_instances"] < 25 for server in cluster.servers)
    assert plain.get("compare", **SIDES)["verdict"] == "regression"
    assert cluster.servers[2].get("top", select="forks")["total"] == 1000 + 8 * 10
    for i, (path, parameters) in enumerate(questions(cluster.last)):
        expected = plain.get(path, **parameters)
        for server in (cluster.servers[i % 2], cluster.servers[2]):
            assert_alike(server.get(path, **parameters), expected, f"{path} {parameters}: $")


def test_files_and_pages_are_the_same_too(cluster, plain):
    for i, (path, parameters) in enumerate(files(cluster.last)):
        found, expected = (lines_of(server, path, parameters) for server in (cluster.servers[i % 3], plain))
        assert_alike(found, expected, f"{path} {parameters}")
    found, expected = (
        pprof.parse(server.request("GET", "export", format="pprof", select="shop").body)
        for server in (cluster.servers[0], plain)
    )
    assert (len(found.sample), len(found.location)) == (len(expected.sample), len(expected.location))
    assert pprof.column_sums(found) == pytest.approx(pprof.column_sums(expected), rel=1e-4)


def test_metrics_of_lists_that_cover_all_partitions_add_up_to_the_fleet(cluster):
    def figures(server, partitions, count):
        def reported():
            values = scrape(server)
            return values["heapfleet_server_reported_partitions", partitions] == count and values

        values = wait_until(reported, "the server to catch up")
        return Counter(
            {key[0]: value for key, value in values.items() if key[1:2] == ("forks",) and key[3] == partitions}
        )

    with Server(cluster.directory / "rest", "--nats", cluster.nats.nodes[0].url, "--partitions", "30-63") as rest:
        parts = figures(cluster.servers[0], "0-29", 30), figures(rest, "30-63", 34)
    total = parts[0] + parts[1]
    assert all(parts) and total["heapfleet_running_instances"] == 9
    assert total["heapfleet_live_bytes"] == total["heapfleet_alloc_bytes_total"] == 1080


def test_a_missing_partition_is_named_and_withholds_every_verdict(cluster, plain):
    first, _, last = cluster.servers
    lacking = scrape(last)["heapfleet_server_stored_instances"]
    last.stop()
    text = "the answer is incomplete: partitions 48-63 are left out, since no server answers for them"
    for path, parameters in dict(questions(cluster.last)).items():
        response = first.request("GET", path, **parameters)
        assert response.headers["Heapfleet-Incomplete"] == text
        if path != "timeline":  # Its one instance may be among the missing.
            assert response.json()["incomplete"] == {
                "missing": [*range(48, 64)],
                "behind": [],
                "lost": [],
                "text": text,
            }
    assert len(first.get("instances")["instances"]) == 25 - lacking
    assert text in first.problem("compare", 503, base=OLD, head='shop{version="3"}')

    answer = first.get("compare", **SIDES, budget='{"limits": [{"function": "*", "metric": "alloc_bytes", "max": 1}]}')
    assert {judged["verdict"] for judged in (answer, *answer["rows"], *answer["limits"])} == {"inconclusive"}
    assert first.get("trend", select="shop")["releases"][1]["step"]["verdict"] == "inconclusive"
    assert text in first.cli("compare", OLD, NEW, expect=3).stdout.replace("\n", " ")
    assert text in first.cli("top", "shop").stderr
    assert f'role="alert">T{text[1:]}.</p>' in first.request("GET", "/compare", **SIDES).text
    profile = pprof.parse(first.request("GET", "export", format="pprof", select="shop").body)
    assert any(text.encode() in profile.string_table[comment] for comment in profile.comment)
    for sides in (["shop"], [OLD, NEW]):
        table, stacks = (
            first.cli("export", *sides, "--format", kind).stdout.splitlines() for kind in ("csv", "folded")
        )
        assert {row["incomplete"] for row in csv.DictReader(table)} == {text}
        assert {stack.split(";")[0] for stack in stacks} == {"[incomplete]"}
    assert first.request("GET", "export", format="massif", select="shop").text.splitlines()[0].endswith(text)

    last.start()
    wait_until_healthy(last)
    assert_alike(first.get("compare", **SIDES), plain.get("compare", **SIDES), "$")


class Tripwire:
    """A loopback proxy to NATS that, once armed, goes dead at the first question after its server has made an offer."""

    def __init__(self, port):
        self.port, self.is_armed, self.has_tripped = port, False, False
        self.has_unsubscribed = False
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.url = f"nats://127.0.0.1:{self.listener.getsockname()[1]}"
        threading.Thread(target=self.accept, daemon=True).start()

    def accept(self):
        with self.listener:
            ends = [self.listener.accept()[0], socket.create_connection(("127.0.0.1", self.port))]
        for pair in (ends, ends[::-1]):
            pair[0].setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            threading.Thread(target=self.carry, args=pair, daemon=True).start()

    def carry(self, source, sink):
        with source, suppress(OSError):
            while data := source.recv(1 << 16):
                self.has_tripped |= self.is_armed and bool(re.search(rb"MSG \S+\.read\.\d+\.[0-9a-f]+ \d+ _", data))
                self.has_unsubscribed |= bool(re.search(rb"(?m)^UNSUB ", data))
                if not self.has_tripped:
                    sink.sendall(data)


def test_a_replica_stands_in_for_one_that_is_frozen_or_lost_in_mid_query(cluster, plain):
    def is_answered():
        assert_alike(cluster.servers[0].get("top", select="shop", at="last"), expected, "$")
        return True

    expected = plain.get("top", select="shop", at="last")
    wire = Tripwire(cluster.nats.nodes[0].port)
    with Server(cluster.directory / "replica", "--nats", wire.url, "--partitions", "48-63") as replica:
        wait_until_healthy(replica)
        assert_alike(replica.get("top", select="shop", at="last"), expected, "$")
        freeze(cluster.servers[2].process.pid)
        try:
            assert all(is_answered() for _ in range(4))
        finally:
            cluster.servers[2].process.send_signal(signal.SIGCONT)
        assert not wire.has_unsubscribed, "libnats can crash when a late reply meets a subscription that has ended"
        wire.is_armed = True
        wait_until(lambda: is_answered() and wire.has_tripped, "NATS to choose the replica")


def test_what_one_server_has_dropped_is_left_out_for_all(tmp_path):
    with Cluster(tmp_path, "0-31") as pair:
        keeping, forgetful = pair.servers[0], pair.add("32-63", "--keep-days", "200ms")
        wait_until_healthy(forgetful)
        for number in range(8):
            instance = Twin([keeping], number, "old", start=NOW - 240 * HOUR, interval=HOUR)
            instance.push(allocated=[Row("main;early", 1000)], live=[Row("main;early", 1000)])
            instance.push(time.time() - instance.time, allocated=[Row("main;late", 100)])
        wait_until(lambda: keeping.get("top", metric="alloc_bytes")["total"] <= 800, "the first pushes to expire")
        assert 0 < scrape(keeping)["heapfleet_server_stored_instances"] < 8
        for server in pair.servers:
            assert "has expired" in server.get("top")["quality"]["retention"]
            assert [server.get("top", metric=metric)["total"] for metric in ("alloc_bytes", "live_bytes")] == [
                800,
                8000,
            ]


def test_without_the_log_a_server_says_that_it_is_behind(tmp_path):
    with Cluster(tmp_path, "0-62") as lone:
        (server,) = lone.servers
        for version in (1, 2):
            instance = Twin([server], version, "shop", str(version))
            instance.push(allocated=[Row("main;parse", 100 * version, 1000)], final=True)
        assert server.get("services")["incomplete"]["text"].startswith("the answer is incomplete: partition 63 is left")
        lone.nats.nodes[0].freeze()
        with ThreadPoolExecutor() as pool:
            top = pool.submit(server.get, "top", metric="alloc_bytes")
            answer = server.get("compare", **SIDES)
        lone.nats.nodes[0].thaw()
        assert (top.result()["total"], answer["verdict"]) == (300_000, "inconclusive")
        assert (answer["incomplete"]["behind"], answer["incomplete"]["missing"]) == ([*range(63)], [63])
        assert re.search(r"0-62 are behind the log, and may lack what came after 20\d\d-", answer["reason"])
