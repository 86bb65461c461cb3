"""qemu-user, and the lowest CPU on which it runs a target's own libraries."""

from __future__ import annotations

import shutil
import signal
from collections.abc import Sequence
from pathlib import Path

from wheelforge.buildenv.provision import Provisioner
from wheelforge.catalog.toolchains import OfficialPython
from wheelforge.core.hashing import hash_file, hash_value
from wheelforge.core.targets import Target
from wheelforge.plan.spec import TargetPython, ToolchainSpec
from wheelforge.runners.roots import NoRunnerError, Root
from wheelforge.store.store import Facts
from wheelforge.system.isolation import why_no_namespaces, with_low_process_ids
from wheelforge.system.process import Completed, run

GUEST = Path(__file__).with_name("guest")

# Tried in turn after the toolchain's own: ARMv8.2, ARMv9, and all that qemu knows.
_NEWER_CPUS = {"aarch64": ("cortex-a76", "cortex-a710", "max"), "x86_64": ("Westmere", "max")}
_PROBE_SECONDS = 120


def describe_runner(
    cpu: str, toolchain: ToolchainSpec, python: TargetPython | None, root: Root | None
) -> str:
    own = python.glibc if isinstance(python, OfficialPython) else None
    libraries = root.description if root else f"glibc {own or toolchain.abi.glibc}"
    return f"qemu {cpu}, {libraries}"


def find_qemu(toolchain: ToolchainSpec, provisioner: Provisioner) -> Path:
    program = toolchain.abi.emulator.program
    if toolchain.emulator:
        return provisioner.conda_env(toolchain.emulator) / "bin" / program
    if found := shutil.which(program) or shutil.which(f"{program}-static"):
        return Path(found)
    raise NoRunnerError(f"{program} is not on PATH", "Install your system's qemu-user package.")


def process_prefix(target: Target) -> tuple[str, ...]:
    """32-bit bionic aborts in a process whose number is above 65535."""
    return with_low_process_ids() if target.os == "android" and target.abi.bits == 32 else ()


def refuse_high_process_ids(output: str) -> None:
    if "pid <= 65535" in output or "pids <= 65535" in output:
        cause, remedy = why_no_namespaces()
        raise NoRunnerError(
            "32-bit Android needs process numbers below 65536, which takes a namespace here, "
            f"and {cause}",
            f"{remedy} Or lower all process numbers: sudo sysctl kernel.pid_max=65536",
        )


def signal_of(result: Completed) -> int:
    """The signal that ended a program, whether or not a shell stood in between; or 0."""
    if result.status < 0:
        return -result.status
    return result.status - 128 if 128 < result.status < 128 + signal.SIGRTMIN else 0


def start_root(
    target: Target,
    toolchain: ToolchainSpec,
    root: Root,
    provisioner: Provisioner,
    chosen: str | None = None,
) -> str:
    """Run a program on the root. Returns the lowest CPU that can, unless one is `chosen`."""
    program = root.linker
    if provisioner.ndk:
        program = android_program("probe", target, toolchain, provisioner)
    lowest = toolchain.abi.emulator.cpu
    cpus = [chosen] if chosen else [lowest, *_NEWER_CPUS.get(target.abi.machine, ("max",))]
    qemu = find_qemu(toolchain, provisioner)
    options: Sequence[str | Path] = ["-L", root.path, "-E", root.search_path(()), program]
    for cpu in cpus:
        command = [*process_prefix(target), qemu, "-cpu", cpu, *options]
        result = run(
            command, cwd=provisioner.store.folder("tmp"), timeout=_PROBE_SECONDS, check=False
        )
        if not result.status:
            return cpu
        refuse_high_process_ids(result.output)
    if chosen and signal_of(result) == signal.SIGILL:
        raise NoRunnerError(
            f"the {root.description} are themselves built for a newer CPU than {chosen}",
            "Leave --cpu out, or pass --android-root the libraries of an older device.",
        )
    raise NoRunnerError(
        f"no program starts on the {root.description} in {root.path}",
        f"Choose a model that `{qemu} -cpu help` lists, or leave --cpu out."
        if chosen
        else "Pass --android-root an SDK system image, or `adb` for a connected device.",
        detail=result.output,
    )


def android_program(
    name: str, target: Target, toolchain: ToolchainSpec, provisioner: Provisioner
) -> Path:
    """One of the C programs in guest/."""
    source = GUEST / f"{name}.c"
    triple = f"{toolchain.abi.variables['compiler_triple']}{target.api}"
    flags = [f"--target={triple}", "-O2", "-Wl,-z,max-page-size=16384", "-lm"]

    def compile_into(folder: Path) -> Facts:
        clang = provisioner.compiler(toolchain, target).bin / "clang"
        run([clang, "-o", folder / name, source, *flags])
        return {"label": f"{name} for {triple}"}

    key = hash_value([flags, hash_file(source)])
    return provisioner.store.ensure("tools", key, compile_into, provisioner.reporter).path / name
