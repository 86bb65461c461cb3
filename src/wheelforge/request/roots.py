"""Turns what `-r` named into what the resolver starts from, on one target."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from packaging.markers import Marker
from packaging.version import Version

from wheelforge.catalog.recipes import Catalog, Recipe
from wheelforge.core.errors import InputError
from wheelforge.core.events import Reporter
from wheelforge.core.hashing import hash_file
from wheelforge.core.targets import Target
from wheelforge.plan.packages import ResolvedPackage
from wheelforge.request.projects import UNKNOWN_VERSION, recipe_for_path
from wheelforge.resolve.app_locks.model import AppLock
from wheelforge.resolve.lines import direct_file, error_at
from wheelforge.resolve.needs import Line, LockedRelease, Need, marker_holds
from wheelforge.resolve.requirements_txt import Requirements
from wheelforge.store.store import Store

Root = tuple[Need, Marker | None]


@dataclass
class TargetRoots:
    needs: list[Need] = field(default_factory=list)
    constraints: list[Need] = field(default_factory=list)
    local: dict[str, Recipe] = field(default_factory=dict)  # the user's own folders and sdists
    locked: dict[str, LockedRelease] = field(default_factory=dict)


class Roots:
    def __init__(
        self, files: Requirements, catalog: Catalog, store: Store, reporter: Reporter
    ) -> None:
        self._files, self._catalog, self._store, self._reporter = files, catalog, store, reporter
        self._projects: dict[Path, Recipe] = {}
        for warning in files.warnings:
            reporter.warn(warning)

    def on(self, target: Target, projects: Mapping[str, Recipe]) -> TargetRoots:
        """A line whose marker fails is not looked at. `projects` take the place of locked ones."""
        roots = TargetRoots(local=dict(projects))
        for lines, needs in (
            (self._files.lines, roots.needs),
            (self._files.constraints, roots.constraints),
        ):
            for line in lines:
                marker = Marker(line.marker) if line.marker else None
                if line.system in ("", target.os) and marker_holds(marker, target, line.where):
                    needs.append(self._need(line, roots))
        own = {*roots.local, *(need.name for need in roots.needs if need.file)}
        for lock in self._files.locks:
            self._add_lock(lock, target, roots, own)
        return roots

    def _add_lock(self, lock: AppLock, target: Target, roots: TargetRoots, own: set[str]) -> None:
        selection = lock.select(target)
        roots.needs += (Need.of(each, str(lock.path)) for each in selection.roots)
        for package, requires in selection.packages.items():
            if not (line := package.line) or package.name in own:
                continue
            if not line.refusal:
                roots.constraints.append(self._need(line, roots))
            recipe = None if package.name in roots.local else self._catalog.find(package.name)
            roots.locked[recipe.name if recipe else package.name] = LockedRelease(
                package.version or Version(UNKNOWN_VERSION),
                None if requires is None else list(map(str, requires)),
                f"{line.refusal.message} {line.refusal.remedy}" if line.refusal else "",
            )

    def _need(self, line: Line, roots: TargetRoots) -> Need:
        if line.refusal:
            raise line.refusal
        if line.path:
            return self._local_need(line, line.path, roots)
        assert line.requirement
        need = replace(Need.of(line.requirement, line.where), hashes=line.hashes)
        if url := line.requirement.url:
            _, file = direct_file(url, need.name, line.where)
            return replace(need, file=file._replace(sha256=file.sha256 or line.checksum))
        if line.hashes and (recipe := self._catalog.find(need.name)) and recipe.name != need.name:
            self._reporter.warn(
                f"{line.where}: {recipe.name} stands in for {need.name}, whose hashes do not apply"
            )
        return need

    def _local_need(self, line: Line, path: Path, roots: TargetRoots) -> Need:
        sha256 = hash_file(path) if path.is_file() else None
        for allowed in (line.hashes, {line.checksum} - {None}):
            if sha256 and allowed and sha256 not in allowed:
                remedy = "Update the hash, if you changed the file."
                raise error_at(line.where, f"{path} has none of the hashes given.", remedy)
        need = Need("", extras=line.extras, where=line.where, hashes=line.hashes)
        if path.suffix == ".whl" and sha256:
            name, file = direct_file(path.absolute().as_uri(), None, line.where)
            return replace(need, name=name, file=file._replace(sha256=sha256))
        if path not in self._projects:
            self._projects[path] = recipe_for_path(path, self._catalog, self._store)
        recipe = self._projects[path]
        roots.local[recipe.name] = recipe
        return replace(need, name=recipe.name)


def applying(roots: Iterable[Root], target: Target) -> list[Need]:
    return [need for need, marker in roots if marker_holds(marker, target, need.where or need.name)]


def refuse_unhashed(
    tree: Sequence[ResolvedPackage], needs: Sequence[Need], catalog: Catalog
) -> None:
    """A recipe's own version is exempt, as the recipe pins its source."""
    hashed = {need.name for need in needs if need.hashes or (need.file and need.file.sha256)}
    hashed |= {recipe.name for name in hashed if (recipe := catalog.find(name))}
    files = ((package.name, package.chosen.file) for package in tree)
    if loose := [name for name, file in files if file and name not in hashed]:
        raise InputError(
            f"Hashes are being checked, and no hash is given for {', '.join(loose)}.",
            "Add each with its version and --hash; another platform's file may not list them.",
        )
