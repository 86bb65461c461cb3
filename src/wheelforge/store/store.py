"""Entries named by key, made once under a lock and renamed into place."""

from __future__ import annotations

import contextlib
import json
import os
import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any, Literal

from wheelforge.core.errors import PrerequisiteError, WheelforgeError
from wheelforge.core.events import Reporter
from wheelforge.core.hashing import hash_file
from wheelforge.system.atomic import remove
from wheelforge.system.disk import naming_a_full_disk
from wheelforge.system.locks import share, take_if_free
from wheelforge.system.workers import raise_if_stopping

if TYPE_CHECKING:
    from wheelforge.store.shared import SharedCache

Kind = Literal["downloads", "tools", "builds", "wheels", "tests", "lookups", "work"]
Facts = dict[str, Any]

LAYOUT = "v1"
MANIFEST = ".entry.json"
KEY_LENGTH = 24
# Tools are too large to hash at every use, and are not what we ship.
_HASHED: tuple[Kind, ...] = ("downloads", "builds", "wheels")
_SHARED: tuple[Kind, ...] = ("builds", "wheels")
_OTHER_CACHES = (
    *("WHEELFORGE_SHARED_CACHE", "WHEELFORGE_BAZEL_CACHE"),
    *("WHEELFORGE_CCACHE_REMOTE", "CCACHE_DIR"),
)
_CACHE_TAG = "Signature: 8a477f597d28d172789f06886806bc55\n"


@dataclass(frozen=True)
class Entry:
    path: Path
    facts: Facts


def default_cache() -> Path:
    if chosen := os.environ.get("WHEELFORGE_CACHE"):
        return Path(chosen).expanduser()
    import platformdirs

    return platformdirs.user_cache_path("wheelforge")


