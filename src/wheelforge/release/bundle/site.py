"""Lays wheels out as one site-packages, in which each vendored library stands once."""

from __future__ import annotations

import csv
import posixpath
import re
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path

from wheelforge.core.errors import WorkError
from wheelforge.core.hashing import hash_file
from wheelforge.finish.binaries import binaries_under
from wheelforge.finish.trim.kinds import installed_path
from wheelforge.finish.vendor import patchelf
from wheelforge.formats.wheel import WheelFile, record_hash

Owners = dict[str, str]  # the package of each file

_OUTSIDE_SITE = re.compile(r"[^/]+\.data/(scripts|headers|data)/")
_VENDORED = re.compile(r"[^/]+\.libs/[^/]+")
# auditwheel names a copy after the hash of its original, and then edits it.
_NAMED_BY_HASH = re.compile(r"-[0-9a-f]{8}\.so")


def lay_out(wheels: Mapping[str, Path], site: Path) -> Owners:
    """Scripts, headers and data folders are left out: an app has no place for them."""
    owners: Owners = {}
    site.mkdir(parents=True)
    for package, path in wheels.items():
        with WheelFile(path) as wheel:
            for member in wheel.members:
                if _OUTSIDE_SITE.match(member):
                    continue
                name = installed_path(member)
                earlier = hash_file(site / name) if name in owners else None
                (site / name).unlink(missing_ok=True)
                wheel.extract(member, site / name)
                if earlier and earlier != hash_file(site / name) and not _is_stray(name):
                    raise WorkError(
                        f"{owners[name]} and {package} install different files as {name}.",
                        "Leave one of them out with --omit NAME.",
                    )
                owners.setdefault(name, package)
    return owners


def _is_stray(name: str) -> bool:
    """Packed by mistake, or a namespace's stub: what installers overwrite without harm."""
    top, _, rest = name.partition("/")
    return top in ("test", "tests", "docs", "examples") or not (
        rest or top.endswith((".py", ".so"))
    )


def share_libraries(site: Path) -> dict[str, str]:
    """Remove second copies, and point their users at the first. Returns what now serves each."""
    binaries = binaries_under(site)
    needed = {soname for binary in binaries.values() for soname in binary.needed}
    copies = defaultdict(list)
    for name in binaries:
        leaf = posixpath.basename(name)
        if leaf in needed and _VENDORED.fullmatch(name):
            copies[leaf, bool(_NAMED_BY_HASH.search(leaf)) or hash_file(site / name)].append(name)
    served = {name: first for first, *others in copies.values() for name in others}
    for name, binary in binaries.items():
        if name in served:
            (site / name).unlink()
            continue
        home = posixpath.dirname(name)
        folders = [
            posixpath.dirname(first)
            for copy, first in served.items()
            if posixpath.basename(copy) in binary.needed
            and _reaches(binary.search_path, home, copy)
        ]
        entries = (f"$ORIGIN/{posixpath.relpath(f'/{each}', f'/{home}')}" for each in folders)
        search = list(dict.fromkeys([*binary.search_path, *entries]))
        if len(search) > len(binary.search_path):
            patchelf.set_search_path(site / name, search, None, rpath=binary.has_rpath)
    for folder in {(site / name).parent for name in served}:
        if not any(folder.iterdir()):
            folder.rmdir()
    return served


def _reaches(search_path: tuple[str, ...], home: str, library: str) -> bool:
    """A vendored library finds its neighbours through the path of whatever loaded it."""
    folders = (re.sub(r"\$\{?ORIGIN\}?", f"./{home}", entry) for entry in search_path)
    return posixpath.dirname(library) in (home, *map(posixpath.normpath, folders))


def write_records(site: Path, owners: Owners) -> None:
    """Make each RECORD tell what is really there."""
    files = defaultdict(list)
    for name in sorted(owners):
        if (site / name).is_file():
            files[owners[name]].append(name)
    for record in site.glob("*.dist-info/RECORD"):
        own = record.relative_to(site).as_posix()
        with record.open("w", encoding="utf-8", newline="") as stream:
            rows = csv.writer(stream, lineterminator="\n")
            for name in files[owners[own]]:
                digest = record_hash(bytes.fromhex(hash_file(site / name)))
                size = (site / name).stat().st_size
                rows.writerow((name, "", "") if name == own else (name, digest, size))
