"""Reads poetry.lock, with the pyproject.toml beside it that says where the tree starts."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from packaging.markers import Marker
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from packaging.version import Version
from pydantic import Field

from wheelforge.core.errors import InputError
from wheelforge.resolve.app_locks import entries
from wheelforge.resolve.app_locks.entries import ForeignTable
from wheelforge.resolve.app_locks.model import AppLock, LockedPackage
from wheelforge.resolve.needs import Line
from wheelforge.resolve.poetry import poetry_pythons, poetry_requirements
from wheelforge.resolve.pyproject import Pyproject

_MAIN = "main"


class _PoetryFile(ForeignTable):
    hash: str


class _PoetrySource(ForeignTable):
    type: str = ""
    url: str = ""


class _PoetryPackage(ForeignTable):
    name: str
    version: str
    optional: bool = False
    category: str = _MAIN  # before groups
    groups: list[str] | None = None
    markers: str | dict[str, str] = ""
    files: list[_PoetryFile] = Field(default=[])
    dependencies: dict[str, Any] = Field(default={})
    extras: dict[str, list[str]] = Field(default={})
    source: _PoetrySource = _PoetrySource()


class _PoetryMetadata(ForeignTable):
    lock_version: str = "1.0"
    python_versions: str = "*"
    files: dict[str, list[_PoetryFile]] = Field(default={})  # before 2.0


class _PoetryLock(ForeignTable):
    package: list[_PoetryPackage] = Field(default=[])
    extras: dict[str, list[str]] = Field(default={})
    metadata: _PoetryMetadata


def read_poetry_lock(path: Path, data: Mapping[str, Any], chosen: frozenset[str]) -> AppLock:
    with entries.reading(path):
        lock = _PoetryLock.model_validate(data)
        if Version(lock.metadata.lock_version).major > 2:
            remedy = "Name the result of `poetry export`."
            raise InputError(f"{path} is newer than version 2 of Poetry's format.", remedy)
        beside = path.with_name("pyproject.toml")
        project = Pyproject(beside) if beside.is_file() else None
        known_groups = {g for each in lock.package for g in each.groups or [each.category]}
        extras, groups = entries.sort_choices(
            path, chosen, lock.extras, known_groups.union(project.groups if project else ())
        )
        groups |= {_MAIN}
        wanted = [each for each in lock.package if _is_in(each, groups) or not each.groups]
        packages = [_package(path, each, groups, lock.metadata) for each in wanted]
        if project:
            roots = project.requirements(extras, groups - {_MAIN})
        else:
            roots = _roots(lock, packages, extras, groups)
        pythons = poetry_pythons(lock.metadata.python_versions)
    return AppLock(path, packages, roots, extras, requires_python=pythons)


def _is_in(package: _PoetryPackage, groups: frozenset[str]) -> bool:
    return not groups.isdisjoint(map(canonicalize_name, package.groups or [package.category]))


def _roots(
    lock: _PoetryLock,
    packages: Sequence[LockedPackage],
    extras: frozenset[str],
    groups: frozenset[str],
) -> list[Requirement]:
    """With no pyproject.toml. Before 2.1 a package has no marker, and only its users tell."""
    listed = (
        text for e in lock.extras if canonicalize_name(e) in extras for text in lock.extras[e]
    )
    asked = set(map(_name_in, listed))
    needed = {canonicalize_name(r.name) for each in packages for r in each.requires or ()}
    return [
        Requirement(each.name)
        for each in lock.package
        if _is_in(each, groups)
        and (each.groups or canonicalize_name(each.name) not in needed)
        and (not each.optional or each.markers or canonicalize_name(each.name) in asked)
    ]


def _package(
    path: Path, package: _PoetryPackage, groups: frozenset[str], metadata: _PoetryMetadata
) -> LockedPackage:
    marker = package.markers
    if isinstance(marker, dict):
        each = [marker.get(g) for g in package.groups or () if canonicalize_name(g) in groups]
        marker = " or ".join(f"({text})" for text in each) if all(each) else ""
    files = package.files or metadata.files.get(package.name, [])
    return LockedPackage(
        canonicalize_name(package.name),
        Version(package.version),
        _line(path, package, [entries.sha256_of(file.hash, path) for file in files]),
        list(_requires(package)),
        Marker(marker) if marker else None,
        index=package.source.url if package.source.type == "legacy" else "",
    )


def _requires(package: _PoetryPackage) -> Iterator[Requirement]:
    for requirement, optional in poetry_requirements(package.dependencies):
        if optional and "extra" not in str(requirement.marker):
            name = canonicalize_name(requirement.name)
            owners = [e for e, texts in package.extras.items() if name in map(_name_in, texts)]
            if not (asked := " or ".join(f"extra == '{extra}'" for extra in owners)):
                continue
            requirement.marker = Marker(f"({asked}) and ({requirement.marker or asked})")
        yield requirement


def _line(path: Path, package: _PoetryPackage, hashes: list[str | None]) -> Line:
    source, only = package.source, next(iter(hashes), None)
    match source.type:
        case "url":
            return entries.at_address(path, package.name, source.url, only)
        case "file" | "directory":
            return entries.at_path(path, source.url, only)
        case "git":
            return entries.from_repository(path)
    return entries.pinned(path, package.name, Version(package.version), hashes)


def _name_in(requirement: str) -> str:
    return canonicalize_name(re.split(r"[^\w.-]", requirement.strip())[0])
