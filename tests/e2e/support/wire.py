"""A synthetic instance that speaks the real wire, with chosen times, stacks, rows, work and sequence numbers.

    instance = Instance(server, "checkout", "1.4", start=1_700_000_000)
    instance.push(10, allocated=[Row("main;parse@parse.c:12", size=100, count=5)], work={"request": 3})
"""

import functools
import hashlib
import math
import os
import re
import subprocess
import time
import types
from collections import Counter
from dataclasses import dataclass
from tempfile import TemporaryDirectory
from pathlib import Path

from support import ROOT

APPLIED, DUPLICATE, NEED_STATE = 1, 2, 3
NS_PER_S = 10**9
LARGE_BYTES = 8192


@functools.cache
def compile_schema(path):
    """The classes of one of the project's .proto files."""
    schema = ROOT / path
    module = types.ModuleType(f"{schema.stem}_pb2")
    with TemporaryDirectory() as directory:
        subprocess.run(["protoc", f"-I{schema.parent}", f"--python_out={directory}", schema.name], check=True)
        exec(Path(directory, f"{schema.stem}_pb2.py").read_text(), module.__dict__)
    return module


def messages():
    """The classes of heapfleet.proto: messages().Push, messages().Ack and the rest."""
    return compile_schema("proto/wire/heapfleet.proto")


def size_class(size):
    if size <= 8:
        return size
    log = (size - 1).bit_length() - 1
    return 4 * log - 3 + ((size - 1) >> (log - 2) & 3)


def lifetime_class(seconds):
    return sum(round(seconds * 1e6, 3) >= step * 10**decade for decade in range(14) for step in (1, 2, 5))


def stack_key(stack):
    return int.from_bytes(hashlib.blake2b(repr(stack).encode(), digest_size=8).digest(), "little")


@dataclass
class Row:
    """`count` blocks of `size` bytes.

    `stack` is "main;parse@parse.c:12", root first, or a tuple of such frames. "outer|inner" is a call that was inlined,
    "operator |" one name, and "0x1a2b" a frame without a name. `usable` is a block's size after rounding, `born` the
    age at its allocation. `labels` are pairs, such as (("heap", "arena"),). A row with a `lifetime` in seconds has its
    class in place of a size class.
    """

    stack: str | tuple
    size: int
    count: float = 1
    usable: int | None = None
    born: float = 0
    labels: tuple = ()
    lifetime: float | None = None


