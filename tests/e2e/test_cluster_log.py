"""A cluster's log: any server takes anything, and each replays its partitions to what one server would have."""

import json
import random
import shutil
import signal
import struct
import time
import uuid
import zlib

import pytest

from support import cli, freeze, pprof, wait_until
from support.builds import shared_by_dwz
from support.cluster import Cluster, alone, wait_until_healthy
from support.imports import Imports
from support.prometheus import scrape
from support.pyroscope import SPAN_CONFIG, ingest
from support.relay import Relay
from support.sgen import minors, totals
from support.uplink import Machine, figure
from support.wire import DUPLICATE, NEED_STATE, Instance, Row, messages, post

BLOCK = [Row("main;work", 1000)]
FOLDED = {"format": "folded", "metric": "live_bytes"}


def allocated(server, select=""):
    return server.get("top", select=select, metric="alloc_bytes")["total"]


def instances(server, select=""):
    return server.get("instances", select=select, limit=1000)["instances"]


def stored(server, look):
    """What `look` finds in the server's own store, once that has all of the log."""
    wait_until_healthy(server)
    server.get("services")
    with alone(server) as lone:
        found = look(lone)
    server.start()
    wait_until_healthy(server)
    return found


def wipe(server):
    server.stop()
    shutil.rmtree(server.data)


def ask_stream(cluster, stream, what, **body):
    subject = f"$JS.API.STREAM.{what}.heapfleet-{stream}"
    return cluster.nats.nodes[0].request(subject, json.dumps(body).encode() if body else b"")


def trim_log(cluster):
    """Of all that the first server has read."""
    ends = [ask_stream(cluster, stream, "INFO")["state"]["last_seq"] for stream in range(8)]
    cluster.servers[0].get("services")
    for stream, end in enumerate(ends):
        assert ask_stream(cluster, stream, "PURGE", seq=end + 1)["success"]


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    """The split does not fall between two streams, and NATS takes only small messages."""
    with Cluster(tmp_path_factory.mktemp("cluster"), "0-27", "28-63", "0-63", settings="max_payload: 64KB") as running:
        yield running


def test_any_server_answers_a_push_as_one_alone_would(cluster):
    low, high, whole = cluster.servers
    instance = Instance(low, "answers")
    first = instance.push(allocated=BLOCK)
    instance.server = high
    assert instance.send(first).result == DUPLICATE
    instance.push(allocated=BLOCK)
    skipped = instance.send(instance.message(allocated=BLOCK, first_sequence=5))
    assert (skipped.result, skipped.last_sequence) == (NEED_STATE, 2)
    instance.push(allocated=BLOCK, complete=True, final=True)
    refusal = post(low, instance.message(allocated=BLOCK, complete=True).SerializeToString())
    assert refusal.status == 409 and "already sent its final state" in refusal.text
    assert post(high, b"junk").status == 400
    assert allocated(whole, "answers") == 3000


def test_each_server_stores_its_share_and_a_wiped_one_comes_to_the_same(cluster):
    low, high, whole = cluster.servers
    fleet = [Instance(server, "shared") for server in cluster.servers * 10]
    for instance in fleet * 2:
        # With no word of the host's clock, only the time of arrival places a push.
        instance.identity.start_unix_ns = 0
        instance.push(0.001, allocated=BLOCK, live=BLOCK, final=instance.sequence == 1)

    def look(lone):
        return sorted(instances(lone, "shared"), key=lambda instance: instance["id"])

    lower, higher, before = (stored(server, look) for server in cluster.servers)
    assert [instance["id"] for instance in before] == sorted(instance.id for instance in fleet)
    assert lower and higher and sorted(lower + higher, key=lambda instance: instance["id"]) == before
    wipe(whole)
    whole.start()
    assert stored(whole, look) == before


def test_a_push_far_above_the_size_of_a_message(cluster):
    low, high, whole = cluster.servers
    names = [random.Random(number).randbytes(1500).hex() for number in range(500)]
    push = Instance(low, "large").push(allocated=[Row(f"main;{name}", 100) for name in names])
    assert len(zlib.compress(push.SerializeToString())) > 10 * 64 * 1024
    rows = whole.get("top", select="large", metric="alloc_bytes", limit=1000)["rows"]
    assert {row["name"]: row["self"] for row in rows} == dict.fromkeys(names, 100) | {"main": 0}


def test_imports_logs_and_pyroscope_uploads_go_on_at_another_server(cluster):
    low, high, whole = cluster.servers
    files = Imports(low)
    assert not files.post("main;f 300\n", **FOLDED)["duplicate"]
    files.server = high
    assert files.post("main;f 300\n", **FOLDED)["duplicate"]
    files.server = whole
    assert files.own() == {"f": 300}

    files.post(minors(1, 2), service="collected")
    files.server = low
    files.post(minors(1, 2, 4), service="collected")
    assert totals(whole, "collected") == (3, 7)

    start = int(time.time()) - 600
    for server, turn in (low, 0), (high, 1), (low, 1), (low, 2):
        profile = pprof.make([("main;f", [1, 100 << turn, 1, 50])])
        ingest(server, "gopher{}", profile, (start + 15 * turn, start + 15 * turn + 15), config=SPAN_CONFIG)
    assert (allocated(whole, "gopher"), len(instances(whole, "gopher"))) == (700, 1)


