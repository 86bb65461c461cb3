"""Turns the paths that a user gave into things to judge, or reports of why there are none."""

from __future__ import annotations

import json
import os
import posixpath
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from packaging.tags import Tag

from wheelforge.audit.apps import BUNDLE_MANIFEST, MANIFEST, App, app_in_tree, read_app
from wheelforge.audit.contents import (
    APP_LIBRARIES,
    LIBRARY_NAME,
    Inventory,
    TooLargeError,
    normalise,
)
from wheelforge.audit.options import AuditOptions, platform_for
from wheelforge.audit.platforms import evident_platform, promised
from wheelforge.audit.reading import read_folder, read_wheel, read_zipped_tree, take_file, walk
from wheelforge.audit.report import Report
from wheelforge.audit.review import Findings
from wheelforge.core.errors import InputError
from wheelforge.core.targets import DEFAULT_API, Target, make_target
from wheelforge.formats.elf import is_elf
from wheelforge.formats.zip import MAX_READ, BadZipError, ZipArchive, open_file

REFUSALS = ("unreadable", "too-large")
_APPS = (".apk", ".aab", ".aar")
_BUNDLE_RECORD = "bundle.json"
_ARCHIVE_CODES = {
    "bomb": "too-large",
    **dict.fromkeys(("duplicate", "unsafe-name", "symlink", "method"), "unsafe-archive"),
}
_WHAT_TO_PASS = "Pass wheels, a site-packages folder, a bundle, or an .apk, .aab, .aar or .so file."

Subject = Inventory | App


def read_input(path: Path, options: AuditOptions) -> Iterator[Subject | Report]:
    try:
        if os.path.isdir(path):  # noqa: PTH112 (Path.is_dir raises for a name that is too long)
            yield from _read_folder(path, options)
        else:
            yield _read_file(path, options)
    except InputError as error:
        yield refusal(path, error)
    except OSError as error:
        message = f"Cannot read {error.filename or path}: {error.strerror}."
        remedy = "Check its permissions, and the free space in TMPDIR."
        yield refusal(path, InputError(message, remedy))


def refusal(path: Path, error: InputError) -> Report:
    code, remedy = "too-large" if isinstance(error, TooLargeError) else "unreadable", error.remedy
    if isinstance(error, BadZipError):
        code = _ARCHIVE_CODES.get(error.kind, code)
        remedy = _WHAT_TO_PASS if error.kind == "missing" else remedy
    suffix = path.suffix.lower()
    findings = Findings(in_app=suffix in _APPS)
    findings.flag(code, "", error.message, remedy=remedy)
    kind = "wheel" if suffix == ".whl" else ""
    return Report(path, tuple(findings.sorted()), refused=code in REFUSALS, kind=kind)


def _read_file(path: Path, options: AuditOptions) -> Subject:
    suffix = path.suffix.lower()
    if suffix == ".whl":
        return read_wheel(path)
    with open_file(path) as stream:
        head = stream.read(4)
        if is_elf(head) or (LIBRARY_NAME.search(path.name) and not head.startswith(b"PK")):
            return _read_library(path, options)
        if suffix not in (*_APPS, ".zip") and not head.startswith(b"PK"):
            raise InputError(f"{path.name} is not a zip archive or an ELF file.", _WHAT_TO_PASS)
        with ZipArchive(stream, path.name) as archive:
            if not archive.members:
                raise BadZipError("empty", f"{path.name} holds no files.")
            if suffix in _APPS or archive.members.keys() & {MANIFEST, BUNDLE_MANIFEST}:
                return read_app(path, archive, options.api)
            if ".whl" in path.name.lower():  # a download's second copy: it needs its name back
                return read_wheel(path)
            return _as_tree(read_zipped_tree(path, archive), path.parent, options)


def _read_library(path: Path, options: AuditOptions) -> Inventory:
    library = Inventory(path, "library", library_folders=(APP_LIBRARIES,))
    library.locations[path.name] = f"{APP_LIBRARIES}/{path.name}"
    take_file(library, path.name, path)
    if library.binaries:
        usual = options.platform.libc if options.platform else "bionic"
        platform = options.platform or evident_platform(library.binaries[0].elf, usual)
        if platform is None:
            machine = library.binaries[0].elf.machine
            raise InputError(f"{path.name} is for {machine}, which is not checked.", _WHAT_TO_PASS)
        level = (options.api,) if options.api and platform.android else None
        library.platform = replace(platform, level=level)
        library.neighbours = _read_neighbours(library)
    elif not library.malformed:
        library.impostors.setdefault(path.name, b"")
    return library


