"""What the indexes, or a lock file, offer. Each question is asked once, from any thread."""

from __future__ import annotations

import threading
from collections import defaultdict
from collections.abc import Callable, Hashable, Mapping, Sequence
from concurrent.futures import Future
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar, cast

from packaging.version import Version

from wheelforge import __version__
from wheelforge.catalog.lock import Lock
from wheelforge.catalog.recipes import Recipe
from wheelforge.core.events import Reporter
from wheelforge.core.hashing import hash_value
from wheelforge.formats.elf import is_elf
from wheelforge.formats.wheel import WheelFile
from wheelforge.formats.wheel_name import BadWheelError
from wheelforge.plan.indexes import IndexFile
from wheelforge.resolve.metadata import local_requirements, requirements_of
from wheelforge.sources.downloads import fetch_listed
from wheelforge.sources.fetcher import Fetcher
from wheelforge.sources.index import project_files

T = TypeVar("T")
Releases = Mapping[Version, Sequence[IndexFile]]


@dataclass(frozen=True)
class Vetted:
    path: Path
    sha256: str
    objection: str  # why it must not be used, if so


class Published:
    def __init__(self, fetcher: Fetcher, reporter: Reporter, lock: Lock | None = None) -> None:
        self._fetcher, self._reporter, self.lock = fetcher, reporter, lock
        self.direct: dict[str, list[IndexFile]] = {}  # named by path or address: no other will do
        self._answers: dict[Hashable, Future[Any]] = {}
        self._guard = threading.Lock()

    def releases(self, name: str) -> Releases:
        """Newest first. A variant with a local version comes after the plain release."""

        def ask() -> Releases:
            grouped = defaultdict(list)
            for file in self._files(name):
                grouped[file.version].append(file)
            found: dict[Version, list[IndexFile]] = defaultdict(list)
            for text, files in grouped.items():
                found[Version(text)] += files
            order = sorted(found, key=lambda v: (Version(v.public), not v.local, v), reverse=True)
            return {version: found[version] for version in order}

        return self._once(("releases", name), ask)

    def requires(self, name: str, version: Version, file: IndexFile | None) -> list[str] | None:
        """Without a wheel of its own, a release is described by one for another platform."""

        def ask() -> list[str] | None:
            if self.lock and (locked := self.lock.release(name, version)):
                return locked.requires
            files = [file] if file and file.is_wheel else self.releases(name).get(version, ())
            if not (source := min(files, key=_cost_of_reading, default=file)):
                return None
            return requirements_of(source, self._fetcher, self._reporter)

        return self._once(("requires", name, version, file), ask)

    def recipe_requires(self, recipe: Recipe, version: Version) -> list[str] | None:
        """Remembered, since neither a recipe's source nor a release's requirements change."""
        versions = (other for other in recipe.file.versions if Version(other.version) == version)
        source = next(versions, recipe.file).source
        if source.path:
            folder = (recipe.folder or Path()) / source.path
            return self._once(folder, lambda: local_requirements(folder))
        if self.lock:
            return self.requires(recipe.name, version, None)
        key = hash_value(["recipe requires", recipe.name, str(version), source.sha256])
        if known := self._fetcher.store.get("lookups", key):
            return list(known.facts["requires"])
        requires = self.requires(recipe.name, version, None)
        if requires is not None:
            self._fetcher.store.ensure(
                "lookups", key, lambda _: {"label": recipe.name, "requires": requires}
            )
        return requires

    def hashed(self, file: IndexFile) -> IndexFile:
        """With its hash, even if that takes a download."""
        if file.sha256:
            return file
        fetched = self._once(file, lambda: fetch_listed(self._fetcher, file, self._reporter))
        return file._replace(sha256=fetched[1])

    def vetted(self, file: IndexFile) -> Vetted:
        def ask() -> Vetted:
            path, sha256 = fetch_listed(self._fetcher, file, self._reporter)
            key = hash_value(["vetted", sha256, file.name, __version__])
            entry = self._fetcher.store.ensure(
                "lookups", key, lambda _: {"label": file.name, "objection": _objection(path)}
            )
            return Vetted(path, sha256, entry.facts["objection"])

        return self._once(("vetted", file), ask)

    def _files(self, name: str) -> list[IndexFile]:
        if direct := self.direct.get(name):
            locked = (
                {file.name: file.sha256 for file in _locked_files(self.lock, name)}
                if self.lock
                else {}
            )
            return [file._replace(sha256=file.sha256 or locked.get(file.name)) for file in direct]
        if self.lock:
            return _locked_files(self.lock, name)
        return project_files(name, self._fetcher, self._reporter)

    def _once(self, question: Hashable, ask: Callable[[], T]) -> T:
        mine: Future[T] = Future()
        with self._guard:
            answer = self._answers.setdefault(question, mine)
        if answer is mine:
            try:
                mine.set_result(ask())
            except BaseException as error:
                mine.set_exception(error)
        return cast(T, answer.result())


def _locked_files(lock: Lock, name: str) -> list[IndexFile]:
    return [
        IndexFile(file, release.version, "", sha256)
        for release in lock.packages
        if release.name == name
        for file, sha256 in release.files.items()
    ]


def _cost_of_reading(file: IndexFile) -> tuple[bool, bool, bool, int]:
    return not file.is_wheel, "manylinux" not in file.name, not file.has_metadata, file.size or 0


def _objection(path: Path) -> str:
    try:
        with WheelFile(path) as wheel:
            names = [name for name in wheel.members if ".dist-info/" not in name]
            native = any(is_elf(wheel.head(name, 4)) for name in names if name[-3:] != ".py")
            leads_on = wheel.metadata and wheel.metadata["Requires-Dist"]
            if not leads_on and not any(wheel.head(name, 1) for name in names):
                return "is an empty placeholder"
            if wheel.metadata and wheel.filename.platform == "any" and not native:
                return ""  # with no machine code, there is nothing for the audit to judge
    except BadWheelError as error:
        return f"cannot be read ({error.message.rstrip('.')})"
    from wheelforge.audit import audit_wheel

    codes = sorted({finding.code for finding in audit_wheel(path).errors})
    return f"fails the audit ({', '.join(codes)})" if codes else ""
