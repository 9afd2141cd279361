"""The command line: help, errors, the client, and the tables of top, leaks, sizes, services and instances."""

import fcntl
import json
import os
import re
import socket
import struct
import subprocess
import termios
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from support import HEAPFLEET, cli, environment
from support.wire import Instance, Row

START = 1_700_000_000  # 2023-11-14 22:13:20 UTC
PARSE = Row("main@main.c:9;parse@parse.c:12;xmalloc@util.c:3", size=1024, count=3072)
RENDER = Row("main@main.c:10;render@render.c:80|render@render.c:88", size=65536, count=16)
ANSWER = {"select": "", "services": []}


@pytest.fixture(scope="module")
def shop(module_server):
    for version, host in [("1.0", "eu-1"), ("1.1", "eu-2")]:
        instance = Instance(module_server, "shop", version, start=START, host=host, exe="shop", tier="web")
        instance.push(allocated=[PARSE, RENDER], live=[RENDER], peak=[PARSE], final=True, gauges={"rss_bytes": 5 << 20})
    return module_server


def cells(text):
    return [re.split(r"  +", line.strip()) for line in text.splitlines()]


def error_of(done):
    """The one line of a command that failed."""
    assert (done.returncode, done.stdout) == (2, "")
    assert re.fullmatch(r"heapfleet: .+\n", done.stderr)
    return done.stderr


@contextmanager
def stand_in(status=200, body=json.dumps(ANSWER), **headers):
    """A server that gives one answer to everything. Yields its URL and the requests that it has had."""
    requests = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            requests.append(self)
            self.send_response(status)
            for name, value in headers.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body.encode())

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}", requests
        finally:
            server.shutdown()


def test_every_command_has_help_that_fits_a_terminal():
    overview = cli("--help").stdout
    commands = re.findall(r"^  ([a-z]+) ", overview, re.MULTILINE)
    assert {"serve", "top", "leaks", "compare", "sizes", "services", "instances"} <= set(commands)
    helps = [cli(command, "--help").stdout for command in commands]
    for command, text in zip(commands, helps):
        assert text.startswith(f"Usage: heapfleet {command} ") and "Example" in text
    assert [line for text in [overview, *helps] for line in text.splitlines() if len(line) > 80] == []
    assert cli("help", "top").stdout == cli("top", "-h").stdout == helps[commands.index("top")]
    assert cli(expect=2).stderr == overview


def test_the_version_is_the_servers(module_server):
    assert cli("--version").stdout == f"heapfleet {module_server.get('/healthz')['version']}\n"


@pytest.mark.parametrize(
    "arguments, cause",
    [
        (["tip"], "unknown command tip"),
        (["--json", "top"], "a command must come before --json"),
        (["top", "shop", "--metrik", "x"], "unknown option --metrik"),
        (["top", "-x"], "unknown option -x"),
        (["top", "--limit"], "--limit needs a value"),
        (["top", "--json=yes"], "--json takes no value"),
        (["top", "--limit", "1", "--limit=2"], "--limit is given more than once"),
        (["top", "--server", ""], "--server is empty"),
        (["top", "shop{a=1", "b=2}"], "unexpected argument b=2}"),
        (["top"], "HEAPFLEET_SERVER"),
        (["top", "--server", "http://127.0.0.1:1", "--data", "."], "not both"),
        (["top", "--server", "file:///nothing"], "not a URL"),
        (["top", "--server", "/"], "not a URL"),
        (["top", "--server", "http://127.0.0.1:port"], "not a URL"),
        (["\x1b[2J\n"], "\\x1b[2J\\x0a"),
    ],
)
def test_a_bad_command_line_gets_one_line(arguments, cause):
    assert cause in error_of(cli(*arguments, expect=2))


@pytest.mark.parametrize(
    "arguments, cause",
    [
        (["top", "shop{"], "selector"),
        (["top", "--metric", "bytes"], "live_bytes"),
        (["top", "shopp"], '"shop"'),
        (["sizes", 'shop{version="2"}'], '"1.1", "1.0"'),
        (["leaks", "shop"], "two readings"),
        (["sizes", "shop", "--function", "rendr"], '"rendr"'),
        (["top", "x" * 50_000], "too long"),
    ],
)
def test_the_servers_refusal_is_one_line(shop, arguments, cause):
    assert cause in error_of(shop.cli(*arguments, expect=2))


