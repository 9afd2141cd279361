"""What the tests of resident memory share."""

import pytest

from support.ledgers import HOSTS

MEMORY_HOST = HOSTS / "memory_host"
# What to preload after the probe.
ALLOCATORS = {"glibc": [], "jemalloc": ["libjemalloc.so.2"], "tcmalloc": ["libtcmalloc_minimal.so.4"]}


def parts_of(memory):
    """The bytes by each part's name. They must add up to the resident set, and lie within their bounds."""
    known = [part for part in memory["parts"] if part["bytes"] is not None]
    assert sum(part["bytes"] for part in known) == pytest.approx(memory["rss_bytes"], abs=10)
    assert all(0 <= part["low"] <= part["bytes"] <= part["high"] <= memory["rss_bytes"] for part in known), known
    return {part["name"]: part["bytes"] for part in memory["parts"]}
