"""Is an app packed so that Android installs it whole, on every ABI that it offers?"""

from __future__ import annotations

import posixpath
import re

from wheelforge.audit.apps import BUNDLE_CONFIG, App
from wheelforge.audit.checks.files import is_code
from wheelforge.audit.contents import Inventory, NativeFile, without_cpu
from wheelforge.audit.owners import Owners
from wheelforge.audit.platforms import APP_ABIS, Platform
from wheelforge.audit.review import Findings, listing
from wheelforge.core.targets import LOWEST_API

_SMALL, _LARGE = 4096, 16384
_EXTRACTED_NAME = re.compile(r"lib.*\.so")
_VENDORED_HASH = re.compile(r"-[0-9a-f]{8}\b")
_NOT_INSTALLED = "INSTALL_FAILED_INVALID_APK: Failed to extract native libraries"
_ALIGN = (
    "Build with Android Gradle Plugin 8.5.1 or later, or run `zipalign -P 16 4 IN.apk OUT.apk` "
    "(Build Tools 35 or later) and sign OUT.apk again."
)


def check(app: App, owners: Owners, findings: Findings) -> None:
    _check_manifest(app, findings)
    _note_unchecked(app, findings)
    if app.format == "apk":
        _check_storage(app, findings)
    elif app.format == "aab":
        _check_future_storage(app, findings)
    _check_abis(app, owners, findings)
    _check_archives_on_each_abi(app, findings)
    for part in app.abis.values():
        _check_moved_modules(part, findings)
        if app.manifest.extracts_libraries and app.format in ("apk", "aab"):
            _check_names(part, findings)


def _check_manifest(app: App, findings: Findings) -> None:
    if app.manifest_fault:
        findings.flag("bad-manifest", "", app.manifest_fault, "Android's tools refuse it.")
    elif app.abis and app.level is None:
        said = (
            f"Its minSdkVersion is '{app.manifest.min_sdk}'"
            if app.manifest.min_sdk
            else "It gives no minSdkVersion"
        )
        message = f"{said}, so it is held to no API level."
        findings.flag("not-checked", "", message, remedy="Give the level with --api.")
    elif app.abis and not app.api and (app.min_sdk or 1) < LOWEST_API and app.format != "tree":
        message = (
            f"Its minSdk is {app.min_sdk or 1}, and levels below {LOWEST_API} are not checked."
        )
        findings.flag("not-checked", "", message, remedy=f"Raise minSdk to {LOWEST_API} or more.")


def _note_unchecked(app: App, findings: Findings) -> None:
    for path, fault in app.unopened.items():
        message = f"It looks like an archive, but could not be read: {fault}"
        remedy = "If it holds native code, pack it again as a plain zip."
        findings.flag("not-checked", path, message, severity="warning", remedy=remedy)
    judged = {binary.path for part in app.abis.values() for binary in part.binaries}
    for binary in app.files.binaries:
        place = app.places[binary.path]
        if binary.path not in judged and (place.is_data or place.abi not in app.abis):
            message = "It is for a system or ABI that the app does not run on, or that is obsolete."
            findings.flag("not-checked", binary.path, message, remedy="Leave it out of the app.")


def _check_storage(app: App, findings: Findings) -> None:
    """Android maps a stored library straight from the APK, so it must start on a page."""
    for path, offset in app.stored_at.items():
        abi = app.places[path].abi
        if abi not in app.abis or not path.endswith(".so"):
            continue
        page = _LARGE if Platform("bionic", APP_ABIS[abi]).bits == 64 else _SMALL
        if offset is None and not app.manifest.extracts_libraries:
            message = "It is compressed, and the manifest sets extractNativeLibs to false."
            findings.flag("compressed-library", path, message, _NOT_INSTALLED)
        elif offset is not None and offset % page:
            message = (
                f"It is stored at byte {offset:,} of the zip, which is not aligned to "
                f"{page // 1024} KB."
            )
            symptom = (
                "Google Play's check fails." if app.manifest.extracts_libraries else _NOT_INSTALLED
            )
            findings.flag("page-alignment", path, message, symptom, remedy=_ALIGN)


def _check_future_storage(app: App, findings: Findings) -> None:
    wide = any(part.platform and part.platform.bits == 64 for part in app.abis.values())
    if wide and app.future_alignment == _SMALL:
        findings.flag(
            "page-alignment",
            BUNDLE_CONFIG,
            "It asks for APKs whose libraries are stored and aligned to only 4 KB in the zip.",
            f"Where pages are 16 KB: {_NOT_INSTALLED}",
            remedy="Build with Android Gradle Plugin 8.5.1 or later, or set "
            "packaging.jniLibs.useLegacyPackaging to true.",
        )


