"""`heapfleet backup` and `restore`: what a backup holds, what is refused, and how senders heal after a restore."""

import os
import random
import resource
import shutil
import signal
import socket
import struct
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from support import BUILD, HEAPFLEET, cli, environment, pprof, wait_until
from support.builds import shared_by_dwz
from support.following import append, await_totals, following
from support.pyroscope import SPAN_CONFIG, ingest
from support.server import Server
from support.sgen import minors
from support.uplink import Machine, figure
from support.wire import NEED_STATE, Instance, Row

BLOCK = [Row("main;work", 1000)]
START = int(time.time()) // 60 * 60 - 1800


def allocated(server, select=""):
    return server.get("top", select=select, metric="alloc_bytes")["total"]


def missing(server, select=""):
    return server.get("top", select=select, metric="alloc_bytes")["quality"]["missing_pushes"]


def go_back_to(server, backup):
    server.stop()
    shutil.rmtree(server.data)
    cli("restore", "--data", server.data, backup)
    server.start()


def contents(directory):
    return {path: path.is_file() and path.read_bytes() for path in directory.rglob("*")}


@pytest.fixture
def file(tmp_path):
    return tmp_path / "heapfleet.backup"


@pytest.fixture(scope="module")
def sound(module_server, tmp_path_factory):
    """The bytes of a backup."""
    Instance(module_server).push(allocated=BLOCK)
    path = tmp_path_factory.mktemp("sound") / "backup"
    module_server.cli("backup", path)
    return path.read_bytes()


@pytest.mark.parametrize("beside", [False, True])
def test_a_backup_under_load_holds_what_was_acknowledged_before_it(server, tmp_path, file, beside):
    instances, done = [Instance(server) for _ in range(3)], threading.Event()

    def load(instance):
        while not done.is_set() and instance.sequence < 50_000:
            instance.push(0.05, allocated=BLOCK, live=[Row("main;held", 1, instance.sequence + 1)])

    with ThreadPoolExecutor() as pool:
        loads = pool.map(load, instances)
        try:
            wait_until(lambda: all(instance.sequence > 3 for instance in instances))
            before = [instance.sequence - 1 for instance in instances]
            cli("backup", *(("--data", server.data) if beside else ("--server", server.url)), file)
        finally:
            done.set()
    list(loads)
    assert allocated(server) == 1000 * sum(instance.sequence for instance in instances)
    assert file.stat().st_mode & 0o777 == 0o600 and not list(tmp_path.glob("*.partial*"))
    assert not list(server.data.glob("symbols/incoming/*"))

    go_back_to(server, file)
    for instance, acknowledged in zip(instances, before):
        select = f'{{instance="{instance.id}"}}'
        kept = allocated(server, select) // 1000
        assert acknowledged <= kept <= instance.sequence
        assert server.get("top", select=select)["total"] == kept, "its levels are of the same moment"


def test_it_holds_uploaded_symbols_and_those_that_await_a_supplement(server, agent, tmp_path, file):
    named, waiting, supplement = shared_by_dwz(tmp_path)
    for build in named, waiting:
        build.profile(agent, server)
    for path in named.whole, waiting.debug:
        assert server.request("POST", "symbols", path.read_bytes()).status == 200
    server.cli("backup", file)
    go_back_to(server, file)
    assert named.frames(server) == named.marked_frames()
    assert waiting.frames(server) != waiting.marked_frames()
    server.cli("symbols", "upload", supplement)
    assert waiting.frames(server) == waiting.marked_frames()

    before = contents(server.data / "symbols/supplements")
    cli("backup", "--data", server.data, file)
    go_back_to(server, file)
    assert contents(server.data / "symbols/supplements") == before != {}


def fill(server):
    """Makes the backup larger than a socket's and a pipe's buffers."""
    Instance(server).push(allocated=BLOCK)
    (server.data / "symbols/supplements").mkdir(parents=True)
    (server.data / "symbols/supplements/large").write_bytes(random.Random(1).randbytes(16 << 20))


def growth_under_pushes(server):
    """A reader that pins the database costs each commit 30 KB or more."""
    instance, database = Instance(server, start=time.time() - 10), server.data / "data.mdb"
    before = database.stat().st_size
    for _ in range(60):
        instance.push(0.01, allocated=BLOCK)
    return database.stat().st_size - before


def test_a_client_that_stalls_pins_nothing_and_holds_the_only_turn(server, file):
    fill(server)
    with socket.create_connection(("127.0.0.1", server.port)) as stalled:
        stalled.sendall(b"GET /api/v1/backup HTTP/1.1\r\nHost: 127.0.0.1\r\n\r\n")
        assert stalled.recv(12) == b"HTTP/1.1 200"
        assert growth_under_pushes(server) < 600_000
        assert "another backup" in server.cli("backup", file, expect=2).stderr
    wait_until(lambda: server.cli("backup", file, expect=None).returncode == 0)


