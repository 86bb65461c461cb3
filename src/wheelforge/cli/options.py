"""The options that build shares with the commands that take its arguments."""

from __future__ import annotations

import dataclasses
import functools
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from wheelforge.core.errors import InputError
from wheelforge.core.targets import ABIS, DEFAULT_API, DEFAULT_PYTHON, PYTHONS

Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]
PATH = click.Path(path_type=Path)


def _completing(choices: Callable[[], list[str]]) -> Callable[..., list[str]]:
    return lambda context, parameter, typed: [each for each in choices() if each.startswith(typed)]


def _recipe_names() -> list[str]:
    from wheelforge.catalog.recipes import Catalog

    return Catalog().names


complete_package = _completing(_recipe_names)
complete_abi = _completing(lambda: list(ABIS))

json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
abi_option = click.option(
    "--abi",
    multiple=True,
    metavar="ABI",
    shell_complete=complete_abi,
    help=f"Repeatable or comma-separated: {', '.join(ABIS)}.",
)
catalog_option = click.option(
    "--catalog", multiple=True, type=PATH, metavar="DIR", help="Look for recipes here first."
)
android_options: tuple[Decorator, ...] = (
    click.option("--ndk", type=PATH, metavar="DIR", help="The Android NDK to use."),
    click.option(
        "--accept-ndk-license",
        is_flag=True,
        envvar="WHEELFORGE_ACCEPT_NDK_LICENSE",
        help="Accept the NDK's licence, so that it is downloaded if none is found.",
    ),
    click.option(
        "--accept-android-licenses",
        is_flag=True,
        envvar="WHEELFORGE_ACCEPT_ANDROID_LICENSES",
        help="Accept the licences of the NDK and a system image, so that both can be downloaded.",
    ),
    click.option(
        "--target-python", metavar="FROM", help="Android's Python: official, source or a folder."
    ),
    click.option(
        "--android-root",
        metavar="FROM",
        help="Android's libraries, for tests: a folder, an SDK system image, or adb[:SERIAL].",
    ),
)
_BUILD_OPTIONS: tuple[Decorator, ...] = (
    click.argument("specs", nargs=-1, metavar="SPEC...", shell_complete=complete_package),
    click.option(
        "-r",
        "--requirement",
        "requirements",
        multiple=True,
        type=PATH,
        metavar="FILE",
        help="A requirements file, or pyproject.toml[EXTRA,...], with all that it leads to.",
    ),
    click.option("--deps", is_flag=True, help="Resolve what SPECs with a recipe require, too."),
    click.option("--omit", multiple=True, metavar="NAME", help="Leave a dependency out."),
    click.option("--pre", is_flag=True, help="Let pre-releases compete with final ones."),
    abi_option,
    click.option(
        "--python",
        multiple=True,
        metavar="X.Y",
        shell_complete=_completing(lambda: list(PYTHONS)),
        help=f"Repeatable.  [default: {DEFAULT_PYTHON}]",
    ),
    click.option("--api", type=int, help=f"Android API level.  [default: {DEFAULT_API}]"),
    click.option(
        "--with", "with_", multiple=True, metavar="FEATURE[=VALUE]", help="Turn a feature on."
    ),
    click.option("--without", multiple=True, metavar="FEATURE", help="Turn a feature off."),
    click.option("--out", type=PATH, metavar="DIR", help="Where wheels go.  [default: dist]"),
    catalog_option,
    click.option("--source", type=PATH, metavar="DIR", help="Build the recipe from these sources."),
    *android_options,
    click.option(
        "-j",
        "--jobs",
        type=click.IntRange(min=1),
        metavar="N",
        help="Compilers to run at once.  [default: by cores and free memory]",
    ),
    click.option(
        "--trim",
        type=click.Choice(["safe", "app", "none"]),
        help="[default: the recipe's, or safe]",
    ),
    click.option("--keep", multiple=True, metavar="PATTERN", help="Files that trimming keeps."),
    click.option("--drop", multiple=True, metavar="PATTERN", help="Files that trimming drops."),
    click.option(
        "--driver",
        type=click.Choice(["pep517", "cibuildwheel"]),
        help="Build the named packages through this.  [default: the recipe's, or pep517]",
    ),
    click.option(
        "--share-libraries",
        is_flag=True,
        help="Use the libraries inside the wheels that a package needs, not second copies.",
    ),
    click.option("--test/--no-test", default=True, help="Run each wheel under qemu."),
    click.option("--require-test", is_flag=True, help="Fail if a wheel could not be run."),
    click.option(
        "--keep-going", is_flag=True, help="After a failure, build all that still can be."
    ),
    click.option("--lock", type=PATH, metavar="FILE", help="Take nothing that this does not pin."),
    click.option(
        "--downloads",
        type=PATH,
        metavar="DIR",
        help="The folder that `fetch` fills.  [default: wheelforge-downloads]",
    ),
    click.option("--offline", is_flag=True, help="Use only the cache and --downloads."),
)


plan_option = click.option(
    "--plan",
    "saved",
    type=PATH,
    metavar="FILE",
    help="Build what `plan --save` wrote, and no more.",
)
# What a plan has settled. A bundle is still trimmed by --trim, --keep and --drop.
_PLANNED = (
    *("specs", "requirements", "deps", "omit", "pre", "abi", "python", "api", "with_", "without"),
    *("catalog", "source", "target_python", "driver", "share_libraries", "lock"),
)


def refuse_beside_plan(*more: str) -> None:
    context = click.get_current_context()
    for parameter in context.command.params:
        source = context.get_parameter_source(parameter.name or "")
        given = source is ParameterSource.COMMANDLINE and context.params[parameter.name or ""]
        if given and parameter.name in (*_PLANNED, *more):
            name = "SPEC" if parameter.name == "specs" else parameter.opts[-1]
            raise InputError(
                f"{name} cannot be given with --plan, which has settled that.",
                "Leave it out, or give it to `wheelforge plan --save` and save the plan again.",
            )


def gathered(*decorators: Decorator) -> Decorator:
    """Add these options, and hand the command one `options` over the project's configuration."""

    def decorate(command: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(command)
        def gather(**given: Any) -> Any:
            from wheelforge.request.options import Options, with_project_config

            names = [field.name for field in dataclasses.fields(Options) if field.name in given]
            options = Options(**{name: given.pop(name) for name in names})
            return command(options=with_project_config(options), **given)

        decorated: Callable[..., Any] = gather
        for add in reversed(decorators):
            decorated = add(decorated)
        return decorated

    return decorate


build_options = gathered(*_BUILD_OPTIONS)
