"""Moves installed libraries between the store and work folders."""

from __future__ import annotations

import re
import shutil
from collections.abc import Iterable
from pathlib import Path

from wheelforge.system.atomic import remove, write_text
from wheelforge.system.text import read_text

# Libraries are configured for this place, which does not exist, so that no binary holds a real one.
INSTALL_PREFIX = "/wheelforge-prefix"
CONFIG_PROGRAMS = ("-config", "_config")
_DESCRIPTIONS = (".pc", ".cmake", *CONFIG_PROGRAMS)


def make_relocatable(installed: Path, work_prefix: Path) -> None:
    for libtool_archive in list(installed.rglob("*.la")):
        libtool_archive.unlink()
    _replace_in_descriptions(installed, str(work_prefix), INSTALL_PREFIX)


def merge_prefixes(installed: Iterable[Path], work_prefix: Path) -> None:
    remove(work_prefix)
    for folder in ("include", "lib"):
        (work_prefix / folder).mkdir(parents=True)
    for each in installed:
        shutil.copytree(each, work_prefix, symlinks=True, dirs_exist_ok=True)
    _replace_in_descriptions(work_prefix, INSTALL_PREFIX, str(work_prefix))


def add_android_libraries(work_prefix: Path, sysroot: Path) -> None:
    """Make what is part of Android look as it does on Linux, where projects look for it."""
    # These are part of bionic's libc. Empty archives satisfy the linker.
    for name in ("pthread", "rt", "util"):
        if not (archive := work_prefix / "lib" / f"lib{name}.a").exists():
            archive.write_bytes(b"!<arch>\n")
    header, described = sysroot / "usr/include/zlib.h", work_prefix / "lib/pkgconfig/zlib.pc"
    if header.is_file() and not described.exists():
        version = re.findall(r'define ZLIB_VERSION "([\d.]+\d)', read_text(header))[0]
        write_text(
            described, f"Name: zlib\nDescription: Android's\nVersion: {version}\nLibs: -lz\n"
        )


def _replace_in_descriptions(root: Path, old: str, new: str) -> None:
    for file in root.rglob("*"):
        if file.name.endswith(_DESCRIPTIONS) and file.is_file() and not file.is_symlink():
            content = file.read_bytes()
            if old.encode() in content and b"\0" not in content:
                spelled = new.replace(" ", "\\ ") if file.suffix == ".pc" else new
                mode = file.stat().st_mode
                file.unlink()
                file.write_bytes(content.replace(old.encode(), spelled.encode()))
                file.chmod(mode)
