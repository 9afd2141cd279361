"""Holds every answer that a test gets to what the OpenAPI document says of it."""

import functools
import json

import jsonschema

from support import ROOT


def merged(whole, part):
    return whole | {key: merged(whole[key], value) if key in whole else value for key, value in part.items()}


DOCUMENT = functools.reduce(merged, (json.loads(path.read_text()) for path in ROOT.glob("server/http/openapi/*.json")))
# Validation takes about a millisecond a row, so of a long list only this many items at each end are checked.
CHECKED_AT_EACH_END = 10


def resolve(node):
    """What a {"$ref": ...} points to, or any other node itself."""
    if "$ref" not in node:
        return node
    return functools.reduce(dict.__getitem__, node["$ref"].split("/")[1:], DOCUMENT)


def strict(schema):
    """An OpenAPI 3.0 schema as JSON Schema. Clients must bear with fields that it does not list; the tests do not."""
    out = dict(resolve(schema))
    if out.pop("nullable", False):
        out["type"] = [out["type"], "null"]
    if "properties" in out:
        out["properties"] = {name: strict(field) for name, field in out["properties"].items()}
        out.setdefault("additionalProperties", False)
    for keyword in ("items", "additionalProperties"):
        if isinstance(out.get(keyword), dict):
            out[keyword] = strict(out[keyword])
    return out


def shortened(value):
    if isinstance(value, dict):
        return {name: shortened(field) for name, field in value.items()}
    if isinstance(value, list):
        return [
            shortened(item) for item in value[:CHECKED_AT_EACH_END] + value[CHECKED_AT_EACH_END:][-CHECKED_AT_EACH_END:]
        ]
    return value


def check_answer(method, path, response):
    """A route or a method that the document lacks is left to test_openapi.py."""
    operation = DOCUMENT["paths"].get(path, {}).get(method.lower())
    if not operation:
        return
    where = f"{method} {path} answered {response.status} against server/http/openapi/"
    responses = operation["responses"]
    content = resolve(responses.get(str(response.status), responses["default"]))["content"]
    media_type = response.headers.get_content_type()
    assert media_type in content, f"{where}: {media_type} is not listed"
    if media_type.endswith("json"):
        validator = jsonschema.Draft4Validator(strict(content[media_type]["schema"]))
        faults = [f"{fault.json_path}: {fault.message}" for fault in validator.iter_errors(shortened(response.json()))]
        assert not faults, f"{where}: " + "; ".join(faults[:5])
