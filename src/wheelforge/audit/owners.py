"""Tells which package a file of a tree or an app came from."""

from __future__ import annotations

import csv
import io
import posixpath
import re
import sys
from contextlib import suppress
from functools import cached_property

from packaging.utils import canonicalize_name

from wheelforge.audit.contents import APP_DATA, APP_LIBRARIES, LIBRARY_NAME, STDLIB, Inventory
from wheelforge.audit.loader import is_part_of_python

PYTHON = "python"  # the owner of the interpreter and its standard library
_JNI_NAME = re.compile(r"Java_([a-z][a-z0-9_]{1,200}?)_[A-Z]")


class Owners:
    """Packagers drop RECORD, compile sources and rename modules, so there are several ways."""

    def __init__(self, contents: Inventory) -> None:
        self._contents = contents

    def of(self, path: str) -> str:
        contents = self._contents
        if contents.is_wheel or not path:
            return contents.name
        location, inside = contents.locate(path), contents.import_path(path)
        name = posixpath.basename(location)
        if location.startswith(f"{APP_LIBRARIES}/") and not (inside := self._moved.get(path, "")):
            if is_part_of_python(name):
                return PYTHON
            return self._recorded.get(f"/{name}") or self._by_java.get(path) or contents.name
        if not inside:
            return (
                contents.name
                if location.startswith(APP_DATA) or not location.startswith(STDLIB)
                else PYTHON
            )
        top = inside.partition("/")[0].partition(".")[0]
        if owner := self._recorded.get(_key(inside)) or self._by_top_name.get(top):
            return owner
        if path in self._moved and top in sys.stdlib_module_names:
            return PYTHON
        return self._named_after(name) or top

    @cached_property
    def _moved(self) -> dict[str, str]:
        """Flet moves the module a/b/c into the library folder as liba-b-c.so."""
        found = {}
        for binary in (binary for binary in self._contents.binaries if binary.in_app_libraries):
            parts = binary.name.removeprefix("lib").removesuffix(".so").split("-")
            if binary.name.startswith("lib") and f"PyInit_{parts[-1]}" in binary.init_functions:
                found[binary.path] = "/".join(parts)
        return found

    @cached_property
    def _by_java(self) -> dict[str, str]:
        """An app keeps no note of where a library came from, but JNI names hold a Java package."""
        found = {}
        for binary in self._contents.binaries if self._contents.kind == "app" else ():
            if match := next(filter(None, map(_JNI_NAME.match, binary.elf.dynamic.exports)), None):
                found[binary.path] = match[1].replace("_", ".")
        return found

    @cached_property
    def _recorded(self) -> dict[str, str]:
        """By `_key`; and libraries, which a packager may move, by "/" and their name too."""
        found = {}
        for package, text in self._metadata("RECORD"):
            with suppress(csv.Error):
                for row in filter(None, csv.reader(io.StringIO(text))):
                    found[_key(row[0])] = package
                    if LIBRARY_NAME.search(row[0]):
                        found[f"/{posixpath.basename(row[0])}"] = package
        return found

    @cached_property
    def _by_top_name(self) -> dict[str, str]:
        pairs = [(key.partition("/")[0], package) for key, package in self._recorded.items()]
        pairs += [(top, p) for p, text in self._metadata("top_level.txt") for top in text.split()]
        packages: dict[str, set[str]] = {}
        for top, package in pairs:
            packages.setdefault(top, set()).add(package)
        return {top: min(names) for top, names in packages.items() if len(names) == 1}

    @cached_property
    def _packages(self) -> list[str]:
        return sorted({_package(path) for path in self._contents.texts if "-info/" in path})

    def _named_after(self, library: str) -> str:
        """A package that only carries libfoo.so is called something-foo or something-libfoo."""
        if not library.startswith("lib") or not LIBRARY_NAME.search(library):
            return ""
        stem = canonicalize_name(library[3:].partition(".")[0].replace("++_shared", "xx"))
        return next((p for p in self._packages if p.endswith((f"-{stem}", f"-lib{stem}"))), "")

    def _metadata(self, leaf: str) -> list[tuple[str, str]]:
        """Each package's own file of this name, and not those of what it vendors."""
        contents = self._contents
        return [
            (_package(path), text.decode(errors="replace"))
            for path, text in contents.texts.items()
            if path.endswith(f"-info/{leaf}") and contents.import_path(path).count("/") == 1
        ]


def _package(metadata_file: str) -> str:
    folder = posixpath.basename(posixpath.dirname(metadata_file))
    return canonicalize_name(folder.rpartition(".")[0].partition("-")[0])


def _key(path: str) -> str:
    """The same for a module's source, its bytecode and its extension for any ABI."""
    folder, name = posixpath.split(path)
    return posixpath.join(folder, name.partition(".")[0])
