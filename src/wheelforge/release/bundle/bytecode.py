"""Compiles a bundle's sources for the target's Python, and ships the bytecode in their place."""

from __future__ import annotations

import json
import posixpath
import re
import shutil
import tempfile
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from wheelforge.release.bundle import compile_worker
from wheelforge.release.bundle.layout import Layout
from wheelforge.system.atomic import remove
from wheelforge.system.process import clean_environment, run

_ANY_SOURCE = re.compile(r"(^|\*\w*)\.py$")


@dataclass(frozen=True)
class SourceFacts:
    """What a source file refers to. Imports are dotted names, relative ones with leading dots."""

    eager: Sequence[str] = ()  # imported when the file is
    deferred: Sequence[str] = ()  # in functions
    hinted: Sequence[str] = ()  # under `if TYPE_CHECKING` or `if __name__ == "__main__"`
    strings: Sequence[str] = ()  # those that could be a name or a path
    lists_own_folder: bool = False


def compile_sources(layout: Layout, names: Iterable[str], python: Path) -> dict[str, SourceFacts]:
    """Fill __pycache__ for the modules among `names`. Type stubs are only read."""
    sources = {layout.root / name: name for name in names if name.endswith((".py", ".pyi"))}
    jobs = [
        (path, layout.split(name)[1], bool(layout.module_of(name)))
        for path, name in sources.items()
    ]
    return {sources[path]: facts for path, facts in _run_worker(jobs, python).items()}


def read_scripts(script: Path, data: Iterable[Path], python: Path) -> list[SourceFacts]:
    """The facts of the user's script, and of the modules among its data."""
    found = (file for path in data for file in (path, *sorted(path.rglob("*.py"))))
    sources = [script, *(file for file in found if file.suffix == ".py" and file.is_file())]
    return list(_run_worker([(file, file.name, False) for file in sources], python).values())


def _run_worker(jobs: Sequence[tuple[Path, str, bool]], python: Path) -> dict[Path, SourceFacts]:
    with tempfile.TemporaryDirectory() as temporary:
        listing, output = Path(temporary, "jobs.json"), Path(temporary, "facts.json")
        listing.write_text(json.dumps(jobs, default=str), encoding="ascii")
        command: list[str | Path] = [python, "-BS", compile_worker.__file__, listing, output]
        run(command, env=clean_environment(PYTHONHASHSEED="0"))
        return {Path(k): SourceFacts(**v) for k, v in json.loads(output.read_bytes()).items()}


def sources_read_as_files(facts: Mapping[str, SourceFacts]) -> Iterator[str]:
    """Sources that their package opens by name, or finds by listing a folder for *.py."""
    for name, each in facts.items():
        home = posixpath.dirname(name)
        if name.endswith(".pyi"):  # some lazy loaders find it by adding a letter to __file__
            yield name[:-1]
        for text in each.strings:
            if text.endswith(".py") and (path := posixpath.normpath(f"{home}/{text}")) != name:
                yield path
        if each.lists_own_folder and any(map(_ANY_SOURCE.search, each.strings)):
            folders = {home, *(f"{home}/{text.partition('/')[0]}" for text in each.strings)}
            yield from (other for other in facts if posixpath.dirname(other) in folders)


def ship_bytecode(layout: Layout, tag: str, with_source: Collection[str]) -> dict[str, str]:
    """Put each module's bytecode beside it, and remove its source. Returns each new file's source.

    That is the one place where Python looks both in a folder and in a zip. In a folder it prefers a
    source, so a module that keeps its own keeps __pycache__ too.
    """
    made = {}
    for name in layout.files():
        folder, leaf = posixpath.split(name)
        cached = f"{folder}/__pycache__/{leaf.removesuffix('.py')}.{tag}.pyc"
        if not (leaf.endswith(".py") and (layout.root / cached).is_file()):
            continue
        shutil.copyfile(layout.root / cached, layout.root / f"{name}c")
        made[f"{name}c"] = name
        if name in with_source:
            made[cached] = name
        else:
            (layout.root / name).unlink()
    drop_cached_bytecode(layout, but=made)
    return made


def drop_cached_bytecode(layout: Layout, but: Collection[str] = ()) -> None:
    for folder in list(layout.root.rglob("__pycache__")):
        for file in list(folder.iterdir()):
            if file.relative_to(layout.root).as_posix() not in but:
                remove(file)
        if not any(folder.iterdir()):
            folder.rmdir()
