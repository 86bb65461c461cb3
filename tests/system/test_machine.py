"""The command on other machines. They are fakes: only Linux on x86_64 is at hand."""

import pytest
from support.command import NO_NETWORK
from support.fake_ndk import make_fake_ndk
from support.publishing import wheel

from wheelforge.system.machine import Machine

# Libraries that choose their code by system are imported first, and keep to this machine's.
AS_IF = """
import os, platform, signal, sys
import asyncio, click, filelock, platformdirs, psutil, requests, rich.console, sysconfig, uuid
sysconfig.get_config_vars()
system, cpu, *arguments = sys.argv[1:]
sys.platform, platform.machine = system, lambda: cpu
if system == "win32":
    sys.modules.update(dict.fromkeys(["fcntl", "grp", "pty", "pwd", "resource", "termios"]))
    for name in ("getuid", "geteuid", "killpg", "getpgid", "wait4", "confstr", "EX_DATAERR"):
        delattr(os, name)
    del signal.SIGKILL, signal.SIGHUP
from wheelforge.cli.main import main
main(arguments)
"""


@pytest.mark.parametrize(
    ("system", "cpu", "ndk_host", "name"),
    [
        ("darwin", "arm64", "darwin-x86_64", "macOS on arm64"),
        ("win32", "AMD64", "windows-x86_64", "Windows on AMD64"),
        ("linux", "aarch64", "linux-x86_64", "Linux on aarch64"),
    ],
)
def test_all_but_building_works_elsewhere(bare_wheelforge, tmp_path, system, cpu, ndk_host, name):
    def run(*arguments, status=0):
        program = ("-c", AS_IF, system, cpu)
        with bare_wheelforge.start(*arguments, program=program, env=NO_NETWORK) as process:
            said = "".join(process.communicate())
        assert process.returncode == status, said
        return said

    ndk = make_fake_ndk(tmp_path / "ndk", host=ndk_host)
    if system == "win32":
        (clang,) = ndk.rglob("bin/clang")
        clang.rename(clang.with_suffix(".exe"))
    made = wheel(tmp_path / "dist")
    run("audit", made)
    assert "cpython" in run("plan", "markupsafe", "--abi", "arm64-v8a", "--ndk", ndk)
    run("publish", made, "--to", "index")
    assert list((tmp_path / "index").rglob(made.name))
    said = run("build", "markupsafe", "--abi", "arm64-v8a,linux-aarch64", status=3)
    assert said.count("error:") == 1
    assert name in said and "`audit`, `plan` and `publish` work" in said and "Containerfile" in said


@pytest.mark.parametrize(("glibc", "can"), [(None, False), ("2.17", False), ("2.100", True)])
def test_the_pinned_tools_need_a_recent_glibc(glibc, can):
    assert Machine("linux", "x86_64", glibc).can_build is can
