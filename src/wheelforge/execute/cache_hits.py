"""Follows ccache's statistics log, to tell whether the cache is serving a build's compiles."""

from __future__ import annotations

import re
from collections import deque
from contextlib import suppress
from pathlib import Path

_RESULT = re.compile(rb"^(?:(direct|preprocessed)_cache_hit|cache_miss)$", re.MULTILINE)
_LATEST = 20


class CacheHits:
    def __init__(self, log: Path) -> None:
        self._log = log
        self._offset: int | None = None
        self._hits: deque[bool] = deque(maxlen=_LATEST)

    def are_most(self) -> bool:
        """Of the latest compiles. Those before the first call were probes, or an earlier run's."""
        start, self._offset = self._offset, self._offset or 0
        with suppress(FileNotFoundError), self._log.open("rb") as stream:
            stream.seek(self._offset)
            new = stream.read()
            self._offset += len(new)
            if start is not None:
                self._hits.extend(map(bool, _RESULT.findall(new)))
        return sum(self._hits) * 2 > len(self._hits)
