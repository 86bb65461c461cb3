from __future__ import annotations

import os
import shutil

import click

from wheelforge.cli.options import build_options
from wheelforge.request.options import Options
from wheelforge.store.store import Store
from wheelforge.system.process import replace_process
from wheelforge.tools.shell import enter, prepare_fresh, reopen
from wheelforge.ui.progress import watching


@click.command("shell")
@build_options
@click.option("--key", help="Reopen the failed build whose message gave this key.")
@click.option("-c", "--command", "script", help="Run this instead of an interactive shell.")
def command(options: Options, key: str | None, script: str | None) -> None:
    """Open a shell in a package's patched sources, with its cross environment.

    Takes the arguments of build. Changes made there never reach a wheel: turn them into a patch.
    """
    with Store(offline=options.offline) as store:
        with watching() as reporter:
            workspace = reopen(store, key) if key else prepare_fresh(options, store, reporter)
        # Without its start-up files, which would put the build machine's tools back on PATH.
        shell = [bash, "--noprofile", "--norc"] if (bash := shutil.which("bash")) else ["/bin/sh"]
        if not script:
            click.echo(f"Sources are here, the build folder is {workspace.build}", err=True)
        store.pass_on_to_children()
        replace_process(
            [*shell, "-c", script] if script else shell,
            cwd=workspace.source,
            env=enter(workspace, os.environ.get("TERM", "dumb")),
        )
