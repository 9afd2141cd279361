"""Files sent to POST /api/v1/import, and what became of them."""

import itertools

from support import ROOT

SERVICES = (f"imported{number}" for number in itertools.count())


def seed(name):
    return (ROOT / "tests/fuzz/corpus" / name).read_bytes()


class Imports:
    """One new service on `server`."""

    def __init__(self, server):
        self.server, self.name = server, next(SERVICES)

    def send(self, content, headers=None, **parameters):
        body = content.encode() if isinstance(content, str) else content
        return self.server.request("POST", "import", body, headers, **({"service": self.name} | parameters))

    def post(self, content, **parameters):
        response = self.send(content, **parameters)
        assert response.status == 200, response.text
        return response.json()

    def cli(self, *arguments, **options):
        return self.server.cli("import", "--service", self.name, *arguments, **options)

    def get(self, path, **parameters):
        return self.server.get(path, **({"select": self.name} | parameters))

    def total(self, metric="live_bytes", **parameters):
        return self.get("top", metric=metric, limit=1, **parameters)["total"]

    def own(self, metric="live_bytes", **parameters):
        """What each function, line or stack has itself."""
        rows = self.get("top", metric=metric, limit=1000, **parameters)["rows"]
        return {row["name"]: row["self"] for row in rows if row["self"]}

    def compare(self, **parameters):
        """Version 1 with version 2."""
        base, head = (f'{self.name}{{version="{version}"}}' for version in "12")
        return self.server.get("compare", base=base, head=head, **parameters)
