"""Takes files out, and leaves in place of each module one that says how to get it back."""

from __future__ import annotations

import posixpath
from collections.abc import Collection

from wheelforge.finish.trim.kinds import is_protected
from wheelforge.release.bundle.shrink.graph import FileGraph

REMOVED = "was removed by `wheelforge bundle --shrink`"
# It warns as well, since callers often swallow an ImportError and carry on without the module.
# The error has no `name`: given one, `from package import module` would hide its text.
_STUB = f"""\
import warnings
why = "{{0}} {REMOVED}. To restore it, add --keep {{0}}"
warnings.warn(why, RuntimeWarning, 2)
raise ModuleNotFoundError(why)
"""


def leaving(graph: FileGraph, staying: Collection[str]) -> list[str]:
    """Licences stay, even those of a package that goes."""
    going = (name for name in graph.sizes if name not in staying)
    return [name for name in going if not is_protected(graph.layout.split(name)[1])]


def remove_files(graph: FileGraph, names: Collection[str], tag: str) -> dict[str, str]:
    """Returns each stub, and a file that it stands in for. A package's stub serves all below it."""
    root, gone, stubs = graph.layout.root, set(names), {}
    for name in names:
        folder, leaf = posixpath.split(name)
        stem = leaf.partition(".")[0]
        (root / name).unlink()
        if module := graph.module_of.get(name):
            (root / folder / "__pycache__" / f"{stem}.{tag}.pyc").unlink(missing_ok=True)
            if gone.isdisjoint(graph.modules.get(graph.package_of(name), ())):
                stubs[f"{folder}/{stem}.py"] = name, module
    for stub, (_, module) in stubs.items():
        (root / stub).write_text(_STUB.format(module), encoding="utf-8")
    # An empty folder would still be importable, as a namespace package.
    for path in sorted(root.glob("*/**/"), reverse=True):
        if not any(path.iterdir()):
            path.rmdir()
    return {stub: name for stub, (name, _) in stubs.items()}
