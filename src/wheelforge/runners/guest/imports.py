"""Runs inside the target's Python: imports modules, and reports what each failure looked like."""

from __future__ import annotations

import contextlib
import faulthandler
import importlib
import os
import signal
import sys
from importlib.machinery import ExtensionFileLoader, ModuleSpec

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any


class StillImporting(BaseException):
    """The module is a program that waits for something."""


class Misses:
    """The last finder to be asked, so it hears of each module that no other found."""

    def __init__(self) -> None:
        self.names: list[str] = []

    def find_spec(self, name: str, path: object = None, target: object = None) -> None:
        self.names.append(name)


def watch_extensions() -> set[str]:
    """Returns a set that gains the file of each extension whose init succeeds, by whatever name."""
    initialized, execute = set(), ExtensionFileLoader.exec_module

    def execute_and_note(loader: ExtensionFileLoader, module: Any) -> None:
        execute(loader, module)
        initialized.add(os.path.normpath(loader.path))

    ExtensionFileLoader.exec_module = execute_and_note  # type: ignore[method-assign, assignment]
    return initialized


def import_all(
    modules: list[tuple[str, str]],
    initialized: set[str],
    folder: str,
    patience: int,
    report: Callable[..., None],
) -> None:
    """Each module is its name and, for an extension, its file. Packages precede their modules."""
    _divert_output(f"{folder}/imports.log")
    threads, process, misses = _threads(), os.getpid(), Misses()
    sys.meta_path.append(misses)
    failed: set[str] = set()
    for name, extension in modules:
        parts = name.split(".")
        reachable = all(parts) and not any(".".join(parts[:n]) in failed for n in range(len(parts)))
        if not (reachable or extension):
            continue
        report("importing", name)
        if (file := f"{folder}/site/{extension}") in initialized:
            continue
        sys.argv[:] = [name]
        try:
            signal.signal(signal.SIGALRM, _give_up)
            signal.alarm(patience if len(parts) > 1 and not extension else 0)
            if reachable and (not extension or _imports(name.rpartition(".")[0])):
                importlib.import_module(name)
            else:
                _initialize(name.lstrip("."), file)
        except BaseException as error:
            signal.alarm(0)
            failed.add(name)
            report("failed", _describe(name, error, misses.names))
        if os.getpid() != process:  # the module forked
            os._exit(0)
    signal.alarm(0)
    # Modules that import each other may work in only one order.
    report("recovered", [name for name in failed if sys.modules.get(name)])
    report("finished")
    if _threads() - threads:  # Python would wait for them for ever
        os._exit(0)


def _imports(package: str) -> bool:
    """Its failure, if any, is reported under its own name."""
    try:
        return not package or bool(importlib.import_module(package))
    except (Exception, SystemExit):
        return False


def _initialize(name: str, file: str) -> None:
    """Run the init of an extension that cannot be imported. Without its package it may object."""
    loader = ExtensionFileLoader(name, file)
    try:
        loader.exec_module(loader.create_module(ModuleSpec(name, loader, origin=file)))
    except Exception as error:
        if isinstance(error, ImportError) and error.path == file:  # the linker refused it
            raise


def _give_up(*_: object) -> None:
    raise StillImporting("it was still running")


def _threads() -> set[object]:
    threading = sys.modules.get("threading")
    running = set(threading.enumerate()) - {threading.main_thread()} if threading else set()
    return {each for each in running if not each.daemon}


def _divert_output(log: str) -> None:
    """What modules print is no part of the script's output."""
    for stream in (sys.stdout, sys.stderr):
        with contextlib.suppress(Exception):
            stream.flush()
    descriptor = os.open(log, os.O_WRONLY | os.O_CREAT | os.O_TRUNC | os.O_APPEND)
    os.dup2(descriptor, 1)
    os.dup2(descriptor, 2)
    faulthandler.enable(descriptor, all_threads=False)


def _is_absent(error: ImportError) -> bool:
    """A standard extension whose own library is missing is as good as absent."""
    if isinstance(error, ModuleNotFoundError):
        return bool(error.name)
    return error.name in sys.stdlib_module_names and not str(error).startswith("cannot import")


def _describe(name: str, error: BaseException, missed: list[str]) -> dict[str, Any]:
    chain: list[BaseException] = []
    cause: BaseException | None = error
    while cause is not None and cause not in chain:
        chain.append(cause)
        cause = cause.__cause__ or cause.__context__
    frames, trace = [], error.__traceback__
    while trace:
        frames.append((trace.tb_frame.f_code.co_filename, trace.tb_lineno))
        trace = trace.tb_next
    absent = [each.name for each in chain if isinstance(each, ImportError) and _is_absent(each)]
    return {
        "module": name,
        "kinds": [kind.__name__ for kind in type(error).__mro__],
        "message": str(error)[:2000],
        "causes": [f"{type(each).__name__}: {each}"[:500] for each in chain[1:]],
        "absent": absent[-1] if absent else "",
        "missed": sorted({each for each in missed if "." not in each}),
        "frames": [frame for frame in frames[1:] if "importlib" not in frame[0]],
    }
