from __future__ import annotations

import sys
from pathlib import Path

import click

from wheelforge import api
from wheelforge.cli.options import build_options, json_option, plan_option, refuse_beside_plan
from wheelforge.core.events import Reporter
from wheelforge.plan.plan import Plan
from wheelforge.plan.steps import steps_of
from wheelforge.request.options import Options
from wheelforge.request.resume import UnfinishedPlan
from wheelforge.ui.builds import show_outcomes, warn_of_incomplete, warn_of_untested
from wheelforge.ui.console import print_json
from wheelforge.ui.plans import show_published
from wheelforge.ui.progress import watching


@click.command("build")
@build_options
@plan_option
@click.option("--detach", is_flag=True, help="Go on in the background; see `logs --follow`.")
@click.option(
    "--check-reproducible",
    is_flag=True,
    help="Build again with an empty cache, and name the files that differ.",
)
@json_option
def command(
    options: Options, saved: Path | None, detach: bool, check_reproducible: bool, as_json: bool
) -> int:
    """Build, audit and test wheels.

    SPEC is a requirement (name, name==1.2.3), or the path of a project or sdist.
    """
    if saved:
        refuse_beside_plan("trim", "keep", "drop")
    plan = api.load_plan(saved, options) if saved else None
    with watching() as reporter:
        if detach:
            _detach(plan, options, reporter, as_json)
            return 0
        result = api.build(
            plan or options, options if plan else None, check=False, reporter=reporter
        )
        if check_reproducible and not result.errors:
            from wheelforge.tools import reproduce

            with options.open_store() as store:
                reproduce.check_reproducible(
                    result.plan, options.settings, result.outcomes, store, reporter
                )
    published = [step for step in steps_of(result.plan, lambda _: True) if not step.spec]
    if as_json:
        built = [outcome.as_json() for outcome in result.outcomes]
        print_json({"packages": built, "not_built": [step.as_json() for step in published]})
    else:
        show_published(published)
        if result.outcomes:
            show_outcomes(result.outcomes)
    status = report_failures(result)
    result.plan.refuse_unavailable()
    return status


def report_failures(result: api.BuildResult) -> int:
    """Returns the exit status."""
    warn_of_incomplete(result.outcomes)
    warn_of_untested(result.outcomes)
    for error in result.errors:
        from wheelforge.ui.messages import show_error

        show_error(error)
    return result.errors[0].exit_status if result.errors else 0


def _detach(saved: Plan | None, options: Options, reporter: Reporter, as_json: bool) -> None:
    from wheelforge.tools.detach import start_detached_build

    with options.open_store() as store:
        unfinished = UnfinishedPlan(options, store)
        plan = saved or unfinished.load(reporter) or api.plan(options, reporter=reporter)
        if not options.keep_going:
            plan.refuse_unavailable()
        if not saved:
            unfinished.keep(plan)  # where the build in the background finds it
        group, output = start_detached_build([a for a in sys.argv[1:] if a != "--detach"], store)
    if as_json:
        print_json({"process_group": group, "log": str(output)})
    else:
        click.echo(f"Building in the background. Its output goes to {output}")
        click.echo(f"To watch: wheelforge logs --follow\nTo stop: kill -- -{group}")
