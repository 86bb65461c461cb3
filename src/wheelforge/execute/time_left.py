"""Tells how long a compile has left.

Steps are a poor measure of work: the last tenth of a large C++ project's can take half its time.
So they are laid on the timeline of an earlier build, which says what share of the work is done.
The clock then says how fast this machine gets through it.
"""

from __future__ import annotations

import time
from bisect import bisect_right
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from itertools import pairwise
from pathlib import Path

from wheelforge.catalog.bundled import bundled
from wheelforge.catalog.timelines import Timeline, nearest_key, read_timelines, write_timelines
from wheelforge.core.errors import InputError
from wheelforge.core.events import Estimate, Event, Progress, Reporter

_INTERVALS = 40
# The speed leaves out this share of the time so far, when cached steps may have rushed by.
_WARM_UP = 0.25
_LEAST_SECONDS = 3  # before a speed means anything
_WORTH_KEEPING = 20  # seconds
# This share of the steps in one interval came from the compiler cache, and would mislead.
_RUSH = 0.25
# No core is this many times as fast as the earlier one: the steps are cached, and so are alike.
_CACHED_SPEED = 8
# Slow steps may fall where a borrowed timeline has quick ones, so that no work seems to get done.
# Its estimate stays within this multiple of a plain guess, or of what the earlier build took.
_BORROWED_LIMIT = 1.5


@dataclass
class _Run:
    """One start of ninja or Bazel. A build may have several, each counting from the start."""

    times: list[float] = field(default_factory=list)
    steps_left: list[int] = field(default_factory=list)
    done: int = 0

    def left_at(self, moment: float) -> int:
        return self.steps_left[bisect_right(self.times, moment) - 1]


class TimeLeft:
    def __init__(self, key: str, known: Mapping[str, Timeline], jobs: int) -> None:
        nearest = nearest_key(key, known)
        self._earlier = known[nearest] if nearest else None
        # Another compiler, or another release, spreads its time in another way.
        self._is_borrowed = nearest != key
        self._jobs, self._runs = jobs, [_Run()]

    def after_step(
        self, now: float, done: int, total: int, *, is_cached: bool = False
    ) -> Estimate | None:
        # Before its real steps, ninja may count "[0/2]" while CMake checks its globs.
        if done < self._runs[-1].done or not self._runs[-1].done:
            self._runs.append(_Run())
        run = self._runs[-1]
        run.done = done
        run.times.append(now)
        run.steps_left.append(max(total - done, 0))
        elapsed = now - run.times[0]
        if elapsed < _LEAST_SECONDS:
            return None
        warm = bisect_right(run.times, run.times[0] + elapsed * _WARM_UP) - 1
        first, at_warm, steps = (run.steps_left[at] for at in (0, warm, -1))
        spent = now - run.times[warm]
        # A guess is steadier over all of the time, unless most steps fell in the warm-up.
        if first - at_warm > at_warm - steps > 0:
            guess = steps * spent / (at_warm - steps)
        elif first > steps:
            guess = steps * elapsed / (first - steps)
        else:
            return None
        if (earlier := self._earlier) and not is_cached:
            before, left = (_share_left(earlier, it, total) for it in (at_warm, steps))
            if 0 < (before - left) * earlier.job_seconds < spent * self._jobs * _CACHED_SPEED:
                seconds = left * spent / (before - left)
                if self._is_borrowed:
                    took = left * earlier.job_seconds / self._jobs
                    seconds = min(seconds, max(guess, took) * _BORROWED_LIMIT)
                return Estimate(seconds, is_guess=self._is_borrowed)
        return Estimate(guess, is_guess=True)

    def timeline(self, end: float) -> Timeline | None:
        """Of the longest run, and all that followed it; None if it would tell nothing."""
        runs = [run for run in self._runs if run.times]
        run = max(runs, key=lambda run: run.times[-1] - run.times[0], default=None)
        if not run or (seconds := end - run.times[0]) < _WORTH_KEEPING:
            return None
        moments = (run.times[0] + seconds * n / _INTERVALS for n in range(_INTERVALS))
        steps_left = [*map(run.left_at, moments), 0]
        if steps_left[1] < steps_left[0] * (1 - _RUSH):
            return None
        work = round(seconds * self._jobs)
        return Timeline.model_validate({"job-seconds": work, "steps-left": steps_left})


def _share_left(earlier: Timeline, steps: int, total: int) -> float:
    known = earlier.steps_left
    # Steps are matched from the end, where the slow ones are and where a resumed build goes on.
    # Only far more of them are spread over the whole.
    if total > known[0] * 1.5:
        steps = round(steps * known[0] / total)
    for interval, (start, end) in enumerate(pairwise(known)):
        if end <= steps and end < start:
            return 1 - (interval + (start - steps) / (start - end)) / (len(known) - 1)
    return 0


@contextmanager
def telling_time_left(
    key: str,
    jobs: int,
    learnt: Path,
    reporter: Reporter,
    is_cached: Callable[[], bool],
    clock: Callable[[], float] = time.monotonic,
) -> Iterator[Reporter]:
    """Add the time left to a compile's progress, and keep its timeline in the folder `learnt`."""
    time_left = TimeLeft(key, _read_learnt(learnt) | read_timelines(bundled("recipes")), jobs)

    def emit(event: Event) -> None:
        if isinstance(event, Progress) and event.what == "compile" and event.total:
            estimate = time_left.after_step(clock(), event.done, event.total, is_cached=is_cached())
            event = replace(event, estimate=estimate)
        reporter.emit(event)

    yield replace(reporter, emit=emit)
    if new := time_left.timeline(clock()):
        kept = _read_learnt(learnt)
        # The slowest build had the least help from the compiler cache.
        if key not in kept or new.job_seconds > kept[key].job_seconds:
            write_timelines(learnt, {**kept, key: new})


def _read_learnt(folder: Path) -> dict[str, Timeline]:
    with suppress(InputError):  # a damaged file costs an estimate, not a build
        return read_timelines(folder)
    return {}