def _check_abis(app: App, owners: Owners, findings: Findings) -> None:
    """A device gets one ABI's files, and Android never makes up a gap from another's."""
    held = {abi: _entry_files(part) for abi, part in app.abis.items()}
    everything = {key: path for files in reversed(held.values()) for key, path in files.items()}
    for abi, part in app.abis.items():
        present = {_identity(app.places[path].location) for path in part.sizes}
        present |= {_identity(p.location) for n in app.stored_at if (p := app.places[n]).abi == abi}
        lacking: dict[str, list[str]] = {}
        for key, path in everything.items():
            # What the ABI's own files need is reported as a missing library.
            if key not in present and posixpath.basename(path) not in part.needed:
                lacking.setdefault(owners.of(path), []).append(key)
        for keys in lacking.values():
            paths = [everything[key] for key in keys]
            having = listing(other for other, files in held.items() if keys[0] in files)
            names = listing(map(posixpath.basename, paths), 5)
            findings.flag(
                "abi-incomplete",
                paths[0],
                f"{abi} lacks {names}, which {having} has.",
                f"On {abi}: UnsatisfiedLinkError or ModuleNotFoundError.",
                remedy=f"Add it for {abi}, or take {abi} out of the app's abiFilters.",
            )


def _check_archives_on_each_abi(app: App, findings: Findings) -> None:
    """A packager's archive in the library folder is unpacked only on its own ABI."""
    having: dict[str, dict[str | None, str]] = {}
    for path in app.stored_at:
        having.setdefault(posixpath.basename(path), {})[app.places[path].abi] = path
    for name, paths in having.items():
        abi, path = next(iter(paths.items()))
        if abi in app.abis and path not in app.files.sizes:
            for other in (other for other in app.abis if other not in paths):
                message = f"{other} lacks {name}, which {abi} has."
                findings.flag("abi-incomplete", path, message, "Its Python packages are not found.")


def _entry_files(part: Inventory) -> dict[str, str]:
    """The paths of what Java or Python opens by name, by `_identity`."""

    def is_entry(binary: NativeFile) -> bool:
        by_java = binary.in_app_libraries and binary.name not in part.needed
        return is_code(binary) and (by_java or binary.is_extension)

    return {_identity(binary.location): binary.path for binary in filter(is_entry, part.binaries)}


def _identity(location: str) -> str:
    """The same for each ABI's build of one library or module, and for a module's source."""
    folder, name = posixpath.split(location)
    stem = name.removesuffix(".so") if name.startswith("lib") else name.partition(".")[0]
    stem = stem.partition(".cpython-")[0].partition(".abi3")[0]
    return (
        without_cpu(f"{folder}/{_VENDORED_HASH.sub('', stem)}")
        .replace("-v8a", "")
        .replace("eabi-v7a", "")
    )


def _check_moved_modules(part: Inventory, findings: Findings) -> None:
    """Flet moves modules to the library folder, and leaves a marker with each one's new name."""
    markers = {path: text for path, text in part.texts.items() if path.endswith(".soref")}
    libraries = [binary for binary in part.binaries if binary.in_app_libraries]
    names = {binary.name for binary in libraries}
    for path, text in markers.items():
        name = text[:300].decode(errors="replace").strip()
        if name not in names and part.platform:
            message = f"It stands for {name}, which {part.platform.abi} lacks."
            findings.flag("missing-library", path, message, "ImportError: dlopen failed")
    marked = {text.strip() for text in markers.values()}
    for binary in libraries if markers else ():
        if binary.is_extension and binary.name.encode() not in marked:
            message = "It had no ABI suffix, so Flet packed it as a library and not as a module."
            findings.flag(
                "bare-extension", binary.path, message, "ModuleNotFoundError", severity="error"
            )


def _check_names(part: Inventory, findings: Findings) -> None:
    for binary in (binary for binary in part.binaries if binary.in_app_libraries):
        if not _EXTRACTED_NAME.fullmatch(binary.name):
            findings.flag(
                "library-name",
                binary.path,
                "Android unpacks only files named lib*.so from an app's library folder.",
                f'dlopen failed: library "{binary.name}" not found',
                severity="error" if binary.name in part.needed else "warning",
            )
