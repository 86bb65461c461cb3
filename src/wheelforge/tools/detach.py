"""Builds that go on after their terminal has closed."""

from __future__ import annotations

import os
import sys
import time
from collections.abc import Sequence
from pathlib import Path

from wheelforge.store.store import Store
from wheelforge.system.locks import share, take_if_free
from wheelforge.system.process import start_detached


def start_detached_build(arguments: Sequence[str], store: Store) -> tuple[int, Path]:
    """Return its process group, and the file that gets its output."""
    path = store.folder("logs") / f"detached-{time.strftime('%Y%m%d-%H%M%S')}-{os.getpid()}.log"
    with path.open("ab") as output:
        # The lock goes with the open file, so it lasts exactly as long as the build.
        share(output)
        return start_detached([sys.executable, "-P", "-m", "wheelforge", *arguments], output), path


def is_running(output: Path) -> bool:
    with output.open("rb") as file:
        return not take_if_free(file)


def latest_output(store: Store, newest_log: Path | None) -> Path | None:
    """That of the last detached build, unless it has ended and another build came since."""
    output = max(store.root.glob("logs/detached-*.log"), default=None)
    if output and newest_log and not is_running(output):
        return output if output.stat().st_mtime >= newest_log.stat().st_mtime else None
    return output
