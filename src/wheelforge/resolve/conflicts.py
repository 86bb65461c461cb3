"""Says why no set of versions exists."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace

from packaging.specifiers import SpecifierSet

from wheelforge.catalog.lock import UPDATE_REMEDY
from wheelforge.core.errors import InputError, suggest
from wheelforge.plan.packages import Candidate
from wheelforge.resolve.finder import CandidateFinder
from wheelforge.resolve.needs import Need
from wheelforge.resolve.recipes import describe_range

_SHOWN = 12


def explain_conflict(
    causes: Sequence[tuple[Need, Candidate | None]],
    constraints: Mapping[str, Sequence[Need]],
    finder: CandidateFinder,
) -> InputError:
    name, where = causes[0][0].name, causes[0][0].where
    needs = [need for need, _ in causes if need.name == name]
    limits = constraints.get(name, ())
    at = f"{where}: " if where else ""
    asks = [f"{_asker(need, parent)} needs {need}" for need, parent in causes][:_SHOWN]
    asks += [f"{limit.where} allows only {limit}" for limit in limits]
    detail = "\n".join(dict.fromkeys(asks))
    given = [need for need in (*needs, *limits) if need.hashes]
    unhashed = [replace(need, hashes=frozenset()) for need in (*needs, *limits)]
    if (
        given
        and not any(finder.candidates(name, [*needs, *limits]))
        and any(finder.candidates(name, unhashed))
    ):
        return InputError(
            f"{given[0].where}: No file of {given[0]} has one of the hashes given.",
            "If you changed the version, update the hashes. If not, the index holds other bytes "
            "than those pinned: do not trust them.",
        )
    if finder.published.lock:
        message = f"{at}The lock file has no {name} that fits {finder.target.label}."
        return InputError(message, UPDATE_REMEDY, detail=detail)
    recipe = finder.policy.recipe(name)
    if recipe and (name in finder.policy.named or not finder.policy.follow_requirements):
        wanted = SpecifierSet([each for need in (*needs, *limits) for each in need.specifier])
        if not any(finder.candidates(name, [Need(name, wanted, from_source=True)])):
            error = finder.no_release(name, wanted, recipe)
            return InputError(f"{at}{error.message}", error.remedy, detail=detail)
    releases = finder.published.releases(name, [n.file for n in (*needs, *limits) if n.file])
    if not recipe and not releases:
        return InputError(
            f"{at}Unknown package '{name}': it has no recipe, and the index does not know it.",
            suggest(name, finder.policy.catalog.names),
        )
    newest = [str(version) for version in releases if not version.is_prerelease][:5]
    known = [f"Its recipe {describe_range(recipe)}."] if recipe else []
    known += [f"The newest releases are {', '.join(newest)}."] if newest else []
    matching = (v for v in releases if all(v in need.specifier for need in (*needs, *limits)))
    python = next((releases[version][0].requires_python for version in matching), None)
    if python and not any(finder.candidates(name, unhashed)):
        known.append(f"The newest that matches requires Python {python}.")
    return InputError(
        f"{at}No version of {name} for Python {finder.target.python} meets all that is asked.",
        " ".join(["Loosen one of these.", *known]),
        detail=detail,
    )


def _asker(need: Need, parent: Candidate | None) -> str:
    return f"{parent.name} {parent.version}" if parent else need.where or "the command"
