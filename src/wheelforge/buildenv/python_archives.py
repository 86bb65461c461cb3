"""Lays out a published build of Python as the prefix that `make install` would have left."""

from __future__ import annotations

import shutil
from collections.abc import Sequence
from pathlib import Path

from wheelforge.buildenv.sysroot import install_packages, move_into
from wheelforge.catalog.toolchains import PythonLayout
from wheelforge.core.targets import Target
from wheelforge.formats.archive import unpack
from wheelforge.system.atomic import link, remove


def prefix_in(folder: Path, layout: PythonLayout) -> Path:
    return folder / ("usr" if layout == "debian" else "prefix")


def lay_out_python(
    layout: PythonLayout, archives: Sequence[Path], folder: Path, target: Target
) -> None:
    prefix = prefix_in(folder, layout)
    match layout:
        case "cpython":
            unpack(archives[0], prefix, strip=1, only=["prefix"])
        case "chaquopy":
            _lay_out_chaquopy(archives, prefix, target)
        case "debian":
            _lay_out_debian(archives, folder, target)


def find_chaquopy_archives(folder: Path, target: Target) -> list[Path]:
    """The two of one release, as Maven names them; or none. Gradle keeps each in a subfolder."""
    ending = f"{target.abi.name}.zip"
    for native in sorted(folder.rglob(f"target-{target.python}.*-{ending}")):
        for library in sorted(folder.rglob(f"{native.name.removesuffix(ending)}stdlib.zip")):
            return [native, library]
    return []


def _lay_out_chaquopy(archives: Sequence[Path], prefix: Path, target: Target) -> None:
    """One archive has an ABI's headers and binaries, and the other the standard library."""
    native, library = archives
    stdlib = prefix / "lib" / f"python{target.python}"
    unpack(library, stdlib, strip=0)
    unpack(native, unpacked := prefix.with_name("native"), strip=0)
    move_into(unpacked / "include", prefix / "include")
    move_into(unpacked / "jniLibs" / target.abi.name, prefix / "lib")
    move_into(unpacked / "lib-dynload" / target.abi.name, stdlib / "lib-dynload")
    remove(unpacked)


def _lay_out_debian(packages: Sequence[Path], root: Path, target: Target) -> None:
    """A small system of its own, with the C library that this Python was linked with."""
    install_packages(packages, root)
    if (root / "lib").is_dir():
        move_into(root / "lib", root / "usr/lib")
    link(root / "lib", Path("usr/lib"))
    include, name = root / "usr/include", f"python{target.python}"
    # The one beside Python.h only includes this, from a folder that our compilers do not search.
    shutil.copy(include / target.abi.triple / name / "pyconfig.h", include / name)
