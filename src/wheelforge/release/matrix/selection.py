"""Leaves out of a plan what has not changed, is published, or is in the shared cache."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from pathlib import Path

from wheelforge.core.events import Reporter
from wheelforge.plan.plan import Plan
from wheelforge.plan.spec import BuildSpec
from wheelforge.release.matrix.changes import affected
from wheelforge.release.matrix.jobs import MatrixJob, end_products, plan_jobs
from wheelforge.store.store import Store


def select_jobs(
    plan: Plan,
    store: Store,
    reporter: Reporter,
    *,
    changed: str | None = None,
    lists: Sequence[Path] = (),
    is_published: Callable[[BuildSpec], bool] | None = None,
    keep_cached: bool = False,
) -> list[MatrixJob]:
    """This machine's own cache does not count, since the runners do not have it."""

    @functools.cache
    def is_shared(spec: BuildSpec) -> bool:
        return store.shared is not None and store.shared.has("builds", spec.build_key, reporter)

    def is_finished(spec: BuildSpec) -> bool:
        if not (store.shared and is_shared(spec)):
            return False
        # A wheel that the index lacks needs a job to deliver it, cached or not.
        return spec.is_library or (
            not (keep_cached or is_published) and store.shared.has("wheels", spec.key, reporter)
        )

    touched = set(plan.specs if changed is None else affected(plan, changed, lists))
    wanted = []
    for spec in end_products(plan):
        if spec not in touched:
            reporter.note(f"left out {spec.label}: nothing of it has changed")
        elif is_published and is_published(spec):
            say = reporter.note if changed is None else reporter.warn
            say(f"left out {spec.label}: the index has it")
        elif is_finished(spec):
            reporter.note(f"left out {spec.label}: the shared cache has it")
        else:
            wanted.append(spec)
    return plan_jobs(plan, dict.fromkeys(wanted), is_shared)
