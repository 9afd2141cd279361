"""The agent's variables."""

import os
import re
import shutil
import socket
import subprocess
import uuid
from pathlib import Path

import pytest

from support.ledgers import HOST, LINKED_HOST, NEVER, needs_root

pytestmark = pytest.mark.probe_only

COMMAND = HOST, "ending", "exit"


def test_defaults(probed):
    probed.unharmed(*COMMAND)
    ledger = probed.ledger()
    build_id = re.search("Build ID: (.*)", subprocess.check_output(["readelf", "-n", HOST], text=True))[1]
    assert (ledger.service, ledger.version, ledger.allocator) == ("host", build_id[:12], "glibc")
    assert (ledger.sample_bytes, ledger.push_interval_ns) == (512 << 10, 10**10)
    assert ledger.labels == {"host": socket.gethostname(), "exe": "host"} and ledger.modules[str(HOST)] == build_id
    assert probed.spool.stat().st_mode & 0o777 == 0o700


def test_values_as_people_write_them(probed):
    labels = " region = eu ,host=web-1,, url=a=b,empty=,city=x\udcff,\r\n"
    settings = dict(service=" caffè\r", version="1.4", labels=labels, sample_bytes="64 kib", push_interval="1.5m")
    probed.unharmed(*COMMAND, enabled="TRUE", server="HTTP://127.0.0.1:1/", **settings)
    ledger = probed.ledger()
    assert (ledger.service, ledger.version) == ("caffè", "1.4")
    assert (ledger.sample_bytes, ledger.push_interval_ns) == (65536, 90 * 10**9)
    assert ledger.labels == {"host": "web-1", "exe": "host", "region": "eu", "url": "a=b", "empty": "", "city": "x?"}


@pytest.mark.parametrize("url", ["localhost", "[::1]:1", "https://[::1]/", "http://me:a%40b@127.0.0.1:65535/a:b@c"])
def test_every_form_of_a_servers_address_is_taken(probed, url):
    probed.unharmed(*COMMAND, server=url, token="\ufeff word\r\n", uplink="/bin/true", sample_bytes="0.5MiB")
    assert probed.ledger().sample_bytes == 512 << 10


@pytest.mark.parametrize("own, expected", [(None, "otel"), ("", "otel"), ("own", "own")])
def test_the_service_falls_back_to_opentelemetrys(probed, own, expected):
    probed.run(*COMMAND, env=probed.env(service=own) | {"OTEL_SERVICE_NAME": "otel"})
    assert probed.ledger().service == expected


@pytest.mark.parametrize("settings", [{"server": None}, {"server": ""}, {"enabled": 0, "sample_bytes": "bad"}], ids=str)
def test_off_means_silent(probed, settings):
    probed.unharmed(*COMMAND, **settings)
    assert not probed.spool.exists()


@pytest.mark.parametrize(
    "name, value",
    [
        ("enabled", "maybe"),
        ("server", "ftp://127.0.0.1:1"),
        ("server", "http://127.0.0.1:1 "),
        ("server", "http://"),
        ("server", "http://:1"),
        ("server", "127.0.0.1:port"),
        ("server", "127.0.0.1:65536"),
        ("server", "http://[::1"),
        ("token", "Bearer word"),
        ("sample_bytes", "0"),
        ("sample_bytes", "0.5"),
        ("sample_bytes", "-1"),
        ("sample_bytes", "2TiB"),
        ("sample_bytes", "lots\nof\x1b[2J"),
        ("push_interval", "99ms"),
        ("push_interval", "2d"),
        ("push_interval", "soon"),
        ("service", "s" * 257),
        ("version", "v" * 257),
        ("labels", "region"),
        ("labels", "=eu"),
        ("labels", "1st=a"),
        ("labels", "a-b=c"),
        ("labels", "service=a"),
        ("labels", "exe=a"),
        ("labels", "a=1,a=2"),
        ("labels", "a=" + "x" * 257),
        ("labels", ",".join(f"l{i}=x" for i in range(31))),
        ("spool", "/" + "d" * 1023),
        ("uplink", "/no/such/program"),
        ("uplink", "/usr"),
        ("token_file", "/no/such/file"),
        ("ca_file", "/no/such/file"),
    ],
    ids=lambda value: repr(value[:12]),
)
def test_a_bad_setting_gets_one_line_and_the_host_runs_on(probed, name, value):
    done = probed.unharmed(*COMMAND, complaint="HEAPFLEET_" + name.upper(), **{"uplink": "/bin/true", name: value})
    assert "\x1b" not in done.stderr and not probed.spool.exists()


def test_settings_at_their_limits(probed):
    labels = {f"{'n' * 62}{i:02}": "v" * 256 for i in range(30)}
    probed.unharmed(*COMMAND, service="s" * 256, labels=",".join(map("=".join, labels.items())), push_interval="100ms")
    assert probed.ledger().labels.items() >= labels.items()


def test_a_complaint_to_a_closed_pipe_raises_no_signal(probed):
    reader, writer = os.pipe()
    os.close(reader)
    with os.fdopen(writer) as closed:
        assert subprocess.run(COMMAND, env=probed.env(sample_bytes="bad"), stderr=closed).returncode == 0


def test_only_a_linked_host_or_a_run_command_has_a_ledger_before_its_first_sample(probed):
    probed.unharmed(*COMMAND, sample_bytes=NEVER, run_pid=1 << 30)
    probed.unharmed(LINKED_HOST, "ending", "exit", sample_bytes=NEVER, preload=[], service="linked")
    probed.run(*COMMAND, sample_bytes=NEVER, run_pid=os.getpid(), server=None, service="run")
    assert [ledger.service for ledger in probed.ledgers() if not ledger.allocated] == ["linked", "run"]


def test_the_default_spool_is_private_to_the_user_and_the_server(probed):
    def spools_of(service):
        for path in Path("/dev/shm").glob(f"heapfleet-{os.geteuid()}-v1-*"):
            if path not in earlier and any(service.encode() in head(ledger) for ledger in path.glob("*.ledger")):
                yield path

    def head(path):
        with path.open("rb") as file:
            return file.read(4096)

    earlier = set(Path("/dev/shm").iterdir())
    service = uuid.uuid4().hex
    for token in service + "a", service + "a", service + "b":
        probed.unharmed(*COMMAND, spool=None, token=token, service=service)
    spools = list(spools_of(service))
    counts = sorted(len(list(spool.iterdir())) for spool in spools)
    modes = {spool.stat().st_mode & 0o777 for spool in spools}
    for spool in spools:
        shutil.rmtree(spool)
    assert (counts, modes) == ([1, 2], {0o700})


@needs_root
def test_a_host_with_raised_privileges_ignores_the_environment(probed, tmp_path):
    if os.statvfs(tmp_path).f_flag & os.ST_NOSUID:
        pytest.skip("needs a file system that honours set-id bits")
    host = Path(shutil.copy(LINKED_HOST, tmp_path))
    os.chown(host, -1, 65534)
    host.chmod(0o2750)
    for sample_bytes in 1, 4096, "bad":
        probed.unharmed(host, "ending", "exit", preload=[], sample_bytes=sample_bytes)
    assert not probed.spool.exists()
