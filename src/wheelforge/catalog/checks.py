"""Rules for a recipe that span several of its keys, or its folder."""

from __future__ import annotations

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from packaging.utils import canonicalize_name

from wheelforge.catalog.documents import KeyPath, Problem
from wheelforge.catalog.schema import WHEEL_DRIVERS, Body, RecipeFile, Sections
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
        *((("when", n, "replace"), w.replace, w.replace.source) for n, w in enumerate(recipe.when)),
    ]
    for at, sections, source in layers:
        for keys, name in _named_files(sections, source):
            if not (folder / name).exists():
                choices = (file.name for file in folder.iterdir())
                yield (*at, *keys), f"There is no '{name}' in {folder}.", suggest(name, choices)
        yield from _bad_substitutions((*at, "build"), sections.build.model_dump(by_alias=True))
    written = [layer.model_dump(by_alias=True) for layer in recipe.layers]
    for n, when in enumerate(recipe.when):
        yield from _idle_removals(("when", n, "remove"), when.remove, written)
    if recipe.package.serves is not None and recipe.package.kind == "library":
        remedy = "Name each release of a library under [[versions]]."
        yield ("package", "serves"), "Only a package on the index can serve a range.", remedy
    for name in recipe.model.all_files if recipe.model else ():
        if not (folder / name).is_file():
            choices = (file.name for file in folder.iterdir())
            yield ("model",), f"There is no '{name}' in {folder}.", suggest(name, choices)
    yield from _unknown_features(recipe)
    yield from _unknown_series(recipe)
    yield from _driver_problems(recipe, [sections for _, sections, _ in layers])


def _named_files(sections: Sections, source: SourceChange) -> Iterator[tuple[KeyPath, str]]:
    sources: dict[KeyPath, SourceChange] = {("source",): source}
    sources.update({("extra-sources", n): extra for n, extra in sections.extra_sources.items()})
    if sections.repair.source:
        sources["repair", "source"] = sections.repair.source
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


def _idle_removals(at: KeyPath, removal: object, written: list[Any]) -> Iterator[Problem]:
    """`written` is what each part of the recipe holds at that place."""
    known = {
        item
        for each in written
        if isinstance(each, dict | list)
        for item in each
        if isinstance(item, str)
    }
    if not isinstance(removal, dict | list) or not all(isinstance(each, str) for each in removal):
        yield at, f"Cannot remove {removal!r}.", 'List items or keys, as in ["a", "b"].'
        return
    for item in removal:
        if not any(is_same_item(item, each) for each in known):
            yield at, f"The recipe sets no '{item}' there to remove.", suggest(item, known)
        elif isinstance(removal, dict):
            below = [each[item] for each in written if isinstance(each, dict) and item in each]
            yield from _idle_removals((*at, item), removal[item], below)


def is_same_item(removed: str, item: str) -> bool:
    """A requirement goes by its name too: "cython" stands for "cython==3.0"."""
    return re.fullmatch(rf"{re.escape(removed)}( *(==|[<>~!]=|[<>;\[]).*)?", item) is not None


def _unknown_series(recipe: RecipeFile) -> Iterator[Problem]:
    bodies: list[tuple[KeyPath, Body]] = [
        ((), recipe),
        *((("versions", n), other) for n, other in enumerate(recipe.versions)),
    ]
    for at, body in bodies:
        names = [*recipe.extra_sources, *body.extra_sources]
        if (name := body.source.patch_series) and name not in names:
            remedy = suggest(name, names) or f"Add [extra-sources.{name}]."
            yield (*at, "source", "patch-series"), f"There is no extra source '{name}'.", remedy
        for name, extra in body.extra_sources.items():
            if extra.patch_series:
                keys = (*at, "extra-sources", name, "patch-series")
                yield keys, "Only the main source takes a series.", "List its patches instead."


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
    repairs = recipe.source.wheel or any(layer.repair.source for layer in layers)
    if repairs and recipe.package.kind == "library":
        yield ("package", "kind"), "A repaired wheel is no library.", "Remove kind."
    packs = driver == "none" or any(layer.build.wheel.files for layer in layers)
    if recipe.package.kind == "wheel" and driver not in WHEEL_DRIVERS and not packs:
        remedy = 'List its files in build.wheel.files, or set kind = "library" under [package].'
        yield at, f"The {driver} driver makes no wheel by itself.", remedy
