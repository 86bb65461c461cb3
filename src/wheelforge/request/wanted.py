"""Says which recipe builds each package of a tree that is not used as published."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.version import Version

from wheelforge.core.errors import UnsupportedError
from wheelforge.core.targets import Target
from wheelforge.plan.graph import Wanted
from wheelforge.plan.packages import Candidate, ResolvedPackage
from wheelforge.request.projects import recipe_from_sdist
from wheelforge.request.tree import TreeResolver
from wheelforge.system.workers import Workers

_DOWNLOADS_AT_ONCE = 6


def wanted_builds(
    tree: Sequence[ResolvedPackage], target: Target, resolver: TreeResolver
) -> list[Wanted]:
    """The named libraries, the tree's builds, and the wheels that those are compiled against."""
    with Workers(_DOWNLOADS_AT_ONCE) as pool:
        found = pool.map(lambda package: _wanted(package.chosen, resolver), tree)
        wanted = {each.recipe.name: each for each in found if each}
    if not resolver.is_whole:
        order = [spec.need.name for spec in resolver.named if spec.need.name in wanted]
        wanted = {name: wanted[name] for name in (*order, *wanted)}
    pending = [each for each in wanted.values() if not each.recipe.folder]
    while pending:
        for needed in map(Requirement, pending.pop().recipe.file.needs.wheels):
            if (name := resolver.catalog.get(needed.name).name) in wanted:
                continue
            release = resolver.build_time_release(name, target, tree)
            if not (build := _wanted(release, resolver)):
                raise UnsupportedError(
                    f"Nothing can be compiled against {name} {release.version} for "
                    f"{target.label}: {release.reason.rstrip('.')}.",
                    f"Choose another release of {name}, or another Python.",
                )
            wanted[name] = replace(build, implied=True)
            pending.append(build)
    libraries = [
        Wanted(spec.recipe, spec.need.specifier, spec.checkout)
        for spec in resolver.named
        if spec.recipe and spec.is_library
    ]
    return [*libraries, *wanted.values()]


def _wanted(chosen: Candidate, resolver: TreeResolver) -> Wanted | None:
    named = next((spec for spec in resolver.named if spec.need.name == chosen.name), None)
    recipe, implied = chosen.recipe, not (named or resolver.is_whole)
    if chosen.origin == "unavailable" and not resolver.is_whole:
        # Planning it says why not, in the recipe's words and with the remedy.
        known = named.recipe if named else resolver.catalog.find(chosen.name)
        recipe = known if known and chosen.version in map(Version, known.versions) else None
    if recipe:
        sdist = chosen.file and resolver.published.hashed(chosen.file)
        pin = SpecifierSet(f"=={chosen.version}")
        return Wanted(recipe, pin, named.checkout if named else None, sdist, implied)
    if chosen.origin == "generic" and chosen.file:
        file, minutes = chosen.file, chosen.cpu_minutes
        return Wanted(
            recipe_from_sdist(file, resolver.catalog, resolver.fetcher, resolver.reporter, minutes)
        )
    return None
