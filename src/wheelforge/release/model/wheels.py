"""Gets a runtime's wheels for a target: those that the user names, or as a bundle would."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Protocol

from packaging.utils import canonicalize_name
from packaging.version import Version

from wheelforge.core.errors import InputError
from wheelforge.core.events import Reporter
from wheelforge.core.targets import Target
from wheelforge.execute.dependencies import DependencyFinder, no_wheels_error, wheels_in
from wheelforge.formats.wheel import WheelFile
from wheelforge.formats.wheel_name import WheelName
from wheelforge.release.bundle.wheels import gather_wheels
from wheelforge.release.model.runtime import ModelRuntime
from wheelforge.request.options import Options
from wheelforge.request.planner import make_plan
from wheelforge.sources.fetcher import Fetcher


class RuntimeWheels(Protocol):
    """The version is known at once, so that a bad model is refused before anything is compiled."""

    version: str

    def gather(self) -> dict[str, Path]:
        """The runtime's wheel and those that it requires, by package."""


class PlannedWheels:
    def __init__(
        self, runtime: ModelRuntime, options: Options, work: Path, fetcher: Fetcher, about: Reporter
    ) -> None:
        # A package that is named is always built. One in a requirements file need not be.
        listing = work / "runtime.txt"
        lines = [f"{runtime.name}{runtime.specifier}", *runtime.scripts.target_requires]
        listing.write_text("\n".join(lines), encoding="utf-8")
        self._options = replace(options, specs=(), requirements=[listing], omit=(), drop=())
        self._store, self._reporter = fetcher.store, about
        self._plan = make_plan(self._options, self._store, about)
        self._plan.refuse_unavailable()
        (tree,) = self._plan.trees.values()
        self.version = next(it.chosen.version.public for it in tree if it.name == runtime.name)

    def gather(self) -> dict[str, Path]:
        options, store, reporter = self._options, self._store, self._reporter
        _, wheels = gather_wheels(
            self._plan,
            options.settings,
            store,
            reporter,
            lambda built: make_plan(options, store, reporter, built=built),
        )
        return next(iter(wheels.values())).paths


class GivenWheels:
    def __init__(
        self,
        runtime: ModelRuntime,
        paths: Sequence[Path],
        target: Target,
        fetcher: Fetcher,
        about: Reporter,
    ) -> None:
        self._target, self._requires = target, runtime.scripts.target_requires
        # A file that is named comes before a folder's, and a folder lists its best first.
        fitting = [w for path in sorted(paths, key=Path.is_dir) for w in _fitting(path, target)]
        runtimes = (
            wheel
            for wheel in fitting
            if _package(wheel) == runtime.name and runtime.specifier.contains(_version(wheel), True)
        )
        if not (wheel := next(runtimes, None)):
            raise InputError(
                f"--wheel gives no wheel of {runtime.name}{runtime.specifier} for {target.label}.",
                "Check --abi, --python and --api, or leave --wheel out to have one chosen.",
            )
        self._wheel, self.version = wheel, _version(wheel).public
        # The finder chooses among those beside the runtime itself, by what is required.
        given = [each for each in fitting[::-1] if each in paths or each.parent != wheel.parent]
        self._finder = DependencyFinder(target, fetcher, about, given=given, folder=wheel.parent)

    def gather(self) -> dict[str, Path]:
        found = self._finder.find([self._wheel], self._requires)
        if found.missing:
            raise no_wheels_error(found.missing, self._target)
        return {_package(wheel): wheel for wheel in (self._wheel, *found.wheels)}


def _fitting(path: Path, target: Target) -> list[Path]:
    if path.is_dir():
        return list(wheels_in(path, target))
    with WheelFile(path):  # refuses what is not a wheel
        return [wheel for wheel in wheels_in(path.parent, target) if wheel.name == path.name]


def _package(wheel: Path) -> str:
    return canonicalize_name(WheelName.parse(wheel.name).distribution)


def _version(wheel: Path) -> Version:
    return Version(WheelName.parse(wheel.name).version)
