"""Installs wheels for the target into a folder."""

from __future__ import annotations

import csv
import re
import shutil
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

from packaging.utils import canonicalize_name

Owned = dict[str, set[PurePosixPath]]  # each distribution's files in the site


def install_wheel(wheel: Path, site: Path) -> Owned:
    from installer import install
    from installer.destinations import SchemeDictionaryDestination
    from installer.sources import WheelContentElement, WheelFile

    class WithoutCaches(WheelFile):
        """installer leaves them out too, but with a warning that is of no use to our user."""

        def get_contents(self) -> Iterator[WheelContentElement]:
            return (each for each in super().get_contents() if "__pycache__/" not in each[0][0])

    elsewhere = {name: str(site.parent / name) for name in ("scripts", "headers", "data")}
    destination = SchemeDictionaryDestination(
        {"purelib": str(site), "platlib": str(site), **elsewhere},
        interpreter="python",
        script_kind="posix",
        overwrite_existing=True,
    )
    with WithoutCaches.open(wheel) as source:
        install(source, destination, {})
        return {canonicalize_name(source.distribution): _recorded(site / source.dist_info_dir)}


def install_tree(tree: Path, site: Path) -> Owned:
    """Copy a site-packages that is already laid out."""
    shutil.copytree(tree, site, dirs_exist_ok=True)
    files = {PurePosixPath(file.relative_to(tree)) for file in tree.rglob("*") if file.is_file()}
    owned: Owned = {}
    for folder in sorted(tree.glob("*.dist-info")):
        owned[canonicalize_name(folder.name.partition("-")[0])] = _recorded(folder) & files
    return {**owned, "": files.difference(*owned.values())}


def optional_requirements(site: Path, distribution: str) -> set[str]:
    """The names of what a distribution's extras require."""
    from importlib.metadata import distributions

    texts = (
        t for d in distributions(name=distribution, path=[str(site)]) for t in d.requires or ()
    )
    names = (re.match(r"[\w.-]*", text) for text in texts if "extra" in text.partition(";")[2])
    return {canonicalize_name(name[0]) for name in names if name}


def _recorded(dist_info: Path) -> set[PurePosixPath]:
    record = dist_info / "RECORD"
    rows = csv.reader(record.read_text("utf-8").splitlines() if record.is_file() else ())
    return {PurePosixPath(row[0]) for row in rows if row and not row[0].startswith(("../", "/"))}
