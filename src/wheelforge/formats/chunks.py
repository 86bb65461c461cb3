"""Looks ahead in, and seeks in, bytes that arrive in chunks."""

from __future__ import annotations

import io
import itertools
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import IO

IN_MEMORY = 64_000_000


@contextmanager
def spooled(chunks: Iterable[bytes], size: int) -> Iterator[IO[bytes]]:
    """The chunks as a seekable stream: in memory, or else in a file that has no name."""
    # Sized in advance, a buffer is not copied as it grows.
    with io.BytesIO(bytes(size)) if size <= IN_MEMORY else tempfile.TemporaryFile() as stream:
        stream.writelines(chunks)
        stream.seek(0)
        yield stream


def peek(chunks: Iterator[bytes], size: int) -> tuple[bytes, Iterator[bytes]]:
    """The first `size` bytes or more, and all the chunks again."""
    first = b""
    while len(first) < size and (chunk := next(chunks, b"")):
        first += chunk
    return first, itertools.chain([first], chunks)
