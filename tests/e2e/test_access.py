"""Tokens, sessions, and what a web page can make a browser do."""

import base64
import hashlib
import hmac
import subprocess
import time
from urllib.parse import quote, urlencode

import pytest

from support import cli, environment
from support.access import TOKENS, bearer, locked, reload
from support.openapi import DOCUMENT
from support.uplink import Machine

OPEN = {"/healthz", "/dashboard.js", "/dashboard.css", "/sign-in", "/sign-out"}
PUSHING = {"/api/v1/push", "/api/v1/import", "/ingest", "/push.v1.PusherService/Push"}
ADMINISTERING = ("/api/v1/symbols", "backup", "delete")
HTML = {"Accept": "text/html"}


@pytest.fixture(scope="module")
def guarded(tmp_path_factory):
    with locked(tmp_path_factory.mktemp("guarded")) as server:
        yield server
    assert "5ecret" not in server.log.read_text()


def reads(server, headers):
    return server.request("GET", "services", headers=headers).status


def basic(credentials):
    return {"Authorization": "Basic " + base64.b64encode(credentials.encode()).decode()}


def sign_in(server, token, headers=None, **parameters):
    return server.request("POST", "/sign-in", urlencode({"token": token}), headers, **parameters)


def session_of(server, token):
    return {"Cookie": sign_in(server, token).headers["Set-Cookie"].partition(";")[0]}


def test_each_route_takes_its_own_role_and_the_admin_and_no_other(guarded):
    callers = {role: bearer(token) for role, token in TOKENS.items()}
    callers |= {"nobody": {}, "stranger": bearer("x-5ecret"), "browser": session_of(guarded, TOKENS["admin"])}
    for path, methods in DOCUMENT["paths"].items():
        for method in methods:
            if path in OPEN:
                expected = {}
            elif path in PUSHING:
                expected = {"nobody": 401, "stranger": 401, "browser": 401, "read": 403}
            elif method == "delete" or path.endswith(ADMINISTERING):
                expected = {"nobody": 401, "stranger": 401, "browser": 401, "read": 403, "push": 403}
            else:
                expected = {"nobody": 401, "stranger": 401, "push": 403}
            answers = {name: guarded.request(method.upper(), path, None, each, no=1) for name, each in callers.items()}
            refused = {name: answer.status for name, answer in answers.items() if answer.status in (401, 403)}
            assert refused == expected, (method, path)
            for answer in answers.values():
                assert ("WWW-Authenticate" in answer.headers) == (answer.status == 401)
                assert b"5ecret" not in answer.body


def test_only_the_whole_token_counts_as_a_bearer_or_as_a_password(guarded):
    token = TOKENS["read"]
    for headers in {"Authorization": f"bEARER   {token} "}, basic(f"anyone:{token}"), basic(f":{token}"):
        assert reads(guarded, headers) == 200
    wrong = [bearer(token[:-1]), bearer(token + "="), bearer(token.upper()), bearer(""), basic(":"), basic("r-5ecret")]
    for headers in wrong + [
        {"Authorization": text} for text in (token, "Basic", "Basic =", "Basic ====", "Basic \xff")
    ]:
        assert reads(guarded, headers) == 401
    assert guarded.request("GET", "services", token=token).status == 401


@pytest.mark.parametrize("role, said", [("push", "nobody can read"), ("admin", "only an admin token can read")])
def test_one_token_file_locks_every_route(tmp_path, role, said):
    with locked(tmp_path, roles=[role]) as server:
        assert "no --read-token-file" in server.problem("services", 401)
        assert server.request("POST", "symbols", b"x").status == server.request("POST", "push", b"x").status == 401
        assert reads(server, bearer(TOKENS[role])) == (200 if role == "admin" else 403)
        assert said in server.log.read_text()


