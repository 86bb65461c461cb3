"""What --keep brings back, and which --keep would bring back each thing that might be missed."""

from __future__ import annotations

import posixpath
import re
import shlex
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from wheelforge.finish.trim import compile_patterns
from wheelforge.release.bundle.layout import Layout
from wheelforge.release.bundle.shrink.graph import FileGraph
from wheelforge.release.bundle.shrink.selection import FileSelection, Lead

_DOTTED = re.compile(r"\w+(\.\w+)*")
_NEVER_IMPORTED = {"__main__", "conftest", "setup", "test", "tests"}
_MOST_FILES_NAMED = 3  # of one folder; more are one risk


@dataclass(frozen=True)
class Risk:
    """Something that was removed although the app might want it."""

    name: str  # of a module, a file or a folder
    size: int  # that keeping it adds, unzipped, with what it is known to import
    reason: str
    keep: str  # the pattern that restores it

    @property
    def option(self) -> str:
        return f"--keep {shlex.quote(self.keep)}"

    def as_json(self) -> dict[str, Any]:
        return {"name": self.name, "size": self.size, "reason": self.reason, "keep": self.keep}


def matching(layout: Layout, names: Iterable[str], patterns: Sequence[str]) -> list[str]:
    """A pattern is a line of .gitignore, or a module's name, which stands for all below it."""
    lines = []
    for pattern in patterns:
        lines.append(pattern)
        if _DOTTED.fullmatch(pattern):
            path = pattern.replace(".", "/")
            lines += [f"/{path}{end}" for end in ("/", ".py", ".pyc", ".so", ".*.so")]
    spec = compile_patterns(lines)
    return [name for name in names if spec.match_file(layout.split(name)[1])] if lines else []


def pattern_for(path: str) -> str:
    """The pattern that matches just this path."""
    return "/" + re.sub(r"([\\*?\[\]]| $)", r"\\\1", path)


def modules_to_import(graph: FileGraph, kept: Iterable[str], loaded: Collection[str]) -> list[str]:
    """Only running them tells what they need: compiled modules import too."""
    names = (name for name in kept if name not in loaded)
    modules = {graph.module_of.get(name) or graph.package_of(name) for name in names} - {""}
    return sorted(each for each in modules if _NEVER_IMPORTED.isdisjoint(each.split(".")))


def find_risks(graph: FileGraph, selection: FileSelection, removed: Collection[str]) -> list[Risk]:
    """The likeliest first, and of those the largest."""
    doubtful = {name: why for name, why in selection.doubtful.items() if name in removed}
    modules = {name: why for name, why in doubtful.items() if name in graph.module_of}
    files = {name: why for name, why in doubtful.items() if name not in modules}
    ranked = [*_module_risks(graph, modules, selection.staying), *_file_risks(graph, files)]
    return [risk for _, risk in sorted(ranked, key=lambda r: (r[0], -r[1].size, r[1].name))]


def _module_risks(
    graph: FileGraph, doubtful: dict[str, tuple[Lead, str]], staying: Collection[str]
) -> Iterator[tuple[Lead, Risk]]:
    reasons: dict[str, tuple[Lead, str]] = {}
    # Keeping a package keeps all below it, so what is below a risk is not listed again.
    for name, why in sorted(doubtful.items(), key=lambda it: (it[1][0], graph.module_of[it[0]])):
        parts = graph.module_of[name].split(".")
        if not any(".".join(parts[: depth + 1]) in reasons for depth in range(len(parts))):
            reasons[graph.module_of[name]] = why

    def below(name: str) -> Iterable[str]:
        return graph.contents.get(graph.module_of[name], ()) if graph.is_package(name) else ()

    for module, (lead, reason) in reasons.items():
        whole = graph.closure(graph.modules[module], below, ())
        size = sum(graph.sizes[name] for name in graph.closure(whole, graph.needs, staying))
        yield lead, Risk(module, size, reason, module)


def _file_risks(
    graph: FileGraph, doubtful: dict[str, tuple[Lead, str]]
) -> Iterator[tuple[Lead, Risk]]:
    folders = defaultdict(list)
    for name in doubtful:
        folders[posixpath.dirname(name)].append(name)
    with_code = {posixpath.dirname(name) for name in graph.module_of if not graph.is_package(name)}
    for folder, names in folders.items():
        together = len(names) > _MOST_FILES_NAMED and folder not in with_code
        for path, group in [(f"{folder}/", names)] if together else [(n, [n]) for n in names]:
            lead, reason = min(doubtful[name] for name in group)
            shown, size = graph.layout.split(path)[1], sum(graph.sizes[name] for name in group)
            yield lead, Risk(shown, size, reason, pattern_for(shown))
