"""Lists the ways in which one target can get a package, best first."""

from __future__ import annotations

import functools
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from wheelforge.catalog.lock import UPDATE_REMEDY
from wheelforge.catalog.recipes import Catalog, Recipe
from wheelforge.core.errors import InputError
from wheelforge.core.targets import Target
from wheelforge.plan.features import FeatureChoice
from wheelforge.plan.indexes import IndexFile
from wheelforge.plan.packages import Candidate, Origin
from wheelforge.resolve.needs import Need, is_exact
from wheelforge.resolve.published import Published, Releases
from wheelforge.resolve.recipes import RecipeReleases, describe_range
from wheelforge.resolve.tags import Compatibility

# Within a factor of about three for the recipes whose times are known.
_CPU_MINUTES_PER_MB = 0.6


@dataclass(frozen=True)
class ResolutionPolicy:
    catalog: Catalog
    features: Sequence[FeatureChoice] = ()
    local: Mapping[str, Recipe] = field(default_factory=dict)  # the user's own folders and sdists
    named: Collection[str] = ()  # SPECs whose recipe is the only way
    pre: bool = False
    no_binary: Collection[str] = ()
    only_binary: Collection[str] = ()
    omit: Collection[str] = ()
    follow_requirements: bool = True  # if not, only the wheels that recipes are compiled against

    def must_build(self, name: str) -> bool:
        return name in self.no_binary or (
            ":all:" in self.no_binary and name not in self.only_binary
        )

    def may_build(self, name: str) -> bool:
        return self.must_build(name) or not {name, ":all:"} & set(self.only_binary)

    def recipe(self, name: str) -> Recipe | None:
        recipe = self.local.get(name) or self.catalog.find(name)
        return recipe if recipe and recipe.file.package.kind == "wheel" else None


