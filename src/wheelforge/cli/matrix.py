from __future__ import annotations

import json
from pathlib import Path

import click

from wheelforge import api
from wheelforge.cli.build import report_failures
from wheelforge.cli.options import PATH, build_options, plan_option
from wheelforge.core.errors import InputError
from wheelforge.core.events import Reporter
from wheelforge.plan.plan import Plan
from wheelforge.release.matrix.jobs import GITHUB_LIMIT, build_id, fit, only
from wheelforge.release.matrix.selection import select_jobs
from wheelforge.request.options import Options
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
@click.option("--save", type=PATH, metavar="FILE", help="Write the plan that the jobs are to read.")
@click.option(
    "--run", "builds", metavar="BUILDS", help="Do one job: build what its `builds` names."
)
@plan_option
@click.option("--json", is_flag=True, hidden=True, expose_value=False)
def command(
    options: Options,
    index: str | None,
    channel: str | None,
    changed: str | None,
    keep_cached: bool,
    max_jobs: int,
    save: Path | None,
    builds: str | None,
    saved: Path | None,
) -> int:
    """Print a GitHub Actions matrix, as one line of JSON.

    A job needs only jobs of lower levels. Whatever WHEELFORGE_SHARED_CACHE holds is left out. Each
    runner repeats this command with --run, and with --plan and the file that --save wrote, so that
    all of them build against the same versions.
    """
    if save and (saved or builds is not None):
        raise InputError("--save goes with neither --plan nor --run.", "Leave one of them out.")
    with options.open_store() as store, watching() as reporter:
        is_published = None
        if index and builds is None:
            from wheelforge.release.matrix.published import published_on

            is_published = published_on(index, channel, reporter)
        if saved:
            # A job may prepare its checkout before it builds, as the workflow's before-build does.
            plan = api.load_plan(saved, options, sources_as_they_are=True)
        else:
            plan = api.plan(options, save=save, reporter=reporter)
        if builds is not None:
            return _run(only(plan, builds.split() or [builds]), options, reporter)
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


def _run(job: Plan, options: Options, reporter: Reporter) -> int:
    result = api.build(job, options, check=False, reporter=reporter)
    built = [{"id": build_id(each.spec), **each.as_json()} for each in result.outcomes]
    print(json.dumps({"packages": built}))
    return report_failures(result)