class Store:
    def __init__(
        self, cache: Path | None = None, *, offline: bool = False, alone: bool = False
    ) -> None:
        """One that is `alone` takes nothing from the caches that the environment names."""
        self._offline = offline
        self.settings = {k: v for k, v in os.environ.items() if not (alone and k in _OTHER_CACHES)}
        self.root = (cache or default_cache()).resolve() / LAYOUT
        self._in_use: dict[str, IO[bytes]] = {}
        self._checked: dict[Path, Entry] = {}
        self._guard = threading.Lock()

    def __enter__(self) -> Store:
        return self

    def __exit__(self, *exception: object) -> None:
        while self._in_use:
            self._in_use.popitem()[1].close()
        self._checked.clear()

    @cached_property
    def shared(self) -> SharedCache | None:
        """Opened at the first miss, so that a repeated build needs no network."""
        if not (address := self.settings.get("WHEELFORGE_SHARED_CACHE", "").strip()):
            return None
        from wheelforge.store.shared import SharedCache
        from wheelforge.system.remote import open_remote

        if self._offline and address.lower().startswith("s3:"):
            return None
        try:
            return SharedCache(open_remote(address))
        except WheelforgeError as error:
            error.message = f"WHEELFORGE_SHARED_CACHE: {error.message}"
            raise

    def path(self, kind: Kind, key: str) -> Path:
        return self.root / kind / key[:KEY_LENGTH]

    def folder(self, name: str) -> Path:
        """A folder that another program manages, such as the compiler cache."""
        self.use(name)
        os.utime(folder := self._make(name))
        return folder

    @property
    def snapshots(self) -> Path:
        """The bytes of users' files, by their hash, as they were when a plan was made."""
        return self.folder("snapshots")

    def has(self, kind: Kind, key: str) -> bool:
        """A quick look, here and then in the shared cache, that writes nothing."""
        if (self.path(kind, key) / MANIFEST).is_file():
            return True
        return kind in _SHARED and self.shared is not None and self.shared.has(kind, key)

    def get(self, kind: Kind, key: str) -> Entry | None:
        """The entry, if it is there and whole. It is safe from pruning from now on."""
        path = self.path(kind, key)
        if path not in self._checked:
            self.use(f"{kind}/{path.name}")
            if not (entry := _read_entry(path, kind)):
                return None
            os.utime(path)
            self._checked[path] = entry
        return self._checked[path]

    def find(self, kind: Kind, key: str, reporter: Reporter) -> Entry | None:
        """The entry from here, or else from the shared cache."""

        def give_up(_: Path) -> Facts:
            raise LookupError

        with contextlib.suppress(LookupError):
            return self.ensure(kind, key, give_up, reporter) if self.has(kind, key) else None
        return None

    def ensure(
        self,
        kind: Kind,
        key: str,
        make: Callable[[Path], Facts | None],
        reporter: Reporter | None = None,
    ) -> Entry:
        """Return the entry, having `make` fill a new folder unless another process does first."""
        if entry := self.get(kind, key):
            return entry
        path = self.path(kind, key)
        with self.lock(f"{kind}/{path.name}", reporter):
            if entry := self.get(kind, key):
                return entry
            if path.exists() and reporter:
                reporter.warn(f"the cache entry {path} is damaged, so it is made again")
            staging = path.with_name(f"{path.name}.part")
            for leftover in (path, staging):
                remove(leftover)
            staging.mkdir(parents=True)
            try:
                with naming_a_full_disk(self.root.parent):
                    facts = self._fill(kind, key, staging, make, reporter or Reporter())
                    _write_manifest(staging, facts, hashed=kind in _HASHED)
                staging.rename(path)
            finally:
                remove(staging)
        self._checked[path] = Entry(path, facts)
        return self._checked[path]

    @contextlib.contextmanager
    def lock(self, name: str, reporter: Reporter | None = None) -> Iterator[None]:
        import filelock

        lock, waited = filelock.FileLock(self._lock_file(name, "make")), False
        while not lock.is_locked:
            try:
                lock.acquire(timeout=1)
            except filelock.Timeout:
                raise_if_stopping()
                if reporter and not waited:
                    reporter.note("waiting for another build that is making the same thing")
                waited = True
        try:
            yield
        finally:
            lock.release()

    def is_being_made(self, kind: Kind, key: str) -> bool:
        import filelock

        name = f"{kind}/{self.path(kind, key).name}"
        try:
            with filelock.FileLock(self._lock_file(name, "make"), timeout=0):
                return False
        except filelock.Timeout:
            return True

    def use(self, name: str) -> None:
        """Keep pruning away from `name` for as long as this store is open."""
        with self._guard:
            if name not in self._in_use:
                self._in_use[name] = self._lock_file(name, "use").open("ab")
                share(self._in_use[name])

    def pass_on_to_children(self) -> None:
        """Keep what is in use safe for a program that replaces this process."""
        for file in self._in_use.values():
            os.set_inheritable(file.fileno(), True)

    @contextlib.contextmanager
    def unused(self, name: str) -> Iterator[bool]:
        """Whether no build uses `name`. If so, none can start to until the block ends."""
        with self._lock_file(name, "use").open("ab") as file:
            yield take_if_free(file)

    def _fill(
        self,
        kind: Kind,
        key: str,
        folder: Path,
        make: Callable[[Path], Facts | None],
        reporter: Reporter,
    ) -> Facts:
        if kind not in _SHARED or not (shared := self.shared):
            return make(folder) or {}
        if (facts := shared.fetch(kind, key, folder, reporter)) is None:
            with shared.claim(kind, key, reporter):
                if (facts := shared.fetch(kind, key, folder, reporter)) is None:
                    facts = make(folder) or {}
                    shared.publish(kind, key, folder, facts, reporter)
                    return facts
        reporter.note(f"took the {kind.removesuffix('s')} from the shared cache")
        return facts

    def _lock_file(self, name: str, purpose: str) -> Path:
        return self._make("locks") / f"{name.replace('/', '-')}.{purpose}"

    def _make(self, name: str) -> Path:
        folder = self.root / name
        if not folder.is_dir():
            try:
                folder.mkdir(parents=True, exist_ok=True)
                (self.root / "CACHEDIR.TAG").write_text(_CACHE_TAG)
            except OSError as error:
                raise PrerequisiteError(
                    f"Cannot write to the cache {self.root.parent}: {error.strerror}.",
                    "Set WHEELFORGE_CACHE to a writable folder with some gigabytes free.",
                ) from error
        return folder


def _write_manifest(folder: Path, facts: Facts, *, hashed: bool) -> None:
    files = (file for file in sorted(folder.rglob("*")) if file.is_file()) if hashed else ()
    digests = {file.relative_to(folder).as_posix(): hash_file(file) for file in files}
    (folder / MANIFEST).write_text(json.dumps({"facts": facts, "files": digests}))


def _read_entry(path: Path, kind: Kind) -> Entry | None:
    """Downloads and finished wheels are always hashed. The rest is bulky, so only if touched."""

    def is_whole(name: str, digest: str) -> bool:
        status = os.stat(f"{path}/{name}")  # noqa: PTH116 (pathlib would double the time)
        thorough = kind == "downloads" or (kind == "wheels" and name.endswith(".whl"))
        untouched = status.st_size and status.st_ctime_ns < sealed
        return bool(untouched and not thorough) or hash_file(path / name) == digest

    try:
        manifest = json.loads((path / MANIFEST).read_text())
        sealed = (path / MANIFEST).stat().st_mtime_ns
        if all(is_whole(name, digest) for name, digest in manifest["files"].items()):
            return Entry(path, manifest["facts"])
    except (FileNotFoundError, NotADirectoryError, ValueError, KeyError, TypeError):
        pass
    return None
