"""Reads requirements files, as pip does."""

from __future__ import annotations

import os
import re
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from packaging.utils import canonicalize_name

from wheelforge.core.errors import suggest
from wheelforge.plan.indexes import PackageIndexes
from wheelforge.resolve.app_locks.model import AppLock
from wheelforge.resolve.lines import checked_sha256, error_at, local_place, parse_line
from wheelforge.resolve.needs import Line
from wheelforge.system.text import read_text

_SHORT = {
    "-r": "--requirement",
    "-c": "--constraint",
    "-e": "--editable",
    "-i": "--index-url",
    "-f": "--find-links",
}
_FLAGS = ("--no-index", "--pre", "--prefer-binary", "--require-hashes")
_VALUED = (
    *_SHORT.values(),
    *("--extra-index-url", "--no-binary", "--only-binary", "--trusted-host", "--use-feature"),
)
_INVISIBLE = re.compile(r"[\ufeff\u200b-\u200f\u2060\x1a]|\x1b\[[\d;]*m")
_DEEPEST_INCLUDE = 50


@dataclass
class Requirements:
    lines: list[Line] = field(default_factory=list)
    constraints: list[Line] = field(default_factory=list)
    locks: list[AppLock] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    indexes: PackageIndexes = field(default_factory=PackageIndexes)
    pre: bool = False
    require_hashes: bool = False
    no_binary: set[str] = field(default_factory=set)  # names, or ":all:"
    only_binary: set[str] = field(default_factory=set)


@dataclass
class RequirementsReader:
    found: Requirements
    path: Path
    lines: list[Line]  # where its requirements go
    includers: tuple[Path, ...] = ()

    def read(self) -> None:
        for number, written in _logical_lines(read_text(self.path)):
            self.read_line(written, f"{self.path}:{number}")

    def read_line(self, written: str, where: str) -> None:
        text = _with_variables(written, where)
        if re.match(r"(-e|--editable)[\s=].*;", text):  # a marker has spaces and quotes
            self._add_editable(re.sub(r"^[\w-]+[\s=]+", "", text), where)
        elif text.startswith("-"):
            for name, value in _options(text, where, (*_FLAGS, *_VALUED)):
                self._apply(name, value, where)
        else:
            self._add(text, where, written)

    def _add_editable(self, text: str, where: str) -> None:
        self._add(text if re.match(r"[./~]|[^;]*:", text) else f"./{text}", where, text)

    def _apply(self, option: str, value: str, where: str) -> None:
        found, indexes = self.found, self.found.indexes
        match option:
            case "--requirement":
                self._include(value, self.lines, where)
            case "--constraint":
                self._include(value, found.constraints, where)
            case "--editable":
                self._add_editable(value, where)
            case "--index-url":
                found.indexes = replace(indexes, index=self._place(value, where))
            case "--extra-index-url":
                extra = [*indexes.extra_indexes, self._place(value, where)]
                found.indexes = replace(indexes, extra_indexes=extra)
            case "--find-links":
                links = [*indexes.find_links, self._place(value, where)]
                found.indexes = replace(indexes, find_links=links)
            case "--no-index":
                found.indexes = replace(indexes, no_index=True)
            case "--pre":
                found.pre = True
            case "--require-hashes":
                found.require_hashes = True
            case "--no-binary" | "--only-binary":
                names = found.no_binary if option == "--no-binary" else found.only_binary
                for name in value.split(","):
                    if name == ":none:":
                        names.clear()
                    else:
                        names.add(canonicalize_name(name))

    def _place(self, value: str, where: str) -> str:
        if re.match(r"(?i)https?://[^/\s\[]+(/|$)|https?://\S*\[[\da-f:]+\]", value):
            return re.sub(r"^\w+", lambda scheme: scheme[0].lower(), value)
        if "@" in value or not local_place(value, self.path.parent).exists():
            message = f"'{value.rpartition('@')[2]}' is neither an address nor a folder."
            raise error_at(where, message, "Start it with https://, or correct the path.")
        return local_place(value, self.path.parent).resolve().as_uri()

    def _include(self, value: str, lines: list[Line], where: str) -> None:
        if value.startswith(("http:", "https:")):
            raise error_at(
                where, f"{value} is not a local file.", "Download it, and name the copy."
            )
        path, chain = local_place(value, self.path.parent), (*self.includers, self.path.resolve())
        if not path.is_file():
            raise error_at(
                where, f"there is no file {path}.", "A path starts at the file it is in."
            )
        if path.resolve() in chain:
            raise error_at(
                where, f"{path} includes itself by way of this line.", "Remove the line."
            )
        if len(chain) > _DEEPEST_INCLUDE:
            message = f"files include each other more than {_DEEPEST_INCLUDE} deep."
            raise error_at(where, message, "Join some of them.")
        RequirementsReader(self.found, path, lines, chain).read()

    def _add(self, text: str, where: str, written: str) -> None:
        text, *rest = re.split(r"\s+(?=--?[a-zA-Z])", text, maxsplit=1)
        hashes = frozenset(
            checked_sha256(value, where) for _, value in _options("".join(rest), where, ["--hash"])
        )
        self.lines.append(parse_line(text, where, self.path.parent, hashes, written))


def _logical_lines(text: str) -> Iterator[tuple[int, str]]:
    """Each with the number of its first line, less comments and with continuations joined."""
    start, parts = 0, list[str]()
    for number, physical in enumerate([*_INVISIBLE.sub("", text).split("\n"), ""], start=1):
        line = re.sub(r"(^|\s)#.*", "", re.sub(r"\s", " ", physical)).rstrip()
        start = start if parts else number
        parts.append(line.removesuffix("\\"))
        if not line.endswith("\\"):
            if joined := "".join(parts).strip():
                yield start, joined
            parts = []


def _with_variables(text: str, where: str) -> str:
    def value(match: re.Match[str]) -> str:
        if match[1] not in os.environ:
            raise error_at(
                where, f"the variable {match[1]} is not set.", "Set it, then run this again."
            )
        return os.environ[match[1]]

    return re.sub(r"\$\{([A-Za-z0-9_]+)\}", value, text)


def _options(text: str, where: str, known: Sequence[str]) -> Iterator[tuple[str, str]]:
    lexer = shlex.shlex(text, posix=True)
    lexer.whitespace_split, lexer.escape, lexer.commenters = True, "", ""
    try:
        words = list(lexer)
    except ValueError:
        raise error_at(where, "a quote is not closed.", "Close it.") from None
    while words:
        word = words.pop(0)
        name, _, value = word.partition("=") if word.startswith("--") else (word[:2], "", word[2:])
        name = _SHORT.get(name.lower(), name.lower())
        if not word.startswith("-"):
            raise error_at(where, "an option has more than one value.", "Quote a path with spaces.")
        if name not in known:
            raise error_at(
                where, f"{name} is not an option that can stand here.", suggest(name, known)
            )
        if name not in _FLAGS and not value:
            if not words:
                raise error_at(where, f"{name} has no value.", "Add it on the same line.")
            value = words.pop(0)
        yield name, value
