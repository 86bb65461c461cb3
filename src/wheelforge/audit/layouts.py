"""Where each file of an app ends up on the device, by the habits of the tool that packed it."""

from __future__ import annotations

import re
from typing import NamedTuple

from wheelforge.audit.contents import APP_DATA, APP_LIBRARIES, SITE, STDLIB, normalise
from wheelforge.audit.platforms import APP_ABIS

# Chaquopy's importer loads whatever a module needs from the second of these.
LIBRARY_FOLDERS = (APP_LIBRARIES, f"{SITE}/chaquopy/lib")

_ABI = "|".join([*APP_ABIS, "armeabi", "riscv64", "mips64", "mips"])
_NAMES_AN_ABI = re.compile(rf"(?<![a-z0-9])({_ABI})(?![\w-])")
_NATIVE = rf"(?:lib|jni)/(?:{_ABI})"
_PYBUNDLE = rf"(?:{_NATIVE}/libpybundle\.so|assets/private\.(?:tar|mp3))"

# The archives that packagers nest in an app, and the folder that each one's members stand for.
_ARCHIVES = (
    # Chaquopy
    (r"assets/chaquopy/(?:requirements|app)[\w-]*\.(?:imy|zip)", SITE),
    (r"assets/chaquopy/(?:stdlib|bootstrap)[\w-]*\.(?:imy|zip)", STDLIB),
    # Flet, up to 0.85 and from 0.86
    (rf"{_NATIVE}/libpythonsitepackages\.so|assets/(?:sitepackages|extract)\.zip", SITE),
    (rf"{_NATIVE}/libpythonbundle\.so|assets/stdlib\.zip", STDLIB),
    (r"assets/(?:flutter_assets/(?:[^/]+/)?)?app\.zip", SITE),
    # python-for-android
    (_PYBUNDLE, SITE),
)
_PLACES = (
    (r"(?:.*?/)??(?:site-packages(?:\.zip!)?|__pypackages__)/", SITE),
    (rf"{_PYBUNDLE}!/_python_bundle[\w-]*/", STDLIB),
    *((f"(?:{archive})!/", folder) for archive, folder in _ARCHIVES),
    (rf"assets/chaquopy/bootstrap-native/(?:{_ABI})/", STDLIB),
    (rf"(?:{_NATIVE}|(?:[^!]*/)?jniLibs/(?:{_ABI}))/(?=[^/]+$)", APP_LIBRARIES),
    (rf"prefab/modules/[^/]+/libs/android\.(?:{_ABI})/(?=[^/]+\.so$)", APP_LIBRARIES),
    (r"(?:.*/)?lib/python3\.\d+t?/", STDLIB),
)


class Place(NamedTuple):
    location: str
    abi: str | None  # None for a file that every ABI gets

    @property
    def is_data(self) -> bool:
        return self.location.startswith(f"{APP_DATA}/")

    @property
    def in_app_libraries(self) -> bool:
        return self.location.startswith(f"{APP_LIBRARIES}/")


def place_of(path: str) -> Place:
    """`path` is from the root of an APK, with `!/` after each archive on the way."""
    for pattern, folder in _PLACES:
        if match := re.match(pattern, path):
            return Place(normalise(f"{folder}/{path[match.end() :]}"), _abi_in(match[0]))
    return Place(f"{APP_DATA}/{path}", _abi_in(path))


def is_packager_archive(path: str) -> bool:
    """Whether the app cannot start without unpacking it."""
    return any(re.fullmatch(pattern, path) for pattern, _ in _ARCHIVES)


def _abi_in(path: str) -> str | None:
    found = _NAMES_AN_ABI.search(path)
    return found[1] if found else None
