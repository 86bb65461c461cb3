"""wheelforge audit"""

from __future__ import annotations

import atexit
import gc
from pathlib import Path

import click

from wheelforge.audit import audit_files
from wheelforge.audit.rules import all_rules, find_rule
from wheelforge.core.errors import InputError, WorkError
from wheelforge.ui import audit as ui
from wheelforge.ui.console import on_github_actions, print_json


@click.command("audit")
@click.argument(
    "paths", metavar="FILE...", nargs=-1, type=click.Path(path_type=Path, readable=False)
)
@click.option("--json", "as_json", is_flag=True, help="Print the reports as JSON.")
@click.option(
    "--ignore",
    metavar="[PACKAGE:]CODE",
    multiple=True,
    help="Leave out this code, everywhere or in one package. Repeatable or comma-separated.",
)
@click.option(
    "--for",
    "host",
    type=click.Choice(["app", "termux"]),
    default="app",
    help="Where Android wheels will run: in an app (the default), or in Termux.",
)
@click.option(
    "--beside",
    metavar="FILE",
    multiple=True,
    type=click.Path(path_type=Path, readable=False),
    help="Something that is installed too, and may supply libraries. It gets no report.",
)
@click.option(
    "--abi", metavar="ABI", help="The target of inputs that name none, such as pure wheels."
)
@click.option(
    "--api",
    type=int,
    metavar="LEVEL",
    help="The oldest Android to hold apps, trees and libraries to, in place of their own minSdk.",
)
@click.option(
    "--python-prefix",
    metavar="DIR",
    type=click.Path(path_type=Path),
    help="The target's Python, to find imports of standard modules that it was built without.",
)
@click.option("--all", "everything", is_flag=True, help="List every finding, however repetitive.")
@click.option(
    "--annotations/--no-annotations",
    "on_github",
    default=None,
    help="Also print GitHub annotations, to stderr. The default in GitHub Actions.",
)
@click.option("--explain", metavar="CODE", help="Describe one code and exit.")
@click.option("--codes", is_flag=True, help="List every code and exit.")
def command(
    paths: tuple[Path, ...],
    as_json: bool,
    ignore: tuple[str, ...],
    host: str,
    beside: tuple[Path, ...],
    abi: str | None,
    api: int | None,
    python_prefix: Path | None,
    everything: bool,
    on_github: bool | None,
    explain: str | None,
    codes: bool,
) -> None:
    """Check that wheels and apps will load where they say.

    Each FILE is a wheel, an .apk, .aab or .aar, a bare .so, a bundle's zip or folder, an
    installed tree, or a folder of these. Wheels are also judged as a set. Nothing is run or
    downloaded.

    The exit status is 1 if there is an error, and 2 if an input cannot be read.
    """
    if explain is not None or codes:
        _describe(explain, as_json)
        return
    if not paths:
        raise InputError(
            "There is nothing to audit.", "Pass wheels, apps or folders: wheelforge audit dist"
        )
    ignored: dict[str, list[str]] = {}
    for item in (item for group in ignore for item in group.split(",") if item.strip()):
        package, _, code = item.rpartition(":")
        ignored.setdefault(package.strip(), []).append(code)
    gc.set_threshold(1_000_000)  # symbol tables make many objects, and none of them is garbage
    atexit.register(gc.freeze)  # nor need they be taken apart one by one at the end
    reports = audit_files(
        paths,
        ignore=ignored.pop("", ()),
        ignore_for=ignored,
        termux=host == "termux",
        beside=beside,
        abi=abi,
        api=api,
        python=python_prefix,
    )
    if as_json:
        print_json({"schema": 1, "wheels": [report.as_json() for report in reports]})
    else:
        ui.show_reports(reports, everything=everything)
    if on_github_actions() if on_github is None else on_github:
        for report in reports:
            for line in ui.annotate(report):
                click.echo(line, err=True)
    if any(report.refused for report in reports):
        raise click.exceptions.Exit(InputError.exit_status)
    if not all(report.ok for report in reports):
        raise click.exceptions.Exit(WorkError.exit_status)


def _describe(code: str | None, as_json: bool) -> None:
    rules = list(all_rules().values()) if code is None else [find_rule(code)]
    if as_json:
        print_json({"schema": 1, "rules": [vars(rule) for rule in rules]})
    elif code is None:
        ui.show_codes(rules)
    else:
        ui.show_rule(rules[0])