def test_symbols_reach_every_server(cluster, agent, tmp_path):
    low, high, whole = cluster.servers
    build, _, supplement = shared_by_dwz(tmp_path)
    build.profile(agent, low)
    assert low.request("POST", "symbols", build.debug.read_bytes()).json()["awaits"]
    assert build.frames(whole) != build.marked_frames()
    assert high.request("POST", "symbols", supplement.read_bytes()).json()["used"]
    wait_until(lambda: build.frames(whole) == build.marked_frames(), "the names to come")
    wipe(whole)
    whole.start()
    wait_until(lambda: (whole.data / "symbols/names" / build.id).exists(), "the names to be replayed")


def test_a_deletion_takes_what_came_before_it_however_the_log_is_replayed(cluster):
    low, high, whole = cluster.servers
    old = [Instance(low, "doomed") for _ in range(30)]
    for instance in old:
        instance.push(allocated=BLOCK)
    assert high.request("DELETE", "service", name="doomed").json() == {"deleted": "doomed", "instances": 30}
    assert low.request("DELETE", "service", name="never").status == 404
    assert old[0].send(old[0].message(allocated=BLOCK)).result == NEED_STATE
    for _ in range(20):
        Instance(high, "doomed").push(allocated=[Row("main", 1)])
    assert allocated(whole, "doomed") == 20

    # Some of its partitions are new, and must not bring back what the others have already lost.
    high.stop()
    usual, high.arguments = high.arguments, ("--nats", cluster.nats.urls)
    high.start()
    high.arguments = usual
    assert stored(high, lambda lone: allocated(lone, "doomed")) == 20
    wipe(whole)
    whole.start()
    assert stored(whole, lambda lone: allocated(lone, "doomed")) == 20


def test_with_no_server_for_a_partition_only_whole_states_are_acknowledged(tmp_path):
    with Cluster(tmp_path, "0", "0-63") as cluster:
        front, holder = cluster.servers
        fleet = [Instance(front) for _ in range(6)]
        for instance in fleet:
            instance.push(allocated=BLOCK)
        holder.stop()
        results = []
        for instance in fleet:
            results.append(instance.send(instance.message(allocated=BLOCK)).result)
            instance.age -= 10
            assert (
                instance.send(instance.message(allocated=BLOCK, first_sequence=2, complete=True)).result != NEED_STATE
            )
        assert NEED_STATE in results
        refusals = [Imports(front).send("main 1\n", **FOLDED) for _ in range(4)]
        assert any(each.status == 503 and "no server of the cluster answers" in each.text for each in refusals)
        holder.start()
        assert stored(holder, lambda lone: allocated(lone, "app")) == 12000


def test_a_backup_makes_up_for_a_trimmed_log_and_without_one_the_gap_is_known(tmp_path):
    with Cluster(tmp_path, "0-63") as cluster:
        (first,) = cluster.servers
        instance = Instance(first)
        instance.push(allocated=BLOCK)
        trim_log(cluster)
        wiped = cluster.add()
        wait_until_healthy(wiped)
        assert "have a gap" in wiped.log.read_text()
        first.stop()
        wiped.restart()
        wait_until_healthy(wiped)
        answer = wiped.get("top", metric="alloc_bytes", from_=instance.start)
        assert not answer["rows"] and answer["incomplete"]["lost"] == list(range(64))

        wipe(wiped)
        first.start()
        wait_until_healthy(first)
        first.cli("backup", tmp_path / "backup")
        instance.push(allocated=BLOCK)
        cli("restore", "--data", wiped.data, tmp_path / "backup")
        wiped.start()
        wait_until_healthy(wiped)
        first.stop()
        answer = wiped.get("top", metric="alloc_bytes", from_=instance.start)
        assert answer["total"] == 2000 and "incomplete" not in answer


def test_a_hole_in_an_instances_history_is_a_gap_for_the_server_that_replays_it(tmp_path):
    with Cluster(tmp_path, "0-63") as cluster:
        (server,) = cluster.servers
        instance = Instance(server)
        instance.push(allocated=BLOCK)
        instance.message(allocated=BLOCK)
        assert post(server, instance.message(allocated=BLOCK).SerializeToString()).status == 200
        server.stop()
        wiped = cluster.add()
        wait_until_healthy(wiped)
        answer = wiped.get("top", metric="alloc_bytes", from_=instance.start)
        assert answer["total"] == 1000 and len(answer["incomplete"]["lost"]) == 1


