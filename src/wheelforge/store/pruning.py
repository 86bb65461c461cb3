"""Measures the cache, and removes what no running build uses."""

from __future__ import annotations

import contextlib
import os
import time
import typing
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path

from wheelforge.store.store import KEY_LENGTH, Kind, Store
from wheelforge.system.atomic import remove

KEYED = typing.get_args(Kind)
# Each of these is kept by another program, or as a whole.
WHOLE = (
    "bazel",
    "ccache",
    "conda",
    "cython",
    "logs",
    "ndk",
    "plans",
    "probes",
    "roots",
    "snapshots",
    "tmp",
    "uv",
)
KINDS = tuple(sorted((*KEYED, *WHOLE)))
_DAY = 86400


@dataclass(frozen=True)
class Item:
    kind: str
    path: Path
    size: int
    last_used: float

    @property
    def lock_name(self) -> str:
        return self.kind if self.kind in WHOLE else f"{self.kind}/{self.path.name[:KEY_LENGTH]}"

    @property
    def is_debris(self) -> bool:
        """Left by a run that was killed."""
        return self.kind == "tmp" or self.path.name.endswith(".part")


def items(store: Store) -> list[Item]:
    """Least recently used first."""
    paths = [(kind, path) for kind in KEYED for path in (store.root / kind).glob("*")]
    paths += [(kind, store.root / kind) for kind in WHOLE if (store.root / kind).is_dir()]
    found = []
    for kind, path in paths:
        with contextlib.suppress(FileNotFoundError):
            found.append(Item(kind, path, _size(path), path.stat().st_mtime))
    return sorted(found, key=lambda item: item.last_used)


def prune(
    store: Store,
    *,
    unused_days: float,
    max_size: int | None = None,
    kinds: Collection[str] = KINDS,
    dry_run: bool = False,
) -> Iterator[Item]:
    """Remove and yield what is older than `unused_days`, then more until `max_size` is met."""
    found = items(store)
    total, cutoff = sum(item.size for item in found), time.time() - unused_days * _DAY
    for item in found:
        too_much = max_size is not None and total > max_size
        if item.kind in kinds and (item.is_debris or item.last_used <= cutoff or too_much):
            with store.unused(item.lock_name) as unused:
                if not unused:
                    continue
                if not dry_run:
                    _discard(item.path)
            total -= item.size
            yield item


def _discard(path: Path) -> None:
    # Renamed first, so that a kill in between leaves nothing that passes for whole.
    doomed = path.with_name(f"{path.name}.pruned.part")
    remove(doomed)
    with contextlib.suppress(FileNotFoundError):
        path.rename(doomed)
    remove(doomed)


def _size(path: Path) -> int:
    total = 0
    for parent, _, files in os.walk(path):
        for name in files:
            with contextlib.suppress(FileNotFoundError):
                total += Path(parent, name).lstat().st_size
    return total
