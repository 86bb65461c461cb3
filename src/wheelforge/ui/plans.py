"""A plan, as a table and as JSON."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from wheelforge.core.sizes import format_size
from wheelforge.plan.plan import Plan
from wheelforge.plan.spec import BuildSpec
from wheelforge.plan.steps import Step
from wheelforge.ui.progress import format_duration
from wheelforge.ui.tables import print_line, print_table

if TYPE_CHECKING:
    pass

_HEADERS = ("package", "target", "origin", "action", "evidence", "for", "why")


def show_plan(plan: Plan, steps: list[Step]) -> None:
    print_table(_HEADERS, map(_row, steps))
    for line in dict.fromkeys(_remarks(plan, steps)):
        print_line(line)


def show_published(steps: list[Step]) -> None:
    """What a build had no need to make."""
    if steps:
        print_table(_HEADERS, map(_row, steps))


def repair_remarks(specs: Iterable[BuildSpec]) -> list[str]:
    said = (
        f"{spec.name} {spec.version} is repaired, not compiled: it is made from {wheel}."
        for spec in specs
        if (wheel := spec.repaired_wheel)
    )
    return list(dict.fromkeys(said))


def _row(step: Step) -> list[str]:
    described = step.as_json()
    return [
        f"{described['name']} {described['version']}",
        step.spec.target_label if step.spec else step.target.label,
        described["origin"],
        _action(step, described["origin"]),
        step.evidence.replace("-", " "),
        ", ".join(step.needed_by) or "the command",
        step.reason,
    ]


def _action(step: Step, origin: str) -> str:
    if origin == "unavailable":
        return "none"
    if not step.spec and step.package and step.package.wheel:
        size = step.package.wheel.size
        return f"use as published, {format_size(size)}" if size else "use as published"
    if step.spec and step.spec.repaired_wheel:
        return "reuse the repair" if step.cached else "repair"
    if step.cached:
        return "reuse"
    if not step.cpu_minutes:
        return "build"
    sureness = "about" if origin == "recipe" else "at a guess"
    return f"build, {sureness} {format_duration(step.cpu_minutes * 60)} of CPU"


def _remarks(plan: Plan, steps: list[Step]) -> Iterator[str]:
    yield from (f"{spec.name}: {note}" for spec in plan.specs for note in spec.body.notes)
    yield from repair_remarks(plan.specs)
    for step in (step for step in steps if step.lacks):
        options = " ".join(f"--with {step.name}:{feature}" for feature in step.lacks)
        yield f"{step.name} on {step.target.abi.name} lacks {', '.join(step.lacks)}: see {options}."
    if minutes := sum(step.cpu_minutes or 0 for step in steps if not step.cached):
        yield f"In all, about {format_duration(minutes * 60)} of CPU."
    if not plan.trees:
        yield "What these packages require at run time was not resolved; --deps does that."
