"""The catalogue, as tables."""

from __future__ import annotations

from collections.abc import Sequence

from wheelforge.catalog.recipes import Recipe
from wheelforge.catalog.schema import Feature
from wheelforge.tools.listing import ListedRecipe, ListedVersion
from wheelforge.ui.tables import print_line, print_table


def show_recipes(listed: Sequence[ListedRecipe]) -> None:
    versions = [(each.recipe, version) for each in listed for version in each.versions]
    print_table(
        ("recipe", "version", "kind", "verified on"),
        (
            [recipe.name, _version(recipe, each.version), recipe.file.package.kind, _verified(each)]
            for recipe, each in versions
        ),
    )
    features = [
        [each.recipe.name, _usage(name, feature), _about(feature)]
        for each in listed
        for name, feature in each.recipe.file.features.items()
    ]
    earlier = [
        [
            f"{recipe.name} {each.version}",
            ", ".join(sorted({record.target for record, _ in each.earlier})),
            ", ".join(sorted({changed for _, changed in each.earlier})),
        ]
        for recipe, each in versions
        if each.earlier
    ]
    setups = {(r.abi, r.toolchain, r.runner) for _, each in versions for r in each.current}
    for headers, rows in (
        (("recipe", "feature", "about"), features),
        (("verified on", "built with", "run on"), sorted(setups)),
        (("earlier record", "passed on", "changed since"), earlier),
    ):
        if rows:
            print_line("")
            print_table(headers, rows)


def _version(recipe: Recipe, version: str) -> str:
    serves = recipe.file.package.serves
    if version != recipe.default_version:
        return version
    if serves is not None:
        return f"{version} (serves {serves or 'any'})"
    return f"{version} (default)" if len(recipe.versions) > 1 else version


def _verified(listed: ListedVersion) -> str:
    if listed.verified:
        return ", ".join(listed.verified)
    if listed.current:
        return "only with other features"
    if listed.earlier:
        return f"nothing since {listed.earlier[0][1]} changed"
    return "nothing: never built and run"


def _usage(name: str, feature: Feature) -> str:
    value = "" if feature.type == "flag" else f"={feature.type.upper()}"
    return f"--without {name}" if feature.default else f"--with {name}{value}"


def _about(feature: Feature) -> str:
    remarks = [
        *(["on by default"] if feature.default else []),
        *(f"{os} only" for os in feature.os),
    ]
    return f"{feature.about} ({', '.join(remarks)})" if remarks else feature.about
