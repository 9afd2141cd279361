"""Real instances of tests/hosts/storefront.c, as releases of one service."""

import subprocess

from support import BUILD, PROBE, wait_until
from support.releases import Service

HOSTS = BUILD / "tests/hosts"
REQUEST_BYTES = 160 << 10


class Storefront(Service):
    def __init__(self, server, agent, name):
        super().__init__(server, name)
        self.agent = agent
        self.children = []

    def launch(self, version, program=HOSTS / "storefront", variables=None, allocator=None, **settings):
        """Starts an instance, labelled with its number `n`. `variables` are the agent's settings."""
        number = len(self.children)
        variables = {"service": self.name, "version": version, "labels": f"n={number}"} | (variables or {})
        command = [program, f"seed={number}", *(f"{name}={value}" for name, value in settings.items())]
        env = self.agent.env(self.server, preload=False, **variables)
        self.children.append(
            subprocess.Popen(command, env=env | ({"LD_PRELOAD": f"{PROBE} {allocator}"} if allocator else {}))
        )
        return number

    def launch_exact(self, version, **settings):
        self.launch(version, variables={"sample_bytes": 1}, **settings)

    def finish(self):
        """Waits until the server has the last state of all."""
        assert not any(child.wait() for child in self.children)

        def exited():
            return [
                instance["state"]
                for instance in self.server.get("instances", select=self.name, limit=10000)["instances"]
            ]

        wait_until(lambda: exited() == ["exited"] * len(self.children), "all instances to be delivered")
