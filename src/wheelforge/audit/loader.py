"""Follows DT_NEEDED as each system's loader does, from each file that a user would open."""

from __future__ import annotations

import posixpath
import re
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property

from wheelforge.audit import bionic, manylinux
from wheelforge.audit.contents import LIBPYTHON, NativeFile, TooLargeError, normalise
from wheelforge.audit.platforms import Level, Platform
from wheelforge.audit.review import Review

_ORIGIN = re.compile(r"\$ORIGIN\b|\$\{ORIGIN\}")
_LIB = re.compile(r"\$LIB\b|\$\{LIB\}")
MAX_STEPS = 20_000_000


@dataclass(frozen=True)
class Edge:
    """One DT_NEEDED entry, and what came of it."""

    requester: NativeFile
    name: str
    found: NativeFile | None = None
    system: bool = False
    through: str = ""  # the search path entry that led to it


@dataclass
class Closure:
    """Everything that opening one file loads, in load order."""

    members: list[NativeFile]
    edges: list[Edge] = field(default_factory=list)

    @property
    def root(self) -> NativeFile:
        return self.members[0]

    @cached_property
    def system(self) -> frozenset[str]:
        return frozenset(edge.name for edge in self.edges if edge.system)

    @cached_property
    def has_python(self) -> bool:
        return any(LIBPYTHON.fullmatch(edge.name) for edge in self.edges)

    @cached_property
    def knows_python(self) -> bool:
        """Whether the interpreter itself is among them, so that its symbols can be looked up."""
        return any("Py_Initialize" in member.elf.dynamic.exports for member in self.members)

    @cached_property
    def missing(self) -> list[Edge]:
        return [edge for edge in self.edges if not edge.found and not edge.system]


def is_relative(folder: str) -> bool:
    return bool(_ORIGIN.match(folder))


def is_part_of_python(name: str) -> bool:
    return bool(LIBPYTHON.fullmatch(name)) or name in bionic.PYTHON_COMPANIONS


def system_level(platform: Platform, name: str) -> Level | None:
    """The level from which the system, or the app's Python, supplies a library."""
    if not platform.android:
        return manylinux.library_level(platform, name)
    if is_part_of_python(name):
        return (21,)
    return (bionic.PUBLIC[name],) if name in bionic.PUBLIC else None


class Loader:
    def __init__(self, review: Review) -> None:
        self._platform = review.platform
        self._own = review.binaries
        self._termux = review.termux and review.platform.android
        self._steps = 0
        self.files: dict[str, NativeFile] = {}  # by installed location
        self.by_name: dict[str, list[NativeFile]] = {}  # by file name and by SONAME
        everything = (*review.companions, review.contents)
        self._folders = dict.fromkeys(f for each in everything for f in each.library_folders)
        self._has_python = any(each.libpythons for each in everything)
        for contents in everything:
            native = {b.path: b for b in contents.binaries if self._platform.runs(b.elf)}
            aliases = {link: native[to] for link, to in contents.links.items() if to in native}
            for path, binary in (native | aliases).items():
                self.files[contents.locate(path)] = binary
                for name in {posixpath.basename(path), binary.elf.soname or binary.name}:
                    self.by_name.setdefault(name, []).append(binary)

    def closures(self) -> list[Closure]:
        """A library that another file loads is judged as part of that file's closure."""
        needed = {name for binary in self._own for name in binary.elf.needed}

        def is_entry(binary: NativeFile) -> bool:
            unneeded = binary.name not in needed and binary.elf.soname not in needed
            return binary.is_extension or binary.is_program or unneeded

        closures, seen = [], set[NativeFile]()
        for binary in sorted(self._own, key=lambda binary: not is_entry(binary)):
            if is_entry(binary) or binary not in seen:
                closures.append(self._open(binary))
                seen.update(closures[-1].members)
        return closures

    def spend(self, steps: int) -> None:
        self._steps += steps
        if self._steps > MAX_STEPS:
            raise TooLargeError(f"Its libraries take more than {MAX_STEPS:,} steps to resolve.")

    def _candidates(
        self, requester: NativeFile, name: str, folders: list[tuple[NativeFile, str]]
    ) -> Iterator[tuple[str, str]]:
        """The locations that a search tries, each with the entry that it came from."""
        if "/" in name:
            # Only glibc and musl expand $ORIGIN in the name itself.
            if not self._platform.android and is_relative(name):
                yield self._expand(requester, name), name
            return
        for holder, folder in folders:
            self.spend(10)
            if is_relative(folder):
                yield self._expand(holder, f"{folder}/") + f"/{name}", folder
            elif self._termux and folder.startswith(bionic.TERMUX_PREFIX):
                inside = folder.removeprefix(bionic.TERMUX_PREFIX)
                yield normalise(f"/prefix{inside}/{name}"), folder

    def _open(self, root: NativeFile) -> Closure:
        closure = Closure([root])
        loaded = {root.elf.soname: root} if root.elf.soname else {}
        inherited: dict[NativeFile, list[tuple[NativeFile, str]]] = {root: []}
        queue = deque([root])
        while queue:
            requester = queue.popleft()
            folders, passed_on = self._search_path(requester, inherited[requester])
            for name in requester.elf.needed:
                self.spend(50)
                edge = self._find(requester, name, loaded, folders)
                closure.edges.append(edge)
                found = edge.found
                if found and not self._platform.android:
                    loaded[name] = found
                if found and found not in inherited:
                    loaded.setdefault(found.elf.soname or "", found)
                    inherited[found] = passed_on
                    closure.members.append(found)
                    queue.append(found)
        return closure

    def _search_path(
        self, binary: NativeFile, inherited: list[tuple[NativeFile, str]]
    ) -> tuple[list[tuple[NativeFile, str]], list[tuple[NativeFile, str]]]:
        """The folders searched for this file's needs, and those that its dependencies inherit."""
        self.spend(len(binary.elf.runpath) + len(binary.elf.rpath) + len(inherited))
        runpath = [(binary, folder) for folder in binary.elf.runpath]
        if self._platform.android:
            return runpath, []
        if runpath and self._platform.libc == "glibc":
            return runpath, inherited
        folders = (runpath or [(binary, folder) for folder in binary.elf.rpath]) + inherited
        return folders, folders

    def _find(
        self,
        requester: NativeFile,
        name: str,
        loaded: dict[str, NativeFile],
        folders: list[tuple[NativeFile, str]],
    ) -> Edge:
        if name and name in loaded:
            return Edge(requester, name, loaded[name])
        # An app that brings its own Python has no other to fall back on.
        own_python = self._has_python and is_part_of_python(name)
        system = not own_python and system_level(self._platform, name) is not None
        preloaded = system and (name in (*bionic.CORE, "libc.so.6") or LIBPYTHON.fullmatch(name))
        if requester.is_program or not preloaded:
            places = (f"{folder}/{name}" for folder in self._folders if "/" not in name)
            unasked = next(filter(None, map(self.files.get, places)), None)
            for location, through in self._candidates(requester, name, folders):
                if location in self.files:
                    return Edge(
                        requester, name, self.files[location], through="" if unasked else through
                    )
            if unasked:
                return Edge(requester, name, unasked)
        return Edge(requester, name, system=system)

    def _expand(self, holder: NativeFile, path: str) -> str:
        origin = posixpath.dirname(holder.location)
        path = _ORIGIN.sub(lambda _: origin, path, count=1)
        return normalise(_LIB.sub("lib64" if self._platform.bits == 64 else "lib", path))
