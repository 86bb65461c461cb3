"""Writes a first recipe for a C or C++ library, from its archive or folder."""

from __future__ import annotations

import hashlib
import os
import re
import tempfile
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

import tomlkit
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from wheelforge.catalog.folder import RECIPE_FILE
from wheelforge.core.errors import InputError
from wheelforge.core.events import Reporter
from wheelforge.formats.archive import unpack
from wheelforge.plan.indexes import IndexFile
from wheelforge.sources.downloads import fetch_listed, in_debian_pool
from wheelforge.sources.fetcher import Fetcher
from wheelforge.sources.trees import find_licenses
from wheelforge.system import urls
from wheelforge.system.atomic import write_text

# By the file that shows each, in order of preference.
_BUILDS: dict[str, dict[str, Any]] = {
    "CMakeLists.txt": {
        "driver": "cmake",
        "args": ["-DBUILD_SHARED_LIBS=OFF", "-DBUILD_TESTING=OFF"],
    },
    "meson.build": {"driver": "meson", "args": ["--default-library=static"]},
    "configure": {"driver": "autotools", "args": ["--disable-shared", "--with-pic"]},
}
_SCRIPT = '''\
"""Builds the library in its source folder. CC, CXX and AR in the environment are the target's."""

import json
import os
import subprocess
from pathlib import Path

context = json.loads(Path(os.environ["WHEELFORGE_CONTEXT"]).read_bytes())
tools = [f"{name}={os.environ[name]}" for name in ("CC", "CXX", "AR", "RANLIB")]
places = [f"{name}={context['install_prefix']}" for name in ("PREFIX", "prefix")]
make = ["make", f"-j{context['jobs']}", *tools, *places, f"DESTDIR={context['out']}"]
subprocess.run(make, check=True)
subprocess.run([*make, "install"], check=True)
'''
_NEXT_STEP = """
# Name the licence under [package] as an SPDX expression, for the SBOM: license = "MIT".
# A wheel's recipe links this library with: needs.libs = ["{name}"]
"""
_NAME_AND_VERSION = re.compile(r"(?:(?P<name>[A-Za-z].*?)[-_])?v?(?P<version>\d+(?:\.\d+)+)")


def write_library_recipe(
    origin: str, named: Requirement | None, into: Path, fetcher: Fetcher, reporter: Reporter
) -> Path:
    """`origin` is an address, debian:SOURCE-PACKAGE/FILE, or the path of an archive or folder."""
    name, version = _identify(origin, named)
    path = into / name / RECIPE_FILE
    if path.exists():
        raise InputError(f"{path} exists already.", "Edit it, or give the library another name.")
    content, source = _pin(origin, path.parent, fetcher, reporter)
    with tempfile.TemporaryDirectory(dir=fetcher.store.folder("tmp")) as temporary:
        tree = content
        if content.is_file():
            unpack(content, tree := Path(temporary, "tree"))
        build = _choose_build(tree, origin)
        package: dict[str, Any] = {"name": name, "version": version, "kind": "library"}
        if not find_licenses(tree):
            if others := find_licenses(tree, ["[Ll]icen[cs]e*", "[Cc]opy[ir]*"]):
                package["license-files"] = [file.name for file in others]
            else:
                reporter.warn("found no licence file; name it in package.license-files")
    if build["driver"] == "script":
        write_text(path.with_name(build["script"]), _SCRIPT)
    schema = 2 if "debian-snapshot" in source else 1
    document = {"schema": schema, "package": package, "source": source, "build": build}
    write_text(path, tomlkit.dumps(document) + _NEXT_STEP.format(name=name))
    return path


def _identify(origin: str, named: Requirement | None) -> tuple[str, str]:
    file = _file_name(origin)
    found = _NAME_AND_VERSION.match(file)
    name, version = found.group("name", "version") if found else (None, None)
    if named:
        pins = [each.version for each in named.specifier if each.operator == "=="]
        name, version = named.name, pins[0] if pins else version
    if not name or not version or "*" in version or not re.fullmatch(r"[\w.-]+", name, re.ASCII):
        raise InputError(
            f"'{file}' does not tell the library's name and version.",
            "Give them too: wheelforge new NAME==VERSION --library SOURCE",
        )
    return canonicalize_name(name), version


def _file_name(origin: str) -> str:
    return Path(unquote(urlsplit(origin).path) if "://" in origin else origin).absolute().name


def _pin(
    origin: str, folder: Path, fetcher: Fetcher, reporter: Reporter
) -> tuple[Path, dict[str, str]]:
    """The archive or folder, and the [source] table that leads to it from the recipe's folder."""
    name = _file_name(origin)
    if "://" in origin:
        archive, sha256 = fetch_listed(fetcher, IndexFile(name, "", origin), reporter)
        return archive, {"url": urls.without_credentials(origin), "sha256": sha256}
    if (file := origin.removeprefix("debian:")) != origin:
        if file.count("/") != 1:
            raise InputError(f"'{origin}' names no file.", "Write debian:SOURCE-PACKAGE/FILE.")
        with tempfile.TemporaryDirectory(dir=fetcher.store.folder("tmp")) as temporary:
            fetcher.network.download(in_debian_pool(file), copy := Path(temporary, name), None)
            archive, sha256 = fetch_listed(fetcher, IndexFile(name, "", copy.as_uri()), reporter)
        sha1 = hashlib.sha1(archive.read_bytes(), usedforsecurity=False).hexdigest()
        return archive, {"debian": file, "debian-snapshot": sha1, "sha256": sha256}
    if not (path := Path(origin).expanduser()).exists():
        raise InputError(
            f"There is no {path}.",
            "Give an archive's address, debian:SOURCE-PACKAGE/FILE, an archive or a folder.",
        )
    return path, {"path": os.path.relpath(path.resolve(), folder.resolve())}


def _choose_build(tree: Path, origin: str) -> dict[str, Any]:
    for file, build in _BUILDS.items():
        # A configure script that was written by hand does not take autoconf's options.
        if (tree / file).is_file() and (file != "configure" or _is_autoconf(tree / file)):
            return build
    if any((tree / file).is_file() for file in ("Makefile", "GNUmakefile", "makefile")):
        return {"driver": "script", "script": "build.py"}
    for file, build in _BUILDS.items():
        if below := sorted([*tree.glob(f"*/{file}"), *tree.glob(f"build/*/{file}")]):
            return {**build, "subdir": below[0].parent.relative_to(tree).as_posix()}
    if any((tree / file).is_file() for file in ("configure.ac", "configure.in")):
        raise InputError(
            f"{_file_name(origin)} has no configure script, only the file that it is made from.",
            "Use the project's release tarball, or run `autoreconf -i` and name that folder.",
        )
    raise InputError(
        f"{_file_name(origin)} has no CMakeLists.txt, meson.build, autoconf script or Makefile.",
        "Write its recipe by hand, with the script driver. For a Python package, omit --library.",
    )


def _is_autoconf(script: Path) -> bool:
    return b"Autoconf" in script.read_bytes()
