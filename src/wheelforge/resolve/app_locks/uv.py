"""Reads uv.lock, for which there is no library."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from packaging.markers import Marker
from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name
from packaging.version import Version
from pydantic import Field

from wheelforge.core.errors import InputError
from wheelforge.plan.indexes import IndexFile
from wheelforge.resolve.app_locks import entries
from wheelforge.resolve.app_locks.entries import ForeignTable
from wheelforge.resolve.app_locks.model import AppLock, LockedPackage
from wheelforge.resolve.needs import Line

_NEWEST_FORMAT = 1
_CONFLICT = re.compile(r"extra ([=!])= '((?:extra|group|project)-\d+-[^']*)'")


class _UvDependency(ForeignTable):
    name: str
    version: str | None = None
    extra: list[str] = Field(default=[])
    marker: str | None = None


class _UvFile(ForeignTable):
    url: str | None = None
    path: str | None = None
    hash: str | None = None
    size: int | None = None


class _UvPackage(ForeignTable):
    name: str
    version: str | None = None
    source: dict[str, str]
    resolution_markers: list[str] = Field(default=[])
    dependencies: list[_UvDependency] = Field(default=[])
    optional_dependencies: dict[str, list[_UvDependency]] = Field(default={})
    dev_dependencies: dict[str, list[_UvDependency]] = Field(default={})
    sdist: _UvFile | None = None
    wheels: list[_UvFile] = Field(default=[])

    @property
    def is_the_app(self) -> bool:
        return "." in (self.source.get("editable"), self.source.get("virtual"))

    @property
    def files(self) -> list[_UvFile]:
        return [*self.wheels, *([self.sdist] if self.sdist else [])]


class _UvManifest(ForeignTable):
    members: list[str] = Field(default=[])


class _UvLock(ForeignTable):
    requires_python: str = ""
    supported_markers: list[str] = Field(default=[])
    manifest: _UvManifest = _UvManifest()
    package: list[_UvPackage]


def read_uv_lock(path: Path, data: Mapping[str, Any], chosen: frozenset[str]) -> AppLock:
    if data.get("version") != _NEWEST_FORMAT:
        raise InputError(
            f"{path} is not in version {_NEWEST_FORMAT} of uv's format.",
            "Name the result of `uv export --format pylock.toml`.",
        )
    with entries.reading(path):
        return _UvReader(path, _UvLock.model_validate(data), chosen).read()


class _UvReader:
    def __init__(self, path: Path, lock: _UvLock, chosen: frozenset[str]) -> None:
        self._path, self._lock = path, lock
        members = [each for each in lock.package if each.name in lock.manifest.members]
        self._apps = [each for each in lock.package if each.is_the_app] or members
        if not self._apps:
            raise InputError(f"{path} holds no project.", "Name the uv.lock beside pyproject.toml.")
        self._extras, self._groups = entries.sort_choices(
            path,
            chosen,
            (name for app in self._apps for name in app.optional_dependencies),
            (name for app in self._apps for name in app.dev_dependencies),
        )
        # Where extras or groups conflict, uv's markers tell them apart by these names.
        self._active = {
            f"{kind}-{len(app.name)}-{app.name}{ending}"
            for app in self._apps
            for kind, names in (("extra", self._extras), ("group", self._groups), ("project", [""]))
            for ending in (name and f"-{name}" for name in names)
        }

    def read(self) -> AppLock:
        roots = []
        for app in self._apps:
            roots.append(Requirement(f"{app.name}[{','.join(self._extras)}]"))
            for group in sorted(self._groups):
                roots += map(self._requirement, app.dev_dependencies.get(group, ()))
        return AppLock(
            self._path,
            list(map(self._package, self._lock.package)),
            roots,
            requires_python=[SpecifierSet(self._lock.requires_python)],
            environments=list(map(Marker, self._lock.supported_markers)),
        )

    def _package(self, package: _UvPackage) -> LockedPackage:
        requires = list(map(self._requirement, package.dependencies))
        for extra, listed in package.optional_dependencies.items():
            requires += (self._requirement(each, extra) for each in listed)
        forks = " or ".join(f"({self._settled(each)})" for each in package.resolution_markers)
        return LockedPackage(
            canonicalize_name(package.name),
            Version(package.version) if package.version else None,
            self._line(package),
            requires,
            Marker(forks) if forks else None,
            list(self._files(package)),
        )

    def _line(self, package: _UvPackage) -> Line | None:
        path, source = self._path, package.source
        hashes = [entries.sha256_of(file.hash, path) for file in package.files]
        if package.is_the_app or "virtual" in source:
            return None
        if "registry" in source:
            return entries.pinned(path, package.name, Version(package.version or ""), hashes)
        if "url" in source:
            return entries.at_address(path, package.name, source["url"], next(iter(hashes), None))
        if place := source.get("path") or source.get("directory") or source.get("editable"):
            return entries.at_path(path, place, next(iter(hashes), None))
        return entries.from_repository(path)

    def _files(self, package: _UvPackage) -> Iterator[IndexFile]:
        registry = package.source.get("registry")
        for file in package.files if registry else ():
            local = self._path.parent.absolute() / (registry or "") / (file.path or "")
            sha256 = entries.sha256_of(file.hash, self._path)
            yield from entries.listed_file(file.url or local.as_uri(), sha256, file.size)

    def _requirement(self, dependency: _UvDependency, extra: str = "") -> Requirement:
        text = f"{dependency.name}[{','.join(dependency.extra)}]"
        text += f"==={dependency.version}" if dependency.version else ""
        markers = [f"({self._settled(dependency.marker)})"] if dependency.marker else []
        markers += [f"extra == '{extra}'"] if extra else []
        return Requirement(f"{text} ; {' and '.join(markers)}" if markers else text)

    def _settled(self, marker: str) -> str:
        def truth(match: re.Match[str]) -> str:
            holds = (match[2] in self._active) == (match[1] == "=")
            return "os_name != ''" if holds else "os_name == ''"

        return _CONFLICT.sub(truth, marker)
