"""The systems, CPUs and Pythons that wheels are built for."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

from wheelforge.core.errors import InputError, unknown_choice

System = Literal["android", "linux"]

PYTHONS = ("3.10", "3.11", "3.12", "3.13", "3.14", "3.15")
DEFAULT_PYTHON = "3.13"
DEFAULT_API = 24
LOWEST_API = 21
HIGHEST_API = 37


@dataclass(frozen=True)
class Abi:
    name: str
    os: System
    machine: str  # as uname spells it
    triple: str  # as CPython spells it in extension suffixes
    tag_arch: str  # as wheel tags spell it
    bits: int


ABIS = {
    abi.name: abi
    for abi in (
        Abi("arm64-v8a", "android", "aarch64", "aarch64-linux-android", "arm64_v8a", 64),
        Abi("x86_64", "android", "x86_64", "x86_64-linux-android", "x86_64", 64),
        Abi("armeabi-v7a", "android", "armv7l", "arm-linux-androideabi", "armeabi_v7a", 32),
        Abi("linux-aarch64", "linux", "aarch64", "aarch64-linux-gnu", "aarch64", 64),
        Abi("linux-armv7l", "linux", "armv7l", "arm-linux-gnueabihf", "armv7l", 32),
    )
}


@dataclass(frozen=True)
class Target:
    abi: Abi
    python: str = DEFAULT_PYTHON
    api: int | None = None  # the Android API level; None on Linux

    @property
    def os(self) -> System:
        return self.abi.os

    @property
    def python_tag(self) -> str:
        return "cp" + self.python.replace(".", "")

    @property
    def label(self) -> str:
        return f"{self.python_tag}-{self.abi.name}"

    @property
    def sys_platform(self) -> str:
        """Before 3.13, Python took Android for Linux."""
        return "linux" if self.python in ("3.10", "3.11", "3.12") else self.os

    @property
    def multiarch(self) -> str:
        """The triple in Python's own file names. Those earlier Pythons have none on Android."""
        return self.abi.triple if self.sys_platform == self.os else ""

    @property
    def extension_suffix(self) -> str:
        return f".cpython-{self.python_tag[2:]}-{self.multiarch}".rstrip("-") + ".so"

    @property
    def platform(self) -> str:
        """What `sysconfig.get_platform()` says on the target."""
        if self.os == "android":
            return f"android-{self.api}-{self.abi.tag_arch}"
        return f"linux-{self.abi.tag_arch}"

    @property
    def platform_tag(self) -> str:
        """The tag a backend gives its wheel. On Linux, repair then finds the manylinux level."""
        return self.platform.replace("-", "_")

    @property
    def markers(self) -> dict[str, str]:
        """The environment in which requirements' markers are evaluated."""
        return {
            "implementation_name": "cpython",
            "implementation_version": f"{self.python}.0",
            "os_name": "posix",
            "platform_machine": self.abi.machine,
            "platform_python_implementation": "CPython",
            "platform_release": "",
            "platform_system": self.sys_platform.title(),
            "platform_version": "",
            "python_full_version": f"{self.python}.0",
            "python_version": self.python,
            "sys_platform": self.sys_platform,
        }


def parse_abi(name: str) -> Abi:
    spellings = {known.replace("_", "-"): abi for known, abi in ABIS.items()}
    try:
        return spellings[name.strip().lower().replace("_", "-")]
    except KeyError:
        raise unknown_choice("ABI", name, ABIS) from None


def parse_python(version: str) -> str:
    if version.strip() not in PYTHONS:
        raise unknown_choice("Python", version, PYTHONS)
    return version.strip()


def make_target(abi: str, python: str = DEFAULT_PYTHON, api: int = DEFAULT_API) -> Target:
    if not LOWEST_API <= api <= HIGHEST_API:
        raise InputError(
            f"{api} is not an Android API level that wheels can be built for.",
            f"Pass --api between {LOWEST_API} and {HIGHEST_API}; it is the level, not the "
            f"Android version. The default is {DEFAULT_API}.",
        )
    parsed = parse_abi(abi)
    return Target(parsed, parse_python(python), api if parsed.os == "android" else None)
