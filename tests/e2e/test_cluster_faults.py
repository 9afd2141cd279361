"""Three NATS nodes and three servers, with each partition on two, under load and faults."""

import http.client
import os
import random
import signal
import subprocess
import sys
import threading
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

import pytest

from support import wait_until
from support.cluster import Cluster, alone, health, wait_until_healthy
from support.profiles import Profile
from support.wire import NEED_STATE, Instance, Row, messages, post

SHARES = "0-42", "21-63", "0-20,43-63"
BLOCK = [Row("main;work", 1000)]
INSTANCES, MAX_PUSHES, MAX_TRIES = 24, 2000, 600
STREAM = "heapfleet-0"
UNSHARE = ["unshare", "--user", "--map-root-user", "--net"]


class Fleet:
    """Each instance sends a push to any of `servers` until one acknowledges it, as an uplink behind a balancer does."""

    def __init__(self, servers):
        self.servers, self.is_ending = list(servers), threading.Event()
        self.instances = [Instance(None, interval=0.2) for _ in range(INSTANCES)]
        self.acknowledged = {instance.id: 0 for instance in self.instances}

    def deliver(self, instance):
        push = instance.message(0.2, allocated=BLOCK)
        for _ in range(MAX_TRIES):
            with suppress(OSError, http.client.HTTPException):
                response = post(random.choice(self.servers), push.SerializeToString())
                assert response.status in (200, 503), response.text
                if response.status == 200 and messages().Ack.FromString(response.body).result != NEED_STATE:
                    return
                if response.status == 200:
                    ages = {"start_age_ns": push.start_age_ns, "end_age_ns": push.end_age_ns}
                    push = instance.message(allocated=BLOCK, complete=True, first_sequence=push.first_sequence, **ages)
            time.sleep(0.1)
        pytest.fail("a push was never acknowledged")

    def run(self, instance):
        while instance.sequence < MAX_PUSHES and not self.is_ending.wait(random.uniform(0, 0.4)):
            self.deliver(instance)
            self.acknowledged[instance.id] += 1

    @contextmanager
    def pushing(self):
        with ThreadPoolExecutor(INSTANCES) as pool:
            self.runs = [pool.submit(self.run, instance) for instance in self.instances]
            try:
                self.wait_for_progress()
                yield
            finally:
                self.is_ending.set()
        for run in self.runs:
            run.result()

    def wait_for_progress(self):
        """Two pushes, since one may have been under way."""
        before = dict(self.acknowledged)

        def has_come():
            assert not [run.result() for run in self.runs if run.done()]
            return all(self.acknowledged[name] >= count + 2 for name, count in before.items())

        wait_until(has_come, "every instance to get its pushes through", 120)

    def check(self, servers):
        """Two stores have each instance, with all that was acknowledged and no more. Any server gives their sum."""

        def whole_total(server):
            answer = server.get("top", select="app", metric="alloc_bytes")
            return "incomplete" not in answer and answer["total"]

        for server in servers:
            assert wait_until(partial(whole_total, server), "a whole answer") == 1000 * sum(self.acknowledged.values())
        stored = defaultdict(list)
        for server in servers:
            server.restart()  # It is healthy again only when it has read the log to its end.
            with alone(server) as lone:
                for name in (instance["id"] for instance in lone.get("instances", select="app")["instances"]):
                    stored[name].append(Profile(lone, f'{{instance="{name}"}}').top()["total"])
        assert stored == {name: [1000 * count] * 2 for name, count in self.acknowledged.items()}


def leader(asked):
    name = wait_until(
        lambda: asked.request(f"$JS.API.STREAM.INFO.{STREAM}", patience=1).get("cluster", {}).get("leader")
    )
    return next(node for node in [asked, *asked.peers] if node.name == name)


