"""What a root holds: checks one that exists, and assembles one from a device's files."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from wheelforge.core.errors import InputError
from wheelforge.core.events import Reporter
from wheelforge.core.targets import Abi
from wheelforge.formats.elf import ElfError, is_elf, read_elf
from wheelforge.system.workers import raise_if_stopping

# Takes a path as the device spells it, less the leading slash. None: no regular file is there.
ReadFile = Callable[[str], bytes | None]

SOURCES_REMEDY = (
    "Give --android-root a folder that holds system/, an SDK system image "
    "(sdkmanager 'system-images;android-28;default;{abi}'), or 'adb' for a connected device."
)

_RUNTIME = "apex/com.android.runtime"
_ESSENTIAL = ("libc.so", "libm.so", "libdl.so")
# The rest of what the NDK lets a wheel link to. Older releases lack some.
_PUBLIC = (
    *("liblog.so", "libz.so", "libstdc++.so", "libandroid.so", "libjnigraphics.so"),
    *("libEGL.so", "libGLESv1_CM.so", "libGLESv2.so", "libGLESv3.so", "libvulkan.so"),
    *("libOpenSLES.so", "libOpenMAXAL.so", "libaaudio.so", "libamidi.so", "libmediandk.so"),
    *("libcamera2ndk.so", "libnativewindow.so", "libsync.so", "libbinder_ndk.so"),
    *("libneuralnetworks.so", "libicu.so"),
)
_PROGRAMS = ("sh", "toybox")  # for code that starts a child
_OTHER_MODULES = ("runtime", "i18n", "art", "neuralnetworks", "os.statsd")
_TIME_ZONES = "system/usr/share/zoneinfo/tzdata"
# Android 9's libc lists this in iswalpha, towupper and their kin, and crashes if it is absent.
_ICU_DATA = "system/usr/icu"
_RELEASES = {21: "5.0", 22: "5.1", 23: "6", 24: "7.0", 25: "7.1", 26: "8.0", 27: "8.1", 28: "9"}
_RELEASES |= {29: "10", 30: "11", 31: "12", 32: "12L", 33: "13", 34: "14", 35: "15", 36: "16"}


@dataclass(frozen=True)
class AndroidRoot:
    path: Path
    library_path: tuple[str, ...]  # as the guest spells them
    api: int | None

    @property
    def identity(self) -> str:
        if self.api in _RELEASES:
            return f"Android {_RELEASES[self.api]} libraries"
        return f"Android API {self.api} libraries" if self.api else "Android libraries"


def linker_path(abi: Abi) -> str:
    return "system/bin/linker64" if abi.bits == 64 else "system/bin/linker"


def is_runnable(folder: Path, abi: Abi) -> bool:
    """qemu looks for the target of an absolute symlink on this machine, not under its root."""
    needed = (linker_path(abi), *(f"system/{_lib(abi)}/{name}" for name in _ESSENTIAL))
    files = [(folder / name).resolve() for name in needed]
    return all(file.is_file() and file.is_relative_to(folder.resolve()) for file in files)


def lacks_icu_folder(folder: Path, abi: Abi) -> bool:
    libc = folder / "system" / _lib(abi) / "libc.so"
    return not (folder / _ICU_DATA).is_dir() and _ICU_DATA.encode() in libc.read_bytes()


def open_root(folder: Path, abi: Abi) -> AndroidRoot:
    """Describe a folder that `is_runnable`."""
    _check_linker(folder / linker_path(abi), abi, str(folder))
    searched = (f"system/{_lib(abi)}", f"{_RUNTIME}/{_lib(abi)}/bionic")
    library_path = tuple(f"/{name}" for name in searched if (folder / name).is_dir())
    return AndroidRoot(folder.resolve(), library_path, _api_level(folder, abi))


def assemble(read: ReadFile, abi: Abi, origin: str, folder: Path, reporter: Reporter) -> None:
    """Copy the linker, the NDK's libraries and all they need into system/, with no symlinks."""
    name = Path(linker_path(abi)).name
    linker = _first(read, name, [f"{_RUNTIME}/bin", "system/bin/bootstrap", "system/bin"])
    if linker is None:
        raise _unsuitable(f"{origin} has no {linker_path(abi)}, which {abi.name} needs.", abi)
    _check_linker(linker, abi, origin)
    _write(folder / linker_path(abi), linker)

    lib = _lib(abi)
    folders = [f"{_RUNTIME}/{lib}/bionic", f"system/{lib}", f"system/{lib}/bootstrap"]
    folders += [f"apex/com.android.{module}/{lib}" for module in _OTHER_MODULES]
    wanted = [*_ESSENTIAL, *_PUBLIC]
    for name in _PROGRAMS:
        program = read(f"system/bin/{name}")
        # A 64-bit device's programs are of no use to its 32-bit ABI.
        if program and _machine(program) == abi.machine:
            _write(folder / "system" / "bin" / name, program)
            wanted += [needed for needed in _needed(program) if needed not in wanted]
    for done, name in enumerate(wanted, 1):  # the list grows as it is walked
        raise_if_stopping()
        if (library := _first(read, name, folders)) is not None:
            _write(folder / "system" / lib / name, library)
            wanted += [needed for needed in _needed(library) if needed not in wanted]
        elif name in _ESSENTIAL:
            raise _unsuitable(f"{origin} has no system/{lib}/{name}.", abi)
        reporter.progress("copying Android's libraries", done, len(wanted))

    for name in ("system/build.prop", _TIME_ZONES):
        if content := read(name):
            _write(folder / name, content)
    (folder / _ICU_DATA).mkdir(parents=True)
    # From Android 11 the linker warns at every start unless this exists; booting writes it.
    _write(folder / "linkerconfig" / "ld.config.txt", b"")


def _lib(abi: Abi) -> str:
    return "lib64" if abi.bits == 64 else "lib"


def _first(read: ReadFile, name: str, folders: list[str]) -> bytes | None:
    return next((data for folder in folders if (data := read(f"{folder}/{name}"))), None)


def _write(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)
    path.chmod(0o755 if is_elf(content) else 0o644)


def _unsuitable(message: str, abi: Abi) -> InputError:
    return InputError(message, SOURCES_REMEDY.format(abi=abi.name))


def _machine(file: Path | bytes) -> str | None:
    try:
        return read_elf(file, dynamic=False).machine
    except ElfError:
        return None


def _check_linker(linker: Path | bytes, abi: Abi, origin: str) -> None:
    if not (machine := _machine(linker)):
        raise _unsuitable(f"The linker in {origin} is not an ELF program.", abi)
    if machine != abi.machine:
        raise _unsuitable(f"{origin} is for {machine}, and {abi.name} needs {abi.machine}.", abi)


def _needed(library: bytes) -> list[str]:
    try:
        names = read_elf(library).needed
    except ElfError:
        return []  # the linker will say what is wrong with it, should a wheel need it
    return [name for name in names if "/" not in name]


def _api_level(folder: Path, abi: Abi) -> int | None:
    properties = folder / "system" / "build.prop"
    text = properties.read_text(errors="replace") if properties.is_file() else ""
    if found := re.search(r"^ro\.build\.version\.sdk=(\d+)", text, re.MULTILINE):
        return int(found[1])
    # Android's own libraries carry the level in an ELF note: owner "Android", type 1.
    try:
        note = read_elf(folder / "system" / _lib(abi) / "libc.so", dynamic=False).note("Android", 1)
    except ElfError:
        return None
    return int.from_bytes(note[:4], "little") if note else None
