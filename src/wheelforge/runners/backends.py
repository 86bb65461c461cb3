"""Recognises a private module that its package only tries, such as a faster implementation."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

from wheelforge.audit.source.conditions import Certainty
from wheelforge.audit.source.outline import Outline
from wheelforge.runners.modules import Module, is_within


def is_optional_backend(
    backend: Module, modules: Sequence[Module], site: Path, working: Collection[str]
) -> bool:
    """Whether every import of it is guarded, by modules that were seen to work without it."""
    if not any(part.startswith("_") for part in backend.name.split(".")[1:]):
        return False
    uses = [
        each.name in working and certainty <= Certainty.OPTIONAL
        for each in modules
        if each.distribution == backend.distribution and not is_within(each.name, backend.name)
        for certainty in _imports_of(backend.name, each, site)
    ]
    return bool(uses) and all(uses)


def _imports_of(name: str, importer: Module, site: Path) -> Iterator[Certainty]:
    source = (site / importer.file).read_bytes() if importer.file.suffix == ".py" else b""
    if name.rpartition(".")[2].encode() not in source:
        return
    is_package = importer.file.stem == "__init__"
    try:
        outline = Outline(source, importer.name if is_package else _parent(importer.name), {})
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        yield Certainty.ALWAYS
        return
    yield from (at.certainty for imported, at in outline.imports if is_within(imported, name))


def _parent(name: str) -> str:
    return name.rpartition(".")[0]
