"""Resolves a whole tree for one target."""

from __future__ import annotations

import contextlib
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import resolvelib
from packaging.version import Version

from wheelforge.core.errors import InputError, WheelforgeError
from wheelforge.core.events import Reporter
from wheelforge.plan.packages import Candidate, ResolvedPackage
from wheelforge.resolve.conflicts import explain_conflict
from wheelforge.resolve.dependencies import Built, Dependencies
from wheelforge.resolve.features import missing_features
from wheelforge.resolve.finder import CandidateFinder
from wheelforge.resolve.needs import Need
from wheelforge.resolve.releases import AUDITED, UNAUDITED
from wheelforge.resolve.vetting import Vetted
from wheelforge.system.workers import Workers

UNKNOWN_VERSION = Version("0")
_REQUESTS_AT_ONCE = 24
_MOST_ROUNDS = 10_000


def resolve(
    roots: Sequence[Need],
    constraints: Sequence[Need],
    finder: CandidateFinder,
    reporter: Reporter,
    built: Built | None = None,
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
        built: Built,
        pool: Workers,
        reporter: Reporter,
    ) -> None:
        self._finder, self._pool, self._reporter = finder, pool, reporter
        self._dependencies = Dependencies(finder, built)
        self._roots = self._dependencies.wanted(roots)
        self._typed = _by_name(self._roots)
        self._limits = _by_name(self._dependencies.wanted(constraints))
        self._satisfied: dict[tuple[int, int], tuple[bool, Need, Candidate]] = {}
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
        # Every pair is asked about in every round. They are kept, so that their ids stay theirs.
        if (pair := (id(requirement), id(candidate))) not in self._satisfied:
            self._satisfied[pair] = self._fits(requirement, candidate), requirement, candidate
        return self._satisfied[pair][0]

    def get_dependencies(self, candidate: Candidate) -> list[Need]:
        needs = self._dependencies.of(candidate, self._extras[candidate.name])
        self._ask_ahead(needs)
        return needs

    def _solve(self) -> Mapping[str, Candidate]:
        resolver = resolvelib.Resolver(self, resolvelib.BaseReporter())
        try:
            return resolver.resolve(self._roots, _MOST_ROUNDS).mapping
        except resolvelib.ResolutionImpossible as error:
            causes = [(cause.requirement, cause.parent) for cause in error.causes]
            raise explain_conflict(causes, self._limits, self._finder) from None
        except resolvelib.ResolutionTooDeep:
            raise InputError(
                f"No set of versions for {self._finder.target.label} was found in time.",
                "Give lower bounds, or exact versions, for the packages you use directly.",
            ) from None

    def _fits(self, need: Need, candidate: Candidate) -> bool:
        if need.file and candidate.origin != "unavailable":
            return candidate.direct
        if need.from_source and candidate.origin == "prebuilt" and not candidate.direct:
            return candidate in self._candidates(candidate.name, [need])
        return candidate.version == UNKNOWN_VERSION or need.specifier.contains(
            candidate.version, prereleases=True
        )

    def _candidates(self, name: str, needs: Sequence[Need]) -> Iterator[Candidate]:
        finder, found = self._finder, None
        for found in finder.candidates(name, [*needs, *self._limits.get(name, ())]):
            yield found
        # A name that the user typed is an error; one that a package needs is a finding.
        typed = name in self._typed or any(need.file for need in needs)
        if not (found or typed or finder.policy.recipe(name) or finder.published.releases(name)):
            lock = finder.published.lock
            where = "the lock file has no release of it" if lock else "no index has it"
            yield Candidate(name, UNKNOWN_VERSION, "unavailable", where)

    def _ask_ahead(self, needs: Iterable[Need]) -> None:
        """Follow the likeliest choices in the background, so that requests overlap."""
        published = self._finder.published

        def follow(need: Need) -> None:
            with contextlib.suppress(WheelforgeError):  # raised again if the answer is needed
                pins = self._typed.get(need.name, ())
                if best := next(self._candidates(need.name, [need, *pins]), None):
                    self._ask_ahead(self._dependencies.of(best, need.extras))
                    if best.file and best.file.is_wheel and published.is_quick_to_vet(best.file):
                        published.vetted(best.file)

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

    def _vetted(self, candidate: Candidate) -> Vetted | None:
        file, published = candidate.file, self._finder.published
        if (
            file
            and file.is_wheel
            and (self._finder.policy.audit_all or published.is_quick_to_vet(file))
        ):
            return published.vetted(file)
        return None

    def _reject_unfit(self, chosen: Collection[Candidate]) -> bool:
        verdicts = zip(chosen, self._pool.map(self._vetted, chosen), strict=True)
        unfit = {c.file: v.objection for c, v in verdicts if c.file and v and v.objection}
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
            needs = self._dependencies.of(chosen[name], extras[name])
            requires[name] = sorted({each.name for each in needs} - {name})
            for each in sorted(needs, key=str):
                visit(each)
            order.setdefault(name)

        for root in sorted(self._roots, key=str):
            visit(root)
        users = defaultdict(list)
        for user in sorted(requires):
            for name in requires[user]:
                users[name].append(user)
        tree = []
        for name in order:
            declared = self._dependencies.declared(chosen[name])
            self._warn_about(chosen[name], declared, extras[name])
            places = dict.fromkeys(
                root.where or "the command" for root in self._typed.get(name, ())
            )
            completed, needed_by = self._completed(chosen[name]), [*places, *users[name]]
            tree.append(ResolvedPackage(completed, requires[name], needed_by, declared))
        return tree

    def _completed(self, chosen: Candidate) -> Candidate:
        """With what is worth finding out only for the one that was chosen."""
        policy, file = self._finder.policy, chosen.file
        if file and (vetted := self._vetted(chosen)):
            chosen = replace(chosen, file=file._replace(sha256=vetted.sha256, size=vetted.size))
        elif file and chosen.recipe:
            chosen = replace(chosen, file=self._finder.published.hashed(file))
        else:
            chosen = replace(chosen, reason=chosen.reason.replace(AUDITED, UNAUDITED))
        if recipe := policy.recipe(chosen.name):
            lacks = missing_features(recipe, chosen.origin, self._finder.target, policy.features)
            chosen = replace(chosen, lacks=lacks)
        return chosen

    def _warn_about(
        self, chosen: Candidate, declared: Sequence[str] | None, extras: frozenset[str]
    ) -> None:
        policy, name, warn = self._finder.policy, chosen.name, self._reporter.warn
        if not policy.follow_requirements or chosen.origin == "unavailable":
            return
        if policy.locked and name not in policy.locked and name not in self._typed:
            warn(f"{name} is needed here and is not in the app's lock, so {chosen.version} is used")
        if declared is None:
            warn(f"what {name} requires is not known until it is built")
        elif name not in policy.locked:
            said = " ".join(declared).lower().replace("_", "-").replace("'", '"')
            for extra in sorted(extra for extra in extras if f'"{extra}"' not in said):
                warn(f"{name} {chosen.version} has no extra '{extra}', or it is empty")


def _by_name(needs: Iterable[Need]) -> dict[str, list[Need]]:
    found = defaultdict(list)
    for need in needs:
        found[need.name].append(need)
    return dict(found)
