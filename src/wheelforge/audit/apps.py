"""Reads an .apk, .aab or .aar, and parts its files into what a device of each ABI gets."""

from __future__ import annotations

import posixpath
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from pathlib import Path
from typing import TypeVar

from wheelforge.audit import layouts
from wheelforge.audit.contents import SITE, Inventory, NativeFile
from wheelforge.audit.layouts import Place
from wheelforge.audit.platforms import APP_ABIS, Platform, built_for
from wheelforge.audit.reading import take
from wheelforge.core.targets import LOWEST_API
from wheelforge.formats.android_manifest import (
    MAX_MANIFEST,
    AndroidManifest,
    ManifestError,
    library_alignment,
    read_manifest,
)
from wheelforge.formats.zip import BadZipError, ZipArchive

MANIFEST = "AndroidManifest.xml"
BUNDLE_MANIFEST = f"base/manifest/{MANIFEST}"
BUNDLE_CONFIG = "BundleConfig.pb"

_Value = TypeVar("_Value")


@dataclass(eq=False)
class App:
    files: Inventory  # all of them, whatever their ABI
    format: str  # "apk", "aab", "aar", or "tree" for a bundle that has a jniLibs folder
    manifest: AndroidManifest = field(default_factory=AndroidManifest)
    manifest_fault: str = ""
    api: int | None = None  # the caller's word, which outranks the manifest's
    stored_at: dict[str, int | None] = field(default_factory=dict)  # of an APK's libraries
    future_alignment: int | None = None  # of those in the APKs that an app bundle will yield
    unopened: dict[str, str] = field(default_factory=dict)  # archives of data, and why

    @property
    def path(self) -> Path:
        return self.files.path

    @property
    def min_sdk(self) -> int | None:
        written = self.manifest.min_sdk
        return int(written) if written.isdecimal() and len(written) < 6 else None

    @cached_property
    def level(self) -> int | None:
        """The oldest Android that it must load on, where anything says."""
        manifest = self.manifest
        stands_alone = self.format in ("apk", "aab") and not (
            manifest.is_split or self.manifest_fault
        )
        # Without a minSdkVersion, Android installs an app on every version.
        level = self.api or self.min_sdk or (stands_alone and not manifest.min_sdk)
        return max(level, LOWEST_API) if level else None

    @cached_property
    def places(self) -> dict[str, Place]:
        names = (*self.files.sizes, *self.files.links, *self.stored_at)
        return {name: layouts.place_of(_as_in_apk(name, self.format)) for name in names}

    @cached_property
    def abis(self) -> dict[str, Inventory]:
        """Android installs an app for one of the ABIs that have a library folder."""
        code = {path: place for path, place in self.places.items() if not place.is_data}
        evident = {_abi_of(binary) for binary in self.files.binaries if self._is_loaded(binary)}
        named = (
            {place.abi for place in code.values() if place.in_app_libraries}
            or {self.places[b.path].abi for b in self.files.binaries if b.path in code} - {None}
            or evident
        )
        abis = [abi for abi in APP_ABIS if abi in named]
        return {abi: self._part(abi, abis) for abi in abis}

    def _is_loaded(self, binary: NativeFile) -> bool:
        """Java libraries leave their copies for desktops among an app's resources."""
        foreign = built_for(binary.elf) in ("glibc", "musl") or not _abi_of(binary)
        return binary.is_extension or not (self.places[binary.path].is_data and foreign)

    def _part(self, abi: str, abis: Collection[str]) -> Inventory:
        files, places = self.files, self.places
        paths = {path for path, place in places.items() if place.abi in (abi, None)}
        paths -= {b.path for b in files.binaries if not self._belongs(b, abi, abis)}
        paths -= {p for p in (*files.impostors, *files.malformed) if places[p].is_data}
        paths -= set(self._leftovers([b for b in files.binaries if b.path in paths]))

        def only(by_path: dict[str, _Value]) -> dict[str, _Value]:
            return {path: value for path, value in by_path.items() if path in paths}

        part = replace(
            files,
            platform=Platform("bionic", APP_ABIS[abi], (self.level,) if self.level else None),
            sizes=only(files.sizes),
            malformed=only(files.malformed),
            impostors=only(files.impostors),
            sources=only(files.sources),
            texts=only(files.texts),
            links=only(files.links),
            library_folders=layouts.LIBRARY_FOLDERS,
        )
        part.binaries = [replace(b, owner=part) for b in files.binaries if b.path in paths]
        return part

    def _belongs(self, binary: NativeFile, abi: str, abis: Collection[str]) -> bool:
        place, own = self.places[binary.path], _abi_of(binary)
        if place.is_data and not binary.is_extension:
            return own == abi and self._is_loaded(binary)
        return place.abi is not None or own == abi or own not in abis

    def _leftovers(self, binaries: list[NativeFile]) -> Iterator[str]:
        """Copies that only a build reads: Prefab's to link with, and those that Flet moved."""
        shipped = {
            binary.name: binary.elf.dynamic.exports
            for binary in binaries
            if self.places[binary.path].in_app_libraries and not binary.path.startswith("prefab/")
        }
        for binary in binaries:
            moved = self.places[binary.path].location.startswith(f"{SITE}/opt/")
            alike = shipped.get(binary.name) == binary.elf.dynamic.exports
            if (moved and alike) or (binary.path.startswith("prefab/") and binary.name in shipped):
                yield binary.path


