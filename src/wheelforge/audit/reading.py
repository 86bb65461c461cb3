"""Reads a wheel, a folder or an archive once, in bounded memory."""

from __future__ import annotations

import hashlib
import os
import posixpath
import re
from collections.abc import Iterable, Iterator
from email.parser import BytesHeaderParser
from functools import partial
from pathlib import Path
from typing import BinaryIO, cast

from packaging.utils import canonicalize_name

from wheelforge.audit.contents import (
    LIBRARY_NAME,
    SAMPLE,
    Inventory,
    NativeFile,
    TooLargeError,
    tags_in,
)
from wheelforge.core.sizes import format_size
from wheelforge.formats.chunks import peek, spooled
from wheelforge.formats.elf import ElfError, is_elf, read_elf
from wheelforge.formats.elf_arm import count_unguarded_atomics
from wheelforge.formats.wheel import WheelFile, record_hash
from wheelforge.formats.zip import MAX_MEMBERS, MAX_READ, ZipArchive

MAX_BINARIES = 5000
MAX_MALFORMED = 100
MAX_WEIGHT = 256_000_000
MAX_SOURCE = 1_000_000
MAX_TEXTS = 128_000_000  # of sources and metadata together
_HEAD = 64
_CHUNK = 1 << 19
_TEXTS = (
    *(f".dist-info/{leaf}" for leaf in ("METADATA", "RECORD", "WHEEL", "entry_points.txt")),
    *("-info/top_level.txt", ".soref"),
)
_OTHER_HASHES = ("sha384", "sha512", "sha3_256", "sha3_512", "blake2b")


def read_wheel(path: Path) -> Inventory:
    with WheelFile(path) as wheel:
        contents = Inventory(path, "wheel", name=wheel.name, tags=wheel.tags)
        contents.dist_infos, contents.record = wheel.dist_infos, wheel.record
        contents.wheel, contents.metadata = wheel.wheel, wheel.metadata
        lines = wheel.metadata.get_all("Requires-Dist", []) if wheel.metadata else []
        names = (re.match(r"\s*([\w.-]*)", str(line)) for line in lines)
        contents.requires = frozenset(canonicalize_name(name[1]) for name in names if name)
        algorithms = {row.path: row.hash.partition("=")[0] for row in wheel.record or ()}
        for name, member in wheel.members.items():
            take(contents, name, member.size, wheel.chunks(name))
            if algorithms.get(name) in _OTHER_HASHES:
                contents.hashes[name] = wheel.hash(name, algorithms[name])
    return contents


def read_zipped_tree(path: Path, archive: ZipArchive) -> Inventory:
    contents = Inventory(path, "tree")
    for name, member in archive.members.items():
        take(contents, name, member.size, archive.chunks(name))
    return contents


def walk(root: Path) -> list[str]:
    """Every file and link under a folder. Links to folders are not followed."""

    def refuse(error: OSError) -> None:
        raise error

    found: list[str] = []
    for folder, _, files in os.walk(root, onerror=refuse):
        found += [Path(folder, name).relative_to(root).as_posix() for name in files]
        if len(found) > 5 * MAX_MEMBERS:
            raise TooLargeError(f"{root} holds more than {5 * MAX_MEMBERS:,} files.")
    return sorted(found)


def read_folder(root: Path, names: Iterable[str]) -> Inventory:
    contents, real_root = Inventory(root, "tree"), Path(os.path.realpath(root))
    for name in names:
        path = root / name
        if path.is_symlink():
            target = Path(os.path.realpath(path))
            inside = target.is_relative_to(real_root) and target.is_file()
            if inside or LIBRARY_NAME.search(name):
                contents.links[name] = target.relative_to(real_root).as_posix() if inside else None
        elif path.is_file():
            take_file(contents, name, path)
    return contents


def take_file(contents: Inventory, name: str, path: Path) -> None:
    """Like `take`, but reads no more than it must: a file on disk has no CRC to check."""
    with path.open("rb") as stream:
        contents.sizes[name] = os.fstat(stream.fileno()).st_size
        head = stream.read(_HEAD)
        stream.seek(0)
        if is_elf(head):
            contents.hashes[name] = record_hash(hashlib.file_digest(stream, "sha256").digest())
            _take_elf(contents, name, stream)
        else:
            _take_other(contents, name, head, iter(partial(stream.read, _CHUNK), b""))


def take(contents: Inventory, name: str, size: int, chunks: Iterator[bytes]) -> None:
    """Add a member of an archive, which is read to its end."""
    contents.sizes[name] = size
    head, chunks = peek(chunks, _HEAD)
    chunks = _hashed(contents, name, chunks)
    if is_elf(head):
        with spooled(chunks, size) as stream:
            _take_elf(contents, name, cast("BinaryIO", stream))
    else:
        _take_other(contents, name, head[:_HEAD], chunks)
        for _ in chunks:
            pass


def _hashed(contents: Inventory, name: str, chunks: Iterator[bytes]) -> Iterator[bytes]:
    digest = hashlib.sha256()
    for chunk in chunks:
        digest.update(chunk)
        yield chunk
    contents.hashes[name] = record_hash(digest.digest())


def _take_other(contents: Inventory, name: str, head: bytes, chunks: Iterator[bytes]) -> None:
    size = contents.sizes[name]
    has_room = contents.text_bytes + size <= MAX_TEXTS
    if name.endswith(".py"):
        if SAMPLE.search(name):
            return
        if has_room and size <= MAX_SOURCE:
            contents.sources[name] = b"".join(chunks)
            contents.text_bytes += size
        else:
            contents.unread_sources.append(name)
    elif name.endswith(_TEXTS):
        if has_room and size <= MAX_READ:
            text = contents.texts[name] = b"".join(chunks)
            contents.text_bytes += size
            if name.endswith("/WHEEL") and not contents.is_wheel:
                contents.tags |= tags_in(BytesHeaderParser().parsebytes(text[:_CHUNK]))
    elif name.endswith((".so", ".dylib", ".pyd", ".dll", ".exe")) or LIBRARY_NAME.search(name):
        if head.startswith((b"MZ", b"\xcf\xfa\xed\xfe", b"\xca\xfe\xba\xbe")):
            contents.other_systems.append(name)
        if LIBRARY_NAME.search(posixpath.basename(name)):
            contents.impostors[name] = head


def _take_elf(contents: Inventory, name: str, stream: BinaryIO) -> None:
    if len(contents.binaries) + len(contents.malformed) >= MAX_BINARIES:
        raise TooLargeError(f"{contents.path.name} holds more than {MAX_BINARIES:,} ELF files.")
    try:
        elf = read_elf(stream)
    except ElfError as error:
        if error.part == "limit":
            raise TooLargeError(f"{name} is too large to audit: {error}.") from None
        contents.malformed[name] = ElfError(error.part, str(error))  # without its traceback
        if len(contents.malformed) > MAX_MALFORMED:
            problem = f"holds more than {MAX_MALFORMED} malformed ELF files, such as {name}"
            raise TooLargeError(f"{contents.path.name} {problem}.") from None
        return
    contents.weight += elf.dynamic.weight + 200 * len(elf.sections) + 1000 * len(elf.segments)
    contents.weight += sum(200 + len(note.payload) for note in elf.notes)
    if contents.weight > MAX_WEIGHT:
        limit = format_size(MAX_WEIGHT)
        raise TooLargeError(f"The ELF tables of {contents.path.name} take more than {limit}.")
    atomics = count_unguarded_atomics(stream, elf) if elf.machine == "aarch64" else 0
    contents.binaries.append(NativeFile(name, elf, contents.hashes[name], atomics, contents))
