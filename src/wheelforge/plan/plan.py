"""Everything that was decided about a request. Nothing after it resolves again."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from wheelforge.catalog.lock import Lock
from wheelforge.core.errors import InputError
from wheelforge.core.targets import Target
from wheelforge.plan.indexes import PackageIndexes
from wheelforge.plan.packages import ResolvedPackage
from wheelforge.plan.spec import BuildSpec, TargetPython, ToolchainSpec


@dataclass(frozen=True)
class PlannedPython:
    """The Python that a target's packages run on. It is built only if something needs it."""

    toolchain: ToolchainSpec
    python: TargetPython


@dataclass(frozen=True)
class Plan:
    targets: Sequence[Target]
    specs: Sequence[BuildSpec]  # in build order
    after: Mapping[str, Sequence[str]] = field(default_factory=dict)  # keys that a test waits for
    trees: Mapping[Target, Sequence[ResolvedPackage]] = field(default_factory=dict)  # if resolved
    indexes: PackageIndexes = field(default_factory=PackageIndexes)
    omitted: Sequence[str] = ()  # requirements that the trees leave out on purpose
    lock: Lock | None = field(default=None, repr=False)  # pins its tools and build requirements
    interpreters: Mapping[Target, PlannedPython] = field(default_factory=dict)

    @property
    def specs_with_interpreters(self) -> list[BuildSpec]:
        """The builds, then those of the Pythons that none of them needs."""
        found = {spec.key: spec for spec in self.specs}
        for python in (each.python for each in self.interpreters.values()):
            for spec in (*python.all_libraries, python) if isinstance(python, BuildSpec) else ():
                found.setdefault(spec.key, spec)
        return list(found.values())

    def spec_of(self, name: str, target: Target) -> BuildSpec | None:
        wheels = (spec for spec in self.specs if not spec.is_library)
        return next((spec for spec in wheels if (spec.name, spec.target) == (name, target)), None)

    def refuse_unavailable(self) -> None:
        missing = [
            f"{package.name} on {target.label}, for {', '.join(package.needed_by)}: "
            f"{package.chosen.reason}"
            for target, tree in self.trees.items()
            for package in tree
            if package.origin == "unavailable"
        ]
        if missing:
            raise InputError(
                "Some required packages can be neither downloaded nor built.",
                "Write a recipe (`wheelforge new`), add an index that has a wheel, or leave out "
                "what the app never imports with --omit NAME.",
                detail="\n".join(missing),
            )
