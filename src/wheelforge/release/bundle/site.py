"""Lays wheels out as one site-packages, in which each vendored library stands once."""

from __future__ import annotations

import csv
import posixpath
import re
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path

from wheelforge.core.errors import WorkError
from wheelforge.core.findings import Finding
from wheelforge.core.hashing import hash_file
from wheelforge.finish.binaries import binaries_under, read_binary
from wheelforge.finish.trim.kinds import installed_path
from wheelforge.finish.vendor.relink import folder_of, point_at
from wheelforge.formats.wheel import WheelFile, record_hash

Owners = dict[str, str]  # the package of each file

_OUTSIDE_SITE = re.compile(r"[^/]+\.data/(scripts|headers|data)/")
_FOR_A_DESKTOP = re.compile(
    r"(include|man|share/(man|info|doc|applications|icons|bash-completion|zsh|fish|jupyter))/"
    r"|etc/(jupyter|bash_completion\.d)/"
)
_VENDORED = re.compile(r"[^/]+\.libs/[^/]+")
# auditwheel names a copy after the hash of its original, and then edits it.
_NAMED_BY_HASH = re.compile(r"-[0-9a-f]{8}\.so")


def lay_out(wheels: Mapping[str, Path], site: Path) -> Owners:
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


def lay_out_prefix(wheels: Mapping[str, Path], prefix: Path) -> list[Finding]:
    """Put in `prefix` the data and programs that wheels install beside Python, and say whose.

    Headers, manuals and scripts for the command line are left out.
    """
    findings = []
    for package, path in wheels.items():
        names = []
        with WheelFile(path) as wheel:
            for member in wheel.members:
                match = _OUTSIDE_SITE.match(member)
                if not match or match[1] == "headers":
                    continue
                name = ("bin/" if match[1] == "scripts" else "") + member[match.end() :]
                if _FOR_A_DESKTOP.match(name):
                    continue
                (prefix / name).unlink(missing_ok=True)
                wheel.extract(member, prefix / name)
                if match[1] == "scripts" and not read_binary(prefix / name):
                    (prefix / name).unlink()
                else:
                    names.append(name)
        if names:
            more = f" and {len(names) - 1} more files" if names[1:] else ""
            message = f"{package} installs {names[0]}{more} outside site-packages."
            remedy = f"If it needs them, copy {prefix.name}/ into sys.prefix, or pass --runtime."
            findings.append(Finding("outside-site-packages", "warning", "", message, remedy))
    for folder in (prefix / "bin", prefix):
        if folder.is_dir() and not any(folder.iterdir()):
            folder.rmdir()
    return findings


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
        # A vendored library finds its neighbours through the path of whatever loaded it.
        home = posixpath.dirname(name)
        searched = {home, *(folder_of(entry, home) for entry in binary.search_path)}
        moved = {
            posixpath.basename(copy): first
            for copy, first in served.items()
            if posixpath.basename(copy) in binary.needed and posixpath.dirname(copy) in searched
        }
        point_at(site, name, moved)
    for folder in {(site / name).parent for name in served}:
        if not any(folder.iterdir()):
            folder.rmdir()
    return served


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
