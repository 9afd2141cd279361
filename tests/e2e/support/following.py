"""`heapfleet import --follow` as a child, on a log of the service "app"."""

import subprocess
import threading
from contextlib import contextmanager

from support import HEAPFLEET, environment, wait_until
from support.sgen import totals


def append(path, text):
    with path.open("a") as file:
        file.write(text)


@contextmanager
def following(url, path, status=0, **options):
    """Yields the process, and ends it with SIGTERM. `process.said()` is its stderr so far."""
    command = [HEAPFLEET, "import", "--server", url, "--service", "app", "--follow", "--interval", "100ms", path]
    process = subprocess.Popen(command, env=environment(), stderr=subprocess.PIPE, text=True, **options)
    lines = []
    reader = threading.Thread(target=lambda: [lines.append(line) for line in process.stderr])
    reader.start()
    process.said = lambda: "".join(lines)
    try:
        yield process
        process.terminate()
        assert process.wait(60) == status, process.said()
    finally:
        process.kill()
        process.wait()
        reader.join()


def await_totals(server, count, pause_ms):
    wait_until(lambda: (totals(server, "app")[0] or 0) >= count, f"{count} collections")
    assert totals(server, "app") == (count, pause_ms)
