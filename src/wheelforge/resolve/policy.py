"""What the user has said about how packages are to be chosen."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

from wheelforge.catalog.recipes import Catalog, Recipe
from wheelforge.plan.features import FeatureChoice
from wheelforge.resolve.needs import LockedRelease


@dataclass(frozen=True)
class ResolutionPolicy:
    catalog: Catalog
    features: Sequence[FeatureChoice] = ()
    local: Mapping[str, Recipe] = field(default_factory=dict)  # the user's own folders and sdists
    named: Collection[str] = ()  # SPECs whose recipe is the only way
    pre: bool = False
    no_binary: Collection[str] = ()
    only_binary: Collection[str] = ()
    omit: Collection[str] = ()
    follow_requirements: bool = True  # if not, only the wheels that recipes are compiled against
    audit_all: bool = True  # if not, a large published wheel is taken on trust, not downloaded
    locked: Mapping[str, LockedRelease] = field(default_factory=dict)  # by the app's lock files
    os: str | None = None  # of the target, once there is one

    def must_build(self, name: str) -> bool:
        return name in self.no_binary or (
            ":all:" in self.no_binary and name not in self.only_binary
        )

    def may_build(self, name: str) -> bool:
        return self.must_build(name) or not {name, ":all:"} & set(self.only_binary)

    def recipe(self, name: str) -> Recipe | None:
        recipe = self.any_recipe(name)
        return recipe if recipe and recipe.file.package.kind == "wheel" else None

    def any_recipe(self, name: str) -> Recipe | None:
        """That of a library too."""
        return self.local.get(name) or self.catalog.find_for(name, self.os)
