"""What is asked for."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from packaging.markers import Marker, UndefinedComparison, UndefinedEnvironmentName
from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name
from packaging.version import Version

from wheelforge.core.errors import InputError
from wheelforge.core.targets import Target
from wheelforge.plan.indexes import IndexFile


@dataclass(frozen=True)
class Line:
    """A requirement as the user wrote it: by name, by address, or as a local path."""

    where: str  # "requirements.txt:3", or "" on the command line
    requirement: Requirement | None = None
    path: Path | None = None
    extras: frozenset[str] = frozenset()  # of the path
    marker: str = ""
    hashes: frozenset[str] = frozenset()
    system: str = ""  # the only one that it is for; no marker tells Android before Python 3.13
    checksum: str | None = None  # from its address or a lock: checked, without asking for more
    refusal: InputError | None = None  # what is wrong with it, on a target where its marker holds


@dataclass(frozen=True)
class Need:
    name: str
    specifier: SpecifierSet = field(default_factory=SpecifierSet)
    extras: frozenset[str] = frozenset()
    where: str = ""
    hashes: frozenset[str] = frozenset()
    from_source: bool = False  # a published native wheel will not do, if it can be built
    file: IndexFile | None = None  # named by path or address: no other will do

    @classmethod
    def of(cls, requirement: Requirement, where: str = "") -> Need:
        extras = frozenset(map(canonicalize_name, requirement.extras))
        return cls(canonicalize_name(requirement.name), requirement.specifier, extras, where)

    def __str__(self) -> str:
        return f"{self.name}{self.specifier}"


@dataclass(frozen=True)
class LockedRelease:
    """What an app's lock file has settled about a package, for one target."""

    version: Version
    requires: Sequence[str] | None = None  # on this target; None if the file does not say
    refusal: str = ""  # why its source cannot be used


def is_exact(specifier: SpecifierSet) -> bool:
    return any(each.operator in ("==", "===") and "*" not in each.version for each in specifier)


def marker_holds(
    marker: Marker | None,
    target: Target,
    where: str,
    extras: Collection[str] = (),
    more: Mapping[str, frozenset[str]] | None = None,
) -> bool:
    if marker is None:
        return True
    environment: dict[str, str | frozenset[str]] = {**target.markers, **(more or {})}
    try:
        return any(marker.evaluate({**environment, "extra": each}) for each in extras or [""])
    except (UndefinedComparison, UndefinedEnvironmentName, KeyError):
        message = f"{where}: the marker '{marker}' cannot be evaluated."
        raise InputError(message, "Compare a variable of PEP 508 with a string.") from None
