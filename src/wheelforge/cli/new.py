from __future__ import annotations

from pathlib import Path

import click
from packaging.requirements import InvalidRequirement, Requirement

from wheelforge.catalog.recipes import Catalog
from wheelforge.cli.options import catalog_option, gathered
from wheelforge.core.errors import InputError
from wheelforge.request.options import Options
from wheelforge.sources.fetcher import Fetcher
from wheelforge.store.store import Store
from wheelforge.tools.new import bump_recipe, write_new_recipe
from wheelforge.ui.progress import watching


@click.command("new")
@click.argument("spec")
@click.option("--bump", is_flag=True, help="Move an existing recipe to that version instead.")
@gathered(catalog_option)
def command(spec: str, bump: bool, options: Options) -> None:
    """Write a recipe from a package's sdist, into the first catalogue or ./recipes.

    SPEC is NAME, for its newest release, or NAME==VERSION.
    """
    try:
        requirement = Requirement(spec)
    except InvalidRequirement:
        raise InputError(f"'{spec}' is not a requirement.", "Write NAME or NAME==1.2.3.") from None
    into = next(iter(options.catalog), Path("recipes"))
    catalog = Catalog([folder for folder in (into, *options.catalog) if folder.exists()])
    with Store() as store, watching() as reporter:
        write = bump_recipe if bump else write_new_recipe
        path = write(requirement, into, catalog, Fetcher(store), reporter)
    click.echo(path)
