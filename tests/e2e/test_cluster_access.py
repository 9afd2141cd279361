"""Signing in to NATS, TLS, and what a server says when NATS will not do."""

import base64
import binascii
import hashlib
import json
import re
import socket
import subprocess
from contextlib import suppress
from itertools import count
from select import select
from socketserver import ThreadingTCPServer
from threading import Thread
from types import SimpleNamespace

import pytest
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from support import cli, free_port, wait_until
from support.access import certify
from support.cluster import Cluster, Nats, wait_until_healthy
from support.wire import Instance, Row

SECRET = "pa55-w0rd"


def refusal(directory, urls, *arguments):
    command = "serve", "--data", directory / "refused", "--listen", "127.0.0.1:0", "--nats", urls, *arguments
    said = cli(*command, expect=2).stderr
    assert SECRET not in said
    return said


def check_works(cluster):
    (server,) = cluster.servers
    Instance(server).push(allocated=[Row("main", 7)])
    assert server.get("top", metric="alloc_bytes")["total"] == 7
    assert SECRET not in server.log.read_text()


@pytest.mark.parametrize(
    "setting, options",
    [("user: fleet, password", ["--nats-user=fleet", "--nats-password-file"]), ("token", ["--nats-token-file"])],
)
def test_a_password_or_a_token(tmp_path, setting, options):
    (tmp_path / "right").write_text(SECRET + "\n")
    (tmp_path / "wrong").write_text(SECRET + "x\n")
    settings = f'authorization {{{setting}: "{SECRET}"}}'
    with Cluster(tmp_path, "0-63", settings=settings, arguments=[*options, tmp_path / "right"]) as cluster:
        check_works(cluster)
        assert "refuses the credentials" in refusal(tmp_path, cluster.nats.urls, *options, tmp_path / "wrong")
        assert "refuses the credentials" in refusal(tmp_path, cluster.nats.urls)

        (server,), (node,) = cluster.servers, cluster.nats.nodes
        node.kill()
        node.settings = settings.replace(SECRET, "another")
        node.start()
        assert server.process.wait(60) == 2
        assert "NATS has shut this server out: it refuses the credentials" in server.log.read_text()
        server.kill()


class Key:
    """An NKey: Ed25519, written in base 32 between a letter for its role and a checksum."""

    def __init__(self, role):
        self.role, self.private = (ord(role) - ord("A")) << 3, Ed25519PrivateKey.generate()
        public = self.private.public_key().public_bytes(serialization.Encoding.Raw, serialization.PublicFormat.Raw)
        self.public = self.spell(bytes([self.role]) + public)

    @staticmethod
    def spell(data):
        return base64.b32encode(data + binascii.crc_hqx(data, 0).to_bytes(2, "little")).decode().rstrip("=")

    def creds(self, token):
        raw = serialization.Encoding.Raw, serialization.PrivateFormat.Raw, serialization.NoEncryption()
        seed = self.spell(bytes([18 << 3 | self.role >> 5, (self.role & 31) << 3]) + self.private.private_bytes(*raw))
        parts = {"NATS USER JWT": token, "USER NKEY SEED": seed}
        return "".join(f"-----BEGIN {name}-----\n{text}\n------END {name}------\n\n" for name, text in parts.items())

    def vouch(self, subject, kind, **claims):
        def part(data):
            return base64.urlsafe_b64encode(data).rstrip(b"=")

        payload = {"iss": self.public, "sub": subject.public, "iat": 1, "nats": {"type": kind, "version": 2} | claims}
        payload["jti"] = hashlib.sha256(repr(payload).encode()).hexdigest()
        signed = b".".join(part(json.dumps(each).encode()) for each in ({"typ": "JWT", "alg": "ed25519-nkey"}, payload))
        return (signed + b"." + part(self.private.sign(signed))).decode()


class Doorway(ThreadingTCPServer):
    """Relays to a node, but swaps the challenge of every other connection for one whose signature begins with zero."""

    daemon_threads = True

    def __init__(self, node, key):
        super().__init__(("127.0.0.1", 0), None)
        self.node, self.url, self.connections = node, f"127.0.0.1:{self.server_address[1]}", count()
        self.challenge = next(text for text in (b"%d" % i for i in count()) if key.private.sign(text)[0] == 0)

    def __enter__(self):
        Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def finish_request(self, client, _):
        with suppress(OSError), socket.create_connection((self.node.host, self.node.port)) as node:
            with node.makefile("rb", 0) as lines:
                greeting = lines.readline()
            if next(self.connections) % 2 == 0:
                greeting = re.sub(rb'(?<="nonce":")[^"]+', self.challenge, greeting)
            client.sendall(greeting)
            while data := (source := select([client, node], [], [])[0][0]).recv(1 << 16):
                (node if source is client else client).sendall(data)


