"""Writes a first recipe from a project's sdist, and moves a recipe to another release."""

from __future__ import annotations

import re
import tempfile
from email.parser import HeaderParser
from pathlib import Path

import tomlkit
from packaging.requirements import Requirement

from wheelforge.buildenv.uv import run_uv
from wheelforge.catalog.documents import parse_toml
from wheelforge.catalog.folder import RECIPE_FILE
from wheelforge.catalog.recipes import Catalog, Recipe
from wheelforge.core.errors import InputError
from wheelforge.core.events import Reporter
from wheelforge.core.targets import DEFAULT_PYTHON
from wheelforge.formats.archive import unpack
from wheelforge.request.projects import recipe_from_index
from wheelforge.sources.downloads import fetch_archive
from wheelforge.sources.fetcher import Fetcher
from wheelforge.system.atomic import replacing, write_text
from wheelforge.system.snapshots import restore, take_snapshot
from wheelforge.system.text import read_text

_NEXT_STEP = """
# Until this names a script that checks real results, the wheel is only imported.
# [test]
# script = "smoke.py"
"""


def write_new_recipe(
    requirement: Requirement, into: Path, catalog: Catalog, fetcher: Fetcher, reporter: Reporter
) -> Path:
    generic = recipe_from_index(requirement, catalog, fetcher, reporter).file
    path = into / generic.package.name / RECIPE_FILE
    if path.exists():
        raise InputError(f"{path} exists already.", "Pass --bump to move it to another version.")
    sdist = fetch_archive(fetcher, generic.source, generic.package.version, reporter)
    with tempfile.TemporaryDirectory(dir=fetcher.store.folder("tmp")) as temporary:
        tree = Path(temporary, "tree")
        unpack(sdist, tree)
        described = _description(tree)
        pins = _pinned_build_tools(tree, generic.needs.wheels, fetcher)
    needs = {"wheels": generic.needs.wheels, "build": pins, "rust": generic.needs.rust}
    name, version = generic.package.name, generic.package.version
    document = {
        "schema": 2,
        "package": {"name": name, "version": version, "serves": f">={version}", **described},
        "source": {"pypi": generic.source.pypi, "sha256": generic.source.sha256},
        "needs": {key: value for key, value in needs.items() if value},
    }
    write_text(path, tomlkit.dumps(document) + _NEXT_STEP)
    return path


def bump_recipe(
    requirement: Requirement, into: Path, catalog: Catalog, fetcher: Fetcher, reporter: Reporter
) -> Path:
    """Change the version and hash, and keep the rest. A bundled recipe is copied first."""
    recipe = catalog.get(requirement.name)
    if not recipe.file.source.pypi:
        raise InputError(
            f"The source of {recipe.name} is not on the Python index.",
            "Change version and the source's pin in its recipe by hand.",
        )
    if recipe.file.source.wheel:
        raise InputError(
            f"The recipe of {recipe.name} repairs one published wheel.",
            "Change version, source.wheel and source.sha256 in it by hand.",
        )
    wanted = Requirement(f"{recipe.file.source.pypi}{requirement.specifier}")
    release = recipe_from_index(wanted, catalog, fetcher, reporter).file
    old, new = recipe.file.package.version, release.package.version
    path = _own_copy(recipe, into) / RECIPE_FILE
    document = tomlkit.parse(read_text(path))
    package, source = document["package"], document["source"]
    assert isinstance(package, dict) and isinstance(source, dict)
    package["version"], source["sha256"] = new, release.source.sha256
    if new != old:
        package.pop("revision", None)
        for stale in {"url", "debian", "crate"} & set(source):
            reporter.warn(f"source.{stale} still names {old}; update or remove it")
    write_text(path, tomlkit.dumps(document))
    return path


def _own_copy(recipe: Recipe, into: Path) -> Path:
    assert recipe.folder
    if recipe.keeps_records:
        return recipe.folder
    with replacing(into / recipe.name) as partial:
        restore(take_snapshot(recipe.folder), partial)
    return into / recipe.name


def _description(tree: Path) -> dict[str, str]:
    file = tree / "PKG-INFO"
    headers = HeaderParser().parsestr(read_text(file) if file.is_file() else "")
    # The older License field often holds the licence's whole text.
    licence = headers["License-Expression"] or headers["License"] or ""
    found = {"about": headers["Summary"], "license": licence if len(licence) < 40 else ""}
    return {key: " ".join(value.split()) for key, value in found.items() if value}


def _pinned_build_tools(tree: Path, built_by_us: list[str], fetcher: Fetcher) -> list[str]:
    pyproject = tree / "pyproject.toml"
    system = (parse_toml(pyproject) if pyproject.is_file() else {}).get("build-system", {})
    wanted = tree.with_name("build.in")
    wanted.write_text("\n".join(system.get("requires", ["setuptools"])), encoding="utf-8")
    options = ["--no-deps", "--no-header", "--no-annotate", "--python-version", DEFAULT_PYTHON]
    resolved = run_uv(["pip", "compile", "--quiet", *options, wanted], fetcher)
    pins = re.findall(r"(?m)^(([\w.-]+)==\S+)", resolved)
    return [pin for pin, name in pins if name not in built_by_us]
