"""Fixtures for the end-to-end tests. The helpers behind them are in support/."""

import pytest

pytest.register_assert_rewrite("support")

from support.agent import Agent
from support.ledgers import Probed
from support.relay import Relay
from support.server import Server


@pytest.fixture
def server(tmp_path):
    """A running `heapfleet serve` on an empty data directory. It must exit cleanly when the test ends."""
    with Server(tmp_path / "server") as running:
        yield running


@pytest.fixture(scope="module")
def module_server(tmp_path_factory):
    """The same, shared by the tests of one file, which keep apart by their services' names."""
    with Server(tmp_path_factory.mktemp("server")) as running:
        yield running


@pytest.fixture
def relay(server):
    """Stands before `server`, keeps the pushes that pass, and can fail them."""
    with Relay(server) as running:
        yield running


@pytest.fixture
def agent(tmp_path):
    """Environments for profiled children, with a private spool. Its uplinks are ended with the test."""
    with Agent(tmp_path / "spool") as private:
        yield private


@pytest.fixture
def probed(tmp_path):
    """Runs hosts under the probe with no uplink, and reads their ledgers."""
    return Probed(tmp_path / "spool")
