"""Tells from names and places which files look needless on a device, and of what kind."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Collection
from pathlib import Path
from typing import Literal

Kind = Literal["tests", "caches", "sources", "headers", "static-libraries", "stubs", "docs"]

_SUFFIXES: dict[Kind, str] = {
    "sources": ".c .cc .cpp .cxx .c++ .pyx .pyx.in .pyx.tp .f .f90 .f95 .rs",
    "headers": ".h .hh .hpp .hxx .h++ .ipp .pxd .pxd.tp .pxi .pxi.in .pxi.tp .pc .cmake",
    "static-libraries": ".a .la",
    "docs": ".md .rst .adoc",
}
_BY_SUFFIX = [(kind, tuple(suffixes.split())) for kind, suffixes in _SUFFIXES.items()]
_CACHE_FOLDERS = {".pytest_cache", ".mypy_cache", ".ruff_cache", ".ipynb_checkpoints"}
_DOC_FOLDERS = {"doc", "docs"}
_DOC_SUFFIXES = (".txt", ".html", ".pdf", ".ipynb", ".png", ".jpg", ".gif", ".svg")
_DOC_NAME = re.compile(r"(README|CHANGELOG|CHANGES|NEWS|HISTORY)(\.txt)?")
# Frameworks load these folders by convention, with no name for us to find in the code.
_RESOURCE_FOLDERS = {"templates", "template", "resources", "assets", "static", "data", "prompts"}
_LICENCE = re.compile(
    r"(?<![a-z])((un)?licen[cs](es?|ing)|copying|copyright|notices?|authors|patents)(?![a-z])"
    r"|third.?party.?(notices|licen[cs]es)",
    re.IGNORECASE,
)
_TEST_FILE = re.compile(r"test_.*\.py|.*_test\.py")
_TEST_FRAMEWORK = re.compile(rb"^(?:import|from) [\w. ]{0,80}(?:pytest|unittest)", re.MULTILINE)
_TEST_CASE = re.compile(rb"^ {0,8}def test", re.MULTILINE)
_CODE = (".py", ".pyc", ".so")
_SITE_PACKAGES = re.compile(r"[^/]+\.data/(?:purelib|platlib)/")


def installed_path(name: str) -> str:
    """Where a wheel's member lands, relative to site-packages."""
    match = _SITE_PACKAGES.match(name)
    return name[match.end() :] if match else name


def is_protected(name: str) -> bool:
    """Metadata and licences, which no profile and no pattern removes."""
    top, inside, _ = name.partition("/")
    return bool(inside and top.endswith((".dist-info", ".egg-info"))) or is_license(name)


def is_license(name: str) -> bool:
    *folders, leaf = name.split("/")
    if leaf.endswith((*_CODE, ".pyi")):
        return False
    return bool(_LICENCE.search(leaf)) or any(_LICENCE.fullmatch(part) for part in folders)


class Classifier:
    def __init__(self, root: Path, names: Collection[str]) -> None:
        self._root, self._names = root, set(names)
        self._code_folders = {posixpath.dirname(name) for name in names if name.endswith(_CODE)}
        self._suites: set[str] = set()
        for name in names:
            *folders, leaf = name.split("/")
            for depth, folder in enumerate(folders, start=1):
                # A folder named `test` with no test in it is a toolkit for the user's own tests.
                if folder == "tests" or (folder == "test" and _TEST_FILE.fullmatch(leaf)):
                    self._suites.add("/".join(folders[:depth]))

    def kind(self, name: str) -> Kind | None:
        *folders, leaf = name.split("/")
        if self._is_cache(name, folders, leaf):
            return "caches"
        if _RESOURCE_FOLDERS.intersection(self._before_suite(folders)):
            return "stubs" if leaf.endswith(".pyi") and name[:-1] in self._names else None
        if self._before_suite(folders) != folders or self._is_loose_test(name, leaf):
            return "tests"
        if leaf.endswith(".pyi") or leaf == "py.typed":
            # Stubs far from any code describe nothing here: they are some tool's data.
            return "stubs" if "/".join(folders) in self._code_folders else None
        for kind, suffixes in _BY_SUFFIX:
            if leaf.endswith(suffixes):
                return kind
        in_docs = _DOC_FOLDERS.intersection(folders) and leaf.endswith(_DOC_SUFFIXES)
        return "docs" if in_docs or _DOC_NAME.fullmatch(leaf) else None

    def _before_suite(self, folders: list[str]) -> list[str]:
        for depth, folder in enumerate(folders):
            if folder.startswith("test") and "/".join(folders[: depth + 1]) in self._suites:
                return folders[:depth]
        return folders

    def _is_cache(self, name: str, folders: list[str], leaf: str) -> bool:
        if leaf.endswith((".pyc", ".pyo")):
            # Bytecode with no source beside it is the module itself.
            return folders[-1:] == ["__pycache__"] or name[:-1] in self._names
        return leaf == ".DS_Store" or bool(_CACHE_FOLDERS.intersection(folders))

    def _is_loose_test(self, name: str, leaf: str) -> bool:
        if not _TEST_FILE.fullmatch(leaf):
            return leaf == "conftest.py"
        with (self._root / name).open("rb") as stream:
            text = stream.read(1 << 18)
        return bool(_TEST_FRAMEWORK.search(text) and _TEST_CASE.search(text))
