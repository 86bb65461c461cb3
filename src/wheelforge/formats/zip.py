"""Reads a zip archive that nobody vouches for, in bounded time and memory."""

from __future__ import annotations

import io
import itertools
import stat
import struct
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Self

from wheelforge.core.errors import InputError
from wheelforge.core.sizes import format_size
from wheelforge.formats.inflate import data_offset, member_chunks

MAX_MEMBERS = 100_000
MAX_UNZIPPED = 4_000_000_000
MAX_RATIO = 50  # unzipped to zipped, once past ALWAYS_ALLOWED; real wheels stay under 10
ALWAYS_ALLOWED = 100_000_000
MAX_READ = 16_000_000  # of the zip's directory, and of any member that is read whole
MAX_NAME = 1024
READ_FAILURES = (
    *(zipfile.BadZipFile, zlib.error, struct.error),
    *(EOFError, NotImplementedError, ValueError, OverflowError, OSError),
)

_CHUNK = 1 << 18  # stays in the CPU's cache while it is hashed
_ENCRYPTED = 0x41
_LOCAL_HEADER = 30


class BadZipError(InputError):
    """An archive that cannot be used. `kind` is a stable word for why."""

    def __init__(self, kind: str, message: str, remedy: str = "") -> None:
        super().__init__(message, remedy)
        self.kind = kind


@dataclass(frozen=True)
class Member:
    name: str
    size: int
    compressed_size: int
    executable: bool


def unzipped_limit(zipped: int) -> int:
    return min(MAX_UNZIPPED, max(ALWAYS_ALLOWED, MAX_RATIO * zipped))


def open_file(path: Path) -> IO[bytes]:
    """Open an ordinary file: a pipe or a device could be read for ever."""
    try:
        if not stat.S_ISREG(path.stat().st_mode):
            raise BadZipError("missing", f"{path} is not a file.")
        return path.open("rb")
    except OSError as error:
        raise BadZipError("missing", f"Cannot read {path}: {error.strerror}.") from error


class ZipArchive:
    """An open archive, which owns its stream. Its faults raise BadZipError, naming `label`."""

    def __init__(self, stream: IO[bytes], label: str) -> None:
        self.label, self._stream = label, stream
        try:
            self.size = stream.seek(0, io.SEEK_END)
            stream.seek(0)
            self._zip = self._open_zip()
            self.members = self._check_members()
        except BaseException:
            stream.close()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        self._zip.close()
        self._stream.close()

    @property
    def unzipped_size(self) -> int:
        return sum(member.size for member in self.members.values())

    def chunks(self, name: str, size: int = _CHUNK) -> Iterator[bytes]:
        """Stream a member. Its CRC is checked when the last chunk is read."""
        with self._reading(name):
            yield from member_chunks(self._stream, self._zip.getinfo(name), size)

    def head(self, name: str, size: int = 64) -> bytes:
        with self._reading(name), self._zip.open(name) as stream:
            return stream.read(size)

    def read(self, name: str, limit: int = MAX_READ) -> bytes:
        if self.members[name].size > limit:
            raise self._fault("bomb", f"has a {name} of over {format_size(limit)}")
        return b"".join(self.chunks(name))

    def stored_at(self, name: str) -> int | None:
        """Where in the archive a member's bytes start, or None if they are compressed."""
        entry = self._zip.getinfo(name)
        if entry.compress_type != zipfile.ZIP_STORED:
            return None
        with self._reading(name):
            return data_offset(self._stream, entry)

    def _fault(self, kind: str, problem: str) -> BadZipError:
        return BadZipError(kind, f"{self.label} {problem}.")

    @contextmanager
    def _reading(self, name: str) -> Iterator[None]:
        try:
            yield
        except READ_FAILURES as error:
            reason = str(error)[:200] or "it ends early"
            raise self._fault("corrupt", f"is damaged at {name}: {reason}") from error

    def _open_zip(self) -> zipfile.ZipFile:
        magic = self._stream.read(4)
        if not magic:
            raise self._fault("empty", "is an empty file")
        try:
            return zipfile.ZipFile(BoundedReader(self._stream, MAX_READ))
        except ReadTooLargeError:
            limit = format_size(MAX_READ)
            raise self._fault("bomb", f"has a list of members of over {limit}") from None
        except READ_FAILURES as error:
            if magic == b"PK\x03\x04":
                raise self._fault("truncated", "is cut short, or its end is damaged") from error
            raise self._fault("not-zip", "is not a zip archive") from error

    def _check_members(self) -> dict[str, Member]:
        entries = self._zip.infolist()
        self._check_sizes(entries)
        members: dict[str, Member] = {}
        for entry in entries:
            self._check_entry(entry)
            if entry.filename in members:
                raise self._fault("duplicate", f"holds {entry.filename} twice")
            if not entry.is_dir():
                executable = bool(entry.external_attr >> 16 & 0o111)
                members[entry.filename] = Member(
                    entry.filename, entry.file_size, entry.compress_size, executable
                )
        in_tree_order = sorted(members, key=lambda name: name.replace("/", "\0"))
        for name, following in itertools.pairwise(in_tree_order):
            if following.startswith(f"{name}/"):
                raise self._fault("duplicate", f"holds {name} as both a file and a folder")
        return members

    def _check_sizes(self, entries: list[zipfile.ZipInfo]) -> None:
        if len(entries) > MAX_MEMBERS:
            raise self._fault("bomb", f"has more than {MAX_MEMBERS:,} members")
        total = sum(entry.file_size for entry in entries)
        limit = unzipped_limit(self.size)
        if total > limit:
            raise self._fault(
                "bomb",
                f"would unzip from {format_size(self.size)} to {format_size(total)}, "
                f"over the limit of {format_size(limit)}",
            )
        end = 0
        for entry in sorted(entries, key=lambda entry: entry.header_offset):
            start, previous_end = entry.header_offset, end
            end = start + _LOCAL_HEADER + entry.compress_size
            if start < 0 or end > self.size:
                raise self._fault("truncated", f"lacks the data of {entry.filename}")
            if start < previous_end:
                raise self._fault("bomb", f"has members that overlap, at {entry.filename}")

    def _check_entry(self, entry: zipfile.ZipInfo) -> None:
        name = entry.orig_filename
        if name != entry.filename or not is_plain_path(name.removesuffix("/")):
            raise self._fault("unsafe-name", f"has a member with the unsafe name {name[:200]!r}")
        if stat.S_ISLNK(entry.external_attr >> 16):
            raise self._fault("symlink", f"holds {name} as a symbolic link")
        # zipfile inflates the other methods without a bound on memory.
        plain = entry.compress_type in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
        if not plain or entry.flag_bits & _ENCRYPTED:
            raise self._fault("method", f"holds {name} encrypted, or neither stored nor deflated")


def is_plain_path(name: str) -> bool:
    parts = name.split("/")
    return (
        len(name.encode()) <= MAX_NAME
        and len(parts) <= 64
        and "\\" not in name
        and name[1:3] != ":/"
        and all(part not in ("", ".", "..") and len(part.encode()) <= 255 for part in parts)
    )


class ReadTooLargeError(Exception):
    pass


class BoundedReader:
    """zipfile and tarfile read a directory or header in one call, however large it claims to be."""

    def __init__(self, stream: IO[bytes], most: int) -> None:
        self._stream, self._most = stream, most
        self.seek, self.tell, self.seekable = stream.seek, stream.tell, stream.seekable

    def read(self, size: int = -1, /) -> bytes:
        if size > self._most:
            raise ReadTooLargeError
        return self._stream.read(size)
