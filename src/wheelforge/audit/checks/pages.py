"""Can the segments be mapped on every page size that the platform has?"""

from __future__ import annotations

import itertools

from wheelforge.audit.contents import NativeFile
from wheelforge.audit.review import Review
from wheelforge.formats.elf_model import PF_W, Segment

_SMALL, _MEDIUM, _LARGE = 4096, 16384, 65536
_WRONG_BYTES = "The wrong bytes are mapped: a crash, or a misleading error about DT_HASH."


def check(review: Review, binary: NativeFile) -> None:
    platform, loads = review.platform, binary.elf.loads
    large_pages = platform.bits == 64 if platform.android else platform.machine == "aarch64"
    page = _MEDIUM if large_pages else _SMALL
    aligns = [load.align for load in loads if load.align > 1 and not load.align & (load.align - 1)]
    align = min(aligns, default=page)
    if large_pages and align < page and (platform.android or not _congruent(loads, page)):
        text = "ELF load command address/offset not page-aligned"
        if platform.android:
            text = (
                f'"{binary.name}" program alignment ({align}) cannot be smaller than system page '
                f"size ({page})"
            )
        message = f"Its segments are aligned to {_kb(align)}, so it fails where pages are 16 KB."
        review.flag("page-alignment", binary, message, text, remedy=_remedy(review))
        if not _congruent(loads, _SMALL):
            _flag_offset(review, binary, _SMALL)
    elif not _congruent(loads, page):
        _flag_offset(review, binary, page if _congruent(loads, _SMALL) else _SMALL)
    elif _shares_page(loads, page):
        message = f"Two of its segments share a {_kb(page)} page, whatever their headers claim."
        review.flag("segment-overlap", binary, message, effect=_WRONG_BYTES)
    elif large_pages and platform.android:
        _check_relro(review, binary, page)
    elif large_pages and not _congruent(loads, _LARGE):
        message = "It cannot be mapped where pages are 64 KB, as on some servers."
        text = "ELF load command address/offset not page-aligned"
        review.flag(
            "page-alignment", binary, message, text, severity="warning", remedy=_remedy(review)
        )


def _kb(size: int) -> str:
    return f"{size // 1024} KB" if size >= 1024 else f"{size} bytes"


def _remedy(review: Review) -> str:
    if review.platform.android:
        return ""
    return "Relink with -Wl,-z,max-page-size=65536. Editing the file cannot cure it."


def _congruent(loads: list[Segment], page: int) -> bool:
    return all((load.address - load.offset) % page == 0 for load in loads if load.file_size)


def _flag_offset(review: Review, binary: NativeFile, page: int) -> None:
    message = f"A segment's offset and address differ within a {_kb(page)} page."
    text = "ELF load command address/offset not page-aligned"
    refuses = review.platform.libc == "glibc"
    review.flag("segment-offset", binary, message, text if refuses else "", effect=_WRONG_BYTES)


def _shares_page(loads: list[Segment], page: int) -> bool:
    ordered = sorted((load for load in loads if load.memory_size), key=lambda load: load.address)
    return any(
        low.end > high.address // page * page and not _maps_alike(low, high)
        for low, high in itertools.pairwise(ordered)
    )


def _maps_alike(low: Segment, high: Segment) -> bool:
    """Whether the later mapping leaves the shared page as the earlier segment wants it."""
    same_bytes = low.address - low.offset == high.address - high.offset
    return same_bytes and low.file_size == low.memory_size and not low.flags & ~high.flags


def _check_relro(review: Review, binary: NativeFile, page: int) -> None:
    """The linker rounds RELRO outwards to whole pages, and they become read-only."""
    for relro in binary.elf.segments:
        if relro.type != "PT_GNU_RELRO" or not relro.memory_size:
            continue
        for load in binary.elf.loads:
            if not load.flags & PF_W or not load.address <= relro.address < load.end:
                continue
            after = relro.end % page and relro.end < load.end
            before = relro.address % page and relro.address > load.address
            if after or before:
                side = "end" if after else "start"
                message = f"The {side} of its RELRO shares a 16 KB page with writable data."
                effect = "Where pages are 16 KB, the first write to that data crashes (SIGSEGV)."
                review.flag("relro-alignment", binary, message, effect=effect)
                return
