"""Completes a plan with the pins that only a lock would otherwise hold."""

from __future__ import annotations

from dataclasses import replace

from wheelforge.core.events import Reporter
from wheelforge.execute.prerequisites import fetcher_for
from wheelforge.lock.create import make_lock
from wheelforge.plan.indexes import Pin
from wheelforge.plan.plan import Plan
from wheelforge.request.loading import plan_from
from wheelforge.request.options import Options
from wheelforge.request.saving import saved_form
from wheelforge.sources.downloads import fetch_pin
from wheelforge.store.store import Store
from wheelforge.system.machine import this_machine


def pinned(plan: Plan, options: Options, store: Store, reporter: Reporter) -> Plan:
    """With its tools and build requirements pinned, which takes asking each build backend."""
    if plan.lock:
        return plan
    if not this_machine().can_build:
        reporter.warn("build requirements are not pinned: only a build machine can ask for them")
        return plan
    fetcher = fetcher_for(plan, options.settings, store)
    lock = make_lock(plan, options, fetcher, reporter)
    for each in lock.build_requirements.items():
        fetch_pin(fetcher, Pin(*each), reporter)
    # Without a tree, what the wheels require is not known, so tests may install any release.
    only = [Pin(*each) for each in lock.wheels.items()] if plan.trees else None
    plan = replace(plan, lock=lock, indexes=replace(plan.indexes, only=only))
    # Tools that were solved just now have other keys.
    return plan_from(saved_form(plan, ()), plan.indexes, store.snapshots)
