"""Keeps a plan with pinned build requirements from being served what others have built."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import replace

from packaging.utils import canonicalize_name, parse_wheel_filename
from packaging.version import Version

from wheelforge.buildenv.provision import Provisioner
from wheelforge.core.events import Reporter
from wheelforge.plan.indexes import Pin
from wheelforge.plan.plan import Plan
from wheelforge.plan.spec import BuildSpec
from wheelforge.store.store import Store


def held_to_pins(plan: Plan, store: Store, reporter: Reporter) -> Plan:
    """The same builds, under keys of their own wherever the cache's entry used other versions.

    Pins are left out of the usual key, so that locking a project recompiles nothing.
    """
    if not plan.lock:
        return plan
    pins: dict[str, set[Version]] = defaultdict(set)
    for name, version, *_ in map(parse_wheel_filename, plan.lock.wheels):
        pins[name].add(version)
    held: dict[str, BuildSpec] = {}
    for planned in plan.specs:
        python = planned.python
        spec = replace(
            planned,
            python=held[python.key] if isinstance(python, BuildSpec) else python,
            libraries=tuple(held[each.key] for each in planned.libraries),
            wheels=tuple(held[each.key] for each in planned.wheels),
        )
        while (entry := store.find("builds", spec.build_key, reporter)) and (
            more := _differing(entry.facts.get("build_requirements", ()), pins) - set(spec.held_to)
        ):
            spec = replace(spec, held_to=(*spec.held_to, *sorted(more)))
        held[planned.key] = spec
    after = {
        held[key].key: [held[each].key for each in keys if each in held]
        for key, keys in plan.after.items()
        if key in held
    }
    return replace(plan, specs=list(held.values()), after=after)


def installing_only_pins(provisioner: Provisioner, plan: Plan) -> Provisioner:
    if not plan.lock:
        return provisioner
    indexes = replace(plan.indexes, only=[Pin(*each) for each in plan.lock.wheels.items()])
    return replace(provisioner, fetcher=replace(provisioner.fetcher, indexes=indexes))


def _differing(installed: Iterable[str], pins: Mapping[str, set[Version]]) -> set[str]:
    """The pins of those that were installed at another version."""
    found = set()
    for text, _, version in (each.partition("==") for each in installed):
        allowed = pins.get(name := canonicalize_name(text), set())
        if Version(version) not in allowed:
            found |= {f"{name}=={each}" for each in allowed}
    return found
