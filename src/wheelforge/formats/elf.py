"""Reads an ELF file that nobody vouches for, as a loader would: through its segments."""

from __future__ import annotations

import io
import struct
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from wheelforge.formats.elf_arm import read_attributes
from wheelforge.formats.elf_dynamic import read_dynamic
from wheelforge.formats.elf_image import Image
from wheelforge.formats.elf_model import (
    SECTION_LAYOUTS,
    Dynamic,
    ElfError,
    ElfFile,
    HeaderTable,
    Note,
    Section,
    Segment,
)

__all__ = ["ElfError", "ElfFile", "is_elf", "read_elf", "section_names"]

_MACHINES = {
    3: "i686",
    21: "ppc64le",
    22: "s390x",
    40: "armv7l",
    62: "x86_64",
    183: "aarch64",
    243: "riscv64",
    258: "loongarch64",
}
_FILE_TYPES = {0: "ET_NONE", 1: "ET_REL", 2: "ET_EXEC", 3: "ET_DYN", 4: "ET_CORE"}
_SEGMENT_TYPES = {
    0: "PT_NULL",
    1: "PT_LOAD",
    2: "PT_DYNAMIC",
    3: "PT_INTERP",
    4: "PT_NOTE",
    6: "PT_PHDR",
    7: "PT_TLS",
    0x6474E550: "PT_GNU_EH_FRAME",
    0x6474E551: "PT_GNU_STACK",
    0x6474E552: "PT_GNU_RELRO",
    0x6474E553: "PT_GNU_PROPERTY",
}
_MAX_SEGMENT_TABLE = 65536
_MAX_NOTES = 64
_MAX_SECTION_NAME = 256
_MAX_NOTE_SEGMENT = 4096
_SHT_ARM_ATTRIBUTES = 0x70000003


def is_elf(head: bytes) -> bool:
    return head.startswith(b"\x7fELF")


def read_elf(source: Path | bytes | BinaryIO, *, dynamic: bool = True) -> ElfFile:
    """Read a file, its bytes or a seekable stream. Whatever is malformed raises ElfError.

    Without `dynamic`, the dynamic section and its symbols, which take most of the time, are
    left unread.
    """
    if isinstance(source, Path):
        with source.open("rb") as stream:
            return read_elf(stream, dynamic=dynamic)
    image = Image(io.BytesIO(source) if isinstance(source, bytes) else source)
    fields = image.unpack(f"HHI3{image.word}I6H", 16, "size")
    kind, machine_number, version, _, segments_at, sections_at, flags = fields[:7]
    segment_table = HeaderTable(segments_at, *fields[8:10])
    section_table = HeaderTable(sections_at, *fields[10:12])
    machine = _machine(machine_number, image)
    loadable = kind in (2, 3) and not machine.startswith("EM_")
    segments = _segments(image, segment_table) if loadable else ()
    sections = _sections(image, section_table)
    image.loads = [segment for segment in segments if segment.type == "PT_LOAD"]
    return ElfFile(
        size=image.size,
        elf_class=image.bits,
        little_endian=image.little_endian,
        machine=machine,
        machine_number=machine_number,
        type=_FILE_TYPES.get(kind, kind),
        version=version,
        os_abi=image.ident[7],
        flags=flags,
        segment_table=segment_table,
        section_table=section_table,
        section_names_index=fields[12],
        segments=segments,
        sections=sections,
        interpreter=_interpreter(image, segments),
        notes=tuple(_notes(image, segments)),
        arm_attributes=_arm_attributes(image, sections) if machine == "armv7l" else {},
        dynamic=_dynamic(image, segments) if dynamic else Dynamic(),
    )


def section_names(stream: BinaryIO, elf: ElfFile) -> list[str]:
    """The name of each of `elf.sections`. No loader reads them, so `read_elf` does not."""
    if not 0 < elf.section_names_index < len(elf.sections):
        raise ElfError("section-table", "it has no table of section names")
    table = elf.sections[elf.section_names_index]
    text = Image(stream).read(table.offset, table.size, "strings")
    starts = (section.name_at for section in elf.sections)
    return [
        text[at : at + _MAX_SECTION_NAME].partition(b"\0")[0].decode("latin-1") for at in starts
    ]


