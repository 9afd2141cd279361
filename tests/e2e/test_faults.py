"""Nothing acknowledged is lost, and nothing is counted twice: under kills, a full disk, disorder and stepping clocks."""

import http.client
import itertools
import random
import resource
import subprocess
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest

from support import cli, wait_until
from support.clock import Clock
from support.server import Server
from support.uplink import Machine, figure
from support.wire import APPLIED, DUPLICATE, NEED_STATE, NS_PER_S, Instance, Row, messages, post

MINUTE, HOUR, DAY = 60, 3600, 86400
MIDNIGHT = 1_800_000_000 // DAY * DAY


def just_past_midnight(directory):
    """Every roll-up of the days before is due."""
    return Clock(directory, MIDNIGHT + MINUTE - time.time())


def total(server, select="", metric="alloc_bytes", **range_):
    return server.get("top", select=select, metric=metric, **range_)["total"]


def only(instance):
    return f'{{instance="{instance.id}"}}'


class Sender:
    """Sends as an uplink does: one push at a time, until it is acknowledged. Its processes live for hours of their own
    time, with a push every few minutes, so that most pushes close a window."""

    def __init__(self, server, seed, midnight):
        self.server, self.random, self.midnight = server, random.Random(seed), midnight
        self.instance = self.pending = None
        self.sent = []  # (instance, when it ended, function, bytes) of each acknowledged push.

    def compose(self):
        if not self.instance:
            self.instance = Instance(self.server, start=self.midnight - self.random.randrange(1, 180) * MINUTE)
        function, size = self.random.choice("abcde"), self.random.randrange(1, 10**6)
        final = self.instance.sequence == 39
        rows = [Row("main;" + function, 1, size)]
        push = self.instance.message(self.random.choice((20, 60, 900)), allocated=rows, live=rows, final=final)
        return push.SerializeToString(), (self.instance, self.instance.time, function, size), final

    def send(self, connection, may_miss_answer=False):
        self.pending = self.pending or self.compose()
        body, facts, final = self.pending
        connection.request("POST", "/api/v1/push", body, {"Content-Type": "application/x-protobuf"})
        answer = connection.getresponse()
        said = answer.read()
        assert answer.status == 200, said
        ack = messages().Ack.FromString(said)
        # Had an acknowledged push been lost, the next would get NEED_STATE.
        assert ack.result in (APPLIED, DUPLICATE) and ack.last_sequence == self.instance.sequence
        if may_miss_answer and self.random.random() < 0.1:
            return
        self.sent.append(facts)
        self.pending = None
        if final:
            self.instance = None

    def send_until_killed(self, heard):
        connection = self.server.connect()
        try:
            with suppress(OSError, http.client.HTTPException):
                for _ in range(2000):
                    self.send(connection, may_miss_answer=True)
                    heard.set()
        finally:
            connection.close()
            heard.set()


def has_roll_ups_due(server):
    """As LMDB's own tool sees it."""
    status = subprocess.run(["mdb_stat", "-s", "due", server.data], check=True, capture_output=True, text=True).stdout
    return "Entries: 0\n" not in status


def test_100_kills_under_load_lose_nothing_and_repeat_nothing(tmp_path):
    midnight, clock = MIDNIGHT - DAY, just_past_midnight(tmp_path)
    pauses = random.Random(1)
    with Server(tmp_path, launcher=clock.launcher) as server, ThreadPoolExecutor(4) as pool:
        senders = [Sender(server, seed, midnight) for seed in range(4)]
        for _ in range(100):
            heard = threading.Event()
            sending = [pool.submit(sender.send_until_killed, heard) for sender in senders]
            heard.wait(60)
            time.sleep(pauses.uniform(0, 0.015))
            server.kill()
            for each in sending:
                each.result()
            server.start()
        for sender in senders:
            connection = server.connect()
            sender.send(connection)
            connection.close()
        wait_until(lambda: not has_roll_ups_due(server), "the roll-ups")

        sent = [facts for sender in senders for facts in sender.sent]
        # Whole days, hours and minutes of the release come from its roll-ups; an instance's come from its own.
        ranges = [(-DAY, DAY), (-DAY, 0), *((hour * HOUR, (hour + 1) * HOUR) for hour in range(-3, 4)), (-600, 420)]
        picked = senders[0].sent[0][0]
        for (start, end), instance in itertools.product(ranges, (None, picked)):
            expected = Counter()
            for sender, ended, function, size in sent:
                if start < ended - midnight <= end and instance in (None, sender):
                    expected[function] += size
            range_ = {"from_": midnight + start, "to": midnight + end}
            answer = server.get("top", select=only(instance) if instance else "", metric="alloc_bytes", **range_)
            assert {row["name"]: row["self"] for row in answer["rows"] if row["self"]} == expected, (start, end)
            assert answer["quality"]["missing_pushes"] == 0
        assert total(server) == sum(size for *_, size in sent)
        held = {(instance, function): size for instance, _, function, size in sent}
        assert server.get("top", at="last")["total"] == sum(held.values())


