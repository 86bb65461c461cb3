from __future__ import annotations

from pathlib import Path

import click

from wheelforge.catalog.config import find_config
from wheelforge.cli.options import json_option
from wheelforge.core.errors import InputError
from wheelforge.release.publish.static import StaticIndex
from wheelforge.release.publish.wheels import load_wheels
from wheelforge.system.remote import is_server, open_remote
from wheelforge.ui.progress import watching
from wheelforge.ui.publish import show_results


@click.command("publish")
@click.argument(
    "paths", metavar="WHEEL...", nargs=-1, type=click.Path(path_type=Path, readable=False)
)
@click.option(
    "--to",
    required=True,
    metavar="DIR|URL",
    help="A static index in a folder or at s3://BUCKET/PREFIX, or a server's upload address.",
)
@click.option(
    "--channel",
    metavar="NAME",
    help="Put every wheel in this channel.  [default: main, or a variant's local version]",
)
@click.option("--index", metavar="URL", help="A server's simple index, if it is not below --to.")
@click.option(
    "--ignore",
    metavar="CODE",
    multiple=True,
    help="An audit code to pass over. Repeatable or comma-separated.",
)
@click.option(
    "--for",
    "host",
    type=click.Choice(["app", "termux"]),
    default="app",
    help="Where Android wheels will run, for the audit: in an app (the default), or in Termux.",
)
@click.option(
    "--require-test/--no-require-test",
    default=None,
    help="Publish nothing unless every wheel has a passed test.  [default: as configured, or no]",
)
@click.option("--dry-run", is_flag=True, help="Audit and compare, and write nothing.")
@json_option
def command(
    paths: tuple[Path, ...],
    to: str,
    channel: str | None,
    index: str | None,
    ignore: tuple[str, ...],
    host: str,
    require_test: bool | None,
    dry_run: bool,
    as_json: bool,
) -> None:
    """Audit wheels, and put them on an index.

    WHEEL is a wheel or a folder of them. The same bytes again change nothing; other bytes under a
    published name are refused. A server's credentials are read from WHEELFORGE_PUBLISH_USERNAME
    and WHEELFORGE_PUBLISH_PASSWORD.
    """
    if not to.strip():
        raise InputError("--to is empty.", "Name a folder, an s3:// address or a server.")
    if index and not is_server(to):
        raise InputError("--index is for uploads to a server.", "Drop it.")
    ignored = [code for group in ignore for code in group.split(",") if code.strip()]
    if require_test is None:
        require_test = find_config(Path.cwd())[0].require_test
    with watching() as reporter:
        wheels = load_wheels(
            paths,
            reporter,
            channel=channel,
            ignore=ignored,
            termux=host == "termux",
            require_test=require_test,
        )
        if is_server(to):
            from wheelforge.release.publish.server import Server, refuse_variants

            if not channel:
                refuse_variants(wheels)
            results = Server(to, index, reporter).publish(wheels, reporter, dry_run=dry_run)
        else:
            results = StaticIndex(open_remote(to)).publish(wheels, reporter, dry_run=dry_run)
    show_results(results, as_json=as_json)
