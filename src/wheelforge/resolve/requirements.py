"""Reads what `-r` names: a requirements file, a pyproject.toml or an app's lock file."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from packaging.utils import canonicalize_name

from wheelforge.catalog.documents import parse_toml
from wheelforge.core.errors import InputError, suggest
from wheelforge.resolve import app_tables
from wheelforge.resolve.lines import error_at, hash_in, parse_line, refused
from wheelforge.resolve.lines import split_extras as split_extras
from wheelforge.resolve.needs import Line
from wheelforge.resolve.pyproject import Pyproject
from wheelforge.resolve.requirements_txt import Requirements, RequirementsReader
from wheelforge.system.text import read_text

_EXPORT = "Export the dependencies as a requirements.txt or pylock.toml, and name that."


def read_requirements(paths: Sequence[Path]) -> Requirements:
    """A TOML file may be followed by extras and groups, as in `pyproject.toml[camera,dev]`."""
    found = Requirements()
    for given in paths:
        path, chosen = (given, frozenset[str]()) if given.exists() else split_extras(str(given))
        if not path.exists() and (alone := re.fullmatch(r"(.*\.toml):([\w.-]+)", str(path))):
            _add_group(found, Pyproject(Path(alone[1])), canonicalize_name(alone[2]))
        elif path.is_dir():
            raise InputError(f"{path} is a folder.", "Name its requirements.txt or pyproject.toml.")
        elif _is_toml(path):
            _add_toml(found, path, chosen)
        elif chosen:
            raise InputError(f"{path} has no extras.", "Only a pyproject.toml or a lock file has.")
        else:
            RequirementsReader(found, path, found.lines).read()
    _require_hashes(found)
    return found


def _is_toml(path: Path) -> bool:
    """Some tools call a plain requirements file requirements.lock."""
    if path.suffix.lower() == ".toml" or path.name in ("uv.lock", "poetry.lock"):
        return True
    return path.suffix.lower() == ".lock" and "[[package]]" in read_text(path)


def _add_toml(found: Requirements, path: Path, chosen: frozenset[str]) -> None:
    data = parse_toml(path)
    metadata = data.get("metadata")
    if "lock-version" in data or re.fullmatch(r"pylock(\..+)?\.toml", path.name):
        from wheelforge.resolve.app_locks.pylock import read_pylock

        found.locks.append(read_pylock(path, data, chosen))
    elif path.name == "poetry.lock" or (isinstance(metadata, dict) and "content-hash" in metadata):
        from wheelforge.resolve.app_locks.poetry import read_poetry_lock

        found.locks.append(read_poetry_lock(path, data, chosen))
        if not (path.with_name("pyproject.toml").is_file() or "groups" in str(data)):
            found.warnings.append(
                f"{path} has no pyproject.toml beside it, so development tools may be included"
            )
    elif path.name == "uv.lock" or ("requires-python" in data and "package" in data):
        from wheelforge.resolve.app_locks.uv import read_uv_lock

        found.locks.append(read_uv_lock(path, data, chosen))
    else:
        _add_project(found, Pyproject(path, data), chosen)


def _add_group(found: Requirements, project: Pyproject, group: str) -> None:
    path = project.path
    if group not in project.groups:
        raise InputError(f"{path} has no group '{group}'.", suggest(group, project.groups))
    requirements = project.requirements((), [group], own=False)
    found.lines += (parse_line(str(each), str(path), path.parent) for each in requirements)


def _add_project(found: Requirements, project: Pyproject, chosen: frozenset[str]) -> None:
    path, apps = project.path, app_tables.briefcase_apps(project)
    if not (project.table("project") or project.uses_poetry or apps or chosen):
        if project.groups:
            remedy = f"Name a dependency group, as in -r {path}:{next(iter(project.groups))}."
            raise InputError(f"{path} has no [project] table.", remedy)
        if not project.table("tool", "flet"):
            raise InputError(f"{path} has no [project] table.", _EXPORT)
    known = [*project.extras, *project.groups, *apps]
    for name in sorted(chosen.difference(known)):
        message = f"{path} has no extra '{name}', and no such dependency group or app."
        raise InputError(message, suggest(name, known))
    extras = chosen.intersection(project.extras)
    groups = (chosen - extras).intersection(project.groups)
    requirements = project.requirements(extras, groups)
    found.lines += (parse_line(str(each), str(path), path.parent) for each in requirements)
    entries = [
        *((f'-r "{file}"', "") for file in _dynamic_files(project)),
        *app_tables.briefcase_entries(project, chosen - extras - groups),
        *app_tables.flet_entries(project),
    ]
    for text, system in entries:
        _add_entry(found, path, text.strip(), system)
    if project.uses_poetry and "source" in project.table("tool", "poetry"):
        found.warnings.append(
            f"{path}: tool.poetry.source is not read, so packages come from your indexes. "
            "Name the project's poetry.lock to follow it"
        )
    moved = set(map(canonicalize_name, project.table("tool", "uv", "sources")))
    for name in sorted(moved.intersection(canonicalize_name(each.name) for each in requirements)):
        found.warnings.append(
            f"{path}: tool.uv.sources is not read, so {name} comes from your indexes. "
            "Name the project's uv.lock to follow it"
        )


def _dynamic_files(project: Pyproject) -> list[str]:
    if "dependencies" not in project.strings("project", "dynamic") or project.uses_poetry:
        return []
    keys = ("tool", "setuptools", "dynamic", "dependencies")
    file = project.table(*keys).get("file")
    if not (files := [file] if isinstance(file, str) else project.strings(*keys, "file")):
        raise project.error(("project", "dynamic"), "Its dependencies are dynamic.", _EXPORT)
    return files


def _add_entry(found: Requirements, path: Path, text: str, system: str) -> None:
    lines: list[Line] = []
    try:
        RequirementsReader(found, path, lines).read_line(text, str(path))
    except InputError as error:
        if not system:
            raise
        lines = [Line(str(path), refusal=error)]
    found.lines += (replace(line, system=system) for line in lines)


def _require_hashes(found: Requirements) -> None:
    """As in pip, one --hash asks for hashes on every line, and on every dependency."""
    lines, explicit = [*found.lines, *found.constraints], found.require_hashes
    first = next((line.where for line in lines if line.hashes), "")
    if not (explicit or first):
        return
    found.require_hashes = True
    why = "--require-hashes is on" if explicit else f"{first} has a hash, so all need one"
    hashed = {_name(line) for line in lines if line.hashes and line.requirement}
    for index, line in enumerate(found.lines):
        url = line.requirement and line.requirement.url
        if line.path and line.path.is_dir():
            if explicit or line.hashes:
                remedy = "Name the folder on the command line instead, or give an sdist of it."
                problem = error_at(line.where, f"{why}, and a folder can have no hash.", remedy)
                found.lines[index] = refused(line, problem)
            else:
                found.warnings.append(f"{line.where}: a folder has no hash, so it is not checked")
        elif sha256 := line.checksum or (url and hash_in(url, line.where)):
            found.lines[index] = replace(line, hashes=line.hashes or frozenset([sha256]))
        elif not line.hashes and _name(line) not in hashed:
            problem = error_at(line.where, f"{why}, and this has no hash.", "Add --hash.")
            found.lines[index] = refused(line, problem)


def _name(line: Line) -> str:
    return canonicalize_name(line.requirement.name) if line.requirement else ""
