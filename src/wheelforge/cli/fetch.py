from __future__ import annotations

import click

from wheelforge.cli.options import build_options, json_option
from wheelforge.core.sizes import format_size
from wheelforge.lock.gather import fetch
from wheelforge.request.options import Options
from wheelforge.store.store import Store
from wheelforge.ui.console import print_json
from wheelforge.ui.progress import watching
from wheelforge.ui.tables import print_line


@click.command("fetch")
@build_options
@click.option("--update", is_flag=True, help="Resolve afresh, and replace the lock file.")
@click.option("--lock-only", is_flag=True, help="Write or check the lock file; gather nothing.")
@json_option
def command(options: Options, update: bool, lock_only: bool, as_json: bool) -> None:
    """Lock all that a build or bundle takes from outside, and gather it in one folder.

    The lock file, wheelforge.lock unless --lock names another, is written if it is missing.
    Afterwards the same arguments and --offline build with the network off.
    """
    with Store() as store, watching() as reporter:
        fetched = fetch(options, store, reporter, update=update, lock_only=lock_only)
    size = sum(file.stat().st_size for file in fetched.files)
    if as_json:
        print_json(
            {
                "lock": str(fetched.lock),
                "written": fetched.is_new,
                "downloads": fetched.folder and str(fetched.folder),
                "files": sorted(file.name for file in fetched.files),
                "size": size,
            }
        )
        return
    print_line(f"{fetched.lock}: {'written' if fetched.is_new else 'kept'}")
    if fetched.folder:
        print_line(f"{fetched.folder}: {len(fetched.files)} files, {format_size(size)}")