class SmallDisk:
    """A tmpfs in a mount namespace of its own, reached through the root of the process that holds it."""

    def __init__(self, root):
        self.root = root

    def fill(self, _server):
        with suppress(OSError), (self.root / "ballast").open("wb", buffering=0) as ballast:
            for _ in range(1024):
                ballast.write(bytes(1 << 16))

    def free(self, _server):
        (self.root / "ballast").unlink()


class FileSizeLimit:
    def __init__(self, root):
        self.root = root

    def fill(self, server):
        size = (server.data / "data.mdb").stat().st_size
        resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))

    def free(self, server):
        resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)


@contextmanager
def disk_at(directory):
    directory.mkdir()
    script = 'mount -t tmpfs -o size=8m tmpfs "$0" && echo mounted && exec cat'
    with subprocess.Popen(
        ["unshare", "-rm", "sh", "-c", script, directory], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as holder:
        is_mounted = holder.stdout.readline()
        yield SmallDisk(Path(f"/proc/{holder.pid}/root{directory}")) if is_mounted else FileSizeLimit(directory)


def test_a_full_disk_refuses_pushes_answers_queries_and_recovers(tmp_path, agent):
    server = Server(tmp_path / "server")
    with disk_at(tmp_path / "disk") as disk:
        server.data = disk.root / "data"
        with server, Machine(agent, server) as machine:
            machine.start_uplink()
            host = machine.host("hold 3 1000")
            wait_until(lambda: figure(server, "hold_blocks") == 3000)
            disk.fill(server)
            filler, acknowledged = Instance(server, "filler"), 0
            for number in range(200):
                push = filler.message(allocated=[Row(f"main;f{number}_{row}", 10) for row in range(200)])
                if (refusal := post(server, push.SerializeToString())).status != 200:
                    break
                acknowledged += 2000
            assert refusal.status == 503 and refusal.headers["Retry-After"] and "the disk is full" in refusal.text
            assert "the disk is full" in server.log.read_text()

            host.tell("tree 9 100", "release", "hold 2 500")
            machine.host("churn 7 100").end()
            machine.wait_for_log("503")
            assert (total(server, "filler") or 0) == acknowledged
            assert figure(server, "hold_blocks") >= 3000
            cli("backup", "--data", server.data, tmp_path / "backup")
            if isinstance(disk, SmallDisk):
                assert "--data DIR" in server.cli("backup", tmp_path / "backup", expect=2).stderr
                server.kill()
                server.start()
                assert (total(server, "filler") or 0) == acknowledged

            disk.free(server)
            assert filler.send(push).result == APPLIED
            assert total(server, "filler") == acknowledged + 2000
            host.end()
            machine.stop_uplink()
            machine.start_uplink()
            machine.drain()
            assert (figure(server, "hold_blocks"), figure(server, "churn_blocks")) == (4000, 700)
            assert figure(server, "tree") == 512 * 100
            assert server.get("top", select="app")["quality"]["missing_pushes"] == 0


@pytest.fixture
def late_server(tmp_path):
    with Server(tmp_path, launcher=just_past_midnight(tmp_path).launcher) as running:
        yield running


def test_pushes_in_any_order_and_any_number_of_times_count_once(late_server):
    """A push that is answered NEED_STATE is sent again whole, as an uplink does. Some come after their roll-ups."""
    server = late_server
    rng, start = random.Random(2), MIDNIGHT - HOUR
    instances, deliveries = [Instance(server, start=start) for _ in range(6)], []
    for instance in instances:
        for number in range(12):
            rows = {"allocated": [Row("main;work", 1, 1 << number)], "live": [Row("main;held", 1, number + 1)]}
            delta = instance.message(45, final=number == 11, **rows)
            ages = {name: getattr(delta, name) for name in ("first_sequence", "start_age_ns", "end_age_ns", "final")}
            deliveries += [(instance, delta, instance.message(complete=True, **rows, **ages))] * rng.randint(1, 3)
    rng.shuffle(deliveries)
    applied = Counter()
    for index, (instance, delta, whole) in enumerate(deliveries):
        result = instance.send(delta).result
        result = instance.send(whole).result if result == NEED_STATE else result
        applied[instance, delta.first_sequence] += result == APPLIED
        if index == len(deliveries) // 2:
            server.restart()
            wait_until(lambda: not has_roll_ups_due(server), "the roll-ups")
    assert list(applied.values()) == [1] * 72
    server.restart()
    wait_until(lambda: not has_roll_ups_due(server), "the roll-ups")
    assert total(server) == sum(
        total(server, from_=start + m * MINUTE, to=start + (m + 1) * MINUTE) or 0 for m in range(9)
    )
    assert total(server) == 6 * 4095
    assert [total(server, only(instance)) for instance in instances] == [4095] * 6
    answer = server.get("top", at="last")
    assert (answer["total"], answer["quality"]["missing_pushes"]) == (6 * 12, 0)


def push_now(instance, size, host_skew=0, **fields):
    """Ten seconds of allocations, sent as soon as they are over."""
    sent = {"sent_age_ns": round((instance.age + 10) * NS_PER_S)}
    sent["sent_unix_ns"] = round((instance.time + 10 + host_skew) * NS_PER_S)
    return instance.push(10, allocated=[Row("main;work", 1, size)], live=[Row("main;held", 1, size)], **sent, **fields)


def test_a_hosts_clock_that_steps_moves_nothing(tmp_path):
    clock = Clock(tmp_path)
    with Server(tmp_path, launcher=clock.launcher) as server:
        instance = Instance(server, start=clock.now())
        for skew in 0, -365 * DAY, DAY, 0:
            clock.step(10)
            push_now(instance, 100, skew)
            (listed,) = server.get("instances")["instances"]
            assert listed["last_seen"] == pytest.approx(instance.time, abs=0.01)
            assert listed["clock_skew_seconds"] == pytest.approx(skew, abs=9)
        assert total(server) == 400


@pytest.mark.parametrize("steps", [(-HOUR,), (HOUR,), (DAY, -DAY), (-DAY, DAY)])
def test_the_servers_clock_may_step_either_way(tmp_path, steps):
    clock, sizes = Clock(tmp_path), (1 << power for power in itertools.count())
    with Server(tmp_path, launcher=clock.launcher) as server:
        running, ended, allocated = [Instance(server, start=clock.now())], Instance(server, start=clock.now()), 0
        clock.step(10)
        push_now(ended, 0, final=True)
        for step in 0, *steps:
            clock.step(step)
            running.append(Instance(server, start=time.time()))
            for _ in range(3):
                clock.step(10)
                held = [next(sizes) for _ in running]
                pushes = [push_now(instance, size) for instance, size in zip(running, held)]
                allocated += sum(held)
            assert running[0].send(pushes[0]).result == DUPLICATE
            for range_ in {}, {"to": "now"}:
                assert (total(server, **range_), total(server, metric="live_bytes", **range_)) == (allocated, sum(held))
            assert total(server, from_="now-5s") >= sum(held)
        server.restart()
        assert total(server) == allocated

        clock.step(2 * MINUTE)
        assert "running" not in {instance["state"] for instance in server.get("instances")["instances"]}
        clock.step(DAY + HOUR)
        server.restart()
        wait_until(lambda: not has_roll_ups_due(server), "the roll-ups")
        assert total(server) == allocated
