"""Requests as Pyroscope's clients make them."""

import base64
import gzip
import json

PUSH = "/push.v1.PusherService/Push"
BOUNDARY = "4f3c1d0a9b8e7f6a5d4c3b2a1f0e9d8c7b6a5f4e3d2c1b0a9f8e7d6c5b4a"
# What pyroscope-go says of its heap profiles.
SPAN_CONFIG = {
    "alloc_objects": {"units": "objects"},
    "alloc_space": {"units": "bytes"},
    "inuse_objects": {"units": "objects", "aggregation": "average"},
    "inuse_space": {"units": "bytes", "aggregation": "average"},
}


def packed(profile):
    return profile if isinstance(profile, bytes) else gzip.compress(profile.SerializeToString(), 1, mtime=0)


def form(**parts):
    heading = '--{0}\r\nContent-Disposition: form-data; name="{1}"; filename="{1}.pprof"\r\nContent-Type: a/b\r\n\r\n'
    body = b"".join(heading.format(BOUNDARY, name).encode() + content + b"\r\n" for name, content in parts.items())
    return body + f"--{BOUNDARY}--\r\n".encode()


def ingest(server, name, profile, span=None, previous=None, config=None, raw=False, expect=200, **parameters):
    """As pyroscope-go, or with `raw` as the Node client. `span` is in seconds."""
    if span:
        parameters |= {key: int(time) * (1 if raw else 10**9) for key, time in zip(("from_", "until"), span)}
    if raw:
        body, content_type = packed(profile), "application/octet-stream"
        parameters = {"format": "pprof"} | parameters
    else:
        parts = {"profile": packed(profile)} | ({"prev_profile": packed(previous)} if previous else {})
        body = form(**parts, **({"sample_type_config": json.dumps(config).encode()} if config else {}))
        content_type = f"multipart/form-data; boundary={BOUNDARY}"
        parameters = {"spyName": "gospy", "sampleRate": 100, "units": "", "aggregationType": ""} | parameters
    response = server.request("POST", "/ingest", body, {"Content-Type": content_type}, name=name, **parameters)
    assert response.status == expect, response.text
    return response


def field(number, content):
    length, varint = len(content), bytearray()
    while length >= 0x80:
        varint.append(length & 0x7F | 0x80)
        length >>= 7
    return bytes([number << 3 | 2, *varint, length]) + content


def push_body(series, encoding="proto"):
    """`series` are pairs of labels and a profile."""
    if encoding == "json":
        listed = [
            {
                "labels": [{"name": name, "value": value} for name, value in labels.items()],
                "samples": [{"rawProfile": base64.b64encode(packed(profile)).decode()}],
            }
            for labels, profile in series
        ]
        return json.dumps({"series": listed}).encode()
    return b"".join(
        field(
            1,
            b"".join(field(1, field(1, name.encode()) + field(2, value.encode())) for name, value in labels.items())
            + field(2, field(1, packed(profile))),
        )
        for labels, profile in series
    )


def push(server, *series, encoding="proto", compress=False, expect=200):
    """As Alloy."""
    body = push_body(series, encoding)
    headers = {"Content-Type": f"application/{encoding}", "Connect-Protocol-Version": "1"}
    if compress:
        body, headers = gzip.compress(body), headers | {"Content-Encoding": "gzip"}
    response = server.request("POST", PUSH, body, headers)
    assert response.status == expect, response.text
    return response


def since(earlier, later):
    """`later` with only the allocations since `earlier`, and its levels, as godeltaprof and Alloy make it."""

    def keyed(profile):
        addresses = {location.id: location.address for location in profile.location}
        for sample in profile.sample:
            yield (*(addresses[each] for each in sample.location_id), *(label.num for label in sample.label)), sample

    delta = type(later)()
    delta.CopyFrom(later)
    left = {}
    for key, sample in keyed(earlier):
        left[key] = [before + value for before, value in zip(left.get(key, (0, 0)), sample.value)]
    for key, sample in keyed(delta):
        for column in 0, 1:
            taken = min(left.get(key, (0, 0))[column], sample.value[column])
            sample.value[column] -= taken
            if taken:
                left[key][column] -= taken
    return delta
