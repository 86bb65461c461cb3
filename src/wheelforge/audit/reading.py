"""Reads a wheel or an installed tree once, in bounded memory."""

from __future__ import annotations

import hashlib
import io
import itertools
import os
import re
import tempfile
from collections.abc import Iterable
from email.parser import HeaderParser
from pathlib import Path
from typing import BinaryIO

from packaging.utils import canonicalize_name

from wheelforge.audit.contents import LIBRARY_NAME, Inventory, NativeFile, TooLargeError, tags_in
from wheelforge.core.sizes import format_size
from wheelforge.formats.elf import ElfError, is_elf, read_elf
from wheelforge.formats.elf_arm import count_unguarded_atomics
from wheelforge.formats.wheel import MAX_MEMBERS, WheelFile, record_hash

MAX_BINARIES = 5000
MAX_MALFORMED = 100
MAX_WEIGHT = 256_000_000
_HEAD = 64
_IN_MEMORY = 64_000_000
_MAX_SOURCE = 500_000
_MAX_SOURCES = 16_000_000


def read_wheel(path: Path) -> Inventory:
    with WheelFile(path) as wheel:
        contents = Inventory(path, is_wheel=True, name=wheel.name, tags=wheel.tags)
        contents.dist_infos, contents.record = wheel.dist_infos, wheel.record
        contents.wheel, contents.metadata = wheel.wheel, wheel.metadata
        lines = wheel.metadata.get_all("Requires-Dist", []) if wheel.metadata else []
        names = (re.match(r"\s*([\w.-]*)", str(line)) for line in lines)
        contents.requires = frozenset(canonicalize_name(name[1]) for name in names if name)
        algorithms = {row.path: row.hash.partition("=")[0] for row in wheel.record or ()}
        for name in wheel.members:
            _take(contents, wheel, name)
            if algorithms.get(name) in ("sha384", "sha512", "sha3_256", "sha3_512", "blake2b"):
                contents.hashes[name] = wheel.hash(name, algorithms[name])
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
    contents, real_root = Inventory(root, is_wheel=False), Path(os.path.realpath(root))
    for name in names:
        path = root / name
        if path.is_symlink():
            target = Path(os.path.realpath(path))
            inside = target.is_relative_to(real_root) and target.is_file()
            if inside or LIBRARY_NAME.search(name):
                contents.links[name] = target.relative_to(real_root).as_posix() if inside else None
        elif path.is_file():
            with path.open("rb") as stream:
                _take_file(contents, name, stream)
    return contents


def _take_file(contents: Inventory, name: str, stream: BinaryIO) -> None:
    head = stream.read(_HEAD)
    size = contents.sizes[name] = stream.seek(0, io.SEEK_END)
    stream.seek(0)
    if is_elf(head):
        digest = hashlib.sha256()
        while chunk := stream.read(1 << 20):
            digest.update(chunk)
        _take_elf(contents, name, stream, record_hash(digest.digest()))
    elif name.endswith(".dist-info/WHEEL"):
        text = stream.read(_MAX_SOURCE).decode(errors="replace")
        contents.tags |= tags_in(HeaderParser().parsestr(text))
    else:
        whole = name.endswith(".py") and size <= _MAX_SOURCE
        _take_other(contents, name, stream.read() if whole else head)


def _take(contents: Inventory, wheel: WheelFile, name: str) -> None:
    size = contents.sizes[name] = wheel.members[name].size
    chunks = wheel.chunks(name)
    first, digest = next(chunks, b""), hashlib.sha256()
    while len(first) < min(size, _HEAD):
        first += next(chunks)
    if not is_elf(first):
        for chunk in itertools.chain([first], chunks):
            digest.update(chunk)
        contents.hashes[name] = record_hash(digest.digest())
        _take_other(contents, name, first)
        return
    # Sized in advance, a buffer is not copied as it grows.
    with io.BytesIO(bytes(size)) if size <= _IN_MEMORY else tempfile.TemporaryFile() as stream:
        for chunk in itertools.chain([first], chunks):
            digest.update(chunk)
            stream.write(chunk)
        contents.hashes[name] = record_hash(digest.digest())
        _take_elf(contents, name, stream, contents.hashes[name])


def _take_other(contents: Inventory, name: str, start: bytes) -> None:
    if name.endswith(".py"):
        loads = name.endswith("__init__.py") or b"ctypes" in start
        if loads and len(start) <= _MAX_SOURCE and contents.source_bytes < _MAX_SOURCES:
            contents.sources[name] = start
            contents.source_bytes += len(start)
    elif name.endswith((".so", ".dylib", ".pyd", ".dll", ".exe")) or LIBRARY_NAME.search(name):
        if start.startswith((b"MZ", b"\xcf\xfa\xed\xfe", b"\xca\xfe\xba\xbe")):
            contents.other_systems.append(name)
        if LIBRARY_NAME.search(name):
            contents.impostors[name] = start[:_HEAD]


def _take_elf(contents: Inventory, name: str, stream: BinaryIO, digest: str) -> None:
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
    contents.binaries.append(NativeFile(name, elf, digest, atomics, contents))