def test_an_empty_listing_is_explained_but_no_error(shop):
    done = shop.cli("instances", "shopp")
    assert done.stdout == "" and '"shopp"' in done.stderr
    assert "in that state" in shop.cli("instances", "shop", "--state", "running").stderr


def test_a_server_that_is_down_is_named_without_its_password():
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{unused.getsockname()[1]}"
        line = error_of(cli("top", "--server", f"http://me:secret@{address}", expect=2))
    assert f"cannot connect to http://me@{address}" in line and "secret" not in line


@pytest.mark.parametrize(
    "status, body, headers, cause",
    [
        (200, "<html>", {}, "does not answer as a heapfleet server"),
        (200, "{}", {}, "not heapfleet's"),
        (401, "", {}, "HEAPFLEET_TOKEN"),
        (502, "<html>", {}, "HTTP 502"),
        (301, "", {"Location": "/moved"}, "/moved"),
        (500, json.dumps({"detail": "two\nlines\x1b"}), {}, "two\\x0alines\\x1b"),
    ],
)
def test_a_strange_answer_gets_one_line(status, body, headers, cause):
    with stand_in(status, body, **headers) as (url, requests):
        assert cause in error_of(cli("services", "--server", url, expect=2))
    assert len(requests) == 1


def test_the_server_and_the_token_come_from_the_environment(tmp_path):
    token_file = tmp_path / "token"
    token_file.write_bytes(b"\xef\xbb\xbffrom-file\r\n\r\n")
    with stand_in() as (url, requests), stand_in() as (other, strays):
        cli("services", env=environment(HEAPFLEET_SERVER=url + "/under/", http_proxy=other))
        cli("services", "--server", url, env=environment(HEAPFLEET_SERVER=other, HEAPFLEET_TOKEN="plain"))
        cli("services", "--server", url.removeprefix("http://"), env=environment(HEAPFLEET_TOKEN_FILE=token_file))
        for variable, value in [("HEAPFLEET_TOKEN", "a\r\nb: c"), ("HEAPFLEET_TOKEN_FILE", tmp_path / "missing")]:
            assert variable in error_of(
                cli("services", "--server", url, env=environment(**{variable: value}), expect=2)
            )
    assert strays == []
    assert [(request.path, request.headers["Authorization"]) for request in requests] == [
        ("/under/api/v1/services", None),
        ("/api/v1/services", "Bearer plain"),
        ("/api/v1/services", "Bearer from-file"),
    ]


def test_a_data_directory_answers_with_no_server(server, tmp_path):
    Instance(server, "shop").push(allocated=[PARSE])
    assert "another heapfleet server is using" in error_of(cli("top", "--data", server.data, expect=2))
    server.stop()
    assert json.loads(cli("top", "--data", server.data, "--metric", "alloc_bytes", "--json").stdout)["total"] == 3 << 20
    assert "not a heapfleet data directory" in error_of(cli("top", "--data", tmp_path / "typo", expect=2))
    assert not (tmp_path / "typo").exists()


def test_commands_take_turns_at_a_data_directory(server):
    Instance(server, "shop").push(allocated=[PARSE])
    server.stop()
    with ThreadPoolExecutor() as pool:
        assert all(pool.map(lambda _: "shop" in cli("services", "--data", server.data).stdout, range(3)))


def test_json_is_the_apis_answer(shop):
    printed = shop.cli("top", "shop", "--json", "--metric", "alloc_bytes", "--to", START + 60).stdout
    assert json.loads(printed) == shop.get("top", select="shop", metric="alloc_bytes", to=START + 60)


def test_a_selector_too_long_for_a_proxy_still_works(shop):
    hosts = "|".join(f"eu-{number}" for number in range(1000))
    assert "2 instances" in shop.cli("top", f'shop{{host=~"{hosts}"}}').stdout


def test_output_that_cannot_be_written_is_an_error(shop):
    with open("/dev/full", "w") as full:
        command = [HEAPFLEET, "services", "--server", shop.url]
        done = subprocess.run(command, stdout=full, stderr=subprocess.PIPE, text=True, env=environment())
    assert done.returncode == 2 and "No space left" in done.stderr


