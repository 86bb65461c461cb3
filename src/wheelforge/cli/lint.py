from __future__ import annotations

from pathlib import Path

import click

from wheelforge.catalog.recipes import Catalog
from wheelforge.catalog.schema import RecipeFile
from wheelforge.cli.options import PATH, catalog_option, gathered, json_option
from wheelforge.core.errors import InputError
from wheelforge.core.findings import errors_in
from wheelforge.core.sizes import counted
from wheelforge.request.options import Options
from wheelforge.tools.lint import lint
from wheelforge.ui.console import print_json, results
from wheelforge.ui.messages import show_finding
from wheelforge.ui.tables import print_line


@click.command("lint")
@click.argument("folders", nargs=-1, type=PATH, metavar="[DIR]...")
@gathered(catalog_option)
@click.option("--schema", is_flag=True, help="Print recipe.toml's JSON Schema, for editors.")
@json_option
def command(folders: tuple[Path, ...], options: Options, schema: bool, as_json: bool) -> int:
    """Check recipes without building them.

    DIR is a catalogue or one recipe's folder. Without any, every known recipe is checked.
    """
    if schema:
        print_json(RecipeFile.model_json_schema())
        return 0
    given = [folder.parent if folder.is_file() else folder for folder in folders]
    # A recipe that is named alone may need its neighbours.
    neighbours = [folder.resolve().parent for folder in given if (folder / "recipe.toml").is_file()]
    catalog = Catalog([*given, *neighbours, *options.catalog])
    if not (names := catalog.recipe_names(under=given)):
        raise InputError("There is no recipe there.", "Name a folder that holds NAME/recipe.toml.")
    findings = lint(catalog, names)
    errors = errors_in(findings)
    if as_json:
        print_json({"ok": not errors, "findings": [finding.as_json() for finding in findings]})
    else:
        for finding in findings:
            show_finding(results(), finding)
        warnings = counted(len(findings) - len(errors), "warning")
        print_line(f"{len(names)} checked: {counted(len(errors), 'error')}, {warnings}")
    return InputError.exit_status if errors else 0
