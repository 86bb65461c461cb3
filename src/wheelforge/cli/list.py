from __future__ import annotations

from typing import Any

import click

from wheelforge.catalog.recipes import Catalog, Recipe
from wheelforge.cli.options import catalog_option, gathered, json_option
from wheelforge.request.options import Options
from wheelforge.ui.console import print_json
from wheelforge.ui.recipes import show_recipes


@click.command("list")
@gathered(catalog_option)
@json_option
def command(options: Options, as_json: bool) -> None:
    """List recipes, their features and where each was verified."""
    recipes = list(Catalog(options.catalog))
    if as_json:
        print_json({"recipes": [_as_json(recipe) for recipe in recipes]})
    else:
        show_recipes(recipes)


def _as_json(recipe: Recipe) -> dict[str, Any]:
    package = recipe.file.package
    return {
        "name": recipe.name,
        "version": recipe.default_version,
        "kind": package.kind,
        "about": package.about,
        "aliases": package.aliases,
        "features": {name: each.model_dump() for name, each in recipe.file.features.items()},
        "verified": recipe.verified_targets(recipe.default_version),
        "versions": [
            {
                "version": version,
                "verified": recipe.verified_targets(version),
                "records": [record.model_dump() for record in recipe.verified(version)],
            }
            for version in recipe.versions
        ],
    }
