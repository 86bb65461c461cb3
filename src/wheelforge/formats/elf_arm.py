"""What ARM code asks of the CPU: build attributes on 32-bit, instructions on 64-bit."""

from __future__ import annotations

import functools
import io
import re
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, BinaryIO

from wheelforge.formats.elf_image import Image
from wheelforge.formats.elf_model import PF_X, SHT_NOBITS, ElfFile

if TYPE_CHECKING:
    from elftools.elf.structs import ELFStructs

_FILE_ATTRIBUTES = re.compile(rb"A....aeabi\0\x01(....)", re.DOTALL)
_SHF_EXECINSTR = 4
_BLOCK = 1 << 16
_CONTEXT = 24  # instructions on each side that must look like code
_ENOUGH = 1000
_MAX_CANDIDATES = 200_000


@functools.cache
def _structs(little_endian: bool, bits: int) -> ELFStructs:
    from elftools.elf.structs import ELFStructs

    structs = ELFStructs(little_endian, bits)
    structs.create_basic_structs()
    structs.create_advanced_structs()
    return structs


def read_attributes(data: bytes, image: Image) -> dict[str, int]:
    """The numeric attributes of the whole file, up to the first that cannot be read."""
    from elftools.common.exceptions import ELFError
    from elftools.construct import ConstructError
    from elftools.elf.sections import ARMAttribute

    match = _FILE_ATTRIBUTES.match(data)
    if not match:
        return {}
    size = int.from_bytes(match[1], "little" if image.little_endian else "big")
    body = data[match.end() : match.start(1) - 1 + size]
    stream, attributes = io.BytesIO(body), {}
    try:
        while stream.tell() < len(body):
            attribute = ARMAttribute(_structs(image.little_endian, image.bits), stream)
            if isinstance(attribute.value, int):
                attributes[attribute.tag] = attribute.value
    except (ELFError, ConstructError, ValueError, RecursionError):
        pass
    return attributes


def _marks(*groups: Iterable[int]) -> bytes:
    """A translation table that sets bit n for the bytes of the nth group."""
    sets = [set(group) for group in groups]
    return bytes(sum(1 << n for n, group in enumerate(sets) if b in group) for b in range(256))


# An instruction's top two bytes are enough to tell LDADDAL, SWPAL and their kin (bit 0) and the
# CAS family (bit 1) from all of ARMv8.0. Nearly all code that uses atomics has one of these.
_TOP = _marks((0xB8, 0xF8), (0x88, 0xC8))
_SECOND = _marks(range(0xE0, 0x100), (*range(0xA0, 0xC0), *range(0xE0, 0x100)))
_ANY_MARK = bytes([0] + [1] * 255)
# The top bytes of everyday instructions: a fifth of all values, nine tenths of compiled code.
_EVERYDAY = bytes.fromhex(
    "f9 b9 39 79 f8 b8 38 a9 a8 29 aa 2a 91 11 d1 51 8b 0b cb 4b eb 6b f1 71 52 d2 72 f2 12 92"
    "94 97 14 17 54 34 35 b4 b5 36 37 d6 d5 90 b0 d0 f0 9a 1a 93 d3 88 c8"
)


def count_unguarded_atomics(stream: BinaryIO, elf: ElfFile) -> int:
    """Count ARMv8.1 atomic instructions that no run-time test of the CPU precedes."""
    found = examined = 0
    for block in _code(stream, elf):
        top = block[3::4]
        marks = int.from_bytes(top.translate(_TOP), "little")
        marks &= int.from_bytes(block[2::4].translate(_SECOND), "little")
        if not marks:
            continue
        candidates = marks.to_bytes(len(top), "little").translate(_ANY_MARK)
        index = candidates.find(1)
        while index >= 0:
            found += _is_atomic(block, index) and _is_unguarded_code(block, top, index)
            examined += 1
            if found >= _ENOUGH or examined >= _MAX_CANDIDATES:
                return found
            index = candidates.find(1, index + 1)
    return found


def _code(stream: BinaryIO, elf: ElfFile) -> Iterator[bytearray]:
    """As bytearrays, which are sliced and translated faster than bytes."""
    ranges = [
        (section.offset, section.size)
        for section in elf.sections
        if section.flags & _SHF_EXECINSTR and section.type != SHT_NOBITS
    ] or [(load.offset, load.file_size) for load in elf.loads if load.flags & PF_X]
    done = 0
    for start, size in sorted(ranges):
        end = min(start + size, elf.size)
        for offset in range(max(start, done), end, _BLOCK):
            stream.seek(offset)
            yield bytearray(stream.read(min(_BLOCK, end - offset) & ~3))
        done = max(done, end)


def _is_atomic(block: bytearray, index: int) -> bool:
    low = block[4 * index + 1]
    if block[4 * index + 3] in (0x88, 0xC8):
        return low & 0x7C == 0x7C
    return low & 0x0C == 0 and low < 0x90


def _is_unguarded_code(block: bytearray, top: bytearray, index: int) -> bool:
    # Compilers' outline atomics test w16 just before; Go's runtime uses tbz.
    if index == 0 or top[index - 1] == 0x36:
        return False
    if top[index - 1] == 0x34 and block[4 * index - 4] & 0x1F == 16:
        return False
    around = top[max(0, index - _CONTEXT) : index + _CONTEXT]
    return len(around.translate(None, _EVERYDAY)) <= 0.3 * len(around)
