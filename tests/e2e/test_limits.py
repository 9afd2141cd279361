"""Limits on services, instances and stacks, answers to overload, and deleting a service."""

import base64
import json
import random
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from support import ROOT, cli, wait_until
from support.prometheus import scrape
from support.relay import Relay
from support.server import Server
from support.uplink import Machine, figure
from support.wire import Instance, Row, post

BUSY = json.dumps({"detail": "busy"}).encode()


def test_services_and_instances_past_their_limits_get_429(tmp_path):
    with Server(tmp_path, "--max-services", "2", "--max-instances", "2") as server:
        known = [Instance(server, name) for name in ("noisy", "noisy", "quiet")]
        for instance in known:
            instance.push()
        for name, flag in (("noisy", "--max-instances"), ("third", "--max-services")):
            refused = post(server, Instance(server, name).message().SerializeToString())
            assert (refused.status, refused.headers["Retry-After"]) == (429, "60")
            assert flag in refused.json()["detail"]
        (tmp_path / "a.folded").write_text("main;f 10\n")
        refused = server.cli("import", "--service", "third", "--metric", "live_bytes", tmp_path / "a.folded", expect=2)
        assert "--max-services" in refused.stderr
        profile = (ROOT / "tests/fuzz/corpus/pprof/heap").read_bytes()
        for path, name in ("import", "service"), ("/ingest", "name"):
            refused = server.request("POST", path, profile, format="pprof", **{name: "third"})
            assert (refused.status, refused.headers["Retry-After"]) == (429, "60")
            assert "--max-services" in refused.json()["detail"]
        series = {"labels": [{"name": "service_name", "value": "third"}]}
        series["samples"] = [{"rawProfile": base64.b64encode(profile).decode()}]
        body, headers = json.dumps({"series": [series]}), {"Content-Type": "application/json"}
        refused = server.request("POST", "/push.v1.PusherService/Push", body, headers)
        assert (refused.status, refused.json()["code"]) == (429, "resource_exhausted")
        known[0].push()
        Instance(server, "quiet").push()
        server.cli("delete", "noisy", "--yes")
        Instance(server, "third").push()


def test_a_burst_of_brief_processes_leaves_a_small_disk_to_the_others(tmp_path):
    with Server(tmp_path, "--max-disk", "1MiB") as server:
        burst = [Instance(server, "noisy") for _ in range(512)]
        with ThreadPoolExecutor(16) as pool:
            list(pool.map(lambda brief: brief.push(1, allocated=[Row("main;f", 10)], final=True), burst))
        refused = post(server, Instance(server, "noisy").message().SerializeToString())
        assert refused.status == 429 and "--max-instances of 512" in refused.json()["detail"]
        Instance(server, "quiet").push()
        assert figure(server, "f", select="noisy") == 5120


def test_a_service_that_would_fill_the_disk_within_a_minute_is_the_only_one_refused(tmp_path):
    with Server(tmp_path, "--max-disk", "1MiB") as server:
        # A clock that is ahead makes each push end as it arrives, in the minute that cannot be dropped.
        noisy, quiet = (Instance(server, name, start=time.time() + 3600) for name in ("noisy", "quiet"))
        rows = [Row(f"main;f{i}", 8 + i, random.Random(i).getrandbits(24)) for i in range(600)]
        noisy.push(1, allocated=rows)
        push = noisy.message(1, allocated=rows)
        for sequence in range(2, 500):
            push.first_sequence = push.last_sequence = sequence
            if (answer := post(server, push.SerializeToString())).status != 200:
                break
        assert answer.status == 429 and 'the service "noisy" has taken its share' in answer.json()["detail"]
        for _ in range(3):
            assert post(server, quiet.message(1, allocated=[Row("main;f", 10)]).SerializeToString()).status == 200


