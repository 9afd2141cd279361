"""What the server knows about one profiled service."""

from support import HEAPFLEET, wait_until

Z_95 = 1.96


class Profile:
    def __init__(self, server, select):
        self.server, self.select = server, select

    def top(self, metric="alloc_bytes", **parameters):
        return self.server.get("top", select=self.select, metric=metric, **parameters)

    def rows(self, metric="alloc_bytes", **parameters):
        """By name, the largest `self` first."""
        return {row["name"]: row for row in self.top(metric, sort="self", limit=1000, **parameters)["rows"]}

    def instances(self):
        return self.server.get("instances", select=self.select)["instances"]

    def wait_for_exits(self, agent):
        wait_until(lambda: not any(agent.spool.glob("*.ledger")), "the last states to be delivered")
        assert {instance["state"] for instance in self.instances()} == {"exited"}


def run_profiled(program, server, agent, service, *options):
    """Runs a Program under `heapfleet run`, which must not change what it prints."""
    env = agent.env(server, preload=False)
    done = program.run(env, [HEAPFLEET, "run", "--service", service, *options, "--"])
    assert done.stdout == program.output
    return Profile(server, service)


def standard_error(estimate):
    """Of an answer or a row that has a 95% interval."""
    return (estimate["high"] - estimate["low"]) / (2 * Z_95)
