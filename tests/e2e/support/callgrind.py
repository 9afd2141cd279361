"""Instruction counts, which unlike times are the same on a busy machine."""

import re

from support import BUILD
from support.hosts import Program


def count(program, env, *options):
    """The instructions that a Program executes, and its stdout."""
    done = program.run(env, ["valgrind", "--tool=callgrind", "--callgrind-out-file=/dev/null", *options])
    return int(re.search(r"Collected : (\d+)", done.stderr)[1]), done.stdout


def instructions_per_frame(unwinder, stacks):
    """Of warm walks in bench/programs/walks.c: the difference between two runs leaves out the cold ones."""
    function = {"cached": "hf_unwind", "libgcc": "reference_unwind"}[unwinder]
    (few, few_frames), (many, many_frames) = (
        count(Program([BUILD / "bench/walks", unwinder, stacks, walks]), None, f"--toggle-collect={function}")
        for walks in (100, 1100)
    )
    return (many - few) / (int(many_frames) - int(few_frames))
