"""Reads requirements files, and the dependencies in a pyproject.toml."""

from __future__ import annotations

import os
import re
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from urllib.parse import unquote, urlsplit

from packaging.markers import InvalidMarker, Marker
from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from wheelforge.catalog.documents import Problem, invalid, parse_toml
from wheelforge.core.errors import InputError, suggest
from wheelforge.plan.indexes import PackageIndexes
from wheelforge.resolve.needs import Line
from wheelforge.sources.index import parse_filename
from wheelforge.system.http import redact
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
_ARCHIVES = (".whl", ".tar.gz", ".tgz", ".tar.bz2", ".tar.xz", ".zip")
_INVISIBLE = re.compile(r"[\ufeff\u200b-\u200f\u2060\x1a]|\x1b\[[\d;]*m")
_EXTRAS = re.compile(r"(.+?)(?:\[([\w\s,.-]*)\])?", re.DOTALL)


@dataclass
class Requirements:
    lines: list[Line] = field(default_factory=list)
    constraints: list[Line] = field(default_factory=list)
    indexes: PackageIndexes = field(default_factory=PackageIndexes)
    pre: bool = False
    require_hashes: bool = False
    no_binary: set[str] = field(default_factory=set)  # names, or ":all:"
    only_binary: set[str] = field(default_factory=set)


def read_requirements(paths: Sequence[Path]) -> Requirements:
    """A pyproject.toml may be followed by extras, as in `pyproject.toml[camera,gpu]`."""
    found = Requirements()
    for given in paths:
        path, extras = (given, frozenset[str]()) if given.exists() else split_extras(str(given))
        if path.is_dir():
            raise InputError(f"{path} is a folder.", "Name its requirements.txt or pyproject.toml.")
        if path.suffix.lower() == ".toml":
            found.lines += _from_pyproject(path, extras)
        elif extras:
            raise InputError(f"{path} has no extras.", "Only a pyproject.toml has.")
        else:
            _Reader(found, path, found.lines, ()).read()
    for line in found.lines if found.require_hashes else ():
        if line.requirement and not line.hashes:
            raise _at(line.where, "--require-hashes is on, and this has no hash.", "Add --hash.")
    return found


def split_extras(text: str) -> tuple[Path, frozenset[str]]:
    match = _EXTRAS.fullmatch(text)
    assert match
    extras = re.findall(r"[\w.-]+", match[2] or "")
    return Path(match[1]).expanduser(), frozenset(map(canonicalize_name, extras))


def _at(where: str, message: str, remedy: str) -> InputError:
    return InputError(redact(f"{where}: {message}"), remedy)


@dataclass
class _Reader:
    found: Requirements
    path: Path
    lines: list[Line]  # where its requirements go
    includers: tuple[Path, ...]

    def read(self) -> None:
        for number, written in _logical_lines(read_text(self.path)):
            where = f"{self.path}:{number}"
            text = _with_variables(written, where)
            if text.startswith("-"):
                for name, value in _options(text, where, (*_FLAGS, *_VALUED)):
                    self._apply(name, value, where)
            else:
                self._add(text, where, written)

    def _apply(self, option: str, value: str, where: str) -> None:
        found, indexes = self.found, self.found.indexes
        match option:
            case "--requirement":
                self._include(value, self.lines, where)
            case "--constraint":
                self._include(value, found.constraints, where)
            case "--editable":
                self._add(value if re.match(r"[./~]|.*:", value) else f"./{value}", where, value)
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

    def _local(self, text: str) -> Path:
        if text.startswith("file:"):
            text = unquote(urlsplit(text).path)
        return self.path.parent / Path(text.replace("\\", "/")).expanduser()

    def _place(self, value: str, where: str) -> str:
        if re.match(r"(?i)https?://[^/\s\[]+(/|$)|https?://\S*\[[\da-f:]+\]", value):
            return re.sub(r"^\w+", lambda scheme: scheme[0].lower(), value)
        if "@" in value or not self._local(value).exists():
            message = f"'{value.rpartition('@')[2]}' is neither an address nor a folder."
            raise _at(where, message, "Start it with https://, or correct the path.")
        return self._local(value).resolve().as_uri()

    def _include(self, value: str, lines: list[Line], where: str) -> None:
        if value.startswith(("http:", "https:")):
            raise _at(where, f"{value} is not a local file.", "Download it, and name the copy.")
        path, chain = self._local(value), (*self.includers, self.path.resolve())
        if not path.is_file():
            raise _at(where, f"there is no file {path}.", "A path starts at the file it is in.")
        if path.resolve() in chain:
            raise _at(where, f"{path} includes itself by way of this line.", "Remove the line.")
        _Reader(self.found, path, lines, chain).read()

    def _add(self, text: str, where: str, written: str) -> None:
        text, *rest = re.split(r"\s+(?=--?[a-zA-Z])", text, maxsplit=1)
        hashes = frozenset(
            checked_sha256(value, where) for _, value in _options("".join(rest), where, ["--hash"])
        )
        if re.search(r"(^|@\s*)(git|hg|svn|bzr)\+", text):
            remedy = "Clone it and name the folder, or write a recipe with its commit."
            raise _at(where, "a repository's address pins nothing.", remedy)
        place, _, marker = (part.strip() for part in text.partition(";"))
        named = re.match(r"[\w.-]+\s*(\[.*\])?\s*@", place)
        if not named and place.startswith(("http:", "https:")):
            parsed = parse_filename(unquote(urlsplit(place).path).rpartition("/")[2])
            text = f"{parsed[0] if parsed else 'project'} @ {text}"
        elif not named and (re.search(r"^[.~]|[/\\]", place) or place.endswith(_ARCHIVES)):
            self.lines.append(self._path_line(place, marker, where, hashes))
            return
        try:
            requirement = Requirement(text)
        except InvalidRequirement as error:
            raise _at(
                where,
                f"'{written[:200]}' is not a requirement ({str(error).splitlines()[0]}).",
                "Write one a line, like name==1.2.3, with straight quotes in markers. For a list "
                "from pip, use `pip freeze`.",
            ) from None
        if requirement.url and requirement.url.startswith("file:"):
            line = self._path_line(requirement.url, str(requirement.marker or ""), where, hashes)
            self.lines.append(replace(line, extras=frozenset(requirement.extras)))
        else:
            self.lines.append(Line(where, requirement, hashes=hashes))

    def _path_line(self, place: str, marker: str, where: str, hashes: frozenset[str]) -> Line:
        path, extras = split_extras(str(self._local(place)))
        if not path.exists():
            raise _at(where, f"there is no {path}.", "A path starts at the file it is in.")
        try:
            marker = marker and str(Marker(marker))
        except InvalidMarker:
            raise _at(where, f"'{marker}' is not a marker.", "See PEP 508.") from None
        return Line(where, path=path, extras=extras, marker=marker, hashes=hashes)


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
            raise _at(where, f"the variable {match[1]} is not set.", "Set it, then run this again.")
        return os.environ[match[1]]

    return re.sub(r"\$\{([A-Za-z0-9_]+)\}", value, text)


