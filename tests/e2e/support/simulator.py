"""The fleet simulator of bench/fleet."""

import json
import subprocess

from support import BUILD, environment


def simulate(**options):
    """Runs it to its end, and gives its totals: `simulate(server=url, instances=10, release_every=60)`."""
    arguments = [f"--{name.replace('_', '-')}={value}".removesuffix("=True") for name, value in options.items()]
    return json.loads(subprocess.check_output([BUILD / "bench/simulate", *arguments], env=environment()))
