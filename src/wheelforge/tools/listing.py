"""Each recipe's versions, with the records that still hold apart from the earlier ones."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, get_args

from packaging.version import Version

from wheelforge.catalog.recipes import Catalog, Recipe
from wheelforge.catalog.toolchains import load_toolchain
from wheelforge.catalog.verified import VerifiedRecord
from wheelforge.core.targets import System
from wheelforge.plan.evidence import why_outdated


@dataclass(frozen=True)
class ListedVersion:
    version: str
    current: Sequence[VerifiedRecord]
    earlier: Sequence[tuple[VerifiedRecord, str]]  # with what has changed since

    @property
    def verified(self) -> list[str]:
        """The targets on which the default features were verified."""
        return sorted({record.target for record in self.current if not record.variant})

    @property
    def verified_earlier(self) -> list[str]:
        return sorted({record.target for record, _ in self.earlier if not record.variant})

    def as_json(self) -> dict[str, Any]:
        return {
            "version": self.version,
            "verified": self.verified,
            "verified_earlier": self.verified_earlier,
            "records": [record.model_dump() for record in self.current],
            "earlier_records": [{**r.model_dump(), "changed": what} for r, what in self.earlier],
        }


@dataclass(frozen=True)
class ListedRecipe:
    recipe: Recipe
    versions: Sequence[ListedVersion]  # those it names, and those with a record; newest first

    def as_json(self) -> dict[str, Any]:
        recipe, package = self.recipe, self.recipe.file.package
        default = next(each for each in self.versions if each.version == recipe.default_version)
        return {
            "name": recipe.name,
            "version": default.version,
            "serves": package.serves,
            "kind": package.kind,
            "about": package.about,
            "aliases": package.aliases,
            "features": {name: each.model_dump() for name, each in recipe.file.features.items()},
            "verified": default.verified,
            "verified_earlier": default.verified_earlier,
            "versions": [each.as_json() for each in self.versions],
        }


def list_recipe(recipe: Recipe, catalog: Catalog) -> ListedRecipe:
    toolchains = {system: load_toolchain(system) for system in get_args(System)}

    def listed(version: str) -> ListedVersion:
        records = recipe.records_of(version)
        judged = [(r, why_outdated(r, recipe, catalog.find, toolchains)) for r in records]
        current = [record for record, changed in judged if not changed]
        return ListedVersion(version, current, [(r, changed) for r, changed in judged if changed])

    served = (record.version for record in recipe.records if recipe.serves(record.version))
    versions = sorted({*recipe.versions, *served}, key=Version, reverse=True)
    return ListedRecipe(recipe, list(map(listed, versions)))
