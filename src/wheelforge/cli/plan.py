from __future__ import annotations

from pathlib import Path

import click

from wheelforge import api
from wheelforge.cli.options import PATH, build_options, json_option
from wheelforge.core.errors import UnsupportedError, WorkError
from wheelforge.request.options import Options
from wheelforge.ui.console import print_json
from wheelforge.ui.plans import show_plan
from wheelforge.ui.progress import watching


@click.command("plan")
@build_options
@click.option("--save", type=PATH, metavar="FILE", help="Write the whole plan, for `build --plan`.")
@click.option("--check", is_flag=True, help="Exit 1 if anything is unavailable or known to fail.")
@json_option
def command(options: Options, save: Path | None, check: bool, as_json: bool) -> None:
    """Show what `build` would build, reuse or download, and why."""
    try:
        with watching() as reporter:
            # Offline there is no download to spare, and a missing file is worth knowing of.
            plan = api.plan(options, save=save, audit_all=options.offline, reporter=reporter)
    except UnsupportedError as error:
        raise WorkError(error.message, error.remedy) if check else error from None
    steps = api.steps(plan, options)
    if as_json:
        print_json({"packages": [step.as_json() for step in steps], "resolved": bool(plan.trees)})
    else:
        show_plan(plan, steps)
    if check and (failing := [s for s in steps if s.evidence in ("unavailable", "known-to-fail")]):
        raise WorkError(
            "Some packages are unavailable or known to fail.",
            "Choose another release or target, write a recipe (`wheelforge new`), or leave out "
            "what the app never imports with --omit NAME.",
            detail="\n".join(f"{s.name} on {s.target.label}: {s.reason}" for s in failing),
        )
