"""What the indexes, or a lock file, offer. Each question is asked once, from any thread."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from packaging.version import Version

from wheelforge.catalog.lock import Lock
from wheelforge.catalog.recipes import Recipe
from wheelforge.core.events import Reporter
from wheelforge.core.hashing import hash_file
from wheelforge.plan.indexes import IndexFile
from wheelforge.resolve.app_locks.model import LockedPackage
from wheelforge.resolve.metadata import local_requirements, remote_requirements
from wheelforge.resolve.remote_file import remote_size
from wheelforge.resolve.vetting import Vetted, vet
from wheelforge.sources.downloads import fetch_listed
from wheelforge.sources.fetcher import Fetcher
from wheelforge.sources.index import IndexClient
from wheelforge.sources.lookups import Lookup, Memo
from wheelforge.system import http
from wheelforge.system.remote import is_server
from wheelforge.system.urls import without_credentials

Releases = Mapping[Version, Sequence[IndexFile]]

_SMALL_WHEEL = 1 << 20  # getting all of it takes no longer than getting pieces
_LARGEST_PLACEHOLDER = 1 << 14


class Published:
    def __init__(
        self,
        fetcher: Fetcher,
        reporter: Reporter,
        lock: Lock | None = None,
        locked: Iterable[LockedPackage] = (),
    ) -> None:
        """`locked` are those of the app's own lock files, which may name other places."""
        self._fetcher, self._reporter, self.lock = fetcher, reporter, lock
        self._client, self._once = IndexClient(fetcher, reporter), Memo().once
        self._locked: dict[str, list[LockedPackage]] = defaultdict(list)
        for package in locked:
            self._locked[package.name].append(package)

    def releases(self, name: str, direct: Sequence[IndexFile] = ()) -> Releases:
        """Newest first. If files were named by path or address, they are the only ones."""
        return self._once(("releases", name, *direct), lambda: _grouped(self._files(name, direct)))

    def requires(
        self, name: str, version: Version, file: IndexFile | None, *, direct: bool = False
    ) -> list[str] | None:
        """Without a wheel of its own, a release is described by one for another platform."""
        if self.lock and (locked := self.lock.release(name, version)):
            return locked.requires
        if not (file and (file.is_wheel or direct)):
            file = min(self.releases(name).get(version, ()), key=_cost_of_reading, default=file)
        return None if file is None else self._requirements_of(file)

    def recipe_requires(self, recipe: Recipe, version: Version) -> list[str] | None:
        versions = (other for other in recipe.file.versions if Version(other.version) == version)
        source = next(versions, recipe.file).source
        if source.path:
            folder = (recipe.folder or Path()) / source.path
            return self._once(folder, lambda: local_requirements(folder))
        return self.requires(recipe.name, version, None)

    def hashed(self, file: IndexFile) -> IndexFile:
        """With its hash, even if that takes a download."""
        return file if file.sha256 else file._replace(sha256=self._at_hand(file)[1])

    def vetted(self, wheel: IndexFile) -> Vetted:
        store = self._fetcher.store
        return self._once(("vetted", wheel), lambda: vet(*self._at_hand(wheel), store))

    def is_quick_to_vet(self, wheel: IndexFile) -> bool:
        """Judged by what the index says and never by the cache, so cold and warm plans agree."""
        if not is_server(wheel.url):
            return bool(wheel.url)  # a lock file gives no address, and holds vetted wheels
        largest = _SMALL_WHEEL
        if wheel.has_metadata and wheel.name.endswith("-any.whl"):
            if self._requirements_of(wheel):
                return False
            largest = _LARGEST_PLACEHOLDER
        size = self._size(wheel)
        return size is not None and size <= largest

    def _files(self, name: str, direct: Sequence[IndexFile]) -> list[IndexFile]:
        pinned = _locked_files(self.lock, name) if self.lock else []
        if direct:
            hashes = {file.name: file.sha256 for file in pinned}
            return [file._replace(sha256=file.sha256 or hashes.get(file.name)) for file in direct]
        if self.lock:
            return pinned
        locked = self._locked.get(name, ())
        files = self._client.files(name, [package.index for package in locked if package.index])
        listed = {file.name for file in files}
        return [*files, *(f for package in locked for f in package.files if f.name not in listed)]

    def _requirements_of(self, file: IndexFile) -> list[str] | None:
        """The file's Requires-Dist. None for an sdist that tells only when it is built."""

        def read() -> list[str] | None:
            if file.is_wheel and is_server(file.url):
                size = None if file.has_metadata else self._size(file)
                if file.has_metadata or (size or 0) > _SMALL_WHEEL:
                    sized = file._replace(size=file.size or size)
                    if (found := remote_requirements(sized, self._fetcher.network)) is not None:
                        return found
            return local_requirements(self._at_hand(file)[0], is_wheel=file.is_wheel)

        def ask() -> list[str] | None:
            if not (file.sha256 and is_server(file.url)):
                return read()
            address = without_credentials(file.url).partition("?")[0]
            lookup = Lookup(self._fetcher.store, "requires", address, file.sha256)
            facts = lookup.recall() or lookup.remember({"requires": read()})
            requires: list[str] | None = facts["requires"]
            return requires

        return self._once(("requires", file), ask)

    def _size(self, file: IndexFile) -> int | None:
        def ask() -> int | None:
            lookup = Lookup(self._fetcher.store, "size", file.sha256)
            if known := file.sha256 and lookup.recall():
                return int(known["size"])
            size = remote_size(file.url, self._fetcher.network)
            if size and file.sha256:
                lookup.remember({"size": size})
            return size

        return file.size or self._once(("size", file), ask)

    def _at_hand(self, file: IndexFile) -> tuple[Path, str]:
        """Where it can be read, and its hash. A local file is read where it is."""

        def ask() -> tuple[Path, str]:
            path = http.local_file(file.url) if file.url.startswith("file:") else None
            if path and path.name == file.name and path.is_file():
                sha256 = hash_file(path)
                if file.sha256 in (None, sha256):
                    return path, sha256
            return fetch_listed(self._fetcher, file, self._reporter)

        return self._once(("file", file), ask)


def _grouped(files: Iterable[IndexFile]) -> Releases:
    """A variant with a local version comes after the plain release."""
    spelled = defaultdict(list)
    for file in files:
        spelled[file.version].append(file)
    found: dict[Version, list[IndexFile]] = defaultdict(list)
    for text, alike in spelled.items():
        found[Version(text)] += alike
    order = sorted(found, key=lambda v: (Version(v.public), not v.local, v), reverse=True)
    return {version: found[version] for version in order}


def _locked_files(lock: Lock, name: str) -> list[IndexFile]:
    return [
        IndexFile(file, release.version, "", sha256)
        for release in lock.packages
        if release.name == name
        for file, sha256 in release.files.items()
    ]


def _cost_of_reading(file: IndexFile) -> tuple[bool, bool, bool, int]:
    return not file.is_wheel, "manylinux" not in file.name, not file.has_metadata, file.size or 0
