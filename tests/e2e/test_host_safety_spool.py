"""A spool that cannot be used costs the profile, and never the host."""

import os
import shutil

import pytest

from support import PROBE
from support.ledgers import BIG, DUMP, HOST, SAMPLED, both_modes, needs_namespace, needs_root

pytestmark = pytest.mark.probe_only

COMMAND = HOST, "ending", "exit"
needs_mounts = needs_namespace("--mount")


def on_own_mount(probed, mount, command, sample_bytes, then=":"):
    """Runs the command with its spool on a file system that only it sees."""
    probed.spool.mkdir()
    script = f'mount {mount} "$HEAPFLEET_SPOOL" && LD_PRELOAD={PROBE} "$@" && {then}'
    env = probed.env(preload=[], sample_bytes=sample_bytes)
    done = probed.run("unshare", "--mount", "sh", "-c", script, "sh", *command, env=env)
    assert done.returncode == 0, done.stderr
    return done


@needs_mounts
@both_modes
@pytest.mark.parametrize("options, cause", [("size=16k", "No space left"), ("ro", "Read-only file system")])
def test_a_full_or_read_only_spool(probed, sample_bytes, options, cause):
    done = on_own_mount(probed, f"-t tmpfs -o mode=700,{options} none", COMMAND, sample_bytes, 'ls "$HEAPFLEET_SPOOL"')
    assert cause in done.stderr and done.stderr.count("\n") == 1 and done.stdout == ""


@needs_mounts
@both_modes
def test_a_spool_that_fills_up_later_keeps_the_totals(probed, tmp_path, sample_bytes):
    command = HOST, "many_stacks", 12, BIG
    save = f'cp -r "$HEAPFLEET_SPOOL" {tmp_path}/saved'
    done = on_own_mount(probed, "-t tmpfs -o mode=700,size=256k none", command, sample_bytes, save)
    assert "full" in done.stderr and done.stderr.count("\n") == 1
    probed.spool = tmp_path / "saved"
    ledger = probed.ledger()
    assert "full" in ledger.warning and ledger.loss["overflow_samples"] > 3000
    assert ledger.total("allocated") == pytest.approx(4096 * (BIG + 2047.5), abs=BIG / 2)


@needs_mounts
def test_a_host_is_known_to_live_on_overlayfs(probed, tmp_path):
    layers = {name: tmp_path / name for name in ("lowerdir", "upperdir", "workdir")}
    for layer in layers.values():
        layer.mkdir(0o700)
    mount = "-t overlay -o " + ",".join(f"{name}={path}" for name, path in layers.items()) + " none"
    if probed.run("unshare", "--mount", "sh", "-c", f"mount {mount} {tmp_path}", preload=[]).returncode:
        pytest.skip("needs overlayfs")
    dump = f'{DUMP} "$HEAPFLEET_SPOOL"/*.ledger | jq .ended'
    os.mkfifo(pipe := tmp_path / "pipe")
    host = f"LD_PRELOAD={PROBE} {HOST} ending wait <{pipe}"
    script = f"{host} | {{ exec 3>{pipe}; read -r line; {dump}; }}; {dump}"
    assert on_own_mount(probed, mount, [], SAMPLED, f"{{ {script}; }}").stdout.split() == ["false", "true"]


@both_modes
def test_a_spool_that_anyone_may_write_to(probed, sample_bytes):
    probed.spool.mkdir()
    probed.spool.chmod(0o1777)
    probed.unharmed(*COMMAND, sample_bytes=sample_bytes, complaint="anyone may write")
    assert not any(probed.spool.iterdir())


@needs_root
@both_modes
@pytest.mark.parametrize("kind", ["directory", "link"])
def test_a_spool_of_another_user(probed, tmp_path, sample_bytes, kind):
    probed.spool.mkdir() if kind == "directory" else probed.spool.symlink_to(tmp_path)
    os.lchown(probed.spool, 65534, 65534)
    probed.unharmed(*COMMAND, sample_bytes=sample_bytes, spool=f"{probed.spool}/", complaint="another user")
    assert not probed.ledgers()


@both_modes
def test_a_limit_on_file_size(probed, sample_bytes):
    env = probed.env(preload=[], sample_bytes=sample_bytes)
    done = probed.run("sh", "-c", f'ulimit -f 100; LD_PRELOAD={PROBE} exec "$@"', "sh", *COMMAND, env=env)
    assert done.returncode == 0 and "ulimit -f" in done.stderr and done.stderr.count("\n") == 1


@both_modes
def test_a_small_address_space_is_left_to_the_host(probed, sample_bytes):
    def run(limit_mib):
        script = f'ulimit -v {limit_mib << 10}; LD_PRELOAD={PROBE} exec "$@"'
        env = probed.env(preload=[], sample_bytes=sample_bytes)
        done = probed.run("sh", "-c", script, "sh", "dd", "bs=170M", "status=none", env=env)
        assert done.returncode == 0, done.stderr
        return done.stderr

    assert "ulimit -v" in run(200) and not probed.spool.exists()
    assert run(2048) == "" and probed.ledger().total("allocated") >= 170 << 20


def test_a_complaint_never_goes_into_a_file_that_took_the_place_of_stderr(probed, tmp_path):
    probed.unharmed(HOST, "reuses_stderr", tmp_path / "data", spool="/dev/null/spool")
    assert (tmp_path / "data").read_text() == ""


def test_a_spool_that_nobody_empties(probed):
    probed.spool.mkdir()
    (probed.spool / "0").touch()
    for number in range(1, 16383):
        os.link(probed.spool / "0", probed.spool / str(number))
    probed.unharmed(*COMMAND)
    probed.unharmed(*COMMAND, complaint="holds 16384 files")
    assert len(probed.ledgers()) == 1
    shutil.rmtree(probed.spool)


@needs_root
def test_a_host_that_locks_its_future_memory_keeps_the_ledger_sparse(probed):
    probed.unharmed(HOST, "locks_memory")
    [path] = probed.spool.glob("*.ledger")
    assert path.stat().st_blocks * 512 < 1 << 20
