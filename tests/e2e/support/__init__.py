"""What the end-to-end tests share: the build's programs, a clean environment, and polling."""

import os
import signal
import socket
import subprocess
import time
from contextlib import suppress
from pathlib import Path

ROOT = Path(__file__).resolve().parents[3]
BUILD = Path(os.environ.get("HEAPFLEET_BUILD", ROOT / "build")).resolve()
HEAPFLEET = BUILD / "bin/heapfleet"
UPLINK = BUILD / "bin/heapfleet-uplink"
PROBE = BUILD / "lib/libheapfleet.so"

# Not 1, which is also how `compare` reports a regression.
SANITIZER_EXIT = 99


def environment(**variables):
    """This process's environment without heapfleet's settings or a proxy, plus `variables`; None removes one."""
    inherited = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith(("HEAPFLEET_", "OTEL_")) and not name.lower().endswith("_proxy")
    }
    sanitizers = {
        "ASAN_OPTIONS": f"exitcode={SANITIZER_EXIT}",
        "UBSAN_OPTIONS": f"exitcode={SANITIZER_EXIT}:print_stacktrace=1",
        "G_SLICE": "always-malloc",
        "G_DEBUG": "fatal-criticals",
    }
    return {name: str(value) for name, value in (inherited | sanitizers | variables).items() if value is not None}


def cli(*arguments, expect=0, env=None, timeout=120, **options):
    """Runs `heapfleet` and returns its CompletedProcess, with text output. `expect` is its exit status, or None for any."""
    done = subprocess.run(
        [HEAPFLEET, *map(str, arguments)],
        env=env or environment(),
        capture_output=True,
        text=True,
        timeout=timeout,
        **options,
    )
    assert done.returncode != SANITIZER_EXIT, done.stderr
    assert expect is None or done.returncode == expect, f"exit {done.returncode}\n{done.stdout}\n{done.stderr}"
    return done


def wait_until(condition, what=None, timeout=60):
    """Polls until `condition()` is true, and returns that value."""
    deadline = time.monotonic() + timeout
    pause = 0.005
    while not (value := condition()):
        assert time.monotonic() < deadline, f"waited {timeout} s for {what or condition}; the last value was {value!r}"
        time.sleep(pause)
        pause = min(2 * pause, 0.1)
    return value


def freeze(pid):
    """Waits until it has stopped. The signal goes to one thread, and the others run on until that one gets a core."""

    def has_stopped(thread):
        with suppress(OSError):
            return (thread / "stat").read_text().rpartition(")")[2].split()[0] in "TZX"
        return True

    os.kill(pid, signal.SIGSTOP)
    wait_until(lambda: all(map(has_stopped, Path(f"/proc/{pid}/task").iterdir())), f"process {pid} to stop")


def free_port():
    """It is left in TIME_WAIT, so for a minute the kernel gives it only to a server that asks for it by number."""
    with socket.create_server(("127.0.0.1", 0)) as listener, socket.create_connection(listener.getsockname()):
        listener.accept()[0].close()
        return listener.getsockname()[1]
