"""Reads the SPECs of a command: names, requirements, and the paths of projects."""

from __future__ import annotations

from dataclasses import dataclass, replace
from pathlib import Path

from packaging.markers import Marker
from packaging.requirements import InvalidRequirement, Requirement

from wheelforge.catalog.recipes import Catalog, Recipe
from wheelforge.catalog.schema import OtherVersion
from wheelforge.core.errors import InputError
from wheelforge.request.options import Options
from wheelforge.request.projects import recipe_for_path
from wheelforge.resolve.needs import Need
from wheelforge.resolve.requirements import split_extras
from wheelforge.store.store import Store
from wheelforge.system import http
from wheelforge.system.snapshots import Snapshot, snapshot_sources

_ARCHIVES = (".tar.gz", ".tgz", ".tar.bz2", ".tar.xz", ".zip")


@dataclass(frozen=True)
class Named:
    """One SPEC."""

    need: Need
    marker: Marker | None = None
    recipe: Recipe | None = None  # made up for a local project; None if it is on the index
    checkout: Snapshot | None = None

    @property
    def is_library(self) -> bool:
        return self.recipe is not None and self.recipe.file.package.kind == "library"

    def on(self, os: str) -> Named:
        """Without its recipe, if that is only for other systems."""
        if not self.recipe or self.checkout or self.is_library or self.recipe.is_for(os):
            return self
        return replace(self, need=replace(self.need, from_source=True), recipe=None)


def read_specs(options: Options, catalog: Catalog, store: Store) -> list[Named]:
    if not (options.specs or options.requirements):
        remedy = "Name one, or pass -r FILE; `wheelforge list` shows the recipes."
        raise InputError("No package was named.", remedy)
    named = [_read_spec(text, catalog, store) for text in dict.fromkeys(options.specs)]
    return [_with_checkout(named, options.source, store)] if options.source else named


def _read_spec(text: str, catalog: Catalog, store: Store) -> Named:
    if text.endswith(".whl"):
        raise InputError(
            f"{text} is a wheel, not a source.", "See `wheelforge audit`, `repair` and `trim`."
        )
    if text.endswith(".txt") and Path(text).is_file():
        raise InputError(f"{text} is a file, not a package.", f"Write -r {text}.")
    if text.startswith((".", "~")) or text.endswith(_ARCHIVES) or ("/" in text and "@" not in text):
        path, extras = Path(text), frozenset[str]()
        if "[" in text and not path.exists():
            path, extras = split_extras(text)
        if not path.expanduser().exists():
            raise InputError(f"{text} does not exist.", "Check the path.")
        project = recipe_for_path(path, catalog, store)
        return Named(Need(project.name, extras=extras), recipe=project)
    try:
        requirement = Requirement(text)
    except InvalidRequirement as error:
        raise InputError(
            f"'{text}' is not a requirement.",
            "Write it like name or name==1.2.3, and a local project like ./project.",
            detail=str(error),
        ) from None
    if requirement.url:
        raise InputError(
            f"'{http.redact(text)}' names a URL, which pins nothing.",
            "Download it and name the file, or write a recipe with its hash or commit.",
        )
    recipe = catalog.find(requirement.name)
    if recipe is None and Path(text, "pyproject.toml").is_file():
        raise InputError(
            f"'{text}' could be a package on the index or the folder of that name.",
            f"Write ./{text} for the folder, or '{text}>0' for the package.",
        )
    need = Need.of(requirement)
    need = replace(need, name=recipe.name) if recipe else replace(need, from_source=True)
    return Named(need, requirement.marker, recipe)


def _with_checkout(named: list[Named], source: Path, store: Store) -> Named:
    if len(named) != 1:
        raise InputError("--source stands for one package's sources.", "Name that package alone.")
    if not source.expanduser().exists():
        raise InputError(f"--source {source} does not exist.", "Check the path.")
    (spec,) = named
    if not spec.recipe:
        raise InputError(
            f"{spec.need.name} has no recipe for --source.", f"Name {source} as the SPEC."
        )
    checkout = snapshot_sources(source.expanduser().resolve(), store.snapshots)
    return replace(spec, recipe=_for_checkout(spec.recipe, spec.need), checkout=checkout)


def _for_checkout(recipe: Recipe, need: Need) -> Recipe:
    """The recipe as it reads for the user's sources, which may be of any version that is pinned."""
    file = recipe.file
    pinned = [each.version for each in need.specifier if each.operator == "=="]
    known = any(need.specifier.contains(each, prereleases=True) for each in recipe.versions)
    versions = [
        OtherVersion(version=version, source=file.source)
        for version in pinned[:1]
        if not known and "*" not in version
    ]
    blocks = [
        when.model_copy(update={"if_": when.if_.model_copy(update={"checkout": None})})
        for when in file.when
        if when.if_.checkout is not False
    ]
    changes = {"versions": [*file.versions, *versions], "when": blocks}
    read = replace(recipe, file=file.model_copy(update=changes))
    # Its records still choose the default version.
    records = [
        r.model_copy(update={"recipe_hash": read.hash})
        for r in recipe.records
        if r.recipe_hash == recipe.hash
    ]
    return replace(read, records=records)
