"""Adds the interpreter and its standard library to a bundle, laid out as an app ships them."""

from __future__ import annotations

import posixpath
import re
import shutil
from collections.abc import Iterable
from pathlib import Path

from wheelforge.buildenv.provision import InstalledPython
from wheelforge.core.errors import InputError
from wheelforge.core.targets import Target
from wheelforge.finish.binaries import LinkedElf, binaries_under, read_binary
from wheelforge.finish.strip import strip_file
from wheelforge.finish.vendor.relink import point_at
from wheelforge.release.bundle.layout import HOME, JNI_LIBS, SITE, Layout

# Python's own tests, and what serves only a developer at a desktop.
_NOT_FOR_APPS = (
    *("__pycache__", "site-packages", "config-*", "*.orig", "__phello__", "test", "_test*"),
    *("*_test.*", "xx*", "_xxtestfuzz*", "idlelib", "ensurepip", "tkinter", "_tkinter*"),
    *("turtle.py", "turtledemo", "readline.*", "sitecustomize.py"),
)


def library_folder(target: Target) -> str:
    return f"{JNI_LIBS}/{target.abi.name}" if target.os == "android" else f"{HOME}/lib"


def add_runtime(root: Path, python: InstalledPython, target: Target) -> Layout:
    """As in CPython's own Android app, the standard library's extension modules stay with it."""
    stdlib, libraries = f"{HOME}/lib/python{target.python}", library_folder(target)
    if target.os == "android":
        original, interpreter = python.library, f"{libraries}/{python.library.name}"
    else:
        program = f"bin/python{target.python}"
        original, interpreter = python.prefix / program, f"{HOME}/{program}"
    if not (original.is_file() and (python.stdlib / "os.py").is_file()):
        raise InputError(
            f"--runtime needs {original.name} and the standard library, and {python.prefix} "
            "lacks one of them.",
            "Give --target-python a whole Python.",
        )
    ignored = shutil.ignore_patterns(*_NOT_FOR_APPS)
    shutil.copytree(
        python.stdlib,
        root / stdlib,
        ignore=ignored,
        ignore_dangling_symlinks=True,
        dirs_exist_ok=True,
    )
    _copy(original, root / interpreter)
    binaries = binaries_under(root)
    copied = _copy_libraries(binaries, python.library_dirs, root, libraries)
    for name, binary in binaries.items():
        if not name.startswith(f"{SITE}/"):
            strip_file(root / name)
            _forget_prefix(root / name, python.prefix, padded=True)
            if target.os != "android":  # whose linker looks in the app's library folder by itself
                wanted = (soname for soname in binary.needed if soname in copied)
                point_at(root, name, {soname: f"{libraries}/{soname}" for soname in wanted})
    for file in (root / stdlib).glob("_sysconfig*"):
        _forget_prefix(file, python.prefix, padded=False)
    if target.os == "android":
        _refuse_odd_names(copied)
    return Layout(root, stdlib)


def _copy_libraries(
    binaries: dict[str, LinkedElf], folders: Iterable[Path], root: Path, libraries: str
) -> list[str]:
    """Those that something links and the bundle lacks. They are added to `binaries`."""
    own = {posixpath.basename(name) for name in binaries if name.startswith(f"{SITE}/")}
    waiting = [
        soname
        for name, binary in binaries.items()
        for soname in binary.needed
        if not (name.startswith(f"{SITE}/") and soname in own)
    ]
    copied = []
    while waiting:
        soname = waiting.pop()
        name, candidates = f"{libraries}/{soname}", (folder / soname for folder in folders)
        original = next(filter(Path.is_file, candidates), None)
        if original and "/" not in soname and name not in binaries:
            _copy(original, root / name)
            if binary := read_binary(root / name):
                binaries[name] = binary
                copied.append(soname)
                waiting += binary.needed
    return copied


def _copy(original: Path, copy: Path) -> None:
    copy.parent.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(original, copy)
    copy.chmod(0o755)


def _forget_prefix(file: Path, prefix: Path, *, padded: bool) -> None:
    """Installing from conda-forge wrote the cache's path into it. A device has the usual ones."""
    content = file.read_bytes()
    written = bytes(prefix) if bytes(prefix) in content else bytes(prefix.resolve())
    if written not in content or len(written) < len(b"/usr"):
        return

    def usual(text: bytes) -> bytes:
        return text.replace(written + b"/ssl", b"/etc/ssl").replace(written, b"/usr")

    if padded:
        string = re.compile(re.escape(written) + rb"[^\0]*")
        file.write_bytes(string.sub(lambda s: usual(s[0]).ljust(len(s[0]), b"\0"), content))
    else:
        file.write_bytes(usual(content))


def _refuse_odd_names(sonames: Iterable[str]) -> None:
    for soname in sonames:
        if not (soname.startswith("lib") and soname.endswith(".so")):
            raise InputError(
                f"The target's Python needs {soname}, and Android installs from jniLibs only "
                "files named lib*.so.",
                "Choose another Python with --target-python.",
            )
