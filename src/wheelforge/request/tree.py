"""Chooses, for each target, the version and the origin of every package of a request."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name
from packaging.version import Version

from wheelforge.catalog.lock import Lock
from wheelforge.catalog.recipes import Catalog
from wheelforge.core.errors import InputError, PrerequisiteError, suggest
from wheelforge.core.events import Reporter
from wheelforge.core.targets import Target
from wheelforge.plan.graph import Choices
from wheelforge.plan.packages import Candidate, ResolvedPackage
from wheelforge.request.options import Options
from wheelforge.request.roots import Roots, TargetRoots, applying, refuse_unhashed
from wheelforge.request.specs import Named
from wheelforge.resolve.finder import CandidateFinder, ResolutionPolicy
from wheelforge.resolve.needs import Need
from wheelforge.resolve.published import Published
from wheelforge.resolve.requirements import read_requirements
from wheelforge.resolve.solver import resolve
from wheelforge.sources.fetcher import Fetcher
from wheelforge.system import http

Requires = Mapping[tuple[str, Version], Sequence[str]]


class TreeResolver:
    def __init__(
        self,
        options: Options,
        named: Sequence[Named],
        catalog: Catalog,
        choices: Choices,
        lock: Lock | None,
        fetcher: Fetcher,
        reporter: Reporter,
        *,
        audit_all: bool = True,
    ) -> None:
        self.named, self.catalog, self.reporter = named, catalog, reporter
        files = self._files = read_requirements(options.requirements)
        self.fetcher = replace(fetcher, indexes=fetcher.indexes.joined(files.indexes))
        locked = (package for each in files.locks for package in each.packages)
        self.published = Published(self.fetcher, reporter, lock, locked)
        self._roots = Roots(files, catalog, fetcher.store, reporter)
        self._starts: dict[Target, TargetRoots] = {}
        if not (named or files.lines or files.locks):
            listed = ", ".join(map(str, options.requirements))
            raise InputError(f"There is no requirement in {listed}.", "Was it saved whole?")
        # Recipes that are merely named need no index, so what they require is left open.
        self.is_whole = bool(options.requirements or options.deps) or any(
            not each.on(target.os).recipe or each.need.extras
            for each in named
            for target in options.targets()
        )
        self._policy = ResolutionPolicy(
            catalog,
            choices.features,
            pre=files.pre or options.pre,
            no_binary=files.no_binary,
            only_binary=files.only_binary,
            omit=set(map(canonicalize_name, options.omitted)),
            audit_all=audit_all,
        )

    def resolve(
        self, targets: Sequence[Target], built: Mapping[Target, Requires]
    ) -> dict[Target, list[ResolvedPackage]]:
        """Unless the request `is_whole`, only the named packages and what they compile against."""
        try:
            if not self.is_whole:
                return {target: self._compiled_part(target) for target in targets}
            trees = {target: self._whole(target, built.get(target)) for target in targets}
        except http.UnreachableError as error:
            raise self._with_near_misses(error) from None
        mentioned = {need.name for start in self._starts.values() for need in start.needs}
        mentioned |= _mentioned(trees.values())
        for name in sorted(set(self._policy.omit) - mentioned) if not built else ():
            self.reporter.warn(f"nothing requires {name}, so --omit {name} changes nothing")
        return trees

    def build_time_release(
        self, name: str, target: Target, tree: Sequence[ResolvedPackage]
    ) -> Candidate:
        """Which release of `name` to compile against: the app's own, or one that it allows."""
        finder = self._finder(target)
        if own := next((each.chosen for each in tree if each.name == name), None):
            return finder.best_release(name, SpecifierSet(f"=={own.version.public}"))
        limits = list(self._start(target).constraints)
        for recipe in (recipe for recipe in finder.policy.local.values() if not recipe.folder):
            declared = self.published.recipe_requires(recipe, Version(recipe.default_version))
            texts = (text for text in declared or () if _name_in(text) == name)
            limits += applying(((Need.of(r), r.marker) for r in map(Requirement, texts)), target)
        allowed = ",".join(str(need.specifier) for need in limits if need.name == name)
        return finder.best_release(name, SpecifierSet(allowed))

    def _start(self, target: Target) -> TargetRoots:
        if target not in self._starts:
            own = self._policy_on(target).local
            projects = {name: each for name, each in own.items() if not each.folder}
            start = self._starts[target] = self._roots.on(target, projects)
            named = (each.on(target.os) for each in self.named if not each.is_library)
            start.needs[:0] = applying(((each.need, each.marker) for each in named), target)
        return self._starts[target]

    def _finder(self, target: Target) -> CandidateFinder:
        start, policy = self._start(target), self._policy_on(target)
        policy = replace(policy, local={**policy.local, **start.local}, locked=start.locked)
        return CandidateFinder(target, policy, self.published)

    def _policy_on(self, target: Target) -> ResolutionPolicy:
        recipes = (each.on(target.os).recipe for each in self.named)
        own = {recipe.name: recipe for recipe in recipes if recipe}
        return replace(self._policy, local=own, named=set(own), os=target.os)

    def _whole(self, target: Target, built: Requires | None) -> list[ResolvedPackage]:
        reporter = self.reporter.about(target.label)
        needs, limits = self._start(target).needs, self._start(target).constraints
        with reporter.stage("resolve"):
            tree = resolve(needs, limits, self._finder(target), reporter, built)
        if self._files.require_hashes:
            refuse_unhashed(tree, [*needs, *limits], self.catalog)
        return tree

    def _compiled_part(self, target: Target) -> list[ResolvedPackage]:
        needs = self._start(target).needs
        policy = replace(self._policy_on(target), follow_requirements=False)
        finder = CandidateFinder(target, policy, self.published)
        tree = resolve(needs, [], finder, self.reporter.about(target.label))
        if any(each.chosen.file and each.requires for each in tree):
            # A release that its recipe does not name may not suit the defaults of the others.
            names = {each.name for each in tree}
            return [each for each in self._whole(target, None) if each.name in names]
        return tree

    def _with_near_misses(self, error: PrerequisiteError) -> PrerequisiteError:
        if name := next((each.need.name for each in self.named if not each.recipe), None):
            error.message = f"There is no recipe for '{name}'. {error.message}"
            error.remedy = f"{suggest(name, self.catalog.names)}\n{error.remedy}"
        return error


def _name_in(requirement: str) -> str:
    return canonicalize_name(re.split(r"[^\w.-]", requirement.strip())[0])


def _mentioned(trees: Iterable[Sequence[ResolvedPackage]]) -> set[str]:
    return {_name_in(text) for tree in trees for each in tree for text in each.declared or ()}
