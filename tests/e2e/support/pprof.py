"""pprof files: made to order, taken apart, and written by Go."""

import functools
import gzip
import subprocess
import types
from pathlib import Path
from tempfile import TemporaryDirectory

from support import BUILD, environment
from support.wire import compile_schema

GO_TYPES = "alloc_objects/count alloc_space/bytes inuse_objects/count inuse_space/bytes"


def Profile(**fields):
    return compile_schema("server/formats/pprof.proto").Profile(**fields)


def parse(data):
    parsed = Profile()
    parsed.ParseFromString(gzip.decompress(data) if data.startswith(b"\x1f\x8b") else data)
    return parsed


def text_index(profile, text):
    if text.encode() not in profile.string_table:
        profile.string_table.append(text.encode())
    return list(profile.string_table).index(text.encode())


def make(samples, types=GO_TYPES, **fields):
    """`samples` are (stack, values), or (stack, values, labels). A stack is "main;parse", root first."""
    profile = Profile(string_table=[b""], **fields)
    index = functools.partial(text_index, profile)
    for kind, _, unit in (each.partition("/") for each in types.split()):
        profile.sample_type.add(type=index(kind), unit=index(unit))
    profile.period_type.type, profile.period_type.unit = index("space"), index("bytes")
    ids = {}
    for stack, values, *labels in samples:
        for name in filter(None, stack.split(";")):
            if name not in ids:
                ids[name] = len(ids) + 1
                profile.function.add(id=ids[name], name=index(name))
                profile.location.add(id=ids[name]).line.add(function_id=ids[name])
        sample = profile.sample.add(location_id=[ids[name] for name in stack.split(";")[::-1] if name], value=values)
        for key, value in (labels[0] if labels else {}).items():
            sample.label.add(key=index(key), **({"str": index(value)} if isinstance(value, str) else {"num": value}))
    return profile


@functools.cache
def from_go():
    """The files of tests/hosts/profiles.go, by their names without ".pb.gz"."""
    with TemporaryDirectory() as directory:
        for arguments in ([], ["sampled"]):
            subprocess.run([BUILD / "tests/hosts/profiles_go", directory, *arguments], env=environment(), check=True)
        return types.MappingProxyType(
            {path.name.split(".")[0]: path.read_bytes() for path in Path(directory).iterdir()}
        )


def column_sums(profile):
    return [sum(column) for column in zip(*(sample.value for sample in profile.sample))]
