"""Trouble between a host and the server's answer, sampled and exact. Blocks of BIG bytes count exactly in both."""

import struct
import subprocess
import time

import pytest

from support import PROBE, ROOT, wait_until
from support.ledgers import BIG, HOSTS, both_modes
from support.relay import Relay
from support.uplink import SCRIPTED_HOST, Machine, figure

pytestmark = [pytest.mark.probe_only, both_modes]


@pytest.fixture
def machine(agent, relay):
    with Machine(agent, relay) as running:
        yield running


def test_errors_a_lost_answer_and_a_killed_uplink_cost_no_byte(machine, relay, server, sample_bytes):
    machine.start_uplink()
    host = machine.host(sample_bytes=sample_bytes)
    for fault in (500, b""), Relay.LOSE_ACK:
        relay.fault, seen = lambda push, fault=fault: fault, len(relay.pushes)
        host.tell(f"hold 2 {BIG}")
        wait_until(lambda seen=seen: len(relay.pushes) > seen + 1)
    machine.kill_uplink()
    host.tell(f"hold 1 {BIG}")
    host.end()
    relay.fault = lambda push: None
    machine.start_uplink()
    machine.drain()
    assert figure(server, "hold_blocks") == figure(server, "hold_blocks", "live_bytes") == 5 * BIG


def test_a_ledger_of_another_version_is_skipped_and_the_others_are_served(machine, server, sample_bytes):
    machine.host(f"hold 1 {BIG}", sample_bytes=sample_bytes).end()
    [foreign] = machine.ledgers()
    with foreign.open("r+b") as file:
        file.seek(8)  # The version follows the magic number.
        file.write(struct.pack("I", 999))
    machine.host(f"hold 2 {BIG}", sample_bytes=sample_bytes).end()
    machine.start_uplink()
    wait_until(lambda: not machine.ledgers())
    assert f"{foreign} has version 999" in machine.log.read_text()
    assert figure(server, "hold_blocks") == 2 * BIG


def test_a_non_pie_program_that_is_deleted_while_it_runs_keeps_its_names(machine, server, tmp_path, sample_bytes):
    program, source = tmp_path / "program", ROOT / "tests/agent/uplink/scripted_host.c"
    subprocess.run(["cc", "-g", "-fno-pie", "-no-pie", source, "-o", program], check=True)
    machine.host(f"hold 1 {BIG}", command=[program], sample_bytes=sample_bytes)
    program.unlink()
    machine.start_uplink()
    assert wait_until(lambda: figure(server, "hold_blocks")) == BIG


def test_a_machine_whose_clock_is_wrong_and_steps_is_placed_on_the_servers(machine, server, sample_bytes):
    clock, before = HOSTS / "libstepping_clock.so", time.time()
    command = ["env", f"LD_PRELOAD={PROBE}:{clock}", SCRIPTED_HOST]
    machine.host(f"hold 1 {BIG}", command=command, sample_bytes=sample_bytes).end()
    machine.start_uplink(prefix=["env", f"LD_PRELOAD={clock}"])
    machine.drain()
    [instance] = [each for each in server.get("instances")["instances"] if each["labels"]["exe"] != "env"]
    assert before - 1 < instance["started"] <= instance["last_seen"] < time.time() + 1
    assert abs(instance["clock_skew_seconds"]) > 364 * 86400
    assert figure(server, "hold_blocks") == BIG
