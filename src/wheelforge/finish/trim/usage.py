"""Works out which needless-looking files a package imports or reads after all.

Every file that stays is searched for mentions, and what they name stays and is searched in turn.
A wrong guess in this direction only costs bytes, so doubt keeps a file.
"""

from __future__ import annotations

import posixpath
import re
from collections import defaultdict, deque
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path

from wheelforge.finish.trim.kinds import installed_path
from wheelforge.finish.trim.mentions import Mention, mentions_in

_MODULE_FILE = re.compile(r"(.*?)(?:/__init__)?\.(?:py|(?:[\w-]+\.)?so)")
# "*.h", ".h", "%s.h" and f"{name}.h" all say that names with this suffix are made at run time.
_SUFFIX_PATTERN = re.compile(r"(?:^|(?:[*}]|%s)[\w-]*)(\.[\w+]+)$")
_ELSEWHERE = re.compile(r"://|/(?:usr|opt|tmp|home|site-packages)/")
_COMPUTED = re.compile(r"[*{%]")
# Code names these to hand them to a compiler or a test runner, which no app does.
_REMOTE_FOLDERS = {"test", "tests", "include"}  # not even a file's own name leads into these
_BUILD_FOLDERS = {*_REMOTE_FOLDERS, "src", "lib", "lib64", "pkgconfig", "cmake", "doc", "docs"}
_NEVER_DATA = (
    ".pyi",
    "py.typed",
    ".pyx",
    ".pxd",
    ".pxi",
    ".tp",
    ".in",
    ".a",
    ".la",
    ".pc",
    ".cmake",
)
_MOST_STRINGS = 200_000  # of one file
_MOST_COMPARISONS = 3_000_000
_BUILD_SCRIPTS = {"setup.py", "setup.cfg", "pyproject.toml"}


class TooTangledError(Exception):
    """So many files share names that following the mentions would take minutes."""


def find_used(
    root: Path, names: Collection[str], doubtful: Collection[str], doomed: Collection[str] = ()
) -> dict[str, str]:
    """Map each file of `doubtful` or `doomed` that is in use to a file that uses it.

    The doomed go whatever is found, so what they mention does not count.
    """
    leaving = {*doubtful, *doomed}
    if not leaving:
        return {}
    index = _Candidates(names, leaving, doomed)
    queue = deque(name for name in names if name not in leaving)
    used: dict[str, str] = {}
    while queue:
        user = queue.popleft()
        if posixpath.basename(user) in _BUILD_SCRIPTS:
            continue
        for name in index.resolve(installed_path(user), mentions_in(root / user)):
            if name not in used:
                used[name] = user
                if name not in doomed:
                    queue.append(name)
    return used