def test_a_killed_server_a_killed_leader_and_a_frozen_one(tmp_path):
    with Cluster(tmp_path, *SHARES, nodes=3) as cluster:
        fleet = Fleet(cluster.servers)
        with fleet.pushing():
            cluster.servers[0].kill()
            fleet.wait_for_progress()

            killed = leader(cluster.nats.nodes[0])
            killed.kill()
            fleet.wait_for_progress()
            killed.start()
            cluster.servers[0].start()
            wait_until_healthy(*cluster.servers)

            frozen = leader(killed)
            frozen.freeze()
            fleet.wait_for_progress()
            frozen.kill()  # Waking would bring more elections. The next test has a leader that comes back.
        fleet.check(cluster.servers)


def shell(script, launcher=()):
    subprocess.run([*launcher, "sh", "-ec", script], check=True)


@contextmanager
def island(node):
    """Gives the node a network namespace, with a link for its routes and one for its clients. Both ends of each have
    loopback addresses. Call it only within a namespace of the test's own."""
    loopback = "ip link set lo up; ip addr del 127.0.0.1/8 dev lo; ip addr add 127.0.0.1/24 dev lo\n"
    loopback += "echo 1 > /proc/sys/net/ipv4/conf/all/route_localnet"
    command = ["unshare", "--net", "sh", "-c", "echo; read -r line"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as keeper:
        keeper.stdout.readline()
        node.launcher = "nsenter", f"--net=/proc/{keeper.pid}/ns/net"
        for launcher in (), node.launcher:
            shell(loopback, launcher)
        for number, link in enumerate(("routes", "clients"), 1):
            shell(f"ip link add name {link} type veth peer name {link} netns {keeper.pid}")
            for end, launcher in enumerate(((), node.launcher), 1):
                shell(f"ip addr add 127.{number}.0.{end}/24 dev {link} scope link; ip link set {link} up", launcher)
        node.route_host, node.host = "127.1.0.2", "127.2.0.2"
        for peer in node.peers:
            peer.route_host = "127.1.0.1"
        yield


def cut_off(directory):
    """The first server reaches only the node that is cut off, which leads a stream and goes on believing so."""
    assert not subprocess.check_output(["ip", "-o", "link", "show", "up"]), "this is no fresh network namespace"
    shell("ip link set lo up")
    cluster = Cluster(directory, nodes=3)
    cut, *others = cluster.nats.nodes
    with island(cut), cluster:
        stranded = cluster.add(SHARES[0], nodes=[cut])
        rest = [cluster.add(share, nodes=others) for share in SHARES[1:]]

        def leads():
            if leader(cut) is cut:
                return True
            cut.request(f"$JS.API.STREAM.LEADER.STEPDOWN.{STREAM}", patience=1)

        wait_until(leads, "the node to lead a stream")
        wait_until_healthy(*cluster.servers)
        fleet = Fleet(cluster.servers)
        with fleet.pushing():
            shell("ip link set routes down", cut.launcher)
            fleet.servers = rest
            assert post(stranded, Instance(None, "stranded").message().SerializeToString()).status == 503
            fleet.wait_for_progress()
            wait_until(lambda: health(stranded)["status"] == "behind", "the server to notice")
            shell("ip link set routes up", cut.launcher)
        wait_until_healthy(stranded)
        fleet.check(cluster.servers)


def test_a_node_that_is_cut_off_with_its_server(tmp_path):
    env = os.environ | {"PATH": os.environ["PATH"] + ":/usr/sbin"}
    trial = "ip link add type veth; echo 1 > /proc/sys/net/ipv4/conf/all/route_localnet"
    refusal = subprocess.run([*UNSHARE, "sh", "-ec", trial], env=env, capture_output=True, text=True)
    if refusal.returncode:
        pytest.skip(f"this user cannot make linked network namespaces: {refusal.stderr.strip()}")
    with subprocess.Popen([*UNSHARE, sys.executable, __file__, tmp_path], env=env, start_new_session=True) as child:
        try:
            assert child.wait() == 0
        finally:
            with suppress(ProcessLookupError):
                os.killpg(child.pid, signal.SIGKILL)


if __name__ == "__main__":
    cut_off(Path(sys.argv[1]))
