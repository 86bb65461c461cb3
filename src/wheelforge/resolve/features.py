"""Names what a chosen wheel lacks of the optional features that its recipe can build."""

from __future__ import annotations

from collections.abc import Sequence

from wheelforge.catalog.recipes import Recipe
from wheelforge.core.targets import Target
from wheelforge.plan.features import FeatureChoice, additions, choose_features
from wheelforge.plan.packages import Origin


def missing_features(
    recipe: Recipe, origin: Origin, target: Target, choices: Sequence[FeatureChoice]
) -> tuple[str, ...]:
    """Each can be had with --with, which also puts the recipe before any published wheel."""
    declared = recipe.file.features
    offered = additions(recipe, target)
    if origin == "recipe":
        chosen = choose_features(recipe, target, choices)
        return tuple(name for name in offered if name not in chosen)
    if origin == "unavailable":
        return ()
    return tuple(name for name in offered if origin == "generic" or not declared[name].published)
