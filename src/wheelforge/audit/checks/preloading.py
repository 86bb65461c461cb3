"""Looks for signs that a package loads a library before the file that needs it."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Sequence
from functools import cached_property
from pathlib import PurePosixPath

from wheelforge.audit.contents import APP_DATA, Inventory, NativeFile
from wheelforge.audit.loader import Closure

_IMPORT_LINE = re.compile(rb"^[ \t]{0,16}(?:from|import) .*", re.MULTILINE)
_LIBRARY_STEM = re.compile(rb"lib[\w+-]{1,100}")


class Preloads:
    def __init__(self, contents: Inventory, closures: Sequence[Closure]) -> None:
        self._contents = contents
        self._closures = closures

    def evidence(self, library: NativeFile, user: NativeFile) -> str:
        """Why `library` may be in the process by the time `user` is opened, or nothing."""
        supplier = library.owner
        if supplier is not self._contents and supplier.name in self._contents.requires:
            return f"The wheel requires {supplier.name}, which may do so"
        if library.location.startswith(APP_DATA) and user.location.startswith(APP_DATA):
            return "The app's own code unpacks both, and may do so"
        stem = _stem(library)
        if path := self._mentions.get(stem) or self._mentions.get(stem.rpartition("-")[0]):
            return f"{path} seems to do so"
        openers = self._openers.get(library, set())
        for package in reversed(PurePosixPath(user.location).parents):
            path, modules = self._first_imports.get(str(package), ("", []))
            first = next((name for name in modules if name in openers or name == _stem(user)), "")
            if first in openers:
                return f"{path} seems to do so, by importing {first}"
        return ""

    @cached_property
    def _mentions(self) -> dict[str, str]:
        """Library names in Python files that use ctypes, each with such a file."""
        return {
            stem.decode().rstrip("-"): path
            for path, source in self._contents.sources.items()
            if b"ctypes" in source and (b"DLL" in source or b"LoadLibrary" in source)
            for stem in set(_LIBRARY_STEM.findall(source))
        }

    @cached_property
    def _openers(self) -> dict[NativeFile, set[str]]:
        """For each library, the extension modules that succeed in loading it."""
        openers: dict[NativeFile, set[str]] = {}
        for closure in (closure for closure in self._closures if closure.root.is_extension):
            for member in closure.members:
                openers.setdefault(member, set()).add(_stem(closure.root))
        return openers

    @cached_property
    def _first_imports(self) -> dict[str, tuple[str, list[str]]]:
        """For each package, its __init__.py and the extension modules that it imports, in order."""
        modules = {_stem(closure.root) for closure in self._closures if closure.root.is_extension}
        found = {}
        for path, source in self._contents.sources.items():
            if posixpath.basename(path) == "__init__.py":
                lines = b" ".join(dict.fromkeys(_IMPORT_LINE.findall(source))).decode("latin-1")
                words = dict.fromkeys(re.findall(r"\w+", lines))
                package = posixpath.dirname(self._contents.locate(path))
                found[package] = (path, [word for word in words if word in modules])
        return found


def _stem(binary: NativeFile) -> str:
    return binary.name.partition(".")[0] or binary.name
