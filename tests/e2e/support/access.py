"""Servers with tokens and certificates."""

import signal
import subprocess

from support import wait_until
from support.server import Server

TOKENS = {role: f"{role[0]}-5ecret:+/=" for role in ("push", "read", "admin")}


def bearer(token):
    return {"Authorization": f"Bearer {token}"}


def token_options(directory, roles=TOKENS):
    """Writes `directory`/ROLE for each, and gives the options that name them."""
    for role in roles:
        (directory / role).write_text(TOKENS[role] + "\n")
    return [f"--{role}-token-file={directory / role}" for role in roles]


def locked(directory, *arguments, roles=TOKENS):
    return Server(directory, *token_options(directory, roles), *arguments)


def reload(server, last_words):
    """Sends SIGHUP, and gives what the server then says, up to `last_words`."""
    before = len(server.log.read_text())
    server.process.send_signal(signal.SIGHUP)
    wait_until(lambda: last_words in server.log.read_text()[before:], f"the server to say {last_words!r}")
    return server.log.read_text()[before:]


def certify(directory, name, authority=None):
    """Makes NAME.pem and NAME.key for 127.0.0.1, signed by itself or by the certificate named `authority`."""
    request = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -addext subjectAltName=IP:127.0.0.1"
    signer = f"-CA {authority}.pem -CAkey {authority}.key" if authority else ""
    command = f"{request} -subj /CN={name} -keyout {name}.key -out {name}.pem {signer}"
    subprocess.run(command.split(), cwd=directory, check=True, capture_output=True)
    return directory / f"{name}.pem", directory / f"{name}.key"