def test_a_creds_file(tmp_path):
    operator, system, account, user = map(Key, "OAAU")
    unlimited = dict.fromkeys(["subs", "data", "payload"], -1)
    limits = unlimited | dict.fromkeys(["conn", "mem_storage", "disk_storage", "streams"], -1)
    accounts = {
        system.public: operator.vouch(system, "account"),
        account.public: operator.vouch(account, "account", limits=limits),
    }
    settings = f'operator: "{operator.vouch(operator, "operator")}"\nsystem_account: {system.public}\n'
    settings += f"resolver: MEMORY\nresolver_preload: {json.dumps(accounts)}"
    right = user.creds(account.vouch(user, "user", **unlimited))
    files = {
        "right": "\ufeff" + right.replace("\n", " \r\n\r\n"),
        "wrong": Key("U").creds(account.vouch(user, "user", **unlimited)),
        "cut": right[: right.index("-----BEGIN USER")],
        "damaged": re.sub(r"(?m)^(SU\w{9})(\w)", lambda found: found[1] + "AB"[found[2] == "A"], right),
    }
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    with Cluster(tmp_path, settings=settings, arguments=["--nats-creds", tmp_path / "right"]) as cluster:
        with Doorway(cluster.nats.nodes[0], user) as doorway, socket.socket() as dead:
            dead.bind(("127.0.0.1", 0))
            server = cluster.add(nodes=[doorway, SimpleNamespace(url=f"127.0.0.1:{dead.getsockname()[1]}")])
            wait_until_healthy(server)
            check_works(cluster)
            doorway.node.kill()
            doorway.node.start()
            wait_until(lambda: "connected to NATS again" in server.log.read_text(), "the server to sign in again")
            assert "NATS says" not in server.log.read_text()
            server.stop()
        for name, said in ("wrong", "refuses the credentials"), ("cut", "no user's seed"), ("damaged", "is damaged"):
            assert said in refusal(tmp_path, cluster.nats.urls, "--nats-creds", tmp_path / name)


def test_tls_in_both_directions(tmp_path):
    authority, stranger = (certify(tmp_path, name)[0] for name in ("authority", "stranger"))
    node, client = (certify(tmp_path, name, "authority") for name in ("node", "client"))
    settings = f'tls {{cert_file: "{node[0]}", key_file: "{node[1]}", ca_file: "{authority}", verify: true}}'
    shown = "--nats-cert", client[0], "--nats-key", client[1]
    with Cluster(tmp_path, "0-63", settings=settings, arguments=["--nats-ca", authority, *shown]) as cluster:
        check_works(cluster)
        urls = cluster.nats.urls
        assert "TLS failed" in refusal(tmp_path, urls, "--nats-ca", stranger, *shown)
        assert "TLS failed" in refusal(tmp_path, urls.replace("nats:", "tls:"), *shown)
        assert "TLS failed" in refusal(tmp_path, urls.replace("127.0.0.1", "localhost"), "--nats-ca", authority, *shown)
        assert "cannot connect to NATS" in refusal(tmp_path, urls, "--nats-ca", authority)


def test_a_nats_that_will_not_do(tmp_path):
    authority, _ = certify(tmp_path, "authority")
    with Nats(tmp_path) as nats:
        assert "does not offer TLS" in refusal(tmp_path, nats.urls, "--nats-ca", authority)
        assert "replicas" in refusal(tmp_path, nats.urls, "--nats-replicas=3")
        nats.nodes[0].request("$JS.API.STREAM.CREATE.taken-3", b'{"name": "taken-3"}')
        assert "taken-3 is not one that heapfleet made" in refusal(tmp_path, nats.urls, "--nats-name=taken")
        assert "insufficient" in refusal(tmp_path, nats.urls, "--nats-max-disk=4000TiB")
    assert "no server answers" in refusal(tmp_path, nats.urls.replace("//", f"//fleet:{SECRET}@"))

    port, log = free_port(), tmp_path / "plain.log"
    with subprocess.Popen(["nats-server", "--addr=127.0.0.1", f"--port={port}", f"--log={log}"]) as plain:
        try:
            wait_until(lambda: log.exists() and "Server is ready" in log.read_text(), "NATS to listen")
            assert "has no JetStream" in refusal(tmp_path, f"127.0.0.1:{port}")
        finally:
            plain.kill()
