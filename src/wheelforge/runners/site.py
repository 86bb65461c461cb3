"""Installs wheels for the target into a folder."""

from __future__ import annotations

import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from wheelforge.buildenv.uv import run_uv
from wheelforge.core.targets import Target
from wheelforge.sources.fetcher import Fetcher

_NOT_THE_PACKAGE = {"test", "tests", "testing", "docs", "examples", "benchmarks"}


@dataclass(frozen=True)
class InstalledModules:
    imports: tuple[str, ...]
    extensions: tuple[Path, ...]


def install_wheel(wheel: Path, site: Path) -> InstalledModules:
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
    before = set(site.rglob("*"))
    with WheelFile.open(wheel) as source:
        install(source, destination, {})
    added = sorted(set(site.rglob("*")) - before)
    return _contents([PurePosixPath(file.relative_to(site)) for file in added], site)


def install_tree(tree: Path, site: Path) -> InstalledModules:
    """Copy a site-packages that is already laid out."""
    shutil.copytree(tree, site, dirs_exist_ok=True)
    return _contents([PurePosixPath(f.relative_to(tree)) for f in sorted(tree.rglob("*"))], site)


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


def _contents(files: list[PurePosixPath], site: Path) -> InstalledModules:
    modules = [
        file
        for file in files
        if file.suffix in (".py", ".so") and all(part.isidentifier() for part in file.parts[:-1])
    ]
    binaries = [file for file in modules if file.suffix == ".so" and _is_extension(site / file)]
    tops = {
        file.parts[0].partition(".")[0]
        for file in modules
        if file.suffix == ".py" or file in binaries
    }
    imports = sorted(top for top in tops - _NOT_THE_PACKAGE if top.isidentifier())
    return InstalledModules(tuple(imports), tuple(site / file for file in binaries))


def _is_extension(file: Path) -> bool:
    stem = file.name.partition(".")[0].encode()
    content = file.read_bytes()
    return b"PyInit_" + stem in content or b"PyModExport_" + stem in content
