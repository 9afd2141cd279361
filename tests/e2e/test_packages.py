"""Each way of getting heapfleet ends in a profile of a program that was built outside the checkout."""

import json
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from support import BUILD, ROOT, cli, environment, wait_until
from support.builds import tool

pytestmark = pytest.mark.probe_only

VERSION = re.search(r"project\(heapfleet VERSION (\S+)", (ROOT / "CMakeLists.txt").read_text())[1]
SOURCE = """#include <heapfleet.h>
#include <stdlib.h>
int main(void) { hf_add_work("run", 1); void *volatile block = malloc(123456); return !block; }
"""
# The allocator is named first, which would shadow an agent that was linked as a plain library.
PROJECT = """cmake_minimum_required(VERSION 3.22)
project(app C)
add_compile_options(-Werror -Wpedantic -fno-builtin)
add_link_options(-Wl,--as-needed)
{}
add_executable(app app.c)
target_link_libraries(app PRIVATE jemalloc heapfleet::agent)
install(TARGETS app)
"""


def run(*command, **variables):
    done = subprocess.run(command, env=environment(**variables), cwd="/", capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done


def build_app(directory, way, *options, **variables):
    (directory / "app.c").write_text(SOURCE)
    (directory / "CMakeLists.txt").write_text(PROJECT.format(way))
    run("cmake", "-S", directory, "-B", directory / "build", "-GNinja", *options, **variables)
    run("cmake", "--build", directory / "build")
    return directory / "build/app"


def assert_profiles_itself(app, prefix, server, agent):
    """With the library under `prefix`, and the uplink that this finds."""
    loaded = re.search(r"libheapfleet\.so\.0 => (.*) \(", run("ldd", app).stdout)[1]
    assert Path(loaded).resolve() == prefix / f"lib/libheapfleet.so.{VERSION}"
    try:
        done = subprocess.run([app], env=agent.env(server, False, sample_bytes=1), capture_output=True, text=True)
        assert (done.returncode, done.stderr) == (0, "")
        rows = wait_until(lambda: server.get("top", select="app", metric="alloc_bytes")["rows"])
    finally:
        # That uplink is not the build's, so it is ended by taking its spool away.
        run("rm", "-rf", agent.spool)
    assert (rows[0]["name"], rows[0]["self"]) == ("main", 123456)
    return server.get("instances", select="app")["instances"][0]


def assert_runs(heapfleet, app, **variables):
    summary = run(heapfleet, "run", "--exact", "--", app, **variables).stderr
    assert re.search(r"^ *121 KiB .* main$", summary, re.MULTILINE), summary


def pack(generator, directory):
    # With Makefiles it would first run make, in a build that other tests are using.
    run(
        "cpack",
        "--config",
        BUILD / "CPackConfig.cmake",
        "-D",
        "CPACK_CMAKE_GENERATOR=Ninja",
        "-G",
        generator,
        "-B",
        directory,
    )
    return directory


def install(root, *debs):
    """Into a root in which this machine's packages count as installed, so that dpkg checks the dependencies."""
    (root / "var/lib/dpkg").mkdir(parents=True)
    shutil.copy("/var/lib/dpkg/status", root / "var/lib/dpkg")
    # The packages' scripts only call ldconfig, and get this one.
    (root / "ldconfig").write_text(f"#!/bin/sh\n: >{root}/ldconfig-called\n")
    (root / "ldconfig").chmod(0o755)
    options = f"--root={root}", f"--log={root}/log", "--force-not-root,script-chrootless", "--path-include=*"
    run("dpkg", *options, "--install", *debs, PATH=f"{root}:/usr/sbin:/usr/bin:/sbin:/bin")
    assert (root / "ldconfig-called").exists()


def test_the_debs_install_and_profile(tmp_path, server, agent):
    packages = pack("DEB", tmp_path / "packages")
    [agent_deb], [server_deb] = (packages.glob(f"heapfleet-{name}_{VERSION}_*.deb") for name in ("agent", "server"))
    agent_needs, server_needs = (tool("dpkg-deb", "--field", deb, "Depends") for deb in (agent_deb, server_deb))
    assert all(name in agent_needs for name in ("libc6 (>= 2.3", "libcurl4", "libdw1", "libprotobuf-c1"))
    for name in "liblmdb0", "libmicrohttpd12", "libnats", f"heapfleet-agent (= {VERSION})":
        assert name in server_needs and name not in agent_needs

    root = tmp_path / "root"
    install(root, agent_deb, server_deb)
    prefix = root / "usr"
    flags = run("pkg-config", "--cflags", "--libs", "heapfleet", PKG_CONFIG_LIBDIR=prefix / "lib/pkgconfig").stdout
    (tmp_path / "app.c").write_text(SOURCE)
    run("cc", tmp_path / "app.c", *flags.split(), "-o", tmp_path / "app")
    assert_profiles_itself(tmp_path / "app", prefix, server, agent)
    assert_runs(prefix / "bin/heapfleet", tmp_path / "app")

    # The units find their programs in the root, and the targets that they name on this machine.
    shutil.copytree("/lib/systemd/system", root / "lib/systemd/system", symlinks=True)
    (root / "bin").mkdir()
    shutil.copy("/bin/sh", root / "bin")
    units = "heapfleet.service", "heapfleet-uplink@www-data.service"
    verified = run("systemd-analyze", "verify", f"--root={root}", "--man=no", *units)
    assert verified.stdout + verified.stderr == ""


def test_the_tarball_is_found_by_cmake_wherever_it_lies(tmp_path, server, agent):
    [tarball] = pack("TGZ", tmp_path / "packages").glob("*.tar.gz")
    run("tar", "-xf", tarball, "-C", tmp_path)
    prefix = (tmp_path / tarball.name.removesuffix(".tar.gz")).rename(tmp_path / "with space")
    app = build_app(tmp_path, f"find_package(heapfleet {VERSION} REQUIRED)", f"-DCMAKE_PREFIX_PATH={prefix}")
    assert assert_profiles_itself(app, prefix, server, agent)["allocator"] == "jemalloc"

    # The second run finds the link that the first made.
    for _ in range(2):
        assert_runs(prefix / "bin/heapfleet", app, XDG_RUNTIME_DIR=tmp_path / "runtime")
    [link] = (tmp_path / "runtime/heapfleet").iterdir()
    assert (link / "../bin/heapfleet-uplink").resolve() == prefix / "bin/heapfleet-uplink"
    (tmp_path / "runtime").chmod(0o777)
    for runtime, why in (tmp_path / "runtime", "another user may write"), (prefix, "has one too"):
        env = environment(XDG_RUNTIME_DIR=runtime)
        refused = subprocess.run([prefix / "bin/heapfleet", "run", "true"], env=env, capture_output=True, text=True)
        assert refused.returncode == 125 and why in refused.stderr
    prefix = prefix.rename(tmp_path / "moved")
    assert_runs(prefix / "bin/heapfleet", app)

    notices = {name: (prefix / f"share/doc/heapfleet-{name}/copyright").read_text() for name in ("agent", "server")}
    assert all("GNU LESSER GENERAL PUBLIC LICENSE" in text for text in notices.values())
    lock = json.loads((ROOT / "web/package-lock.json").read_text())["packages"]
    bundled = {
        Path(path).name for path, entry in lock.items() if path and not entry.get("dev") and "esbuild" not in path
    }
    assert set(re.findall(r"== (\S+), in the dashboard ==", notices["server"])) == bundled >= {"preact", "d3-scale"}


def test_fetch_content_builds_the_agent_without_the_servers_needs(tmp_path, server, agent):
    # A repository of the files as they are now, committed or not.
    git = ["git", f"--git-dir={tmp_path}/heapfleet.git", "-c", "user.name=test", "-c", "user.email=test@localhost"]
    run(*git, "init", "--bare", "--initial-branch=main")
    run(*git, f"--work-tree={ROOT}", "add", ROOT)
    run(*git, f"--work-tree={ROOT}", "commit", "--no-gpg-sign", "--message=All")

    (tmp_path / "pkgconfig").mkdir()
    for directory in tool("pkg-config", "--variable=pc_path", "pkg-config").strip().split(":")[::-1]:
        for file in Path(directory).glob("*.pc"):
            if file.stem not in {"lmdb", "libmicrohttpd", "yajl", "expat", "libnats", "cmocka"}:
                shutil.copy(file, tmp_path / "pkgconfig")

    way = f"""include(FetchContent)
        FetchContent_Declare(heapfleet GIT_REPOSITORY file://{tmp_path}/heapfleet.git GIT_TAG main)
        FetchContent_MakeAvailable(heapfleet)"""
    options = "-DCMAKE_INTERPROCEDURAL_OPTIMIZATION=ON", "-DCMAKE_INSTALL_RPATH=$ORIGIN/../lib"
    app = build_app(tmp_path, way, *options, PKG_CONFIG_LIBDIR=tmp_path / "pkgconfig")
    assert not (app.parent / "_deps/heapfleet-build/web").exists()
    assert "CMAKE_BUILD_TYPE:STRING=\n" in (app.parent / "CMakeCache.txt").read_text()
    assert "_deps/heapfleet-build/lib/libheapfleet.so.0" in run("ldd", app).stdout

    prefix = tmp_path / "installed"
    run("cmake", "--install", app.parent, "--prefix", prefix)
    assert sorted(path.name for path in (prefix / "bin").iterdir()) == ["app", "heapfleet-uplink"]
    assert assert_profiles_itself(prefix / "bin/app", prefix, server, agent)["allocator"] == "jemalloc"


def test_the_stub_has_the_headers_functions_and_no_more():
    exported = tool(
        "nm", "-D", "--defined-only", "--just-symbols", BUILD / "lib/heapfleet/libheapfleet-link.so"
    ).split()
    header = (ROOT / "agent/include/heapfleet.h").read_text()
    assert set(exported) == set(re.findall(r"^HF_API .*?(hf_\w+)\(", header, re.MULTILINE))


def test_every_command_has_a_page_with_all_of_its_help():
    pages = BUILD / "packaging/heapfleet"
    commands = re.findall(r"^  ([a-z]+)  ", cli("--help").stdout, re.MULTILINE)
    assert {page.name for page in pages.iterdir()} == {"heapfleet.1.gz", *(f"heapfleet-{c}.1.gz" for c in commands)}
    for command in "compare", "run", "serve":
        page = run("man", "--warnings", "--local-file", pages / f"heapfleet-{command}.1.gz", MANWIDTH=200, LC_ALL="C")
        assert page.stderr == ""
        for line in cli(command, "--help").stdout.removeprefix("Usage:").splitlines():
            assert " ".join(line.lower().split()).rstrip(".:") in " ".join(page.stdout.lower().split())


@pytest.mark.parametrize(
    "line, expected",
    [
        ("se", "serve services"),
        ("help co", "compare"),
        ("compare a b --save", "--save-markdown --save-junit"),
        ("top --wrappers o", "on off"),
        ("symbols ''", "upload missing"),
        ("serve --data ''", ""),
        ("run -- ls --e", ""),
        ("nonsense --", ""),
    ],
)
def test_completion(line, expected):
    script = f"""source "$0"; COMP_WORDS=("$1" {line}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1))
        _heapfleet; echo "${{COMPREPLY[*]}}" """
    done = run("bash", "-c", script, ROOT / "packaging/completion/heapfleet.bash", BUILD / "bin/heapfleet")
    assert (done.stdout.strip(), done.stderr) == (expected, "")
