"""Which standard modules a Python lacks: by system, by version and by how it was built."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from wheelforge.core.errors import InputError

# A module that is built only where its C library is there, with the extension that it imports.
_OPTIONAL = {
    "ssl": "_ssl",
    "sqlite3": "_sqlite3",
    "bz2": "_bz2",
    "lzma": "_lzma",
    "ctypes": "_ctypes",
    "zlib": "zlib",
    "gzip": "zlib",
}
_NOT_ON_ANDROID = {
    "curses": "_curses",
    "readline": "readline",
    "tkinter": "_tkinter",
    "turtle": "_tkinter",
    "grp": "grp",
    "dbm.gnu": "_gdbm",
    "dbm.ndbm": "_dbm",
    "multiprocessing.shared_memory": "_posixshmem",
}
_WINDOWS = ("msvcrt", "winreg", "winsound", "_winapi")
_REMOVED = {
    12: "asynchat asyncore distutils imp smtpd",
    13: "aifc audioop cgi cgitb chunk crypt imghdr lib2to3 mailcap msilib nis nntplib ossaudiodev "
    "pipes sndhdr spwd sunau telnetlib uu xdrlib",
}
# Every build that has shared modules at all has this one among them.
_ALWAYS_SHARED = "_socket"
_OPTIONAL_IMPORT = "Use a release of the package that does without it, or patch the import out."


class Absence(NamedTuple):
    cause: str
    remedy: str
    curable: bool = False  # another build of Python has it
    replaceable: bool = False  # a package may take its place


@dataclass(frozen=True)
class PythonBuild:
    minor: int | None = None
    extensions: frozenset[str] | None = None  # None where the build is not known

    @classmethod
    def having(cls, minor: int | None, extensions: Iterable[str]) -> PythonBuild:
        found = frozenset(extensions)
        return cls(minor, found if _ALWAYS_SHARED in found else None)


def read_prefix(prefix: Path) -> PythonBuild:
    for folder in sorted(prefix.glob("lib/python3.*/lib-dynload"), reverse=True):
        if version := re.fullmatch(r"python3\.(\d+)t?", folder.parent.name):
            names = (path.name.partition(".")[0] for path in folder.glob("*.so"))
            return PythonBuild.having(int(version[1]), names)
    raise InputError(
        f"{prefix} is not the prefix of a Python.",
        "Name the folder that holds lib/python3.X/lib-dynload.",
    )


def absent_modules(build: PythonBuild, *, android: bool) -> dict[str, Absence]:
    """The standard modules that cannot be imported, with their extensions' own names."""
    absent = {
        name: Absence(f"Only Python on Windows has {name}.", _OPTIONAL_IMPORT) for name in _WINDOWS
    }
    for minor, names in _REMOVED.items():
        for name in names.split() if (build.minor or 0) >= minor else ():
            remedy = (
                f"Use a newer release of the package, or add a package that brings {name} back."
            )
            absent[name] = Absence(f"Python 3.{minor} removed {name}.", remedy, replaceable=True)
    for module, extension in (_OPTIONAL | _NOT_ON_ANDROID).items():
        if build.extensions is None:
            lacking = android and module in _NOT_ON_ANDROID
        else:
            lacking = extension not in build.extensions
        if lacking:
            absent[module] = _lacking(module, android)
            absent.setdefault(extension, absent[module])
    return absent


def why_absent(module: str, *, android: bool) -> tuple[str, str] | None:
    """The cause and remedy for a module that was not found, if it is a standard one."""
    absent = absent_modules(PythonBuild(max(_REMOVED), frozenset()), android=android)
    found = absent.get(module) or absent.get(module.partition(".")[0])
    return (found.cause, found.remedy) if found else None


def _lacking(module: str, android: bool) -> Absence:
    if module in _NOT_ON_ANDROID and android:
        return Absence(f"Python on Android has no {module}.", _OPTIONAL_IMPORT)
    cause = f"The target's Python was built without {module}."
    if module not in _OPTIONAL:
        return Absence(cause, _OPTIONAL_IMPORT)
    remedy = (
        f"Use a Python that has {module}, as wheelforge's own do (leave out --target-python), or "
        "build yours with its library."
    )
    return Absence(cause, remedy, curable=True)
