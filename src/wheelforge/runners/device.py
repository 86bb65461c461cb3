"""The target's Python on a phone or emulator, below adb's temporary folder."""

from __future__ import annotations

import shlex
import shutil
import tempfile
import uuid
from collections.abc import Mapping
from pathlib import Path, PurePath, PurePosixPath

from wheelforge.buildenv.provision import Provisioner
from wheelforge.core.hashing import hash_file, hash_value
from wheelforge.core.targets import Target
from wheelforge.runners.adb import Device
from wheelforge.runners.case import PythonLayout, SmokeTest
from wheelforge.runners.emulated import runtime_of
from wheelforge.runners.qemu import android_program
from wheelforge.runners.roots import NoRunnerError
from wheelforge.runners.session import HARNESS, Trace, harness_environ
from wheelforge.system.process import Completed

_HOME = PurePosixPath("/data/local/tmp/wheelforge")


def check_device(device: Device, target: Target) -> None:
    remedy = "Choose another device with --serial, or leave --device out to use qemu."
    if target.abi.name not in device.abis:
        runs = ", ".join(device.abis)
        raise NoRunnerError(f"it is for {target.abi.name}, and the device runs {runs}", remedy)
    if device.api < (target.api or 0):
        raise NoRunnerError(f"it is for API {target.api}, and the device has {device.api}", remedy)


class DeviceSession:
    """A copy of the staged folder on the device, which is removed on leaving."""

    def __init__(
        self, test: SmokeTest, device: Device, folder: Path, provisioner: Provisioner
    ) -> None:
        self._device, self._folder, self._timeout = device, folder, test.timeout
        self._copy = _HOME / f"run-{uuid.uuid4().hex[:12]}"
        self.runner = device.description
        self.home: PurePath = self._copy
        self.sonames: Mapping[str, str] = {}
        self.trace = Trace()
        runtime, library = runtime_of(test, provisioner), f"libpython{test.target.python}.so"
        launcher = android_program("launcher", test.target, test.toolchain, provisioner)
        if test.runtime:
            python = self._copy / "python"
            _lay_out_python(runtime, launcher, folder / "python")
        else:
            python = _install_python(device, runtime, library, launcher)
        path = [python / "path" / str(n) / each.name for n, each in enumerate(runtime.path)]
        settings = {
            **harness_environ(test, self._copy, path),
            "PYTHONHOME": python,
            "LD_LIBRARY_PATH": python / "lib",
            "WHEELFORGE_LIBPYTHON": library,
        }
        assignments = [f"{name}={value}" for name, value in settings.items()]
        command = shlex.join(["env", *assignments, f"{python}/python", f"{self._copy}/{HARNESS}"])
        # adb copies no empty folder.
        self._line = (
            f"cd {self._copy} && mkdir -p test output && rm -f report imports.log && "
            f"chmod 755 {python}/python && cd test && {command}"
        )
        self._pushed = False

    def __enter__(self) -> DeviceSession:
        return self

    def __exit__(self, *exception: object) -> None:
        self._device.shell(f"rm -rf {self._copy}")

    def start(self, log: Path | None) -> Completed:
        if self._pushed:  # only the plan has changed
            self._device.shell(f"rm -rf {self._copy}/harness")
            self._device.push(self._folder / "harness", self._copy / "harness")
        else:
            self._device.push(self._folder, self._copy)
            self._pushed = True
        return self._device.shell(self._line, log=log, timeout=self._timeout)

    def read(self, name: str) -> str:
        answer = self._device.shell(f"cat {self._copy}/{name}")
        return "" if answer.status else answer.output

    def fetch_output(self) -> None:
        self._device.pull(self._copy / "output", self._folder)


def _install_python(
    device: Device, python: PythonLayout, library: str, launcher: Path
) -> PurePosixPath:
    """It stays on the device, since pushing it takes longer than most tests."""
    libraries = (folder / library for folder in python.library_dirs)
    key = hash_value([hash_file(file) for file in (*libraries, launcher) if file.is_file()])
    home = _HOME / f"python-{key[:12]}"
    if device.shell(f"test -e {home}").status:
        with tempfile.TemporaryDirectory() as temporary:
            _lay_out_python(python, launcher, Path(temporary))
            device.shell(f"rm -rf {home}.part && mkdir -p {_HOME}")
            device.push(Path(temporary), home.with_suffix(".part"))
        device.shell(f"mv {home}.part {home}")
    return home


def _lay_out_python(python: PythonLayout, launcher: Path, folder: Path) -> None:
    unwanted = shutil.ignore_patterns("*.a", "test", "pkgconfig", "config-*")
    for libraries in dict.fromkeys((python.home / "lib", *python.library_dirs)):
        if libraries.is_dir():
            shutil.copytree(libraries, folder / "lib", ignore=unwanted, dirs_exist_ok=True)
    for number, entry in enumerate(python.path):
        (place := folder / "path" / str(number)).mkdir(parents=True)
        (shutil.copytree if entry.is_dir() else shutil.copy)(entry, place / entry.name)
    shutil.copy(launcher, folder / "python")
