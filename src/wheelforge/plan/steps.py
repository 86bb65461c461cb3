"""A plan as a list of what happens to each package, with what is known of it."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

from wheelforge.core.targets import Target
from wheelforge.plan.evidence import record_of
from wheelforge.plan.packages import RECIPE_SAYS, ResolvedPackage
from wheelforge.plan.plan import Plan
from wheelforge.plan.spec import BuildSpec

Evidence = Literal["verified", "untried", "known-to-fail", "unavailable"]


@dataclass(frozen=True)
class Step:
    """A build, a package of a resolved tree, or both."""

    target: Target
    spec: BuildSpec | None
    package: ResolvedPackage | None
    needed_by: list[str]
    cached: bool

    @property
    def name(self) -> str:
        return self.spec.name if self.spec else self.package.name if self.package else ""

    @property
    def reason(self) -> str:
        return self.known_failure or (self.package.chosen.reason if self.package else "")

    @property
    def cpu_minutes(self) -> float | None:
        if self.spec:
            return self.spec.body.build.cpu_minutes
        return self.package.chosen.cpu_minutes if self.package else None

    @property
    def known_failure(self) -> str | None:
        if self.spec:
            return self.spec.body.known_failure
        chosen = self.package and self.package.chosen
        return chosen.reason if chosen and chosen.reason.startswith(RECIPE_SAYS) else None

    @property
    def evidence(self) -> Evidence:
        if self.known_failure:
            return "known-to-fail"
        if self.spec:
            return "verified" if record_of(self.spec) else "untried"
        return "untried" if self.package and self.package.wheel else "unavailable"

    @property
    def lacks(self) -> tuple[str, ...]:
        """Features that its recipe offers, and that the chosen wheel does not have."""
        return self.spec.lacks if self.spec else self.package.chosen.lacks if self.package else ()

    def as_json(self) -> dict[str, Any]:
        found = self.spec.as_json() if self.spec else {}
        if self.package:
            chosen, target = self.package.chosen, self.target
            found = {
                "name": chosen.name,
                "version": str(chosen.version),
                "kind": "wheel",
                "abi": target.abi.name,
                "python": target.python,
                "api": target.api,
                "origin": chosen.origin,
                **found,
                "reason": chosen.reason,
                "requires": list(self.package.requires),
                "file": chosen.file and chosen.file.name,
                "sha256": chosen.file and chosen.file.sha256,
            }
        record = record_of(self.spec) if self.spec else None
        return {
            **found,
            "needed_by": self.needed_by,
            "cpu_minutes": self.cpu_minutes,
            "cached": self.cached,
            "evidence": self.evidence,
            "verified_with": record and {"toolchain": record.toolchain, "runner": record.runner},
            "known_failure": self.known_failure,
            "lacks": list(self.lacks),
        }


def steps_of(plan: Plan, is_cached: Callable[[BuildSpec], bool]) -> list[Step]:
    """In build order."""
    steps, listed = list[Step](), set[str]()
    resolved = {
        spec.key: package
        for target, tree in plan.trees.items()
        for package in tree
        if package.origin in ("recipe", "generic") and (spec := plan.spec_of(package.name, target))
    }

    def add(spec: BuildSpec) -> None:
        if spec.key not in listed:
            listed.add(spec.key)
            for dependency in spec.dependencies:
                add(dependency)
            package = resolved.get(spec.key)
            users = (s.name for s in plan.specs if any(d.key == spec.key for d in s.dependencies))
            needed_by = list(dict.fromkeys([*(package.needed_by if package else ()), *users]))
            steps.append(Step(spec.target, spec, package, needed_by, is_cached(spec)))

    for target, tree in plan.trees.items():
        for package in tree:
            spec = plan.spec_of(package.name, target)
            if spec and resolved.get(spec.key) is package:
                add(spec)
            else:
                steps.append(Step(target, None, package, [*package.needed_by], bool(package.wheel)))
    for spec in plan.specs:
        add(spec)
    return steps
