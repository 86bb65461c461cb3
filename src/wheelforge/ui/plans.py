"""A plan, as a table and as JSON."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from wheelforge.core.sizes import format_size
from wheelforge.core.targets import Target
from wheelforge.plan.plan import Plan
from wheelforge.plan.spec import BuildSpec
from wheelforge.ui.progress import format_duration
from wheelforge.ui.tables import print_line, print_table

if TYPE_CHECKING:
    from wheelforge.plan.packages import ResolvedPackage

_HEADERS = ("package", "target", "origin", "action", "for", "why")


@dataclass(frozen=True)
class Step:
    """A build, a package of a resolved tree, or both."""

    target: Target
    spec: BuildSpec | None
    package: ResolvedPackage | None
    needed_by: list[str]
    cached: bool

    @property
    def cpu_minutes(self) -> float | None:
        if self.spec:
            return self.spec.body.build.cpu_minutes
        return self.package.chosen.cpu_minutes if self.package else None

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
        extra = {"needed_by": self.needed_by, "cpu_minutes": self.cpu_minutes}
        return {**found, **extra, "cached": self.cached}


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


def show_plan(plan: Plan, steps: list[Step]) -> None:
    print_table(_HEADERS, map(_row, steps))
    for line in dict.fromkeys(_remarks(plan, steps)):
        print_line(line)


def show_published(steps: list[Step]) -> None:
    """What a build had no need to make."""
    if steps:
        print_table(_HEADERS, map(_row, steps))


def _row(step: Step) -> list[str]:
    described = step.as_json()
    return [
        f"{described['name']} {described['version']}",
        step.spec.target_label if step.spec else step.target.label,
        described["origin"],
        _action(step, described["origin"]),
        ", ".join(step.needed_by) or "the command",
        described.get("reason", ""),
    ]


def _action(step: Step, origin: str) -> str:
    if origin == "unavailable":
        return "none"
    if not step.spec and step.package and step.package.wheel:
        size = step.package.wheel.size
        return f"use as published, {format_size(size)}" if size else "use as published"
    if step.cached:
        return "reuse"
    if not step.cpu_minutes:
        return "build"
    sureness = "about" if origin == "recipe" else "at a guess"
    return f"build, {sureness} {format_duration(step.cpu_minutes * 60)} of CPU"


def _remarks(plan: Plan, steps: list[Step]) -> Iterator[str]:
    yield from (f"{spec.name}: {note}" for spec in plan.specs for note in spec.body.notes)
    if minutes := sum(step.cpu_minutes or 0 for step in steps if not step.cached):
        yield f"In all, about {format_duration(minutes * 60)} of CPU."
    if not plan.trees:
        yield "What these packages require at run time was not resolved; --deps does that."
