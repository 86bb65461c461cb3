"""Evaluates a recipe's versions and [[when]] blocks for one build."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from packaging.specifiers import SpecifierSet

from wheelforge.catalog.checks import is_same_item
from wheelforge.catalog.documents import Table
from wheelforge.catalog.schema import Body, Build, Condition, RecipeFile, Repair
from wheelforge.core.targets import Target


@dataclass(frozen=True)
class Case:
    target: Target
    version: str
    features: Collection[str]
    checkout: bool = False

    def meets(self, condition: Condition) -> bool:
        target = self.target
        memberships: list[tuple[str, Collection[str]]] = [
            (target.os, condition.os),
            (target.abi.name, condition.abi),
            (target.python, condition.python),
        ]
        return (
            all(not allowed or value in allowed for value, allowed in memberships)
            and _within(self.version, condition.version)
            and _within(target.api, condition.api)
            and all(name in self.features for name in condition.with_)
            and not any(name in self.features for name in condition.without)
            and condition.checkout in (None, self.checkout)
        )


def evaluate(recipe: RecipeFile, case: Case) -> Body:
    """Lay the blocks that apply over the recipe: lists grow, tables merge, the rest is replaced.

    A block first removes, then replaces, then adds.
    """
    body = _written(recipe)
    for other in recipe.versions:
        if other.version == case.version:
            del body["source"]
            body = _overlay(body, _written(other))
    for when in recipe.when:
        if case.meets(when.if_):
            body = _without(body, when.remove)
            body = _overlay(body, _written(when.replace), replacing=True)
            body = _overlay(body, _written(when))
    return _as_repair_or_compile(Body.model_validate(body), case)


def _as_repair_or_compile(body: Body, case: Case) -> Body:
    """A repair has no use for the settings and tools of a compile. A checkout is compiled."""
    source = body.source
    if case.checkout:
        return body.model_copy(update={"repair": Repair()})
    if other := body.repair.source:
        source = other.model_copy(update={"patches": [*source.patches, *other.patches]})
    if not source.wheel:
        return body
    needs = body.needs.model_copy(update={"build": [], "tools": [], "rust": False})
    unused = {"extra_sources": {}, "build": Build(driver="none")}
    return body.model_copy(update={"source": source, "needs": needs, **unused})


def _within(value: str | int | None, specifier: str | None) -> bool:
    if specifier is None:
        return True
    return value is not None and SpecifierSet(specifier).contains(str(value), prereleases=True)


def _written(layer: Table) -> dict[str, Any]:
    return layer.model_dump(by_alias=True, exclude_unset=True, include=set(Body.model_fields))


def _without(base: Any, removal: Any) -> Any:
    if isinstance(removal, dict) and isinstance(base, dict):
        return {key: _without(value, removal.get(key)) for key, value in base.items()}
    if isinstance(removal, list) and isinstance(base, dict):
        return {key: value for key, value in base.items() if key not in removal}
    if isinstance(removal, list) and isinstance(base, list):
        return [item for item in base if not any(is_same_item(each, item) for each in removal)]
    return base


def _overlay(base: dict[str, Any], top: dict[str, Any], replacing: bool = False) -> dict[str, Any]:
    merged = dict(base)
    for key, value in top.items():
        below = base.get(key)
        if key == "extra-sources":
            merged[key] = {**(below or {}), **value}  # half of one pin and half of another is none
        elif isinstance(value, dict) and isinstance(below, dict):
            merged[key] = _overlay(below, value, replacing)
        elif isinstance(value, list) and isinstance(below, list) and not replacing:
            merged[key] = below + value
        else:
            merged[key] = value
    return merged
