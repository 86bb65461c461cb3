"""The time left, on recorded and made-up progress. The clock is part of the input."""

import json
import runpy
from pathlib import Path

import pytest

from wheelforge.catalog.bundled import bundled
from wheelforge.catalog.recipes import Catalog
from wheelforge.catalog.timelines import read_timelines
from wheelforge.core.events import Reporter
from wheelforge.execute.time_left import telling_time_left

BENCHMARKS = Path(__file__).parents[2] / "benchmarks"
# Ninety steps of a second each, and then ten of half a minute.
SLOW_END = [(n if n <= 90 else 90 + 30 * (n - 90), n, 100) for n in range(1, 101)]


def compile_with(steps, learnt, name="demo", jobs=1, end=None, is_cached=False):
    """The estimate that comes with each step."""
    events, now = [], 0
    plain = Reporter(events.append)
    with telling_time_left(name, jobs, learnt, plain, lambda: is_cached, lambda: now) as reporter:
        for now, done, total in steps:  # noqa: B007 (the clock reads it)
            reporter.progress("compile", done, total)
        now = end or now
    return [event.estimate for event in events]


def ratios(steps, estimates):
    """Of each estimate to the truth, from a quarter of the time on."""
    end = steps[-1][0]
    pairs = zip(steps, estimates, strict=True)
    return [it.seconds / (end - now) for (now, _, _), it in pairs if end / 4 <= now < end]


def is_near(steps, estimates):
    return all(0.7 <= ratio <= 1.3 for ratio in ratios(steps, estimates))


def test_a_first_build_guesses_and_the_next_knows_on_a_faster_machine(tmp_path):
    first = compile_with(SLOW_END, tmp_path)
    assert first[50].is_guess and min(ratios(SLOW_END, first)) < 0.2
    faster = [(now / 20, done, total) for now, done, total in SLOW_END]
    second = compile_with(faster, tmp_path, jobs=16)
    assert not second[95].is_guess and is_near(faster, second)


def test_a_resumed_build_is_taken_for_the_end_of_the_timeline(tmp_path):
    compile_with(SLOW_END, tmp_path)
    resumed = [(now - 60, done - 60, 40) for now, done, _ in SLOW_END[60:]]
    assert is_near(resumed, compile_with(resumed, tmp_path))


def test_a_build_from_the_compiler_cache_neither_follows_the_timeline_nor_replaces_it(tmp_path):
    slow = [(now * 10, done, total) for now, done, total in SLOW_END]
    compile_with(slow, tmp_path)
    kept = read_timelines(tmp_path)
    cached = [(done / 4, done, 100) for done in range(1, 101)]
    estimates = compile_with(cached, tmp_path)
    assert estimates[50].is_guess and is_near(cached, estimates)
    assert read_timelines(tmp_path) == kept


def test_hits_in_the_compiler_cache_are_believed_when_the_first_steps_were_always_quick(tmp_path):
    compile_with(SLOW_END, tmp_path)
    cached = [(done, done, 100) for done in range(1, 101)]
    assert max(ratios(cached, compile_with(cached, tmp_path))) > 10
    assert is_near(cached, compile_with(cached, tmp_path, is_cached=True))


def test_cached_steps_at_the_start_spoil_neither_the_speed_nor_the_next_build(tmp_path):
    steps = [(n / 100 if n <= 100 else n - 99, n, 250) for n in range(1, 251)]
    assert is_near(steps, compile_with(steps, tmp_path))
    assert not read_timelines(tmp_path)


def test_the_timeline_is_that_of_the_longest_run_with_what_follows_it(tmp_path):
    compile_with([(0, 1, 2), (0, 2, 2), *SLOW_END, (391, 1, 900)], tmp_path, end=401)
    timeline = read_timelines(tmp_path)["demo"]
    assert (timeline.steps_left[0], timeline.job_seconds) == (99, 400)


def test_cmakes_check_of_its_globs_is_no_part_of_the_compile(tmp_path):
    steps = [(0, 0, 2), *((done, done, 100) for done in range(1, 101))]
    assert is_near(steps, compile_with(steps, tmp_path))
    assert read_timelines(tmp_path)["demo"].steps_left[0] == 99


def test_a_failed_build_teaches_nothing_and_a_damaged_file_is_replaced(tmp_path):
    with pytest.raises(ValueError, match="unpack"):
        compile_with([*SLOW_END[:95], ()], tmp_path)
    assert not read_timelines(tmp_path)
    (tmp_path / "timelines.toml").write_text("[packages")
    compile_with(SLOW_END, tmp_path)
    assert list(read_timelines(tmp_path)) == ["demo"]


def test_each_bundled_timeline_is_of_a_recipe():
    packages = {key.partition("@")[0] for key in read_timelines(bundled("recipes"))}
    assert packages <= set(Catalog().names)


@pytest.mark.parametrize(
    ("key", "is_guess"), [("demo@x86_64@1", False), ("demo@x86_64@2", True), ("demo@arm@2", False)]
)
def test_the_nearest_timeline_is_followed_and_a_borrowed_one_is_a_guess(key, is_guess, tmp_path):
    even = [(done, done, 100) for done in range(1, 101)]
    compile_with(even, tmp_path, "demo@arm@2")
    compile_with(even, tmp_path, "demo-two@x86_64@2")
    compile_with(SLOW_END, tmp_path, "demo@x86_64@1")
    steps = SLOW_END if "x86_64" in key else even
    estimates = compile_with(steps, tmp_path, key)
    assert is_near(steps, estimates) and estimates[95].is_guess == is_guess


def test_slow_steps_where_a_borrowed_timeline_has_quick_ones_do_not_promise_hours(tmp_path):
    rushed = [(n / 10 if n <= 60 else n - 54, n, 300) for n in range(1, 301)]
    compile_with(rushed, tmp_path, "demo@arm@1")
    slow_start = [(n * 4 if n <= 60 else n + 180, n, 300) for n in range(1, 301)]
    estimates = compile_with(slow_start, tmp_path, "demo@x86_64@1")
    assert max(ratios(slow_start, estimates)) < 7


def replayed(name, learnt):
    """The benchmark's ratios, for a recorded compile that goes the way that a real one does."""
    recording = json.loads((BENCHMARKS / "progress" / f"{name}.json").read_bytes())
    steps, key = recording["steps"], name.removesuffix("+again")
    estimates = compile_with(steps, learnt, key, recording["jobs"])
    shown = [estimate and estimate.seconds for estimate in estimates]
    found = runpy.run_path(BENCHMARKS / "time_left.py")["ratios"](
        shown, steps, recording["seconds"]
    )
    assert len(found) == 71
    return found


@pytest.mark.parametrize(
    "build", ["numpy@arm64-v8a@2.5.5", "onnxruntime@arm64-v8a@1.21.0", "openblas@arm64-v8a@0.3.31"]
)
def test_a_bundled_timeline_foretells_a_later_compile(build, tmp_path):
    found = replayed(f"{build}+again", tmp_path)
    assert sum(0.7 <= ratio <= 1.3 for ratio in found) > 0.95 * len(found)
