"""Chooses the wheels that a test installs beside its own: what it requires, for its target."""

from __future__ import annotations

import contextlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from packaging.markers import UndefinedComparison, UndefinedEnvironmentName
from packaging.requirements import InvalidRequirement, Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import parse_wheel_filename
from packaging.version import Version

from wheelforge.catalog.recipes import Catalog
from wheelforge.core.errors import InputError, PrerequisiteError
from wheelforge.core.events import Reporter
from wheelforge.core.targets import Target
from wheelforge.plan.indexes import IndexFile
from wheelforge.plan.packages import ResolvedPackage
from wheelforge.resolve.finder import CandidateFinder, ResolutionPolicy
from wheelforge.resolve.lines import direct_file
from wheelforge.resolve.metadata import local_requirements
from wheelforge.resolve.needs import Need
from wheelforge.resolve.published import Published, Releases
from wheelforge.resolve.solver import resolve
from wheelforge.resolve.tags import Compatibility
from wheelforge.runners.roots import NoRunnerError
from wheelforge.sources.downloads import fetch_listed
from wheelforge.sources.fetcher import Fetcher


@dataclass(frozen=True)
class ChosenWheels:
    wheels: Sequence[Path]
    missing: Sequence[str]  # the names of those that have no wheel for the target


class DependencyFinder:
    """Wheels that were built or named come first, then those in `folder`, then the indexes'."""

    def __init__(
        self,
        target: Target,
        fetcher: Fetcher,
        reporter: Reporter,
        *,
        given: Sequence[Path] = (),
        folder: Path | None = None,
        pins: Mapping[str, Version] | None = None,
    ) -> None:
        self._target, self._fetcher, self._reporter = target, fetcher, reporter
        self._given = {_name(wheel): wheel for wheel in given}
        self._folder = list(wheels_in(folder, target)) if folder else []
        self._pins = pins or {}
        self._published = _PinnedOrPublished(fetcher, reporter)

    def find(self, wheels: Sequence[Path], requirements: Sequence[str]) -> ChosenWheels:
        """All that `wheels` require, and `requirements` too, but not `wheels` themselves."""
        local = {_name(wheel): wheel for wheel in wheels}
        pending = [*(Need(name) for name in local), *self._needs(requirements, "the test")]
        seen: set[Need] = set()
        remote: list[Need] = []
        tree: list[ResolvedPackage] = []
        missing: list[str] = []
        while pending:
            need = pending.pop(0)
            if need not in seen:
                seen.add(need)
                if wheel := local.get(need.name) or self._local(need):
                    local[need.name] = wheel
                    declared = local_requirements(wheel, is_wheel=True) or []
                    pending += self._needs(declared, wheel.name, need.extras)
                else:
                    remote.append(need)
            if remote and not pending:  # a published wheel may in turn require a local one
                tree, missing = self._resolve(remote, [*local, *self._given])
                later = (n for p in tree for n in self._needs(p.declared or (), p.name))
                pending = [n for n in later if n not in seen and self._local(n)]
        files = [package.wheel for package in tree if package.wheel]
        fetched = [self._fetch(file) for file in files]
        missing += [package.name for package in tree if not package.wheel]
        return ChosenWheels([*fetched, *(w for w in local.values() if w not in wheels)], missing)

    def _local(self, need: Need) -> Path | None:
        if need.name in self._given:
            return self._given[need.name]
        fitting = (
            wheel
            for wheel in self._folder
            if _name(wheel) == need.name
            for version in [parse_wheel_filename(wheel.name)[1]]
            if need.specifier.contains(version, prereleases=True)
            and version.public == self._pins.get(need.name, version).public
        )
        return next(fitting, None)

    def _needs(self, texts: Iterable[str], source: str, extras: Iterable[str] = ()) -> list[Need]:
        needs, environments = [], [{**self._target.markers, "extra": e} for e in ("", *extras)]
        for text in texts:
            try:
                wanted = Requirement(text)
                if wanted.marker and not any(map(wanted.marker.evaluate, environments)):
                    continue
            except (InvalidRequirement, UndefinedComparison, UndefinedEnvironmentName):
                if "extra" in text.partition(";")[2] and not extras:
                    continue
                raise InputError(
                    f"{source} requires '{text}', which is not a valid requirement.",
                    "Write it like name>=1.2, as pip reads it.",
                ) from None
            need = Need.of(wanted)
            file = direct_file(wanted.url, need.name, source)[1] if wanted.url else None
            needs.append(replace(need, file=file))
        return needs

    def _resolve(
        self, needs: Sequence[Need], omit: Sequence[str]
    ) -> tuple[list[ResolvedPackage], list[str]]:
        policy = ResolutionPolicy(Catalog(), only_binary=[":all:"], omit=omit)
        finder = CandidateFinder(self._target, policy, self._published)
        limits = [Need(name, SpecifierSet(f"=={pin}")) for name, pin in self._pins.items()]
        try:
            missing = [n.name for n in needs if not next(finder.candidates(n.name, [n]), None)]
            found = [need for need in needs if need.name not in missing]
            return resolve(found, limits, finder, self._reporter), missing
        except (InputError, PrerequisiteError) as error:
            message = f"its requirements cannot be installed. {error.message.rstrip('.')}"
            raise NoRunnerError(message, error.remedy, detail=error.detail) from error

    def _fetch(self, file: IndexFile) -> Path:
        return fetch_listed(self._fetcher, file, self._reporter)[0]


class _PinnedOrPublished(Published):
    """Under a lock file, only the files that it pins exist."""

    def releases(self, name: str, direct: Sequence[IndexFile] = ()) -> Releases:
        if (pins := self._fetcher.indexes.only) is None:
            return super().releases(name, direct)
        wheels = (
            (pin, parse_wheel_filename(pin.file)) for pin in pins if pin.file.endswith(".whl")
        )
        files = [IndexFile(p.file, str(of[1]), "", p.sha256) for p, of in wheels if of[0] == name]
        return super().releases(name, files) if files else {}


def wheels_in(folder: Path, target: Target) -> Iterator[Path]:
    """Those that the target can install: the newest first, and of those the best suited."""
    compatibility, ranked = Compatibility(target), []
    for wheel in folder.glob("*.whl"):
        with contextlib.suppress(ValueError):
            version = parse_wheel_filename(wheel.name)[1]
            if (rank := compatibility.rank(IndexFile(wheel.name, str(version), ""))) is not None:
                ranked.append((Version(version.public), not version.local, -rank, wheel))
    return (wheel for *_, wheel in sorted(ranked, reverse=True))


def no_wheels_error(missing: Sequence[str], target: Target) -> NoRunnerError:
    names = " ".join(dict.fromkeys(missing))
    return NoRunnerError(
        f"no index has all that it needs on {target.label} ({names.replace(' ', ', ')})",
        f"Build the missing packages into the same folder: wheelforge build {names} --abi "
        f"{target.abi.name} --python {target.python}",
    )


def _name(wheel: Path) -> str:
    return parse_wheel_filename(wheel.name)[0]
