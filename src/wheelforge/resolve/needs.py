"""What is asked for."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path

from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name


@dataclass(frozen=True)
class Line:
    """A requirement as the user wrote it: by name, by address, or as a local path."""

    where: str  # "requirements.txt:3", or "" on the command line
    requirement: Requirement | None = None
    path: Path | None = None
    extras: frozenset[str] = frozenset()  # of the path
    marker: str = ""  # of the path
    hashes: frozenset[str] = frozenset()


@dataclass(frozen=True)
class Need:
    name: str
    specifier: SpecifierSet = field(default_factory=SpecifierSet)
    extras: frozenset[str] = frozenset()
    where: str = ""
    hashes: frozenset[str] = frozenset()
    from_source: bool = False  # a published native wheel will not do, if it can be built

    @classmethod
    def of(cls, requirement: Requirement, where: str = "") -> Need:
        extras = frozenset(map(canonicalize_name, requirement.extras))
        return cls(canonicalize_name(requirement.name), requirement.specifier, extras, where)

    def __str__(self) -> str:
        return f"{self.name}{self.specifier}"


def is_exact(specifier: SpecifierSet) -> bool:
    return any(each.operator in ("==", "===") and "*" not in each.version for each in specifier)
