"""The probe starts an uplink, and the host meets nothing of it."""

import json
import os
import signal
import subprocess

import pytest

from support import PROBE, UPLINK, freeze, wait_until
from support.ledgers import (
    BIG,
    HOST,
    LINKED_HOST,
    SAMPLED,
    both_modes,
    needs_namespace,
    needs_root,
    request,
    sparse_and_exact,
    started,
)
from support.uplink import Machine

pytestmark = pytest.mark.probe_only

needs_pid_namespaces = needs_namespace("--pid", "--fork", "--mount-proc")

# It says how it was started, and then stays until its report is removed, as an uplink outlasts its host.
REPORTER = """#!/usr/bin/python3 -IS
import os, sys
fds = {fd: os.readlink(f"/proc/self/fd/{fd}") for fd in range(100) if os.path.lexists(f"/proc/self/fd/{fd}")}
import json, signal, time
report = dict(arguments=sys.argv[1:], fds=fds, cwd=os.getcwd(), own_session=os.getsid(0) == os.getpid(),
              blocked=list(signal.pthread_sigmask(signal.SIG_BLOCK, [])), env=dict(os.environ))
path = f"{sys.argv[0]}.{os.getpid()}"
with open(path, "w") as file:
    json.dump(report, file)
os.rename(path, path + ".json")
for _ in range(1200):
    time.sleep(0.05 * os.path.exists(path + ".json"))
"""


@pytest.fixture
def reporter(tmp_path):
    path = tmp_path / "uplink"
    path.write_text(REPORTER)
    path.chmod(0o700)
    return path


def take_reports(reporter):
    """It takes no lock, so a host starts one at its first sample and another at its exit."""
    paths = wait_until(lambda: len(found := list(reporter.parent.glob("uplink.*.json"))) == 2 and found)
    reports = [json.loads(path.read_text()) for path in paths]
    for path in paths:
        path.unlink()
    return reports


@sparse_and_exact
@pytest.mark.parametrize("role", [[], ["subreaper"]], ids=["plain", "subreaper"])
def test_the_host_meets_no_descriptor_child_signal_or_thread(probed, reporter, sample_bytes, role):
    probed.unharmed(HOST, "looks_around", *role, uplink=reporter, sample_bytes=sample_bytes)
    assert probed.ledger().sites("live")["held"] == 128 * BIG
    for report in take_reports(reporter):
        assert report["arguments"] == ["--spool", str(probed.spool), "--auto"]
        assert report["fds"] == dict.fromkeys("012", "/dev/null")
        assert (report["cwd"], report["own_session"], report["blocked"]) == ("/", True, [])


@sparse_and_exact
def test_the_uplink_gets_its_settings_and_none_of_the_hosts_secrets(probed, reporter, tmp_path, sample_bytes):
    (tmp_path / "token").write_text("word")
    env = probed.env(uplink="./uplink", token_file="token", sample_bytes=sample_bytes)
    env |= {"DATABASE_PASSWORD": "secret", "NO_PROXY": "*"}
    assert probed.run(HOST, "overwrites_environment", env=env, cwd=tmp_path).stderr == ""
    for report in take_reports(reporter):
        given = report["env"]
        assert given["HEAPFLEET_SERVER"] == env["HEAPFLEET_SERVER"] and given["NO_PROXY"] == "*"
        assert given["HEAPFLEET_TOKEN_FILE"] == str(tmp_path / "token")
        assert not {"DATABASE_PASSWORD", "LD_PRELOAD"} & set(given)


@sparse_and_exact
def test_an_uplink_that_cannot_be_run(probed, reporter, sample_bytes):
    reporter.write_bytes(b"\0 is no program")
    probed.unharmed(HOST, "looks_around", uplink=reporter, sample_bytes=sample_bytes, complaint="Exec format error")
    assert probed.ledger().exited


@both_modes
def test_a_sandbox_that_forbids_starting_processes(probed, sample_bytes):
    def run(uplink):
        variables = [f"{name}={value}" for name, value in probed.env(uplink=uplink, sample_bytes=sample_bytes).items()]
        command = HOST, "sandbox", "/usr/bin/env", *variables, HOST, "ending", "exit"
        return probed.run("sh", "-c", 'ulimit -c 0; exec "$@"', "sh", *command, preload=[]).returncode

    assert run("external") == 0 and probed.ledger().sites("live")["held"] == 3 * BIG
    assert run("/bin/true") == -signal.SIGSYS


