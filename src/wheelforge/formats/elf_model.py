"""What a loader sees of an ELF file, as plain values."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import IntEnum
from typing import NamedTuple

PF_X, PF_W = 1, 2
SHT_STRTAB, SHT_DYNAMIC, SHT_NOBITS = 3, 6, 8
STB_LOCAL, STB_WEAK, STB_GNU_UNIQUE = 0, 2, 10
STT_TLS = 6
SECTION_LAYOUTS = {32: "10I", 64: "2I4Q2I2Q"}  # for `struct`, by ELF class
DF_TEXTREL, DF_STATIC_TLS = 0x4, 0x10
DF_1_GLOBAL, DF_1_NODELETE, DF_1_PIE = 0x2, 0x8, 0x8000000


class DT(IntEnum):
    """The dynamic tags that decide whether a file loads."""

    NEEDED = 1
    PLTRELSZ = 2
    HASH = 4
    STRTAB = 5
    SYMTAB = 6
    RELA = 7
    RELASZ = 8
    RELAENT = 9
    STRSZ = 10
    SYMENT = 11
    SONAME = 14
    RPATH = 15
    REL = 17
    RELSZ = 18
    RELENT = 19
    PLTREL = 20
    TEXTREL = 22
    JMPREL = 23
    RUNPATH = 29
    FLAGS = 30
    PREINIT_ARRAY = 32
    RELR = 36
    RELRENT = 37
    ANDROID_REL = 0x6000000F
    ANDROID_RELSZ = 0x60000010
    ANDROID_RELA = 0x60000011
    ANDROID_RELASZ = 0x60000012
    ANDROID_RELR = 0x6FFFE000
    ANDROID_RELRENT = 0x6FFFE003
    GNU_HASH = 0x6FFFFEF5
    VERSYM = 0x6FFFFFF0
    FLAGS_1 = 0x6FFFFFFB
    VERDEF = 0x6FFFFFFC
    VERDEFNUM = 0x6FFFFFFD
    VERNEED = 0x6FFFFFFE
    VERNEEDNUM = 0x6FFFFFFF


class ElfError(ValueError):
    """A file that cannot be read as ELF. `part` is a stable word for where it is damaged."""

    def __init__(self, part: str, problem: str) -> None:
        super().__init__(problem)
        self.part = part


class Segment(NamedTuple):
    type: str | int  # "PT_LOAD", or the number where it has no name
    flags: int
    offset: int
    address: int
    file_size: int
    memory_size: int
    align: int

    @property
    def end(self) -> int:
        return self.address + self.memory_size


class Section(NamedTuple):
    """A whole section header, in the file's own order. `Section()` is the null entry."""

    name_at: int = 0  # in the table of section names
    type: int = 0
    flags: int = 0
    address: int = 0
    offset: int = 0
    size: int = 0
    link: int = 0
    info: int = 0
    align: int = 0
    entry_size: int = 0


class HeaderTable(NamedTuple):
    """Where the file header says that a table is."""

    offset: int
    entry_size: int
    entries: int

    @property
    def size(self) -> int:
        return self.entry_size * self.entries


class Import(NamedTuple):
    name: str
    weak: bool
    tls: bool
    version: str | None


class Definition(NamedTuple):
    binding: int
    tls: bool
    version: str | None
    hidden: bool  # name@version, rather than the default name@@version


class Note(NamedTuple):
    owner: str
    type: int
    payload: bytes


@dataclass
class Dynamic:
    """The dynamic section and the tables it points to. Empty for a static file."""

    tags: dict[int, int] = field(default_factory=dict)
    needed: tuple[str, ...] = ()
    soname: str | None = None
    rpath: tuple[str, ...] = ()
    runpath: tuple[str, ...] = ()
    imports: tuple[Import, ...] = ()  # only those that a relocation uses
    exports: dict[str, tuple[Definition, ...]] = field(default_factory=dict)
    local_symbols: frozenset[str] = frozenset()
    # For each relocation type, the symbols that it is used with; "" stands for none.
    relocations: dict[int, list[str]] = field(default_factory=dict)
    packed_types: frozenset[int] = frozenset()  # relocation types in Android's packed table
    version_needs: dict[str, tuple[str, ...]] = field(default_factory=dict)
    versions: frozenset[str] = frozenset()  # those that the file defines
    bloom_words: int | None = None
    cfi_check: int | None = None  # the address of __cfi_check
    weight: int = 0  # roughly the bytes of memory that all this takes


@dataclass(frozen=True, eq=False)
class ElfFile:
    size: int
    elf_class: int  # 32 or 64
    little_endian: bool
    machine: str  # as uname spells it; "EM_CUDA" and the like for what runs no Python
    machine_number: int
    type: str | int  # "ET_DYN"
    version: int
    os_abi: int
    flags: int
    segment_table: HeaderTable
    section_table: HeaderTable
    section_names_index: int
    segments: tuple[Segment, ...]
    sections: tuple[Section, ...]  # empty if the table is absent or unreadable
    interpreter: str | None
    notes: tuple[Note, ...]
    arm_attributes: Mapping[str, int]  # {"TAG_CPU_ARCH": 10}
    dynamic: Dynamic

    @property
    def header_size(self) -> int:
        return 52 if self.elf_class == 32 else 64

    @property
    def needed(self) -> tuple[str, ...]:
        return self.dynamic.needed

    @property
    def soname(self) -> str | None:
        return self.dynamic.soname

    @property
    def rpath(self) -> tuple[str, ...]:
        return self.dynamic.rpath

    @property
    def runpath(self) -> tuple[str, ...]:
        return self.dynamic.runpath

    @property
    def loads(self) -> list[Segment]:
        return [segment for segment in self.segments if segment.type == "PT_LOAD"]

    def segment(self, kind: str) -> Segment | None:
        return next((segment for segment in self.segments if segment.type == kind), None)

    def note(self, owner: str, kind: int) -> bytes | None:
        return next((n.payload for n in self.notes if (n.owner, n.type) == (owner, kind)), None)