def _machine(number: int, image: Image) -> str:
    if name := _MACHINES.get(number):
        return "ppc64" if name == "ppc64le" and not image.little_endian else name
    from elftools.elf.enums import ENUM_E_MACHINE  # slow to import, and seldom needed

    return next((name for name, n in ENUM_E_MACHINE.items() if n == number), f"EM_{number}")


def _segments(image: Image, table: HeaderTable) -> tuple[Segment, ...]:
    entry_size = 32 if image.bits == 32 else 56
    if not 0 < table.entries * entry_size <= _MAX_SEGMENT_TABLE:
        raise ElfError("segment-count", f"it claims {table.entries} program headers")
    if table.offset == 0 or table.offset % (image.bits // 8):
        raise ElfError("segment-table", f"its program headers are at offset {table.offset}")
    rows = image.rows(
        "8I" if image.bits == 32 else "2I6Q", table.offset, table.entries, "segment-table"
    )
    segments = tuple(_segment(row, image.bits) for row in rows)
    loads = [segment for segment in segments if segment.type == "PT_LOAD"]
    if not loads:
        raise ElfError("no-segments", "it has no loadable segment")
    if not all(image.holds(load.offset, load.file_size) for load in loads if load.file_size):
        raise ElfError("segment", "a loadable segment runs past the end of the file")
    return segments


def _segment(row: tuple[int, ...], bits: int) -> Segment:
    if bits == 32:
        kind, offset, address, _, file_size, memory_size, flags, align = row
    else:
        kind, flags, offset, address, _, file_size, memory_size, align = row
    return Segment(
        _SEGMENT_TYPES.get(kind, kind),
        flags,
        offset,
        address,
        file_size,
        memory_size,
        align,
    )


def _sections(image: Image, table: HeaderTable) -> tuple[Section, ...]:
    # Both loaders step by the standard entry size, whatever the header claims.
    layout, size = SECTION_LAYOUTS[image.bits], 40 if image.bits == 32 else 64
    if not table.offset or not image.holds(table.offset, table.entries * size):
        return ()
    return tuple(
        map(Section._make, image.rows(layout, table.offset, table.entries, "section-table"))
    )


def _dynamic(image: Image, segments: tuple[Segment, ...]) -> Dynamic:
    for segment in segments:
        if segment.type == "PT_DYNAMIC" and segment.file_size:
            return read_dynamic(image, segment)
    return Dynamic()


def _contents(
    image: Image, segments: tuple[Segment, ...], kind: str
) -> Iterator[tuple[bytes, int]]:
    for segment in segments:
        if segment.type == kind and image.holds(segment.offset, segment.file_size):
            size = min(segment.file_size, _MAX_NOTE_SEGMENT)
            yield image.read(segment.offset, size, "segment"), segment.align


def _interpreter(image: Image, segments: tuple[Segment, ...]) -> str | None:
    for data, _ in _contents(image, segments, "PT_INTERP"):
        return data.partition(b"\0")[0].decode(errors="backslashreplace")
    return None


def _notes(image: Image, segments: tuple[Segment, ...]) -> Iterator[Note]:
    left = _MAX_NOTES
    for data, align in _contents(image, segments, "PT_NOTE"):
        at, padding = 0, 7 if align == 8 else 3
        while left and at + 12 <= len(data):
            name_size, size, kind = struct.unpack_from(f"{image.order}III", data, at)
            start = (at + 12 + name_size + padding) & ~padding
            if start + size > len(data):
                break
            owner = data[at + 12 : at + 12 + name_size].rstrip(b"\0").decode("latin-1")
            yield Note(owner, kind, data[start : start + size])
            at, left = (start + size + padding) & ~padding, left - 1


def _arm_attributes(image: Image, sections: tuple[Section, ...]) -> dict[str, int]:
    for section in sections:
        if section.type == _SHT_ARM_ATTRIBUTES and image.holds(section.offset, section.size):
            data = image.read(section.offset, min(section.size, _MAX_NOTE_SEGMENT), "segment")
            return read_attributes(data, image)
    return {}
