from __future__ import annotations

from pathlib import Path

import click

from wheelforge import api
from wheelforge.cli.options import PATH, build_options, json_option, plan_option, refuse_beside_plan
from wheelforge.request.options import Options
from wheelforge.ui.bundles import show_bundle, warn_if_untested
from wheelforge.ui.console import print_json
from wheelforge.ui.messages import show_error
from wheelforge.ui.progress import watching


@click.command("bundle")
@build_options
@plan_option
@click.option("--budget", metavar="SIZE", help="The most that each may take zipped, such as 15MB.")
@click.option("--script", type=PATH, metavar="FILE", help="Run this on each bundle, under qemu.")
@click.option(
    "--data", multiple=True, type=PATH, metavar="PATH", help="Copy this beside the script."
)
@click.option("--exempt", multiple=True, metavar="MODULE", help="The test does not import this.")
@click.option("--shrink", is_flag=True, help="Remove what the script does not load; see --keep.")
@click.option("--compile", "bytecode", is_flag=True, help="Ship bytecode in place of sources.")
@click.option("--runtime", is_flag=True, help="Add the interpreter and the standard library.")
@click.option("--benchmark", is_flag=True, help="Time the script, or its bench_* functions.")
@click.option("--device", "on_device", is_flag=True, help="Run on a phone or emulator, by adb.")
@click.option("--serial", help="Which device, if several are connected. Implies --device.")
@click.option(
    "--timeout",
    type=click.FloatRange(min=0, min_open=True),
    metavar="SECONDS",
    help="For each run.  [default: 600]",
)
@json_option
def command(
    options: Options,
    saved: Path | None,
    script: Path | None,
    data: tuple[Path, ...],
    exempt: tuple[str, ...],
    shrink: bool,
    bytecode: bool,
    runtime: bool,
    benchmark: bool,
    on_device: bool,
    serial: str | None,
    timeout: float | None,
    as_json: bool,
) -> int:
    """Make an app's whole site-packages for each target, with a zip and a size report.

    They go in OUT/bundle/TARGET. --trim, which is `app` here, and --drop act on the bundle, not
    on its wheels.
    """
    if saved:
        refuse_beside_plan()
    plan = api.load_plan(saved, options) if saved else None
    with watching() as reporter:
        what = (plan, options) if plan else (options, None)
        bundles = api.bundle(
            *what,
            script=script,
            data=data,
            exempt=exempt,
            shrink=shrink,
            compile=bytecode,
            runtime=runtime,
            benchmark=benchmark,
            device=serial or ("" if on_device else None),
            timeout=timeout,
            check=False,
            reporter=reporter,
        )
    if as_json:
        described = [
            {**each.as_json(), "output": each.verdict.output}
            | {key: str(path) for key, path in each.paths.items()}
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
