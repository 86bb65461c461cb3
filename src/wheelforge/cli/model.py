from __future__ import annotations

import math
import re
from dataclasses import asdict, replace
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
from wheelforge.release.model.check import CheckOptions, check_model
from wheelforge.release.model.prepare import prepare_model
from wheelforge.request.options import Options
from wheelforge.ui.console import print_json
from wheelforge.ui.messages import show_error
from wheelforge.ui.models import show_check, show_prepared
from wheelforge.ui.progress import watching

_EXISTING = click.Path(exists=True, path_type=Path)
_model_argument = click.argument("model", type=PATH)
_runtime_option = click.option(
    "--runtime", metavar="REQUIREMENT", help="The runtime and its version, as NAME==1.2."
)
_offline_option = click.option("--offline", is_flag=True, help="Use only the cache.")


@click.group("model")
def command() -> None:
    """Prepare a model for a device, and check what it answers there."""


@command.command()
@_model_argument
@click.option("--out", "folder", required=True, type=PATH, metavar="DIR", help="Where it goes.")
@click.option("--quantize", type=click.Choice(["int8", "fp16"]), help="Shrink its weights.")
@click.option(
    "--calibration",
    type=_EXISTING,
    metavar="PATH",
    help="Real inputs for static int8: a .npz or .npy file, or a folder of them.",
)
@_runtime_option
@gathered(catalog_option, _offline_option)
@json_option
def prepare(
    model: Path,
    folder: Path,
    quantize: str | None,
    calibration: Path | None,
    runtime: str | None,
    options: Options,
    as_json: bool,
) -> int:
    """Convert a model for its runtime, and list the operators that it needs."""
    with watching() as reporter:
        prepared = prepare_model(
            model,
            folder,
            options,
            reporter,
            quantize=quantize,
            calibration=calibration,
            requirement=runtime,
        )
    if as_json:
        paths = {"model": str(prepared.model), "files": list(map(str, prepared.files))}
        print_json(asdict(prepared) | paths)
    else:
        show_prepared(prepared, calibrated=calibration is not None)
    return 0


@command.command()
@_model_argument
@gathered(
    abi_option,
    click.option("--python", multiple=True, metavar="X.Y", help="The target's Python."),
    click.option("--api", type=int, help="Android API level."),
    click.option(
        "--with", "with_", multiple=True, metavar="FEATURE[=VALUE]", help="Turn a feature on."
    ),
    click.option("--without", multiple=True, metavar="FEATURE", help="Turn a feature off."),
    catalog_option,
    *android_options,
    _offline_option,
)
@_runtime_option
@click.option(
    "--wheel",
    "wheels",
    multiple=True,
    type=_EXISTING,
    metavar="PATH",
    help="Use this wheel, or those in this folder, and build none.",
)
@click.option(
    "--input",
    "inputs",
    multiple=True,
    metavar="[NAME=]FILE",
    help="Real inputs: a .npz of arrays by name, or a .npy for one input.",
)
@click.option(
    "--shape",
    "shapes",
    multiple=True,
    metavar="NAME=SIZES",
    help="Of an input to make, as image=1,3,224,224, or of a dynamic dimension, as length=128.",
)
@click.option("--provider", "providers", multiple=True, metavar="NAME", help="Run only this one.")
@click.option(
    "--tolerance",
    type=click.FloatRange(min=0, max=math.inf, max_open=True),
    metavar="SHARE",
    help="Of the largest output.  [default: 0.001, or 0.05 in 8 or 16 bits]",
)
@click.option("--cpu", metavar="MODEL", help="The CPU that qemu emulates, such as cortex-a76.")
@click.option("--device", "on_device", is_flag=True, help="Run on a phone or emulator, by adb.")
@click.option("--serial", help="Which device, if several are connected. Implies --device.")
@click.option("--timeout", type=click.FloatRange(min=0, min_open=True), metavar="SECONDS")
@json_option
def check(
    model: Path,
    options: Options,
    runtime: str | None,
    wheels: tuple[Path, ...],
    inputs: tuple[str, ...],
    shapes: tuple[str, ...],
    providers: tuple[str, ...],
    tolerance: float | None,
    cpu: str | None,
    on_device: bool,
    serial: str | None,
    timeout: float | None,
    as_json: bool,
) -> int:
    """Run a model on each provider or delegate of the target, and compare its answers.

    The runtime is a published wheel if a sound one fits, and is otherwise built from its recipe.
    """
    device = serial or ("" if on_device else None)
    if cpu and device is not None:
        raise click.UsageError("--cpu is for qemu. Leave it out to run on a device.")
    if tolerance is not None and math.isnan(tolerance):
        raise click.BadParameter("it is not a number.", param_hint="--tolerance")
    # The configuration's features are those of the app's packages, which are not built here.
    typed = click.get_current_context().params
    if wheels and (typed["with_"] or typed["without"]):
        raise click.UsageError("--wheel builds nothing. Leave it out, or --with and --without.")
    options = replace(options, with_=typed["with_"], without=typed["without"])
    wanted = CheckOptions(
        requirement=runtime,
        wheels=wheels,
        inputs=list(map(_input, inputs)),
        shapes=dict(map(_shape, shapes)),
        providers=providers,
        tolerance=tolerance,
        cpu=cpu,
        device=device,
        timeout=timeout,
    )
    with watching() as reporter:
        checks = list(check_model(model, options, wanted, reporter))
    if as_json:
        print_json({"checks": [each.as_json() for each in checks]})
    for each in checks:
        if not as_json:
            show_check(each)
        if each.error:
            show_error(each.error)
    return min((each.error.exit_status for each in checks if each.error), default=0)


def _input(text: str) -> tuple[str | None, Path]:
    name, _, file = text.partition("=")
    if Path(text).is_file():
        return None, Path(text)
    if not Path(file).is_file():
        raise click.BadParameter(f"{file or text} is not a file.", param_hint="--input")
    return name, Path(file)


def _shape(text: str) -> tuple[str, list[int]]:
    if not (match := re.fullmatch(r"(.+)=(\d{1,9}(?:[,x] ?\d{1,9})*)", text)):
        message = f"write '{text}' like image=1,3,224,224 or length=128."
        raise click.BadParameter(message, param_hint="--shape")
    return match[1], list(map(int, re.findall(r"\d+", match[2])))
