"""The target's Python on a phone or emulator, below adb's temporary folder."""

from __future__ import annotations

import shlex
import shutil
import tempfile
import uuid
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from wheelforge.buildenv.provision import InstalledPython
from wheelforge.core.hashing import hash_file, hash_value
from wheelforge.core.targets import Target
from wheelforge.runners.adb import Device
from wheelforge.runners.roots import NoRunnerError
from wheelforge.system.process import Completed

_HOME = PurePosixPath("/data/local/tmp/wheelforge")


def check_device(device: Device, target: Target) -> None:
    remedy = "Choose another device with --serial, or leave --device out to use qemu."
    if target.abi.name not in device.abis:
        runs = ", ".join(device.abis)
        raise NoRunnerError(f"it is for {target.abi.name}, and the device runs {runs}", remedy)
    if device.api < (target.api or 0):
        raise NoRunnerError(f"it is for API {target.api}, and the device has {device.api}", remedy)


@dataclass(frozen=True)
class DevicePython:
    home: PurePosixPath
    library: str


def run_on_device(
    device: Device,
    python: DevicePython,
    folder: Path,
    arguments: Sequence[str],
    environ: Callable[[PurePosixPath], Mapping[str, str]],
    log: Path,
    timeout: float,
) -> Completed:
    """Run Python in test/ of a copy of `folder`. `environ` is given where that copy is."""
    copy = _HOME / f"run-{uuid.uuid4().hex[:12]}"
    settings = {
        **environ(copy),
        "PYTHONHOME": python.home,
        "LD_LIBRARY_PATH": python.home / "lib",
        "WHEELFORGE_LIBPYTHON": python.library,
    }
    assignments = [f"{name}={value}" for name, value in settings.items()]
    command = shlex.join(["env", *assignments, str(python.home / "python"), *arguments])
    try:
        device.push(folder, copy)
        # adb copies no empty folder.
        line = f"mkdir -p {copy}/test && cd {copy}/test && {command}"
        return device.shell(line, log=log, timeout=timeout, check=True)
    finally:
        device.shell(f"rm -rf {copy}")


def install_python(device: Device, python: InstalledPython, launcher: Path) -> DevicePython:
    """It stays on the device, since pushing it takes longer than most tests."""
    key = hash_value([hash_file(python.library), hash_file(launcher)])
    home = _HOME / f"python-{key[:12]}"
    if device.shell(f"test -e {home}").status:
        unwanted = shutil.ignore_patterns("*.a", "test", "pkgconfig", "config-*")
        with tempfile.TemporaryDirectory() as temporary:
            for libraries in python.library_dirs:
                shutil.copytree(libraries, f"{temporary}/lib", ignore=unwanted, dirs_exist_ok=True)
            shutil.copy(launcher, f"{temporary}/python")
            device.shell(f"rm -rf {home}.part && mkdir -p {_HOME}")
            device.push(Path(temporary), home.with_suffix(".part"))
        device.shell(f"chmod 755 {home}.part/python && mv {home}.part {home}")
    return DevicePython(home, python.library.name)
