"""Records in a wheel what was linked into it: a CycloneDX SBOM, and each licence."""

from __future__ import annotations

import re
import shutil
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from packaging.utils import canonicalize_name

from wheelforge.core.errors import InputError
from wheelforge.core.hashing import hash_file
from wheelforge.finish.sbom.component import Component
from wheelforge.finish.sbom.cyclonedx import render_sbom
from wheelforge.finish.sbom.licenses import license_text, read_metadata, stated_licenses
from wheelforge.finish.sbom.notices import render_notices
from wheelforge.finish.unpacked import Unpacked, set_header
from wheelforge.finish.vendor.linking import Vendored

SBOM_NAME = "wheelforge.cdx.json"
CRATE_NOTICES = "rust-crates.txt"


def add_sbom(wheel: Unpacked, source: Component, vendored: Sequence[Vendored]) -> None:
    """`source` is the package as its recipe and its sources tell, with all that it may link."""
    from packageurl import PackageURL

    parts = tuple(_linked(source.parts, vendored))
    _add_licenses(wheel, source, parts)
    metadata = read_metadata(wheel.dist_info)
    name, version = canonicalize_name(wheel.name.distribution), wheel.name.version
    purl = PackageURL("pypi", None, name, version, {"file_name": str(wheel.name)}).to_string()
    terms = license_text(metadata)
    licenses = stated_licenses(metadata) or (() if terms else source.licenses)
    subject = Component(name, version, licenses, purl, notice=terms, parts=parts)
    destination = wheel.dist_info / "sboms" / SBOM_NAME
    destination.parent.mkdir(exist_ok=True)
    destination.write_text(render_sbom(subject), encoding="utf-8")


def _linked(candidates: Sequence[Component], vendored: Sequence[Vendored]) -> Iterator[Component]:
    for component in dict.fromkeys(candidates):
        files = tuple(library.member for library in vendored if component.supplies(library.soname))
        if files or not component.sonames:
            yield replace(component, files=files)
    for library in vendored:
        if not any(component.supplies(library.soname) for component in candidates):
            yield Component(
                library.soname, "", sha256=hash_file(library.source), files=(library.member,)
            )


def _add_licenses(wheel: Unpacked, source: Component, parts: Sequence[Component]) -> None:
    folder = wheel.dist_info / "licenses"
    packed = {hash_file(path) for path in wheel.dist_info.rglob("*") if path.is_file()}
    unpacked = [path for path in source.license_files if hash_file(path) not in packed]
    added = [_copy(path, folder, "") for path in unpacked]
    crates = [part for part in parts if part.is_crate]
    for component in (part for part in parts if not part.is_crate):
        for path in dict.fromkeys(component.license_files):
            if not path.is_file():
                raise InputError(
                    f"The licence of {component.name} is not at {path}.",
                    "Correct the licence files that its recipe or toolchain names.",
                )
            added.append(_copy(path, folder, re.sub(r"[^\w+-]", "-", component.name) + "/"))
    if crates:  # in one file: there may be hundreds, most with the same text
        heading = f"These Rust crates are compiled into {wheel.name.distribution}."
        folder.mkdir(exist_ok=True)
        (folder / CRATE_NOTICES).write_text(render_notices(heading, crates), encoding="utf-8")
        added.append(CRATE_NOTICES)
    metadata = read_metadata(wheel.dist_info)
    version = tuple(map(int, re.findall(r"\d+", metadata.get("Metadata-Version", ""))))
    if added and version >= (2, 4):  # the first in which License-File is relative to licenses/
        listed = dict.fromkeys([*metadata.get_all("License-File", []), *added])
        set_header(wheel.dist_info / "METADATA", "License-File", list(listed))


def _copy(source: Path, folder: Path, prefix: str) -> str:
    name, copies = prefix + source.name, 1
    while (folder / name).exists():
        copies += 1
        name = f"{prefix}{source.stem}-{copies}{source.suffix}"
    (folder / name).parent.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(source, folder / name)
    return name