def test_sighup_takes_files_as_people_save_them_and_keeps_the_tokens_of_a_bad_one(tmp_path):
    with locked(tmp_path) as server:
        session = session_of(server, TOKENS["read"])
        text = "\ufeff# Rotated in März\r\n\r\n  {0}-a \t\r\n#{0}-off\r\n{0}-b # the bots"
        for name, newline in ("utf-8", "\n"), ("utf-16-le", "\r\n"), ("utf-16-be", "\r"), ("UTF8", "\r\n"):
            (tmp_path / "read").write_bytes(text.format(name).replace("\r\n", newline).encode(name))
            assert "reloaded 2 read tokens" in reload(server, "push token")
            tried = [f"{name}-a", f"{name}-b", f"#{name}-off", f"{name}-off", TOKENS["read"]]
            assert [reads(server, bearer(token)) for token in tried] == [200, 200, 401, 401, 401]
        assert reads(server, session) == 401
        for content, cause in [
            (b"", "holds no token"),
            (b"new\nBearer 5ecret\n", "line 2 of"),
            (b"5ecret\0", "not a text file"),
            (b"5ecret\n" * 101, "more than 100 tokens"),
            (b"5ecret" * 171, "over 1024 characters"),
            (b"\n" * 300_000, "larger than 256 KiB"),
        ]:
            (tmp_path / "read").write_bytes(content)
            said = reload(server, "reloaded 1 push token")
            assert "keeping the old read tokens" in said and cause in said and "5ecret" not in said
            assert [reads(server, bearer(token)) for token in ("UTF8-a", "new")] == [200, 401]


def test_a_bad_token_file_or_name_stops_the_start(tmp_path):
    for option, value, cause in [
        ("--push-token-file", "/dev/null", "holds no token"),
        ("--read-token-file", tmp_path / "missing", "No such file"),
        ("--admin-token-file", tmp_path, "Is a directory"),
        ("--allow-host", "https://heap.example", "whole names"),
        ("--client-timeout", "0s", "1s to 60s"),
    ]:
        said = cli("serve", "--data", tmp_path / "data", "--listen", "127.0.0.1:0", option, value, expect=2).stderr
        assert option in said and cause in said
    assert not (tmp_path / "data").exists()


def test_commands_send_a_token_and_say_what_to_do_when_it_is_refused(guarded, tmp_path):
    files = guarded.data.parent
    folded = tmp_path / "heap.folded"
    folded.write_text("main;parse 700\n" * 100_000)
    importing = "import", "--service", "cli", "--metric", "alloc_bytes", folded
    assert "none was sent; set HEAPFLEET_TOKEN" in guarded.cli(*importing, expect=2).stderr
    said = guarded.cli(*importing, "--token-file", files / "read", expect=2).stderr
    assert "403" in said and "needs a push or admin token, and that is a read token" in said
    stale = environment(HEAPFLEET_TOKEN="x-5ecret")
    said = guarded.cli("symbols", "upload", "/bin/true", expect=2, env=stale).stderr
    assert "401" in said and "HEAPFLEET_TOKEN is current" in said and "5ecret" not in said
    guarded.cli(*importing, "--token-file", files / "push", env=stale)
    assert "parse" in guarded.cli("top", "cli", "--metric", "alloc_bytes", "--token-file", files / "read").stdout

    def pprof(password):
        url = f"http://me:{quote(password, safe='')}@127.0.0.1:{guarded.port}/api/v1/export?select=cli&format=pprof"
        command = ["go", "tool", "pprof", "-top", "-symbolize=none", "-sample_index=alloc_space", url]
        return subprocess.run(command, env=environment(PPROF_TMPDIR=tmp_path), capture_output=True, text=True)

    assert "parse" in pprof(TOKENS["read"]).stdout
    assert "needs a read or admin token" in pprof("wrong").stderr


def test_the_uplink_keeps_its_data_until_its_token_file_is_right(guarded, agent, tmp_path):
    token = tmp_path / "token"
    token.write_text("x-5ecret")
    with Machine(agent, guarded) as machine:
        machine.host("churn 1 777").end()
        machine.start_uplink(token_file=token)
        machine.wait_for_log("HTTP 401: this needs a push or admin token, and the server does not know")
        token.write_text(TOKENS["read"])
        machine.wait_for_log("that is a read token; give HEAPFLEET_TOKEN_FILE a token that may")
        token.write_text(f"# The newest first\n{TOKENS['push']}\nx-5ecret\n")
        machine.drain()
    assert "5ecret" not in machine.log.read_text()
    top = guarded.request("GET", "top", None, bearer(TOKENS["read"]), select="app", metric="alloc_bytes").json()
    assert {row["name"]: row["total"] for row in top["rows"]}["churn_blocks"] == 777


