"""Reads what a pyproject.toml requires: its dependencies, extras and dependency groups."""

from __future__ import annotations

from collections import deque
from collections.abc import Collection, Iterable, Iterator
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

from packaging.dependency_groups import resolve_dependency_groups
from packaging.markers import Marker
from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from wheelforge.catalog.documents import invalid, parse_toml
from wheelforge.core.errors import InputError, suggest
from wheelforge.system.urls import redact

T = TypeVar("T", dict[str, Any], list[Any])
Keys = tuple[str, ...]

_POETRY = ("tool", "poetry")


class Pyproject:
    def __init__(self, path: Path, data: dict[str, Any] | None = None) -> None:
        self.path, self._data = path, parse_toml(path) if data is None else data

    def table(self, *keys: str) -> dict[str, Any]:
        return self._value(keys, {}, "a table")

    def strings(self, *keys: str) -> list[str]:
        listed = self._value(keys, [], "a list")
        for index, each in enumerate(listed):
            if not isinstance(each, str):
                raise self.error((*keys, index), f"{each!r} is not a string.", "Put it in quotes.")
        return listed

    def error(self, keys: tuple[str | int, ...], message: str, remedy: str) -> InputError:
        return invalid(self.path, [(keys, redact(message), remedy)])

    @cached_property
    def extras(self) -> dict[str, Keys]:
        """Where each is written, by its normalised name. `groups` is alike."""
        return self._places((*_POETRY, "extras"), ("project", "optional-dependencies"))

    @cached_property
    def groups(self) -> dict[str, Keys]:
        found = self._places((*_POETRY, "group"), ("dependency-groups",))
        if self.table(*_POETRY, "dev-dependencies"):
            found.setdefault("dev", (*_POETRY, "dev-dependencies"))
        return found

    @property
    def uses_poetry(self) -> bool:
        """With [project] dependencies, Poetry's table only says where they come from."""
        in_project = "dependencies" in self.table("project")
        return bool(self.table(*_POETRY, "dependencies")) and not in_project

    def requirements(
        self, extras: Collection[str], groups: Iterable[str], *, own: bool = True
    ) -> list[Requirement]:
        """`own` adds the project's dependencies. Where it requires itself, that is spelled out."""
        name = self.table("project").get("name") or self.table(*_POETRY).get("name")
        myself, found = canonicalize_name(str(name or "")), []
        starts = [*self._own()] if own else []
        starts += (each for extra in sorted(extras) for each in self._extra(extra))
        starts += (each for group in sorted(groups) for each in self._group(group))
        waiting = deque((each, frozenset[str]()) for each in starts)
        seen = {(extra, frozenset[str]()) for extra in (*extras, *([""] if own else []))}
        while waiting:
            requirement, markers = waiting.popleft()
            markers |= {str(requirement.marker)} if requirement.marker else set()
            if canonicalize_name(requirement.name) != myself:
                both = " and ".join(f"({each})" for each in sorted(markers))
                requirement.marker = Marker(both) if both else None
                found.append(requirement)
                continue
            for extra in ("", *sorted(map(canonicalize_name, requirement.extras))):
                if not any(extra == earlier and wider <= markers for earlier, wider in seen):
                    seen.add((extra, markers))
                    more = self._extra(extra) if extra else self._own()
                    waiting.extendleft(reversed([(each, markers) for each in more]))
        return list({str(each): each for each in found}.values())

    def _own(self) -> Iterator[Requirement]:
        if self.uses_poetry:
            keys = (*_POETRY, "dependencies")
            return self._poetry(keys, self.table(*keys), optional=False)
        return self._listed("project", "dependencies")

    def _extra(self, extra: str) -> Iterator[Requirement]:
        if not (keys := self.extras.get(extra)):
            raise InputError(f"{self.path} has no extra '{extra}'.", suggest(extra, self.extras))
        if keys[0] == "project":
            return self._listed(*keys)
        names = set(map(canonicalize_name, self.strings(*keys)))
        table = self.table(*_POETRY, "dependencies")
        chosen = {name: table[name] for name in table if canonicalize_name(name) in names}
        return self._poetry((*_POETRY, "dependencies"), chosen, optional=True)

    def _group(self, group: str) -> Iterator[Requirement]:
        keys = self.groups.get(group)
        if keys and keys[0] == "tool":
            keys = keys if keys[-1] == "dev-dependencies" else (*keys, "dependencies")
            return self._poetry(keys, self.table(*keys), optional=True)
        try:
            texts = resolve_dependency_groups(self.table("dependency-groups"), group)
        except ExceptionGroup as errors:
            message = f"{str(errors.exceptions[0]).splitlines()[0].rstrip('.')}."
            remedy = 'List requirements, and other groups as { include-group = "name" }.'
            raise self.error(keys or (), message, remedy) from None
        except RecursionError:
            raise self.error(keys or (), "Its groups nest too deeply.", "Flatten them.") from None
        return map(Requirement, texts)

    def _poetry(self, keys: Keys, table: dict[str, Any], optional: bool) -> Iterator[Requirement]:
        from wheelforge.resolve.poetry import poetry_requirements

        try:
            for requirement, is_optional in poetry_requirements(table, self.path.parent):
                if optional or not is_optional:
                    yield requirement
        except ValueError as error:
            raise self.error(keys, f"{error}.", 'Write name = "^1.2".') from None

    def _listed(self, *keys: str) -> Iterator[Requirement]:
        for index, text in enumerate(self.strings(*keys)):
            try:
                yield Requirement(text)
            except (InvalidRequirement, RecursionError):
                message = f"{text[:200]!r} is not a requirement."
                raise self.error((*keys, index), message, 'Write ["name==1.2"].') from None

    def _places(self, *tables: Keys) -> dict[str, Keys]:
        return {canonicalize_name(name): (*at, name) for at in tables for name in self.table(*at)}

    def _value(self, keys: Keys, empty: T, kind: str) -> T:
        value = (self.table(*keys[:-1]) if keys[1:] else self._data).get(keys[-1], empty)
        if not isinstance(value, type(empty)):
            raise self.error(keys, f"'{'.'.join(keys)}' must be {kind}.", f"Make it {kind}.")
        return value
