"""Builds and wheels that several machines share, so that each key is compiled once."""

from __future__ import annotations

import json
import re
import socket
import tempfile
import threading
import time
import uuid
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, Literal

from wheelforge.core.events import Reporter
from wheelforge.core.hashing import hash_file, hash_value
from wheelforge.system.storage import Remote, RemoteError
from wheelforge.system.tar import tarfile
from wheelforge.system.workers import raise_if_stopping

Facts = dict[str, Any]

LAYOUT = "v1"
LEASE_SECONDS = 60.0
_BEATS_PER_LEASE = 6
_LOOKS_PER_LEASE = 30
_PAUSE_AFTER_FAILURE = 60.0
_DAMAGE = (ValueError, KeyError, TypeError, EOFError, tarfile.TarError, zlib.error)
_QUIET = Reporter()


class SharedCache:
    """An entry is an archive, and a record of its hash that is written last.

    Storage that fails costs a warning and a compile, never the build.
    """

    def __init__(self, remote: Remote, lease_seconds: float = LEASE_SECONDS) -> None:
        self._remote, self._lease_seconds = remote, lease_seconds
        self._damaged: set[bytes] = set()
        self._paused_until = {"read": 0.0, "write": 0.0}

    def has(self, kind: str, key: str, reporter: Reporter = _QUIET) -> bool:
        return self._record(kind, key, reporter) is not None

    def fetch(self, kind: str, key: str, folder: Path, reporter: Reporter = _QUIET) -> Facts | None:
        """Fill the empty `folder`. It stays empty if the entry is absent or damaged."""
        record = self._record(kind, key, reporter)
        if record is None or record in self._damaged:
            return None
        try:
            with self._trying("read", reporter):
                return self._unpack(kind, key, json.loads(record), folder)
        except _DAMAGE as error:
            self._damaged.add(record)
            name = f"{self._remote.address}/{_stem(kind, key)}.json"
            reporter.warn(f"the shared entry {name} is damaged ({error}), so it is made again")
        return None

    def publish(
        self, kind: str, key: str, folder: Path, facts: Facts, reporter: Reporter = _QUIET
    ) -> None:
        with _scratch_beside(folder) as scratch, self._trying("write", reporter):
            archive = scratch / "entry.tar.gz"
            with tarfile.open(archive, "w:gz", compresslevel=3) as tar:
                tar.add(folder, ".", filter=lambda member: _if_portable(member, folder))
            sha256 = hash_file(archive)
            self._remote.write(_archive_name(kind, key, sha256), archive)
            entry = {"key": key, "sha256": sha256, "facts": facts}
            record = json.dumps({"schema": 1, "entry": entry, "check": hash_value(entry)})
            self._remote.write(f"{_stem(kind, key)}.json", record.encode(), "application/json")

    @contextmanager
    def claim(self, kind: str, key: str, reporter: Reporter = _QUIET) -> Iterator[None]:
        """Wait until no other runner is making this entry, and keep others waiting meanwhile."""
        lease = _Lease(self._remote, f"{LAYOUT}/leases/{kind}-{key}", self._lease_seconds)
        held = False
        if not (self._is_paused("read") or self._is_paused("write")):
            with self._trying("write", reporter):
                lease.take(reporter)
                held = True
        if held:
            with lease.kept():
                yield
        else:
            yield

    def _record(self, kind: str, key: str, reporter: Reporter) -> bytes | None:
        if not self._is_paused("read"):
            with self._trying("read", reporter):
                return self._remote.read(f"{_stem(kind, key)}.json")
        return None

    def _unpack(self, kind: str, key: str, record: Any, folder: Path) -> Facts:
        entry = record["entry"]
        sound = record["check"] == hash_value(entry) and entry["key"] == key
        if not (sound and re.fullmatch("[0-9a-f]{64}", entry["sha256"])):
            raise ValueError("its record was altered")
        facts = dict(entry["facts"])
        with _scratch_beside(folder) as scratch:
            archive, unpacked = scratch / "entry.tar.gz", scratch / "entry"
            if not self._remote.download(_archive_name(kind, key, entry["sha256"]), archive):
                raise ValueError("its archive is missing")
            if hash_file(archive) != entry["sha256"]:
                raise ValueError("its archive has another hash")
            unpacked.mkdir()
            with tarfile.open(archive) as tar:
                tar.extractall(unpacked, filter="data")
            unpacked.replace(folder)
        return facts

    def _is_paused(self, access: Literal["read", "write"]) -> bool:
        return time.monotonic() < self._paused_until[access]

    @contextmanager
    def _trying(self, access: Literal["read", "write"], reporter: Reporter) -> Iterator[None]:
        try:
            yield
        except RemoteError as error:
            self._paused_until[access] = time.monotonic() + _PAUSE_AFTER_FAILURE
            reporter.warn(f"going on without the shared cache. {error.message} {error.remedy}")


