"""Rules for a recipe that span several of its keys, or its folder."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

from packaging.utils import canonicalize_name

from wheelforge.catalog.documents import KeyPath, Problem
from wheelforge.catalog.schema import WHEEL_DRIVERS, RecipeFile, Sections
from wheelforge.catalog.source import SourceChange
from wheelforge.catalog.substitution import fault_in
from wheelforge.core.errors import suggest


def problems_in(recipe: RecipeFile, folder: Path) -> Iterator[Problem]:
    if canonicalize_name(folder.name) != recipe.package.name:
        message = f"The recipe of '{recipe.package.name}' lies in a folder named '{folder.name}'."
        yield ("package", "name"), message, "Give both the same name."
    layers: list[tuple[KeyPath, Sections, SourceChange]] = [
        ((), recipe, recipe.source),
        *((("versions", n), other, other.source) for n, other in enumerate(recipe.versions)),
        *((("when", n), when, when.source) for n, when in enumerate(recipe.when)),
    ]
    for at, sections, source in layers:
        for keys, name in _named_files(sections, source):
            if not (folder / name).exists():
                choices = (file.name for file in folder.iterdir())
                yield (*at, *keys), f"There is no '{name}' in {folder}.", suggest(name, choices)
        yield from _bad_substitutions((*at, "build"), sections.build.model_dump(by_alias=True))
    yield from _unknown_features(recipe)
    yield from _driver_problems(recipe, [sections for _, sections, _ in layers])


def _named_files(sections: Sections, source: SourceChange) -> Iterator[tuple[KeyPath, str]]:
    sources: dict[KeyPath, SourceChange] = {("source",): source}
    sources.update({("extra-sources", n): extra for n, extra in sections.extra_sources.items()})
    for at, each in sources.items():
        yield from (((*at, "patches"), patch) for patch in each.patches)
        if path := getattr(each, "path", None):
            yield (*at, "path"), path
    if sections.build.script:
        yield ("build", "script"), sections.build.script
    if sections.test.script:
        yield ("test", "script"), sections.test.script
    yield from ((("test", "files"), name) for name in sections.test.files)


def _bad_substitutions(at: KeyPath, value: object) -> Iterator[Problem]:
    if isinstance(value, dict):
        for key, item in value.items():
            yield from _bad_substitutions(at, key)
            yield from _bad_substitutions((*at, key), item)
    elif isinstance(value, list):
        for item in value:
            yield from _bad_substitutions(at, item)
    elif isinstance(value, str) and (fault := fault_in(value)):
        yield at, *fault


def _unknown_features(recipe: RecipeFile) -> Iterator[Problem]:
    uses: list[tuple[KeyPath, list[str]]] = [
        *((("when", n, "if"), w.if_.with_ + w.if_.without) for n, w in enumerate(recipe.when)),
        *((("features", n, "conflicts"), f.conflicts) for n, f in recipe.features.items()),
    ]
    for at, names in uses:
        for name in names:
            if name not in recipe.features:
                yield at, f"Unknown feature '{name}'.", suggest(name, recipe.features)


def _driver_problems(recipe: RecipeFile, layers: list[Sections]) -> Iterator[Problem]:
    at, driver = ("build", "driver"), recipe.build.driver
    if driver == "script" and not any(layer.build.script for layer in layers):
        yield at, "The script driver has no script.", 'Add script = "build.py".'
    if any(layer.build.driver == "bazel" for layer in layers):
        if not any(layer.build.bazel for layer in layers):
            yield at, "The bazel driver has no version of Bazel.", 'Add one like bazel = "7.7.1".'
        if recipe.package.kind == "library":
            yield at, "The bazel driver builds wheels, not libraries.", "Use the script driver."
    if recipe.package.kind == "library" and driver in ("pep517", "cibuildwheel", "none"):
        yield at, "A library needs a driver.", "Set it to cmake, meson, autotools or script."
    packs = driver == "none" or any(layer.build.wheel.files for layer in layers)
    if recipe.package.kind == "wheel" and driver not in WHEEL_DRIVERS and not packs:
        remedy = 'List its files in build.wheel.files, or set kind = "library" under [package].'
        yield at, f"The {driver} driver makes no wheel by itself.", remedy
