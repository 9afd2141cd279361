"""The files of deploy/, run as nearly as a machine without a container engine can. test_packages.py has the units."""

import http.client
import json
import os
import re
import shutil
import signal
import ssl
import subprocess
from contextlib import ExitStack, closing
from pathlib import Path
from urllib.parse import urlencode, urljoin
from urllib.request import Request, urlopen

import pytest
import yaml

from support import HEAPFLEET, PROBE, ROOT, UPLINK, cli, environment, free_port, wait_until
from support.access import TOKENS, bearer, certify, locked
from support.builds import tool
from support.hosts import Daemon
from support.ledgers import needs_namespace, needs_root
from support.server import Server
from support.uplink import SCRIPTED_HOST, Host

pytestmark = pytest.mark.probe_only

DEPLOY = ROOT / "deploy"


def profile(agent, url, **variables):
    """Sends a run that holds 7,000 bytes."""
    env = agent.env(url, preload=False, service="app", **variables)
    assert cli("run", "--exact", "--", SCRIPTED_HOST, "hold 7 1000", "exit 0", env=env).stderr == ""


def held(url, **variables):
    arguments = "top", "--server", url, "--json", "--metric=alloc_bytes"
    answer = json.loads(cli(*arguments, env=environment(**variables), expect=None).stdout or '{"rows": []}')
    return {row["name"]: row["self"] for row in answer["rows"]}.get("hold_blocks")


def reported_partitions(urls, token):
    """By list, as the manual's query and the example alert take one of each set of replicas."""
    pages = (urlopen(Request(f"{url}/metrics", headers={"Authorization": f"Bearer {token}"})).read() for url in urls)
    found = re.findall(r'reported_partitions\{partitions="(.*)"\} (\d+)', b"".join(pages).decode())
    return {partitions: int(count) for partitions, count in found}


