"""The few facts about a linked ELF file that finishing needs."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from wheelforge.audit.platforms import Libc, Platform, built_for
from wheelforge.formats.elf import ElfError, is_elf, read_elf
from wheelforge.formats.wheel_writer import files_under

_WIDEST_ALIGNMENT = 1 << 24
_MOST_UNBACKED_MEMORY = 1 << 29


@dataclass(frozen=True)
class LinkedElf:
    machine: str
    libc: Libc | None  # None where nothing in it tells
    soname: str | None
    needed: tuple[str, ...]
    search_path: tuple[str, ...]  # its RUNPATH, or else its RPATH
    has_rpath: bool
    oversized: bool  # patchelf would pad it to an absurd size
    versions: Mapping[str, Sequence[str]]  # the symbol versions that it asks of each library
    imports: frozenset[str]  # the symbols that it cannot do without

    @property
    def likely_libc(self) -> Libc | None:
        return self.libc or ("bionic" if "libc.so" in self.needed else None)

    def suits(self, platform: Platform) -> bool:
        libc = self.libc if platform.libc == "musl" else self.likely_libc  # both have a libc.so
        return self.machine == platform.machine and libc in (None, platform.libc)


def read_binary(path: Path) -> LinkedElf | None:
    """None for anything but a well-formed program or library. The audit names malformed ones."""
    with path.open("rb") as stream:
        try:
            elf = read_elf(stream) if is_elf(stream.read(4)) else None
        except ElfError:
            return None
    if elf is None or not elf.segments:
        return None
    span = max(load.end for load in elf.loads) - min(load.address for load in elf.loads)
    padded = span - elf.size > _MOST_UNBACKED_MEMORY and elf.interpreter is not None
    return LinkedElf(
        elf.machine,
        built_for(elf),
        elf.soname,
        elf.needed,
        elf.runpath or elf.rpath,
        has_rpath=bool(elf.rpath) and not elf.runpath,
        oversized=padded or any(load.align > _WIDEST_ALIGNMENT for load in elf.loads),
        versions=elf.dynamic.version_needs,
        imports=frozenset(symbol.name for symbol in elf.dynamic.imports if not symbol.weak),
    )


def binaries_under(root: Path) -> dict[str, LinkedElf]:
    return {name: found for name in files_under(root) if (found := read_binary(root / name))}
