"""Makes up a generic recipe for a project that has none: a folder, an sdist or a name."""

from __future__ import annotations

import contextlib
import tempfile
from collections.abc import Callable
from email.parser import HeaderParser
from pathlib import Path
from typing import Any

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name
from packaging.version import InvalidVersion, Version

from wheelforge.catalog.documents import invalid, parse_toml
from wheelforge.catalog.recipes import Catalog, Recipe
from wheelforge.catalog.schema import RecipeFile
from wheelforge.catalog.source import Source
from wheelforge.core.errors import InputError, suggest
from wheelforge.core.events import Reporter
from wheelforge.formats.archive import unpack
from wheelforge.plan.indexes import IndexFile
from wheelforge.sources.downloads import fetch_listed
from wheelforge.sources.fetcher import Fetcher
from wheelforge.sources.index import parse_filename, project_files
from wheelforge.store.store import Facts, Store
from wheelforge.system.snapshots import Snapshot, snapshot_sources
from wheelforge.system.text import read_text

UNKNOWN_VERSION = "0"  # of a project that works its version out while it builds
_RUST_BACKENDS = ("maturin", "setuptools-rust")


def recipe_for_path(path: Path, catalog: Catalog, store: Store) -> Recipe:
    path = path.expanduser().resolve()
    facts = _describe(path, path.name) if path.is_dir() else None
    snapshot = snapshot_sources(path, store.snapshots)
    facts = facts or _describe_sdist(lambda: path, snapshot.digest, store)
    return _generic(facts, Source(path=str(path)), catalog, {str(path): snapshot})


def recipe_from_index(
    requirement: Requirement, catalog: Catalog, fetcher: Fetcher, reporter: Reporter
) -> Recipe:
    """For the newest sdist that matches, whatever the target."""
    name = requirement.name
    if not (files := project_files(name, fetcher, reporter)):
        raise InputError(
            f"Unknown package '{name}': it has no recipe, and the index does not know it.",
            suggest(name, catalog.names),
        )
    sdists = {Version(file.version): file for file in files if not (file.is_wheel or file.yanked)}
    if not (matching := list(requirement.specifier.filter(sdists))):
        newest = ", ".join(map(str, sorted(sdists)[-5:]))
        raise InputError(
            f"'{requirement}' has no sdist on the index.",
            f"The newest sdists are {newest}." if sdists else "Name the folder of its sources.",
        )
    return recipe_from_sdist(sdists[max(matching)], catalog, fetcher, reporter)


def recipe_from_sdist(
    file: IndexFile,
    catalog: Catalog,
    fetcher: Fetcher,
    reporter: Reporter,
    minutes: float | None = None,
) -> Recipe:
    sha256 = file.sha256 or fetch_listed(fetcher, file, reporter)[1]
    parsed = parse_filename(file.name)
    assert parsed
    found = _describe_sdist(lambda: fetch_listed(fetcher, file, reporter)[0], sha256, fetcher.store)
    facts = {**found, "name": parsed[0], "version": parsed[1], "cpu_minutes": minutes}
    return _generic(facts, Source(pypi=parsed[0], sha256=sha256), catalog, {})


def _version(text: str | None) -> Version | None:
    try:
        return Version(text or "")
    except InvalidVersion:
        return None


def _describe_sdist(fetch: Callable[[], Path], sha256: str, store: Store) -> Facts:
    def read(folder: Path) -> Facts:
        with tempfile.TemporaryDirectory(dir=folder) as temporary:
            unpack(sdist := fetch(), tree := Path(temporary, "tree"))
            return _describe(tree, sdist.name)

    return store.ensure("lookups", sha256, read).facts


def _describe(tree: Path, fallback_name: str) -> Facts:
    pyproject, metadata = tree / "pyproject.toml", tree / "PKG-INFO"
    if not pyproject.is_file() and not (tree / "setup.py").is_file():
        raise InputError(
            f"{fallback_name} is not a Python project: it has no pyproject.toml or setup.py.",
            "Name the folder or sdist that holds one, or a package.",
        )
    table: dict[str, Any] = parse_toml(pyproject) if pyproject.is_file() else {}
    project, system = table.get("project", {}), table.get("build-system", {})
    for key, value in (("project", project), ("build-system", system)):
        if not isinstance(value, dict):
            raise invalid(pyproject, [((key,), f"'{key}' must be a table.", f"Write [{key}].")])
    requires = system.get("requires", [])
    if not isinstance(requires, list) or not all(isinstance(each, str) for each in requires):
        problem = "'build-system.requires' must be a list of strings."
        remedy = 'Write it like requires = ["setuptools"].'
        raise invalid(pyproject, [(("build-system", "requires"), problem, remedy)])
    headers = HeaderParser().parsestr(read_text(metadata) if metadata.is_file() else "")
    name = str(project.get("name") or headers["Name"] or fallback_name)
    version = _version(str(project.get("version") or headers["Version"]))
    return {
        "label": name,
        "name": "".join(c if c.isascii() and c.isalnum() else "-" for c in name).strip("-"),
        "version": str(version or UNKNOWN_VERSION),
        "requires": requires,
    }


def _generic(
    facts: Facts, source: Source, catalog: Catalog, sources: dict[str, Snapshot]
) -> Recipe:
    file = {
        "schema": 1,
        "package": {"name": facts["name"] or "project", "version": facts["version"]},
        "source": source.model_dump(by_alias=True, exclude_unset=True),
        # Nothing pins what it may download.
        "build": {"network": True, "cpu-minutes": facts.get("cpu_minutes")},
        "needs": _needs(facts["requires"], catalog),
    }
    return Recipe(RecipeFile.model_validate(file), sources=sources)


def _needs(build_requirements: list[str], catalog: Catalog) -> dict[str, Any]:
    names = set()
    for text in build_requirements:
        with contextlib.suppress(InvalidRequirement):  # the backend reports it, with more context
            names.add(canonicalize_name(Requirement(text).name))
    # A build requirement that has a recipe is there for its headers, which differ by target.
    recipes = filter(None, map(catalog.find, sorted(names)))
    return {
        "wheels": [recipe.name for recipe in recipes if recipe.file.package.kind == "wheel"],
        "rust": not names.isdisjoint(_RUST_BACKENDS),
    }