def _options(text: str, where: str, known: Sequence[str]) -> Iterator[tuple[str, str]]:
    lexer = shlex.shlex(text, posix=True)
    lexer.whitespace_split, lexer.escape, lexer.commenters = True, "", ""
    try:
        words = list(lexer)
    except ValueError:
        raise _at(where, "a quote is not closed.", "Close it.") from None
    while words:
        word = words.pop(0)
        name, _, value = word.partition("=") if word.startswith("--") else (word[:2], "", word[2:])
        name = _SHORT.get(name.lower(), name.lower())
        if not word.startswith("-"):
            raise _at(where, "an option has more than one value.", "Quote a path with spaces.")
        if name not in known:
            raise _at(where, f"{name} is not an option that can stand here.", suggest(name, known))
        if name not in _FLAGS and not value:
            if not words:
                raise _at(where, f"{name} has no value.", "Add it on the same line.")
            value = words.pop(0)
        yield name, value


def checked_sha256(value: str, where: str) -> str:
    if not (match := re.fullmatch("sha256:([0-9a-f]{64})", value.lower())):
        raise _at(where, f"'{value}' is not a SHA-256 hash.", "Write sha256: and 64 hex digits.")
    return match[1]


def _from_pyproject(path: Path, extras: frozenset[str]) -> list[Line]:
    project = parse_toml(path).get("project")
    export = "Export the dependencies as a requirements.txt, and name that."
    if not isinstance(project, dict):
        raise InputError(f"{path} has no [project] table.", export)
    if "dependencies" in project.get("dynamic", ()):
        raise invalid(path, [(("project", "dynamic"), "Its dependencies are dynamic.", export)])
    optional = project.get("optional-dependencies", {})
    spellings = {canonicalize_name(name): name for name in optional if isinstance(name, str)}
    own_name, lines, seen = canonicalize_name(str(project.get("name", ""))), [], set[str]()

    def add(listed: object, keys: tuple[str, ...], outer: Marker | None = None) -> None:
        for index, text in enumerate(listed if isinstance(listed, list) else [None]):
            try:
                requirement = Requirement(text if isinstance(text, str) else "")
            except InvalidRequirement:
                message = redact(f"{text or listed!r} is not a requirement in a list.")
                problem: Problem = (("project", *keys, index), message, 'Write ["name==1.2"].')
                raise invalid(path, [problem]) from None
            if outer:
                both = f"({outer}) and ({requirement.marker or outer})"
                requirement.marker = Marker(both)
            if canonicalize_name(requirement.name) == own_name:
                for extra in sorted(requirement.extras):
                    add_extra(canonicalize_name(extra), requirement.marker)
            else:
                lines.append(Line(str(path), requirement))

    def add_extra(extra: str, marker: Marker | None = None) -> None:
        if extra not in spellings:
            raise InputError(f"{path} has no extra '{extra}'.", suggest(extra, spellings))
        if extra not in seen:
            seen.add(extra)
            name = spellings[canonicalize_name(extra)]
            add(optional[name], ("optional-dependencies", name), marker)
            seen.remove(extra)

    add(project.get("dependencies", []), ("dependencies",))
    for extra in sorted(extras):
        add_extra(extra)
    return lines
