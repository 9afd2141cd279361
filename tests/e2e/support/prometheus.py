"""Reading /metrics."""

import json
import re

SAMPLE = re.compile(r"(\w+)(?:\{(.*)\})? (\S+)")
LABEL = re.compile(r'\w+=("(?:[^"\\]|\\.)*")')


def scrape(server):
    """Values by name or, where there are labels, by (name, *their values)."""
    response = server.request("GET", "/metrics")
    assert response.status == 200, response.text
    values = {}
    for line in response.text.split("\n"):
        if line and not line.startswith("#"):
            name, labels, value = SAMPLE.fullmatch(line).groups()
            key = (name, *(json.loads(text, strict=False) for text in LABEL.findall(labels))) if labels else name
            assert key not in values
            values[key] = float(value)
    return values