def test_a_backup_that_is_killed_beside_the_server_pins_nothing(server, file):
    Instance(server).push(allocated=BLOCK)
    kill = f"LD_PRELOAD={BUILD}/tests/hosts/libkilled_copying.so"
    env = environment(ASAN_OPTIONS="verify_asan_link_order=0")
    killed = subprocess.run(["env", kill, HEAPFLEET, "backup", "--data", server.data, file], env=env)
    assert killed.returncode == -signal.SIGKILL and not file.exists()
    assert growth_under_pushes(server) < 600_000


def test_a_backup_that_fails_leaves_the_last_one(module_server, sound, tmp_path, file):
    def small_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (200, 200))

    file.write_bytes(sound)
    for source in ("--server", module_server.url), ("--data", module_server.data):
        assert f"cannot write {file}" in cli("backup", *source, file, expect=2, preexec_fn=small_disk).stderr
    assert "not a heapfleet data directory" in cli("backup", "--data", tmp_path / "typo", file, expect=2).stderr
    assert contents(tmp_path) == {file: sound}
    assert "is no backup" in module_server.cli("backup", module_server.data / "data.mdb", expect=2).stderr


def test_a_download_that_is_cut_is_not_kept(sound, tmp_path, file):
    def answer(listener):
        with listener.accept()[0] as connection:
            connection.recv(4096)
            connection.sendall(b"HTTP/1.0 200 OK\r\n\r\n" + sound[:-1])

    with socket.create_server(("127.0.0.1", 0)) as listener, ThreadPoolExecutor() as pool:
        listener.settimeout(60)
        pool.submit(answer, listener)
        said = cli("backup", "--server", f"http://127.0.0.1:{listener.getsockname()[1]}", file, expect=2).stderr
    assert "cut short" in said and contents(tmp_path) == {}


def crafted(*pieces):
    """A backup of one raw zstd block; see server/backup/archive.h."""
    body = b"".join(struct.pack("<I", len(piece)) + piece for piece in pieces)
    return b"heapfleet backup 1\n\x28\xb5\x2f\xfd\x00\x58" + (len(body) << 3 | 1).to_bytes(3, "little") + body


def flipped(data, at):
    return data[:at] + bytes([data[at] ^ 0x10]) + data[at + 1 :]