class Proxy(Daemon):
    """deploy/nginx/heapfleet.conf, with only its addresses and its certificate changed."""

    def __init__(self, directory, server):
        super().__init__(directory)
        self.certificate, key = certify(directory, "ops")
        self.url = f"https://127.0.0.1:{self.port}/heapfleet"
        self.site = f"ops.example.com:{self.port}"
        example = (DEPLOY / "nginx/heapfleet.conf").read_text()
        for old, new in {
            "127.0.0.1:7470": f"127.0.0.1:{server.port}",
            "listen 443": f"listen 127.0.0.1:{self.port}",
            "/etc/ssl/ops.pem": self.certificate,
            "/etc/ssl/private/ops.key": key,
        }.items():
            example = example.replace(old, str(new))
        paths = "".join(f"{kind}_temp_path {kind};" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
        (directory / "nginx.conf").write_text(
            f"daemon off; master_process off; pid pid; events {{}} http {{ access_log off; {paths}\n{example} }}"
        )

    def command(self):
        return ["nginx", "-p", self.directory, "-c", "nginx.conf", "-e", "stderr"]

    def browse(self, path, method="GET", body=None, **headers):
        context = ssl.create_default_context(cafile=self.certificate)
        with closing(http.client.HTTPSConnection("127.0.0.1", self.port, context=context, timeout=60)) as connection:
            connection.request(method, path, body, {"Host": self.site, "Accept": "text/html,*/*"} | headers)
            answer = connection.getresponse()
            answer.text = answer.read().decode()
        return answer


def test_nginx_serves_agents_and_the_dashboard_under_a_sub_path(tmp_path, agent):
    with locked(tmp_path) as server, Proxy(tmp_path / "nginx", server) as proxy:
        profile(agent, proxy.url, token=TOKENS["push"], ca_file=proxy.certificate)
        assert held(proxy.url, HEAPFLEET_TOKEN=TOKENS["read"], HEAPFLEET_CA_FILE=proxy.certificate) == 7000
        # Past nginx's own limit of 1 MiB, it is still the server that answers.
        refused = proxy.browse("/heapfleet/api/v1/import", "POST", b"x" * (2 << 20), **bearer(TOKENS["push"]))
        assert refused.status == 400 and refused.headers["Content-Type"] == "application/problem+json"

        assert proxy.browse("/heapfleet").headers["Location"].endswith("/heapfleet/")
        sign_in = urljoin("/heapfleet/", proxy.browse("/heapfleet/").headers["Location"])
        form = urlencode({"token": TOKENS["read"]})
        kind = {"Content-Type": "application/x-www-form-urlencoded"}
        assert proxy.browse(sign_in, "POST", form, Origin="https://other.example.com", **kind).status == 403
        signed = proxy.browse(sign_in, "POST", form, Origin=f"https://{proxy.site}", **kind)
        assert urljoin(sign_in, signed.headers["Location"]) == "/heapfleet/"
        assert "; Secure" in signed.headers["Set-Cookie"]

        cookie = signed.headers["Set-Cookie"].partition(";")[0]
        assets = re.findall(r'(?:href|src)="([^"]*dashboard\.[^"]*)"', proxy.browse("/heapfleet/", Cookie=cookie).text)
        answers = [proxy.browse(urljoin("/heapfleet/", asset), Origin=f"https://{proxy.site}") for asset in assets]
        assert [each.headers.get_content_type() for each in answers] == ["text/css", "text/javascript"]
        assert all(each.status == 200 and len(each.text) > 1000 for each in answers)
        assert '"app"' in proxy.browse("/heapfleet/api/v1/services", Cookie=cookie).text


def test_behind_nginx_a_server_without_tokens_answers_only_to_its_name(tmp_path):
    with Server(tmp_path / "server", "--allow-host=ops.example.com") as server, Proxy(tmp_path / "n", server) as proxy:
        assert proxy.browse("/heapfleet/api/v1/services").status == 200
        refused = proxy.browse("/heapfleet/api/v1/services", Host="other.example.com")
        assert refused.status == 403 and "--allow-host" in refused.text


def on_loopback(name, services, ports, directory):
    """A service's command line, with a free port for each of the containers', and its paths under `directory`."""
    service = services[name]
    program, *words = [*service.get("entrypoint", ["heapfleet"]), *service["command"]]
    line = "\n".join(words).replace("--addr=0.0.0.0", "--addr=127.0.0.1\n--port=" + str(ports[name, "4222"]))
    line = re.sub(r"([\w.]+):(\d222|7470)", lambda m: f"127.0.0.1:{ports[m[1].replace('0.0.0.0', name), m[2]]}", line)
    for secret in service["secrets"]:
        line = re.sub(f"=/run/secrets/({secret['source']})$", rf"={directory}/secrets/\1", line, flags=re.MULTILINE)
    line = line.replace("=" + service["volumes"][0].split(":")[1], f"={directory / name}")
    return [HEAPFLEET if program == "heapfleet" else Path(program).name, *line.split("\n")]


@pytest.mark.parametrize("file", ["compose.yaml", "compose.cluster.yaml"])
def test_the_compose_files_commands_make_a_working_service(tmp_path, agent, file):
    directory = shutil.copytree(DEPLOY / "docker", tmp_path / "deploy/docker", ignore=shutil.ignore_patterns("secrets"))
    tool(directory / "make-secrets")
    services = yaml.safe_load(tool("docker-compose", "-f", directory / file, "config"))["services"]
    places = [(name, port) for name in services for port in ("4222", "6222", "7470")]
    ports = {place: free_port() for place in places}
    processes = {}

    def all_serve():
        """Starts what is not running, as `restart` does: a server exits while NATS is not ready."""
        for name in services:
            if name not in processes or processes[name].poll() is not None:
                with (tmp_path / name).open("w") as log:
                    command = on_loopback(name, services, ports, directory)
                    processes[name] = subprocess.Popen(command, env=environment(), stderr=log)
        return all(re.search("serving|Server is ready", (tmp_path / name).read_text()) for name in services)

    try:
        wait_until(all_serve)
        urls = [f"http://127.0.0.1:{ports[name, '7470']}" for name in services if "ports" in services[name]]
        profile(agent, urls[0], token_file=directory / "secrets/push")
        wait_until(lambda: {held(url, HEAPFLEET_TOKEN_FILE=directory / "secrets/read") for url in urls} == {7000})
        if len(urls) > 1:
            token = (directory / "secrets/read").read_text().strip()
            wait_until(lambda: sum(reported_partitions(urls, token).values()) == 64, "each partition to count once")
    finally:
        for process in processes.values():
            process.kill()
            process.wait()


class Pod:
    """Namespaces in which to run a pod's containers. Each has its image's programs in a /run/image of its own."""

    def __init__(self, spec, url, stack):
        self.spec, self.url, self.stack = spec, url, stack
        volumes = " ".join(f"/run/volumes/{volume['name']}" for volume in spec["volumes"])
        script = f"""mount -t tmpfs none /run && mkdir -p {volumes} && chmod 777 {volumes} &&
            echo '{TOKENS["push"]}' >/run/volumes/token/push && echo ready && exec cat"""
        self.pause = self._start(["unshare", "--pid", "--fork", "--kill-child", "--mount-proc", "sh", "-c", script])
        assert self.pause.stdout.readline() == "ready\n"

    def _start(self, command):
        process = Host(command, env=environment(), stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
        self.stack.enter_context(process)
        self.stack.callback(lambda: self.pause.kill())
        return process

    def start(self, name, files, *command, **more):
        [container] = [each for each in self.spec["initContainers"] + self.spec["containers"] if each["name"] == name]
        script = ["mkdir -p /run/image", "mount -t tmpfs none /run/image", 'cp "$@" /run/image']
        for mount in container["volumeMounts"]:
            path, mode = mount["mountPath"], "ro" if mount.get("readOnly") else "rw"
            script += [f"mkdir -p {path}", f"mount --bind -o {mode} /run/volumes/{mount['name']} {path}"]
        variables = {each["name"]: each["value"] for each in container.get("env", [])} | more
        words = [*(f"{name}={value}" for name, value in variables.items()), *(command or container["command"])]
        line = " ".join(words).replace("http://heapfleet:7470", self.url).replace("/usr/lib/", "/run/image/")
        user, group = (self.spec["securityContext"][key] for key in ("runAsUser", "runAsGroup"))
        drop = f"setpriv --reuid={user} --regid={group} --clear-groups --no-new-privs --bounding-set=-all"
        script.append(f"exec {drop} env -C / PATH=/run/image:/usr/bin:/bin {line}")
        join = [
            "nsenter",
            f"--mount=/proc/{self.pause.pid}/ns/mnt",
            f"--pid=/proc/{self.pause.pid}/ns/pid_for_children",
        ]
        own = [] if self.spec.get("shareProcessNamespace") else ["--pid", "--fork", "--mount-proc"]
        return self._start([*join, "unshare", "--mount", *own, "sh", "-ec", "\n".join(script), "sh", *files])


@needs_root
@needs_namespace("--pid", "--fork", "--mount-proc")
def test_the_sidecar_delivers_the_last_state_of_a_killed_service(tmp_path):
    spec = yaml.safe_load((DEPLOY / "kubernetes/sidecar.yaml").read_text())["spec"]["template"]["spec"]
    with locked(tmp_path) as server, ExitStack() as stack:

        def get(path, **parameters):
            return server.request("GET", path, headers=bearer(TOKENS["read"]), **parameters).json()

        pod = Pod(spec, server.url, stack)
        assert pod.start("copy-agent", [PROBE]).wait(60) == 0
        pod.start("uplink", [UPLINK])
        # After the first reading, only its end brings another.
        settings = {"HEAPFLEET_SAMPLE_BYTES": 1, "HEAPFLEET_PUSH_INTERVAL": "24h"}
        service = pod.start("checkout", [SCRIPTED_HOST], "scripted_host", **settings)
        service.tell("churn 1 100")
        [instance] = wait_until(lambda: get("instances", readings="on")["instances"], "the first reading")
        assert instance["reading"]["rss_bytes"] > 0

        service.tell("hold 50 1000000")
        os.kill(int(Path(f"/proc/{service.pid}/task/{service.pid}/children").read_text()), signal.SIGKILL)
        wait_until(lambda: get("instances")["instances"][0]["state"] != "running", "the end to arrive")
        largest = get("top", select='checkout{version="1.4"}', at="last")["rows"][0]
        assert (largest["name"], largest["self"]) == ("hold_blocks", 50_000_000)
