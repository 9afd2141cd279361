"""Reads Massif's output, Valgrind's own or ours."""

import re
from collections import Counter
from dataclasses import dataclass


@dataclass
class Snapshot:
    time: int
    heap_bytes: int
    extra_bytes: int
    kind: str
    nodes: Counter  # Bytes by path: labels without their addresses, from the allocating function outwards.


def read_massif(text):
    snapshots = []
    for part in re.split(r"^snapshot=\d+$", text, flags=re.MULTILINE)[1:]:
        fields = dict(re.findall(r"^(\w+)=(\w+)$", part, re.MULTILINE))
        nodes, path = Counter(), ()
        for indent, size, label in re.findall(r"^( +)n\d+: (\d+) 0x\w+: (.*)$", part, re.MULTILINE):
            path = path[: len(indent) - 1] + (label,)
            nodes[path] += int(size)
        figures = (int(fields[name]) for name in ("time", "mem_heap_B", "mem_heap_extra_B"))
        snapshots.append(Snapshot(*figures, fields["heap_tree"], nodes))
    return snapshots
