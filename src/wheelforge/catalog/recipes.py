"""Finds and loads recipes: the user's catalogues first, then the bundled one."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name
from packaging.version import Version

from wheelforge.catalog.bundled import bundled
from wheelforge.catalog.checks import problems_in
from wheelforge.catalog.documents import invalid, load_document, parse_toml
from wheelforge.catalog.folder import DESCRIPTIONS, RECIPE_FILE, RecipeFolder, read_folder
from wheelforge.catalog.lock import Lock
from wheelforge.catalog.schema import RecipeFile
from wheelforge.catalog.unbuildable import Unbuildable, read_unbuildable
from wheelforge.catalog.verified import VerifiedRecord, read_records
from wheelforge.core.errors import InputError, unknown_choice
from wheelforge.core.hashing import hash_value
from wheelforge.system.snapshots import Snapshot, snapshot_sources

# Estimates steer the scheduler and change no result.
ESTIMATES = {"memory_per_job", "cpu_minutes", "disk"}


@dataclass(frozen=True)
class Recipe:
    """A recipe with all that planning needs to know of its folder."""

    file: RecipeFile
    files: RecipeFolder | None = None  # None for a generic build, whose recipe is made up
    sources: Mapping[str, Snapshot] = field(default_factory=dict)  # its path sources, as written
    records: Sequence[VerifiedRecord] = ()
    keeps_records: bool = False

    @property
    def name(self) -> str:
        return self.file.package.name

    @property
    def folder(self) -> Path | None:
        return self.files.snapshot.path if self.files else None

    @property
    def digests(self) -> dict[str, str]:
        """Of its files and path sources, but for those that no build or test reads."""
        own = self.files.snapshot.digests if self.files else {}
        scripts = self.file.model.all_files if self.file.model else ()
        idle = {*DESCRIPTIONS, *(self.files.withheld.intersection(scripts) if self.files else ())}
        return {
            **{name: digest for name, digest in own.items() if name not in idle},
            **{path: snapshot.digest for path, snapshot in self.sources.items()},
        }

    @cached_property
    def hash(self) -> str:
        """Changes with whatever could change a result, so not with comments or estimates."""
        written = self.file.model_dump(exclude_defaults=True, exclude={"model"})
        for layer in (written, *written.get("when", ()), *written.get("versions", ())):
            build = layer.get("build", {})
            layer["build"] = {key: build[key] for key in build.keys() - ESTIMATES}
        return hash_value([written, self.digests])

    @property
    def versions(self) -> list[str]:
        """Newest first."""
        known = {self.file.package.version, *(other.version for other in self.file.versions)}
        return sorted(known, key=Version, reverse=True)

    @property
    def default_version(self) -> str:
        """The newest release that passed as the recipe now is, so that no toolchain changes it."""
        passed = {record.version for record in self.records if record.recipe_hash == self.hash}
        own = self.file.package.version
        eligible = (it for it in self.versions if it == own or not Version(it).is_prerelease)
        return next((each for each in eligible if each in passed), own)

    def serves(self, version: str) -> bool:
        """Whether it names this version, or its range holds it."""
        served = self.file.package.serves
        named = any(Version(version) == Version(each) for each in self.versions)
        return named or (served is not None and SpecifierSet(served).contains(version, True))

    def is_for(self, os: str) -> bool:
        return os in self.file.package.os or not self.file.package.os

    def records_of(self, version: str) -> list[VerifiedRecord]:
        """Whether they still hold or not."""
        return [record for record in self.records if record.version == version]


class Catalog:
    def __init__(
        self, folders: Sequence[Path] = (), objects: Path | None = None, lock: Lock | None = None
    ) -> None:
        """With `objects`, the bytes of each recipe that is loaded are kept there for its builds.

        A bundled recipe that `lock` predates is left out.
        """
        self._objects, self._lock = objects, lock
        for folder in folders:
            if not folder.is_dir():
                raise InputError(
                    f"The catalogue {folder} is not a folder.",
                    f"Name a folder that holds NAME/{RECIPE_FILE} for each package.",
                )
        self._own = [folder.resolve() for folder in folders]
        self._loaded: dict[str, Recipe] = {}
        self._folders: dict[str, Path] = {}
        for catalogue in (*self._own, bundled("recipes")):
            for file in (catalogue / RECIPE_FILE, *sorted(catalogue.glob(f"*/{RECIPE_FILE}"))):
                if file.is_file():
                    self._folders.setdefault(canonicalize_name(file.parent.name), file.parent)

    def __iter__(self) -> Iterator[Recipe]:
        return (self.get(name) for name in self.recipe_names())

    @property
    def names(self) -> list[str]:
        return sorted([*self._folders, *self._aliases])

    def recipe_names(self, under: Sequence[Path] = ()) -> list[str]:
        """Without aliases; only those in the folders `under`, if any are given."""
        return sorted(
            name
            for name, folder in self._folders.items()
            if not under or any(folder.is_relative_to(each.resolve()) for each in under)
        )

    def find(self, name: str) -> Recipe | None:
        name = canonicalize_name(name)
        if name not in self._folders:
            name = self._aliases.get(name, name)
        if name in self._folders and name not in self._loaded:
            folder = self._folders[name]
            own = folder in self._own or folder.parent in self._own
            self._loaded[name] = load_recipe(folder, self._objects, keeps_records=own)
        recipe = self._loaded.get(name)
        if (
            recipe
            and self._lock
            and not recipe.keeps_records
            and recipe.file.package.kind == "wheel"
        ):
            return recipe if self._lock.knew_recipe(name) else None
        return recipe

    def find_for(self, name: str, os: str | None) -> Recipe | None:
        """None too if the recipe is only for other systems."""
        recipe = self.find(name)
        return recipe if recipe and (os is None or recipe.is_for(os)) else None

    def model_runtimes(self) -> Iterator[Recipe]:
        """The recipes that have a [model] table, the user's first."""
        for name, folder in self._folders.items():
            try:
                declared = "model" in parse_toml(folder / RECIPE_FILE)
            except InputError:
                continue  # as for aliases
            if declared:
                yield self.get(name)

    def get(self, name: str) -> Recipe:
        if recipe := self.find(name):
            return recipe
        raise unknown_choice("package", name, self.names)

    @cached_property
    def unbuildable(self) -> list[Unbuildable]:
        return read_unbuildable([*self._own, bundled("recipes")])

    @cached_property
    def _aliases(self) -> dict[str, str]:
        aliases: dict[str, str] = {}
        for name, folder in self._folders.items():
            try:
                for alias in parse_toml(folder / RECIPE_FILE)["package"]["aliases"]:
                    aliases.setdefault(canonicalize_name(alias), name)
            except (InputError, KeyError, TypeError, AttributeError):
                continue  # a broken recipe is reported to whoever asks for it, not to everyone
        return aliases


def load_recipe(
    folder: Path, objects: Path | None = None, *, keeps_records: bool = False
) -> Recipe:
    path = folder / RECIPE_FILE
    file = load_document(path, RecipeFile)
    if problems := list(problems_in(file, folder)):
        raise invalid(path, problems)
    sources = {
        path: snapshot_sources((folder / path).resolve(), objects) for path in file.source_paths
    }
    files = read_folder(folder, file, objects)
    return Recipe(file, files, sources, read_records(folder), keeps_records)
