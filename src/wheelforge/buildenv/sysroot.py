"""A cross compiler made of conda-forge's clang and a sysroot of Debian's packages."""

from __future__ import annotations

import os
from collections.abc import Sequence
from pathlib import Path

from wheelforge.catalog.source import Source
from wheelforge.core.events import Reporter
from wheelforge.core.hashing import hash_value
from wheelforge.formats.archive import unpack
from wheelforge.sources.downloads import fetch_archive
from wheelforge.sources.fetcher import Fetcher
from wheelforge.store.store import Facts
from wheelforge.system.atomic import remove


def provision_sysroot(packages: Sequence[Source], fetcher: Fetcher, reporter: Reporter) -> Path:
    """Return the folder in which the packages lie as if installed, unpacking them on first use."""

    def install(root: Path) -> Facts:
        install_packages([fetch_archive(fetcher, each, "", reporter) for each in packages], root)
        return {"label": "Debian's sysroot"}

    key = hash_value([package.sha256 for package in packages])
    return fetcher.store.ensure("tools", key, install, reporter).path


def install_packages(packages: Sequence[Path], root: Path) -> None:
    for package in packages:
        unpack(package, root / "package", strip=0)
        move_into(root / "package", root)


def move_into(tree: Path, root: Path) -> None:
    for folder, folders, files in os.walk(tree):
        links = [name for name in folders if Path(folder, name).is_symlink()]
        destination = root / Path(folder).relative_to(tree)
        destination.mkdir(exist_ok=True)
        for name in (*files, *links):
            Path(folder, name).replace(destination / name)
    remove(tree)
