"""Checks recipes without building them: each must load, and plan for every target."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence

from packaging.specifiers import SpecifierSet

from wheelforge.catalog.folder import RECIPE_FILE
from wheelforge.catalog.recipes import Catalog, Recipe
from wheelforge.catalog.schema import Sections
from wheelforge.catalog.source import Source, SourceChange
from wheelforge.catalog.toolchains import load_toolchain
from wheelforge.core.errors import InputError, UnsupportedError
from wheelforge.core.findings import Finding, Severity
from wheelforge.core.targets import ABIS, HIGHEST_API, PYTHONS, make_target
from wheelforge.plan.features import FeatureChoice
from wheelforge.plan.graph import Choices, TargetPlanner, Wanted
from wheelforge.plan.spec import LocalPath
from wheelforge.tools.listing import list_recipe


def lint(catalog: Catalog, names: Sequence[str]) -> list[Finding]:
    findings: list[Finding] = []
    for name in names:
        try:
            recipe = catalog.get(name)
        except InputError as error:
            if not error.findings:
                raise
            findings += error.findings
        else:
            findings += [*_planning_faults(recipe, catalog), *_weaknesses(recipe, catalog)]
    return list(dict.fromkeys(findings))


def _finding(recipe: Recipe, code: str, severity: Severity, message: str, remedy: str) -> Finding:
    assert recipe.folder
    return Finding(code, severity, str(recipe.folder / RECIPE_FILE), message, remedy)


def _planning_faults(recipe: Recipe, catalog: Catalog) -> Iterator[Finding]:
    """Plan the defaults, and each feature turned the other way."""
    assert recipe.folder
    any_path = LocalPath(recipe.folder, recipe.hash)
    toggles = [
        [
            FeatureChoice(
                name, not f.default, recipe.name, None if f.type == "flag" else "x", any_path
            )
        ]
        for name, f in recipe.file.features.items()
    ]
    for abi, python, version, features in itertools.product(
        ABIS, PYTHONS, recipe.versions, [[], *toggles]
    ):
        target = make_target(abi, python, HIGHEST_API)
        choices = Choices({target.os: load_toolchain(target.os)}, features=features)
        wanted = Wanted(recipe, SpecifierSet(f"=={version}"))
        try:
            TargetPlanner(target, choices, catalog.get, [wanted]).plan(recipe)
        except UnsupportedError:
            continue
        except InputError as error:
            yield _finding(recipe, "cannot-plan", "error", error.message, error.remedy)


def _weaknesses(recipe: Recipe, catalog: Catalog) -> Iterator[Finding]:
    file = recipe.file
    layers: list[Sections] = [file, *file.versions, *file.when]

    def warn(code: str, message: str, remedy: str) -> Finding:
        return _finding(recipe, code, "warning", message, remedy)

    if file.package.kind == "wheel" and not any(layer.test.script for layer in layers):
        yield warn("no-smoke-test", "Its wheel is only imported.", "Add test.script.")
    if not file.package.license:
        yield warn("no-license", "SBOMs will not name its licence.", "Add package.license.")
    for text in sorted(
        {text for layer in layers for text in layer.needs.build if "==" not in text}
    ):
        yield warn("unpinned-tool", f"'{text}' can change unnoticed.", "Pin it with ==.")
    sources: list[SourceChange] = [file.source, *(other.source for other in file.versions)]
    sources += [when.source for when in file.when]
    sources += [layer.repair.source for layer in layers if layer.repair.source]
    sources += [source for layer in layers for source in layer.extra_sources.values()]
    for source in sources:
        if isinstance(source, Source) and not source.lasts:
            yield warn(
                "no-lasting-source",
                f"{source.debian[0]} has no location known to last: Debian deletes a file of "
                "testing or unstable when it is replaced.",
                "Add debian-snapshot with the file's SHA-1, or debian-suite if a released suite "
                "holds it, or pypi, crate or url for the same bytes.",
            )
    applied = {patch for source in sources for patch in source.patches}
    for name in recipe.digests:
        if name.endswith(".patch") and name not in applied:
            yield warn("unused-patch", f"{name} is never applied.", "List it, or delete it.")
    versions = list_recipe(recipe, catalog).versions
    changes = [changed for each in versions for _, changed in each.earlier]
    if changes and not any(each.current for each in versions):
        remedy = "Build it again from your own catalogue."
        yield warn("stale-records", f"Since it was verified, {changes[0]} has changed.", remedy)
