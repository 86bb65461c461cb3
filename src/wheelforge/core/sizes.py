"""Counts, of bytes above all, as people write and read them."""

from __future__ import annotations

import re

from wheelforge.core.errors import InputError

_SIZE = re.compile(r"\s*(\d+(?:\.\d+)?)\s*(?:([kmgt])(i?))?b?\s*", re.IGNORECASE)


def parse_size(text: str) -> int:
    """Read "15 MB" (powers of 1000), "8 MiB" (powers of 1024) or a plain number of bytes."""
    match = _SIZE.fullmatch(text)
    if not match:
        raise InputError(f"'{text}' is not a size.", "Write it like 15MB, 8MiB or 500kB.")
    number, prefix, binary = match.groups()
    power = "kmgt".index(prefix.lower()) + 1 if prefix else 0
    return int(float(number) * (1024 if binary else 1000) ** power)


def format_size(size: float) -> str:
    for unit, scale in (("GB", 1e9), ("MB", 1e6), ("kB", 1e3)):
        if abs(size) >= scale:
            return f"{size / scale:.1f} {unit}"
    return f"{size:.0f} B"


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"
