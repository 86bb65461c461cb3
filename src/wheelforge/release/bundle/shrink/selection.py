"""Chooses the files that stay: those that were loaded, and small ones that might have been."""

from __future__ import annotations

import heapq
import posixpath
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from enum import IntEnum
from functools import cache

from wheelforge.finish.trim.kinds import is_protected
from wheelforge.release.bundle.bytecode import SourceFacts
from wheelforge.release.bundle.shrink.graph import FileGraph, codecs_among, is_library
from wheelforge.release.bundle.sizes import zipped_size

_SMALL = 100_000  # bytes that a module may add, with all that it needs
# Data leaves no stub to explain its absence, so a file that loaded code names may be larger.
_NAMED_DATA = 500_000
_SPARE_SHARE = 0.15  # of what was loaded, for all else
_TINY, _TINY_SPARE = 1_000_000, 32_000  # below that size, the share would leave no room
_STUB = 330  # what stands in for a removed module, with its entry in a zip

# The interpreter's own C code imports these when they are first needed.
_INTERPRETER_NEEDS = ("traceback", "warnings", "copyreg", "encodings.ascii", "encodings.latin_1")
_INTERPRETER_MAY_NEED = (
    *("_strptime", "_pylong", "unicodedata", "zlib", "threading"),
    *codecs_among(["utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp437", "cp1252"]),
    *codecs_among(["idna", "punycode", "unicode-escape", "raw-unicode-escape"]),
)


class Lead(IntEnum):
    """How a file that was not loaded might come to be, the likeliest way first."""

    SCRIPT = 0
    IMPORT = 1
    NAME = 2
    NEIGHBOUR = 3


@dataclass(frozen=True)
class Footprint:
    """What a run touched, by the bundle's own names."""

    opened: frozenset[str]
    checked: frozenset[str]  # files and folders that were only looked at or listed
    sources: frozenset[str]  # read as text, though their bytecode was there
    output: str


@dataclass(frozen=True)
class FileSelection:
    staying: Collection[str]
    doubtful: dict[str, tuple[Lead, str]]  # files that go, and what might have wanted each


def select(
    graph: FileGraph, footprint: Footprint, kept: Collection[str], scripts: Sequence[SourceFacts]
) -> FileSelection:
    loaded = sorted(footprint.opened & graph.sizes.keys())
    checked = sorted(footprint.checked & graph.sizes.keys())
    chooser = _Chooser(graph, footprint)
    chooser.take(graph.closure([*loaded, *_fixtures(graph, checked)], graph.links, ()))
    chooser.take(graph.closure(kept, graph.needs, chooser.staying))
    if graph.layout.stdlib:
        needed = graph.resolve(_INTERPRETER_NEEDS)
        chooser.take(graph.closure(needed, graph.needs, chooser.staying))
        chooser.spare(graph.resolve(_INTERPRETER_MAY_NEED), Lead.IMPORT, "Python itself imports it")
    for facts in scripts:
        imports = [*facts.eager, *facts.deferred, *facts.hinted]
        imports += graph.module_names_in(facts.strings)
        chooser.spare(graph.resolve(imports), Lead.SCRIPT, "the script names it")
    chooser.spare(checked, Lead.IMPORT, "the script looked for it")
    for name in loaded:
        user = graph.module_of.get(name)
        chooser.spare(graph.imported_by(name), Lead.IMPORT, f"{user} imports it")
        chooser.spare(graph.data_named_by(name), Lead.IMPORT, f"{user} names it")
    chooser.spend_allowance(loaded)
    chooser.keep_folders()
    doubtful = {name: why for name, why in chooser.refused.items() if name not in chooser.staying}
    return FileSelection(chooser.staying, doubtful)


def _fixtures(graph: FileGraph, checked: Iterable[str]) -> Iterable[str]:
    """What stays though it was not opened. Code may act on a data file's being there."""
    yield from (name for name in checked if name not in graph.module_of)
    for name in graph.sizes:
        entry, path = graph.layout.split(name)
        if not (entry or is_library(name)) or (
            path.endswith(".pth") or (is_protected(path) and not graph.package_of(name))
        ):
            yield name


