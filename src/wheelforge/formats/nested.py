"""Reads every file of a zip archive and of the archives inside it, within one budget."""

from __future__ import annotations

import gzip
import posixpath
import tarfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import IO, cast

from wheelforge.core.sizes import format_size
from wheelforge.formats.chunks import peek, spooled
from wheelforge.formats.zip import (
    READ_FAILURES,
    BadZipError,
    BoundedReader,
    ReadTooLargeError,
    ZipArchive,
    is_plain_path,
    unzipped_limit,
)

INSIDE = "!/"  # between an archive's path and its member's, as Java and Android's linker write it
MAX_DEPTH = 4
MAX_FILES = 200_000

_HEAD = 4096
_TAR_READ = 1 << 16  # of data at a time, and the most that one header may take
_GZIP = b"\x1f\x8b"

Visitor = Callable[[str, int, Iterator[bytes]], None]  # a file's path, size and bytes


class NestedReader:
    """Knows zip and tar archives by their first bytes, since packagers name them freely."""

    def __init__(self, outer: ZipArchive, visit: Visitor) -> None:
        self._outer, self._visit = outer, visit
        self._bytes = self._files = 0
        self.archives: dict[str, BadZipError | None] = {}  # each, and what stopped its reading

    def read(self) -> None:
        self._read_zip(self._outer, "", 0)

    def _read_zip(self, archive: ZipArchive, prefix: str, depth: int) -> None:
        self._spend(len(archive.members), archive.unzipped_size)
        for name, member in archive.members.items():
            self._take(prefix + name, member.size, archive.chunks(name), depth)

    def _take(self, path: str, size: int, chunks: Iterator[bytes], depth: int) -> None:
        head, chunks = peek(chunks, _HEAD)
        is_zip = head.startswith((b"PK\x03\x04", b"PK\x05\x06"))
        if not is_zip and not _is_tar(head):
            self._visit(path, size, chunks)
            return
        if depth == MAX_DEPTH:
            raise self._too_large(f"nests archives more than {MAX_DEPTH} deep, at {path}")
        self.archives[path] = None
        with spooled(chunks, size) as stream:
            try:
                if is_zip:
                    self._read_zip(ZipArchive(stream, path), path + INSIDE, depth + 1)
                else:
                    self._read_tar(stream, head.startswith(_GZIP), path, depth + 1)
            except BadZipError as error:
                if error.kind == "bomb":
                    raise
                self.archives[path] = error

    def _read_tar(self, stream: IO[bytes], gzipped: bool, path: str, depth: int) -> None:
        plain = cast("IO[bytes]", gzip.GzipFile(fileobj=stream, mode="rb")) if gzipped else stream
        bounded = cast("IO[bytes]", BoundedReader(plain, _TAR_READ))
        with _reading_tar(path):
            archive = tarfile.TarFile(fileobj=bounded)
        end = 0
        while True:
            with _reading_tar(path):
                member = archive.next()
            if member is None:
                break
            if member.size < 0 or archive.offset <= end:
                raise BadZipError("corrupt", f"{path} is damaged at {member.name[:200]}.")
            # A sparse member takes more than its room in the archive, and headers count too.
            self._spend(1, max(member.size, archive.offset - end))
            end, name = archive.offset, posixpath.normpath(member.name)
            if not member.isfile():
                continue
            if not is_plain_path(name):
                problem = f"has a member with the unsafe name {name[:200]!r}"
                raise BadZipError("unsafe-name", f"{path} {problem}.")
            self._take(path + INSIDE + name, member.size, _chunks(archive, member, path), depth)
        with _reading_tar(path):  # gzip checks its CRC only at the very end
            while padding := plain.read(_TAR_READ):
                self._spend(0, len(padding))

    def _spend(self, files: int, size: int) -> None:
        self._files, self._bytes = self._files + files, self._bytes + size
        if self._files > MAX_FILES:
            raise self._too_large(f"holds over {MAX_FILES:,} files, with those in its archives")
        if self._bytes > (limit := unzipped_limit(self._outer.size)):
            raise self._too_large(
                f"would unpack from {format_size(self._outer.size)} to over the limit of "
                f"{format_size(limit)}, with the archives in it"
            )

    def _too_large(self, problem: str) -> BadZipError:
        return BadZipError("bomb", f"{self._outer.label} {problem}.")


def _is_tar(head: bytes) -> bool:
    if head.startswith(_GZIP):
        try:
            head = zlib.decompressobj(31).decompress(head, tarfile.BLOCKSIZE)
        except zlib.error:
            return False
    return head[257:262] == b"ustar"


def _chunks(archive: tarfile.TarFile, member: tarfile.TarInfo, path: str) -> Iterator[bytes]:
    with _reading_tar(path):
        if data := archive.extractfile(member):
            yield from iter(partial(data.read, _TAR_READ // 2), b"")


@contextmanager
def _reading_tar(path: str) -> Iterator[None]:
    try:
        yield
    except (ReadTooLargeError, RecursionError):
        limit = format_size(_TAR_READ)
        raise BadZipError("bomb", f"{path} has a header of over {limit}.") from None
    except (tarfile.TarError, IndexError, *READ_FAILURES) as error:
        raise BadZipError("corrupt", f"{path} is damaged: {str(error)[:200]}.") from error
