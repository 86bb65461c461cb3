from __future__ import annotations

import sys
from functools import partial

import click

from wheelforge.cli.options import complete_abi, complete_package
from wheelforge.execute.logs import find_logs, no_log_error, read_log
from wheelforge.store.store import Store
from wheelforge.tools.detach import is_running, latest_output


@click.command("logs")
@click.argument("package", required=False, shell_complete=complete_package)
@click.option("--abi", shell_complete=complete_abi, help="Of a build for this ABI.")
@click.option("--python", metavar="X.Y", help="Of a build for this Python.")
@click.option("-f", "--follow", is_flag=True, help="Keep printing until that build ends.")
@click.option("--path", is_flag=True, help="Print where the log is instead.")
def command(
    package: str | None, abi: str | None, python: str | None, follow: bool, path: bool
) -> None:
    """Show the log of the latest build, or of PACKAGE's latest.

    After `build --detach`, and with nothing named, show that command's own output.
    """
    store = Store()
    logs = find_logs(store, package, abi, python)
    newest = logs[0].path if logs else None
    if not (package or abi or python) and (file := latest_output(store, newest)):
        is_growing = partial(is_running, file)
    elif newest:
        file, is_growing = newest, partial(store.is_being_made, "builds", logs[0].key)
    else:
        raise no_log_error(store, package)
    if path:
        click.echo(file)
        return
    for chunk in read_log(file, lambda: follow and is_growing()):
        sys.stdout.buffer.write(chunk)
        sys.stdout.buffer.flush()
