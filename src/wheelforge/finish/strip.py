"""Drops symbol tables and debug sections from ELF files of any CPU.

Ordinary strip programs lay the file out anew, which can misalign one that patchelf has edited.
Here nothing is laid out: every loaded byte keeps its address and its place within its page.
patchelf appends its segments after the symbols, so those slide up by whole alignment units.
"""

from __future__ import annotations

import math
import os
import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from wheelforge.formats.elf import ElfError, ElfFile, read_elf, section_names
from wheelforge.formats.elf_model import SHT_NOBITS, Section
from wheelforge.formats.elf_writer import write_section_table, write_segment_offsets
from wheelforge.system.atomic import replacing

_SHT_SYMTAB, _SHT_RELA, _SHT_REL, _SHT_SYMTAB_SHNDX = 2, 4, 9, 18
_SHF_ALLOC, _SHF_INFO_LINK = 0x2, 0x40
_PAGE = 4096
_DEBUG_PREFIXES = (".debug", ".zdebug", ".gdb_index", ".stab", ".gnu.build.attributes")
_MOST_HEADERS = 1000
_CHUNK = 1 << 20


def strip_file(path: Path, unstripped: Path | None = None) -> bool:
    """Strip in place, and say whether anything went. What is not understood is left alone.

    If anything goes, the file as it was is copied to `unstripped`.
    """
    with path.open("rb") as source:
        try:
            elf = read_elf(source, dynamic=False)
            unneeded = _unneeded(elf, section_names(source, elf)) if _is_ordinary(elf) else set()
        except ElfError:
            return False
        if not unneeded or _has_payload(source, elf):
            return False
        if unstripped:
            unstripped.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(path, unstripped)
        with replacing(path) as partial:
            with partial.open("wb") as output:
                _write_stripped(source, output, elf, unneeded)
            shutil.copymode(path, partial)
    return True


def _is_loaded(section: Section) -> bool:
    return bool(section.flags & _SHF_ALLOC)


def _end_of(section: Section) -> int:
    return 0 if section.type == SHT_NOBITS else section.offset + section.size


def _loaded_spans(elf: ElfFile) -> list[tuple[int, int]]:
    """The parts of the file that a loader may read, in order."""
    table = elf.segment_table
    spans = [(0, elf.header_size), (table.offset, table.offset + table.size)]
    spans += [(s.offset, s.offset + s.file_size) for s in elf.segments if s.file_size]
    spans += [(s.offset, _end_of(s)) for s in elf.sections if _is_loaded(s) and _end_of(s)]
    return sorted(spans)


def _described_size(elf: ElfFile) -> int:
    ends = [end for _, end in _loaded_spans(elf)] + list(map(_end_of, elf.sections))
    return max(elf.section_table.offset + elf.section_table.size, *ends)


def _is_ordinary(elf: ElfFile) -> bool:
    """A linked file whose headers tell the truth. An object file needs its symbols."""
    entry_sizes = (elf.segment_table.entry_size, elf.section_table.entry_size)
    unloaded = sum(s.size for s in elf.sections if _end_of(s) and not _is_loaded(s))
    return (
        elf.little_endian
        and entry_sizes == ((32, 40) if elf.elf_class == 32 else (56, 64))
        and all(0 < len(table) <= _MOST_HEADERS for table in (elf.segments, elf.sections))
        and max(_described_size(elf), unloaded) <= elf.size
    )


def _unneeded(elf: ElfFile, names: list[str]) -> set[int]:
    """Indexes of the sections that only debuggers and linkers read."""
    strings = {section.link for section in elf.sections if section.type == _SHT_SYMTAB}
    return {
        index
        for index, section in enumerate(elf.sections)
        if section.type in (_SHT_SYMTAB, _SHT_SYMTAB_SHNDX, _SHT_REL, _SHT_RELA)
        or index in strings
        or names[index].startswith(_DEBUG_PREFIXES)
        if not _is_loaded(section) and index not in (0, elf.section_names_index)
    }


def _has_payload(source: BinaryIO, elf: ElfFile) -> bool:
    """Some programs read an archive or a signature that was appended to their own file."""
    end = source.seek(_described_size(elf))
    return elf.size - end > _CHUNK or any(source.read(_CHUNK))


@dataclass(frozen=True)
class _Hole:
    """Room between loaded parts that held unneeded sections. `cut` bytes go, the rest is zeroed."""

    start: int
    end: int
    cut: int


def _find_holes(elf: ElfFile, unneeded: set[int]) -> list[_Hole]:
    unit = math.lcm(*(max(load.align, _PAGE) for load in elf.loads))
    starts = [elf.sections[index].offset for index in unneeded]
    holes, reached = [], 0
    for start, end in _loaded_spans(elf):
        if any(reached <= offset < start for offset in starts):
            # Kernels and Android find the program headers by offset, so those must not slide.
            movable = reached >= elf.segment_table.offset + elf.segment_table.size
            holes.append(_Hole(reached, start, (start - reached) // unit * unit if movable else 0))
        reached = max(reached, end)
    return holes


def _moved(offset: int, holes: list[_Hole]) -> int:
    return offset - sum(hole.cut for hole in holes if hole.end <= offset)


def _write_stripped(source: BinaryIO, output: BinaryIO, elf: ElfFile, unneeded: set[int]) -> None:
    holes, reached = _find_holes(elf, unneeded), 0
    for hole in holes:
        _copy(source, output, reached, hole.start - reached)
        output.seek(hole.end - hole.start - hole.cut, os.SEEK_CUR)
        reached = hole.end
    _copy(source, output, reached, max(end for _, end in _loaded_spans(elf)) - reached)

    # Dynamic symbols name loaded sections by index, so an entry before one is emptied, not removed.
    last_loaded = max((i for i, s in enumerate(elf.sections) if _is_loaded(s)), default=0)
    listed = [i for i in range(len(elf.sections)) if i <= last_loaded or i not in unneeded]
    renumbered = {old: new for new, old in enumerate(listed) if old not in unneeded}
    table = []
    for index in listed:
        section = Section() if index in unneeded else elf.sections[index]
        if _is_loaded(section) or not _end_of(section):
            offset = _moved(section.offset, holes)
        else:
            offset = _pad(output, min(section.align, 64))
            _copy(source, output, section.offset, section.size)
        info = renumbered.get(section.info, 0) if section.flags & _SHF_INFO_LINK else section.info
        link = renumbered.get(section.link, 0)
        table.append(section._replace(offset=offset, info=info, link=link))
    write_section_table(output, elf, _pad(output, 8), table, renumbered[elf.section_names_index])
    write_segment_offsets(output, elf, [_moved(segment.offset, holes) for segment in elf.segments])


def _copy(source: BinaryIO, output: BinaryIO, offset: int, size: int) -> None:
    source.seek(offset)
    for start in range(0, size, _CHUNK):
        output.write(source.read(min(_CHUNK, size - start)))


def _pad(output: BinaryIO, alignment: int) -> int:
    output.write(bytes(-output.tell() % max(alignment, 1)))
    return output.tell()
