"""The Python modules of a wheel or tree, and how surely using a package runs each piece of them."""

from __future__ import annotations

import ast
import heapq
import re
from collections.abc import Callable, Iterator, Mapping
from functools import cached_property

from wheelforge.audit.contents import Inventory, TooLargeError
from wheelforge.audit.source.conditions import OTHER_SYSTEM, Certainty
from wheelforge.audit.source.outline import Outline, Site

MAX_PARSED = 8_000_000  # bytes of source for one input: parsing is slow, so it is done on demand
MAX_SOURCE_STEPS = 20_000_000

_IMPORTED = re.compile(rb"import(?: \(([^)]{0,4000})|(?:[ \t]|_module\(|__\()(.*))")
_IMPORTED_FROM = re.compile(rb"from ([\w.]+) ")
_WORD = re.compile(r"\w+")
_TEST = re.compile(
    r"(^|\.)(_?tests?(_\w+)?|\w+_tests?|conftest|setup|selftest|_?examples?)(\.|$)", re.IGNORECASE
)

_Code = tuple[str, str]  # a module, and a function in it or "" for its top level


class Modules:
    def __init__(
        self, contents: Inventory, facts: Mapping[str, object], is_main: Callable[[str, str], bool]
    ) -> None:
        self._contents, self._facts, self._is_main = contents, facts, is_main
        self.paths: dict[str, str] = {}  # by dotted name
        for path in contents.sources:
            name = contents.import_path(path).removesuffix(".py").removesuffix("/__init__")
            if all(part.isidentifier() for part in name.split("/")):
                self.paths[name.replace("/", ".")] = path
        self.paths = {name: path for name, path in self.paths.items() if not _TEST.search(name)}
        self.unread: dict[str, str] = {}  # why, by path
        self._outlines: dict[str, Outline | None] = {}
        self._words: dict[str, frozenset[str]] = {}
        self._reach: dict[_Code, tuple[Certainty, set[str]]] = {}
        self._parsed = self._steps = 0

    def spend(self, steps: int) -> None:
        self._steps += steps
        if self._steps > MAX_SOURCE_STEPS:
            raise TooLargeError(f"Its imports take more than {MAX_SOURCE_STEPS:,} steps to follow.")

    def source(self, module: str) -> bytes:
        return self._contents.sources[self.paths[module]]

    def imported_words(self, module: str) -> frozenset[str]:
        """Every word of what looks like an import: a quick test, so that few files are parsed."""
        if module not in self._words:
            source = self.source(module)
            lines = [*map(b"".join, _IMPORTED.findall(source)), *_IMPORTED_FROM.findall(source)]
            self._words[module] = frozenset(_WORD.findall(b" ".join(lines).decode("latin-1")))
        return self._words[module]

    def outline(self, module: str) -> Outline | None:
        if module not in self._outlines:
            self._outlines[module] = self._parse(module)
        return self._outlines[module]

    def certainty(self, module: str, site: Site) -> Certainty:
        """ALWAYS where importing the top-level package runs it, with nothing to catch a failure."""
        if site.certainty <= Certainty.OPTIONAL:
            return site.certainty
        return min(site.certainty, self._trace((module, site.scope))[0])

    def share_broken_by(self, module: str) -> float:
        """The part of its package's modules that cannot be imported if this one cannot."""
        package = [name for name in self._by_package[_top(module)] if self.source(name).strip()]
        return len(self._trace((module, ""))[1]) / max(len(package), 1)

    def calls_to(self, module: str, function: str) -> Iterator[tuple[str, Outline, ast.Call, Site]]:
        """Calls are matched by name, in the module itself and in those that import it."""
        for other in sorted({module, *(importer for importer, _ in self._importers(module))}):
            outline = self.outline(other)
            if outline and (other == module or function not in outline.parameters):
                for call, site in outline.calls.get(function, ()):
                    if (other, site.scope) != (module, function):
                        yield other, outline, call, site

    @cached_property
    def _by_package(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for name in self.paths:
            found.setdefault(_top(name), []).append(name)
        return found

    def _parse(self, module: str) -> Outline | None:
        path, source = self.paths[module], self.source(module)
        self._parsed += len(source)
        if self._parsed > MAX_PARSED:
            self.unread[path] = "the limit on parsed source was reached"
            return None
        package = module if path.endswith("/__init__.py") else module.rpartition(".")[0]
        try:
            return Outline(source, package, self._facts)
        except (SyntaxError, ValueError, RecursionError, MemoryError):
            self.unread[path] = "the Python that runs wheelforge cannot parse it"
            return None

    def _trace(self, start: _Code) -> tuple[Certainty, set[str]]:
        """Follow imports and calls backwards, surest first, to where a user would come in."""
        if start in self._reach:
            return self._reach[start]
        best, broken, seen = Certainty.NEVER, set[str](), set[_Code]()
        queue = [(-Certainty.ALWAYS, start)]
        while queue and best < Certainty.ALWAYS:
            negated, code = heapq.heappop(queue)
            certainty, (module, function) = Certainty(-negated), code
            if code in seen or (certainty <= best and certainty < Certainty.ALWAYS):
                continue
            seen.add(code)
            if not function and certainty == Certainty.ALWAYS:
                broken.add(module)
            if function:
                users = [(caller, site) for caller, _, _, site in self.calls_to(*code)]
            else:
                users = list(self._importers(module))
            self.spend(10 * len(users))
            best = max(best, min(certainty, self._as_entry(code, [site for _, site in users])))
            for user, site in users:
                heapq.heappush(queue, (-min(certainty, site.certainty), (user, site.scope)))
            if function and not users and not OTHER_SYSTEM.search(function):
                # Whoever imports its module may call it.
                heapq.heappush(queue, (-min(certainty, Certainty.LIKELY), (module, "")))
        self._reach[start] = best, broken
        return best, broken

    def _as_entry(self, code: _Code, uses: list[Site]) -> Certainty:
        """How surely a user of the package runs this directly."""
        module, function = code
        if function:
            return Certainty.NEVER
        if "." not in module and self._is_main(module, self.paths[module]):
            return Certainty.ALWAYS
        if OTHER_SYSTEM.search(module):
            return Certainty.NEVER
        guarded = any(site.certainty < Certainty.LIKELY and not site.scope for site in uses)
        private = any(part.startswith("_") for part in module.split(".")[1:])
        return Certainty.NEVER if guarded or (private and uses) else Certainty.LIKELY

    def _importers(self, module: str) -> Iterator[tuple[str, Site]]:
        word, prefix = module.rpartition(".")[2], f"{module}."
        self.spend(len(self._by_package[_top(module)]))
        for other in self._by_package[_top(module)]:
            outside = other != module and not other.startswith(prefix)
            if outside and word in self.imported_words(other) and (outline := self.outline(other)):
                self.spend(len(outline.imports))
                found = (site for name, site in outline.imports if f"{name}.".startswith(prefix))
                yield from ((other, site) for site in found)


def _top(module: str) -> str:
    return module.partition(".")[0]
