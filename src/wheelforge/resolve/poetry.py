"""Translates Poetry's way of writing dependencies, such as ^1.2, into the standard one."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from packaging.markers import Marker
from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from poetry.core.constraints.version import parse_constraint
from poetry.core.factory import Factory


def poetry_requirements(
    table: Mapping[str, Any], folder: Path | None = None
) -> Iterator[tuple[Requirement, bool]]:
    """Each with whether it is optional. Raises ValueError for what is not a dependency.

    Without a `folder` for paths to start at, only names, versions and markers are read.
    """
    for name, written in table.items():
        ways = written if isinstance(written, list) else [written]
        for each in ways if name.lower() != "python" else ():
            try:
                requirement = _translated(name, each, folder)
            except (ValueError, TypeError, AttributeError, AssertionError):
                raise ValueError(f"{name} = {each!r} is not a dependency of Poetry's") from None
            yield requirement, isinstance(each, dict) and bool(each.get("optional"))


def poetry_pythons(constraint: str) -> list[SpecifierSet]:
    """Any of them will do."""
    return [_specifier(str(each)) for each in parse_constraint(constraint).flatten()]


def _translated(name: str, written: Any, folder: Path | None) -> Requirement:
    written = dict(written) if isinstance(written, dict) else {"version": written}
    places = {key: written.pop(key) for key in ("path", "file", "url", "git") if key in written}
    dependency = Factory.create_dependency(name, written)
    requirement = Requirement(dependency.base_pep_508_name)
    if dependency.marker.is_empty():
        requirement.marker = Marker("os_name == ''")
    elif not dependency.marker.is_any():
        requirement.marker = Marker(str(dependency.marker))
    for kind, place in places.items() if folder else ():
        requirement.specifier = SpecifierSet()
        if folder and kind in ("path", "file"):
            requirement.url = (folder / place).absolute().as_uri()
        else:
            requirement.url = f"git+{place}" if kind == "git" else place
    return requirement


def _specifier(text: str) -> SpecifierSet:
    return SpecifierSet("" if text == "*" else f"=={text}" if text[0].isdigit() else text)
