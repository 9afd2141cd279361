"""The OpenAPI document is valid, and in step with the routes. support/openapi.py checks each test's answers."""

import json
import re
from email.message import Message
from pathlib import Path

import jsonschema
import pytest

from support import ROOT
from support.openapi import DOCUMENT, check_answer, resolve
from support.server import Response

OFFICIAL_SCHEMA = Path("/usr/share/openapi-specification/schemas/v3.0/schema.json")
PATHS = DOCUMENT["paths"]
GETS = [path for path in PATHS if "get" in PATHS[path]]


def references(node):
    if isinstance(node, dict) and "$ref" in node:
        yield node["$ref"]
    elif isinstance(node, (dict, list)):
        for child in node.values() if isinstance(node, dict) else node:
            yield from references(child)


def test_the_served_document_is_valid_openapi(module_server):
    served = module_server.get("/openapi.json")
    assert served == DOCUMENT
    jsonschema.validate(served, json.loads(OFFICIAL_SCHEMA.read_text()))
    ids = [operation["operationId"] for item in PATHS.values() for operation in item.values()]
    assert len(ids) == len(set(ids))


def test_each_reference_has_a_component_and_each_component_a_use():
    components = {f"#/components/{kind}/{name}" for kind, named in DOCUMENT["components"].items() for name in named}
    schemes = {f"#/components/securitySchemes/{name}" for choice in DOCUMENT["security"] for name in choice}
    assert set(references(DOCUMENT)) | schemes == components


def test_it_lists_exactly_the_route_table():
    http = ROOT / "server/http"
    sources = "".join(path.read_text() for path in http.glob("routes/*.c"))
    path_of = dict(re.findall(r'const hf_route (\w+) = \{\s*"([^"]+)"', sources))
    routed = {path_of[name] for name in re.findall(r"X\((hf_route_\w+)\)", (http / "routes.c").read_text())}
    assert set(PATHS) == routed | {"/api/v1/push"}


@pytest.mark.parametrize("path", PATHS)
def test_it_lists_the_methods_that_a_route_takes(module_server, path):
    allowed = set(module_server.request("PUT", path).headers["Allow"].split(", "))
    assert {method.upper() for method in PATHS[path]} == allowed - {"HEAD"}


@pytest.mark.parametrize("path", GETS)
def test_it_lists_the_parameters_that_a_route_takes(module_server, path):
    taken = set(module_server.problem(path, no_such="1").partition("this route takes ")[2].split(", ")) - {"none"}
    assert {resolve(parameter)["name"] for parameter in PATHS[path]["get"].get("parameters", [])} == taken


@pytest.mark.parametrize(
    "status, media_type, body, complaint",
    [
        (200, "application/json", {"status": "ok"}, "'version' is a required property"),
        (200, "application/json", {"status": "ok", "version": None}, "None is not of type 'string'"),
        (200, "application/json", {"status": "ok", "version": "1", "extra": 1}, "'extra' was unexpected"),
        (200, "text/plain", "ok", "text/plain is not listed"),
        (500, "application/json", {"status": "ok", "version": "1"}, "application/json is not listed"),
    ],
)
def test_the_harness_refuses_an_answer_that_departs_from_it(status, media_type, body, complaint):
    headers = Message()
    headers["Content-Type"] = media_type
    with pytest.raises(AssertionError, match=complaint):
        check_answer("GET", "/healthz", Response(status, headers, json.dumps(body).encode()))
