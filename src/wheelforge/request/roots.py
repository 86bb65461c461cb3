"""Turns the lines of requirements files into what the resolver starts from."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from urllib.parse import unquote, urldefrag, urlsplit

from packaging.markers import Marker, UndefinedComparison, UndefinedEnvironmentName
from packaging.utils import canonicalize_name

from wheelforge.catalog.recipes import Catalog, Recipe
from wheelforge.core.errors import InputError
from wheelforge.core.hashing import hash_file
from wheelforge.core.targets import Target
from wheelforge.plan.indexes import IndexFile
from wheelforge.plan.packages import ResolvedPackage
from wheelforge.request.projects import recipe_for_path
from wheelforge.resolve.needs import Line, Need
from wheelforge.resolve.requirements import checked_sha256
from wheelforge.sources.index import parse_filename
from wheelforge.store.store import Store

Root = tuple[Need, Marker | None]


class Roots:
    def __init__(self, catalog: Catalog, store: Store) -> None:
        self._catalog, self._store = catalog, store
        self.local: dict[str, Recipe] = {}  # the user's own folders and sdists
        self.direct: dict[str, list[IndexFile]] = {}  # named by path or address

    def root_of(self, line: Line) -> Root:
        if requirement := line.requirement:
            need = replace(Need.of(requirement, line.where), hashes=line.hashes)
            if requirement.url:
                self._add_direct(requirement.url, line)
            return need, requirement.marker
        assert line.path
        if line.hashes and line.path.is_file() and hash_file(line.path) not in line.hashes:
            message = f"{line.where}: {line.path} has none of the hashes given."
            raise InputError(message, "Update the hash, if you changed the file.")
        if line.path.suffix == ".whl":
            name = self._add_direct(line.path.resolve().as_uri(), line, hash_file(line.path))
        else:
            recipe = recipe_for_path(line.path, self._catalog, self._store)
            self.local[name := recipe.name] = recipe
        need = Need(name, extras=line.extras, where=line.where)
        return need, Marker(line.marker) if line.marker else None

    def _add_direct(self, url: str, line: Line, sha256: str | None = None) -> str:
        url, fragment = urldefrag(url)
        filename = unquote(urlsplit(url).path).rpartition("/")[2]
        parsed, named = parse_filename(filename), line.requirement
        if not parsed or (named and canonicalize_name(named.name) != parsed[0]):
            raise InputError(
                f"{line.where}: {filename} is not the name of a wheel or sdist of that package.",
                "Download it and name the file or folder, or write a recipe with its hash.",
            )
        if given := re.search("sha256=([^&]*)", fragment):
            sha256 = checked_sha256(f"sha256:{given[1]}", line.where)
        self.direct.setdefault(parsed[0], []).append(IndexFile(filename, parsed[1], url, sha256))
        return parsed[0]


def applying(roots: Iterable[Root], target: Target) -> list[Need]:
    needs = []
    for need, marker in roots:
        try:
            if not marker or marker.evaluate(target.markers):
                needs.append(need)
        except (UndefinedComparison, UndefinedEnvironmentName):
            message = f"{need.where or need.name}: the marker '{marker}' cannot be evaluated."
            raise InputError(message, "Compare a variable of PEP 508 with a string.") from None
    return needs


def refuse_unhashed(tree: Sequence[ResolvedPackage], needs: Sequence[Need]) -> None:
    hashed = {need.name for need in needs if need.hashes}
    if loose := [p.name for p in tree if p.chosen.file and p.name not in hashed]:
        raise InputError(
            f"--require-hashes is on, and no hash is given for {', '.join(loose)}.",
            "Add each with its version and --hash; another platform's file may not list them.",
        )
