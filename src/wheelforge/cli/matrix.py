from __future__ import annotations

import json

import click

from wheelforge.cli.options import build_options
from wheelforge.execute.pipeline import run_plan
from wheelforge.release.matrix.jobs import GITHUB_LIMIT, build_id, fit, only
from wheelforge.release.matrix.selection import select_jobs
from wheelforge.request.options import Options
from wheelforge.request.planner import make_plan
from wheelforge.store.store import Store
from wheelforge.ui.builds import warn_of_incomplete, warn_of_untested
from wheelforge.ui.messages import show_error
from wheelforge.ui.progress import watching


@click.command("matrix")
@build_options
@click.option("--index", metavar="DIR|URL", help="Leave out the wheels that this index has.")
@click.option("--channel", metavar="NAME", help="The index's channel, as `publish` is given it.")
@click.option(
    "--changed", metavar="REF", help="Only what changed since this git commit, and its dependants."
)
@click.option("--keep-cached", is_flag=True, help="Keep the wheels that the shared cache has.")
@click.option(
    "--max-jobs",
    type=click.IntRange(min=1),
    default=GITHUB_LIMIT,
    metavar="N",
    help=f"Beyond this many, packages share jobs.  [default: {GITHUB_LIMIT}]",
)
@click.option(
    "--run", "builds", metavar="BUILDS", help="Do one job: build what its `builds` names."
)
@click.option("--json", is_flag=True, hidden=True, expose_value=False)
def command(
    options: Options,
    index: str | None,
    channel: str | None,
    changed: str | None,
    keep_cached: bool,
    max_jobs: int,
    builds: str | None,
) -> int:
    """Print a GitHub Actions matrix, as one line of JSON.

    A job needs only jobs of lower levels. Whatever WHEELFORGE_SHARED_CACHE holds is left out. Each
    runner repeats this command with --run, and so plans exactly the same builds.
    """
    if builds is not None:
        return _run(options, builds.split() or [builds])
    with Store(offline=options.offline) as store, watching() as reporter:
        is_published = None
        if index:
            from wheelforge.release.matrix.published import published_on

            is_published = published_on(index, channel, reporter)
        plan = make_plan(options, store, reporter)
        plan.refuse_unavailable()
        jobs = select_jobs(
            plan,
            store,
            reporter,
            changed=changed,
            lists=[*options.requirements, *filter(None, [options.lock_file])],
            is_published=is_published,
            keep_cached=keep_cached,
        )
    print(json.dumps({"include": [job.as_json() for job in fit(jobs, max_jobs)]}))
    return 0


def _run(options: Options, ids: list[str]) -> int:
    with Store(offline=options.offline) as store, watching() as reporter:
        outcomes = run_plan(
            only(make_plan(options, store, reporter), ids), options.settings, store, reporter
        )
    print(json.dumps({"packages": [{"id": build_id(o.spec), **o.as_json()} for o in outcomes]}))
    warn_of_incomplete(outcomes)
    warn_of_untested(outcomes)
    errors = [outcome.error for outcome in outcomes if outcome.error]
    for error in {error.message: error for error in errors}.values():
        show_error(error)
    return errors[0].exit_status if errors else 0
