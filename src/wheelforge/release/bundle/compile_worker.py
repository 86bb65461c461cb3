"""Run by the build machine's copy of the target's Python, whose syntax and bytecode are the same.

usage: compile_worker.py JOBS.json FACTS.json

Each job is a source, the name that tracebacks give it, and whether to cache its bytecode. The facts
are what each source imports and spells. A file that does not compile has none.
"""

import ast
import gc
import importlib.util
import json
import marshal
import re
import sys
import warnings
from collections.abc import Iterable, Iterator
from pathlib import Path
from types import CodeType

# With no date in it, bytecode is reproducible and outlives being zipped or copied.
_UNCHECKED_HASH = (1).to_bytes(4, "little")
_NAME_OR_PATH = re.compile(r"[\w./*:+-]{2,200}")
_LISTING = {"listdir", "scandir", "iterdir", "glob", "iglob", "rglob", "walk"}
_BLOCKS = ("body", "handlers", "cases", "orelse", "finalbody")


def imports_in(statements: Iterable[ast.AST], when: str) -> Iterator[tuple[str, str]]:
    for node in statements:
        if isinstance(node, ast.Import):
            yield from ((when, alias.name) for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            source = "." * node.level + (f"{node.module}." if node.module else "")
            yield from ((when, source + alias.name) for alias in node.names)
        elif isinstance(node, ast.If) and _is_off_at_import(node.test):
            yield from imports_in(node.body, "hinted")
            yield from imports_in(node.orelse, when)
        else:
            is_function = isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef)
            inside = "deferred" if is_function and when == "eager" else when
            for block in _BLOCKS:
                yield from imports_in(getattr(node, block, ()), inside)


def _is_off_at_import(test: ast.expr) -> bool:
    if isinstance(test, ast.Compare):
        return ast.unparse(test) == "__name__ == '__main__'"
    return "TYPE_CHECKING" in (getattr(test, "id", ""), getattr(test, "attr", ""))


def collect(constant: object, strings: set[str], names: set[str]) -> None:
    if isinstance(constant, str):
        if _NAME_OR_PATH.fullmatch(constant):
            strings.add(constant)
    elif isinstance(constant, CodeType):
        names.update(constant.co_names)
        collect(constant.co_consts, strings, names)
    elif isinstance(constant, tuple | frozenset):
        for each in constant:
            collect(each, strings, names)


def examine(source: Path, shown: str, cache: bool) -> dict[str, object]:
    text = source.read_bytes()
    tree = ast.parse(text, shown)
    code = compile(tree, shown, "exec", dont_inherit=True, optimize=0)
    if cache:
        header = importlib.util.MAGIC_NUMBER + _UNCHECKED_HASH + importlib.util.source_hash(text)
        bytecode = Path(importlib.util.cache_from_source(str(source)))
        bytecode.parent.mkdir(exist_ok=True)
        bytecode.write_bytes(header + marshal.dumps(code))
    strings: set[str] = set()
    names: set[str] = set()
    collect(code, strings, names)
    imports = sorted(set(imports_in(tree.body, "eager")))
    return {
        **{
            kind: [name for when, name in imports if when == kind]
            for kind in ("eager", "deferred", "hinted")
        },
        "strings": sorted(strings),
        "lists_own_folder": bool(names & _LISTING and names & {"__file__", "__path__", "files"}),
    }


def main(jobs: Path, output: Path) -> None:
    gc.disable()  # syntax trees have no cycles, and searching them for some is slow
    warnings.simplefilter("ignore")
    facts = {}
    for source, shown, cache in json.loads(jobs.read_bytes()):
        try:
            facts[source] = examine(Path(source), shown, cache)
        except (SyntaxError, ValueError, RecursionError, MemoryError):
            continue
    output.write_text(json.dumps(facts), encoding="ascii")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
