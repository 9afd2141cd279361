"""An external uplink and scripted hosts, which a test starts, steers and ends one by one."""

import subprocess

from support import BUILD, UPLINK, wait_until

SCRIPTED_HOST = BUILD / "tests/agent/uplink/scripted_host"


class Host(subprocess.Popen):
    def tell(self, *lines):
        """See scripted_host.c. Returns once they are carried out."""
        for line in lines:
            self.stdin.write(line + "\n")
            self.stdin.flush()
            assert self.stdout.readline() == "ok\n"

    def end(self):
        self.communicate()
        assert self.returncode == 0


class Machine:
    """`server` is where pushes go: a Server or a Relay. Hosts are exact unless told otherwise."""

    def __init__(self, agent, server):
        self.agent, self.server = agent, server
        self.log = agent.spool.parent / "uplink.stderr"
        self.children = []
        self.uplink = None

    def __enter__(self):
        return self

    def __exit__(self, *_):
        try:
            if self.uplink:
                self.stop_uplink()
        finally:
            for child in self.children:
                with child:
                    child.kill()

    def host(self, *lines, command=(SCRIPTED_HOST,), **settings):
        env = self.agent.env(self.server, **{"uplink": "external", "sample_bytes": 1, "service": "app"} | settings)
        self.children.append(Host(command, env=env, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True))
        self.children[-1].tell(*lines)
        return self.children[-1]

    def start_uplink(self, prefix=(), **settings):
        env = self.agent.env(self.server, preload=False, **settings)
        with self.log.open("a") as log:
            self.uplink = subprocess.Popen([*prefix, UPLINK, "--spool", self.agent.spool], env=env, stderr=log)
        self.children.append(self.uplink)

    def kill_uplink(self):
        assert self.uplink.poll() is None, self.log.read_text()
        self.uplink.kill()
        self.uplink.wait()
        self.uplink = None

    def stop_uplink(self):
        """Requires a clean exit, which a sanitizer's report is not."""
        uplink, self.uplink = self.uplink, None
        uplink.terminate()
        assert uplink.wait(60) == 0, self.log.read_text()

    def wait_for_log(self, text):
        wait_until(lambda: text in self.log.read_text(), f"the uplink to say {text!r}")

    def ledgers(self):
        return sorted(self.agent.spool.glob("*.ledger"))

    def drain(self):
        """Waits until every ledger is delivered, which takes that their hosts have ended."""
        wait_until(lambda: self.uplink.poll() is not None or not self.ledgers(), "the spool to empty")
        assert not self.ledgers() and not list(self.agent.spool.glob("*.skipped")), self.log.read_text()


def figure(server, function, metric="alloc_bytes", select="", **parameters):
    """A function's total, or 0 if it has none."""
    rows = server.get("top", select=select, metric=metric, sort="total", limit=1000, **parameters)["rows"]
    return next((row["total"] for row in rows if row["name"] == function), 0)
