"""Folders that are found by name rather than by key, made once and renamed into place."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path

from wheelforge.core.errors import PrerequisiteError
from wheelforge.core.events import Reporter
from wheelforge.system.atomic import remove
from wheelforge.system.disk import naming_a_full_disk
from wheelforge.system.workers import raise_if_stopping


def ensure_folder(
    path: Path, make: Callable[[Path], Path], whole: Callable[[Path], bool], reporter: Reporter
) -> None:
    """Unless `path` is whole, have `make` work in a scratch folder and name what goes there."""
    if whole(path):
        return
    import filelock

    scratch = path.with_name(f".{path.name}.part")
    lock, waited = filelock.FileLock(path.with_name(f".{path.name}.lock")), False
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        while not lock.is_locked:
            try:
                lock.acquire(timeout=1)
            except filelock.Timeout:
                raise_if_stopping()
                if not waited:
                    reporter.note(f"waiting for another build that is making {path}")
                waited = True
        if not whole(path):
            remove(scratch)
            scratch.mkdir()
            with naming_a_full_disk(path.parent):
                made = make(scratch)
            remove(path)
            made.rename(path)
    except OSError as error:
        raise PrerequisiteError(
            f"Cannot make {path}: {error.strerror or error}.",
            "Free some disk space, or set WHEELFORGE_CACHE to a writable folder that has some.",
        ) from error
    finally:
        if lock.is_locked:
            remove(scratch)
            lock.release()
