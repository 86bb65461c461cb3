"""Shows events as they happen: live on a terminal, as plain grouped lines elsewhere."""

from __future__ import annotations

import functools
import os
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

import click

from wheelforge.core.events import Event, Notice, Progress, Reporter, StageEnded, StageStarted
from wheelforge.core.sizes import format_size
from wheelforge.ui.console import diagnostics, on_github_actions, printable

_PLAIN_INTERVAL = 30.0


def format_duration(seconds: float) -> str:
    if seconds < 60:
        return f"{seconds:.1f} s" if seconds < 10 else f"{seconds:.0f} s"
    minutes = round(seconds / 60)
    return f"{minutes} min" if minutes < 90 else f"{minutes // 60} h {minutes % 60} min"


@contextmanager
def watching() -> Iterator[Reporter]:
    view: _LiveView | _PlainView | None = None  # a repeated build has nothing to show
    lock = threading.Lock()

    def emit(event: Event) -> None:
        nonlocal view
        with lock:
            if not view:
                live = sys.stderr.isatty() and diagnostics().is_interactive
                view = _LiveView() if live else _PlainView()
            view.show(event)

    @functools.cache  # so that nobody is asked twice
    def confirm(question: str) -> bool:
        nonlocal view
        if not (sys.stdin and sys.stdin.isatty() and sys.stderr.isatty()) or os.environ.get("CI"):
            return False
        with lock:
            if view:
                view.close()
            view = None
            return click.confirm(question, err=True)

    try:
        yield Reporter(emit, confirm=confirm)
    finally:
        with lock:
            if view:
                view.close()


@dataclass
class _Meter:
    """Adds up what one stage reports: ninja's steps, or the bytes of several downloads."""

    stage: str = ""
    parts: dict[str, Progress] = field(default_factory=dict)
    started: float = 0.0
    done_at_start: int = 0

    @property
    def done(self) -> int:
        return sum(part.done for part in self.parts.values())

    @property
    def total(self) -> int:
        return sum(part.total or part.done for part in self.parts.values())

    def add(self, progress: Progress) -> None:
        earlier = self.parts.get(progress.what)
        if not self.parts or (earlier and progress.done < earlier.done):
            self.started, self.done_at_start = time.monotonic(), progress.done
        self.parts[progress.what] = progress

    def __str__(self) -> str:
        done, total = self.done, self.total
        in_bytes = any(part.unit == "bytes" for part in self.parts.values())
        text = f"{format_size(done)} of {format_size(total)}" if in_bytes else f"{done}/{total}"
        for part in self.parts.values():
            if part.estimate and done < total:
                hedge = "perhaps" if part.estimate.is_guess else "about"
                return f"{text}, {hedge} {format_duration(part.estimate.seconds)} left"
        elapsed, gained = time.monotonic() - self.started, done - self.done_at_start
        if elapsed > 3 and gained > 0 and done < total:
            text += f", about {format_duration((total - done) * elapsed / gained)} left"
        return text


def _line(subject: str, text: str) -> str:
    return printable(f"{subject}: {text}" if subject else text)


def _notice(event: Notice) -> str:
    return _line(event.subject, f"{'warning' if event.warning else 'note'}: {event.text}")


def _ending(event: StageEnded) -> str:
    result = "done in" if event.ok else "stopped after"
    return _line(event.subject, f"{event.stage} {result} {format_duration(event.seconds)}")


class _PlainView:
    def __init__(self) -> None:
        self._meters: dict[str, _Meter] = {}
        self._last_said: dict[str, float] = {}
        self._group: str | None = None

    def show(self, event: Event) -> None:
        subject = event.subject
        match event:
            case StageStarted():
                self._meters[subject] = _Meter(event.stage)
                self._say(subject, _line(subject, f"{event.stage} ..."))
            case StageEnded():
                self._say(subject, _ending(event))
            case Notice():
                self._say(subject, _notice(event))
            case Progress():
                meter = self._meters.setdefault(subject, _Meter(event.what))
                meter.add(event)
                now = time.monotonic()
                if now - self._last_said.setdefault(subject, now) > _PLAIN_INTERVAL:
                    self._say(subject, _line(subject, f"{meter.stage}: {meter}"))

    def close(self) -> None:
        if self._group is not None:
            print("::endgroup::", file=sys.stderr)
            self._group = None

    def _say(self, subject: str, line: str) -> None:
        if on_github_actions() and subject != self._group:
            self.close()
            print(f"::group::{printable(subject or 'wheelforge')}", file=sys.stderr)
            self._group = subject
        self._last_said[subject] = time.monotonic()
        print(line, file=sys.stderr, flush=True)


class _LiveView:
    def __init__(self) -> None:
        from rich import progress

        self._bars = progress.Progress(
            progress.SpinnerColumn(),
            progress.TextColumn("{task.description}", markup=False),
            progress.BarColumn(bar_width=20),
            progress.TextColumn("{task.fields[counts]}", markup=False),
            progress.TimeElapsedColumn(),
            console=diagnostics(),
            transient=True,
            refresh_per_second=4,
        )
        self._tasks: dict[str, tuple[progress.TaskID, _Meter]] = {}

    def show(self, event: Event) -> None:
        subject = event.subject
        match event:
            case StageStarted():
                self._start(subject, event.stage)
            case StageEnded():
                self._stop(subject)
                self._bars.console.print(_ending(event), style="" if event.ok else "red")
            case Notice():
                self._bars.console.print(
                    _notice(event), style="yellow" if event.warning else "cyan"
                )
            case Progress():
                if subject not in self._tasks:
                    self._start(subject, event.what)
                task, meter = self._tasks[subject]
                meter.add(event)
                self._bars.update(task, completed=meter.done, total=meter.total, counts=str(meter))

    def close(self) -> None:
        if self._bars.live.is_started:
            self._bars.stop()

    def _start(self, subject: str, stage: str) -> None:
        self._stop(subject)
        self._bars.start()
        task = self._bars.add_task(_line(subject, stage), total=None, counts="")
        self._tasks[subject] = (task, _Meter(stage))

    def _stop(self, subject: str) -> None:
        if subject in self._tasks:
            self._bars.remove_task(self._tasks.pop(subject)[0])
