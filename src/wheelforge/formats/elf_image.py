"""Bounds-checked access to the bytes of an ELF file."""

from __future__ import annotations

import io
import struct
import sys
from array import array
from collections.abc import Iterator, Sequence
from typing import BinaryIO

from wheelforge.formats.elf_model import ElfError, Segment

MAX_TABLE = 128_000_000


class Image:
    """Every read names the part it is for, so that a failure can say what is damaged."""

    def __init__(self, stream: BinaryIO) -> None:
        self._stream = stream
        self.size = stream.seek(0, io.SEEK_END)
        if self.size < 52:
            raise ElfError("size", f"it has only {self.size} bytes")
        self.ident = self.read(0, 16, "size")
        if self.ident[:4] != b"\x7fELF":
            raise ElfError("magic", "it does not start as an ELF file does")
        if self.ident[4] not in (1, 2):
            raise ElfError("class", f"its ELF class is {self.ident[4]}")
        if self.ident[5] not in (1, 2):
            raise ElfError("byte-order", f"its byte order is {self.ident[5]}")
        self.bits = 32 * self.ident[4]
        self.little_endian = self.ident[5] == 1
        self.order = "<" if self.little_endian else ">"
        self.word = "I" if self.bits == 32 else "Q"
        self.loads: list[Segment] = []

    def holds(self, offset: int, size: int) -> bool:
        return offset + size <= self.size

    def read(self, offset: int, size: int, part: str) -> bytes:
        if not self.holds(offset, size):
            raise ElfError(part, f"its {_NOUNS[part]} runs past the end of the file")
        if size > MAX_TABLE:
            raise ElfError("limit", f"its {_NOUNS[part]} is over {MAX_TABLE // 10**6} MB")
        self._stream.seek(offset)
        return self._stream.read(size)

    def unpack(self, layout: str, offset: int, part: str) -> tuple[int, ...]:
        layout = self.order + layout
        return struct.unpack(layout, self.read(offset, struct.calcsize(layout), part))

    def rows(self, layout: str, offset: int, count: int, part: str) -> Iterator[tuple[int, ...]]:
        layout = self.order + layout
        return struct.iter_unpack(layout, self.read(offset, count * struct.calcsize(layout), part))

    def column(self, table: bytes, row: int, at: int, code: str) -> Sequence[int]:
        """The field at byte `at` of each row. For a long table this is quicker than `rows`."""
        fields = array(code, table)
        if self.little_endian != (sys.byteorder == "little"):
            fields.byteswap()
        return fields[at // fields.itemsize :: row // fields.itemsize]

    def offset_of(self, address: int, part: str) -> int:
        """Where in the file the loader would find this address."""
        for load in self.loads:
            if load.address <= address <= load.address + load.file_size - 1:
                return load.offset + address - load.address
        raise ElfError(part, f"its {_NOUNS[part]} is outside every loaded segment")


_NOUNS = {
    "size": "header",
    "segment-table": "program header table",
    "section-table": "section header table",
    "segment": "segment",
    "dynamic": "dynamic section",
    "strings": "string table",
    "symbols": "symbol table",
    "hash": "hash table",
    "versions": "version table",
    "relocations": "relocation table",
    "packed": "packed relocation table",
}
