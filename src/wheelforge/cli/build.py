from __future__ import annotations

import sys

import click

from wheelforge.cli.options import build_options, json_option
from wheelforge.execute.pipeline import run_plan
from wheelforge.request.options import Options
from wheelforge.request.planner import make_plan
from wheelforge.store.store import Store
from wheelforge.ui.builds import show_outcomes, warn_of_incomplete, warn_of_untested
from wheelforge.ui.console import print_json
from wheelforge.ui.plans import show_published, steps_of
from wheelforge.ui.progress import watching


@click.command("build")
@build_options
@click.option("--detach", is_flag=True, help="Go on in the background; see `logs --follow`.")
@click.option(
    "--check-reproducible",
    is_flag=True,
    help="Build again with an empty cache, and name the files that differ.",
)
@json_option
def command(options: Options, detach: bool, check_reproducible: bool, as_json: bool) -> int:
    """Build, audit and test wheels.

    SPEC is a requirement (name, name==1.2.3), or the path of a project or sdist.
    """
    with Store(offline=options.offline) as store, watching() as reporter:
        plan = make_plan(options, store, reporter)
        if not options.keep_going:
            plan.refuse_unavailable()
        if detach:
            _detach(store, as_json)
            return 0
        outcomes = run_plan(plan, options.settings, store, reporter)
        if check_reproducible and not any(outcome.error for outcome in outcomes):
            from wheelforge.tools import reproduce

            reproduce.check_reproducible(plan, options.settings, outcomes, store, reporter)
    published = [step for step in steps_of(plan, lambda _: True) if not step.spec]
    if as_json:
        built = [outcome.as_json() for outcome in outcomes]
        print_json({"packages": built, "not_built": [step.as_json() for step in published]})
    else:
        show_published(published)
        if outcomes:
            show_outcomes(outcomes)
    warn_of_incomplete(outcomes)
    warn_of_untested(outcomes)
    errors = [outcome.error for outcome in outcomes if outcome.error]
    for error in {error.message: error for error in errors}.values():
        from wheelforge.ui.messages import show_error

        show_error(error)
    plan.refuse_unavailable()
    return errors[0].exit_status if errors else 0


def _detach(store: Store, as_json: bool) -> None:
    from wheelforge.tools.detach import start_detached_build

    group, output = start_detached_build([a for a in sys.argv[1:] if a != "--detach"], store)
    if as_json:
        print_json({"process_group": group, "log": str(output)})
    else:
        click.echo(f"Building in the background. Its output goes to {output}")
        click.echo(f"To watch: wheelforge logs --follow\nTo stop: kill -- -{group}")
