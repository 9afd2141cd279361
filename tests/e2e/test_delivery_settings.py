"""The uplink's command line, credentials, log and life."""

import shutil
import subprocess

import pytest

from support import UPLINK, environment, wait_until
from support.relay import Relay
from support.uplink import Machine, figure


def uplink(*arguments, **variables):
    return subprocess.run(
        [UPLINK, *arguments], env=environment(**variables), capture_output=True, text=True, timeout=60
    )


def test_help_version_and_bad_command_lines(tmp_path):
    assert "--spool DIR" in uplink("--help").stdout
    assert uplink("--version").stdout.startswith("heapfleet-uplink 0.")
    for done, status, cause in [
        (uplink(), 2, "--spool"),
        (uplink("--spool", tmp_path), 2, "HEAPFLEET_SERVER"),
        (uplink("--spoon"), 2, "--spoon"),
        (uplink("--spool", tmp_path, HEAPFLEET_SERVER="no such URL"), 1, "not a URL"),
    ]:
        assert done.returncode == status and cause in done.stderr


def test_https_trusts_only_the_given_authority(agent, server, tmp_path, monkeypatch):
    certificate, key = tmp_path / "certificate.pem", tmp_path / "key.pem"
    request = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test -addext".split()
    arguments = ["subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", certificate]
    subprocess.run(request + arguments, check=True, capture_output=True)
    with Relay(server, tls=(certificate, key)) as relay, Machine(agent, relay) as machine:
        machine.host("churn 1 777").end()
        machine.start_uplink()
        machine.wait_for_log("HEAPFLEET_CA_FILE")
        machine.stop_uplink()
        assert not relay.pushes
        # This time the probe starts the uplink, and must hand these settings on.
        monkeypatch.chdir(tmp_path)
        machine.host("churn 1 777", uplink=None, ca_file=certificate.name, token="s3cret").end()
        wait_until(lambda: not machine.ledgers())
    assert set(relay.authorizations) == {"Bearer s3cret"}
    assert figure(server, "churn_blocks") == 2 * 777


def test_a_token_file_can_be_mended_while_the_uplink_runs(agent, server, tmp_path):
    token = tmp_path / "token"
    with Relay(server) as relay, Machine(agent, relay) as machine:
        relay.fault = lambda push: None if relay.authorizations[-1] == "Bearer right" else (401, b"")
        machine.host("churn 1 777").end()
        machine.start_uplink(token_file=token)
        machine.wait_for_log("HEAPFLEET_TOKEN_FILE: ")
        token.write_text("mistaken")
        machine.wait_for_log("HTTP 401")
        token.write_bytes(b"\xef\xbb\xbfright\r\n\r\n")
        machine.drain()
    assert "mistaken" not in machine.log.read_text()
    assert figure(server, "churn_blocks") == 777


@pytest.mark.parametrize("page", [b"", b"<html>Welcome</html>"])
def test_a_200_that_is_no_acknowledgement_loses_nothing(agent, server, page):
    with Relay(server) as relay, Machine(agent, relay) as machine:
        relay.fault = lambda push: (200, page) if len(relay.pushes) < 3 else None
        machine.host("churn 1 777").end()
        machine.start_uplink()
        machine.drain()
    assert machine.log.read_text().count("is this the URL of a heapfleet server?") == 1
    assert figure(server, "churn_blocks") == 777


def test_a_spool_has_one_uplink_which_outlives_its_removal(agent, server):
    with Machine(agent, server) as machine:
        machine.start_uplink()
        wait_until((agent.spool / "journals").exists)
        second = uplink("--spool", agent.spool, HEAPFLEET_SERVER=server.url)
        assert second.returncode == 1 and "another uplink" in second.stderr
        automatic = uplink("--spool", agent.spool, "--auto", HEAPFLEET_SERVER=server.url)
        assert (automatic.returncode, automatic.stderr) == (0, "")
        agent.spool.rename(agent.spool.with_name("removed"))
        machine.host("churn 1 777").end()
        machine.drain()
    assert figure(server, "churn_blocks") == 777


def test_an_automatic_uplink_bounds_its_log_and_ends_with_its_spool(agent, server):
    agent.spool.mkdir(0o700)
    for number in range(2000):
        (agent.spool / f"{number:032x}.ledger").touch()
    with Machine(agent, server) as machine:
        machine.host("churn 1 777", uplink=None).end()
        wait_until(lambda: not machine.ledgers())
    sizes = [log.stat().st_size for log in agent.spool.glob("uplink.log*")]
    assert 128 << 10 <= sum(sizes) <= 258 << 10
    assert agent.uplinks()
    shutil.rmtree(agent.spool)
    wait_until(lambda: not agent.uplinks(), "the uplink to end", timeout=20)
