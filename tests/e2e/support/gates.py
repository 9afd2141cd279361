"""What the tests of reports and gates share: releases with known figures, and a relay that watches a poller."""

import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import parse_qsl, urlsplit

from support.wire import Instance, Row

REQUESTS = 1000  # In each push.
RENDER = "main@main.c:9;serve@serve.c:31;render_page@src/render.c:88"
PARSE = "main@main.c:9;serve@serve.c:30;parse_header@src/parse.c:12"
# Each stack makes one allocation of this size for each request.
USUAL = {RENDER: 4096, PARSE: 4096}
GROWN = {RENDER: 6144, PARSE: 4096}
# It means something to HTML, XML, Markdown, GitHub, printf and a terminal.
AWKWARD = "<img src=x onerror=alert(1)> a |b `c` ```d *e* [f](g) @h #1 &amp; ]]> \"%s' \\ \x1b[2J\n# i \u202e"
AWKWARD_SHOWN = AWKWARD.replace("\x1b", "\\x1b").replace("\n", "\\x0a").replace("\u202e", "\\u202e")


def release(server, service, version, sizes, count=3, requests=REQUESTS, **options):
    """Pushes `count` instances, exact unless `sample_bytes` is given, and returns the release's selector."""
    for number in range(count):
        instance = Instance(server, service, version, **({"host": f"{version}-{number}"} | options))
        for _ in range(2):
            rows = [Row(stack, size, requests) for stack, size in sizes.items()]
            instance.push(10, allocated=rows, work={"request": requests})
    return f'{service}{{version="{version}"}}'


def thin_release(server, service, version, sizes):
    """Too few samples to tell anything from."""
    return release(server, service, version, sizes, count=1, requests=100, sample_bytes=512 << 10)


class Relay(HTTPServer):
    """Passes requests on to a server, and keeps their parameters in `seen`.

    Before request number n it calls `steps[n]`, if there is one. If that gives (status, body), it is the answer; if it
    gives HANG_UP, there is none.
    """

    HANG_UP = object()

    def __init__(self, upstream, steps=()):
        super().__init__(("127.0.0.1", 0), RelayHandler)
        self.upstream, self.steps, self.seen = upstream, dict(steps), []
        self.url = f"http://127.0.0.1:{self.server_port}"

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    @property
    def looks(self):
        return [int(parameters["look"]) for parameters in self.seen]


class RelayHandler(BaseHTTPRequestHandler):
    def do_GET(self):
        relay = self.server
        form = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        relay.seen.append(dict(parse_qsl(form.decode() or urlsplit(self.path).query)))
        answer = relay.steps.get(len(relay.seen), lambda: None)()
        if answer is Relay.HANG_UP:
            return
        if not isinstance(answer, tuple):
            response = relay.upstream.request(self.command, self.path, form or None)
            answer = response.status, response.body
        self.send_response(answer[0])
        self.send_header("Content-Length", str(len(answer[1])))
        self.end_headers()
        self.wfile.write(answer[1])

    do_POST = do_GET

    def log_message(self, *_):
        pass
