from __future__ import annotations

from pathlib import Path

import click

from wheelforge.cli.options import json_option
from wheelforge.core.errors import InputError
from wheelforge.release.publish.static import StaticIndex
from wheelforge.release.publish.yanks import checked_reason
from wheelforge.system.remote import is_server, open_remote
from wheelforge.ui.publish import show_yanks


@click.command("yank")
@click.argument("filenames", metavar="FILENAME...", nargs=-1, required=True)
@click.option(
    "--from",
    "address",
    required=True,
    metavar="DIR|URL",
    help="A static index in a folder or at s3://BUCKET/PREFIX.",
)
@click.option("--reason", metavar="TEXT", help="What installers tell whoever has pinned the file.")
@click.option("--undo", is_flag=True, help="Offer the file again.")
@click.option("--channel", metavar="NAME", help="Only here.  [default: wherever the file is]")
@json_option
def command(
    filenames: tuple[str, ...],
    address: str,
    reason: str | None,
    undo: bool,
    channel: str | None,
    as_json: bool,
) -> None:
    """Have installers pass over a published wheel (PEP 592).

    The file stays on the index, so that whoever pins its exact version can still install it.
    """
    if not address.strip():
        raise InputError("--from is empty.", "Name the folder or s3:// address of the index.")
    if is_server(address):
        raise InputError(
            "Nothing can be yanked through an http(s) address: servers have no common way to.",
            "For a static index, name the folder or s3:// address that was given to `publish "
            "--to`. On a server, use its own pages or tools.",
        )
    stated = None if undo else checked_reason(reason)
    names = [Path(filename).name for filename in filenames]
    show_yanks(StaticIndex(open_remote(address)).yank(names, stated, channel), as_json=as_json)