class _Candidates:
    """The files that may go, by each way in which code can name them."""

    def __init__(
        self, names: Collection[str], leaving: Collection[str], doomed: Collection[str]
    ) -> None:
        self._doomed = set(map(installed_path, doomed))
        self._compiled = {_stem(installed_path(name)) for name in names if name.endswith(".so")}
        self._members = {installed_path(name): name for name in sorted(leaving)}
        # A package with nothing but __init__.py is a folder of data for importlib.resources.
        code = (
            name for name in names if name.endswith(".py") and not name.endswith("/__init__.py")
        )
        self._packages = {folder for name in code for folder in _parents(installed_path(name))}
        self._modules: dict[str, list[str]] = defaultdict(list)
        self._children: dict[str, list[str]] = defaultdict(list)  # modules, by their package
        self._files: dict[str, list[str]] = defaultdict(list)  # by last name
        self._folders: dict[str, list[str]] = defaultdict(list)  # by last name
        self._within: dict[str, list[str]] = defaultdict(list)  # data files, at any depth
        for path in self._members:
            module = _MODULE_FILE.fullmatch(path)
            if module:
                self._modules[module[1]].append(path)
                self._children[posixpath.dirname(module[1])].append(path)
            if not path.endswith("/__init__.py"):
                self._files[posixpath.basename(path)].append(path)
            for folder in [] if module else _parents(path):
                self._within[folder].append(path)
        for folder in self._within:
            self._folders[posixpath.basename(folder)].append(folder)
        self._comparisons = 0
        self._suffixes = {posixpath.splitext(path)[1] for path in self._members}

    def resolve(self, user: str, mentions: Iterable[Mention]) -> list[str]:
        home = posixpath.dirname(user)
        own_modules = user.partition("/")[0] + "."
        found: set[str] = set()
        texts: set[str] = set()
        unnamed: set[str] = set()
        packages: set[str] = set()
        for mention in mentions:
            if mention.kind == "module" and mention.text.startswith("."):
                texts.add(mention.text.replace(".", "/"))  # for importlib.resources
            if mention.kind == "unnamed":
                unnamed.add(mention.text)
            elif mention.kind == "path":
                if len(texts) < _MOST_STRINGS:
                    texts.add(mention.text)
                    if mention.text.startswith(own_modules):
                        texts.add(mention.text.replace(".", "/"))
            elif mention.kind == "library":
                found.update(self._files.get(mention.text, ()))
            elif mention.kind == "beside":
                path = posixpath.normpath(posixpath.join(home, mention.text))
                found.update([path] if path in self._members else [])
            else:
                modules = _modules_meant(home, mention)
                found.update(self._imported(modules, mention))
                packages.update(module for module in modules if module in self._within)
        found.update(self._read(user, texts))
        if unnamed:
            found.update(self._unnamed(user, texts, packages, lists="listed" in unnamed))
        # Importing a module runs the packages above it.
        for path in [path for path in found if _MODULE_FILE.fullmatch(path)]:
            for package in _parents(path):
                found.update(self._modules.get(package, ()))
        return [self._members[path] for path in sorted(found)]

    def _imported(self, modules: list[str], mention: Mention) -> Iterator[str]:
        for module in modules:
            for name in (module, *_parents(module)):
                yield from self._modules.get(name, ())
            if mention.kind == "modules" and _ends_in_build_folder(module):
                yield from self._children.get(module, ())

    def _unnamed(
        self, user: str, texts: set[str], packages: set[str], *, lists: bool
    ) -> Iterator[str]:
        """The data that a module may reach without naming it.

        That lies in its own folder, in a package of data that it imports, or in a folder that it
        names and may list.
        """
        home = posixpath.dirname(user)
        folders = {home, *(packages - self._packages)}
        closed = _REMOTE_FOLDERS - _spelled(texts, home)
        for parts in filter(None, map(_fixed_parts, texts - {user.partition("/")[0]})):
            for folder in _nearest(
                user, parts, self._outside(closed, self._folders.get(parts[-1]))
            ):
                if not _ends_in_build_folder(folder) or (lists and folder not in self._packages):
                    folders.add(folder)
        for folder in folders:
            for path in self._outside(set(), self._within.get(folder)):
                between = [it for it in _parents(path) if len(it) > len(folder)]
                if not any(it in self._packages or _ends_in_build_folder(it) for it in between):
                    yield from [path] if self._may_be_data(path) else []

    def _may_be_data(self, path: str) -> bool:
        """Not if it is for a compiler alone, or if the user asked by name that it go."""
        compiled = path.endswith(_NEVER_DATA) or _stem(path) in self._compiled
        return not compiled and path not in self._doomed

    def _read(self, user: str, texts: set[str]) -> Iterator[str]:
        """Files that the strings of one file name, or lead to by a listing or a computed name."""
        home = posixpath.dirname(user)
        patterns = (_SUFFIX_PATTERN.search(text) for text in texts)
        suffixes = tuple({pattern[1] for pattern in patterns if pattern} & self._suffixes)
        # Common words match by chance. Nothing gets into tests/ or src/ without spelling it.
        spelled = _spelled(texts, home)
        closed_to_names, closed = _REMOTE_FOLDERS - spelled, _BUILD_FOLDERS - spelled
        folders = set()
        for parts in filter(None, map(_fixed_parts, texts - {user.partition("/")[0]})):
            files = self._outside(closed_to_names - {"include"}, self._files.get(parts[-1]))
            # A header's folder and name together are no chance, though get_include() gave the rest.
            ending = "/" + "/".join(parts[-2:])
            exact = [path for path in files if parts[1:] and path.endswith(ending)]
            yield from _nearest(user, parts, exact or self._outside(closed_to_names, files))
            folders.update(
                _nearest(user, parts, self._outside(closed, self._folders.get(parts[-1])))
            )
        for folder in folders:
            whole = folder not in self._packages and not _ends_in_build_folder(folder)
            inside = self._outside(
                closed_to_names, self._within[folder] if whole or suffixes else []
            )
            yield from (path for path in inside if whole or path.endswith(suffixes))
        for path in self._outside(closed, self._within.get(home)) if suffixes else ():
            between = (folder for folder in _parents(path) if len(folder) > len(home))
            if path.endswith(suffixes) and self._packages.isdisjoint(between):
                yield path

    def _outside(self, folders: set[str], paths: list[str] | None) -> list[str]:
        self._comparisons += len(paths or ())
        if self._comparisons > _MOST_COMPARISONS:
            raise TooTangledError
        return [path for path in paths or () if folders.isdisjoint(path.split("/")[:-1])]


def _modules_meant(home: str, mention: Mention) -> list[str]:
    """As paths. A relative name in a string may be joined to that of any package above."""
    dotted = mention.text.lstrip(".")
    level = len(mention.text) - len(dotted)
    if mention.kind != "import" and not level and "." not in dotted:
        return []
    base = "/".join(home.split("/")[: home.count("/") + 2 - level]) if level else ""
    bases = [base] if mention.kind == "import" else [base, *_parents(base)]
    return ["/".join(filter(None, [each, *dotted.split(".")])) for each in bases]


def _spelled(texts: set[str], home: str) -> set[str]:
    near = (text for text in texts if not _ELSEWHERE.search(text))
    return {part for text in (*near, home) for part in text.split("/")}


def _stem(path: str) -> str:
    folder, leaf = posixpath.split(path)
    return f"{folder}/{leaf.partition('.')[0]}"


def _fixed_parts(text: str) -> list[str]:
    """The parts of a path, less a last one that is computed."""
    parts = [part for part in text.split("/") if part not in ("", ".", "..")]
    return parts[:-1] if parts and _COMPUTED.search(parts[-1]) else parts


def _ends_in_build_folder(path: str) -> bool:
    return posixpath.basename(path) in _BUILD_FOLDERS


def _parents(path: str) -> Iterator[str]:
    while path := path.rpartition("/")[0]:
        yield path


def _nearest(user: str, parts: list[str], paths: list[str]) -> list[str]:
    """Of the paths in the user's package, those that match best and lie closest to it."""
    if not paths:
        return []
    own = user.split("/")
    ranked: dict[tuple[int, int], list[str]] = defaultdict(list)
    for path in paths:
        theirs = path.split("/")
        closeness = _shared(own[:-1], theirs)
        if closeness or len(own) == 1 or theirs[0].endswith(".data"):
            ranked[_shared(parts[::-1], theirs[::-1]), closeness].append(path)
    return ranked[max(ranked)] if ranked else []


def _shared(first: list[str], second: list[str]) -> int:
    pairs = enumerate(zip(first, second, strict=False))
    return next((index for index, (a, b) in pairs if a != b), min(len(first), len(second)))