def test_stacks_past_the_limit_count_under_other(tmp_path, agent):
    with Server(tmp_path / "server", "--max-stacks", "8") as server, Machine(agent, server) as machine:
        machine.start_uplink()
        host = machine.host("tree 5 1000")
        wait_until(lambda: figure(server, "[other]"), "the first push")
        before = figure(server, "[other]", "live_bytes")
        for command, held in (("hold 3 1000", 3000), ("hold 2 500", 4000), ("release", 0)):
            host.tell(command)
            wait_until(lambda: figure(server, "[other]", "live_bytes") == before + held, f"{held} live bytes")
        assert server.get("top", metric="alloc_bytes")["quality"]["loss"]["overflow_samples"] > 0

        arena = Instance(server, "app", "arena")
        arena.push(allocated=[Row("main;a", 10), Row("main;b", 7, labels=(("heap", "pool"),))])
        assert figure(server, "[other]", select='{version="arena"}') == 10
        assert figure(server, "[other]", select='{version="arena",heap="pool"}') == 7


@pytest.mark.parametrize("status", [429, 503])
def test_the_uplink_honours_retry_after(module_server, agent, status):
    times = []

    def refuse_once(push):
        if push.identity.service.startswith(b"held"):
            times.append(time.monotonic())
            return (status, BUSY, ("Retry-After", "1")) if len(times) == 1 else None

    with Relay(module_server) as relay, Machine(agent, relay) as machine:
        relay.fault = refuse_once
        machine.start_uplink()
        machine.host("churn 5 1000", service=f"held{status}").end()
        machine.drain()
    assert times[1] - times[0] >= 1
    assert figure(module_server, "churn_blocks", select=f"held{status}") == 5000


def test_a_service_that_is_held_back_does_not_delay_its_neighbour(module_server, agent):
    with Relay(module_server) as relay, Machine(agent, relay) as machine:
        relay.fault = lambda push: (429, BUSY, ("Retry-After", "300")) if push.identity.service == b"loud" else None
        machine.start_uplink()
        machine.host("churn 1 1000", service="loud")
        machine.wait_for_log("HTTP 429: busy")
        machine.host("churn 5 1000", service="neighbour")
        wait_until(lambda: figure(module_server, "churn_blocks", select="neighbour") == 5000, "the neighbour's push")
        machine.kill_uplink()
    assert sum(push.identity.service == b"loud" for push in relay.pushes) == 1


def test_import_honours_retry_after(module_server, tmp_path):
    times = []
    (tmp_path / "a.folded").write_text("main;f 10\n")
    with Relay(module_server) as relay:
        relay.fault = (
            lambda _: times.append(time.monotonic()) or [(503, BUSY, ("Retry-After", "1")), None][len(times) > 1]
        )
        cli("import", "--server", relay.url, "--service", "patient", "--metric", "live_bytes", tmp_path / "a.folded")
    assert times[1] - times[0] >= 1
    assert module_server.get("instances", select="patient")["instances"]


def test_a_deleted_service_is_gone_and_its_agent_heals(server, agent):
    Instance(server, "other").push(allocated=[Row("main;kept", 10)])
    Instance(server, "app", "ended").push(allocated=[Row("main;dropped", 10)], final=True)
    with Machine(agent, server) as machine:
        machine.start_uplink()
        host = machine.host("hold 3 1000", "churn 5 100")
        wait_until(lambda: figure(server, "churn_blocks") == 500, "the first push")
        assert ("heapfleet_alloc_bytes_total", "app", "ended") in scrape(server)

        assert "add --yes" in server.cli("delete", "app", expect=2).stderr
        assert server.request("GET", "service", name="app").status == 405
        assert server.request("DELETE", "service").status == 400
        assert 'no service "ap"' in server.cli("delete", "ap", "--yes", expect=2).stderr
        assert server.request("DELETE", "service", name="app").json() == {"deleted": "app", "instances": 2}
        assert (figure(server, "dropped"), figure(server, "kept")) == (0, 10)

        host.tell("churn 2 100")
        wait_until(lambda: figure(server, "churn_blocks") == 200, "the agent to heal")
        assert figure(server, "hold_blocks", "live_bytes") == 3000
        wait_until(lambda: scrape(server)["heapfleet_server_stored_instances"] == 2, "the records to go")
        assert ("heapfleet_alloc_bytes_total", "app", "ended") not in scrape(server)
