"""Finds the recipe that knows a model's format."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

from packaging.requirements import InvalidRequirement, Requirement
from packaging.specifiers import SpecifierSet

from wheelforge.catalog.recipes import Catalog, Recipe
from wheelforge.catalog.schema import ModelScripts
from wheelforge.core.errors import InputError

_LFS_POINTER = b"version https://git-lfs"


@dataclass(frozen=True)
class ModelRuntime:
    recipe: Recipe
    scripts: ModelScripts
    folder: Path
    specifier: SpecifierSet  # the versions that the user allows

    @property
    def name(self) -> str:
        return self.recipe.name

    @property
    def recipe_version(self) -> str:
        """The version that `build` would make."""
        pins = (each.version for each in self.specifier if each.operator == "==")
        known = [self.recipe.default_version, *self.recipe.versions]
        for version in (*self.specifier.filter(known), *filter(self._is_served, pins)):
            return version
        raise InputError(
            f"The recipe of {self.name} has no version {self.specifier}.",
            f"Choose one of {', '.join(self.recipe.versions)}.",
        )

    def _is_served(self, version: str) -> bool:
        return "*" not in version and self.recipe.serves(version)


def find_runtime(model: Path, catalog: Catalog, requirement: str | None) -> ModelRuntime:
    _require_model_file(model)
    try:
        wanted = Requirement(requirement) if requirement else None
    except InvalidRequirement:
        message = f"--runtime {requirement} is not a requirement."
        raise InputError(message, "Write it like NAME or NAME==1.2.") from None
    known: list[str] = []
    for recipe in [catalog.get(wanted.name)] if wanted else catalog.model_runtimes():
        if (scripts := recipe.file.model) and recipe.folder:
            if model.suffix.lower() in scripts.suffixes:
                specifier = wanted.specifier if wanted else SpecifierSet()
                return ModelRuntime(recipe, scripts, recipe.folder, specifier)
            known += scripts.suffixes
    raise InputError(
        f"{f'The recipe of {wanted.name} does not run' if wanted else 'No recipe runs'} "
        f"a model named like {model.name}.",
        f"Give a file whose name ends in {', '.join(known)}." if known else "Leave out --runtime.",
    )


def _require_model_file(model: Path) -> None:
    if not model.is_file():
        state = "is not a file" if model.exists() else "does not exist"
        raise InputError(f"The model {model} {state}.", "Name one model file.")
    with model.open("rb") as file:
        start = file.read(len(_LFS_POINTER))
    if not start:
        raise InputError(f"The model {model} is empty.", "Download or export it again.")
    if start == _LFS_POINTER:
        raise InputError(f"{model} is a Git LFS pointer, not a model.", "Run `git lfs pull`.")