def read_app(path: Path, archive: ZipArchive, api: int | None) -> App:
    from wheelforge.formats.nested import NestedReader  # tarfile is slow to import

    suffix = path.suffix.lower()[1:]
    form = "aab" if BUNDLE_MANIFEST in archive.members else "apk"
    if suffix == "aar" or (suffix == "aab" and MANIFEST not in archive.members):
        form = suffix
    app = App(Inventory(path, "aar" if form == "aar" else "app"), form, api=api)
    _read_manifest(app, archive)
    reader = NestedReader(archive, partial(_take_shipped, app.files))
    reader.read()
    for name in archive.members:
        inside = _as_in_apk(name, form)
        if layouts.is_packager_archive(inside):
            if name not in reader.archives:
                raise BadZipError("corrupt", f"{name} in {path.name} is not a zip or tar archive.")
            if fault := reader.archives[name]:
                raise fault
        if layouts.place_of(inside).in_app_libraries:
            app.stored_at[name] = archive.stored_at(name)
    app.unopened = {name: fault.message for name, fault in reader.archives.items() if fault}
    return _placed(app)


def app_in_tree(tree: Inventory, api: int | None) -> App | None:
    """A bundle with its runtime, or any tree with a jniLibs folder."""
    if not any(
        layouts.place_of(b.path).in_app_libraries for b in tree.binaries if "jniLibs/" in b.path
    ):
        return None
    tree.kind = "app"
    return _placed(App(tree, "tree", api=api))


def _placed(app: App) -> App:
    app.files.name = app.manifest.package
    app.files.locations = {path: place.location for path, place in app.places.items()}
    return app


def _take_shipped(files: Inventory, name: str, size: int, chunks: Iterator[bytes]) -> None:
    if not name.startswith("BUNDLE-METADATA/"):  # debug symbols, which reach no device
        take(files, name, size, chunks)


def _read_manifest(app: App, archive: ZipArchive) -> None:
    is_bundle = app.format == "aab"
    name = BUNDLE_MANIFEST if is_bundle else MANIFEST
    if name not in archive.members:
        app.manifest_fault = f"It has no {name}."
        return
    try:
        app.manifest = read_manifest(archive.read(name, MAX_MANIFEST), protobuf=is_bundle)
        if is_bundle and (name := BUNDLE_CONFIG) in archive.members:
            app.future_alignment = library_alignment(archive.read(name, MAX_MANIFEST))
    except ManifestError as error:
        app.manifest_fault = f"Its {posixpath.basename(name)} cannot be read: {error}."


def _as_in_apk(name: str, form: str) -> str:
    """An app bundle has a folder for each module, and the device merges them."""
    return name.partition("/")[2].removeprefix("root/") if form == "aab" else name


def _abi_of(binary: NativeFile) -> str | None:
    machines = (abi for abi, machine in APP_ABIS.items() if machine == binary.elf.machine)
    return next(machines, None)