def test_top_ranks_functions(shop):
    done = shop.cli("top", "shop", "--metric", "alloc_bytes", "--to", START + 60, "--limit", 2)
    assert done.stderr == ""
    assert done.stdout.splitlines() == [
        "shop: 2 instances, from 2023-11-14 22:13:20 UTC to 2023-11-14 22:14:20 UTC",
        "8.00 MiB allocated (exact)",
        "",
        "SHARE  OBJECTS      SELF     TOTAL  FUNCTION",
        "  75%     6144  6.00 MiB  6.00 MiB  parse",
        "  25%       32  2.00 MiB  2.00 MiB  render",
        "",
        "1 row left out; --limit shows more.",
    ]


@pytest.mark.parametrize(
    "options, row",
    [
        (["--sort", "total"], ["100%", "6176", "0 B", "8.00 MiB", "main"]),
        (["--by", "line"], ["75%", "6144", "6.00 MiB", "6.00 MiB", "parse", "parse.c:12"]),
        (["--wrappers", "off"], ["75%", "6144", "6.00 MiB", "6.00 MiB", "xmalloc"]),
        (["--more-wrappers", "pars?", "--more-wrappers", "render"], ["100%", "6176", "8.00 MiB", "8.00 MiB", "main"]),
    ],
)
def test_tops_options_change_its_first_row(shop, options, row):
    assert cells(shop.cli("top", "shop", "--metric", "alloc_bytes", *options).stdout)[4] == row


@pytest.mark.parametrize(
    "options, total",
    [
        ([], "2.00 MiB live (exact)"),
        (["--metric", "live_objects", "--at", "last"], "32 objects live in the instances' last states (exact)"),
        (["--metric", "peak_bytes"], "3.00 MiB at the peak of instance "),
    ],
)
def test_top_says_what_its_total_is(shop, options, total):
    assert shop.cli("top", "shop", *options).stdout.splitlines()[1].startswith(total)


def test_top_leaves_mere_callers_to_sort_total(shop):
    text = shop.cli("top", "shop").stdout
    assert "render" in text and "main" not in text and "--sort total" in text


def test_top_by_stack_lists_callers_and_no_function_as_inlined_into_itself(shop):
    assert cells(shop.cli("top", "shop", "--by", "stack").stdout)[3:] == [
        ["SHARE", "OBJECTS", "SELF", "FUNCTION"],
        ["100%", "32", "2.00 MiB", "render", "render.c:88"],
        ["main", "main.c:10"],
    ]


def test_a_sampled_answer_has_intervals_and_warnings(module_server):
    instance = Instance(module_server, "sampled", start=START, sample_bytes=512 << 10)
    instance.identity.warning = b"shadowed by another allocator"
    rows = [Row("main;0x1a2b", size=1024, count=10240)]
    instance.push(allocated=rows, live=rows, loss={"dropped_samples": 7})
    done = module_server.cli("top", "sampled", "--metric", "alloc_bytes")
    low, high = map(
        float, re.search(r"10.0 MiB allocated \(95% interval: (\S+) MiB to (\S+) MiB", done.stdout).groups()
    )
    assert 5 < low < 7 and 14 < high < 16  # A Poisson count of 20 gives 12.2 to 30.9.
    why = "small blocks that no sample showed"
    assert why not in done.stdout and why in module_server.cli("top", "sampled", "--metric", "alloc_objects").stdout
    for warning in ["7 samples could not", "100% of the bytes", "20 samples", "1 instance may have"]:
        assert warning in done.stderr
    assert f"{instance.id}: shadowed by another allocator" in module_server.cli("instances", "sampled").stderr


def test_leaks_names_the_rate_the_stack_and_the_time_left(module_server):
    gauges = {"memory_limit_bytes": 1000 << 20, "memory_used_bytes": 400 << 20}
    for version, blocks_per_second in [("1", 0), ("2", 1024)]:
        instance = Instance(module_server, "leaky", version, start=time.time() - 60)
        for age in range(10, 61, 10):
            leak = Row("main@main.c:3;keep\x1b@keep.c:7", size=1024, count=blocks_per_second * age, born=age / 2)
            instance.push(live=[leak], gauges=gauges)
    lines = cells(module_server.cli("leaks", "leaky").stdout)
    rate, _, held, instances, time_left, name = lines[4]
    assert (rate, held, instances, name) == ("1.00 MiB/s", "60.0 MiB", "1 of 2", "keep\\x1b")
    assert time_left.endswith(" min") and 8 < float(time_left.split()[0]) <= 10
    assert lines[6:] == [
        [f"keep\\x1b: in leaky 2; fastest on instance {instance.id}"],
        ["keep\\x1b", "keep.c:7"],
        ["main", "main.c:3"],
    ]
    assert "No leak suspects" in module_server.cli("leaks", 'leaky{version="1"}').stdout