class CandidateFinder:
    def __init__(self, target: Target, policy: ResolutionPolicy, published: Published) -> None:
        self.target, self.policy, self.published = target, policy, published
        self.rejected: dict[IndexFile, str] = {}  # wheels that failed their vetting, and why
        self._compatibility = Compatibility(target)
        self._recipes = RecipeReleases(target, policy.features, published, policy.pre)

    def candidates(self, name: str, needs: Sequence[Need]) -> Iterator[Candidate]:
        """Nothing if no release matches; one that is `unavailable` if none of those can be had.

        Where only a recipe will do, the index is not asked until its named versions are used up.
        """
        recipe = None if name in self.published.direct else self.policy.recipe(name)
        wanted = functools.reduce(SpecifierSet.__and__, (n.specifier for n in needs))
        from_source = any(need.from_source for need in needs) or self.policy.must_build(name)
        hashes = frozenset[str]().union(*(need.hashes for need in needs))
        ours = self._from_recipe(recipe, wanted, hashes) if recipe else iter(())
        customised = recipe and any(choice.concerns(recipe) for choice in self.policy.features)
        only_way = name in self.policy.local or name in self.policy.named or customised
        if only_way or from_source:
            if first := next(ours := _usable_or_first(ours), None):
                yield first
                yield from ours
            if first or only_way:
                return
        buildable = list(ours) if self.policy.may_build(name) else []
        yield from self._with_published(name, wanted, hashes, recipe, buildable, from_source)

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

    def _with_published(
        self,
        name: str,
        wanted: SpecifierSet,
        hashes: frozenset[str],
        recipe: Recipe | None,
        ours: list[Candidate],
        from_source: bool,
    ) -> list[Candidate]:
        releases = self._matching(name, wanted, hashes, recipe)
        if not self.policy.pre and (ours or any(not v.is_prerelease for v in releases)):
            finals = {v: files for v, files in releases.items() if not v.is_prerelease}
        else:
            finals = dict(releases)
        theirs = list(self._from_index(name, finals, recipe, from_source))
        if usable := _usable(ours):
            if refused := self._refusals(finals):
                usable = [replace(c, reason=refused) for c in usable]
            return _merged(usable, theirs)
        # A recipe that refuses this target knows better than a build with default settings.
        theirs = [c for c in theirs if c.origin != "generic"] if ours else theirs
        return theirs or ours[:1] or self._unavailable(name, finals, releases, recipe)

    def best_release(self, name: str, specifier: SpecifierSet) -> Candidate:
        """What to build when this package alone is asked for. Its dependencies play no part.

        It is `unavailable`, with the reason, if releases match and none suits the target.
        """
        if recipe := self.policy.local.get(name) or self.policy.catalog.find(name):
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

    def _matching(
        self, name: str, wanted: SpecifierSet, hashes: frozenset[str], recipe: Recipe | None
    ) -> Releases:
        matching, exact = {}, is_exact(wanted)
        for version, files in self.published.releases(name).items():
            # Beside a recipe, a local version is a variant with other features.
            if recipe and version.local and "+" not in str(wanted):
                continue
            if wanted.contains(version, prereleases=True):
                kept = [
                    file
                    for file in files
                    if (exact or not file.yanked) and self._compatibility.suits_python(file)
                ]
                if hashes:
                    kept = [self.published.hashed(f) if self._may_use(f) else f for f in kept]
                    kept = [file for file in kept if file.sha256 in hashes]
                if kept:
                    matching[version] = kept
        return matching

    def _may_use(self, file: IndexFile) -> bool:
        return not file.is_wheel or self._compatibility.rank(file) is not None

    def _from_index(
        self, name: str, releases: Releases, recipe: Recipe | None, from_source: bool
    ) -> Iterator[Candidate]:
        passed_over, seen_native = "", False
        for version, files in releases.items():
            native = any(map(_is_native, files))
            if seen_native and not native and not self.published.lock:
                continue  # a placeholder, or from before the package had compiled code
            seen_native |= native
            notes = [*filter(None, [self._refusals({version: files}), passed_over])]
            notes += ["a pre-release"] if version.is_prerelease else []
            notes += ["yanked"] if all(file.yanked for file in files) else []
            ways = list(self._ways(name, files, recipe, from_source))
            for origin, file, reason in ways:
                minutes = _guess_minutes(files) if origin == "generic" else None
                said = "; ".join([reason, *notes])
                yield Candidate(name, version, origin, said, file, cpu_minutes=minutes)
            if not ways and not passed_over:
                passed_over = self._refusals({version: files}) or f"{version} has nothing that fits"

    def _ways(
        self, name: str, files: Sequence[IndexFile], recipe: Recipe | None, from_source: bool
    ) -> Iterator[tuple[Origin, IndexFile, str]]:
        ranked = (
            (self._compatibility.rank(f), f) for f in files if f.is_wheel and f not in self.rejected
        )
        fitting = [(rank, file) for rank, file in ranked if rank is not None]
        wheel = min(fitting, key=lambda pair: pair[0])[1] if fitting else None
        sdist = next((file for file in files if not file.is_wheel), None)
        placeholder = any("placeholder" in self.rejected.get(file, "") for file in files)
        # A recipe's range says which releases can be built: default settings do no better.
        if not self.policy.may_build(name) or placeholder or _has_range(recipe):
            sdist = None
        native = any(map(_is_native, files))
        built = sdist and ((from_source and native) or self.policy.must_build(name))
        if wheel and not built:
            if _is_native(wheel):
                yield "prebuilt", wheel, "its published wheel passes the audit"
            else:
                yield "pure", wheel, "pure Python"
        elif sdist:
            lacks = f"its recipe {describe_range(recipe)}" if recipe else "no recipe"
            yield "generic", sdist, f"{'asked for' if wheel else 'no wheel fits'}, and {lacks}"

    def _refusals(self, releases: Releases) -> str:
        files = (file for files in releases.values() for file in files if file in self.rejected)
        return next((f"{file.name} {self.rejected[file]}" for file in files), "")

    def _unavailable(
        self, name: str, finals: Releases, releases: Releases, recipe: Recipe | None
    ) -> list[Candidate]:
        if not finals:
            return []
        newest = next(iter(finals))
        ways = "no recipe and no sdist"
        if not self.policy.may_build(name):
            ways = "--only-binary"
        elif recipe:
            ways = f"its recipe {describe_range(recipe)}"
            ways += ", but this release has no sdist" if recipe.serves(str(newest)) else ""
        reasons = [self._refusals(finals) or f"no wheel for {self.target.label}", ways]
        for version, files in releases.items():
            if version != newest and any(self._ways(name, files, recipe, False)):
                what = "a pre-release" if version.is_prerelease else "taken for a placeholder"
                reasons.append(f"{version} is {what} (pin it to use it)")
                break
        return [Candidate(name, newest, "unavailable", "; ".join(reasons))]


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


def _has_range(recipe: Recipe | None) -> bool:
    return recipe is not None and recipe.file.package.serves is not None


def _merged(ours: Sequence[Candidate], theirs: Sequence[Candidate]) -> list[Candidate]:
    """Wheels as new as the recipe's first choice, that choice, then the newest of the rest."""
    first, wheels = ours[0], [each for each in theirs if each.origin != "generic"]
    newer = [each for each in wheels if each.version >= first.version]
    older = [each for each in wheels if each.version < first.version]
    generic = [each for each in theirs if each.origin == "generic"]
    if not _has_range(first.recipe):
        return [*newer, *ours, *sorted([*older, *generic], key=_version, reverse=True)]
    return [*newer, first, *sorted([*older, *ours[1:]], key=_version, reverse=True)]


def _version(candidate: Candidate) -> Version:
    return Version(candidate.version.public)


def _is_native(file: IndexFile) -> bool:
    return file.is_wheel and not file.name.endswith("-any.whl")


def _guess_minutes(files: Sequence[IndexFile]) -> float:
    sizes = sorted(file.size or 0 for file in files if _is_native(file)) or [0]
    return round(0.2 + sizes[len(sizes) // 2] / 1e6 * _CPU_MINUTES_PER_MB, 1)
