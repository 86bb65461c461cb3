"""What a candidate needs on one target."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from packaging.markers import UndefinedComparison, UndefinedEnvironmentName
from packaging.requirements import InvalidRequirement, Requirement
from packaging.specifiers import SpecifierSet
from packaging.version import Version

from wheelforge.core.errors import InputError
from wheelforge.plan.packages import Candidate
from wheelforge.resolve.finder import CandidateFinder
from wheelforge.resolve.lines import direct_file
from wheelforge.resolve.needs import Need

Built = Mapping[tuple[str, Version], Sequence[str]]


class Dependencies:
    def __init__(self, finder: CandidateFinder, built: Built) -> None:
        self._finder, self._policy, self._built = finder, finder.policy, built
        self._known: dict[tuple[Candidate, frozenset[str]], list[Need]] = {}

    def declared(self, candidate: Candidate) -> Sequence[str] | None:
        """Its Requires-Dist, or None if that is not known."""
        if candidate.origin == "unavailable":
            return []
        if not self._policy.follow_requirements:
            return None
        name, version, published = candidate.name, candidate.version, self._finder.published
        if candidate.origin in ("recipe", "generic") and (name, version) in self._built:
            return self._built[name, version]
        if (locked := self._policy.locked.get(name)) and locked.requires is not None:
            return locked.requires
        if (packed := self._finder.packed_requires(candidate)) is not None:
            return packed
        if candidate.recipe and not candidate.file:
            return published.recipe_requires(candidate.recipe, version)
        return published.requires(name, version, candidate.file, direct=candidate.direct)

    def of(self, candidate: Candidate, extras: frozenset[str]) -> list[Need]:
        if (candidate, extras) not in self._known:
            compiled_against = map(Requirement, self._finder.recipe_needs(candidate))
            needs = [replace(Need.of(each), from_source=True) for each in compiled_against]
            texts = self.declared(candidate) or ()
            needs += filter(None, (self._need(text, candidate, extras) for text in texts))
            self._known[candidate, extras] = self.wanted(needs)
        return self._known[candidate, extras]

    def wanted(self, needs: Iterable[Need]) -> list[Need]:
        """Under the names of their recipes, and less what is to be left out."""
        omit = self._policy.omit
        kept = (self._renamed(need) for need in needs if need.name not in omit)
        return [need for need in kept if need.name not in omit]

    def _renamed(self, need: Need) -> Need:
        recipe = None if need.file else self._policy.recipe(need.name)
        if not recipe or recipe.name == need.name:
            return need
        return replace(need, name=recipe.name, hashes=frozenset())  # those of another project

    def _need(self, text: str, parent: Candidate, extras: frozenset[str]) -> Need | None:
        said, markers = f"{parent.name} {parent.version}", self._finder.target.markers
        try:
            requirement = Requirement(text)
            if requirement.marker and not any(
                requirement.marker.evaluate({**markers, "extra": e}) for e in ("", *extras)
            ):
                return None
        except (InvalidRequirement, UndefinedComparison, UndefinedEnvironmentName):
            if not extras and "extra" in text:
                return None
            raise InputError(
                f"{said} requires '{text}', which is not a valid requirement.",
                f"Choose another release, as with {parent.name}!={parent.version}.",
            ) from None
        need = Need.of(requirement)
        if self._renamed(need).name in self._policy.locked:
            return replace(need, specifier=SpecifierSet())  # the lock may have overridden it
        if requirement.url and need.name not in (*self._policy.local, *self._policy.omit):
            return replace(need, file=direct_file(requirement.url, need.name, said)[1])
        return need
