"""What the three formats have in common, and which of their packages one target gets."""

from __future__ import annotations

from collections import defaultdict, deque
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from packaging.markers import Marker
from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name
from packaging.version import Version

from wheelforge.core.errors import InputError
from wheelforge.core.targets import Target
from wheelforge.plan.indexes import IndexFile
from wheelforge.resolve.needs import Line, marker_holds
from wheelforge.resolve.tags import allows_python


@dataclass(frozen=True, eq=False)
class LockedPackage:
    name: str
    version: Version | None
    line: Line | None  # how to get it; None for the app itself, of which only the needs count
    requires: Sequence[Requirement] | None = None  # None if the format does not say
    marker: Marker | None = None
    files: Sequence[IndexFile] = ()  # where the lock found them
    index: str = ""


@dataclass(frozen=True)
class LockedTree:
    roots: Sequence[Requirement]  # names and extras alone
    packages: dict[LockedPackage, list[Requirement] | None]  # each with what it needs


@dataclass(frozen=True)
class AppLock:
    path: Path
    packages: Sequence[LockedPackage]
    roots: Sequence[Requirement] | None = None  # None: every package whose marker holds
    extras: frozenset[str] = frozenset()
    groups: frozenset[str] = frozenset()
    requires_python: Sequence[SpecifierSet] = ()  # any of them, if there are any
    environments: Sequence[Marker] = ()  # likewise

    def select(self, target: Target) -> LockedTree:
        self._refuse_other_targets(target)
        wanted = self.roots
        if wanted is None:
            wanted = [Requirement(p.name) for p in self.packages if self._holds(p.marker, target)]
        roots = self._edges(wanted, self.extras, target)
        extras: dict[LockedPackage, frozenset[str]] = {}
        found: dict[LockedPackage, list[Requirement] | None] = {}
        waiting = deque(roots)
        while waiting:
            edge, package = waiting.popleft()
            asked = frozenset(map(canonicalize_name, edge.extras))
            if not package or (package in extras and asked <= extras[package]):
                continue
            extras[package] = extras.get(package, frozenset()) | asked
            edges = self._edges(package.requires or (), extras[package], target)
            found[package] = None if package.requires is None else [each for each, _ in edges]
            waiting += edges
        if missing := sorted({edge.name for edge, package in roots if not package}):
            raise InputError(
                f"{self.path} lacks {', '.join(missing)}, which the project requires.",
                "It is out of date: lock again with the tool that wrote it.",
            )
        return LockedTree([edge for edge, _ in roots], found)

    def _edges(
        self, requires: Iterable[Requirement], extras: frozenset[str], target: Target
    ) -> list[tuple[Requirement, LockedPackage | None]]:
        """Those that apply, each with its package, or with None if the lock has no such name."""
        edges: list[tuple[Requirement, LockedPackage | None]] = []
        waiting, passed = deque((each, extras) for each in requires), set()
        while waiting:
            edge, asked = waiting.popleft()
            if not self._holds(edge.marker, target, asked):
                continue
            package = self._package(edge, target)
            if package and not package.line:
                if (through := (package, frozenset(edge.extras))) not in passed:
                    passed.add(through)
                    waiting += ((each, through[1]) for each in package.requires or ())
            elif package or canonicalize_name(edge.name) not in self._by_name:
                edges.append((Requirement(f"{edge.name}[{','.join(edge.extras)}]"), package))
        return edges

    def _package(self, edge: Requirement, target: Target) -> LockedPackage | None:
        named = self._by_name.get(canonicalize_name(edge.name), ())
        here = [package for package in named if self._holds(package.marker, target)]
        if self.roots is None and len(here) > 1:
            raise InputError(
                f"{self.path} has more than one {edge.name} for {target.label}.",
                "Lock again with the tool that wrote it.",
            )
        # A lock may override what a package asks for, so its only release serves in any case.
        fitting = [p for p in here if p.version and edge.specifier.contains(p.version, True)]
        return max(fitting or here, key=lambda each: each.version or Version("0"), default=None)

    @cached_property
    def _by_name(self) -> dict[str, list[LockedPackage]]:
        found = defaultdict(list)
        for package in self.packages:
            found[package.name].append(package)
        return dict(found)

    def _holds(
        self, marker: Marker | None, target: Target, extras: frozenset[str] | None = None
    ) -> bool:
        chosen = {"extras": self.extras, "dependency_groups": self.groups}
        asked = self.extras if extras is None else extras
        return marker_holds(marker, target, str(self.path), asked, chosen)

    def _refuse_other_targets(self, target: Target) -> None:
        pythons = self.requires_python
        if pythons and not any(allows_python(each, target.python) for each in pythons):
            raise InputError(
                f"{self.path} is for Python {' or '.join(map(str, pythons))}, not {target.python}.",
                "Choose another --python, or widen requires-python and lock again.",
            )
        if self.environments and not any(self._holds(m, target) for m in self.environments):
            raise InputError(
                f"{self.path} was not made for {target.label}.",
                f"Add sys_platform == '{target.sys_platform}' to its environments and lock "
                "again, or name the project's pyproject.toml.",
                detail="\n".join(map(str, self.environments)),
            )
