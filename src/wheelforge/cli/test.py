from __future__ import annotations

import shlex
from dataclasses import asdict
from pathlib import Path

import click

from wheelforge.cli.options import (
    PATH,
    abi_option,
    android_options,
    catalog_option,
    gathered,
    json_option,
)
from wheelforge.core.errors import PrerequisiteError, WorkError
from wheelforge.request.options import Options
from wheelforge.store.store import Store
from wheelforge.tools.testing import Extras, run_wheels
from wheelforge.ui.builds import show_verdict
from wheelforge.ui.console import print_json
from wheelforge.ui.messages import show_error
from wheelforge.ui.progress import watching


@click.command("test")
@click.argument("wheels", nargs=-1, required=True, type=PATH, metavar="WHEEL...")
@click.option(
    "--script",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="Run this Python file instead of the recipe's smoke test.",
)
@click.option(
    "--pytest",
    metavar="ARGUMENTS",
    help="Run the package's own tests, from tests/ beside the wheel: 'package.module -k name'.",
)
@click.option(
    "--data",
    multiple=True,
    type=click.Path(exists=True, path_type=Path),
    help="Put this file or folder beside the script.",
)
@click.option("--exempt", multiple=True, metavar="MODULE", help="Do not import this module.")
@click.option("--requires", multiple=True, metavar="REQUIREMENT", help="Install this too.")
@click.option("--benchmark", is_flag=True, help="Time the script, or its bench_* functions.")
@click.option("--cpu", metavar="MODEL", help="The CPU that qemu emulates, such as cortex-a76.")
@click.option("--device", "on_device", is_flag=True, help="Run on a phone or emulator, by adb.")
@click.option("--serial", help="Which device, if several are connected. Implies --device.")
@click.option("--timeout", type=click.FloatRange(min=0, min_open=True), metavar="SECONDS")
@gathered(
    abi_option,
    click.option("--python", multiple=True, metavar="X.Y", help="For abi3 and pure wheels."),
    catalog_option,
    *android_options,
)
@json_option
def command(
    wheels: tuple[Path, ...],
    script: Path | None,
    pytest: str | None,
    data: tuple[Path, ...],
    exempt: tuple[str, ...],
    requires: tuple[str, ...],
    benchmark: bool,
    cpu: str | None,
    on_device: bool,
    serial: str | None,
    timeout: float | None,
    options: Options,
    as_json: bool,
) -> int:
    """Install wheels into the target's Python and run them, under qemu or on a device.

    Each runs its recipe's smoke test, if it has a recipe; then each of its modules is imported. The
    target comes from the wheel's tags; --abi is for pure wheels.
    """
    try:
        arguments = None if pytest is None else shlex.split(pytest)
    except ValueError as error:
        raise click.BadParameter(f"{error}.", param_hint="--pytest") from None
    device = serial or ("" if on_device else None)
    if cpu and device is not None:
        raise click.UsageError("--cpu is for qemu. Leave it out to run on a device.")
    extras = Extras(script, arguments, requires, benchmark, device, timeout, cpu, data, exempt)
    with Store() as store, watching() as reporter:
        verdicts = list(run_wheels(wheels, options, extras, store, reporter))
    if as_json:
        print_json({"wheels": [{"file": str(w), **asdict(verdict)} for w, verdict in verdicts]})
    statuses = {0}
    for wheel, verdict in verdicts:
        if not as_json:
            show_verdict(wheel, verdict, with_output=bool(script or pytest) and not benchmark)
        if verdict.status != "passed":
            kind = WorkError if verdict.status == "failed" else PrerequisiteError
            said = "failed" if verdict.status == "failed" else "was not run"
            message = f"{wheel.name} {said}: {verdict.reason.rstrip('.')}."
            show_error(kind(message, verdict.remedy, detail=verdict.output))
            statuses.add(kind.exit_status)
    return WorkError.exit_status if WorkError.exit_status in statuses else max(statuses)
