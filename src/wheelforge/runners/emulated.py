"""The target's Python under qemu, on the target's own files and none of this machine's."""

from __future__ import annotations

import json
import os
from collections.abc import Mapping
from pathlib import Path, PurePath

from wheelforge.buildenv.provision import Provisioner
from wheelforge.plan.spec import BuildSpec
from wheelforge.runners.case import PythonLayout, SmokeTest
from wheelforge.runners.linux_root import lay_out_linux_root, sonames
from wheelforge.runners.qemu import (
    android_program,
    describe_runner,
    find_qemu,
    process_prefix,
    refuse_high_process_ids,
    start_root,
)
from wheelforge.runners.roots import Root
from wheelforge.runners.session import HARNESS, Trace, harness_environ
from wheelforge.system.process import Completed, clean_environment, run

_SUPERVISOR = Path(__file__).with_name("supervisor.py")


class EmulatedSession:
    def __init__(
        self, test: SmokeTest, root: Root | None, folder: Path, provisioner: Provisioner
    ) -> None:
        target, toolchain = test.target, test.toolchain
        self._folder, self._timeout = folder, test.timeout
        self.home: PurePath = folder
        self.sonames: Mapping[str, str] = {}
        self.trace = Trace()
        qemu, python = find_qemu(toolchain, provisioner), runtime_of(test, provisioner)
        tools = provisioner.build_python(toolchain)
        visible = [folder, qemu, python.home, *python.library_dirs, *python.path]
        # As variables, qemu's settings reach the qemu that runs a child process too.
        environ = {
            "QEMU_EXECVE": str(qemu),
            "PYTHONDONTWRITEBYTECODE": "1",
            "PYTHONNOUSERSITE": "1",
        }
        if root:
            cpu = start_root(target, toolchain, root, provisioner, test.cpu)
            system, scratch = root.path, []
            program = android_program("launcher", target, toolchain, provisioner)
            environ |= {
                "PATH": "/system/bin",
                "PYTHONHOME": str(python.home),
                "QEMU_SET_ENV": root.search_path(python.library_dirs),
                "WHEELFORGE_LIBPYTHON": f"libpython{target.python}.so",
            }
        else:
            cpu = test.cpu or toolchain.abi.emulator.cpu
            system, scratch = folder / "root", ["/tmp", "/var/tmp"]
            program = python.home / "bin" / f"python{target.python}"
            own = provisioner.target_python(test.python, toolchain, target).system
            sysroot = own or provisioner.compiler(toolchain, target).sysroot
            visible += lay_out_linux_root(system, sysroot, tools.parent.parent, python.library_dirs)
            visible.append(Path("/etc/resolv.conf"))  # the network is this machine's
            self.sonames = sonames(system, [system / "lib" / target.abi.triple])
            if test.runtime or isinstance(test.python, BuildSpec):
                folders = os.pathsep.join(map(str, python.library_dirs))
                environ |= {"QEMU_SET_ENV": f"LD_LIBRARY_PATH={folders}"}
        self.runner = describe_runner(cpu, toolchain, test.python, root)
        environ |= {"QEMU_CPU": cpu, "QEMU_LD_PREFIX": str(system)}
        inherited = {k: v for k, v in clean_environment().items() if not _names_our_files(k)}
        self._environ = inherited | environ | harness_environ(test, folder, python.path)
        rules = {
            "root": str(system),
            "visible": [str(path) for path in (*visible, system, program)],
            "scratch": scratch,
            "trace": str(folder / "trace.json"),
        }
        (folder / "rules.json").write_text(json.dumps(rules), encoding="utf-8")
        supervisor = (tools, "-I", "-S", _SUPERVISOR, folder / "rules.json")
        command = (*supervisor, *process_prefix(target), qemu, program, folder / HARNESS)
        self._command = list(map(str, command))

    def start(self, log: Path | None) -> Completed:
        for name in ("report", "imports.log", "trace.json"):
            (self._folder / name).unlink(missing_ok=True)
        result = run(
            self._command,
            cwd=self._folder / "test",
            env=self._environ,
            log=log,
            timeout=self._timeout,
            check=False,
        )
        refuse_high_process_ids(result.output if result.status else "")
        seen = json.loads(self.read("trace.json") or "{}")
        self.trace.opened.update(seen.get("opened", ()))
        self.trace.checked.update(seen.get("checked", ()))
        self.trace.problem = self.trace.problem or seen.get("problem", "")
        return result

    def read(self, name: str) -> str:
        file = self._folder / name
        return file.read_text("utf-8", errors="replace") if file.is_file() else ""

    def fetch_output(self) -> None:
        """It is already there."""


def runtime_of(test: SmokeTest, provisioner: Provisioner) -> PythonLayout:
    if given := test.runtime:
        folders, path = ([p.absolute() for p in each] for each in (given.library_dirs, given.path))
        return PythonLayout(given.home.absolute(), folders, path)
    installed = provisioner.target_python(test.python, test.toolchain, test.target)
    return PythonLayout(installed.prefix.absolute(), [p.absolute() for p in installed.library_dirs])


def _names_our_files(variable: str) -> bool:
    return "SSL_" in variable or variable.endswith("_CA_BUNDLE")
