"""Threads that stop together, with their programs, and leave other work in the process alone."""

from __future__ import annotations

import contextlib
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextvars import ContextVar
from types import TracebackType
from typing import Literal

# The pools that a thread works for, outermost first.
_pools: ContextVar[tuple[Workers, ...]] = ContextVar("pools", default=())


class Workers(ThreadPoolExecutor):
    """A pool that, if its block ends with an exception such as Ctrl-C, ends what it started."""

    def __init__(self, count: int) -> None:
        super().__init__(count, initializer=_pools.set, initargs=((*_pools.get(), self),))
        self.stopping = threading.Event()
        self.stoppers: set[Callable[[], None]] = set()

    def __exit__(
        self, kind: type[BaseException] | None, _: BaseException | None, __: TracebackType | None
    ) -> Literal[False]:
        if kind:
            self.stop()
        self.shutdown()
        return False

    def stop(self) -> None:
        self.stopping.set()
        for stop in list(self.stoppers):
            stop()
        self.shutdown(cancel_futures=True)


def raise_if_stopping() -> None:
    """Ctrl-C reaches only the main thread; the others ask here."""
    if any(pool.stopping.is_set() for pool in _pools.get()):
        raise KeyboardInterrupt


@contextlib.contextmanager
def stopped_by(stop: Callable[[], None]) -> Iterator[None]:
    """Have `stop` called if this thread's pool is stopped during the block."""
    for pool in _pools.get():
        pool.stoppers.add(stop)
    try:
        raise_if_stopping()
        yield
    finally:
        for pool in _pools.get():
            pool.stoppers.discard(stop)
