"""One log for each build, named so that a person can find it again."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from packaging.utils import canonicalize_name

from wheelforge.core.errors import InputError, suggest
from wheelforge.core.targets import parse_abi
from wheelforge.plan.spec import BuildSpec
from wheelforge.store.store import KEY_LENGTH, Store


@dataclass(frozen=True)
class Log:
    path: Path
    name: str
    abi: str
    python: str
    key: str


def log_path(spec: BuildSpec, store: Store) -> Path:
    target = spec.target
    name = f"{spec.name}@{target.abi.name}@{target.python}@{spec.build_key[:KEY_LENGTH]}.log"
    return store.folder("logs") / name


def find_logs(
    store: Store,
    name: str | None = None,
    abi: str | None = None,
    python: str | None = None,
    key: str | None = None,
) -> list[Log]:
    """Those that match, newest first."""
    wanted_abi = parse_abi(abi).name if abi else None
    return [
        log
        for log in _all_logs(store)
        if (not name or log.name == canonicalize_name(name))
        and wanted_abi in (None, log.abi)
        and python in (None, log.python)
        and log.key.startswith(key or "")
    ]


def read_log(path: Path, is_growing: Callable[[], bool]) -> Iterator[bytes]:
    with path.open("rb") as stream:
        while True:
            growing = is_growing()
            yield from iter(lambda: stream.read(1 << 16), b"")
            if not growing:
                return
            time.sleep(0.3)


def no_log_error(store: Store, name: str | None) -> InputError:
    known = {log.name for log in _all_logs(store)}
    if name and known and canonicalize_name(name) not in known:
        return InputError(f"No build of '{name}' has left a log.", suggest(name, known))
    return InputError("No such build has left a log.", "Run `wheelforge build` first.")


def _all_logs(store: Store) -> list[Log]:
    files = sorted(store.root.glob("logs/*@*@*@*.log"), key=lambda file: -file.stat().st_mtime)
    return [Log(file, *file.stem.split("@")[:4]) for file in files]