def test_sizes_shows_classes_and_exact_sizes(shop):
    lines = cells(shop.cli("sizes", "shop").stdout)
    assert lines[1] == ["8.00 MiB allocated in 6176 objects"]
    assert lines[5:7] == [
        ["897", "1024", "6144", "6.00 MiB", "75%", "75%", "75%"],
        ["57345", "65536", "32", "2.00 MiB", "25%", "25%", "25%"],
    ]
    assert lines[10:12] == [["1024", "6.00 MiB", *3 * ["75%"]], ["65536", "2.00 MiB", *3 * ["25%"]]]
    assert "2.00 MiB allocated in 32 objects by render\n" in shop.cli("sizes", "shop", "--function", "render").stdout


def test_sizes_shows_a_base_beside_with_the_classes_of_both(server):
    Instance(server, version="1").push(allocated=[Row("main", 4096, 3), Row("main", 12288)])
    Instance(server, version="2").push(allocated=[Row("main", 4100, 3, usable=5120)])
    lines = cells(server.cli("sizes", '{version="2"}', "--base", '{version="1"}').stdout)
    assert lines[2] == ["12.0 KiB allocated in 3 objects; the allocator's rounding adds 25%"]
    assert lines[7:10] == [
        ["3585", "4096", "0", "0 B", "0%", "50%"],
        ["4097", "5120", "3", "12.0 KiB", "100%", "0%", "2.99 KiB"],
        ["10241", "12288", "0", "0 B", "0%", "50%"],
    ]


def test_labels_lists_those_of_instances_and_of_threads(server):
    Instance(server).push(allocated=[Row("main", 2048, labels=(("tenant", "acme"),))])
    lines = cells(server.cli("labels").stdout)
    assert ["host", "1", "host-1"] in lines and lines[-1] == ["tenant", "2.00 KiB", "acme"]


def test_services_lists_each_release(shop):
    times = ["2023-11-14 22:13:20 UTC", "2023-11-14 22:13:30 UTC"]
    assert sorted(cells(shop.cli("services", "shop").stdout)[1:]) == [
        ["shop", "1.0", "0", "1", *times],
        ["shop", "1.1", "0", "1", *times],
    ]


def test_instances_gives_ids_that_select(shop):
    (row,) = cells(shop.cli("instances", 'shop{host="eu-2"}').stdout)[1:]
    assert row[1:] == [
        "shop",
        "1.1",
        "eu-2",
        "1000",
        "exited",
        "10.0 s",
        "1.00 MiB",
        "3.00 MiB",
        "5.00 MiB",
        "tier=web",
    ]
    assert "1.00 MiB live" in shop.cli("top", f'{{instance="{row[0]}"}}').stdout


def test_names_cannot_steer_the_terminal(module_server):
    rows = [Row(("main", "evil\x1b]0;x\x07\u009b\u202e\n%n@a\rb.c:1"), size=100)]
    Instance(module_server, "odd", "\u202ev", start=time.time() - 20, note="\u202ex").push(allocated=rows, live=rows)
    assert (
        "evil\\x1b]0;x\\x07\\x9b\\u202e\\x0a%n  a\\x0db.c:1" in module_server.cli("top", "odd", "--by", "line").stdout
    )
    for command in (["top", "--by", "stack"], ["top", "--json"], ["services"], ["instances"]):
        assert module_server.cli(*command, "odd").stdout.replace("\n", "").isprintable()


def test_a_long_name_is_shortened_only_on_a_terminal(module_server):
    name = "begin_" + "long_" * 40 + "end"
    Instance(module_server, "long").push(live=[Row(name, size=100)], final=True)
    assert name in module_server.cli("top", "long").stdout
    ours, theirs = os.openpty()
    with open(ours, "rb", 0) as screen, open(theirs, "wb", 0) as terminal:
        fcntl.ioctl(terminal, termios.TIOCSWINSZ, struct.pack("4H", 24, 80, 0, 0))
        command = [HEAPFLEET, "top", "long", "--server", module_server.url]
        subprocess.run(command, stdout=terminal, env=environment(), check=True)
        row = [screen.readline() for _ in range(5)][-1].decode().rstrip()
    assert len(row) == 80 and re.search(r" begin_long_.*….*_long_end$", row)
