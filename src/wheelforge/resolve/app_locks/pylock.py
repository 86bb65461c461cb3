"""Reads pylock.toml, the standard lock file."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from packaging.pylock import Package, Pylock, PylockValidationError
from packaging.version import Version

from wheelforge.core.errors import InputError
from wheelforge.plan.indexes import IndexFile
from wheelforge.resolve.app_locks import entries
from wheelforge.resolve.app_locks.model import AppLock, LockedPackage
from wheelforge.resolve.lines import local_place


def read_pylock(path: Path, data: Mapping[str, Any], chosen: frozenset[str]) -> AppLock:
    """Pylock.select is not used: it fails as a whole if one package has no file for the target."""
    try:
        lock = Pylock.from_dict(data)
    except PylockValidationError as error:
        raise InputError(f"{path}: {str(error).splitlines()[0]}.", entries.LOCK_AGAIN) from None
    extras, groups = entries.sort_choices(
        path, chosen, lock.extras or (), lock.dependency_groups or ()
    )
    with entries.reading(path):
        packages = [_package(path, each) for each in lock.packages]
    return AppLock(
        path,
        packages,
        extras=extras,
        groups=groups.union(lock.default_groups or ()),
        requires_python=[lock.requires_python] if lock.requires_python else [],
        environments=lock.environments or (),
    )


def _package(path: Path, package: Package) -> LockedPackage:
    name, version, files = package.name, package.version, list[IndexFile]()
    if directory := package.directory:
        line = entries.at_path(path, str(Path(directory.path, directory.subdirectory or "")))
    elif archive := package.archive:
        url = _address(path, archive.path, archive.url)
        line = entries.at_address(path, name, url, _sha256(path, name, archive.hashes))
    elif package.vcs:
        line = entries.from_repository(path)
    else:
        hashes = []
        for file in filter(None, [*(package.wheels or ()), package.sdist]):
            hashes.append(_sha256(path, name, file.hashes))
            url = _address(path, file.path, file.url)
            files += entries.listed_file(url, hashes[-1], file.size, file.filename)
        version = version or Version(files[0].version if files else "")
        line = entries.pinned(path, name, version, hashes)
    return LockedPackage(name, version, line, marker=package.marker, files=files)


def _address(lock: Path, path: str | None, url: str | None) -> str:
    return local_place(path, lock.parent.absolute()).as_uri() if path else url or ""


def _sha256(path: Path, name: str, hashes: Mapping[str, str]) -> str | None:
    if "sha256" not in hashes:
        raise InputError(f"{path} has no SHA-256 hash for a file of {name}.", entries.LOCK_AGAIN)
    return entries.sha256_of(f"sha256:{hashes['sha256']}", path)
