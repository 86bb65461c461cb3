"""Do the file name, WHEEL, METADATA and RECORD agree with each other and with the archive?"""

from __future__ import annotations

import re

from packaging.tags import Tag
from packaging.utils import canonicalize_name, canonicalize_version

from wheelforge.audit.contents import Inventory, tags_in
from wheelforge.audit.platforms import parse_platform
from wheelforge.audit.review import Findings, listing
from wheelforge.core.targets import HIGHEST_API, LOWEST_API

_UNHASHED = ("RECORD", "RECORD.jws", "RECORD.p7s")


def check(contents: Inventory, findings: Findings) -> None:
    _check_platform_tags(contents, findings)
    if len(contents.dist_infos) != 1:
        message = f"It has {len(contents.dist_infos)} .dist-info folders, not one."
        findings.flag("bad-metadata", "", message, "pip refuses to install it.")
        return
    (folder,) = contents.dist_infos
    for leaf, parsed in (("WHEEL", contents.wheel), ("METADATA", contents.metadata)):
        if parsed is None:
            findings.flag(
                "bad-metadata", f"{folder}/{leaf}", "It is missing.", "pip refuses to install it."
            )
    _check_identity(contents, findings, folder)
    _check_wheel(contents, findings, f"{folder}/WHEEL")
    _check_record(contents, findings, folder)


def _check_platform_tags(contents: Inventory, findings: Findings) -> None:
    unsupported = "pip: not a supported wheel on this platform"
    for name in sorted({tag.platform for tag in contents.tags} - {"any"}):
        platform = parse_platform(name)
        if platform is None and name.startswith(("android", "manylinux", "musllinux")):
            findings.flag("bad-tag", "", f"No system has the tag {name}.", unsupported)
        elif platform is None:
            findings.flag("not-checked", "", f"Binaries for {name} are not checked, only metadata.")
        elif platform.android and platform.level and platform.level[0] < LOWEST_API:
            message = f"{name} promises less than API {LOWEST_API}, the oldest that is checked."
            findings.flag("bad-tag", "", message, severity="warning")
        elif platform.android and platform.level and platform.level[0] > HIGHEST_API:
            message = f"{name} is above API {HIGHEST_API}, the newest known."
            findings.flag("bad-tag", "", message, unsupported, severity="warning")
        elif platform.level is None:
            findings.flag("plain-linux-tag", "", f"{name} promises no C library or version.")


def _check_identity(contents: Inventory, findings: Findings, folder: str) -> None:
    if contents.metadata is None:
        return
    version = contents.path.name.split("-")[1]
    said = [str(contents.metadata.get(key, "")).strip()[:200] for key in ("Name", "Version")]
    same_version = canonicalize_version(said[1]) == canonicalize_version(version.replace("_", "-"))
    if canonicalize_name(said[0]) != contents.name or not same_version:
        message = (
            f"It says '{said[0]} {said[1]}', and the file name says '{contents.name} {version}'."
        )
        findings.flag(
            "bad-metadata", f"{folder}/METADATA", message, "pip: inconsistent name or version"
        )
    if not canonicalize_name(folder).startswith(contents.name):
        findings.flag(
            "bad-metadata",
            folder,
            f"It is not named after {contents.name}.",
            "pip refuses to install it.",
        )


def _check_wheel(contents: Inventory, findings: Findings, path: str) -> None:
    if contents.wheel is None:
        return
    if not re.fullmatch(r"1(\.[0-9]+)+", str(contents.wheel.get("Wheel-Version", "")).strip()):
        findings.flag(
            "bad-metadata", path, "Its Wheel-Version is not 1.x.", "pip refuses to install it."
        )
    inside = tags_in(contents.wheel)
    if _spelled_alike(inside) != _spelled_alike(contents.tags):
        named, said = (
            listing(sorted(map(str, tags)), 4) or "nothing" for tags in (contents.tags, inside)
        )
        # Installers go by the name, so this matters only if it was built for another system.
        elsewhere = _systems(inside) and not _systems(inside) & _systems(contents.tags)
        native = bool(contents.binaries) and "any" not in _systems(inside)
        findings.flag(
            "tag-mismatch",
            path,
            f"The file name says {named}, and WHEEL says {said}.",
            "Installers choose it by its name, whatever it was built for.",
            severity="error" if elsewhere and native else "warning",
        )


def _spelled_alike(tags: frozenset[Tag]) -> set[object]:
    return {
        (tag.interpreter, tag.abi, parse_platform(tag.platform) or tag.platform) for tag in tags
    }


def _systems(tags: frozenset[Tag]) -> set[object]:
    platforms = {tag.platform: parse_platform(tag.platform) for tag in tags}
    return {
        (p.android, p.machine) if p else name.partition("_")[0] for name, p in platforms.items()
    }


def _check_record(contents: Inventory, findings: Findings, folder: str) -> None:
    path = f"{folder}/RECORD"
    if contents.record is None:
        findings.flag("record", path, "It is missing, or not CSV.", "Installers refuse the wheel.")
        return
    exempt = {f"{folder}/{leaf}" for leaf in _UNHASHED}
    rows = {row.path: row for row in contents.record if not row.path.endswith("/")}
    present = {name: rows[name] for name in contents.sizes if name in rows and name not in exempt}
    faults = {
        "does not list": [n for n in contents.sizes if n not in rows and n not in exempt],
        "lists files that are not there:": [
            n for n in rows if n not in contents.sizes and n not in exempt
        ],
        "has the wrong hash or size for": [
            name
            for name, row in present.items()
            if row.hash.rstrip("=") != contents.hashes[name]
            or row.size not in ("", str(contents.sizes[name]))
        ],
    }
    for fault, names in faults.items():
        if names:
            effect = "Installers that verify RECORD refuse the wheel."
            findings.flag("record", path, f"It {fault} {listing(names, 5)}.", effect)
