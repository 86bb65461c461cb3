"""What a build settles before its first compile."""

import json
import os
import pty
import subprocess
import sys
from pathlib import Path

import pytest
from support.command import NO_NETWORK
from support.projects import c_recipe, library_recipe

from wheelforge.system.isolation import why_no_namespaces, without_network

BUILD = ("build", "--abi", "linux-aarch64")
# In a user namespace whose limit is 0 the kernel refuses another, as a hardened system does.
FORBID = 'echo 0 | tee /proc/sys/user/max_{user,net,pid}_namespaces >/dev/null && exec "$@"'
NO_NAMESPACES = ("unshare", "--map-root-user", "bash", "-c", FORBID, "bash")


def test_a_missing_source_stops_the_build_before_any_compile(wheelforge, tmp_path, files_server):
    library_recipe(tmp_path / "recipes", "base")
    extra = f'[extra-sources.gone]\nurl = "{files_server.url}/gone.tar.gz"\nsha256 = "{"0" * 64}"'
    c_recipe(tmp_path / "recipes", "demo", f'[needs]\nlibs = ["base"]\n{extra}')

    def statuses(*more):
        result = wheelforge(*BUILD, "demo", "--json", *more, status=3)
        assert "Cannot download gone.tar.gz" in result.err
        return {each["name"]: each["status"] for each in result.json()["packages"]}

    assert statuses() == {"base": "skipped", "demo": "failed"}
    assert not list(wheelforge.cache.glob("*/builds/*"))
    assert statuses("--keep-going") == {"base": "built", "demo": "failed"}


def test_forbidden_namespaces_are_said_once_and_recorded(wheelforge, tmp_path):
    if not without_network() or subprocess.run([*NO_NAMESPACES, "true"]).returncode:
        pytest.skip("this system allows no user namespace in which to forbid the others")
    library_recipe(tmp_path / "recipes", "base")
    c_recipe(tmp_path / "recipes", "open", '[needs]\nlibs = ["base"]')
    c_recipe(tmp_path / "recipes", "closed")

    def build(name):
        said = wheelforge(*BUILD, name, "--no-test").err
        (record,) = tmp_path.glob(f"dist/{name}-*.provenance.json")
        return said.count("keep their network"), json.loads(record.read_text())

    warnings, record = build("closed")
    assert (warnings, record["compile_had_network"]) == (0, False)
    wheelforge.prefix = NO_NAMESPACES
    warnings, record = build("open")
    assert (warnings, record["compile_had_network"]) == (1, True)
    assert build("open") == (0, record)


def test_ubuntus_switch_is_named(tmp_path):
    (tmp_path / "kernel").mkdir()
    (tmp_path / "kernel/apparmor_restrict_unprivileged_userns").write_text("1\n")
    assert "kernel.apparmor_restrict_unprivileged_userns=0" in why_no_namespaces(tmp_path)[1]


@pytest.mark.parametrize(("answer", "said"), [("y", "Cannot download"), ("n", "No Android NDK")])
def test_a_terminal_is_asked_for_the_licence(bare_wheelforge, tmp_path, answer, said):
    if any(Path("/usr/lib/android-sdk").glob("ndk*")):
        pytest.skip("this machine has an NDK that cannot be hidden")
    c_recipe(tmp_path / "recipes", "demo")
    ours, theirs = pty.openpty()
    os.write(ours, f"{answer}\n".encode())
    with subprocess.Popen(
        [sys.executable, "-m", "wheelforge", "build", "demo", "--abi", "arm64-v8a"],
        cwd=tmp_path,
        env={**bare_wheelforge.env, **NO_NETWORK, "CI": ""},
        stdin=theirs,
        stdout=theirs,
        stderr=theirs,
    ) as process:
        os.close(theirs)
        shown = read_until_closed(ours)
    assert process.returncode == 3
    assert shown.count("Accept Google's licence") == 1
    assert said in shown


def read_until_closed(terminal):
    shown = b""
    with os.fdopen(terminal, "rb", 0) as stream, pytest.raises(OSError, match="Input/output"):
        while True:
            shown += stream.read(4096)
    return shown.decode()
