"""Plans whole dependency trees: resolves each target's, then plans what must be built."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace

from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name

from wheelforge.catalog.lock import Lock
from wheelforge.catalog.recipes import Catalog
from wheelforge.core.errors import InputError, PrerequisiteError, UnsupportedError, suggest
from wheelforge.core.events import Reporter
from wheelforge.core.targets import Target
from wheelforge.plan.graph import Choices, TargetPlanner, Wanted, plan_builds
from wheelforge.plan.packages import ResolvedPackage
from wheelforge.plan.plan import Plan, PlannedPython
from wheelforge.request.options import Options
from wheelforge.request.planner import Built, Named, text_has_extras
from wheelforge.request.projects import recipe_from_sdist
from wheelforge.request.roots import Root, Roots, applying, refuse_unhashed
from wheelforge.resolve.finder import CandidateFinder, ResolutionPolicy
from wheelforge.resolve.needs import Need
from wheelforge.resolve.published import Published
from wheelforge.resolve.requirements import read_requirements, split_extras
from wheelforge.resolve.solver import resolve
from wheelforge.sources.fetcher import Fetcher
from wheelforge.system import http

_QUICK_DOWNLOAD = 5_000_000


class TreePlanner:
    def __init__(
        self,
        options: Options,
        catalog: Catalog,
        choices: Choices,
        lock: Lock | None,
        fetcher: Fetcher,
        reporter: Reporter,
    ) -> None:
        self._options, self._catalog, self._choices = options, catalog, choices
        self._store, self._reporter = fetcher.store, reporter
        self._files = read_requirements(options.requirements)
        self._fetcher = replace(fetcher, indexes=self._files.indexes)
        self._published = Published(self._fetcher, reporter, lock)
        self._named: dict[str, Wanted] = {}
        self._roots = Roots(catalog, fetcher.store)
        self._published.direct = self._roots.direct

    def plan(self, named: Mapping[str, Named], built: Built, *, sketch: bool) -> Plan:
        trees = self._resolve(named, built)
        libraries = [w for w in self._named.values() if w.recipe.file.package.kind == "library"]
        wanted = {
            target: [*libraries, *filter(None, (self._wanted(each, sketch) for each in tree))]
            for target, tree in trees.items()
        }
        specs = plan_builds(wanted, self._choices, self._catalog.get)
        plan = Plan(list(trees), specs, trees=trees, indexes=self._fetcher.indexes)
        return replace(plan, after=dict(_test_order(plan)), interpreters=self._interpreters(trees))

    def _interpreters(self, targets: Iterable[Target]) -> dict[Target, PlannedPython]:
        found = {}
        for target in targets:
            planner = TargetPlanner(target, self._choices, self._catalog.get)
            with suppress(UnsupportedError):  # published wheels need none
                found[target] = PlannedPython(planner.toolchain, planner.plan_python())
        return found

    def _resolve(
        self, named: Mapping[str, Named], built: Built
    ) -> dict[Target, list[ResolvedPackage]]:
        files = self._files
        roots = [root for text, spec in named.items() for root in self._named_root(text, spec)]
        roots += map(self._roots.root_of, files.lines)
        if not (roots or named):
            listed = ", ".join(map(str, self._options.requirements))
            raise InputError(f"There is no requirement in {listed}.", "Was it saved whole?")
        constraints = list(map(self._roots.root_of, files.constraints))
        omit = set(map(canonicalize_name, self._options.omitted))
        policy = ResolutionPolicy(
            self._catalog,
            self._choices.features,
            self._roots.local,
            set(self._named),
            files.pre or self._options.pre,
            files.no_binary,
            files.only_binary,
            omit,
        )
        trees = {}
        for target in self._options.targets():
            reporter = self._reporter.about(target.label)
            finder = CandidateFinder(target, policy, self._published)
            needs, limits = applying(roots, target), applying(constraints, target)
            try:
                with reporter.stage("resolve"):
                    trees[target] = resolve(needs, limits, finder, reporter, built.get(target))
            except http.UnreachableError as error:
                raise self._with_near_misses(error, named.values()) from None
            if files.require_hashes:
                refuse_unhashed(trees[target], [*needs, *limits])
        mentioned = {need.name for need, _ in roots} | _mentioned(trees.values())
        for name in sorted(omit - mentioned) if not built else ():
            self._reporter.warn(f"nothing requires {name}, so --omit {name} changes nothing")
        return trees

    def _with_near_misses(
        self, error: PrerequisiteError, named: Iterable[Named]
    ) -> PrerequisiteError:
        if name := next((each.name for each in named if isinstance(each, Requirement)), None):
            error.message = f"There is no recipe for '{name}'. {error.message}"
            error.remedy = f"{suggest(name, self._catalog.names)}\n{error.remedy}"
        return error

    def _named_root(self, text: str, spec: Named) -> Iterator[Root]:
        if isinstance(spec, Requirement):
            yield replace(Need.of(spec), from_source=True), spec.marker
            return
        recipe = spec.recipe
        self._named[recipe.name] = spec
        if not recipe.folder:
            self._roots.local[recipe.name] = recipe
            extras = split_extras(text)[1] if text_has_extras(text) else frozenset[str]()
            yield Need(recipe.name, extras=extras), None
        elif recipe.file.package.kind == "wheel":
            requirement = Requirement(text)
            yield replace(Need.of(requirement), name=recipe.name), requirement.marker

    def _wanted(self, package: ResolvedPackage, sketch: bool) -> Wanted | None:
        chosen = package.chosen
        if chosen.recipe:
            wanted = self._named.get(chosen.name) or Wanted(chosen.recipe)
            sdist = chosen.file and self._published.hashed(chosen.file)
            return replace(wanted, specifier=SpecifierSet(f"=={chosen.version}"), sdist=sdist)
        if chosen.origin != "generic":
            return None
        file = chosen.file
        assert file
        at_hand = file.sha256 and self._store.has("downloads", file.sha256)
        if sketch and not at_hand and (file.size or 0) > _QUICK_DOWNLOAD:
            return None
        recipe = recipe_from_sdist(
            file, self._catalog, self._fetcher, self._reporter, chosen.cpu_minutes
        )
        return Wanted(recipe)


def _mentioned(trees: Iterable[Sequence[ResolvedPackage]]) -> set[str]:
    texts = (text for tree in trees for package in tree for text in package.declared or ())
    return {canonicalize_name(re.split(r"[^\w.-]", text.strip())[0]) for text in texts}


def _test_order(plan: Plan) -> Iterator[tuple[str, list[str]]]:
    """A generic wheel is tested with its requirements, so those that are built come first."""
    position = {spec.key: index for index, spec in enumerate(plan.specs)}
    for target, tree in plan.trees.items():
        below: dict[str, set[str]] = {}
        for package in tree:
            below[package.name] = set(package.requires).union(
                *(below.get(name, ()) for name in package.requires)
            )
            if package.origin == "generic" and (spec := plan.spec_of(package.name, target)):
                needed = filter(None, (plan.spec_of(name, target) for name in below[package.name]))
                yield spec.key, [s.key for s in needed if position[s.key] < position[spec.key]]