@needs_pid_namespaces
def test_the_uplink_never_becomes_the_init_of_the_hosts_new_namespace(probed):
    probed.unharmed(HOST, "unshares", uplink="/bin/true", complaint="after unshare")


def live_at(server, service, function):
    rows = server.get("top", select=service, metric="live_bytes", at="last")["rows"]
    return sum(row["self"] for row in rows if row["name"] == function)


@needs_root
@both_modes
@pytest.mark.parametrize("host", [HOST, LINKED_HOST], ids=["preloaded", "linked"])
def test_children_that_change_user_and_never_allocate_are_no_instances(agent, server, sample_bytes, host):
    with Machine(agent, server) as machine:
        env = agent.env(server, preload=host == HOST, uplink="external", sample_bytes=sample_bytes)
        subprocess.run([host, "commands_as_nobody"], env=env, check=True)
        machine.start_uplink()
        machine.drain()
    child, parent = sorted(server.get("instances")["instances"], key=lambda instance: instance["parent"] is None)
    assert child["parent"] == parent["id"]


@needs_pid_namespaces
@sparse_and_exact
def test_pid_1_meets_no_child_and_delivers_before_its_exit_kills_the_uplink(agent, server, sample_bytes):
    command = ["unshare", "--pid", "--fork", "--mount-proc", "env", f"LD_PRELOAD={PROBE}", HOST, "looks_around"]
    env = agent.env(server, preload=False, service="init", sample_bytes=sample_bytes)

    # The host waits only a second, which a busy machine can miss. The next run's uplink then finds its ledger.
    def delivered():
        done = subprocess.run(command, env=env, capture_output=True, text=True)
        assert (done.returncode, done.stderr) == (0, "")
        return any(instance["state"] == "exited" for instance in server.get("instances")["instances"])

    wait_until(delivered, timeout=150)
    assert live_at(server, "init", "held") >= 128 * BIG


@both_modes
def test_a_killed_or_frozen_uplink_never_holds_up_the_host_and_loses_nothing(agent, server, sample_bytes):
    requests = 0

    def allocate():
        nonlocal requests
        request(host)
        requests += 1

    def serving():
        return server.get("instances")["instances"] and len(found := agent.uplinks()) == 1 and found[0]

    with started([HOST, "on_request"], agent.env(server, service="steady", sample_bytes=sample_bytes)) as host:
        allocate()
        first = wait_until(serving)
        freeze(first)
        for _ in range(20):
            allocate()
        agent.kill_uplinks()
        wait_until(lambda: allocate() or agent.uplinks(), "a sample to start another uplink")
        allocate()
    wait_until(lambda: live_at(server, "steady", "held") == requests * BIG)


@pytest.mark.parametrize("priority", [["chrt", "--fifo", "1"], ["nice", "-n", "-5"]], ids=["real-time", "nice"])
def test_the_uplink_takes_neither_the_hosts_priority_nor_its_core(agent, server, priority):
    if subprocess.run([*priority, "true"], capture_output=True).stderr:
        pytest.skip("needs the right to raise priorities")
    command = [*priority, "env", f"LD_PRELOAD={PROBE}", HOST, "pinned"]
    with started(command, agent.env(server, preload=False)):
        wait_until(lambda: server.get("instances")["instances"])
        [uplink] = wait_until(lambda: len(found := agent.uplinks()) == 1 and found)
        assert os.sched_getscheduler(uplink) == os.SCHED_OTHER and os.getpriority(os.PRIO_PROCESS, uplink) >= 0
        assert os.sched_getaffinity(uplink) == os.sched_getaffinity(0)


def test_a_host_that_exits_restarts_a_killed_uplink(agent, server):
    env = agent.env(server, service="last", sample_bytes=SAMPLED, push_interval="1h", uplink=UPLINK)
    with started([HOST, "ending", "wait"], env) as host:
        host.stdout.readline()
        wait_until(agent.uplinks)
        agent.kill_uplinks()
    wait_until(lambda: server.get("instances")["instances"] and live_at(server, "last", "held") == 3 * BIG)