class _Lease:
    """A file that its holder keeps rewriting. Whoever sees it stand still for long takes it over.

    Each runner measures that on its own clock, so clocks need not agree.
    """

    def __init__(self, remote: Remote, name: str, seconds: float) -> None:
        self._remote, self._name, self._seconds = remote, name, seconds
        self._holder = f"{socket.gethostname()} {uuid.uuid4().hex} ".encode()
        self._seen: bytes | None = None
        self._seen_since = 0.0

    def take(self, reporter: Reporter) -> None:
        waited = False
        while True:
            self._remote.update(self._name, self._take_if_free)
            if self._is_ours(self._seen):
                return
            if not waited:
                host = (self._seen or b"").decode(errors="replace").partition(" ")[0][:64]
                reporter.note(f"waiting for the runner {host}, which is making the same thing")
            waited = True
            raise_if_stopping()
            time.sleep(self._seconds / _LOOKS_PER_LEASE)

    @contextmanager
    def kept(self) -> Iterator[None]:
        done = threading.Event()

        def beat() -> None:
            while not done.wait(self._seconds / _BEATS_PER_LEASE):
                with suppress(RemoteError):
                    self._remote.update(self._name, self._renew)

        heart = threading.Thread(target=beat, daemon=True)
        heart.start()
        try:
            yield
        finally:
            done.set()
            heart.join()
            with suppress(RemoteError):  # it will expire
                if self._is_ours(self._remote.read(self._name)):
                    self._remote.delete(self._name)

    def _take_if_free(self, current: bytes | None) -> bytes | None:
        if current != self._seen:
            self._seen, self._seen_since = current, time.monotonic()
        if current is None or time.monotonic() - self._seen_since > self._seconds:
            self._seen = self._holder
            return self._holder
        return None

    def _renew(self, current: bytes | None) -> bytes | None:
        return self._holder + uuid.uuid4().hex.encode() if self._is_ours(current) else None

    def _is_ours(self, content: bytes | None) -> bool:
        return content is not None and content.startswith(self._holder)


def _stem(kind: str, key: str) -> str:
    return f"{LAYOUT}/{kind}/{key}"


def _archive_name(kind: str, key: str, sha256: str) -> str:
    # Named by its hash, so that two writers of one key cannot mix their records and archives.
    return f"{_stem(kind, key)}-{sha256[:16]}.tar.gz"


def _if_portable(member: tarfile.TarInfo, folder: Path) -> tarfile.TarInfo | None:
    """A link out of the entry means nothing on another machine, and would be refused there."""
    if member.issym():
        inside = (folder / member.name).resolve().is_relative_to(folder.resolve())
        if member.linkname.startswith("/") or not inside:
            return None
    return member


@contextmanager
def _scratch_beside(folder: Path) -> Iterator[Path]:
    # Named so that pruning spares it during this build, and sweeps it after a kill.
    with tempfile.TemporaryDirectory(".part", f"{folder.name}.", folder.parent) as scratch:
        yield Path(scratch)
