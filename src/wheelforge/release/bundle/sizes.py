"""What takes the room in a bundle."""

from __future__ import annotations

import zipfile
import zlib
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

_HEADERS = 76  # of a zip member, less its name, which stands twice


@dataclass(frozen=True)
class FileSize:
    path: str
    zipped: int
    unzipped: int


@dataclass(frozen=True)
class PackageSize:
    name: str
    version: str
    origin: str
    needed_by: Sequence[str]
    features: Sequence[str]  # flags that are on
    files: Sequence[FileSize]  # largest first
    repaired_from: str | None = None  # the published wheel, if its recipe compiles nothing

    @property
    def shown_origin(self) -> str:
        return f"{self.origin}, repaired" if self.repaired_from else self.origin

    @property
    def zipped(self) -> int:
        return sum(file.zipped for file in self.files)

    @property
    def unzipped(self) -> int:
        return sum(file.unzipped for file in self.files)

    def as_json(self) -> dict[str, Any]:
        return {
            "name": self.name,
            "version": self.version,
            "origin": self.origin,
            "repaired_from": self.repaired_from,
            "needed_by": list(self.needed_by),
            "zipped": self.zipped,
            "unzipped": self.unzipped,
            "files": len(self.files),
        }


def measure(archive: Path, owner_of: Callable[[str], str]) -> dict[str, list[FileSize]]:
    """Each package's files, largest first, with their share of the zip's own headers."""
    files = defaultdict(list)
    with zipfile.ZipFile(archive) as opened:
        for member in opened.infolist():
            if not member.is_dir():
                zipped = member.compress_size + _headers(member.filename)
                size = FileSize(member.filename, zipped, member.file_size)
                files[owner_of(member.filename)].append(size)
    return {name: sorted(each, key=lambda file: -file.zipped) for name, each in files.items()}


def zipped_size(root: Path, name: str) -> int:
    """What a file would take in a zip."""
    return len(zlib.compress((root / name).read_bytes())) + _headers(name)


def _headers(name: str) -> int:
    return _HEADERS + 2 * len(name.encode())
