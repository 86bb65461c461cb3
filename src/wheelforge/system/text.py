"""Reads text files as editors and shells really save them."""

from __future__ import annotations

import io
import json
from pathlib import Path

from wheelforge.core.errors import InputError


def read_text(path: Path) -> str:
    """Decode UTF-8, UTF-16 or UTF-32, and end every line with a line feed."""
    try:
        raw = path.read_bytes()
        return io.TextIOWrapper(io.BytesIO(raw), json.detect_encoding(raw)).read()
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.", "Check the path.") from error
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise InputError(
            f"{path}:{line}: this is not UTF-8 text.", "Save the file as UTF-8."
        ) from error
