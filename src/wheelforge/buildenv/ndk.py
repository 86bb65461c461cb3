"""Finds an Android NDK and tells what it is, from its files alone."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from wheelforge.core.errors import InputError, PrerequisiteError, WheelforgeError
from wheelforge.core.targets import Abi
from wheelforge.system.machine import this_machine

PREFERRED_REVISION = "27.3.13750724"  # r27d, which CPython itself is built with
OLDEST_RELEASE = 23  # the first without GNU binutils and libgcc
NDK_VARIABLES = ("ANDROID_NDK_HOME", "ANDROID_NDK_ROOT")
SDK_VARIABLES = ("ANDROID_HOME", "ANDROID_SDK_ROOT")
HOME_SDKS = ("Android/Sdk", "Library/Android/sdk")
SYSTEM_SDKS = (Path("/usr/lib/android-sdk"),)

_FIRST_WITH_16K_LIBCXX = 27
_CLANG_ARCH = {"armv7l": "arm"}


@dataclass(frozen=True)
class Ndk:
    root: Path
    revision: str
    bin: Path
    sysroot: Path
    resources: Path  # clang's own headers and runtime libraries

    @property
    def clang(self) -> int:
        return _numbers(self.resources.name)[0]

    @property
    def identity(self) -> str:
        return f"NDK {self.revision}, clang {self.clang}"

    def runtime_dirs(self, abi: Abi) -> list[Path]:
        """The folders that hold libc++_shared.so and libomp.so, which no device has."""
        openmp = self.resources / "lib" / "linux" / _CLANG_ARCH.get(abi.machine, abi.machine)
        folders = (self.sysroot / "usr" / "lib" / abi.triple, openmp)
        return [folder for folder in folders if folder.is_dir()]

    def has_4k_libcxx(self, abi: Abi) -> bool:
        """Before r27, libc++_shared.so cannot load on a 64-bit device with 16 KB pages."""
        library = self.sysroot / "usr" / "lib" / abi.triple / "libc++_shared.so"
        if abi.bits == 32 or _numbers(self.revision)[0] >= _FIRST_WITH_16K_LIBCXX:
            return False
        from wheelforge.formats.elf import ElfError, read_elf

        try:
            segments = read_elf(library, dynamic=False).segments
        except (FileNotFoundError, ElfError):
            return False  # the linker will say what is wrong with it
        return any(each.type == "PT_LOAD" and each.align < 16384 for each in segments)


class UnusableNdkError(Exception):
    """Why a folder cannot serve, worded to follow its name."""


def read_ndk(root: Path) -> Ndk:
    root = root.resolve()
    revision = _read_revision(root)
    if _numbers(revision)[0] < OLDEST_RELEASE:
        raise UnusableNdkError(f"is NDK {revision}, and r{OLDEST_RELEASE} is the oldest that works")
    machine = this_machine()
    hosts = sorted(root.glob("toolchains/llvm/prebuilt/*-*"))
    # Apple silicon uses darwin-x86_64 too; unofficial Linux builds name their own CPU.
    ours = [host for host in hosts if host.name.startswith(f"{machine.system}-")]
    if hosts and not ours:
        raise UnusableNdkError(f"is an NDK for {hosts[0].name}, not for {machine.system}")
    clang = machine.program("clang")
    if not ours or not (ours[0] / "bin" / clang).is_file():
        raise UnusableNdkError("has no clang under toolchains/llvm/prebuilt")
    tools, sysroot = ours[0] / "bin", ours[0] / "sysroot"
    if not os.access(tools / clang, os.X_OK):
        raise UnusableNdkError("has a clang that is not executable (unpack the NDK with unzip)")
    # lib64/clang/<version> until r25, lib/clang/<major> since.
    resources = max(ours[0].glob("lib*/clang/[0-9]*"), key=lambda p: _numbers(p.name), default=None)
    if not resources or not sysroot.is_dir():
        raise UnusableNdkError("lacks its sysroot or clang's own headers")
    return Ndk(root, revision, tools, sysroot, resources)


def find_ndk(
    explicit: Path | None, *, downloads: Path, environ: Mapping[str, str] = os.environ
) -> Ndk | None:
    """The NDK that was named; else the preferred release; else the newest one installed."""
    if explicit:
        return _named(explicit, "--ndk", InputError)
    for variable in NDK_VARIABLES:
        if environ.get(variable):
            return _named(Path(environ[variable]), variable, PrerequisiteError)
    folders = [folder for sdk in sdk_folders(environ) for folder in _sdk_ndks(sdk)]
    return _best([*folders, *sorted(downloads.glob("[0-9]*"))])


def sdk_folders(environ: Mapping[str, str] = os.environ) -> list[Path]:
    """Where an Android SDK may be, whether or not one is there."""
    named = [Path(environ[name]).expanduser() for name in SDK_VARIABLES if environ.get(name)]
    home = [Path(environ["HOME"], sdk) for sdk in HOME_SDKS] if environ.get("HOME") else []
    return list(dict.fromkeys([*named, *home, *SYSTEM_SDKS]))


def missing_ndk_error(environ: Mapping[str, str] = os.environ) -> PrerequisiteError:
    looked = [f"{variable}: not set" for variable in NDK_VARIABLES]
    for sdk in sdk_folders(environ):
        looked += list(_objections(sdk)) or [f"{sdk / 'ndk'}: none there"]
    return PrerequisiteError(
        "No Android NDK was found, and building for Android needs one.",
        "Name yours with --ndk DIR or ANDROID_NDK_HOME, or pass --accept-android-licenses to "
        "accept Google's licence and have it downloaded. The linux-* ABIs need no NDK.",
        detail="\n".join(["Looked at:", *(f"  {place}" for place in looked)]),
    )


def _named(path: Path, origin: str, error: type[WheelforgeError]) -> Ndk:
    path = path.expanduser()
    try:
        return read_ndk(path)
    except UnusableNdkError as reason:
        nearby = _best([*sorted(path.glob("*")), *_sdk_ndks(path), *path.absolute().parents])
        remedy = (
            f"Did you mean {nearby.root}?"
            if nearby
            else f"Name the folder that holds source.properties, of NDK r{OLDEST_RELEASE} or "
            f"newer. Without {origin}, the usual SDK folders are searched."
        )
        raise error(f"{origin} names {path}, which {reason}.", remedy) from None


def _sdk_ndks(sdk: Path) -> list[Path]:
    return [*sorted(sdk.glob("ndk/*")), *sdk.glob("ndk-bundle")]


def _best(folders: list[Path]) -> Ndk | None:
    usable = []
    for folder in folders:
        try:
            usable.append(read_ndk(folder))
        except UnusableNdkError:
            continue
    return max(usable, key=_rank, default=None)


def _rank(ndk: Ndk) -> tuple[bool, bool, list[int]]:
    is_release = "-" not in ndk.revision  # 28.0.12433566-beta1
    return ndk.revision == PREFERRED_REVISION, is_release, _numbers(ndk.revision)


def _objections(sdk: Path) -> Iterator[str]:
    for folder in _sdk_ndks(sdk):
        try:
            read_ndk(folder)
        except UnusableNdkError as reason:
            yield f"{folder}: {reason}"


def _read_revision(root: Path) -> str:
    try:
        text = (root / "source.properties").read_text(errors="replace")
    except (FileNotFoundError, NotADirectoryError):
        if root.is_dir():
            raise UnusableNdkError("is not an NDK: it has no source.properties") from None
        raise UnusableNdkError("is not a folder" if root.exists() else "does not exist") from None
    except OSError as error:
        raise UnusableNdkError(f"cannot be read ({error.strerror})") from None
    if not (found := re.search(r"^Pkg\.Revision\s*=\s*(\d\S*)", text, re.MULTILINE)):
        raise UnusableNdkError("has no Pkg.Revision in its source.properties")
    return found[1]


def _numbers(version: str) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", version)]
