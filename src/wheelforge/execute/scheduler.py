"""Runs specs in dependency order, side by side as far as cores and memory allow."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from dataclasses import dataclass
from typing import Generic, TypeVar

from wheelforge.core.errors import WheelforgeError
from wheelforge.core.sizes import parse_size
from wheelforge.plan.spec import BuildSpec
from wheelforge.system.resources import Resources
from wheelforge.system.workers import Workers

T = TypeVar("T")

# A build shorter than this is mostly serial, so it gets one core and others run beside it.
_LIGHT_CPU_MINUTES = 1.0


@dataclass(frozen=True)
class Schedule(Generic[T]):
    """By key. A spec in neither was not started, because of a failure."""

    results: dict[str, T]
    failures: dict[str, WheelforgeError]


def schedule(
    specs: Sequence[BuildSpec],
    work: Callable[[BuildSpec, int], T],
    resources: Resources,
    *,
    keep_going: bool = False,
    fixed_jobs: int | None = None,
    after: Mapping[str, Sequence[str]] | None = None,
) -> Schedule[T]:
    """Call `work(spec, jobs)` for each spec. After a failure, those under way still finish.

    `after` names, by key, what a spec must wait for besides its dependencies.
    """
    done: Schedule[T] = Schedule({}, {})
    waiting = list(specs)
    running: dict[Future[T], tuple[BuildSpec, int]] = {}
    budget = Resources(fixed_jobs, 1 << 62) if fixed_jobs else resources

    def is_ready(spec: BuildSpec) -> bool:
        keys = [*(each.key for each in spec.dependencies), *(after or {}).get(spec.key, ())]
        return all(key in done.results for key in keys)

    def start_what_fits(pool: Workers) -> None:
        ready = list(filter(is_ready, waiting))
        for spec in ready:
            alone = len(ready) == 1 and not running
            if jobs := _jobs_for(spec, budget, list(running.values()), alone=alone):
                waiting.remove(spec)
                running[pool.submit(work, spec, jobs)] = (spec, jobs)

    with Workers(budget.cores) as pool:
        start_what_fits(pool)
        while running:
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                spec, _ = running.pop(future)
                try:
                    done.results[spec.key] = future.result()
                except WheelforgeError as error:
                    done.failures[spec.key] = error
            if keep_going or not done.failures:
                start_what_fits(pool)
    return done


def _jobs_for(
    spec: BuildSpec, budget: Resources, running: list[tuple[BuildSpec, int]], *, alone: bool
) -> int:
    """How many jobs the spec may start with now; 0 if it should wait."""
    per_job = _memory_per_job(spec)
    light = (spec.body.build.cpu_minutes or 0) < _LIGHT_CPU_MINUTES
    wanted = 1 if light and not alone else budget.jobs(per_job)
    if not running:
        return wanted
    cores = budget.cores - sum(jobs for _, jobs in running)
    memory = budget.memory - sum(jobs * _memory_per_job(other) for other, jobs in running)
    available = min(cores, memory // per_job)
    # A long build keeps the jobs it starts with, so it waits for most of those it can use.
    return min(wanted, available) if available >= max(1, wanted * 3 / 4) else 0


def _memory_per_job(spec: BuildSpec) -> int:
    return max(1, parse_size(spec.body.build.memory_per_job))
