"""Writes that a reader sees whole or not at all."""

from __future__ import annotations

import errno
import os
import shutil
import stat
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

_REMOVAL_ATTEMPTS = 50


@contextmanager
def replacing(destination: Path) -> Iterator[Path]:
    """Yield a temporary path that takes the place of `destination` if all goes well."""
    destination.parent.mkdir(parents=True, exist_ok=True)
    partial = destination.with_name(f".{uuid.uuid4().hex}.part")
    try:
        yield partial
        partial.replace(destination)
    finally:
        remove(partial)


def write_text(destination: Path, text: str) -> None:
    with replacing(destination) as partial:
        partial.write_text(text, encoding="utf-8")


def copy_file(source: Path, destination: Path) -> None:
    with replacing(destination) as partial:
        shutil.copyfile(source, partial)


def remove(path: Path) -> None:
    """Delete a file or a tree if it exists, read-only folders included."""
    if path.is_symlink() or not path.is_dir():
        path.unlink(missing_ok=True)
        return
    for attempts_left in reversed(range(_REMOVAL_ATTEMPTS)):
        try:
            _remove_tree(path)
        except OSError as error:
            # The threads of a tool that has just failed may still be adding and deleting files.
            if error.errno not in (errno.ENOENT, errno.ENOTEMPTY) or not attempts_left:
                raise
        if not path.exists():
            return
        time.sleep(0.1)


def _remove_tree(path: Path) -> None:
    try:
        shutil.rmtree(path)
    except PermissionError:
        path.chmod(stat.S_IRWXU)
        for parent, folders, _ in os.walk(path):
            for folder in (Path(parent, name) for name in folders):
                if not folder.is_symlink():
                    folder.chmod(stat.S_IRWXU)
        shutil.rmtree(path)


def link(path: Path, target: Path) -> None:
    """Make `path` a symbolic link to `target`, whatever it was."""
    if not path.is_symlink() or path.readlink() != target:
        remove(path)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.symlink_to(target)
