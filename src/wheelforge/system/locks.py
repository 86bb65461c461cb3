"""Locks that many may hold at once, and that last exactly as long as their file is open."""

from __future__ import annotations

import sys
from typing import IO

if sys.platform == "win32":
    # Nothing is built there, so nothing needs to be kept from being pruned.
    def share(file: IO[bytes]) -> None:
        pass

    def take_if_free(file: IO[bytes]) -> bool:
        return True

else:
    import fcntl

    def share(file: IO[bytes]) -> None:
        fcntl.flock(file, fcntl.LOCK_SH)

    def take_if_free(file: IO[bytes]) -> bool:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return False
        return True
