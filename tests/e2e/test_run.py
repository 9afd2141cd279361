"""`heapfleet run`."""

import os
import pty
import re
import signal
import subprocess

import pytest

from support import HEAPFLEET, cli, wait_until
from support.server import Server
from support.uplink import SCRIPTED_HOST, Host, figure

MIB = 1 << 20


@pytest.fixture
def run(agent):
    """With the default push interval, so that only the command's end makes its data arrive."""

    def run(*arguments, server=None, expect=0, input="", **settings):
        env = agent.env(server, preload=False, push_interval=None, **settings)
        return cli("run", *arguments, env=env, expect=expect, input=input)

    return run


def test_the_server_has_the_data_when_it_returns(run, server):
    options = ["--server", server.url, "--service", "shop", "--version", "1.4", "--exact"]
    done = run(*options, "--", SCRIPTED_HOST, "churn 1000 777", input="hold 1 64\nexit 3\n", expect=3)
    assert (done.stdout, done.stderr) == ("ok\n", "")
    assert figure(server, "churn_blocks", select='shop{version="1.4"}') == 777_000
    assert [instance["state"] for instance in server.get("instances")["instances"]] == ["exited"]


def test_it_covers_the_processes_that_a_script_starts(run, server):
    run("--exact", "sh", "-c", '"$0" "churn 1 777"; "$0" "churn 2 777" & wait', SCRIPTED_HOST, server=server)
    assert figure(server, "churn_blocks", select="scripted_host") == 3 * 777


def test_relative_paths_hold_when_the_command_changes_directory(run, server, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "elsewhere").mkdir()
    (tmp_path / "token").write_text("s3cret")
    command = ["env", "--chdir=elsewhere", SCRIPTED_HOST, "churn 1 777"]
    assert run("--exact", *command, server=server, token_file="token").stderr == ""
    assert figure(server, "churn_blocks") == 777 and not list((tmp_path / "elsewhere").iterdir())


def test_it_warns_if_the_server_is_down_and_the_data_arrives_later(run, server):
    server.stop()
    done = run("--exact", SCRIPTED_HOST, "churn 1 777", "exit 7", server=server, expect=7)
    assert f"warning: {server.url} does not have this run's data yet" in done.stderr
    assert "cannot push" in done.stderr
    server.start()
    run("--exact", SCRIPTED_HOST, "churn 2 777", server=server)
    wait_until(lambda: figure(server, "churn_blocks") == 3 * 777)


def test_without_a_server_it_prints_a_summary_and_leaves_nothing(run, agent):
    done = run("--exact", SCRIPTED_HOST, f"hold 3 {MIB}", "release", f"churn 9 {MIB}", "exit 4", expect=4)
    assert done.stdout == ""
    assert re.search(r"Allocated +12\.0 MiB\n", done.stderr) and re.search(r"Peak +3\.00 MiB\n", done.stderr)
    assert re.search(r"9\.00 MiB +75% +churn_one\n +3\.00 MiB +25% +hold_blocks\n", done.stderr)
    assert not list(agent.spool.iterdir()) and not agent.uplinks()


def test_a_sampled_summary_has_intervals(run):
    summary = run(SCRIPTED_HOST, "churn 1000 100000").stderr
    assert re.search(r"Allocated .* MiB +[\d.]+ MiB to [\d.]+ MiB\n", summary)
    assert "small blocks that no sample showed" in summary
    assert "--exact records them all" in run("true", sample_bytes="1TiB").stderr