class Instance:
    """Its age is zero at `start`, in Unix seconds: an hour ago by default. Further keywords are labels.

    With `sample_bytes` above 1, rows carry the samples and variances that sampling would give on average, or with `rng`,
    a random.Random, one draw of them.
    """

    def __init__(self, server, service="app", version="1", start=None, sample_bytes=1, interval=10, rng=None, **labels):
        self.server, self.rng = server, rng
        self.start = int(time.time()) - 3600 if start is None else start
        self.age = 0
        self.sequence = 0
        self.sent_stacks = set()
        self.identity = messages().Identity(
            instance_id=os.urandom(16),
            service=service.encode(),
            version=version.encode(),
            sample_bytes=sample_bytes,
            start_unix_ns=round(self.start * 1000) * 10**6,
            push_interval_ns=round(interval * NS_PER_S),
            pid=1000,
            allocator=b"glibc",
        )
        for name, value in ({"host": "host-1", "exe": "app"} | labels).items():
            self.identity.labels.add(name=name.encode(), value=value.encode())

    @property
    def id(self):
        return self.identity.instance_id.hex()

    @property
    def time(self):
        """When its latest push ended."""
        return self.start + self.age

    def message(self, seconds=10, allocated=(), live=(), peak=None, work=None, freed=(), snapshots=None, **fields):
        """The next push, not yet sent. `live` has absolute values of the rows that changed; a count of 0 empties one.

        `snapshots` maps "by_time", "by_bytes" or "ages" to a list of (age, traffic bytes, live bytes, rows).
        `fields` set the Push's own: final=True, complete=True, first_sequence=5, loss={...}, gauges={...}.
        """
        first = fields.get("first_sequence", self.sequence + 1)
        defaults = {
            "protocol_version": 1,
            "first_sequence": first,
            "last_sequence": first,
            "start_age_ns": round(self.age * NS_PER_S),
            "end_age_ns": round((self.age + seconds) * NS_PER_S),
            "complete": self.sequence == 0,
        }
        push = messages().Push(identity=self.identity, **(defaults | fields))
        self.age, self.sequence = push.end_age_ns / NS_PER_S, push.last_sequence
        if push.complete:
            self.sent_stacks.clear()
        self._add_rows(push, push.allocated, allocated)
        self._add_rows(push, push.live, live)
        if peak is not None:
            push.peak.age_ns = push.end_age_ns
            self._add_rows(push, push.peak.rows, peak)
        self._add_rows(push, push.freed, freed)
        for name, listed in (snapshots or {}).items():
            for age, traffic, live_bytes, rows in listed:
                snapshot = getattr(push, name).items.add(age_ns=round(age * NS_PER_S), traffic_bytes=traffic)
                self._add_rows(push, snapshot.live, [Row("main", live_bytes)])
                self._add_rows(push, snapshot.rows, rows)
        add_sketch(push.sizes, allocated)
        add_sketch(push.large_sizes, [row for row in allocated if row.size >= LARGE_BYTES])
        for unit, count in (work or {}).items():
            push.work.add(unit=unit.encode(), count=count)
        return push

    def send(self, push):
        """Posts a message and returns the Ack."""
        response = post(self.server, push.SerializeToString())
        assert response.status == 200, response.text
        return messages().Ack.FromString(response.body)

    def push(self, *arguments, **keywords):
        """Sends the next message, which must be applied, and returns it."""
        push = self.message(*arguments, **keywords)
        assert self.send(push).result == APPLIED
        return push

    def _add_rows(self, push, table, rows):
        for row in rows:
            key = stack_key((row.stack, row.labels))
            if key not in self.sent_stacks:
                self.sent_stacks.add(key)
                add_stack(push.stacks, key, row.stack, row.labels)
            gap = self.identity.sample_bytes
            chance = 1 if gap == 1 else -math.expm1(-row.size / gap)
            count = row.count
            if self.rng:
                count = max(0, round(self.rng.gauss(count * chance, math.sqrt(count * chance * (1 - chance))))) / chance
            variance = count * (1 - chance) / chance
            table.stacks.append(key)
            table.size_classes.append(size_class(row.size) if row.lifetime is None else lifetime_class(row.lifetime))
            table.bytes.append(round(count * row.size))
            table.objects.append(count)
            table.bytes_variances.append(variance * row.size**2)
            table.objects_variances.append(variance)
            table.samples.append(round(count * chance))
            table.usable_bytes.append(round(count * (row.usable or row.size)))
            table.birth_byte_seconds.append(count * row.size * row.born)


def post(server, body):
    return server.request("POST", "push", body, {"Content-Type": "application/x-protobuf"})


def exact_rows(push, table):
    """The key and the bytes of each row of "allocated", "live" or "freed", in a push of an exact run."""
    spelled, plain = getattr(push, table), getattr(push, f"plain_{table}")
    weights = (size * samples for size, samples in zip(plain.sizes, plain.samples))
    return [*zip(spelled.stacks, spelled.bytes), *zip(plain.stacks, weights)]


def add_sketch(sketch, rows):
    weights = Counter()
    for row in rows:
        weights[row.size] += round(row.size * row.count)
    for size, weight in (+weights).items():
        sketch.sizes.append(size)
        sketch.bytes.append(weight)
        sketch.errors.append(0)


def add_stack(stacks, key, stack, labels):
    def string(text):
        stacks.strings.append(text.encode())
        return len(stacks.strings) - 1

    if not stacks.module_paths:
        stacks.module_paths.append(string("/usr/bin/app"))
        stacks.module_build_ids.append(bytes(range(20)))
    locations = stack.split(";") if isinstance(stack, str) else stack
    for location in reversed(locations):
        unnamed = location.startswith("0x")
        frames = [] if unnamed else re.split(r"(?<! )\|", location)
        stacks.stack_locations.append(len(stacks.location_offsets))
        stacks.location_modules.append(0)
        stacks.location_offsets.append(int(location, 16) if unnamed else stack_key(location) >> 40)
        stacks.location_frame_counts.append(len(frames))
        for frame in reversed(frames):
            function, file, line = re.fullmatch(r"(.*?)(?:@([^@]*):(\d+))?", frame, re.DOTALL).groups("")
            stacks.frame_functions.append(string(function))
            stacks.frame_files.append(string(file))
            stacks.frame_lines.append(int(line or 0))
    stacks.stack_keys.append(key)
    stacks.stack_label_counts.append(len(labels))
    stacks.label_names.extend([string(name) for name, _ in labels])
    stacks.label_values.extend([string(value) for _, value in labels])
    stacks.stack_depths.append(len(locations))
    stacks.stack_flags.append(0)
