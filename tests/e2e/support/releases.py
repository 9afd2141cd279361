"""Synthetic releases of one service, for comparing: `service.compare()` has version 1 as the base and 2 as the head."""

import random
import re
import time

from support.wire import Instance, Row

MIB = 1 << 20

# What one request allocates: 10,472 bytes in 32 blocks.
PARSE = Row("main;serve;parse@parse.c:12", 100, 10)
RENDER = Row("main;serve;render@render.c:88", 4096, 2)
LOG = Row("main;serve;log@log.c:7", 64, 20)
USUAL = [PARSE, RENDER, LOG]


def grown(original, size=None, count=None, stack=None, usable=None):
    return Row(stack or original.stack, size or original.size, count or original.count, usable)


def row(answer, name, metric="alloc_bytes"):
    (found,) = [row for row in answer["rows"] if (row["name"], row["metric"]) == (name, metric)]
    return found


def flagged(answer):
    return {
        (row["name"], row["metric"], row["verdict"])
        for row in answer["rows"]
        if row["verdict"] in ("regression", "improvement")
    }


class Service:
    def __init__(self, server, name):
        self.server = server
        self.name = re.sub(r"\W", "_", name)[:100]
        self.rng = random.Random(1)
        self.start = int(time.time()) - 3600

    def select(self, version):
        return f'{self.name}{{version="{version}"}}'

    def instance(self, version, **settings):
        return Instance(self.server, self.name, version, **({"start": self.start} | settings))

    def run(self, version, rows, work=None, live=(), peak=(), **settings):
        """One exact run, which has ended."""
        self.instance(version, **settings).push(1, allocated=rows, live=live, peak=peak, work=work, final=True)

    def serve(self, instance, rows, rate=10_000, also=(), live=()):
        """Ten seconds of `rate` requests a second, each of which allocates `rows`."""
        allocated = [grown(row, count=row.count * rate * 10 * instance.cost) for row in rows]
        instance.push(10, allocated=[*allocated, *also], live=live, work={"request": rate * 10})

    def fleet(
        self,
        version,
        rows,
        instances=3,
        pushes=5,
        rate=10_000,
        spread=0.005,
        start_up=(),
        each_push=(),
        live=(),
        **labels,
    ):
        """Sampled instances that are still running."""
        fleet = [self.instance(version, sample_bytes=MIB // 2, rng=self.rng, **labels) for _ in range(instances)]
        for instance in fleet:
            instance.cost = self.rng.lognormvariate(0, spread)
            self.serve(instance, rows, rate, [*start_up, *each_push], live)
            for _ in range(pushes - 1):
                self.serve(instance, rows, rate, each_push)
        return fleet

    def _sides(self, parameters):
        return {"base": self.select("1"), "head": self.select("2")} | parameters

    def compare(self, **parameters):
        return self.server.get("compare", **self._sides(parameters))

    def compare_runs(self, base, head, **parameters):
        self.run("1", base)
        self.run("2", head)
        return self.compare(**parameters)

    def problem(self, status=400, **parameters):
        return self.server.problem("compare", status, **self._sides(parameters))
