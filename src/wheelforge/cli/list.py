from __future__ import annotations

import click

from wheelforge.catalog.recipes import Catalog
from wheelforge.cli.options import catalog_option, gathered, json_option
from wheelforge.request.options import Options
from wheelforge.tools.listing import list_recipe
from wheelforge.ui.console import print_json
from wheelforge.ui.recipes import show_recipes


@click.command("list")
@gathered(catalog_option)
@json_option
def command(options: Options, as_json: bool) -> None:
    """List recipes, their features and where each was verified."""
    catalog = Catalog(options.catalog)
    recipes = [list_recipe(recipe, catalog) for recipe in catalog]
    if as_json:
        print_json({"recipes": [each.as_json() for each in recipes]})
    else:
        show_recipes(recipes)
