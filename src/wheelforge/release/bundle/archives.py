"""Writes a bundle's zips."""

from __future__ import annotations

import stat
import zipfile
from pathlib import PurePosixPath

from wheelforge.formats.wheel_writer import files_under, write_zip
from wheelforge.release.bundle.layout import ARCHIVE, HOME, JNI_LIBS, RUNTIME_ARCHIVE, SITE, Layout


def write_archives(layout: Layout) -> None:
    write_zip(layout.site, layout.root / ARCHIVE)
    # Python finds a namespace package in a zip only if its folder has an entry.
    with zipfile.ZipFile(layout.root / ARCHIVE, "a") as archive:
        for folder in _namespace_packages(layout):
            entry = zipfile.ZipInfo(f"{folder}/")
            entry.create_system, entry.external_attr = 3, (stat.S_IFDIR | 0o755) << 16
            archive.writestr(entry, b"")
    if layout.stdlib:
        names = (name for name in files_under(layout.root) if name.startswith((HOME, JNI_LIBS)))
        write_zip(layout.root, layout.root / RUNTIME_ARCHIVE, only=list(names))


def _namespace_packages(layout: Layout) -> list[PurePosixPath]:
    names = (name for name in files_under(layout.site) if "__pycache__/" not in name)
    modules = [PurePosixPath(name) for name in names if layout.module_of(f"{SITE}/{name}")]
    regular = {path.parent for path in modules if path.name.startswith("__init__.")}
    return sorted({folder for path in modules for folder in path.parents[:-1]} - regular)
