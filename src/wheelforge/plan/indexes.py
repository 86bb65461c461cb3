"""Where a plan's Python packages come from."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple


class IndexFile(NamedTuple):
    name: str
    version: str
    url: str
    sha256: str | None = None
    requires_python: str | None = None
    yanked: bool = False
    has_metadata: bool = False  # served beside it, as in PEP 658
    size: int | None = None

    @property
    def is_wheel(self) -> bool:
        return self.name.endswith(".whl")


@dataclass(frozen=True)
class Pin:
    file: str
    sha256: str


@dataclass(frozen=True)
class PackageIndexes:
    """What a request changes about the machine's settings. Its addresses may hold credentials."""

    index: str | None = None
    extra_indexes: Sequence[str] = ()
    find_links: Sequence[str] = ()
    no_index: bool = False
    only: Sequence[Pin] | None = None  # under a lock, all that an installer may be given

    def joined(self, other: PackageIndexes) -> PackageIndexes:
        """As in pip, a requirements file's main index wins, and its other places add up."""
        return PackageIndexes(
            other.index or self.index,
            [*self.extra_indexes, *other.extra_indexes],
            [*self.find_links, *other.find_links],
            self.no_index or other.no_index,
        )
