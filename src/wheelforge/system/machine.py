"""The build machine: the one kind that the pinned tools run on, and the kind that this one is."""

from __future__ import annotations

import os
import platform
import sys
from dataclasses import dataclass
from types import MappingProxyType

from wheelforge.core.errors import PrerequisiteError

CONDA_PLATFORM = "linux-64"
OLDEST_GLIBC = "2.28"
# What the oldest supported build machine provides, for conda's solver.
CONDA_VIRTUAL_PACKAGES = MappingProxyType(
    {"__glibc": OLDEST_GLIBC, "__linux": "4.18", "__unix": "0"}
)

_NAMES = {"linux": "Linux", "darwin": "macOS", "windows": "Windows"}


@dataclass(frozen=True)
class Machine:
    system: str  # linux, darwin or windows, as the NDK's folders spell it
    cpu: str
    glibc: str | None = None

    def __str__(self) -> str:
        libc = f" with glibc {self.glibc}" if self.glibc else " without glibc"
        name = _NAMES.get(self.system, self.system)
        return f"{name} on {self.cpu}{libc if self.system == 'linux' else ''}"

    @property
    def can_build(self) -> bool:
        recent = _numbers(self.glibc or "0") >= _numbers(OLDEST_GLIBC)
        return (self.system, self.cpu) == ("linux", "x86_64") and recent

    def program(self, name: str) -> str:
        return f"{name}.exe" if self.system == "windows" else name


def this_machine() -> Machine:
    system = "windows" if sys.platform == "win32" else sys.platform
    return Machine(system, platform.machine(), _glibc() if system == "linux" else None)


def require_build_machine() -> None:
    if not (machine := this_machine()).can_build:
        raise PrerequisiteError(
            f"Building and testing need Linux on x86_64 with glibc {OLDEST_GLIBC} or newer, and "
            f"this is {machine}. `audit`, `plan` and `publish` work here.",
            "Use a Linux CI runner, or a container. In a clone of wheelforge, with Docker or "
            "Podman:\n"
            "  docker build --platform linux/amd64 -f Containerfile -t wheelforge .\n"
            "Then, in your project:\n"
            "  docker run --rm -it --platform linux/amd64 -v .:/project -v wheelforge:/cache "
            "wheelforge build ...",
        )


def _glibc() -> str | None:
    try:
        return (os.confstr("CS_GNU_LIBC_VERSION") or "").partition(" ")[2] or None
    except (ValueError, OSError):
        return None


def _numbers(version: str) -> list[int]:
    return [int(part) for part in version.split(".")[:2]]
