"""A cluster's log: any server takes anything, and each replays its partitions to what one server would have."""

import pytest

from support.cluster import Cluster
from support.wire import DUPLICATE, NEED_STATE, Instance, Row, post

BLOCK = [Row("main;work", 1000)]


def allocated(server, select=""):
    return server.get("top", select=select, metric="alloc_bytes")["total"]


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    """The split does not fall between two streams, and NATS takes only small messages."""
    with Cluster(tmp_path_factory.mktemp("cluster"), "0-27", "28-63", "0-63", settings="max_payload: 64KB") as running:
        yield running


def test_any_server_answers_a_push_as_one_alone_would(cluster):
    low, high, whole = cluster.servers
    instance = Instance(low, "answers")
    first = instance.push(allocated=BLOCK)
    instance.server = high
    assert instance.send(first).result == DUPLICATE
    instance.push(allocated=BLOCK)
    skipped = instance.send(instance.message(allocated=BLOCK, first_sequence=5))
    assert (skipped.result, skipped.last_sequence) == (NEED_STATE, 2)
    instance.push(allocated=BLOCK, complete=True, final=True)
    refusal = post(low, instance.message(allocated=BLOCK).SerializeToString())
    assert refusal.status == 409 and "already sent its final state" in refusal.text
    assert post(high, b"junk").status == 400
    assert allocated(whole, "answers") == 3000