def test_two_exact_runs_into_a_directory_can_be_compared(run, tmp_path):
    data = tmp_path / "ci/data"
    for version, count in [("base", 100), ("same", 100), ("head", 150)]:
        options = ["--data", data, "--exact", "--service", "app", "--version", version]
        done = run(*options, SCRIPTED_HOST, f"churn {count} {MIB}", server="not used")
        assert re.search(rf"Allocated +{count} MiB\n", done.stderr)
    cli("compare", "--data", data, 'app{version="base"}', 'app{version="same"}', expect=0)
    assert "churn" in cli("compare", "--data", data, 'app{version="base"}', 'app{version="head"}', expect=1).stdout
    with Server(data.parent) as server:
        assert figure(server, "churn_blocks") == 350 * MIB
        refused = run("--data", data, "echo", "ran", expect=125)
    assert str(data) in refused.stderr and not refused.stdout


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT, signal.SIGHUP, signal.SIGUSR1])
def test_signals_reach_the_command_and_its_profile_survives(agent, number):
    command = ["env", "--default-signal", HEAPFLEET, "run", "--exact", SCRIPTED_HOST]
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    with Host(command, env=agent.env(None, preload=False), text=True, **pipes) as process:
        process.tell(f"hold 5 {MIB}")
        process.send_signal(number)
        assert process.wait(60) == 128 + number
        assert re.search(r"5\.00 MiB +100% +hold_blocks", process.stderr.read())


def test_ctrl_c_reaches_the_command_once(agent):
    script = "import signal as s; s.pthread_sigmask(0, [2]); print(flush=True); s.sigwait([2]); exit(5 + bool(s.sigtimedwait([2], 0.3)))"
    command = ["setsid", "--ctty", HEAPFLEET, "run", "/usr/bin/python3", "-c", script]
    keyboard, terminal = pty.openpty()
    pipes = dict.fromkeys(["stdout", "stderr"], subprocess.PIPE)
    with subprocess.Popen(command, env=agent.env(None, preload=False), stdin=terminal, text=True, **pipes) as process:
        process.stdout.readline()
        os.write(keyboard, b"\x03")
        assert "Allocated" in process.communicate(timeout=60)[1] and process.returncode == 5
    os.close(keyboard)
    os.close(terminal)


def test_the_command_inherits_no_descriptor_and_no_signal_setting(run, agent):
    for command in [["ls", "/proc/self/fd"], ["grep", "SigBlk", "/proc/self/status"], ["sh", "-c", "yes | head -1"]]:
        plain = subprocess.run(command, capture_output=True, text=True)
        done = run(*command)
        assert done.stdout == plain.stdout and "yes:" not in done.stderr


def test_failures_to_start_have_statuses_of_their_own(run, tmp_path):
    assert "No such file" in run(tmp_path / "absent", expect=127).stderr
    assert "Permission denied" in run(tmp_path, expect=126).stderr
    assert "not a URL" in run("--server", "no such URL", "true", expect=125).stderr
    assert "not both" in run("--server", "no such URL", "--data", tmp_path, "true", expect=2).stderr
    assert "COMMAND" in run(expect=2).stderr


def test_a_static_program_runs_with_a_warning(run, tmp_path):
    subprocess.run(["cc", "-static", "-xc", "-", "-o", tmp_path / "static"], input=b"int main(){return 9;}", check=True)
    assert "left no profile" in run(tmp_path / "static", expect=9).stderr


def test_a_shadowed_agent_gives_no_figures_rather_than_zeros(run, server, tmp_path):
    source = b"void *malloc(unsigned long); int main(){return !malloc(1 << 24);}"
    subprocess.run(["cc", "-xc", "-", "-o", tmp_path / "app", "-l:libjemalloc_pic.a", "-lm"], input=source, check=True)
    assert re.fullmatch("heapfleet: shadowed .*\n", run(tmp_path / "app").stderr)
    run("--server", server.url, tmp_path / "app")
    for metric in "alloc_bytes", "live_bytes":
        top = server.get("top", metric=metric)
        assert (top["total"], top["quality"]["warned_instances"]) == (None, 1)
    for route, total in ("sizes", "bytes"), ("lifetimes", "alloc_bytes"):
        answer = server.get(route)
        assert (answer[total], answer["quality"]["warned_instances"]) == (None, 1) and "can see" in answer["note"]
    assert server.get("series")["series"] == []
    assert server.get("instances", readings="on")["instances"][0]["reading"]["live_bytes"] is None
