"""Resolves a whole tree for one target."""

from __future__ import annotations

import contextlib
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import resolvelib
from packaging.markers import UndefinedComparison, UndefinedEnvironmentName
from packaging.requirements import InvalidRequirement, Requirement
from packaging.version import Version

from wheelforge.core.errors import InputError, WheelforgeError
from wheelforge.core.events import Reporter
from wheelforge.plan.packages import Candidate, ResolvedPackage
from wheelforge.resolve.conflicts import explain_conflict
from wheelforge.resolve.features import missing_features
from wheelforge.resolve.finder import CandidateFinder
from wheelforge.resolve.needs import Need
from wheelforge.system.workers import Workers

UNKNOWN_VERSION = Version("0")
_REQUESTS_AT_ONCE = 8
_MOST_ROUNDS = 2000


def resolve(
    roots: Sequence[Need],
    constraints: Sequence[Need],
    finder: CandidateFinder,
    reporter: Reporter,
    built: Mapping[tuple[str, Version], Sequence[str]] | None = None,
) -> list[ResolvedPackage]:
    """Dependencies first. `built` holds what wheels of our own turned out to require."""
    with Workers(_REQUESTS_AT_ONCE) as pool:
        return _Tree(roots, constraints, finder, built or {}, pool, reporter).resolve()


