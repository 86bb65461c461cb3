"""Gets the wheels of a bundle: builds those that the plan builds, and downloads the rest."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from packaging.version import Version

from wheelforge.core.errors import WorkError
from wheelforge.core.events import Event, Notice, Reporter
from wheelforge.core.findings import Finding
from wheelforge.core.targets import Target
from wheelforge.execute.pipeline import run_plan
from wheelforge.execute.prerequisites import fetcher_for
from wheelforge.plan.packages import ResolvedPackage
from wheelforge.plan.plan import Plan
from wheelforge.plan.settings import BuildSettings
from wheelforge.resolve.metadata import local_requirements
from wheelforge.sources.downloads import fetch_listed
from wheelforge.store.store import Store

# Plans again, given the Requires-Dist of the wheels that were built.
Replan = Callable[[Mapping[Target, Mapping[tuple[str, Version], Sequence[str]]]], Plan]


@dataclass(frozen=True)
class BundledWheels:
    paths: dict[str, Path] = field(default_factory=dict)  # by package
    findings: list[Finding] = field(default_factory=list)  # native parts that a build lost


@dataclass(frozen=True)
class _BuiltWheel:
    path: Path
    version: Version
    requires: Sequence[str]
    lost: Sequence[Finding]


def gather_wheels(
    plan: Plan,
    settings: BuildSettings,
    store: Store,
    reporter: Reporter,
    replan: Replan | None,
) -> tuple[Plan, dict[Target, BundledWheels]]:
    """The plan that holds in the end, and each target's wheels by package.

    A built wheel may require less, or more, than the plan could know. Each package is a reason to
    plan again only once, so sources that change meanwhile cannot keep this going.
    """
    built: dict[tuple[Target, str], _BuiltWheel] = {}
    surprised: set[tuple[Target, str]] = set()
    while True:
        plan.refuse_unavailable()
        if not _is_all_built(plan, built):
            built |= _build(plan, settings, store, reporter)
        surprises = {
            (target, package.name)
            for target, tree in plan.trees.items()
            for package in tree
            if not package.wheel and _differs(package, built[target, package.name])
        }
        if not replan or surprises <= surprised:
            break
        surprised |= surprises
        known: dict[Target, dict[tuple[str, Version], Sequence[str]]] = {}
        for (target, name), wheel in built.items():
            known.setdefault(target, {})[name, wheel.version] = wheel.requires
        plan = replan(known)

    fetcher = fetcher_for(plan, settings, store)
    wheels = {target: BundledWheels() for target in plan.trees}
    for target, tree in plan.trees.items():
        for package in tree:
            if package.wheel:
                path = fetch_listed(fetcher, package.wheel, reporter.about(target.label))[0]
            else:
                wheel = built[target, package.name]
                _refuse_unplanned(package.name, wheel, target, tree, plan.omitted)
                wheels[target].findings.extend(wheel.lost)
                path = wheel.path
            wheels[target].paths[package.name] = path
    return plan, wheels


def _is_all_built(plan: Plan, built: Mapping[tuple[Target, str], _BuiltWheel]) -> bool:
    """By version, not by key: a project that holds the command's log has a new key each time."""
    have = {(target, name, wheel.version) for (target, name), wheel in built.items()}
    wheels = (spec for spec in plan.specs if not spec.is_library)
    return all((spec.target, spec.name, Version(spec.version)) in have for spec in wheels)


def _build(
    plan: Plan, settings: BuildSettings, store: Store, reporter: Reporter
) -> dict[tuple[Target, str], _BuiltWheel]:
    def emit(event: Event) -> None:
        # A --keep is meant for the whole bundle, which says so itself if nothing matches.
        if not (isinstance(event, Notice) and event.text.startswith("[pattern-unused]")):
            reporter.emit(event)

    outcomes = run_plan(plan, settings, store, replace(reporter, emit=emit))
    if error := next((outcome.error for outcome in outcomes if outcome.error), None):
        raise error
    return {
        (each.spec.target, each.spec.name): _BuiltWheel(
            each.wheel,
            Version(each.spec.version),
            local_requirements(each.wheel, is_wheel=True) or [],
            [finding for finding in each.shortfall if finding.severity != "note"],
        )
        for each in outcomes
        if each.wheel
    }


def _differs(package: ResolvedPackage, wheel: _BuiltWheel) -> bool:
    return set(map(Requirement, package.declared or ())) != set(map(Requirement, wheel.requires))


def _refuse_unplanned(
    name: str,
    wheel: _BuiltWheel,
    target: Target,
    tree: Sequence[ResolvedPackage],
    omit: Collection[str],
) -> None:
    versions = {package.name: package.chosen.version for package in tree}
    omitted = set(map(canonicalize_name, omit))
    for requirement in map(Requirement, wheel.requires):
        needed = canonicalize_name(requirement.name)
        if needed in omitted or not (
            requirement.marker is None or requirement.marker.evaluate(target.markers)
        ):
            continue
        if needed not in versions or not requirement.specifier.contains(versions[needed], True):
            raise WorkError(
                f"The wheel of {name} requires {requirement}, which the plan does not hold.",
                f"Add that to the requirements and plan again, or pass --omit {needed}.",
            )
