"""The command table, and the one place that turns errors into exit codes."""

from __future__ import annotations

import errno
import gc
import importlib
import io
import os
import signal
import sys
import warnings
from typing import NoReturn

import click

from wheelforge import __version__
from wheelforge.core.errors import DISK_REMEDY, InputError, PrerequisiteError, WheelforgeError

# Each lives in wheelforge.cli.<name> as `command`. Summaries stand here so that --help
# imports none of them.
COMMANDS = {
    "build": "Build, audit and test wheels.",
    "plan": "Show what would be built, reused or downloaded, and why.",
    "matrix": "Print a GitHub Actions matrix of those builds.",
    "bundle": "Make an app's whole site-packages, within a size budget.",
    "fetch": "Lock all that a build takes from outside, and gather it in one folder.",
    "list": "List recipes, their features and where each was verified.",
    "audit": "Check that wheels will load where their tags say.",
    "repair": "Vendor missing libraries and correct paths and tags.",
    "trim": "Make wheels smaller.",
    "test": "Run wheels under qemu.",
    "model": "Prepare a model, and check what it answers on a target.",
    "new": "Write a recipe from an sdist, or move one to another version.",
    "lint": "Check recipes without building them.",
    "publish": "Audit wheels, and put them on an index.",
    "yank": "Have installers pass over a published wheel.",
    "doctor": "Check this machine for what builds need.",
    "shell": "Open a shell in a package's build environment.",
    "logs": "Show a build's log.",
    "cache": "Show or prune the cache.",
    "completion": "Print the script that sets up shell completion.",
}
INTERRUPTED = 130
_REMEDIES = {
    errno.ENOSPC: DISK_REMEDY,
    errno.EDQUOT: DISK_REMEDY,
    errno.EROFS: "Choose a writable folder with --out or WHEELFORGE_CACHE.",
    errno.EACCES: "Check its permissions, or choose another folder with --out or WHEELFORGE_CACHE.",
}


class _LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        command: click.Command = importlib.import_module(f"wheelforge.cli.{cmd_name}").command
        return command

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        if args[0] not in COMMANDS and not args[0].startswith("-") and not ctx.resilient_parsing:
            from wheelforge.core.errors import unknown_choice

            raise unknown_choice("command", args[0], COMMANDS)
        return super().resolve_command(ctx, args)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl(list(COMMANDS.items()))


@click.group(cls=_LazyGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="wheelforge")
def cli() -> None:
    """Cross-build small, proven Python wheels for Android and ARM Linux."""


def main(arguments: list[str] | None = None) -> NoReturn:
    # Imports make many objects and free none, so collecting as often as usual only slows the start.
    gc.set_threshold(100_000)
    for name in ("SIGTERM", "SIGHUP"):  # Windows has no SIGHUP
        if (number := getattr(signal, name, None)) and signal.getsignal(number) is signal.SIG_DFL:
            signal.signal(number, signal.default_int_handler)
    if not sys.warnoptions:  # a build backend's warnings are raised again here, banners and all
        warnings.simplefilter("ignore", UserWarning)
    if isinstance(sys.stdout, io.TextIOWrapper):  # as stderr does, for a locale without UTF-8
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        status = cli.main(arguments, prog_name="wheelforge", standalone_mode=False)
    except click.ClickException as error:
        error.show()
        status = error.exit_code
    except (click.Abort, KeyboardInterrupt):
        click.echo("Interrupted. The same command resumes the work.", err=True)
        status = INTERRUPTED
    except WheelforgeError as error:
        status = _report(error)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        status = 1
    except OSError as error:
        status = _report(_explained(error))
    except Exception as error:
        if os.environ.get("WHEELFORGE_DEBUG"):
            raise
        status = _report(_unforeseen(error))
    sys.exit(status if isinstance(status, int) else 0)


def _explained(error: OSError) -> PrerequisiteError:
    if error.args and isinstance(error.args[0], list):
        # shutil lists every file of a tree that it could not copy, and keeps no error number.
        _, file, reason = error.args[0][0]
        number = next((number for number in _REMEDIES if os.strerror(number) in reason), 0)
        error = OSError(number, os.strerror(number) if number else reason, file)
    where = f": {error.filename}" if error.filename else ""
    remedy = _REMEDIES.get(error.errno or 0, "Check that path, then run the command again.")
    return PrerequisiteError(f"{error.strerror or error}{where}", remedy)


def _unforeseen(error: Exception) -> WheelforgeError:
    from wheelforge.system.urls import redact

    said = redact(f"{type(error).__name__}: {error}")[:1000]
    debug = "With WHEELFORGE_DEBUG=1, the same command shows where it happened."
    if isinstance(error, UnicodeError):
        return InputError(f"A file or name is not in UTF-8 ({said}).", f"Save it so. {debug}")
    if isinstance(error, RecursionError):
        return InputError("An input is nested too deeply to be read.", f"Flatten it. {debug}")
    if isinstance(error, MemoryError):
        return PrerequisiteError("There is not enough memory.", "Free some, and run it again.")
    return WheelforgeError(
        f"wheelforge met something that it does not expect. {said}",
        f"This is a bug, even if an input is wrong. {debug} Please report that.",
    )


def _report(error: WheelforgeError) -> int:
    from wheelforge.ui.messages import show_error

    show_error(error)
    return error.exit_status