def test_a_session_is_a_guarded_cookie_that_expires_and_cannot_be_forged(guarded):
    cookie, *attributes = sign_in(guarded, f" {TOKENS['read']} ").headers["Set-Cookie"].split("; ")
    assert set(attributes) == {"HttpOnly", "SameSite=Lax", "Max-Age=604800"} and "5ecret" not in cookie
    proxied = {"Origin": "https://heap.example", "Sec-Fetch-Site": "same-origin"}
    assert sign_in(guarded, TOKENS["read"], proxied).headers["Set-Cookie"].endswith("; Secure")

    def made(role, end):
        key = hashlib.sha256(TOKENS[role].encode()).digest()
        return f"heapfleet_{guarded.port}={end}.{hmac.new(key, b'%d' % end, 'sha256').hexdigest()}"

    now = int(time.time())
    tried = [cookie, made("read", now + 999), made("read", now - 1), made("push", now + 999), cookie[:-1]]
    tried.append(cookie.replace("=", "=1"))
    assert [reads(guarded, {"Cookie": f"a=b; {each}"}) for each in tried] == [200, 200, 401, 401, 401, 401]
    for token, status in ("x-5ecret", 401), ("", 401), (TOKENS["push"], 403):
        refusal = sign_in(guarded, token)
        assert (refusal.status, refusal.headers["Set-Cookie"]) == (status, None) and "5ecret" not in refusal.text
    assert guarded.request("GET", "/sign-in", token=TOKENS["read"]).status == 400
    assert "Set-Cookie" not in guarded.request("GET", "/sign-out", headers={"Cookie": cookie}).headers


def test_signing_in_leads_only_to_the_servers_own_routes(guarded):
    for given, expected in [
        ("compare?base=a%7B%7D&head=b", "./compare?base=a%7B%7D&head=b"),
        ("compare?a\r\nb: c", "./compare?a%0D%0Ab:%20c"),
        *((other, "./") for other in ("//other.example", "https://other.example", "../other", "\\other")),
    ]:
        assert sign_in(guarded, TOKENS["read"], next=given).headers["Location"] == expected
    page = guarded.request("GET", "/compare", headers=HTML, base='"><b>')
    assert page.status == 401 and 'action="sign-in?next=compare%3Fbase%3D%2522%253E%253Cb%253E"' in page.text


def test_without_tokens_other_sites_can_only_link(tmp_path):
    def fetch(site, destination="empty"):
        return {"Sec-Fetch-Site": site, "Sec-Fetch-Dest": destination}

    with locked(tmp_path, "--allow-host", "Heap.example,b.example:8443", roles=[]) as server:
        own = f"127.0.0.1:{server.port}"
        allowed = [fetch("same-origin"), fetch("none", "document"), fetch("cross-site", "document")]
        allowed += [{"Origin": origin} for origin in (f"http://{own}", "https://heap.example")]
        allowed += [{"Host": host} for host in ("LOCALHOST:1", "[::1]:1", "a.localhost", "heap.example.", "b.example")]
        refused = [fetch("cross-site", kind) for kind in ("empty", "script", "iframe")] + [fetch("same-site")]
        refused += [{"Origin": origin} for origin in ("null", "http://127.0.0.1:1", f"http://{own}.other.example")]
        refused += [{"Host": f"{name}.example"} for name in ("other", "localhost", "127.0.0.1", "a.heap")]
        assert [headers for headers in allowed if reads(server, headers) != 200] == []
        assert [headers for headers in refused if reads(server, headers) != 403] == []
        for headers in {"Origin": f"http://{own}"}, fetch("cross-site", "document"), {"Host": "other.example"}:
            for path in PUSHING | {"symbols"}:
                assert server.request("POST", path, b"x", headers).status == 403
        assert "--allow-host" in server.request("GET", "/", headers={"Host": "other.example"}).text
        assert "no tokens" in reload(server, "to reload")


def test_agents_may_call_a_remote_server_by_any_name(tmp_path, guarded):
    named = {"Host": "other.example"}
    assert reads(guarded, named | bearer(TOKENS["read"])) == 200
    with locked(tmp_path, "--allow-remote", roles=[]) as server:
        assert server.request("POST", "push", b"x", named).status == 400
        assert server.request("GET", "/healthz", headers=named).status == 200
        assert reads(server, named) == 403
