"""What a wheel's tags promise, and what a binary was evidently built for."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from packaging.tags import Tag

from wheelforge.formats.elf import ElfFile

Libc = Literal["bionic", "glibc", "musl"]
Level = tuple[int, ...]  # (24,) on Android, (2, 28) for glibc

ANDROID_ABIS = {
    "arm64_v8a": "aarch64",
    "armeabi_v7a": "armv7l",
    "x86_64": "x86_64",
    "x86": "i686",
}
APP_ABIS = {abi.replace("_v", "-v"): machine for abi, machine in ANDROID_ABIS.items()}
LIBC_NAMES = {"bionic": "Android", "glibc": "glibc", "musl": "musl"}
_LINUX_MACHINES = {
    *("aarch64", "armv7l", "x86_64", "i686"),
    *("ppc64", "ppc64le", "s390x", "riscv64", "loongarch64"),
}
_LEGACY = {"1": "2_5", "2010": "2_12", "2014": "2_17"}


@dataclass(frozen=True)
class Platform:
    libc: Libc
    machine: str
    level: Level | None = None  # the oldest system promised; None where none is

    @property
    def bits(self) -> int:
        return 32 if self.machine in ("armv7l", "i686") else 64

    @property
    def android(self) -> bool:
        return self.libc == "bionic"

    @property
    def abi(self) -> str:
        """As an APK's folders, and `--abi`, spell it."""
        names = (abi for abi, machine in APP_ABIS.items() if machine == self.machine)
        return next(names) if self.android else f"linux-{self.machine}"

    @property
    def tag(self) -> str:
        level = "".join(f"{number}_" for number in self.level or ())
        if self.android:
            return f"android_{level}{self.abi.replace('-', '_')}"
        family = {"glibc": "manylinux", "musl": "musllinux"}[self.libc] if level else "linux"
        return f"{family}_{level}{self.machine}"

    def runs(self, elf: ElfFile) -> bool:
        little_endian = self.machine not in ("s390x", "ppc64")
        wanted = (self.machine, self.bits, little_endian)
        return (elf.machine, elf.elf_class, elf.little_endian) == wanted


def parse_platform(tag: str) -> Platform | None:
    """None for `any`, for systems that do not use ELF, and for malformed tags."""
    tag = re.sub(r"^manylinux(1|2010|2014)_", lambda old: f"manylinux_{_LEGACY[old[1]]}_", tag)
    if match := re.fullmatch(r"android_([0-9]{1,3})_(\w+)", tag):
        machine = ANDROID_ABIS.get(match[2])
        return Platform("bionic", machine, (int(match[1]),)) if machine else None
    match = re.fullmatch(r"(?:(many|musl)linux_([0-9])_([0-9]{1,3})|linux)_(\w+)", tag)
    if not match:
        return None
    machine = "armv7l" if match[4] in ("armv6l", "armv8l") else match[4]
    if machine not in _LINUX_MACHINES:
        return None
    level = (int(match[2]), int(match[3])) if match[1] else None
    return Platform("musl" if match[1] == "musl" else "glibc", machine, level)


def promised(tags: Iterable[Tag], *, strictest: bool = True) -> list[Platform]:
    """One platform for each libc and CPU in the tags: at its lowest level, or else its highest."""
    levels: dict[tuple[Libc, str], list[Level]] = {}
    for name in sorted({tag.platform for tag in tags}):
        if platform := parse_platform(name):
            known = levels.setdefault((platform.libc, platform.machine), [])
            known += [platform.level] if platform.level else []
    choose = min if strictest else max
    return [Platform(*key, choose(found) if found else None) for key, found in levels.items()]


def built_for(elf: ElfFile) -> Libc | None:
    """The C library that a file was linked against, if it shows."""
    interpreter = elf.interpreter or ""
    if "ld-musl" in interpreter or any(name.startswith("libc.musl") for name in elf.needed):
        return "musl"
    versions = [version for names in elf.dynamic.version_needs.values() for version in names]
    if "libc.so.6" in elf.needed or any(version.startswith("GLIBC_") for version in versions):
        return "glibc"
    if elf.note("Android", 1) or "LIBC" in versions or interpreter.startswith("/system/bin/"):
        return "bionic"
    return "bionic" if {"libm.so", "libdl.so", "liblog.so"} & set(elf.needed) else None


def evident_platform(elf: ElfFile, fallback: Libc) -> Platform | None:
    """The platform that a file without a tag is for."""
    libc = built_for(elf) or ("bionic" if "libc.so" in elf.needed else fallback)
    machines = ANDROID_ABIS.values() if libc == "bionic" else _LINUX_MACHINES
    return Platform(libc, elf.machine) if elf.machine in machines else None


def describe(level: Level) -> str:
    return f"API {level[0]}" if len(level) == 1 else f"glibc {level[0]}.{level[1]}"
