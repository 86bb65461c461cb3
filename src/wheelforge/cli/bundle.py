from __future__ import annotations

from dataclasses import replace
from pathlib import Path

import click

from wheelforge.cli.options import PATH, build_options, json_option
from wheelforge.release.bundle.make import make_bundles
from wheelforge.release.bundle.options import BundleOptions
from wheelforge.release.bundle.result import ARCHIVE, REPORT, SITE
from wheelforge.request.options import Options
from wheelforge.request.planner import make_plan
from wheelforge.store.store import Store
from wheelforge.ui.bundles import show_bundle, warn_if_untested
from wheelforge.ui.console import print_json
from wheelforge.ui.messages import show_error
from wheelforge.ui.progress import watching


@click.command("bundle")
@build_options
@click.option("--budget", metavar="SIZE", help="The most that each zip may take, such as 15MB.")
@click.option("--script", type=PATH, metavar="FILE", help="Run this on each bundle, under qemu.")
@click.option(
    "--data", multiple=True, type=PATH, metavar="PATH", help="Copy this beside the script."
)
@json_option
def command(options: Options, script: Path | None, data: tuple[Path, ...], as_json: bool) -> int:
    """Make an app's whole site-packages for each target, with a zip and a size report.

    They go in OUT/bundle/TARGET. --trim, which is `app` here, and --drop act on the bundle, not
    on its wheels.
    """
    wanted = BundleOptions(
        trim=options.trim or "app",
        keep=options.keep,
        drop=options.drop,
        omit=options.omitted,
        budget=options.budget,
        script=script,
        data=data,
    )
    # The wheels are those of `build`. Only the bundle is trimmed for an app.
    options = replace(options, deps=True, drop=(), trim="none" if options.trim == "none" else None)
    with Store(offline=options.offline) as store, watching() as reporter:
        bundles = make_bundles(
            make_plan(options, store, reporter),
            options.settings,
            wanted,
            store,
            reporter,
            replan=lambda built: make_plan(options, store, reporter, built=built),
        )
    if as_json:
        paths = {"site_packages": SITE, "zip": ARCHIVE, "report": REPORT}
        described = [
            {**each.as_json(), "output": each.verdict.output}
            | {key: str(each.folder / name) for key, name in paths.items()}
            for each in bundles
        ]
        print_json({"bundles": described})
    for bundle in bundles:
        if not as_json:
            show_bundle(bundle)
        warn_if_untested(bundle)
        if bundle.error:
            show_error(bundle.error)
    return max(bundle.error.exit_status if bundle.error else 0 for bundle in bundles)
