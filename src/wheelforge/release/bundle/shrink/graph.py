"""Which files of a bundle lead to which, as far as can be told without running them."""

from __future__ import annotations

import posixpath
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from encodings import aliases, normalize_encoding
from functools import cache, cached_property

from wheelforge.finish.binaries import read_binary
from wheelforge.finish.vendor.relink import folder_of
from wheelforge.release.bundle.bytecode import SourceFacts
from wheelforge.release.bundle.layout import SITE, Layout

_NO_FACTS = SourceFacts()
_ENTRY_POINT = re.compile(r"=\s*([\w.]+)")
_COMMAND_GROUPS = re.compile(r"^\[(?:console|gui)_scripts\].*?(?=^\[|\Z)", re.MULTILINE | re.DOTALL)


def is_library(name: str) -> bool:
    return bool(re.search(r"\.so(\.[\d.]+)?$", name))


class FileGraph:
    def __init__(self, layout: Layout, facts: Mapping[str, SourceFacts]) -> None:
        self.layout, self._facts = layout, facts
        self.sizes = {name: (layout.root / name).stat().st_size for name in layout.files()}
        self.module_of = {name: found for name in self.sizes if (found := layout.module_of(name))}
        self.modules: dict[str, list[str]] = defaultdict(list)  # the files of each
        for name, module in self.module_of.items():
            self.modules[module].append(name)
        # Lazy loaders read a module's contents from its type stub, so that is part of it.
        for name in self.sizes:
            if name.endswith(".pyi") and (stubbed := self.module_of.get(name[:-1])):
                self.module_of[name] = stubbed
                self.modules[stubbed].append(name)
        self.modules = dict(self.modules)
        self._by_leaf: dict[str, list[str]] = defaultdict(list)
        self.contents: dict[str, list[str]] = defaultdict(list)  # of each package, not nested
        for name in self.sizes:
            self.contents[self.package_of(name)].append(name)
            if name not in self.module_of:
                self._by_leaf[posixpath.basename(name)].append(name)
        self.links, self.needs = cache(self._links), cache(self._needs)

    def package_of(self, name: str) -> str:
        """The nearest package that has code of its own and holds the file; "" at the top."""
        module = self.module_of.get(name)
        parts = module.split(".") if module else self.layout.split(name)[1].split("/")
        above = (".".join(parts[:depth]) for depth in range(len(parts) - 1, 0, -1))
        return next((package for package in above if package in self.modules), "")

    def is_package(self, name: str) -> bool:
        return name in self.module_of and posixpath.basename(name).startswith("__init__.")

    @cached_property
    def linked_libraries(self) -> set[str]:
        """They stay or go with what links them, unlike one that is loaded by name."""
        links = (link for name in filter(is_library, self.sizes) for link in self.links(name))
        return {link for link in links if link not in self.module_of}

    def closure(
        self, start: Iterable[str], edges: Callable[[str], Iterable[str]], known: Collection[str]
    ) -> Iterator[str]:
        """`start` and all that it leads to, stopping at what is `known`."""
        seen, waiting = set[str](), list(start)
        while waiting:
            if (name := waiting.pop()) not in seen and name not in known:
                seen.add(name)
                yield name
                waiting += edges(name)

    def _links(self, name: str) -> list[str]:
        """What a file cannot be loaded without, whatever its code does."""
        found = [*self.modules.get(self.module_of.get(name, ""), ())]
        found += self.modules.get(self.package_of(name), ())
        is_native = is_library(name) or "." not in posixpath.basename(name) or "/bin/" in name
        if is_native and (binary := read_binary(self.layout.root / name)):
            home = posixpath.dirname(name)
            searched = {home, *(folder_of(entry, home) for entry in binary.search_path)}
            for soname in binary.needed:
                copies = self._by_leaf.get(soname) or self._modules_named(soname)
                found += [copy for copy in copies if posixpath.dirname(copy) in searched] or copies
        return found

    def _modules_named(self, soname: str) -> list[str]:
        """One extension module may link another."""
        is_module = ".cpython-" in soname or ".abi3." in soname
        return [name for name in self.module_of if name.endswith(f"/{soname}")] if is_module else []

    def _needs(self, name: str) -> list[str]:
        """What a module that was never seen to run would need in order to work."""
        if name.endswith(".pyi"):
            return self.links(name)
        eager = self._facts.get(name, _NO_FACTS).eager
        return [*self.links(name), *self.resolve(eager, name), *self.data_named_by(name)]

    def imported_by(self, name: str) -> Iterator[str]:
        """By a statement anywhere in it."""
        facts = self._facts.get(name, _NO_FACTS)
        return self.resolve([*facts.eager, *facts.deferred], name)

    def named_by(self, name: str) -> Iterator[str]:
        """Modules that it may import by a string, as lazy loaders and plug-in tables do."""
        if name.endswith(".dist-info/entry_points.txt"):
            text = (self.layout.root / name).read_text(encoding="utf-8", errors="replace")
            return self.resolve(_ENTRY_POINT.findall(_COMMAND_GROUPS.sub("", text)))
        facts = self._facts.get(name, _NO_FACTS)
        return self.resolve([*facts.hinted, *self.module_names_in(facts.strings)], name)

    def module_names_in(self, strings: Iterable[str]) -> list[str]:
        """A lone word may name a neighbour or a package. Too many name a standard module."""
        texts = [text.partition(":")[0] for text in strings]
        whole = (t for t in texts if "." in t or self.modules.get(t, [""])[0].startswith(SITE))
        nearby = (f".{text}" for text in texts if not text.startswith("."))
        return [*whole, *nearby, *(codecs_among(texts) if self.layout.stdlib else ())]

    def data_named_by(self, name: str) -> Iterator[str]:
        """Files of its own top-level package whose names it spells."""
        entry, path = self.layout.split(name)
        own = f"{entry}/{path.partition('/')[0]}/" if "/" in path else f"{entry}/"
        for text in self._facts.get(name, _NO_FACTS).strings:
            files = self._by_leaf.get(posixpath.basename(text), ()) if "." in text else ()
            yield from (file for file in files if file.startswith(own) or is_library(file))

    def resolve(self, imports: Iterable[str], importer: str = "") -> Iterator[str]:
        """For each dotted name, a file of the deepest module along it."""
        package = self.module_of.get(importer, "").split(".")
        package = package if self.is_package(importer) else package[:-1]
        for text in imports:
            parts = text.lstrip(".").split(".")
            if level := len(text) - len(text.lstrip(".")):
                if level > len(package):
                    continue
                parts = [*package[: len(package) - level + 1], *parts]
            along = (".".join(parts[:depth]) for depth in range(len(parts), 0, -1))
            if module := next((each for each in along if each in self.modules), None):
                yield self.modules[module][0]


def codecs_among(texts: Iterable[str]) -> list[str]:
    """The modules that Python would import if these were names of encodings."""
    names = (normalize_encoding(text.lower()) for text in texts if len(text) < 20)
    return [f"encodings.{aliases.aliases.get(name, name)}" for name in names]
