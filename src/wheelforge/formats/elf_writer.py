"""Writes the header fields that change when sections are taken out of an ELF file."""

from __future__ import annotations

import struct
from collections.abc import Sequence
from typing import BinaryIO

from wheelforge.formats.elf_model import SECTION_LAYOUTS, ElfFile, Section


def write_section_table(
    output: BinaryIO, elf: ElfFile, offset: int, sections: Sequence[Section], names_index: int
) -> None:
    """Put a section table at `offset` of a copy of `elf`, and point the file header at it."""
    order, word = _encoding(elf)
    output.seek(offset)
    output.writelines(struct.pack(order + SECTION_LAYOUTS[elf.elf_class], *s) for s in sections)
    output.seek(32 if elf.elf_class == 32 else 40)  # e_shoff
    output.write(struct.pack(order + word, offset))
    output.seek(elf.header_size - 4)  # e_shnum and e_shstrndx
    output.write(struct.pack(f"{order}HH", len(sections), names_index))


def write_segment_offsets(output: BinaryIO, elf: ElfFile, offsets: Sequence[int]) -> None:
    """Give each of `elf.segments` a new file offset, in a copy whose headers have not moved."""
    order, word = _encoding(elf)
    step = 32 if elf.elf_class == 32 else 56
    for index, offset in enumerate(offsets):
        output.seek(elf.segment_table.offset + index * step + elf.elf_class // 8)  # p_offset
        output.write(struct.pack(order + word, offset))


def _encoding(elf: ElfFile) -> tuple[str, str]:
    return "<" if elf.little_endian else ">", "I" if elf.elf_class == 32 else "Q"
