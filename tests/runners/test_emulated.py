"""What a run under qemu can see, and what is learnt from it."""

import json
import os
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest
from elftools.elf.elffile import ELFFile
from support.command import Wheelforge
from support.projects import MODULE_C, write_files
from support.wheel_archives import make_wheel

from wheelforge.catalog.recipes import Catalog
from wheelforge.core.events import Reporter
from wheelforge.core.targets import make_target
from wheelforge.request.options import Options
from wheelforge.runners import supervisor
from wheelforge.runners.qemu import android_program, start_root
from wheelforge.runners.roots import NoRunnerError, Root
from wheelforge.runners.smoke import find_place, run_smoke_test, trace_script
from wheelforge.tools.testing import prepare_smoke_test

TAG, SUFFIX = "cp313-cp313-linux_aarch64", ".cpython-313-aarch64-linux-gnu.so"
SVE = '__asm__(".inst 0x04bf5020");'

SEES_ONLY_LINUX = """
    import ctypes.util, os, pwd, subprocess, sys, zoneinfo
    for path in {hidden!r}:
        assert not os.path.exists(path), path
        assert not os.path.exists(os.path.relpath(path)), path
        assert ctypes.CDLL(None).open(path.encode(), 0) == -1, path
    child = "import demo, os, sys; sys.exit(os.path.exists(sys.argv[1]))"
    subprocess.run([sys.executable, "-S", "-c", child, {hidden!r}[0]], check=True)
    zoneinfo.ZoneInfo.from_file(open("/usr/share/zoneinfo/Europe/Paris", "rb"))
    # qemu does not look under its root for statx, which is call 291.
    status = ctypes.create_string_buffer(256)
    assert not ctypes.CDLL(None).syscall(291, -100, b"/etc/timezone", 0, 0x200, status)
    assert status[40] == len(b"Etc/UTC ").to_bytes()
    assert os.path.isfile("/usr/lib/ssl/cert.pem") and ctypes.CDLL("/usr/lib64/libstdc++.so.6")
    assert "BEGIN CERTIFICATE" in open("/etc/ssl/certs/ca-certificates.crt").read()
    assert ctypes.util.find_library("m") == "libm.so.6" and pwd.getpwuid(os.getuid())
    open(name := f"/tmp/demo-{{os.urandom(8).hex()}}", "w").close()
    os.remove(name)
    assert open("data/model.txt").read() == "weights"
"""


@pytest.fixture(scope="module")
def command(tmp_path_factory, new_cache):
    folder = tmp_path_factory.mktemp("emulated")
    return Wheelforge(folder, new_cache(folder / "cache"))


@pytest.fixture(scope="module")
def linux(machine_store, linux_tools):
    target = make_target("linux-aarch64")
    return prepare_smoke_test(target, Options(), Catalog(), machine_store, Reporter())


@pytest.fixture(scope="module")
def extension(linux_tools, tmp_path_factory):
    _, _, python, compiler, _ = linux_tools

    def compile_with(first_statement):
        file = tmp_path_factory.mktemp("extension") / "_c.so"
        source = MODULE_C.format(name="_c", answer=1, preamble="")
        source = source.replace("return PyModule_", f"{first_statement} return PyModule_")
        gcc = compiler / "bin/aarch64-conda-linux-gnu-gcc"
        options = ["-shared", "-fPIC", f"-I{python}/include/python3.13", "-xc", "-", "-o", file]
        subprocess.run([gcc, *options], input=source.encode(), check=True)
        return file

    return compile_with


def test_only_the_target_is_visible_without_privileges_or_namespaces(command, tmp_path):
    wheel = make_wheel(tmp_path, {"demo/__init__.py": "", "demo/tk.py": "import _tkinter"}, TAG)
    hidden = [os.path.realpath(each) for each in (sys.executable, shutil.which("env"), wheel)]
    files = {"look.py": SEES_ONLY_LINUX.format(hidden=hidden), "data/model.txt": "weights"}
    write_files(command.cwd, files)
    unprivileged = Wheelforge(command.cwd, command.cache)
    # A user that is not mapped has no capability, and may make no further namespace.
    if subprocess.run(["unshare", "--user", "true"], capture_output=True).returncode == 0:
        unprivileged.prefix = ("unshare", "--user")
    result = unprivileged("test", wheel, "--script=look.py", "--data=data", "--json")
    assert result.json()["wheels"][0]["isolated"] is True


def test_a_machine_that_cannot_hide_its_files_says_so(command, tmp_path):
    # The kernel allows one supervisor, so one that hides nothing takes the place.
    rules = {"root": "/nowhere", "visible": [], "scratch": [], "trace": str(tmp_path / "trace")}
    (tmp_path / "rules").write_text(json.dumps(rules))
    supervised = Wheelforge(command.cwd, command.cache)
    supervised.prefix = (sys.executable, "-I", supervisor.__file__, tmp_path / "rules")
    result = supervised("test", make_wheel(tmp_path, {"demo.py": ""}, TAG))
    assert "passed (qemu cortex-a53, glibc 2.28, not isolated)" in result.out
    assert "could see the build machine's files" in " ".join(result.err.split())


