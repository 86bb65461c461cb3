"""Turns a plan into its saved form."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from wheelforge import __version__
from wheelforge.catalog.bundled import bundled
from wheelforge.catalog.lock import LockedCondaEnv
from wheelforge.catalog.toolchains import CondaEnv, OfficialPython
from wheelforge.core.targets import Target
from wheelforge.plan.indexes import PackageIndexes
from wheelforge.plan.packages import ResolvedPackage
from wheelforge.plan.plan import Plan
from wheelforge.plan.spec import BuildSpec, LocalPath, TargetPython
from wheelforge.request import saved
from wheelforge.system.snapshots import Snapshot
from wheelforge.system.urls import without_credentials


def saved_form(plan: Plan, requirements: Sequence[Path]) -> saved.SavedPlan:
    """`requirements` are the files in which the indexes' credentials can be found again."""
    writer = _Writer(plan)
    builds = [writer.build(spec) for spec in writer.specs]
    indexes = _public(plan.indexes)
    return saved.SavedPlan(
        format="wheelforge plan",
        schema=1,
        wheelforge=__version__,
        targets=[writer.target(target) for target in plan.targets],
        builds=builds,
        snapshots=[
            saved.SavedSnapshot(place=_place(each.path), files=each.files, checkout=each.checkout)
            for each in writer.snapshots
        ],
        indexes=indexes,
        credentials_in=list(map(_place, requirements)) if indexes != plan.indexes else [],
        omitted=list(plan.omitted),
        lock=plan.lock,
    )


class _Writer:
    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self.specs = plan.specs_with_interpreters
        self._numbers = {spec.key: number for number, spec in enumerate(self.specs)}
        self.snapshots: dict[Snapshot, int] = {}

    def build(self, spec: BuildSpec) -> saved.SavedBuild:
        recipe = None
        if files := spec.recipe_files:
            recipe = saved.SavedRecipe(
                snapshot=self._snapshot(files.snapshot),
                withheld=sorted(files.withheld),
                keeps_records=spec.keeps_records,
            )
        return saved.SavedBuild(
            key=spec.key,
            package=spec.package,
            version=spec.version,
            local_version=spec.local_version,
            target=self._plan.targets.index(spec.target),
            toolchain=spec.toolchain.identity,
            body=spec.body,
            features={
                name: _path(value) if isinstance(value, LocalPath) else value
                for name, value in spec.features.items()
            },
            lacks=spec.lacks,
            recipe=recipe,
            recipe_hash=spec.recipe_hash,
            checkout=self._snapshot(spec.checkout) if spec.checkout else None,
            sources={path: self._snapshot(each) for path, each in spec.sources.items()},
            python=self._python(spec.python) if spec.python else None,
            libraries=[self._numbers[each.key] for each in spec.libraries],
            wheels=[self._numbers[each.key] for each in spec.wheels],
            shares_libraries=spec.shares_libraries,
            tested_after=[self._numbers[key] for key in self._plan.after.get(spec.key, ())],
            on_demand=self._numbers[spec.key] >= len(self._plan.specs),
        )

    def target(self, target: Target) -> saved.SavedTarget:
        interpreter, tree = self._plan.interpreters.get(target), self._plan.trees.get(target)
        return saved.SavedTarget(
            abi=target.abi.name,
            python=target.python,
            api=target.api,
            toolchain=interpreter.toolchain.identity if interpreter else None,
            interpreter=self._python(interpreter.python) if interpreter else None,
            tree=None if tree is None else list(map(_package, tree)),
        )

    def _snapshot(self, snapshot: Snapshot) -> int:
        return self.snapshots.setdefault(snapshot, len(self.snapshots))

    def _python(self, python: TargetPython) -> saved.SavedPython:
        match python:
            case CondaEnv(platform, specs, pins):
                env = LockedCondaEnv(platform=platform, specs=list(specs), packages=dict(pins))
                return saved.SavedPython(conda=env)
            case OfficialPython():
                return saved.SavedPython(official=python)
            case LocalPath():
                return saved.SavedPython(prefix=_path(python))
        return saved.SavedPython(build=self._numbers[python.key])


def _package(package: ResolvedPackage) -> saved.SavedPackage:
    chosen = package.chosen
    return saved.SavedPackage(
        name=chosen.name,
        version=str(chosen.version),
        origin=chosen.origin,
        reason=chosen.reason,
        file=chosen.file and chosen.file._replace(url=without_credentials(chosen.file.url)),
        cpu_minutes=chosen.cpu_minutes,
        lacks=chosen.lacks,
        requires=list(package.requires),
        needed_by=list(package.needed_by),
        declared=None if package.declared is None else list(package.declared),
    )


def _public(indexes: PackageIndexes) -> PackageIndexes:
    return replace(
        indexes,
        index=indexes.index and without_credentials(indexes.index),
        extra_indexes=list(map(without_credentials, indexes.extra_indexes)),
        find_links=list(map(without_credentials, indexes.find_links)),
    )


def _path(local: LocalPath) -> saved.SavedPath:
    return saved.SavedPath(place=_place(local.path), digest=local.digest)


def _place(path: Path) -> saved.SavedPlace:
    path, relative = path.absolute(), None
    with contextlib.suppress(ValueError):  # on another drive
        relative = Path(os.path.relpath(path)).as_posix()
    name = path.name if path.parent == bundled("recipes") else None
    return saved.SavedPlace(path=str(path), relative=relative, bundled=name)
