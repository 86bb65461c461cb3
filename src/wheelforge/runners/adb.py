"""A connected phone or emulator, through adb."""

from __future__ import annotations

import os
import re
import shutil
from pathlib import Path, PurePosixPath

from wheelforge.buildenv.ndk import sdk_folders
from wheelforge.core.errors import PrerequisiteError
from wheelforge.system import process

_ADB_VARIABLES = ("ADB_", "ANDROID_")  # they choose the server, the device and the keys
_NOT_THERE = re.compile(r"does not exist|No such file|Permission denied|Not a directory")
_PROPERTY = re.compile(r"^\[(.+?)\]: \[(.*)\]", re.MULTILINE)
_TIMEOUT = 120.0


class Device:
    def __init__(self, serial: str) -> None:
        self._adb: list[str | Path] = [_find_adb(), *(["-s", serial] if serial else [])]
        answer = self._run("shell", "getprop")
        self._properties: dict[str, str] = dict(_PROPERTY.findall(answer.output))
        if answer.status or not self.fingerprint:
            raise _unreachable(answer.output)

    @property
    def fingerprint(self) -> str:
        """Names the system's build, so it changes with every update."""
        return self._properties.get("ro.build.fingerprint", "")

    @property
    def api(self) -> int:
        return int(self._properties.get("ro.build.version.sdk") or 0)

    @property
    def abis(self) -> list[str]:
        return self._properties.get("ro.product.cpu.abilist", "").split(",")

    @property
    def description(self) -> str:
        return f"{self._properties.get('ro.product.model', 'a device')}, API {self.api}"

    def push(self, folder: Path, destination: PurePosixPath) -> None:
        answer = self._run("push", folder, str(destination), timeout=None)
        if answer.status:
            raise _unreachable(answer.output, "write to")

    def pull(self, source: PurePosixPath, folder: Path) -> None:
        """Copy a folder into `folder`, under its own name."""
        answer = self._run("pull", str(source), folder, timeout=None)
        if answer.status:
            raise _unreachable(answer.output)

    def shell(
        self, line: str, *, log: Path | None = None, timeout: float = _TIMEOUT, check: bool = False
    ) -> process.Completed:
        return self._run("shell", line, log=log, timeout=timeout, check=check)

    def read(self, path: str, scratch: Path) -> bytes | None:
        if path == "system/build.prop":  # only root may read the file itself
            level = self._properties.get("ro.build.version.sdk", "")
            return f"ro.build.version.sdk={level}\n".encode()
        copy = scratch / "pulled"
        copy.unlink(missing_ok=True)
        answer = self._run("pull", f"/{path}", copy)
        if not answer.status:
            return copy.read_bytes()
        if _NOT_THERE.search(answer.output):
            return None
        raise _unreachable(answer.output)

    def _run(
        self,
        *arguments: str | Path,
        log: Path | None = None,
        timeout: float | None = _TIMEOUT,
        check: bool = False,
    ) -> process.Completed:
        chosen = {key: value for key, value in os.environ.items() if key.startswith(_ADB_VARIABLES)}
        environment = process.clean_environment(**chosen)
        command = [*self._adb, *arguments]
        return process.run(command, env=environment, log=log, timeout=timeout, check=check)


def _find_adb() -> str:
    folders = [*os.get_exec_path(), *(str(sdk / "platform-tools") for sdk in sdk_folders())]
    if found := shutil.which("adb", path=os.pathsep.join(folders)):
        return found
    raise PrerequisiteError(
        "adb is neither on PATH nor in an Android SDK.",
        "Install it (sdkmanager platform-tools), or give --android-root a folder or an image.",
    )


def _unreachable(output: str, action: str = "read from") -> PrerequisiteError:
    return PrerequisiteError(
        f"adb cannot {action} the device.",
        "Check that `adb devices` lists it and that it allows USB debugging. If several are "
        "connected, choose one with --android-root adb:SERIAL or --serial SERIAL.",
        detail=output.strip(),
    )
