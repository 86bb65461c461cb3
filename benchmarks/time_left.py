"""How near the time left that is shown comes to the truth, by replaying recorded compiles.

usage: python benchmarks/time_left.py                 replay those in benchmarks/progress
       python benchmarks/time_left.py PACKAGE ABI     compile a package, and record it there

To record, set CCACHE_DISABLE=1, choose a package that the cache lacks, and keep the machine quiet.
A build's first recording also becomes its timeline in recipes/, so only a later one tests it.
"""

import json
import os
import sys
import tempfile
import time
from bisect import bisect_right
from pathlib import Path

from wheelforge.api import Options, build
from wheelforge.catalog.bundled import bundled
from wheelforge.catalog.timelines import (
    Timeline,
    nearest_key,
    read_timelines,
    timeline_key,
    write_timelines,
)
from wheelforge.core.events import Event, Progress, Reporter, StageEnded
from wheelforge.execute.time_left import TimeLeft

RECORDINGS = Path(__file__).with_name("progress")
AGAIN = "+again"  # ends the name of a build's second recording
TOLERANCE = 0.3

Steps = list[tuple[float, int, int]]  # seconds, done, total
Shown = list[float | None]


def by_average(steps: Steps) -> Shown:
    """What release 0.1.0 showed: the steps left, at the average rate since ninja started."""
    shown: Shown = []
    start, first, last = 0.0, 0, sys.maxsize
    for now, done, total in steps:
        if done < last:
            start, first = now, done
        last, is_told = done, now - start > 3 and done > first
        shown.append((total - done) * (now - start) / (done - first) if is_told else None)
    return shown


def by_timeline(steps: Steps, jobs: int, key: str, known: dict[str, Timeline]) -> Shown:
    time_left = TimeLeft(key, known, jobs)
    estimates = (time_left.after_step(*step) for step in steps)
    return [estimate.seconds if estimate else None for estimate in estimates]


def timeline_of(steps: Steps, jobs: int, seconds: float) -> Timeline | None:
    time_left = TimeLeft("", {}, jobs)
    for step in steps:
        time_left.after_step(*step)
    return time_left.timeline(seconds)


def ratios(shown: Shown, steps: Steps, seconds: float) -> list[float]:
    """The latest estimate over the truth when it was made, at each 1% of the time from 25 to 95."""
    times = [now for now, _, _ in steps]
    latest = (bisect_right(times, seconds * percent / 100) - 1 for percent in range(25, 96))
    return [left / (seconds - times[at]) for at in latest if (left := shown[at]) is not None]


def summary(found: list[float]) -> str:
    within = sum(abs(ratio - 1) <= TOLERANCE for ratio in found) / len(found)
    return f"{within:.0%} ({min(found):.2f} to {max(found):.2f})"


def replay() -> None:
    timelines = read_timelines(bundled("recipes"))
    print("| Compile | Release 0.1.0 | No timeline | A borrowed one | That of the same build |")
    print("|---|---|---|---|---|")
    for file in sorted(RECORDINGS.glob("*.json")):
        recording = json.loads(file.read_bytes())
        steps, jobs, seconds = recording["steps"], recording["jobs"], recording["seconds"]
        key = file.stem.removesuffix(AGAIN)
        others = {each: timelines[each] for each in timelines if each != key}
        ways = [by_timeline(steps, jobs, key, known) for known in ({}, others, timelines)]
        cells = [summary(ratios(shown, steps, seconds)) for shown in (by_average(steps), *ways)]
        if not nearest_key(key, others):
            cells[2] = ""
        if timelines.get(key) == timeline_of(steps, jobs, seconds):
            cells[3] += ", its own"
        print(f"| {file.stem} | {' | '.join(cells)} |")


def record(package: str, abi: str) -> None:
    steps: Steps = []
    lengths: list[float] = []
    versions: list[str] = []

    def note(event: Event) -> None:
        if event.subject.startswith(f"{package} "):
            if isinstance(event, Progress) and event.what == "compile" and event.total:
                steps.append((time.monotonic(), event.done, event.total))
            elif isinstance(event, StageEnded) and event.stage.startswith("build"):
                lengths.extend((time.monotonic() - event.seconds, event.seconds))
                versions.append(event.subject.split()[1])

    jobs = os.cpu_count() or 1
    with tempfile.TemporaryDirectory() as out:
        options = Options([package], abi=[abi], out=out, test=False, jobs=jobs)
        build(options, reporter=Reporter(note))
    if not steps:
        sys.exit(f"{package} was cached, or its build does not count its steps.")
    start, seconds = lengths
    key = timeline_key(package, abi, *versions)
    keep(key, [(now - start, *counts) for now, *counts in steps], jobs, seconds)


def keep(key: str, steps: Steps, jobs: int, seconds: float) -> None:
    thinned = {
        (int(300 * now / seconds), total): (round(now, 1), n, total) for now, n, total in steps
    }
    steps, seconds = list(thinned.values()), round(seconds, 1)
    RECORDINGS.mkdir(exist_ok=True)
    text = json.dumps(
        {"schema": 1, "jobs": jobs, "seconds": seconds, "steps": steps}, separators=",:"
    )
    timelines = read_timelines(bundled("recipes"))
    (RECORDINGS / f"{key}{AGAIN * (key in timelines)}.json").write_text(f"{text}\n")
    if timeline := timeline_of(steps, jobs, seconds):
        write_timelines(bundled("recipes"), {key: timeline, **timelines})


if __name__ == "__main__":
    match sys.argv[1:]:
        case []:
            replay()
        case [package, abi]:
            record(package, abi)
        case _:
            sys.exit(__doc__)
