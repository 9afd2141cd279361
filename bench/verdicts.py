"""The verdict's error rates on real processes: `PYTHONPATH=tests/e2e /usr/bin/python3 bench/verdicts.py`.

It runs a pool of instances of tests/hosts/storefront.c, then compares groups drawn from the pool.
"""

import random
from pathlib import Path
from tempfile import TemporaryDirectory

from support.agent import Agent
from support.releases import flagged
from support.server import Server
from support.storefront import REQUEST_BYTES, Storefront

AT_ONCE = 4
rng = random.Random(1)


def run_pool(shop, version, count, gib, **settings):
    numbers = []
    for _ in range(count):
        if len(shop.children) >= AT_ONCE:
            shop.children[-AT_ONCE].wait()
        requests = int(gib() * rng.lognormvariate(0, 0.2) * 2**30 / REQUEST_BYTES)
        numbers.append(shop.launch(version, requests=requests, spread=0.05, pauses=30, **settings))
    return numbers


def compare(shop, base, head):
    def select(numbers):
        return f'{shop.name}{{n=~"{"|".join(map(str, numbers))}"}}'

    return shop.compare(base=select(base), head=select(head), limit=5)


def print_alarms(shop):
    def restarted(gib):
        return lambda: gib * (1 if rng.random() < 0.5 else 10 ** (-2 * rng.random()))

    settings = {"noisy_spread": 0.25, "start_up_mib": 200, "sessions": 1000}
    quiet, busy = (run_pool(shop, "equal", 400, restarted(gib), **settings) for gib in (5, 15))
    shop.finish()
    print("| Instances in the base and the head | Comparisons | False alarms |\n|---|---|---|")
    for base, head, draws in ((1, 1, 1000), (3, 3, 1000), (10, 10, 1000), (30, 3, 1000), (100, 100, 200)):
        verdicts = [compare(shop, rng.sample(quiet, base), rng.sample(busy, head))["verdict"] for _ in range(draws)]
        alarms = verdicts.count("regression") + verdicts.count("improvement")
        print(f"| {base} and {head} | {draws} | {alarms / draws:.1%} |", flush=True)


def print_power(shop):
    base = run_pool(shop, "base", 100, lambda: 50)
    print("\n| Growth | Instances a side | Caught |\n|---|---|---|")
    for growth, counts in ((0.5, (2, 3)), (0.1, (15, 20, 30))):
        head = run_pool(shop, str(growth), 100, lambda: 50, render_calls=1 + growth)
        shop.finish()
        for count in counts:
            answers = [compare(shop, rng.sample(base, count), rng.sample(head, count)) for _ in range(200)]
            caught = sum(("render_page", "alloc_bytes", "regression") in flagged(answer) for answer in answers)
            print(f"| +{growth:.0%} | {count} | {caught / len(answers):.0%} |", flush=True)


if __name__ == "__main__":
    with TemporaryDirectory() as name, Server(Path(name, "server")) as server, Agent(Path(name, "spool")) as agent:
        print_alarms(Storefront(server, agent, "alarms"))
        print_power(Storefront(server, agent, "power"))
