"""Answers that save asking again: within one command, and from one command to the next."""

from __future__ import annotations

import contextlib
import json
import os
import threading
from collections.abc import Callable, Hashable
from concurrent.futures import Future
from pathlib import Path
from typing import Any, TypeVar, cast

from wheelforge.core.hashing import hash_value
from wheelforge.store.store import Facts, Store
from wheelforge.system.atomic import write_text

T = TypeVar("T")


class Memo:
    """Each question is asked once, however many threads want its answer."""

    def __init__(self) -> None:
        self._answers: dict[Hashable, Future[Any]] = {}
        self._guard = threading.Lock()

    def once(self, question: Hashable, ask: Callable[[], T]) -> T:
        with self._guard:
            if first := question not in self._answers:
                self._answers[question] = Future()
            answer = self._answers[question]
        if first:
            try:
                answer.set_result(ask())
            except BaseException as error:
                answer.set_exception(error)
        return cast(T, answer.result())


class Lookup:
    """A small answer in the cache. It holds no lock, as a tree has thousands and any may go."""

    def __init__(self, store: Store, *question: object) -> None:
        self._file: Path = store.path("lookups", hash_value(list(question))) / "answer.json"

    def recall(self) -> Facts:
        try:
            facts = dict(json.loads(self._file.read_bytes()))
            os.utime(self._file.parent)
        except (OSError, ValueError, TypeError):
            return {}
        return facts

    def remember(self, facts: Facts) -> Facts:
        with contextlib.suppress(OSError):
            write_text(self._file, json.dumps(facts))
        return facts
