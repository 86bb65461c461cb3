"""The distinct relocations of an ELF file, from its plain and its packed tables."""

from __future__ import annotations

from collections.abc import Iterator

from wheelforge.formats.elf_image import Image
from wheelforge.formats.elf_model import DT, ElfError

MAX_DISTINCT = 500_000
_MAX_PACKED = 4_000_000  # bytes; they are decoded one by one
_ROWS_AT_ONCE = 1 << 16
_BY_INFO, _BY_OFFSET, _BY_ADDEND, _HAS_ADDEND = 1, 2, 4, 8


def plain_relocations(image: Image, tags: dict[int, int]) -> set[int]:
    """Every r_info in the REL, RELA and PLT tables."""
    plt_columns = 2 if tags.get(DT.PLTREL, DT.REL if image.bits == 32 else 0) == DT.REL else 3
    tables = ((DT.REL, DT.RELSZ, 2), (DT.RELA, DT.RELASZ, 3), (DT.JMPREL, DT.PLTRELSZ, plt_columns))
    found: set[int] = set()
    for start, size, columns in tables:
        if start not in tags or not tags.get(size):
            continue
        row = columns * image.bits // 8
        first = image.offset_of(tags[start], "relocations")
        end = first + tags[size] // row * row
        for offset in range(first, end, row * _ROWS_AT_ONCE):
            data = image.read(offset, min(row * _ROWS_AT_ONCE, end - offset), "relocations")
            found.update(image.column(data, row, image.bits // 8, image.word))
            _check_count(found)
    return found


def packed_relocations(image: Image, tags: dict[int, int]) -> set[int]:
    """Every r_info in Android's APS2 table."""
    for start, size in ((DT.ANDROID_RELA, DT.ANDROID_RELASZ), (DT.ANDROID_REL, DT.ANDROID_RELSZ)):
        if start in tags:
            if tags.get(size, 0) > _MAX_PACKED:
                raise ElfError("limit", f"its packed relocations are over {_MAX_PACKED:,} bytes")
            data = image.read(image.offset_of(tags[start], "packed"), tags.get(size, 0), "packed")
            if not data.startswith(b"APS2"):
                raise ElfError("packed", "its packed relocation table has an unknown format")
            try:
                return _unpack(_numbers(data[4:], (1 << image.bits) - 1))
            except StopIteration:
                raise ElfError("packed", "its packed relocation table ends early") from None
    return set()


def _unpack(numbers: Iterator[int]) -> set[int]:
    found: set[int] = set()
    left, _first_offset = next(numbers), next(numbers)
    while left > 0:
        count, flags = next(numbers), next(numbers)
        own_offset, own_info = not flags & _BY_OFFSET, not flags & _BY_INFO
        own_addend = flags & (_HAS_ADDEND | _BY_ADDEND) == _HAS_ADDEND
        if not own_offset:
            next(numbers)
        if not own_info:
            found.add(next(numbers))
        if flags & _HAS_ADDEND and not own_addend:
            next(numbers)
        for _ in range(count if own_offset or own_info or own_addend else 0):
            if own_offset:
                next(numbers)
            if own_info:
                found.add(next(numbers))
            if own_addend:
                next(numbers)
        _check_count(found)
        left -= count
    return found


def _numbers(data: bytes, mask: int) -> Iterator[int]:
    """Signed LEB128 numbers, as the unsigned words that the loader makes of them."""
    value = shift = 0
    for byte in data:
        value |= (byte & 0x7F) << shift
        shift += 7
        if byte < 0x80:
            yield (value - (1 << shift) if byte & 0x40 else value) & mask
            value = shift = 0
        elif shift > 70:
            return


def _check_count(found: set[int]) -> None:
    if len(found) > MAX_DISTINCT:
        raise ElfError("limit", f"it has more than {MAX_DISTINCT:,} distinct relocations")