def test_a_running_agent_gives_its_whole_state_to_the_slower_server_that_lacks_it(tmp_path, agent):
    with Cluster(tmp_path, "0-63") as cluster, Relay(cluster.servers[0]) as relay, Machine(agent, relay) as machine:
        machine.start_uplink()
        host = machine.host("hold 3 1000")
        wait_until(lambda: relay.results, "the first push")
        relay.fault = lambda push: (503, b"")
        trim_log(cluster)
        newcomer = cluster.add()
        wait_until_healthy(newcomer)

        def send_behind_its_back(push):
            freeze(newcomer.process.pid)
            try:
                response = post(relay.server, push.SerializeToString())
            finally:
                newcomer.process.send_signal(signal.SIGCONT)
            return response.status, response.body

        before, relay.fault = len(relay.pushes), send_behind_its_back
        wait_until(lambda: any(push.complete for push in relay.pushes[before:]), "the agent to be asked")
        relay.fault = lambda push: None
        held = stored(newcomer, lambda lone: figure(lone, "hold_blocks", "live_bytes"))
        host.end()
        machine.drain()
        assert held == 3000


def test_a_replica_that_lacks_stacks_counts_what_another_has_acknowledged(tmp_path):
    """The last push is final, so the agent cannot be asked for anything."""
    rows = [Row(f"main;f{number}", 1000) for number in range(4)]
    with Cluster(tmp_path, "0-63") as cluster:
        (roomy,) = cluster.servers
        instance = Instance(roomy)
        instance.push(allocated=rows, live=rows[:1])
        instance.push(allocated=rows, live=rows[1:], final=True)
        cramped = cluster.add("0-63", "--max-stacks=1")
        wait_until_healthy(cramped)
        for server in cluster.servers:
            answer = server.get("top", metric="alloc_bytes")
            assert (answer["total"], answer["quality"]["missing_pushes"]) == (8000, 0)
            assert server.get("top", metric="live_bytes", at="last")["total"] == 4000
        assert figure(cramped, "[other]") == 6000

        roomy.stop()
        instance = Instance(cramped)
        instance.push(allocated=rows, live=rows)
        cramped.get("services")
        assert instance.send(instance.message(live=[Row("main;f3", 5)])).result == NEED_STATE


def test_a_push_of_a_newer_protocol_stops_a_server_and_is_not_skipped(tmp_path):
    """The entry is a GVariant as server/cluster/entry.c has it, around a Zstandard frame of one raw block."""
    push = messages().Push(protocol_version=99).SerializeToString()
    packed = b"\x28\xb5\x2f\xfd\x20" + bytes([len(push), len(push) << 3 | 1, 0, 0]) + push
    head = struct.pack("<IIqQ", 3, 0, int(time.time() * 1000), 1) + f"{uuid.uuid4()}\0\0".encode()
    with Cluster(tmp_path, "0-63") as cluster:
        (server,), (node,) = cluster.servers, cluster.nats.nodes
        assert node.request("heapfleet.log.0", head.ljust(64, b"\0") + packed + bytes([64, 62, 61]))["seq"]
        assert server.process.wait(60) == 2
        server.kill()
        again = cli("serve", "--data", server.data, "--listen", "127.0.0.1:0", "--nats", node.url, expect=2).stderr
        assert "protocol_version 99" in server.log.read_text() and "protocol_version 99" in again


def test_when_nats_is_wiped_the_streams_are_made_again_and_read_from_their_start(tmp_path):
    with Cluster(tmp_path, "0-63", "0-63") as cluster:
        (server, running), (node,) = cluster.servers, cluster.nats.nodes
        instance = Instance(server)
        instance.push(allocated=BLOCK)
        running.get("services")
        server.stop()
        node.kill()
        shutil.rmtree(node.store)
        node.start()
        wait_until(lambda: running.get("services").get("incomplete", {}).get("behind") == [], "the new streams")
        instance.server = running
        for _ in range(10):
            instance.push(allocated=BLOCK, complete=True)
        server.start()
        wait_until_healthy(server)
        assert "have a gap" in server.log.read_text()
        assert stored(server, allocated) == allocated(running) == 11000
        values = scrape(server)
        assert values["heapfleet_server_log_gap_partitions"] == 64 and values["heapfleet_server_log_lag_seconds"] >= 0


def test_the_limit_on_services_holds_before_the_log(tmp_path):
    with Cluster(tmp_path, "0-63", arguments=["--max-services=1"]) as cluster:
        (server,) = cluster.servers
        Instance(server).push(allocated=BLOCK)
        refusal = post(server, Instance(server, "another").message(allocated=BLOCK).SerializeToString())
        assert refusal.status == 429 and "--max-services" in refusal.text
        assert [service["name"] for service in server.get("services")["services"]] == ["app"]
