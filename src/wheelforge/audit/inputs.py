"""Turns the paths that a user gave into contents to judge, or reports of why there are none."""

from __future__ import annotations

import os
from collections.abc import Iterator
from pathlib import Path

from wheelforge.audit.contents import Inventory, TooLargeError
from wheelforge.audit.reading import read_folder, read_wheel, walk
from wheelforge.audit.report import Report
from wheelforge.audit.review import Findings
from wheelforge.core.errors import InputError
from wheelforge.formats.wheel import BadWheelError

REFUSALS = ("unreadable", "too-large")
NOTHING_CHECKED = (*REFUSALS, "unsafe-archive")
_ARCHIVE_CODES = {
    "bomb": "too-large",
    **dict.fromkeys(("duplicate", "unsafe-name", "symlink", "method"), "unsafe-archive"),
}


def read_input(path: Path) -> Iterator[Inventory | Report]:
    try:
        if os.path.isdir(path):  # noqa: PTH112 (Path.is_dir raises for a name that is too long)
            yield from _read_folder(path)
        else:
            yield read_wheel(path)
    except InputError as error:
        yield refusal(path, error)
    except OSError as error:
        message = f"Cannot read {error.filename or path}: {error.strerror}."
        remedy = "Check its permissions, and the free space in TMPDIR."
        yield refusal(path, InputError(message, remedy))


def refusal(path: Path, error: InputError) -> Report:
    code = "too-large" if isinstance(error, TooLargeError) else "unreadable"
    if isinstance(error, BadWheelError):
        code = _ARCHIVE_CODES.get(error.kind, code)
    findings = Findings()
    findings.flag(code, "", error.message, remedy=error.remedy)
    return Report(path, tuple(findings.sorted()), refused=code in REFUSALS)


def _read_folder(root: Path) -> Iterator[Inventory | Report]:
    names = walk(root)
    wheels = [name for name in names if name.endswith(".whl")]
    installed = any(name.endswith((".dist-info/WHEEL", ".so")) for name in names)
    for name in wheels:
        if not installed or "/" not in name:  # deeper ones are some package's data
            yield from read_input(root / name)
    if wheels and not installed:
        return
    contents = read_folder(root, names)
    has_python = any(name.endswith((".py", ".pyc")) for name in names)
    if not (installed or has_python or contents.binaries or contents.malformed):
        raise InputError(
            f"{root} holds no wheels and no installed packages.",
            "Pass wheels, a folder of wheels, or a site-packages folder.",
        )
    yield contents
