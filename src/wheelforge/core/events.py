"""What the work tells whoever is watching."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Literal

Unit = Literal["steps", "bytes"]


@dataclass(frozen=True)
class StageStarted:
    subject: str
    stage: str


@dataclass(frozen=True)
class StageEnded:
    subject: str
    stage: str
    seconds: float
    ok: bool


@dataclass(frozen=True)
class Estimate:
    seconds: float
    is_guess: bool  # whether it takes all steps to be alike


@dataclass(frozen=True)
class Progress:
    subject: str
    what: str
    done: int
    total: int | None
    unit: Unit
    estimate: Estimate | None = None  # of the time that a compile has left


@dataclass(frozen=True)
class Notice:
    subject: str
    text: str
    warning: bool = False


Event = StageStarted | StageEnded | Progress | Notice


@dataclass(frozen=True)
class Reporter:
    """Sends events about one subject. `Reporter()` discards them."""

    emit: Callable[[Event], None] = lambda event: None
    subject: str = ""
    confirm: Callable[[str], bool] = lambda question: False  # only a person can say yes

    def about(self, subject: str) -> Reporter:
        return replace(self, subject=subject)

    @contextmanager
    def stage(self, name: str) -> Iterator[None]:
        self.emit(StageStarted(self.subject, name))
        started, ok = time.monotonic(), False
        try:
            yield
            ok = True
        finally:
            self.emit(StageEnded(self.subject, name, time.monotonic() - started, ok))

    def progress(self, what: str, done: int, total: int | None, unit: Unit = "steps") -> None:
        self.emit(Progress(self.subject, what, done, total, unit))

    def note(self, text: str) -> None:
        self.emit(Notice(self.subject, text))

    def warn(self, text: str) -> None:
        self.emit(Notice(self.subject, text, warning=True))
