"""Finds the modules and paths that a file's code mentions, without running it.

A regular expression stands in for `ast`, which is several times slower and cannot read syntax
newer than the interpreter that runs wheelforge.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from wheelforge.finish.binaries import read_binary

_BLOCK = 1 << 21
_LONGEST_PATH = 300

# No closing quote is required, so a match never fails late and the scan stays linear.
_TOKEN = re.compile(
    r"""\#[^\n]*
    | \"\"\"[^"\\]*(?:(?:\\.|"(?!""))[^"\\]*)*(?:\"\"\")?
    | '''[^'\\]*(?:(?:\\.|'(?!''))[^'\\]*)*(?:''')?
    | "(?P<double>[^"\\\n]*(?:\\.[^"\\\n]*)*)"?
    | '(?P<single>[^'\\\n]*(?:\\.[^'\\\n]*)*)'?
    | from[ \t]{1,9}(?P<source>[\w.]{1,300})[ \t\\\r\n]{1,40}import\b[ \t]{0,9}
        (?P<members>\((?:[\w\s,]+|\#[^\n]*){0,9999}|(?:[\w \t,*]+|\\\r?\n){0,9999})
    | import[ \t](?P<modules>(?:[\w \t,.]+|\\\r?\n){0,9999})
    | attach_stub(?P<stub>)
    | __file__[ ]?\+[ ]?["']i["'](?P<own_stub>)
    """,
    re.VERBOSE | re.DOTALL,
)
_JOINS_PATHS = re.compile(r"\s*\)?\s*[,/+]\s*[rf]?")
_DOTTED = re.compile(r"(\.*\w+(?:\.\w+)*)(?::[\w.]+|(?P<computed>\.(?:\{\w*\}|%s)?))?")
# f"{__name__}.x", "%s.x" % __name__ and "{}.x".format(__package__) are relative names.
_OWN_NAME = re.compile(r"^(?:\{[\w.]*\}|%s)(?=\.\w)")
_FINDS_ITSELF = ("__file__", "__path__", "resources", "get_data(", "getfile(")
_IMPORTS_BY_NAME = ("import_module(", "__import__(", "attach(", "Lazy")
_EXPORTED = re.compile(r"__all__[^\n\[(]{1,60}[\[(]([^\])]*)")
_LISTS_FOLDER = re.compile(r"""(?:listdir|iterdir|scandir|os\.walk|contents)\(|["'/]\*["']""")
# A path whose last part is no literal: join(here, name), here / name, f"{here}/{name}".
_COMPUTES_PATH = re.compile(
    r"""(?:join|get_data|read_text|read_binary|resource_\w{1,9})
        \((?:[^()'"\n]|\([^'"\n]{0,80}\)){1,120},\ ?(?:[A-Za-z_*(]\w*[^'"\w]|f["']\{)
    | (?:joinpath|with_name)\((?:[A-Za-z_*]\w*[^'"\w]|f["']\{)
    | (?:parent|(?i:dir|path|here|root|folder|base)|__\))\ /\ (?:[A-Za-z_(]\w*[^'"\w]|f["']\{)
    | [}s]/(?:\{\w*\}|%s)["'] | ["']/["']\ ?\+
    """,
    re.VERBOSE,
)
_NAME = re.compile(r"[\w.]{1,300}")
_COMMENT = re.compile(r"#[^\n]*")
_C_INCLUDE = re.compile(r'#[ \t]{0,9}include[ \t]{0,9}"([^"\n]{1,300})"')
_CONFIGURED = re.compile(r"[\w./-]+")
_COMPILED_NAME = re.compile(rb"\.tests?\.[\w.]{1,200}")
_COMPILED_PREFIX = re.compile(rb"[\w.]*")
# Each starts with a literal, which keeps the search of a large binary quick.
_COMPILED_PATHS = [
    re.compile(pattern + rb"(?=\0)") for pattern in (rb"tests/[\w./-]{1,200}", rb"\.md", rb"\.rst")
]
_PATH_PREFIX = re.compile(rb"[\w./-]*")

_C_SUFFIXES = (".c", ".cc", ".cpp", ".cxx", ".h", ".hh", ".hpp", ".cu", ".cuh", ".cl")
_COMPILED_FROM = (*_C_SUFFIXES, ".pyx", ".py", ".rs")
_CONFIG_SUFFIXES = (".pth", "/entry_points.txt", ".cfg", ".ini", ".toml", ".yaml", ".yml")


@dataclass(frozen=True)
class Mention:
    kind: Literal[
        "import",  # a statement
        "module",  # a string that may name one
        "modules",  # a package's name, to which that of a module is added at run time
        "path",  # a string that may be one, or a pattern for some
        "library",  # that a binary needs
        "beside",  # a path relative to the file's own folder
        "unnamed",  # files near it, which it lists ("listed") or names at run time ("computed")
    ]
    text: str


def mentions_in(path: Path) -> Iterator[Mention]:
    name = path.as_posix()
    if name.endswith((".py", ".pyi")):
        for block in _text_blocks(path):
            yield from _in_python(block, path.stem)
    elif name.endswith(_C_SUFFIXES):
        for block in _text_blocks(path):
            yield from (Mention("beside", match[1]) for match in _C_INCLUDE.finditer(block))
    elif name.endswith(_CONFIG_SUFFIXES):
        for block in _text_blocks(path):
            for word in dict.fromkeys(_CONFIGURED.findall(block)):
                if "." in word and len(word) <= _LONGEST_PATH:
                    yield from (Mention("module", word), Mention("path", word))
    elif name.endswith((".so", ".pyc")):
        yield from _in_compiled(path)
    if (".so" in path.name or not path.suffix) and (binary := read_binary(path)):
        yield from (Mention("library", needed) for needed in binary.needed)


def _blocks(path: Path) -> Iterator[bytes]:
    with path.open("rb") as stream:
        while block := stream.read(_BLOCK):
            yield block + stream.readline(_LONGEST_PATH)


def _text_blocks(path: Path) -> Iterator[str]:
    return (block.decode(errors="replace") for block in _blocks(path))


def _in_python(code: str, stem: str) -> Iterator[Mention]:
    if any(sign in code for sign in _FINDS_ITSELF):
        if _LISTS_FOLDER.search(code):
            yield Mention("unnamed", "listed")
        elif _COMPUTES_PATH.search(code):
            yield Mention("unnamed", "computed")
    # In a package's __all__, or in its table of lazy imports, a bare word names a submodule.
    for exported in _EXPORTED.findall(code) if stem == "__init__" else ():
        yield from (Mention("import", f".{name}") for name in _NAME.findall(exported))
    is_lazy = stem == "__init__" and any(sign in code for sign in _IMPORTS_BY_NAME)
    previous, previous_end = "", 0
    for token in _TOKEN.finditer(code):
        group = token.lastgroup
        if group in ("double", "single"):
            text = token[group]
            if not text or len(text) > _LONGEST_PATH:
                continue
            if dotted := _DOTTED.fullmatch(_OWN_NAME.sub("", text)):
                yield Mention("modules" if dotted["computed"] else "module", dotted[1])
                if is_lazy and text.isidentifier():
                    yield Mention("import", f".{text}")
            yield Mention("path", text)
            # join(here, "a", "b") and here / "a" / "b" spell one path.
            if previous and _JOINS_PATHS.fullmatch(code, previous_end, token.start()):
                yield Mention("path", f"{previous}/{text}")
            previous, previous_end = text, token.end()
        elif group == "members":
            source = token["source"]
            yield Mention("import", source)
            prefix = source if source.endswith(".") else f"{source}."
            for member in _NAME.finditer(_COMMENT.sub("", token["members"])):
                yield Mention("import", prefix + member[0])
        elif group == "modules":
            yield from (Mention("import", name[0]) for name in _NAME.finditer(token["modules"]))
        elif group in ("stub", "own_stub"):
            # SPEC 1's lazy loading reads a module's list of contents from its type stub.
            yield Mention("beside", f"{stem}.pyi")


def _in_compiled(path: Path) -> Iterator[Mention]:
    """Sources are not looked for: a binary names those it was compiled from, for its errors."""
    for block in _blocks(path):
        for match in _COMPILED_NAME.finditer(block):
            yield Mention("module", _whole_string(block, match, _COMPILED_PREFIX))
        for match in (match for pattern in _COMPILED_PATHS for match in pattern.finditer(block)):
            if not (text := _whole_string(block, match, _PATH_PREFIX)).endswith(_COMPILED_FROM):
                yield Mention("path", text)


def _whole_string(block: bytes, match: re.Match[bytes], prefix: re.Pattern[bytes]) -> str:
    backwards = block[max(match.start() - 200, 0) : match.start()][::-1]
    return bytes(prefix.findall(backwards)[0][::-1] + match[0]).decode()
