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
from wheelforge.tools.new_library import write_library_recipe
from wheelforge.ui.progress import watching

_USAGE = "Write NAME or NAME==1.2.3; or, for a C library, --library SOURCE."


@click.command("new")
@click.argument("spec", required=False)
@click.option("--bump", is_flag=True, help="Move an existing recipe to that version instead.")
@click.option(
    "--library",
    metavar="SOURCE",
    help="Write a C or C++ library's recipe, from an archive's address, "
    "debian:SOURCE-PACKAGE/FILE, an archive or a folder.",
)
@gathered(catalog_option)
def command(spec: str | None, bump: bool, library: str | None, options: Options) -> None:
    """Write a recipe from a package's sdist, into the first catalogue or ./recipes.

    SPEC is NAME, for its newest release, or NAME==VERSION. With --library it is needed only if
    the name of SOURCE does not tell both.
    """
    if library and bump:
        raise InputError("--bump cannot move a library.", "Change its version and source by hand.")
    requirement = _parse(spec) if spec else None
    into = next(iter(options.catalog), Path("recipes"))
    with Store() as store, watching() as reporter:
        if library:
            path = write_library_recipe(library, requirement, into, Fetcher(store), reporter)
        elif requirement:
            catalog = Catalog([folder for folder in (into, *options.catalog) if folder.exists()])
            write = bump_recipe if bump else write_new_recipe
            path = write(requirement, into, catalog, Fetcher(store), reporter)
        else:
            raise InputError("No package is named.", _USAGE)
    click.echo(path)


def _parse(spec: str) -> Requirement:
    try:
        return Requirement(spec)
    except InvalidRequirement:
        raise InputError(f"'{spec}' is not a requirement.", _USAGE) from None
