"""Applies --with and --without to a recipe, and names the variant that results."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from wheelforge.catalog.recipes import Recipe
from wheelforge.catalog.schema import Feature
from wheelforge.catalog.unbuildable import Unbuildable
from wheelforge.core.errors import InputError, UnsupportedError, suggest
from wheelforge.core.hashing import hash_value
from wheelforge.core.targets import Target
from wheelforge.plan.spec import BuildSpec, FeatureValue, LocalPath
from wheelforge.system.snapshots import Snapshot


@dataclass(frozen=True)
class FeatureChoice:
    name: str
    enabled: bool
    package: str | None = None  # None: every package that has the feature
    text: str | None = None
    path: LocalPath | None = None  # what `text` names, if it names anything

    def concerns(self, recipe: Recipe) -> bool:
        return self.package in (None, recipe.name) and self.name in recipe.file.features


def choose_features(
    recipe: Recipe, target: Target, choices: Sequence[FeatureChoice]
) -> dict[str, FeatureValue]:
    """The features that are on, with their values. Later choices win."""
    declared = recipe.file.features
    chosen: dict[str, FeatureValue] = dict.fromkeys(_defaults(declared, target), True)
    for choice in choices:
        if not choice.concerns(recipe):
            continue
        if choice.enabled and _exists_on(declared[choice.name], target):
            chosen[choice.name] = _value(declared[choice.name], choice)
        else:
            chosen.pop(choice.name, None)
    for name in chosen:
        for other in chosen.keys() & set(declared[name].conflicts):
            raise UnsupportedError(
                f"{recipe.name} cannot be built with both {name} and {other}.", "Choose one."
            )
    return dict(sorted(chosen.items()))


def additions(recipe: Recipe, target: Target) -> list[str]:
    """The features that give a wheel something more, such as an accelerator or a codec."""
    declared = recipe.file.features.items()
    return [n for n, f in declared if f.type == "flag" and f.adds and _exists_on(f, target)]


def refuse_idle_choices(
    choices: Iterable[FeatureChoice],
    recipes: Sequence[Recipe],
    targets: Sequence[Target],
    unbuildable: Sequence[Unbuildable] = (),
) -> None:
    """A choice that changes nothing in the whole plan is a mistake."""
    for choice in choices:
        owners = [recipe for recipe in recipes if choice.package in (None, recipe.name)]
        if choice.enabled and not any(map(choice.concerns, owners)):
            _refuse_unbuildable(choice, unbuildable)
        if choice.package and not owners:
            names = (recipe.name for recipe in recipes)
            raise InputError(
                f"'{choice.package}' is not in this build.", suggest(choice.package, names)
            )
        features = [r.file.features[choice.name] for r in owners if choice.concerns(r)]
        if not features:
            known = [name for recipe in owners for name in recipe.file.features]
            remedy = suggest(choice.name, known) if known else "These packages have no features."
            raise InputError(f"Unknown feature '{choice.name}'.", remedy)
        if choice.enabled and not any(_exists_on(f, t) for f in features for t in targets):
            raise InputError(
                f"The feature {choice.name} exists only on {' and '.join(features[0].os)}.",
                f"Drop --with {choice.name}, or choose an ABI of that system.",
            )


def _refuse_unbuildable(choice: FeatureChoice, unbuildable: Sequence[Unbuildable]) -> None:
    for each in unbuildable:
        if each.feature == choice.name and choice.package in (None, each.package):
            message = f"{each.package} cannot be built with {choice.name}: {each.reason}."
            raise UnsupportedError(message, each.remedy)


def local_version(
    recipe: Recipe,
    target: Target,
    features: Mapping[str, FeatureValue],
    checkout: Snapshot | None,
    libraries: Iterable[BuildSpec] = (),
    *,
    shares: bool = False,
) -> str | None:
    """Tells a wheel with other features, or from other sources, from the default one."""
    defaults = _defaults(recipe.file.features, target)
    parts = [f"no.{name}" for name in defaults if name not in features]
    for name, value in features.items():
        if isinstance(value, LocalPath):
            parts.append(f"{name}.{_short(value.digest)}")
        elif isinstance(value, str):
            parts.append(f"{name}.{_short(hash_value(value))}")
        elif name not in defaults:
            parts.append(name)
    parts += [f"{each.name}.{each.local_version}" for each in libraries if each.local_version]
    if shares:
        parts.append("shared.libs")
    if checkout and recipe.folder:
        parts.append(f"source.{_short(checkout.digest)}")
    return re.sub("[-_]+", ".", ".".join(sorted(parts))).strip(".") or None


def _short(digest: str) -> str:
    # The letter keeps an all-digit digest from being normalised as a number.
    return f"h{digest[:8]}"


def _defaults(declared: Mapping[str, Feature], target: Target) -> list[str]:
    return [name for name, each in declared.items() if each.default and _exists_on(each, target)]


def _exists_on(feature: Feature, target: Target) -> bool:
    return not feature.os or target.os in feature.os


def _value(feature: Feature, choice: FeatureChoice) -> FeatureValue:
    name = choice.name
    if feature.type == "flag":
        if choice.text is not None:
            raise InputError(
                f"The feature {name} takes no value.", f"Write --with {name} or --without {name}."
            )
        return True
    if not choice.text:
        raise InputError(
            f"The feature {name} needs a value: {feature.about}.",
            f"Write --with {name}={feature.type.upper()}.",
        )
    if feature.type == "text":
        return choice.text
    if choice.path is None:
        raise InputError(f"--with {name}: {choice.text} does not exist.", "Check the path.")
    return choice.path
