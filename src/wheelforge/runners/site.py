"""Installs wheels for the target into a folder."""

from __future__ import annotations

import csv
import re
import shutil
from collections.abc import Sequence
from pathlib import Path, PurePosixPath

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from wheelforge.buildenv.uv import run_uv
from wheelforge.core.targets import Target
from wheelforge.sources.fetcher import Fetcher

Owned = dict[str, set[PurePosixPath]]  # each distribution's files in the site


def install_wheel(wheel: Path, site: Path) -> Owned:
    from installer import install
    from installer.destinations import SchemeDictionaryDestination
    from installer.sources import WheelFile

    elsewhere = {name: str(site.parent / name) for name in ("scripts", "headers", "data")}
    destination = SchemeDictionaryDestination(
        {"purelib": str(site), "platlib": str(site), **elsewhere},
        interpreter="python",
        script_kind="posix",
        overwrite_existing=True,
    )
    with WheelFile.open(wheel) as source:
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


def unmet_dependencies(site: Path, target: Target) -> list[str]:
    from importlib.metadata import distributions

    installed = list(distributions(path=[str(site)]))
    present = {canonicalize_name(each.name) for each in installed}
    unmet = []
    for requirement in (Requirement(text) for each in installed for text in each.requires or ()):
        applies = not requirement.marker or requirement.marker.evaluate(target.markers)
        if applies and canonicalize_name(requirement.name) not in present:
            requirement.marker = None
            unmet.append(str(requirement))
    return unmet


def install_requirements(
    requirements: Sequence[str],
    site: Path,
    target: Target,
    fetcher: Fetcher,
    *,
    python: Path,
    glibc: str | None,
    folders: Sequence[Path] = (),
) -> None:
    """Resolve with the target's markers and tags, from `folders` and the user's indexes."""
    manylinux = f"manylinux_{(glibc or '').replace('.', '_')}"
    platform = f"{target.abi.machine}-{'linux-android' if target.os == 'android' else manylinux}"
    if target.abi.bits == 32:
        platform = "aarch64-linux-android"  # uv knows no 32-bit ARM; pure wheels fit all the same
    options: list[str | Path] = ["--target", site, "--python", python, "--only-binary", ":all:"]
    options += ["--python-platform", platform, "--python-version", target.python]
    options += [f"--find-links={folder.as_uri()}" for folder in folders]
    env = {"ANDROID_API_LEVEL": str(target.api or "")}
    run_uv(["pip", "install", *options, "--", *requirements], fetcher, env)


def _recorded(dist_info: Path) -> set[PurePosixPath]:
    record = dist_info / "RECORD"
    rows = csv.reader(record.read_text("utf-8").splitlines() if record.is_file() else ())
    return {PurePosixPath(row[0]) for row in rows if row and not row[0].startswith(("../", "/"))}
