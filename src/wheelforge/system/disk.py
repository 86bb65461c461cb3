"""Names a full disk as the cause, whichever tool met it and whatever that tool made of it."""

from __future__ import annotations

import errno
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from wheelforge.core.errors import DISK_REMEDY, PrerequisiteError, WheelforgeError

_AS_GOOD_AS_FULL = 1_000_000


class DiskFullError(PrerequisiteError):
    pass


@contextmanager
def naming_a_full_disk(folder: Path) -> Iterator[None]:
    """Enter this inside any clean-up, which frees the space and so hides the cause."""
    try:
        yield
    except DiskFullError:
        raise
    except (WheelforgeError, OSError) as error:
        said = "\n".join(filter(None, (str(error), getattr(error, "detail", ""))))
        if _is_full(folder):
            message, remedy = f"The disk that holds {folder} is full.", DISK_REMEDY
        elif any(os.strerror(number) in said for number in (errno.ENOSPC, errno.EDQUOT)):
            message = f"The disk that holds {folder}, or that of temporary files, filled up."
            remedy = f"{DISK_REMEDY} TMPDIR moves temporary files."
        else:
            raise
        findings = getattr(error, "findings", ())
        raise DiskFullError(message, remedy, detail=said, findings=findings) from error


def _is_full(folder: Path) -> bool:
    try:
        usage = shutil.disk_usage(folder)
    except OSError:
        return False
    return usage.total > 0 and usage.free < _AS_GOOD_AS_FULL  # some mounts tell no size at all
