"""Polling a canary, by `heapfleet compare --wait` and by the example in curl and jq, which must agree."""

import subprocess

import pytest

from support import ROOT, cli, environment
from support.gates import GROWN, USUAL, Relay, release, thin_release
from support.wire import Instance, Row


def by_command(url, base, head, timeout):
    return cli("compare", base, head, "--server", url, "--wait", "--interval=10ms", "--timeout", timeout, expect=None)


def by_example(url, base, head, timeout):
    settings = environment(HEAPFLEET_SERVER=url, INTERVAL=0.01, TIMEOUT=timeout)
    return subprocess.run(
        [ROOT / "examples/ci/canary-gate.sh", base, head], env=settings, capture_output=True, text=True
    )


either_gate = pytest.mark.parametrize("gate", [by_command, by_example])


@pytest.fixture
def service(request):
    return f"canary{abs(hash(request.node.name))}"


@either_gate
@pytest.mark.parametrize("sizes, status", [(USUAL, 0), (GROWN, 1)])
def test_it_waits_for_data_and_then_for_enough_of_it(module_server, service, gate, sizes, status):
    base = release(module_server, service, "1", USUAL, count=10)
    steps = {
        3: lambda: thin_release(module_server, service, "2", sizes),
        5: lambda: release(module_server, service, "2", sizes, count=30),
    }
    with Relay(module_server, steps) as relay:
        done = gate(relay.url, base, f'{service}{{version="2"}}', timeout=120)
    assert done.returncode == status, done.stdout + done.stderr
    assert relay.looks == [1, 1, 1, 2, 3]
    assert ("render_page" in done.stdout) == (status == 1)


@either_gate
def test_a_canary_that_has_had_no_traffic_yet_is_not_taken_for_an_improvement(module_server, service, gate):
    base = release(module_server, service, "1", USUAL)
    head = release(module_server, service, "2", GROWN, requests=0)
    with Relay(module_server, {2: lambda: release(module_server, service, "2", GROWN)}) as relay:
        done = gate(relay.url, base, head, timeout=120)
    assert done.returncode == 1 and relay.looks == [1, 1]
    assert "none of the base's work yet" in done.stdout + done.stderr


@either_gate
def test_a_young_canarys_start_up_is_not_taken_for_a_regression(module_server, service, gate):
    def serve(instances, requests, start_up=()):
        rows = [Row(stack, size, requests) for stack, size in USUAL.items()]
        for instance in instances:
            instance.push(10, allocated=[*rows, *start_up], work={"request": requests})

    old, young = ([Instance(module_server, service, version) for _ in range(3)] for version in "12")
    serve(old + young, 100, [Row("main;load_config", 1 << 20)])
    serve(old, 10_000)
    with Relay(module_server, {2: lambda: serve(young, 100)}) as relay:
        done = gate(relay.url, f'{service}{{version="1"}}', f'{service}{{version="2"}}', timeout=120)
    assert done.returncode == 0 and relay.looks == [1, 1], done.stdout
    assert "still starting" in done.stdout + done.stderr


@either_gate
def test_what_is_still_inconclusive_at_the_time_limit_is_status_3(module_server, service, gate):
    sides = [thin_release(module_server, service, version, USUAL) for version in "12"]
    done = gate(module_server.url, *sides, timeout=0)
    assert done.returncode == 3 and "inconclusive" in done.stdout.lower()


@either_gate
def test_a_side_that_never_gets_data_is_an_error(module_server, service, gate):
    base = release(module_server, service, "1", USUAL)
    done = gate(module_server.url, base, f'{service}{{version="never"}}', timeout=0)
    assert done.returncode == 2 and "never" in done.stdout + done.stderr


@either_gate
@pytest.mark.parametrize("answer", [None, (200, b"<html>Sign in</html>"), (200, b"{}"), (200, b""), (401, b"{}")])
def test_a_bad_selector_or_a_strange_answer_is_an_error_at_once(module_server, gate, answer):
    with Relay(module_server, {1: lambda: answer}) as relay:
        assert gate(relay.url, "api{", "api", timeout=120).returncode == 2
    assert len(relay.seen) == 1


def test_it_outlasts_a_busy_server_and_a_restart(module_server, service):
    base = release(module_server, service, "1", USUAL)
    head = release(module_server, service, "2", GROWN)
    with Relay(module_server, {1: lambda: (503, b""), 2: lambda: (503, b""), 3: lambda: Relay.HANG_UP}) as relay:
        done = by_command(relay.url, base, head, timeout=120)
    assert done.returncode == 1 and relay.looks == [1, 1, 1, 1]
    assert done.stderr.count("HTTP 503") == 1


def test_a_server_that_never_answered_is_not_waited_for(module_server):
    with Relay(module_server, {1: lambda: Relay.HANG_UP}) as relay:
        assert by_command(relay.url, "a", "b", timeout=120).returncode == 2
    assert len(relay.seen) == 1


def test_a_long_pause_is_cut_short_for_a_last_look_at_the_time_limit(module_server, service):
    sides = [thin_release(module_server, service, version, USUAL) for version in "12"]
    with Relay(module_server) as relay:
        cli(
            "compare", *sides, "--server", relay.url, "--wait", "--interval=1h", "--timeout=300ms", "--look=7", expect=3
        )
    assert relay.looks in ([7, 8], [7])  # On a loaded machine the first look can outlast the limit.
