from __future__ import annotations

import click

from wheelforge.cli.options import build_options, json_option
from wheelforge.execute.pipeline import is_cached
from wheelforge.request.options import Options
from wheelforge.request.planner import make_plan
from wheelforge.store.store import Store
from wheelforge.ui.console import print_json
from wheelforge.ui.plans import show_plan, steps_of
from wheelforge.ui.progress import watching


@click.command("plan")
@build_options
@json_option
def command(options: Options, as_json: bool) -> None:
    """Show what `build` would build, reuse or download, and why."""
    with Store(offline=options.offline) as store, watching() as reporter:
        plan = make_plan(options, store, reporter, audit_all=False)
        steps = steps_of(plan, lambda spec: is_cached(spec, store))
    if as_json:
        print_json({"packages": [step.as_json() for step in steps], "resolved": bool(plan.trees)})
    else:
        show_plan(plan, steps)