def test_a_cut_damaged_or_newer_backup_is_refused_and_leaves_nothing(sound, tmp_path, file):
    start = (b"0", b"format", b"heapfleet store 1\n", b"", b"data.mdb", b"x", b"")
    cases = [
        (b"", "not a heapfleet backup"),
        (b"\x1f\x8b" + sound, "not a heapfleet backup"),
        *((sound[:size], "cut short") for size in (19, len(sound) // 2, len(sound) - 4, len(sound) - 1)),
        *((flipped(sound, at), "is damaged") for at in (19, len(sound) - 1)),
        (flipped(sound, len(sound) // 2), str(file)),
        (sound + b"\0", "past its end"),
        (sound.replace(b"backup 1", b"backup 999", 1), "backup version 999"),
        (crafted(b"0", b"format", b"heapfleet store 999\n", b""), "format version 999, and this heapfleet reads"),
        (crafted(*start[:4], b""), "lacks the store's files"),
        (crafted(*start, b"symbols/names/../../../out", b"x", b"", b""), "no part of a data directory"),
    ]
    for data, cause in cases:
        file.write_bytes(data)
        assert cause in cli("restore", "--data", tmp_path / "new/data", file, expect=2).stderr
        assert list(tmp_path.iterdir()) == [file]
    assert cause in cli("restore", "--check", file, expect=2).stderr
    file.write_bytes(sound)
    assert "Checked the backup of 20" in cli("restore", "--check", file).stdout


def test_a_restore_overwrites_nothing(server, sound, tmp_path, file):
    file.write_bytes(sound)
    assert "server is using" in cli("restore", "--data", server.data, file, expect=2).stderr
    server.stop()
    (tmp_path / "other").mkdir()
    (tmp_path / "other/notes").write_text("mine")
    before = contents(tmp_path)
    for directory in server.data, tmp_path / "other":
        assert "is not empty" in cli("restore", "--data", directory, file, expect=2).stderr
    assert contents(tmp_path) == before

    (tmp_path / "volume/data/lost+found").mkdir(parents=True)
    with file.open() as piped:
        cli("restore", "--data", tmp_path / "volume/data", "-", stdin=piped)
    with Server(tmp_path / "volume") as restored:
        assert allocated(restored) == 1000


@pytest.mark.parametrize("end", [signal.SIGTERM, signal.SIGKILL])
def test_half_a_restore_is_never_served(tmp_path, end):
    pieces = [os.urandom(60_000)] * 2
    first_block = crafted(b"0", b"format", b"heapfleet store 1\n", b"", b"data.mdb", *pieces)
    unfinished = (
        first_block[:25] + bytes([first_block[25] & ~1]) + first_block[26:] + (60_000 << 3).to_bytes(3, "little")
    )
    command = [HEAPFLEET, "restore", "--data", tmp_path / "data", "-"]
    with subprocess.Popen(command, env=environment(), stdin=subprocess.PIPE, stderr=subprocess.PIPE) as restoring:
        restoring.stdin.write(unfinished + bytes(20_000))
        restoring.stdin.flush()
        wait_until((tmp_path / "data/data.mdb").exists)
        restoring.send_signal(end)
        restoring.communicate()
    if end == signal.SIGTERM:
        assert restoring.returncode == 2 and not (tmp_path / "data").exists()
    else:
        said = cli("serve", "--data", tmp_path / "data", "--listen", "127.0.0.1:0", expect=2).stderr
        assert "a restore was cut short" in said


def test_running_agents_heal_their_live_state(server, agent, file):
    with Machine(agent, server) as machine:
        machine.start_uplink()
        old = machine.host("hold 3 1000", service="old")
        wait_until(lambda: figure(server, "hold_blocks", select="old") == 3000)
        server.cli("backup", file)
        old.tell("release", "hold 5 100")
        machine.host("hold 7 1000", service="new")
        wait_until(lambda: figure(server, "hold_blocks") == 10500)
        time_lost = time.time()
        wait_until(lambda: all(each["last_seen"] > time_lost for each in server.get("instances")["instances"]))
        machine.stop_uplink()
        go_back_to(server, file)
        machine.start_uplink()
        old.tell("churn 2 50")
        wait_until(lambda: figure(server, "churn_blocks") == 100)
        wait_until(lambda: figure(server, "hold_blocks", "live_bytes") == 7500)
        assert figure(server, "hold_blocks", "live_bytes", "old") == 500
        assert figure(server, "hold_blocks") == 3000, "what was allocated in the gap is lost, and nothing is repeated"
        assert missing(server, "old") > 0 and missing(server, "new") > 0


def rates(server, select, step):
    """By the number of the step since START."""
    (series,) = server.get("series", select=select, metric="alloc_bytes", step=f"{step}s")["series"]
    return {(end - START) / step: rate for end, rate in series["points"]}


def test_the_gap_is_reported_and_has_no_rate(server, file):
    instance = Instance(server, start=START, interval=60)
    for minute in range(5):
        instance.push(60, allocated=[Row("main", 600)])
        if minute == 1:
            server.cli("backup", file)
    go_back_to(server, file)
    assert instance.send(instance.message(60, allocated=[Row("main", 600)])).result == NEED_STATE
    instance.push(0, allocated=[Row("main", 600)], first_sequence=6, start_age_ns=300 * 10**9, complete=True)
    assert rates(server, "app", 60) == {1: 10, 2: 10, 6: 10}
    assert (allocated(server), missing(server)) == (1800, 3)
    assert "3 readings never arrived" in server.cli("top", "--metric", "alloc_bytes").stderr


@pytest.mark.parametrize("lost", [3, 3000])
def test_a_followed_log_sends_again_what_it_still_has(server, tmp_path, file, lost):
    log = tmp_path / "gc.log"
    log.write_text(minors(1, 1))
    with following(server.url, log):
        await_totals(server, 2, 2)
        server.cli("backup", file)
        append(log, minors(*[1] * lost))
        await_totals(server, 2 + lost, 2 + lost)
        go_back_to(server, file)
        append(log, minors(1))
        answer = wait_until(lambda: (gc := server.get("gc", select="app"))["minor"]["count"] > 2 and gc)
    assert answer["minor"]["count"] >= 2 + min(lost, 1024) + 1
    assert answer["minor"]["count"] + answer["quality"]["missing_pushes"] == 2 + lost + 1
    assert len(server.get("instances")["instances"]) == 1


def test_pyroscopes_clients_heal_with_their_next_upload(server, file):
    cumulative = {"alloc_space": {"units": "bytes", "cumulative": True}}
    types = "alloc_objects/count alloc_space/bytes inuse_objects/count inuse_space/bytes"

    def upload(number):
        span = START + 15 * (number - 1), START + 15 * number
        for name, rounds, config in ("spans", 1, SPAN_CONFIG), ("counters", number, cumulative):
            profile = pprof.make([("main;f", [rounds, 1500 * rounds, number, 64 * number])], types)
            ingest(server, name + "{__session_id__=1}", profile, span, config=config)
        level = pprof.make([("main;f", [number, 64 * number])], "inuse_objects/count inuse_space/bytes")
        ingest(server, "node", level, span, raw=True)

    for number in range(1, 10):
        upload(number)
        if number == 2:
            server.cli("backup", file)
        if number == 7:
            go_back_to(server, file)
    assert [server.get("top", select=name)["total"] for name in ("spans", "counters", "node")] == [64 * 9] * 3
    assert rates(server, "spans", 15) == {1: 100, 2: 100, 8: 100, 9: 100}
    assert rates(server, "counters", 15) == {2: 100, 9: 100}
    assert missing(server, "spans") and missing(server, "counters")
