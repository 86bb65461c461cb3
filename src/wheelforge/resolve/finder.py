"""Lists the ways in which one target can get a package, best first."""

from __future__ import annotations

import functools
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from wheelforge.catalog.lock import UPDATE_REMEDY
from wheelforge.catalog.recipes import Recipe
from wheelforge.core.errors import InputError
from wheelforge.core.targets import Target
from wheelforge.plan.packages import Candidate
from wheelforge.resolve.needs import Need
from wheelforge.resolve.policy import ResolutionPolicy as ResolutionPolicy
from wheelforge.resolve.published import Published
from wheelforge.resolve.recipes import RecipeReleases, describe_range, has_range
from wheelforge.resolve.releases import Demand, PublishedReleases


class CandidateFinder:
    def __init__(self, target: Target, policy: ResolutionPolicy, published: Published) -> None:
        self.target, self.policy, self.published = target, policy, published
        self._releases = PublishedReleases(target, policy, published)
        self.rejected = self._releases.rejected
        self._recipes = RecipeReleases(target, policy.features, published, policy.pre)

    def candidates(self, name: str, needs: Sequence[Need]) -> Iterator[Candidate]:
        """Nothing if no release matches; one that is `unavailable` if none of those can be had.

        Where only a recipe will do, the index is not asked until its named versions are used up.
        """
        if (locked := self.policy.locked.get(name)) and locked.refusal:
            yield Candidate(name, locked.version, "unavailable", locked.refusal)
            return
        if not (demand := self._demand(name, needs)):
            return
        recipe, from_source = demand.recipe, demand.from_source
        ours = self._from_recipe(recipe, demand.specifier, demand.hashes) if recipe else iter(())
        customised = recipe and any(choice.concerns(recipe) for choice in self.policy.features)
        only_way = recipe and (name in self.policy.local or name in self.policy.named or customised)
        if only_way or from_source:
            if first := next(ours := _usable_or_first(ours), None):
                yield first
                yield from ours
            if first or only_way:
                return
        buildable = list(ours) if self.policy.may_build(name) else []
        yield from self._with_published(demand, buildable)

    def _demand(self, name: str, needs: Sequence[Need]) -> Demand | None:
        """None if no hash is on every line that gives some, which is what pip asks for."""
        given = [need.hashes for need in needs if need.hashes]
        hashes = frozenset.intersection(*given) if given else frozenset[str]()
        if given and not hashes:
            return None
        direct = tuple(dict.fromkeys(need.file for need in needs if need.file))
        return Demand(
            name,
            functools.reduce(SpecifierSet.__and__, (need.specifier for need in needs)),
            hashes,
            any(need.from_source for need in needs) or self.policy.must_build(name),
            direct,
            None if direct else self.policy.recipe(name),
        )

    def _from_recipe(
        self, recipe: Recipe, wanted: SpecifierSet, hashes: frozenset[str]
    ) -> Iterator[Candidate]:
        found, lock = self._recipes.candidates(recipe, wanted, hashes), self.published.lock
        # A lock made without a tree lists no releases, and pins the recipe's source instead.
        if lock and recipe.folder:
            listed = any(each.name == recipe.name for each in lock.packages)
            if listed or self.policy.follow_requirements:
                return (each for each in found if lock.release(recipe.name, each.version))
        return found

    def _with_published(self, demand: Demand, ours: list[Candidate]) -> list[Candidate]:
        releases = self._releases.matching(demand)
        if not self.policy.pre and (ours or any(not v.is_prerelease for v in releases)):
            finals = {v: files for v, files in releases.items() if not v.is_prerelease}
        else:
            finals = dict(releases)
        theirs = list(self._releases.candidates(demand, finals))
        if usable := _usable(ours):
            broken = set(filter(None, map(self._repaired_wheel, usable)))
            theirs = [c for c in theirs if not (c.file and c.file.name in broken)]
            if refused := self._releases.refusals(finals):
                usable = [replace(c, reason=refused) for c in usable]
            # A wheel in pure Python lacks the library or the patch that its recipe is there to add.
            adds = not self.published.lock and self._mends_pure_wheel(usable[0])
            bare = [c for c in theirs if adds and c.origin == "pure"]
            theirs = [c for c in theirs if c not in bare]
            return [*_merged(usable, theirs, _as_published(usable[0].version, finals)), *bare]
        # A recipe that refuses this target knows better than a build with default settings.
        theirs = [c for c in theirs if c.origin != "generic"] if ours else theirs
        return theirs or ours[:1] or self._releases.unavailable(demand, finals, releases)

    def _mends_pure_wheel(self, candidate: Candidate) -> bool:
        body = self._recipes.body(candidate.recipe, candidate.version) if candidate.recipe else None
        return bool(body and (body.needs.libs or body.source.patches))

    def _repaired_wheel(self, candidate: Candidate) -> str | None:
        """It is never used as published, since the audit cannot see every fault."""
        recipe = candidate.recipe
        return self._recipes.body(recipe, candidate.version).source.wheel if recipe else None

    def best_release(self, name: str, specifier: SpecifierSet) -> Candidate:
        """What to build when this package alone is asked for. Its dependencies play no part.

        It is `unavailable`, with the reason, if releases match and none suits the target.
        """
        if recipe := self.policy.any_recipe(name):
            found = _usable_or_first(self._from_recipe(recipe, specifier, frozenset()))
        else:
            found = self.candidates(name, [Need(name, specifier, from_source=True)])
        if not (best := next(found, None)):
            raise self.no_release(name, specifier, recipe)
        return replace(best, file=best.file and self.published.hashed(best.file))

    def recipe_needs(self, candidate: Candidate) -> list[str]:
        """The wheels that a recipe is compiled against."""
        recipe = candidate.recipe
        if not (recipe and recipe.folder and candidate.origin == "recipe"):
            return []
        return self._recipes.body(recipe, candidate.version).needs.wheels

    def packed_requires(self, candidate: Candidate) -> list[str] | None:
        """The requirements of a wheel whose metadata its recipe writes."""
        if not (candidate.recipe and candidate.origin == "recipe"):
            return None
        body = self._recipes.body(candidate.recipe, candidate.version)
        if body.source.wheel:
            return body.repair.requires
        return body.build.wheel.requires if body.build.wheel.files else None

    def no_release(self, name: str, specifier: SpecifierSet, recipe: Recipe | None) -> InputError:
        if self.published.lock:
            return InputError(f"The lock file has no {name}{specifier}.", UPDATE_REMEDY)
        message = f"No release of {name} for Python {self.target.python} matches '{specifier}'."
        if not recipe:
            return InputError(message, "Check the name and the version on the index.")
        choices = ", ".join(recipe.versions)
        if recipe.file.package.serves is not None:
            choices = f"the releases that have an sdist (it {describe_range(recipe)})"
        return InputError(
            f"The recipe of {recipe.name} has no version that matches '{specifier}'"
            f" for Python {self.target.python}.",
            f"Choose one of {choices}; or pass that version's sources with --source DIR; or add "
            "it to a copy of the recipe in your own --catalog.",
        )