class _Tree(resolvelib.AbstractProvider[Need, Candidate, str]):
    def __init__(
        self,
        roots: Sequence[Need],
        constraints: Sequence[Need],
        finder: CandidateFinder,
        built: Mapping[tuple[str, Version], Sequence[str]],
        pool: Workers,
        reporter: Reporter,
    ) -> None:
        self._finder, self._built, self._pool, self._reporter = finder, built, pool, reporter
        self._roots = self._wanted(roots)
        self._constraints = self._wanted(constraints)
        self._extras: dict[str, frozenset[str]] = defaultdict(frozenset)
        self._asked_ahead: set[str] = set()

    def resolve(self) -> list[ResolvedPackage]:
        """Until the extras in use are known, and every chosen wheel has been vetted."""
        self._note_extras(self._roots)
        self._ask_ahead(self._roots)
        while True:
            chosen = self._solve()
            needs = [need for each in chosen.values() for need in self.get_dependencies(each)]
            if not self._note_extras(needs) and not self._reject_unfit(chosen.values()):
                return self._in_order(chosen)

    def identify(self, requirement_or_candidate: Need | Candidate) -> str:
        return requirement_or_candidate.name

    def get_preference(
        self,
        identifier: str,
        resolutions: Any,
        candidates: Any,
        information: Mapping[str, Iterator[Any]],
        backtrack_causes: Sequence[Any],
    ) -> tuple[bool, bool, str]:
        operators = {s.operator for i in information[identifier] for s in i.requirement.specifier}
        in_conflict = any(cause.requirement.name == identifier for cause in backtrack_causes)
        return "==" not in operators, not in_conflict, identifier

    def find_matches(
        self,
        identifier: str,
        requirements: Mapping[str, Iterator[Need]],
        incompatibilities: Mapping[str, Iterator[Candidate]],
    ) -> Callable[[], Iterator[Candidate]]:
        refused, needs = set(incompatibilities[identifier]), list(requirements[identifier])
        return lambda: (c for c in self._candidates(identifier, needs) if c not in refused)

    def is_satisfied_by(self, requirement: Need, candidate: Candidate) -> bool:
        if requirement.from_source and candidate.origin == "prebuilt":
            return candidate in self._candidates(candidate.name, [requirement])
        return candidate.version == UNKNOWN_VERSION or requirement.specifier.contains(
            candidate.version, prereleases=True
        )

    def get_dependencies(self, candidate: Candidate) -> list[Need]:
        needs = self._dependencies(candidate, self._extras[candidate.name])
        self._ask_ahead(needs)
        return needs

    def _solve(self) -> Mapping[str, Candidate]:
        resolver = resolvelib.Resolver(self, resolvelib.BaseReporter())
        try:
            return resolver.resolve(self._roots, _MOST_ROUNDS).mapping
        except resolvelib.ResolutionImpossible as error:
            causes = [(cause.requirement, cause.parent) for cause in error.causes]
            raise explain_conflict(causes, self._constraints, self._finder) from None
        except resolvelib.ResolutionTooDeep:
            raise InputError(
                f"No set of versions for {self._finder.target.label} was found in time.",
                "Give lower bounds, or exact versions, for the packages you use directly.",
            ) from None

    def _wanted(self, needs: Iterable[Need]) -> list[Need]:
        """Under the names of their recipes, and less what is to be left out."""
        policy = self._finder.policy
        renamed = (
            replace(need, name=recipe.name) if (recipe := policy.recipe(need.name)) else need
            for need in needs
        )
        return [need for need in renamed if need.name not in policy.omit]

    def _candidates(self, name: str, needs: Sequence[Need]) -> Iterator[Candidate]:
        limits = [constraint for constraint in self._constraints if constraint.name == name]
        finder, found = self._finder, None
        for found in finder.candidates(name, [*needs, *limits]):
            yield found
        # A name that the user typed is an error; one that a package needs is a finding.
        typed = any(root.name == name for root in self._roots)
        if not (found or typed or finder.policy.recipe(name) or finder.published.releases(name)):
            lock = finder.published.lock
            where = "the lock file has no release of it" if lock else "no index has it"
            yield Candidate(name, UNKNOWN_VERSION, "unavailable", where)

    def _declared(self, candidate: Candidate) -> Sequence[str] | None:
        if candidate.origin == "unavailable":
            return []
        if not self._finder.policy.follow_requirements:
            return None
        name, version, published = candidate.name, candidate.version, self._finder.published
        if candidate.origin in ("recipe", "generic") and (name, version) in self._built:
            return self._built[name, version]
        if candidate.recipe and not candidate.file:
            return published.recipe_requires(candidate.recipe, version)
        return published.requires(name, version, candidate.file)

    def _dependencies(self, candidate: Candidate, extras: frozenset[str]) -> list[Need]:
        compiled_against = map(Requirement, self._finder.recipe_needs(candidate))
        needs = [replace(Need.of(each), from_source=True) for each in compiled_against]
        markers = self._finder.target.markers
        for text in self._declared(candidate) or ():
            try:
                requirement = Requirement(text)
                if not requirement.marker or any(
                    requirement.marker.evaluate({**markers, "extra": e}) for e in ("", *extras)
                ):
                    needs.append(Need.of(requirement))
            except (InvalidRequirement, UndefinedComparison, UndefinedEnvironmentName):
                if extras or "extra" not in text:
                    raise InputError(
                        f"{candidate.name} {candidate.version} requires '{text}', which is "
                        "not a valid requirement.",
                        f"Choose another release, as with {candidate.name}!={candidate.version}.",
                    ) from None
        return self._wanted(needs)

    def _ask_ahead(self, needs: Iterable[Need]) -> None:
        """Follow the likeliest choices in the background, so that requests overlap."""

        def follow(need: Need) -> None:
            with contextlib.suppress(WheelforgeError):  # raised again if the answer is needed
                pins = [root for root in self._roots if root.name == need.name]
                if best := next(self._candidates(need.name, [need, *pins]), None):
                    self._ask_ahead(self._dependencies(best, need.extras))

        for need in needs if self._finder.policy.follow_requirements else ():
            if need.name not in self._asked_ahead:
                self._asked_ahead.add(need.name)
                with contextlib.suppress(RuntimeError):  # the pool has been shut down
                    self._pool.submit(follow, need)

    def _note_extras(self, needs: Iterable[Need]) -> bool:
        new = [need for need in needs if not need.extras <= self._extras[need.name]]
        for need in new:
            self._extras[need.name] |= need.extras
        return bool(new)

    def _reject_unfit(self, chosen: Iterable[Candidate]) -> bool:
        wheels = [c.file for c in chosen if c.file and c.file.is_wheel]
        verdicts = zip(wheels, self._pool.map(self._finder.published.vetted, wheels), strict=True)
        unfit = {file: verdict.objection for file, verdict in verdicts if verdict.objection}
        self._finder.rejected.update(unfit)
        return bool(unfit)

    def _in_order(self, chosen: Mapping[str, Candidate]) -> list[ResolvedPackage]:
        """Only what the roots lead to: a release that was given up may have asked for extras."""
        extras: dict[str, frozenset[str]] = {}
        requires: dict[str, list[str]] = {}
        order: dict[str, None] = {}

        def visit(need: Need) -> None:
            name = need.name
            if name in extras and need.extras <= extras[name]:
                return
            extras[name] = extras.get(name, frozenset()) | need.extras
            needs = self._dependencies(chosen[name], extras[name])
            requires[name] = sorted({each.name for each in needs} - {name})
            for each in sorted(needs, key=str):
                visit(each)
            order.setdefault(name)

        for root in sorted(self._roots, key=str):
            visit(root)
        return [self._package(chosen[name], extras[name], requires) for name in order]

    def _package(
        self, chosen: Candidate, extras: frozenset[str], requires: Mapping[str, list[str]]
    ) -> ResolvedPackage:
        name, declared = chosen.name, self._declared(chosen)
        if chosen.file and chosen.file.is_wheel:
            vetted = self._finder.published.vetted(chosen.file)
            chosen = replace(
                chosen,
                file=chosen.file._replace(sha256=vetted.sha256, size=vetted.path.stat().st_size),
            )
        elif chosen.file and chosen.recipe:
            chosen = replace(chosen, file=self._finder.published.hashed(chosen.file))
        policy, target = self._finder.policy, self._finder.target
        if recipe := policy.recipe(name):
            lacks = missing_features(recipe, chosen.origin, target, policy.features)
            chosen = replace(chosen, lacks=lacks)
        if declared is None:
            if policy.follow_requirements:
                self._reporter.warn(f"what {name} requires is not known until it is built")
        elif chosen.origin != "unavailable":
            said = " ".join(declared).lower().replace("_", "-").replace("'", '"')
            for extra in sorted(extra for extra in extras if f'"{extra}"' not in said):
                self._reporter.warn(
                    f"{name} {chosen.version} has no extra '{extra}', or it is empty"
                )
        places = [root.where or "the command" for root in self._roots if root.name == name]
        users = sorted(user for user in requires if name in requires[user])
        return ResolvedPackage(chosen, requires[name], [*dict.fromkeys(places), *users], declared)
