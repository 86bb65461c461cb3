"""Decides which specs get a job, on which level, and fits them into a limit."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from wheelforge.core.errors import InputError, unknown_choice
from wheelforge.core.hashing import hash_value
from wheelforge.plan.plan import Plan
from wheelforge.plan.spec import BuildSpec

GITHUB_LIMIT = 256


@dataclass(frozen=True)
class MatrixJob:
    specs: tuple[BuildSpec, ...]  # of one target, and none needs another
    level: int
    delivers: tuple[BuildSpec, ...]  # the rest are built only for later jobs
    needed_later: bool
    cpu_minutes: float

    def as_json(self) -> dict[str, Any]:
        first, more = self.specs[0], len(self.specs) - 1
        return {
            "package": " ".join(spec.name for spec in self.specs),
            "abi": first.target.abi.name,
            "python": first.target.python,
            "level": self.level,
            "name": build_id(first) + (f"-and-{more}-more" if more else ""),
            "builds": " ".join(map(build_id, self.specs)),
            "delivers": " ".join(map(build_id, self.delivers)),
            "needed_later": self.needed_later,
            "cpu_minutes": round(self.cpu_minutes, 2),
            "key": hash_value([spec.key for spec in self.specs]) if more else first.key,
        }


def build_id(spec: BuildSpec) -> str:
    """Names a spec of a plan in a way that survives a change of its recipe."""
    version = f"-{spec.version}" if spec.is_library else ""  # two Pythons share one recipe
    return "".join(
        c if c.isascii() and (c.isalnum() or c in "._-") else "_"
        for c in f"{spec.name}{version}-{spec.target_label}"
    )


def needs_of(plan: Plan) -> dict[str, list[str]]:
    """By key, what must be built before each spec."""
    known = {spec.key for spec in plan.specs}
    return {
        spec.key: [
            key
            for key in (*(each.key for each in spec.dependencies), *plan.after.get(spec.key, ()))
            if key in known
        ]
        for spec in plan.specs
    }


def end_products(plan: Plan) -> list[BuildSpec]:
    """Wheels, and libraries that were asked for although nothing needs them."""
    needed = {key for keys in needs_of(plan).values() for key in keys}
    return [spec for spec in plan.specs if not spec.is_library or spec.key not in needed]


def plan_jobs(
    plan: Plan, wanted: Collection[BuildSpec], is_shared: Callable[[BuildSpec], bool]
) -> list[MatrixJob]:
    """A job for each wanted spec, and for whatever else two jobs would both compile.

    What only one job needs is left to that job, which saves starting a runner.
    """
    needs, by_key = needs_of(plan), {spec.key: spec for spec in plan.specs}
    order = _closure(needs, (spec.key for spec in wanted))
    users: dict[str, set[str]] = defaultdict(set)  # the jobs that would compile each key
    minutes: dict[str, float] = {}  # of each key that has a job
    for key in reversed(order):
        spec = by_key[key]
        cost = 0 if (shared := is_shared(spec)) else spec.body.build.cpu_minutes or 0
        if spec in wanted or (len(users[key]) > 1 and not shared):
            minutes[key] = cost
        elif not shared:
            minutes[next(iter(users[key]))] += cost
        for needed in needs[key]:
            users[needed] |= {key} if key in minutes else users[key]

    levels: dict[str, int] = {}
    for key in order:
        levels[key] = max((levels[each] + (each in minutes) for each in needs[key]), default=0)
    return [
        MatrixJob(
            (spec,),
            levels[key],
            (spec,) * (spec in wanted and not spec.is_library),
            bool(users[key]),
            minutes[key],
        )
        for key, spec in by_key.items()
        if key in minutes
    ]


def fit(jobs: Sequence[MatrixJob], limit: int) -> list[MatrixJob]:
    """Sorted by level. Over the limit, jobs of one level and target share runners evenly."""
    groups: dict[tuple[int, str, str], list[MatrixJob]] = defaultdict(list)
    for job in sorted(jobs, key=lambda job: job.level):
        target = job.specs[0].target
        groups[job.level, target.abi.name, target.python].append(job)
    if len(groups) > limit:
        raise InputError(
            f"These builds need at least {len(groups)} jobs, one for each level and target.",
            "Raise --max-jobs, or make one matrix for each ABI.",
        )
    runners = dict.fromkeys(groups, 1)
    loads = {name: _load(group) for name, group in groups.items()}
    for _ in range(min(limit, len(jobs)) - len(groups)):
        crowded = (name for name in groups if runners[name] < len(groups[name]))
        runners[max(crowded, key=lambda name: loads[name] / runners[name])] += 1
    return [job for name, group in groups.items() for job in _share(group, runners[name])]


def only(plan: Plan, ids: Iterable[str]) -> Plan:
    """The part of a plan that these builds need."""
    keys: dict[str, list[str]] = defaultdict(list)
    for spec in plan.specs:
        keys[build_id(spec)].append(spec.key)
    chosen = []
    for each in ids:
        if each not in keys:
            raise unknown_choice("build", each, keys)
        chosen += keys[each]
    kept = set(_closure(needs_of(plan), chosen))
    return replace(plan, specs=[spec for spec in plan.specs if spec.key in kept])


def _closure(needs: dict[str, list[str]], keys: Iterable[str]) -> list[str]:
    """These and all that they need, each after what it needs."""
    found: dict[str, None] = {}

    def visit(key: str) -> None:
        if key not in found:
            for needed in needs[key]:
                visit(needed)
            found[key] = None

    for key in keys:
        visit(key)
    return list(found)


def _load(jobs: Iterable[MatrixJob]) -> float:
    return sum(max(job.cpu_minutes, 1) for job in jobs)


def _share(jobs: list[MatrixJob], runners: int) -> list[MatrixJob]:
    shares: list[list[MatrixJob]] = [[] for _ in range(runners)]
    for job in sorted(jobs, key=lambda job: -job.cpu_minutes):
        min(shares, key=_load).append(job)
    return [
        MatrixJob(
            tuple(spec for job in share for spec in job.specs),
            share[0].level,
            tuple(spec for job in share for spec in job.delivers),
            any(job.needed_later for job in share),
            sum(job.cpu_minutes for job in share),
        )
        for share in shares
    ]
