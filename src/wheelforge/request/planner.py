"""The one planner: from options to a plan, whatever is to be done with it."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace

from packaging.utils import parse_wheel_filename
from packaging.version import Version

from wheelforge.catalog.lock import read_lock
from wheelforge.catalog.recipes import Catalog
from wheelforge.core.errors import UnsupportedError
from wheelforge.core.events import Reporter
from wheelforge.core.targets import Target
from wheelforge.plan.graph import Choices, TargetPlanner, plan_builds
from wheelforge.plan.indexes import IndexFile
from wheelforge.plan.packages import ResolvedPackage
from wheelforge.plan.plan import Plan, PlannedPython
from wheelforge.plan.spec import BuildSpec
from wheelforge.request.chaquopy import with_chaquopy_pythons
from wheelforge.request.choices import installed_ndk, load_choices
from wheelforge.request.options import Options
from wheelforge.request.specs import read_specs
from wheelforge.request.tree import TreeResolver
from wheelforge.request.wanted import wanted_builds
from wheelforge.resolve.tags import Compatibility
from wheelforge.sources.fetcher import Fetcher
from wheelforge.store.store import Store
from wheelforge.system import http

Built = Mapping[Target, Mapping[tuple[str, Version], Sequence[str]]]


def make_plan(
    options: Options,
    store: Store,
    reporter: Reporter,
    *,
    built: Built | None = None,
    audit_all: bool = True,
) -> Plan:
    """`built` holds the true requirements of wheels that have been built.

    Without `audit_all`, a large published wheel is chosen by its metadata and not downloaded.
    """
    targets = options.targets()
    fetcher = Fetcher(
        store, http.Network(options.downloads_folder, options.offline), options.indexes
    )
    lock = read_lock(options.lock_file) if options.lock_file else None
    catalog = Catalog(options.catalog, store.snapshots, lock)
    named = read_specs(options, catalog, store)
    ndk = installed_ndk(options, targets, store)
    choices = load_choices(options, targets, catalog, ndk)
    if lock and options.lock_file:
        from wheelforge.request import locked

        choices = locked.locked_choices(lock, options.lock_file, targets, choices, ndk)
    choices = with_chaquopy_pythons(choices, targets, lock, fetcher, reporter)

    resolver = TreeResolver(
        options, named, catalog, choices, lock, fetcher, reporter, audit_all=audit_all
    )
    trees = resolver.resolve(targets, built or {})
    wanted = {target: wanted_builds(tree, target, resolver) for target, tree in trees.items()}
    specs = plan_builds(wanted, choices, catalog.get)
    for spec in specs:
        _refuse_misfit_repair(spec)
    if not resolver.is_whole:
        _refuse_unsupported(trees)
    plan = Plan(
        targets,
        specs,
        trees=trees if resolver.is_whole else {},
        indexes=resolver.fetcher.indexes,
        omitted=options.omitted,
        interpreters=dict(_interpreters(targets, choices, catalog)),
    )
    plan = replace(plan, after={key: keys for key, keys in _test_order(plan) if keys})
    return locked.hold_to_lock(plan, lock, fetcher, reporter) if lock else plan


def _refuse_unsupported(trees: Mapping[Target, Sequence[ResolvedPackage]]) -> None:
    for target, tree in trees.items():
        for package in (package for package in tree if package.origin == "unavailable"):
            raise UnsupportedError(
                f"Cannot build {package.name} {package.chosen.version} for {target.label}: "
                f"{package.chosen.reason.rstrip('.')}.",
                "Choose another ABI, Python, version or set of features.",
            )


def _refuse_misfit_repair(spec: BuildSpec) -> None:
    if not (name := spec.repaired_wheel):
        return
    is_that_release = parse_wheel_filename(name)[:2] == (spec.name, Version(spec.version))
    rank = Compatibility(spec.target).rank(IndexFile(name, spec.version, ""))
    if rank is None or not is_that_release:
        raise UnsupportedError(
            f"The recipe repairs {name}, which is not a wheel of {spec.label}.",
            "Name each wheel under a [[when]] block for its own version, ABI and Python.",
        )


def _interpreters(
    targets: Sequence[Target], choices: Choices, catalog: Catalog
) -> Iterator[tuple[Target, PlannedPython]]:
    for target in targets:
        planner = TargetPlanner(target, choices, catalog.get)
        with suppress(UnsupportedError):  # published wheels need none
            yield target, PlannedPython(planner.toolchain, planner.plan_python())


def _test_order(plan: Plan) -> Iterator[tuple[str, list[str]]]:
    """A wheel is tested with its requirements, so those that are built come first."""
    position = {spec.key: index for index, spec in enumerate(plan.specs)}
    for target, tree in plan.trees.items():
        below: dict[str, set[str]] = {}
        for package in tree:
            below[package.name] = set(package.requires).union(
                *(below.get(name, ()) for name in package.requires)
            )
            if not package.wheel and (spec := plan.spec_of(package.name, target)):
                needed = filter(None, (plan.spec_of(name, target) for name in below[package.name]))
                yield spec.key, [s.key for s in needed if position[s.key] < position[spec.key]]
