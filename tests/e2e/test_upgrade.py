"""Every version reads the data directories, backups and pushes that tests/fixtures/make.py recorded of earlier ones.

The server's clock is set to the time of the recording, so that retention and the calendar change no answer."""

import base64
import json
import lzma
import tarfile
import time

import pytest

from support import ROOT, cli
from support.clock import Clock
from support.server import Server
from support.wire import APPLIED, DUPLICATE, messages, post

FIXTURES = ROOT / "tests/fixtures"


def holds(answer, part):
    """An answer may have more fields and more items than were expected of it."""
    if isinstance(part, dict):
        return isinstance(answer, dict) and all(holds(answer.get(name), value) for name, value in part.items())
    if isinstance(part, list):
        return isinstance(answer, list) and all(any(holds(item, wanted) for item in answer) for wanted in part)
    return answer == part


def check(server, checks):
    assert checks
    for each in checks:
        answer = server.get(each["route"], **each["parameters"])
        assert holds(answer, each["answer"]), f"{each}\n{answer}"


def send(server, push):
    response = post(server, base64.b64decode(push))
    assert response.status == 200, response.text
    return messages().Ack.FromString(response.body).result


@pytest.mark.parametrize("source", ["directory", "backup", "pushes"])
@pytest.mark.parametrize("name", sorted(path.name for path in FIXTURES.glob("format-*")))
def test_what_an_earlier_version_left_gives_the_same_answers(tmp_path, name, source):
    fixture = FIXTURES / name
    expected = json.loads((fixture / "expected.json").read_text())
    pushes = json.loads(lzma.decompress((fixture / "pushes.json.xz").read_bytes()))
    if source == "directory":
        with tarfile.open(fixture / "data.tar.xz") as archive:
            archive.extractall(tmp_path)
    if source == "backup":
        cli("restore", "--data", tmp_path / "data", fixture / "heapfleet.backup")
    clock = Clock(tmp_path, expected["now"] - time.time())
    with Server(tmp_path, launcher=clock.launcher) as server:
        results = {send(server, push) for push in pushes["stored"]}
        assert results == {APPLIED if source == "pushes" else DUPLICATE}
        check(server, [each for each in expected["checks"] if each["pushed"] or source != "pushes"])
        assert send(server, pushes["next"]) == APPLIED, "an agent that ran through the upgrade goes on with a delta"
        check(server, expected["after_next"])
        clock.step(86400)  # Now this version rolls up what the earlier one wrote.
        server.restart()
        check(server, expected["after_next"])


def test_the_current_format_has_a_fixture(server):
    assert (FIXTURES / f"format-{(server.data / 'format').read_text().split()[-1]}/expected.json").exists()