class _Chooser:
    def __init__(self, graph: FileGraph, footprint: Footprint) -> None:
        self._graph, self._footprint = graph, footprint
        self._zipped = cache(lambda name: zipped_size(graph.layout.root, name))
        self._folders = {*footprint.checked, *map(posixpath.dirname, footprint.opened)}
        self.staying: set[str] = set()
        self.refused: dict[str, tuple[Lead, str]] = {}
        self._offers: list[tuple[Lead, int, str, str]] = []  # a heap
        self._offered: set[tuple[Lead, str]] = set()

    def take(self, names: Iterable[str]) -> None:
        self.staying.update(list(names))

    def spare(self, names: Iterable[str], lead: Lead, reason: str) -> None:
        """Those that are small stay, whatever they add up to."""
        for name in names:
            if (unit := self._unit(name)) is None:
                self.refused.setdefault(name, (lead, reason))
            else:
                self.take(unit)

    def spend_allowance(self, loaded: Collection[str]) -> None:
        """Then, while there is room, the likeliest and the smallest of the rest."""
        spent = self._cost(self.staying)
        sizes = sum(self._graph.sizes[name] for name in loaded), sum(map(self._zipped, loaded))
        least = _TINY_SPARE if sizes[0] < _TINY else 0
        room = [
            max(size * (1 + _SPARE_SHARE) - used, least)
            for size, used in zip(sizes, spent, strict=True)
        ]
        for name, (lead, reason) in self.refused.items():
            if name not in self._graph.module_of:
                self._offer([name], lead, reason)
        for name in sorted(self.staying):
            self._offer_what_follows(name)
        loose = (name for name in self._graph.contents[""] if name not in self._graph.module_of)
        self._offer(loose, Lead.NEIGHBOUR, "it lies outside any package")
        while self._offers:
            lead, _, name, reason = heapq.heappop(self._offers)
            unit = self._unit(name, _NAMED_DATA if lead <= Lead.IMPORT else _SMALL)
            left = [a - b for a, b in zip(room, self._cost(unit or ()), strict=True)]
            if unit is None or min(left) < 0:
                self.refused.setdefault(name, (lead, reason))
                continue
            room = left
            self.take(unit)
            for added in unit:
                self._offer_what_follows(added)

    def keep_folders(self) -> None:
        """A zip holds no empty folder, so one that was looked at keeps its smallest file."""
        graph = self._graph
        alive = {posixpath.dirname(name) for name in (*self.staying, *graph.module_of)}
        for folder in sorted(self._footprint.checked - graph.sizes.keys() - alive):
            inside = [name for name in graph.sizes if name.startswith(f"{folder}/")]
            if inside and self.staying.isdisjoint(inside):
                smallest = min(inside, key=graph.sizes.__getitem__)
                self.take(graph.closure([smallest], graph.links, self.staying))

    def _offer_what_follows(self, name: str) -> None:
        graph = self._graph
        user = graph.module_of.get(name) or graph.layout.split(name)[1]
        self._offer(graph.imported_by(name), Lead.NAME, f"{user} imports it")
        self._offer(graph.named_by(name), Lead.NAME, f"{user} names it")
        for other in graph.contents.get(user, ()) if graph.is_package(name) else ():
            folder = posixpath.dirname(other)
            if folder in self._folders and folder != posixpath.dirname(name):
                self._offer([other], Lead.NAME, "the script uses its folder")
            else:
                self._offer([other], Lead.NEIGHBOUR, f"it is part of {user}")

    def _offer(self, names: Iterable[str], lead: Lead, reason: str) -> None:
        for name in names:
            is_settled = name in self.staying or name in self._graph.linked_libraries
            if not is_settled and (lead, name) not in self._offered:
                self._offered.add((lead, name))
                size = self._cost(self._unit(name) or [name], zipped=False)[0]
                heapq.heappush(self._offers, (lead, size, name, reason))

    def _unit(self, name: str, most: int = _SMALL) -> list[str] | None:
        """The file with all else that it would bring, unless that is large."""
        unit, size = [], 0
        for each in self._graph.closure([name], self._graph.needs, self.staying):
            unit.append(each)
            if (size := size + self._graph.sizes[each]) > most:
                return None
        return unit

    def _cost(self, names: Collection[str], *, zipped: bool = True) -> tuple[int, int]:
        """Unzipped and zipped. A package that stays brings a stub for each module that goes."""
        graph = self._graph
        packages = (graph.module_of[name] for name in names if graph.is_package(name))
        inside = (other for package in packages for other in graph.contents.get(package, ()))
        stubs = _STUB * sum(o in graph.module_of and o not in self.staying for o in inside)
        unzipped = sum(graph.sizes[name] for name in names)
        return unzipped + stubs, sum(map(self._zipped, names)) + stubs if zipped else 0
