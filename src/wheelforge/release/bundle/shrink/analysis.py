"""Works out what shrinking would remove from a bundle, and what that would put at risk."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace

from wheelforge.release.bundle.bytecode import SourceFacts
from wheelforge.release.bundle.shrink.graph import FileGraph
from wheelforge.release.bundle.shrink.keeping import Risk, find_risks, matching, modules_to_import
from wheelforge.release.bundle.shrink.removal import leaving
from wheelforge.release.bundle.shrink.selection import Footprint, select


@dataclass(frozen=True)
class Shrinking:
    graph: FileGraph
    removed: Collection[str]
    risks: Sequence[Risk]


def analyse(
    graph: FileGraph,
    footprint: Footprint,
    keep: Sequence[str],
    scripts: Sequence[SourceFacts],
    trace_imports: Callable[[Sequence[str]], Footprint],
) -> Shrinking:
    """What `keep` names counts as loaded, and so does all that importing it loads."""
    kept = matching(graph.layout, graph.sizes, keep)
    if modules := modules_to_import(graph, kept, footprint.opened):
        more = trace_imports(modules)
        footprint = replace(
            footprint,
            opened=footprint.opened | more.opened,
            checked=footprint.checked | more.checked,
        )
    selection = select(graph, footprint, kept, scripts)
    removed = dict.fromkeys(leaving(graph, selection.staying))
    return Shrinking(graph, removed, find_risks(graph, selection, removed))