def _usable(candidates: Sequence[Candidate]) -> list[Candidate]:
    return [candidate for candidate in candidates if candidate.origin != "unavailable"]


def _usable_or_first(candidates: Iterable[Candidate]) -> Iterator[Candidate]:
    refused, found = [], False
    for candidate in candidates:
        if candidate.origin == "unavailable":
            refused.append(candidate)
        else:
            found = True
            yield candidate
    yield from () if found else refused[:1]


def _as_published(version: Version, releases: Collection[Version]) -> Version:
    """A patch release that was never published counts as the last one that was."""
    newest = max(releases, default=version)
    return min(newest, version) if newest.release[:2] == version.release[:2] else version


def _merged(
    ours: Sequence[Candidate], theirs: Sequence[Candidate], as_new: Version
) -> list[Candidate]:
    """Wheels as new as the recipe's first choice, that choice, then the newest of the rest."""
    first, wheels = ours[0], [each for each in theirs if each.origin != "generic"]
    newer = [each for each in wheels if each.version >= as_new]
    older = [each for each in wheels if each.version < as_new]
    generic = [each for each in theirs if each.origin == "generic"]
    if not has_range(first.recipe):
        return [*newer, *ours, *sorted([*older, *generic], key=_version, reverse=True)]
    return [*newer, first, *sorted([*older, *ours[1:]], key=_version, reverse=True)]


def _version(candidate: Candidate) -> Version:
    return Version(candidate.version.public)
