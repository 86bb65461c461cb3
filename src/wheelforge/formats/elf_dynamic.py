"""Reads the dynamic section, and the symbols and versions that it points to."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Iterable

from wheelforge.formats.elf_image import Image
from wheelforge.formats.elf_model import (
    DT,
    STB_LOCAL,
    STB_WEAK,
    STT_TLS,
    Definition,
    Dynamic,
    ElfError,
    Import,
    Segment,
)
from wheelforge.formats.elf_relocations import packed_relocations, plain_relocations

MAX_SYMBOLS = 500_000
_MAX_TAGS = 4096
_MAX_VERSIONS = 4096
_MAX_PATH = 65536
_MAX_DEFINITIONS = 64  # versions of one name
_MAX_NAME_BYTES = 96_000_000
_BYTES_PER_ENTRY = 120
_HIDDEN = 0x8000
_PACKED_SIZES = (DT.ANDROID_RELSZ, DT.ANDROID_RELASZ)


def read_dynamic(image: Image, segment: Segment) -> Dynamic:
    count = min(segment.file_size // (image.bits // 4), _MAX_TAGS)
    rows = image.rows(2 * image.word, image.offset_of(segment.address, "dynamic"), count, "dynamic")
    entries = list(itertools.takewhile(lambda row: row[0], rows))
    tags = {row[0]: row[1] for row in entries}
    for tag, part in ((DT.STRTAB, "no-strings"), (DT.SYMTAB, "no-symbols")):
        if not tags.get(tag):
            raise ElfError(part, f"its dynamic section has no DT_{tag.name}")
    strings = _Strings(image, tags)
    dynamic = Dynamic(
        tags,
        needed=tuple(strings.path(value) for tag, value in entries if tag == DT.NEEDED),
        soname=strings.path(tags[DT.SONAME]) or None if DT.SONAME in tags else None,
        rpath=_folders(strings, tags.get(DT.RPATH)),
        runpath=_folders(strings, tags.get(DT.RUNPATH)),
    )
    defined = _defined_versions(image, tags, strings)
    dynamic.versions = frozenset(defined.values())
    versions = defined | _needed_versions(image, dynamic, strings)
    _read_symbols(image, dynamic, strings, versions)
    tables = (entries, versions, dynamic.rpath, dynamic.runpath, dynamic.relocations)
    symbols = (dynamic.exports, dynamic.imports, dynamic.local_symbols)
    dynamic.weight = strings.used + _BYTES_PER_ENTRY * sum(map(len, (*tables, *symbols)))
    dynamic.weight += 16 * sum(map(len, dynamic.relocations.values()))
    # These take time rather than memory, and are held to the same budget.
    dynamic.weight += 32 * sum(tags.get(size, 0) for size in _PACKED_SIZES if dynamic.packed_types)
    return dynamic


class _Strings:
    def __init__(self, image: Image, tags: dict[int, int]) -> None:
        offset = image.offset_of(tags[DT.STRTAB], "strings")
        self._text = image.read(offset, tags.get(DT.STRSZ, 0), "strings").decode("latin-1")
        self.used = 0  # names may overlap, so their total is not bounded by the table's size

    def names(self, indexes: Iterable[int]) -> list[str]:
        text, size, used, found = self._text, len(self._text), self.used, []
        for index in indexes:
            end = text.find("\0", index) if index < size else -1
            if end < 0:
                raise ElfError("string-index", "a name lies outside its string table")
            used += end - index
            if used > _MAX_NAME_BYTES:
                raise ElfError("limit", f"its names add up to over {_MAX_NAME_BYTES // 10**6} MB")
            found.append(text[index:end])
        self.used = used
        return found

    def path(self, index: int) -> str:
        (name,) = self.names([index])
        if len(name) > _MAX_PATH:
            raise ElfError("limit", f"it names a path of over {_MAX_PATH:,} bytes")
        return name.encode("latin-1").decode(errors="backslashreplace")


def _folders(strings: _Strings, index: int | None) -> tuple[str, ...]:
    folders = () if index is None else strings.path(index).split(":")
    return tuple(dict.fromkeys(filter(None, folders)))


def _defined_versions(image: Image, tags: dict[int, int], strings: _Strings) -> dict[int, str]:
    versions: dict[int, str] = {}
    if DT.VERDEF not in tags:
        return versions
    at = image.offset_of(tags[DT.VERDEF], "versions")
    for _ in range(min(tags.get(DT.VERDEFNUM, 0), _MAX_VERSIONS)):
        revision, _flags, index, names, _hash, first, step = image.unpack("4H3I", at, "versions")
        if revision != 1 or not names:
            raise ElfError("version-definitions", "a version definition is malformed")
        if index > 1:  # 1 is the file's own name
            versions[index] = strings.path(image.unpack("I", at + first, "versions")[0])
        if not step:
            break
        at += step
    return versions


def _needed_versions(image: Image, dynamic: Dynamic, strings: _Strings) -> dict[int, str]:
    versions: dict[int, str] = {}
    if DT.VERNEED not in dynamic.tags:
        return versions
    at, left = image.offset_of(dynamic.tags[DT.VERNEED], "versions"), _MAX_VERSIONS
    for _ in range(dynamic.tags.get(DT.VERNEEDNUM, 0)):
        revision, count, file, first, step = image.unpack("2H3I", at, "versions")
        left -= count + 1
        if revision != 1 or left < 0:
            raise ElfError("version-needs", "a version requirement is malformed")
        names, entry = [], at + first
        for _ in range(count):
            index, name, following = image.unpack("6xHII", entry, "versions")
            versions[index] = strings.path(name)
            names.append(versions[index])
            entry += following
        library = strings.path(file)
        dynamic.version_needs[library] = (*dynamic.version_needs.get(library, ()), *names)
        if not step:
            break
        at += step
    return versions


def _hashed_symbols(image: Image, dynamic: Dynamic) -> range:
    """The symbols that a lookup can find."""
    tags = dynamic.tags
    if DT.GNU_HASH in tags:
        at = image.offset_of(tags[DT.GNU_HASH], "hash")
        buckets, first, dynamic.bloom_words, _ = image.unpack("4I", at, "hash")
        at += 16 + dynamic.bloom_words * image.bits // 8
        _check_symbol_count(image, buckets // 4)
        (last,) = max(image.rows("I", at, buckets, "hash"), default=(0,))
        if not last or last < first:
            return range(0)
        while not image.unpack("I", at + 4 * (buckets + last - first), "hash")[0] & 1:
            last += 1
            _check_symbol_count(image, last)
        return range(first, last + 1)
    if DT.HASH in tags:
        return range(image.unpack("II", image.offset_of(tags[DT.HASH], "hash"), "hash")[1])
    return range(0)


def _check_symbol_count(image: Image, count: int) -> None:
    if not image.holds(0, 16 * count):
        raise ElfError("symbols", "it claims more symbols than the file could hold")
    if count > MAX_SYMBOLS:
        raise ElfError("limit", f"it claims more than {MAX_SYMBOLS:,} symbols")


def _read_symbols(
    image: Image, dynamic: Dynamic, strings: _Strings, versions: dict[int, str]
) -> None:
    tags, types = dynamic.tags, 1 << (8 if image.bits == 32 else 32)
    packed = packed_relocations(image, tags)
    dynamic.packed_types = frozenset(info % types for info in packed)
    targets: dict[int, list[int]] = {}
    for info in sorted(plain_relocations(image, tags) | packed):
        targets.setdefault(info % types, []).append(info // types)
    used = set[int]().union(*targets.values())
    hashed = _hashed_symbols(image, dynamic)
    count = max(hashed.stop, max(used, default=0) + 1)
    _check_symbol_count(image, count)

    table = image.offset_of(tags[DT.SYMTAB], "symbols")
    size, value_at, info_at = (16, 4, 12) if image.bits == 32 else (24, 8, 4)
    indexes = (1,) * count
    if DT.VERSYM in tags:
        at = image.offset_of(tags[DT.VERSYM], "versions")
        indexes = image.unpack(f"{count}H", at, "versions")

    @functools.cache
    def definition(info: int, index: int) -> tuple[Definition]:
        number = index & ~_HIDDEN
        if number > 1 and number not in versions:
            raise ElfError("version-index", f"a symbol has the unknown version index {number}")
        version = versions[number] if number > 1 else None
        return (Definition(info >> 4, info & 15 == STT_TLS, version, index != number),)

    rows = image.read(table, count * size, "symbols")
    names = ["", *strings.names(image.column(rows, size, 0, "I")[1:])]
    infos, sections = rows[info_at::size], image.column(rows, size, info_at + 2, "H")
    imports, local, exports = [], set(), dynamic.exports
    first, end = hashed.start, hashed.stop
    for number, name, info, section, index in zip(
        itertools.count(), names, infos, sections, indexes
    ):
        if info >> 4 == STB_LOCAL:
            local.add(name)
        elif not section:
            if number in used:
                binding, tls, version, _ = definition(info, index)[0]
                imports.append(Import(name, binding == STB_WEAK, tls, version))
        elif first <= number < end:
            found = definition(info, index)
            exports[name] = exports[name][:_MAX_DEFINITIONS] + found if name in exports else found
    dynamic.imports, dynamic.local_symbols = tuple(imports), frozenset(local - {""})
    dynamic.relocations = {kind: [names[n] for n in numbers] for kind, numbers in targets.items()}
    if "__cfi_check" in exports:
        at = table + names.index("__cfi_check") * size + value_at
        (dynamic.cfi_check,) = image.unpack(image.word, at, "symbols")
