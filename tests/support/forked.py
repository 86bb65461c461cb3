"""Runs the command in a fork of a process that has done its imports, which take half a second."""

import multiprocessing
import os
import runpy
import sys
import tempfile
from pathlib import Path

_FORKS = multiprocessing.get_context("forkserver")
_FORKS.set_forkserver_preload(
    [
        *(f"wheelforge.cli.{name}" for name in ("audit", "build", "bundle", "publish", "test")),
        *(f"wheelforge.execute.{name}" for name in ("compile", "finish")),
        *("cyclonedx.contrib.license.factories", "cyclonedx.output.json"),
        *("build", "jinja2.sandbox", "pypi_simple", "requests", "rich.console", "tomlkit"),
    ]
)
_READ_AT_START = ("PYTHON", "LANG", "LC_", "TZ")
_FIRST_ENVIRON = dict(os.environ)


def can_fork(environ):
    """Whether a new interpreter would start as this one did."""
    changed = environ.items() ^ _FIRST_ENVIRON.items()
    return not any(name.startswith(_READ_AT_START) for name, _ in changed)


def run_forked(arguments, cwd, environ):
    """The exit status, the output and the diagnostics."""
    with tempfile.NamedTemporaryFile() as out, tempfile.NamedTemporaryFile() as err:
        child = _FORKS.Process(target=_main, args=(arguments, cwd, environ, out.name, err.name))
        child.start()
        child.join()
        return child.exitcode, Path(out.name).read_text(), Path(err.name).read_text()


def _main(arguments, cwd, environ, out, err):
    for number, file in enumerate((os.devnull, out, err)):
        os.dup2(os.open(file, os.O_RDWR | os.O_APPEND), number)
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(environ)
    sys.argv[1:] = arguments
    runpy.run_module("wheelforge", run_name="__main__", alter_sys=True)
