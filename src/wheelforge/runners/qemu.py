"""The target's Python, under qemu-user on the target's own C library."""

from __future__ import annotations

import os
import shutil
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from wheelforge.buildenv.provision import Provisioner
from wheelforge.core.hashing import hash_file, hash_value
from wheelforge.core.targets import Target
from wheelforge.plan.spec import BuildSpec, TargetPython, ToolchainSpec
from wheelforge.runners.roots import NoRunnerError, Root
from wheelforge.store.store import Facts
from wheelforge.system.isolation import with_low_process_ids
from wheelforge.system.process import clean_environment, run

_LAUNCHER = Path(__file__).with_name("launcher.c")


@dataclass(frozen=True)
class Interpreter:
    command: tuple[str, ...]
    environ: Mapping[str, str]


def describe_runner(toolchain: ToolchainSpec, root: Root | None) -> str:
    libraries = root.description if root else f"glibc {toolchain.abi.glibc}"
    return f"qemu {toolchain.abi.emulator.cpu}, {libraries}"


def find_qemu(toolchain: ToolchainSpec, provisioner: Provisioner) -> Path:
    program = toolchain.abi.emulator.program
    if toolchain.emulator:
        return provisioner.conda_env(toolchain.emulator) / "bin" / program
    if found := shutil.which(program) or shutil.which(f"{program}-static"):
        return Path(found)
    raise NoRunnerError(f"{program} is not on PATH", "Install your system's qemu-user package.")


def target_interpreter(
    target: Target,
    toolchain: ToolchainSpec,
    python: TargetPython,
    root: Root | None,
    provisioner: Provisioner,
) -> Interpreter:
    qemu = find_qemu(toolchain, provisioner)
    installed = provisioner.target_python(python, toolchain, target)
    system = root.path if root else provisioner.compiler(toolchain, target).sysroot
    # As variables, these reach the qemu that runs a child process too.
    environ = clean_environment(
        QEMU_CPU=toolchain.abi.emulator.cpu,
        QEMU_LD_PREFIX=str(system),
        QEMU_EXECVE=str(qemu),
        PYTHONDONTWRITEBYTECODE="1",
        PYTHONNOUSERSITE="1",
        PYTHONUNBUFFERED="1",
    )
    if not root:
        executable = installed.prefix / "bin" / f"python{target.python}"
        if isinstance(python, BuildSpec):
            folders = os.pathsep.join(map(str, installed.library_dirs))
            environ |= {"QEMU_SET_ENV": f"LD_LIBRARY_PATH={folders}"}
        return Interpreter((str(qemu), str(executable)), environ)
    search = os.pathsep.join([*map(str, installed.library_dirs), *root.library_path])
    environ |= {"PYTHONHOME": str(installed.prefix), "WHEELFORGE_LIBPYTHON": installed.library.name}
    launcher = android_launcher(target, toolchain, provisioner)
    # 32-bit bionic aborts in a process whose number is above 65535.
    prefix = with_low_process_ids() if target.abi.bits == 32 else ()
    command = (*prefix, str(qemu), "-E", f"LD_LIBRARY_PATH={search}", str(launcher))
    return Interpreter(command, environ)


def android_launcher(target: Target, toolchain: ToolchainSpec, provisioner: Provisioner) -> Path:
    triple = f"{toolchain.abi.variables['compiler_triple']}{target.api}"

    def compile_into(folder: Path) -> Facts:
        clang = provisioner.compiler(toolchain, target).bin / "clang"
        run([clang, f"--target={triple}", "-O2", "-o", folder / "python", _LAUNCHER])
        return {"label": f"Python launcher for {triple}"}

    key = hash_value([triple, hash_file(_LAUNCHER)])
    return (
        provisioner.store.ensure("tools", key, compile_into, provisioner.reporter).path / "python"
    )
