"""Which published files suit a target: their wheel tags and their Requires-Python."""

from __future__ import annotations

import functools
from collections.abc import Sequence

from packaging import tags
from packaging.specifiers import InvalidSpecifier, SpecifierSet

from wheelforge.catalog.toolchains import load_toolchain
from wheelforge.core.targets import Target
from wheelforge.plan.indexes import IndexFile


class Compatibility:
    def __init__(self, target: Target) -> None:
        self._target = target
        # A project's thousands of files share a few dozen tags and Requires-Python values.
        self._rank_of = functools.cache(self._rank_of_tag)
        self._allows = functools.cache(self._allows_python)

    def rank(self, wheel: IndexFile) -> int | None:
        """Lower is better. None if the target cannot install it."""
        return self._rank_of("-".join(wheel.name.removesuffix(".whl").split("-")[-3:]))

    def newer_glibc(self, wheel: IndexFile) -> str | None:
        """The C library that it needs, if wheels built here would do with an older one."""
        rank = self.rank(wheel)
        if rank is None or rank < len(self._usual):
            return None
        return ".".join(list(self._ranks)[rank].platform.split("_")[1:3])

    def suits_python(self, file: IndexFile) -> bool:
        return self._allows(file.requires_python or "")

    @functools.cached_property
    def _usual(self) -> list[tags.Tag]:
        return list(dict.fromkeys(_tags(self._target)))

    @functools.cached_property
    def _ranks(self) -> dict[tags.Tag, int]:
        ordered = dict.fromkeys([*self._usual, *_last_resorts(self._target)])
        return {tag: rank for rank, tag in enumerate(ordered)}

    def _rank_of_tag(self, tag: str) -> int | None:
        return min((self._ranks[t] for t in tags.parse_tag(tag) if t in self._ranks), default=None)

    def _allows_python(self, requires_python: str) -> bool:
        try:
            return allows_python(SpecifierSet(requires_python), self._target.python)
        except InvalidSpecifier:
            return True


def allows_python(allowed: SpecifierSet, python: str) -> bool:
    """Whether any patch release of it will do."""
    named = (each.version for each in allowed if each.version.startswith(f"{python}."))
    patches = (f"{python}.0", f"{python}.99", *(v for v in named if "*" not in v))
    return any(allowed.contains(each, prereleases=True) for each in patches)


def manylinux_platforms(glibc: str, machine: str) -> list[str]:
    """Best first."""
    legacy = {17: "manylinux2014", 12: "manylinux2010", 5: "manylinux1"}
    minors = range(int(glibc.partition(".")[2]), 4, -1)
    names = (name for m in minors for name in (f"manylinux_2_{m}", legacy.get(m)) if name)
    return [f"{name}_{machine}" for name in names]


def python_tags(python: str, platforms: Sequence[str]) -> list[tags.Tag]:
    """Best first."""
    version, name = tuple(map(int, python.split("."))), f"cp{python.replace('.', '')}"
    specific = tags.cpython_tags(version, [name], platforms)
    return [*specific, *tags.compatible_tags(version, name, platforms)]


def _tags(target: Target) -> list[tags.Tag]:
    if target.os == "android":
        return python_tags(target.python, [*tags.android_platforms(target.api, target.abi.name)])
    glibc = load_toolchain(target.os).declared.abis[target.abi.name].glibc or "2.17"
    return python_tags(target.python, manylinux_platforms(glibc, target.abi.tag_arch))


def _last_resorts(target: Target) -> list[tags.Tag]:
    """A distribution's Python comes with a newer C library than the one that we build for."""
    official = load_toolchain(target.os).declared.python[target.python].official
    if not (python := official.get(target.abi.name)) or not python.glibc:
        return []
    oldest_first = manylinux_platforms(python.glibc, target.abi.tag_arch)[::-1]
    return python_tags(target.python, oldest_first)
