"""Finds the libraries that a module opens by name, with ctypes or cffi."""

from __future__ import annotations

from typing import NamedTuple

from wheelforge.audit.source.conditions import Certainty, dotted
from wheelforge.audit.source.modules import Modules
from wheelforge.audit.source.names import Evaluator, LibraryName, Scope
from wheelforge.audit.source.outline import Outline, Site

_OPENERS = ("CDLL", "PyDLL", "LoadLibrary", "dlopen")
_MENTIONS = (b"CDLL", b"PyDLL", b"LoadLibrary", b"dlopen", b"find_library", b"load_library")


class Load(NamedTuple):
    names: list[LibraryName]  # any one of them will do
    site: Site
    complete: bool  # no other name may be tried, that the source does not spell


def may_load(source: bytes) -> bool:
    """A quick test, so that few files are parsed."""
    return b"dlopen(" in source or (b"ctypes" in source and any(w in source for w in _MENTIONS))


def loads_in(modules: Modules, module: str) -> list[Load]:
    """A search for a library whose result is opened elsewhere counts as an optional load."""
    outline, evaluator = modules.outline(module), Evaluator(modules)
    if outline is None:
        return []
    loads: list[Load] = []
    opened: set[LibraryName] = set()
    for callee in (*_OPENERS, "load_library", "find_library"):
        for call, site in outline.calls.get(callee, ()) if callee not in outline.parameters else ():
            arguments = [*call.args, *(each.value for each in call.keywords if each.arg == "name")]
            if not site.certainty or not arguments:
                continue
            scope = Scope(module, outline, site.scope)
            names = evaluator.names(arguments[0] if callee in _OPENERS else call, scope)
            if callee == "load_library" and "ctypeslib" not in dotted(call.func):
                continue  # the package's own, whose loads are found where it is defined
            if callee != "find_library":
                loads.append(_load(outline, names, site))
                opened |= names
            elif names.isdisjoint(opened):
                loads.append(_load(outline, names, site.within(Certainty.OPTIONAL)))
    modules.spend(10 * evaluator.steps)
    return [load for load in loads if load.names]


def _load(outline: Outline, found: set[LibraryName], site: Site) -> Load:
    # Code that tries several names, each under a guard, raises once they have all failed.
    if site.certainty == Certainty.OPTIONAL and outline.last_raise.get(site.scope, 0) > site.line:
        site = site._replace(certainty=Certainty.LIKELY)
    names = [name for name in found if name.is_plausible]
    return Load(
        sorted(names, key=lambda name: (len(name.file), name)),
        site,
        complete=not any("\0" in name.file for name in found),
    )