def test_an_init_that_crashes_fails_and_the_record_follows(command, extension, tmp_path):
    wheel = make_wheel(tmp_path, {"demo/__init__.py": "", f"demo/_c{SUFFIX}": extension(SVE)}, TAG)

    def recorded():
        return json.loads(Path(f"{wheel}.provenance.json").read_text())["test"]

    command("test", wheel, "--cpu=max")
    assert (recorded()["status"], recorded()["imported"]) == ("passed", 2)
    said = command("test", wheel, "--json", status=1).json()["wheels"][0]
    assert said["reason"].startswith("Importing demo._c, Python was killed by signal 4")
    assert "--cpu" in said["remedy"] and recorded()["status"] == "failed"


def test_an_init_runs_even_if_its_package_wants_an_optional_dependency(linux, extension, tmp_path):
    files = {"demo/__init__.py": "", "demo/gui/__init__.py": "import gone"}
    wheel = make_wheel(tmp_path, {**files, f"demo/gui/_c{SUFFIX}": extension("abort();")}, TAG)
    test, provisioner = linux
    verdict = run_smoke_test(replace(test, wheels=[wheel]), None, provisioner, None)
    assert verdict.status == "failed" and "Importing demo.gui._c" in verdict.reason


def test_a_trace_has_what_was_opened_by_any_means(linux, tmp_path):
    script = """
        import ctypes, os, used
        here = os.path.dirname(used.__file__)
        ctypes.CDLL(None).fopen(f"{here}/../used/by_c.dat".encode(), b"r")
        os.stat(f"{here}/seen.dat")
        open(os.environ["WHEELFORGE_OUTPUT"] + "/answer", "w").write(os.environ["ASKED"])
    """
    names = ("used/__init__.py", "used/by_c.dat", "used/seen.dat", "used/idle.py")
    site = write_files(tmp_path / "site", dict.fromkeys(names, ""))
    write_files(tmp_path, {"app.py": script})
    test, provisioner = linux
    test = replace(test, trees=[site], script=tmp_path / "app.py")
    test = replace(test, environ={"ASKED": "42"}, output=tmp_path / "out")
    verdict, used = trace_script(test, None, provisioner, tmp_path / "log")
    assert verdict.status == "passed" and (tmp_path / "out/answer").read_text() == "42"
    assert used.site == {"used/__init__.py", "used/by_c.dat"}
    assert "used/seen.dat" in used.checked and "used/idle.py" not in used.checked
    libraries = {file.name.partition(".")[0] for file in used.python}
    assert {"_ctypes", "libffi"} <= libraries and "_json" not in libraries


def test_a_root_runs_on_the_lowest_cpu_that_it_needs(linux, linux_tools, tmp_path):
    # In place of a recent phone's linker: a program that exits after an ARMv8.1 instruction.
    source = "_start: .globl _start; ldadd x0, x0, [sp]; mov x0, 0; mov x8, 93; svc 0\n"
    gcc = linux_tools[3] / "bin/aarch64-conda-linux-gnu-gcc"
    options = ["-march=armv8.2-a", "-nostdlib", "-static", "-xassembler", "-", "-o", "linker64"]
    subprocess.run([gcc, *options], input=source.encode(), cwd=tmp_path, check=True)
    (test, provisioner), target = linux, make_target("arm64-v8a")
    root = Root(tmp_path, "Android 12 libraries", (), tmp_path / "linker64")
    assert start_root(target, test.toolchain, root, provisioner) == "cortex-a76"
    with pytest.raises(NoRunnerError, match="built for a newer CPU than cortex-a53"):
        start_root(target, test.toolchain, root, provisioner, "cortex-a53")


def test_android_has_no_time_zones_until_the_remedy_is_followed(
    android_root, ndk, machine_store, tmp_path
):
    target, options = make_target("arm64-v8a"), Options(ndk=ndk.root, android_root=android_root)
    test, provisioner = prepare_smoke_test(target, options, Catalog(), machine_store, Reporter())
    root = find_place(target, options.settings, provisioner)
    code = "import zoneinfo\nzoneinfo.ZoneInfo('UTC')\n"
    code += "import ctypes\nassert ctypes.CDLL('libc.so').iswalpha(ord('a'))"  # it looks for ICU
    test = replace(test, wheels=[make_wheel(tmp_path, {"demo.py": code})])
    verdict = run_smoke_test(test, root, provisioner, None)
    assert verdict.status == "failed" and verdict.remedy.startswith("Add tzdata")

    utc = provisioner.build_python(test.toolchain).parents[1] / "share/zoneinfo/UTC"
    zones = {
        "tzdata/__init__.py": "",
        "tzdata/zoneinfo/__init__.py": "",
        "tzdata/zoneinfo/UTC": utc,
    }
    test = replace(test, companions=[make_wheel(tmp_path, zones, name="tzdata")])
    assert run_smoke_test(test, root, provisioner, None).status == "passed"

    with android_program("launcher", target, test.toolchain, provisioner).open("rb") as file:
        assert {each["p_align"] for each in ELFFile(file).iter_segments("PT_LOAD")} == {16384}
