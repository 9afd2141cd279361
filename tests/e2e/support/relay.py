"""A loopback proxy between an uplink and a real server, which records pushes and can misbehave."""

import ssl
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from support.wire import messages, post


class Relay:
    """`fault(push)` decides each push's fate: None passes it on, LOSE_ACK passes it on and hangs up, and a status,
    a body and any pairs of headers answer in its place. `tls` is a pair of certificate and key files."""

    LOSE_ACK = object()

    def __init__(self, server, tls=None):
        self.server = server
        self.fault = lambda push: None
        self.pushes, self.results, self.authorizations = [], [], []
        self.listener = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.listener.relay = self
        self.listener.handle_error = lambda *_: None  # Uplinks are killed in mid-request.
        if tls:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(*tls)
            self.listener.socket = context.wrap_socket(self.listener.socket, server_side=True)
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.listener.server_port}"

    def __enter__(self):
        messages()
        threading.Thread(target=self.listener.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.listener.shutdown()
        self.listener.server_close()

    def answer(self, body, authorization):
        push = messages().Push.FromString(body)
        self.authorizations.append(authorization)
        fate = self.fault(push)
        if fate in (None, self.LOSE_ACK):
            response = post(self.server, body)
            self.results.append(response.status == 200 and messages().Ack.FromString(response.body).result)
            fate = None if fate else (response.status, response.body)
        self.pushes.append(push)
        return fate


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    wbufsize = -1

    def do_POST(self):
        assert self.path == "/api/v1/push"
        length = int(self.headers["Content-Length"])
        body = self.rfile.read(length)
        answer = None
        with suppress(OSError):
            answer = len(body) == length and self.server.relay.answer(body, self.headers["Authorization"])
        self.close_connection = not answer
        if answer:
            self.send_response(answer[0])
            for name, value in answer[2:]:
                self.send_header(name, value)
            self.send_header("Content-Length", str(len(answer[1])))
            self.end_headers()
            self.wfile.write(answer[1])

    def log_message(self, *_):
        pass