def _read_neighbours(library: Inventory) -> Inventory:
    """The files that a bare library needs, where they lie beside it or on its search path."""
    found = Inventory(library.path, "library", platform=library.platform)
    seen, queue = {library.path.name}, [(library.path.parent, b) for b in library.binaries]
    for home, binary in queue:
        entries = binary.elf.runpath or binary.elf.rpath
        relative = (entry.replace("${ORIGIN}", "$ORIGIN").partition("$ORIGIN") for entry in entries)
        folders = [
            home,
            *(home / f"./{rest}" for start, origin, rest in relative if origin and not start),
        ]
        for name in (name for name in binary.elf.needed if name not in seen and "/" not in name):
            seen.add(name)
            if folder := next((f for f in folders if os.path.isfile(f / name)), None):  # noqa: PTH113
                known = len(found.binaries)
                found.locations[name] = f"{APP_LIBRARIES}/{name}"
                take_file(found, name, folder / name)
                queue += [(folder, taken) for taken in found.binaries[known:]]
    return found


def _read_folder(root: Path, options: AuditOptions) -> Iterator[Subject | Report]:
    names = walk(root)
    bundles = [
        posixpath.dirname(name)
        for name in names
        if name.endswith(f"/{_BUNDLE_RECORD}") and (root / name).with_name("site-packages").is_dir()
    ]
    if bundles:
        inside = tuple(f"{folder}/" for folder in bundles)
        names = [name for name in names if not name.startswith(inside)]
    packed = [name for name in names if name.endswith((".whl", *_APPS))]
    installed = any(name.endswith((".dist-info/WHEEL", ".so")) for name in names)
    # Deeper archives in an installed tree are some package's data.
    for name in (*(name for name in packed if not installed or "/" not in name), *bundles):
        yield from read_input(root / name, options)
    if installed or not (packed or bundles):
        yield _as_tree(read_folder(root, names), root, options)


def _as_tree(tree: Inventory, folder: Path, options: AuditOptions) -> Subject:
    has_code = any(name.endswith((".py", ".pyc", ".dist-info/WHEEL")) for name in tree.sizes)
    if not (has_code or tree.binaries or tree.malformed or tree.impostors or tree.links):
        if any(name.endswith((".whl", *_APPS)) for name in tree.sizes):
            raise InputError(
                f"{tree.path} holds only other archives.", "Unzip it, and audit those."
            )
        raise InputError(f"{tree.path} holds no wheels and no installed packages.", _WHAT_TO_PASS)
    platform, api = options.platform, options.api
    if target := _bundle_target(folder / _BUNDLE_RECORD):
        platform, api = platform or platform_for(target.abi.name), api or target.api
        tree.tags |= {Tag(target.python_tag, target.python_tag, "any")}
    tagged = promised(tree.tags, strictest=False)
    levels = [each.level[0] for each in tagged if each.android and each.level]
    if app := app_in_tree(tree, api or max(levels, default=None)):
        return app
    if any(name.startswith("site-packages/") for name in tree.sizes):
        names = (*tree.sizes, *tree.links)
        tree.locations = {name: normalise(f"/prefix/lib/python3/{name}") for name in names}
    if platform:
        same = (each for each in tagged if replace(each, level=None) == platform)
        tree.platform = next(same, platform)
        if api and platform.android:
            tree.platform = replace(platform, level=(api,))
    return tree


def _bundle_target(record: Path) -> Target | None:
    """The target that `wheelforge bundle` noted, if this is its folder."""
    try:
        with open_file(record) as stream:
            noted = json.loads(stream.read(MAX_READ))
        return make_target(noted["abi"], noted["python"], int(noted["api"] or DEFAULT_API))
    except (InputError, ValueError, LookupError, TypeError, AttributeError, RecursionError):
        return None
