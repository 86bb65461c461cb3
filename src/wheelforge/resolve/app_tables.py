"""Reads the tables in which Briefcase and Flet list what an app needs on each system."""

from __future__ import annotations

from collections.abc import Iterator

from packaging.utils import canonicalize_name

from wheelforge.core.errors import InputError
from wheelforge.resolve.pyproject import Keys, Pyproject

# Each system's table, and the tables of output formats below it, in Briefcase.
_BRIEFCASE_FORMATS = {"android": "gradle", "linux": "system"}
_BRIEFCASE, _FLET = ("tool", "briefcase"), ("tool", "flet")

Entry = tuple[str, str]  # a line as pip reads it, and the system it is for ("" for all)


def briefcase_apps(project: Pyproject) -> dict[str, str]:
    """By their normalised names."""
    return {canonicalize_name(name): name for name in project.table(*_BRIEFCASE, "app")}


def briefcase_entries(project: Pyproject, chosen: frozenset[str]) -> Iterator[Entry]:
    apps = briefcase_apps(project)
    if len(apps) > 1 and not chosen:
        raise InputError(
            f"{project.path} has more than one Briefcase app: {', '.join(apps)}.",
            f"Choose one, as in -r '{project.path}[{next(iter(apps))}]'.",
        )
    tables: list[tuple[Keys, str]] = [(_BRIEFCASE, "")]
    for name in sorted(chosen or apps):
        app = (*_BRIEFCASE, "app", apps[name])
        tables.append((app, ""))
        for system, output in _BRIEFCASE_FORMATS.items():
            tables += [((*app, system), system), ((*app, system, output), system)]
    for keys, system in tables:
        yield from ((text, system) for text in project.strings(*keys, "requires"))
        if arguments := project.strings(*keys, "requirement_installer_args"):
            yield " ".join(f'"{each}"' if " " in each else each for each in arguments), system


def flet_entries(project: Pyproject) -> Iterator[Entry]:
    folder = project.path.parent.absolute()
    for system in ("android", "linux"):
        yield from ((text, system) for text in project.strings(*_FLET, system, "dependencies"))
        # These take the place of the published packages of the same names.
        local = project.table(*_FLET, system, "dev_packages")
        for name, place in (local or project.table(*_FLET, "dev_packages")).items():
            is_address = "://" in str(place)
            yield f"{name} @ {place}" if is_address else str(folder / str(place)), system
