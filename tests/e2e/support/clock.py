"""A server whose wall clock a test sets. See tests/hosts/shifted_clock.c."""

import struct
import time

from support import BUILD, environment


class Clock:
    """Give its `launcher` to a Server."""

    def __init__(self, directory, shift=0):
        self.file = directory / "clock"
        self.file.touch()
        self.shift = 0
        self.step(shift)
        self.launcher = (
            "env",
            f"LD_PRELOAD={BUILD}/tests/hosts/libshifted_clock.so",
            f"SHIFTED_CLOCK_FILE={self.file}",
            f"ASAN_OPTIONS={environment()['ASAN_OPTIONS']}:verify_asan_link_order=0",
        )

    def step(self, seconds):
        self.shift += round(seconds)
        with self.file.open("r+b") as file:
            file.write(struct.pack("q", self.shift))

    def now(self):
        return time.time() + self.shift
