import os
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

import pytest
from support.projects import library_recipe
from support.waiting import wait_until

BUILD = ("build", "base", "--abi", "linux-aarch64")


@pytest.fixture
def servers_compiler(linux_tools):
    """A copy of its own, as a farm's machine has: distccd runs as a user who cannot read ours."""
    if not shutil.which("distccd"):
        pytest.skip("distcc is not installed: no compile was sent to a farm")
    with tempfile.TemporaryDirectory() as temporary:
        Path(temporary).chmod(0o755)
        unneeded = shutil.ignore_patterns(
            "sysroot", "include", "*.a", "lto*", "*lto-dump", "cc1plus"
        )
        kit = shutil.copytree(
            linux_tools[3], Path(temporary, "kit"), symlinks=True, ignore=unneeded
        )
        (kit / "commands").write_text(f"{kit}/bin/aarch64-conda-linux-gnu-gcc\n")
        yield kit


@pytest.fixture
def distccd(tmp_path, servers_compiler):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    log = tmp_path / "distccd.log"
    command = [
        *("distccd", "--daemon", "--no-detach", "--jobs=2", "--log-stderr", "--log-level=info"),
        *("--listen=127.0.0.1", "--allow=127.0.0.1", f"--port={port}"),
    ]
    env = {"PATH": os.environ["PATH"], "DISTCC_CMDLIST": str(servers_compiler / "commands")}
    with log.open("w") as stream, subprocess.Popen(command, stderr=stream, env=env) as server:
        try:
            wait_until(lambda: "listening on" in log.read_text() or server.poll() is not None, 30)
            yield port, log
        finally:
            server.terminate()


def test_compiles_go_to_a_real_distccd(wheelforge, tmp_path, distccd):
    port, log = distccd
    library_recipe(tmp_path / "recipes", "base")
    farm = {
        "WHEELFORGE_COMPILER_LAUNCHER": "distcc",
        "DISTCC_HOSTS": f"127.0.0.1:{port}",
        "DISTCC_FALLBACK": 0,
        "DISTCC_DIR": tmp_path,
    }
    wheelforge(*BUILD, env=farm)
    served = [line for line in log.read_text().splitlines() if "COMPILE_OK" in line]
    assert any("base.c" in line for line in served), log.read_text()


def test_a_missing_launcher_is_named(wheelforge, tmp_path):
    library_recipe(tmp_path / "recipes", "base")
    result = wheelforge(*BUILD, env={"WHEELFORGE_COMPILER_LAUNCHER": "absent"}, status=3)
    assert "names absent, which is not on PATH" in result.err
