"""Turns a saved plan back into a plan, with this machine's copies of the files that it names."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

from packaging.version import Version

from wheelforge.catalog.bundled import bundled
from wheelforge.catalog.folder import RecipeFolder
from wheelforge.catalog.own_code import hash_own_code
from wheelforge.catalog.toolchains import CondaEnv, Toolchain, load_toolchain
from wheelforge.catalog.verified import read_records
from wheelforge.core.errors import InputError
from wheelforge.core.targets import DEFAULT_API, Target, make_target
from wheelforge.plan.indexes import PackageIndexes
from wheelforge.plan.packages import Candidate, ResolvedPackage
from wheelforge.plan.plan import Plan, PlannedPython
from wheelforge.plan.spec import BuildSpec, LocalPath, TargetPython
from wheelforge.plan.toolchains import build_toolchain, target_toolchain
from wheelforge.request import saved
from wheelforge.request.choices import local_path, python_prefix
from wheelforge.request.locked import with_locked_tools
from wheelforge.resolve.requirements import read_requirements
from wheelforge.system.snapshots import Snapshot, first_change, snapshot_sources
from wheelforge.system.urls import without_credentials


def plan_from(
    document: saved.SavedPlan, given: PackageIndexes, objects: Path, *, as_they_are: bool = False
) -> Plan:
    """Asks no index. `given` may hold the credentials of the plan's indexes.

    Local sources that have changed are refused, unless they are to be taken `as_they_are`.
    """
    try:
        return _Reader(document, objects, as_they_are).plan(_with_credentials(document, given))
    except LookupError:
        raise InputError("The plan refers to a part that it lacks.", saved.REPLAN_REMEDY) from None


class _Reader:
    def __init__(self, document: saved.SavedPlan, objects: Path, as_they_are: bool) -> None:
        self._document, self._own_code = document, hash_own_code()
        self._targets = [
            make_target(each.abi, each.python, each.api or DEFAULT_API) for each in document.targets
        ]
        recipes = {build.recipe.snapshot for build in document.builds if build.recipe}
        self._snapshots = [
            _snapshot(each, objects, as_they_are and number not in recipes)
            for number, each in enumerate(document.snapshots)
        ]
        self._specs: list[BuildSpec] = []
        for build in document.builds:
            self._specs.append(self._spec(build))

    def plan(self, indexes: PackageIndexes) -> Plan:
        builds = list(zip(self._specs, self._document.builds, strict=True))
        targets = list(zip(self._targets, self._document.targets, strict=True))
        return Plan(
            self._targets,
            [spec for spec, build in builds if not build.on_demand],
            after={
                spec.key: [self._specs[number].key for number in build.tested_after]
                for spec, build in builds
                if build.tested_after
            },
            trees={t: list(map(_package, it.tree)) for t, it in targets if it.tree is not None},
            indexes=indexes,
            omitted=self._document.omitted,
            lock=self._document.lock,
            interpreters={
                target: PlannedPython(
                    target_toolchain(self._toolchain(target), target, each.toolchain or ""),
                    self._python(each.interpreter, target),
                )
                for target, each in targets
                if each.interpreter
            },
        )

    def _toolchain(self, target: Target) -> Toolchain:
        toolchain, lock = load_toolchain(target.os), self._document.lock
        return with_locked_tools(toolchain, lock) if lock else toolchain

    def _spec(self, build: saved.SavedBuild) -> BuildSpec:
        target, recipe, files = self._targets[build.target], build.recipe, None
        toolchain = self._toolchain(target)
        if recipe:
            files = RecipeFolder(self._snapshots[recipe.snapshot], frozenset(recipe.withheld))
        return BuildSpec(
            package=build.package,
            version=build.version,
            local_version=build.local_version,
            target=target,
            body=build.body,
            features={
                name: _local(value, local_path) if isinstance(value, saved.SavedPath) else value
                for name, value in build.features.items()
            },
            lacks=build.lacks,
            checkout=None if build.checkout is None else self._snapshots[build.checkout],
            toolchain=build_toolchain(
                toolchain, target, build.toolchain, build.package, build.body
            ),
            tools=toolchain.tools_for(build.body, target.abi.name),
            python=self._python(build.python, target) if build.python else None,
            libraries=tuple(self._specs[number] for number in build.libraries),
            wheels=tuple(self._specs[number] for number in build.wheels),
            recipe_files=files,
            recipe_hash=build.recipe_hash,
            sources={path: self._snapshots[number] for path, number in build.sources.items()},
            records=read_records(files.snapshot.path) if files else (),
            own_code=self._own_code,
            keeps_records=bool(recipe and recipe.keeps_records),
            shares_libraries=build.shares_libraries,
        )

    def _python(self, python: saved.SavedPython, target: Target) -> TargetPython:
        if env := python.conda:
            planned = CondaEnv(env.platform, tuple(env.specs), tuple(env.packages.items()))
            return (
                planned
                if env.packages
                else self._toolchain(target).conda_env(env.specs, env.platform)
            )
        if python.prefix:
            return _local(python.prefix, lambda path: python_prefix(path, [target]))
        if python.official:
            return python.official
        if python.build is None:
            raise LookupError
        return self._specs[python.build]


def _package(each: saved.SavedPackage) -> ResolvedPackage:
    chosen = Candidate(each.name, Version(each.version), each.origin, each.reason, each.file)
    chosen = replace(chosen, cpu_minutes=each.cpu_minutes, lacks=each.lacks)
    return ResolvedPackage(chosen, each.requires, each.needed_by, each.declared)


def _places(place: saved.SavedPlace) -> Iterator[Path]:
    """Beside this command first, as in another clone of the project; then where it was."""
    ways = [place.bundled and bundled("recipes") / place.bundled, place.relative, place.path]
    return (path for way in ways if way and (path := Path(way).resolve()).exists())


def _snapshot(each: saved.SavedSnapshot, objects: Path, as_it_is: bool) -> Snapshot:
    changed = None
    for path in _places(each.place):
        snapshot = Snapshot(path, each.files, each.checkout)
        if not (change := first_change(snapshot, objects)):
            return snapshot
        if as_it_is:
            return snapshot_sources(path, objects)
        changed = changed or change
    raise _not_as_planned(each.place, changed)


def _local(each: saved.SavedPath, read: Callable[[Path], LocalPath]) -> LocalPath:
    found = [read(path) for path in _places(each.place)]
    if same := next((local for local in found if local.digest == each.digest), None):
        return same
    raise _not_as_planned(each.place, found[0].path if found else None)


def _not_as_planned(place: saved.SavedPlace, changed: Path | None) -> InputError:
    if changed:
        return InputError(f"{changed} has changed since the plan was saved.", saved.REPLAN_REMEDY)
    return InputError(
        f"The plan needs {place.relative or place.path}, which is not here.",
        "Run the command in the folder in which the plan was saved, or in a copy of it.",
    )


def _with_credentials(document: saved.SavedPlan, given: PackageIndexes) -> PackageIndexes:
    files = [path for place in document.credentials_in if (path := next(_places(place), None))]
    known, planned = given.joined(read_requirements(files).indexes), document.indexes
    addresses = filter(None, (known.index, *known.extra_indexes, *known.find_links))
    private = {without_credentials(address): address for address in addresses}
    return replace(
        planned,
        index=planned.index and private.get(planned.index, planned.index),
        extra_indexes=[private.get(each, each) for each in planned.extra_indexes],
        find_links=[private.get(each, each) for each in planned.find_links],
    )
