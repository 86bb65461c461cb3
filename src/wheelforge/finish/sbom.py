"""Records in a wheel what was linked into it: a CycloneDX SBOM, and each licence."""

from __future__ import annotations

import json
import re
import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from email.parser import BytesHeaderParser
from pathlib import Path
from typing import TYPE_CHECKING

from packaging.utils import canonicalize_name

from wheelforge import __version__
from wheelforge.core.errors import InputError
from wheelforge.core.hashing import hash_file
from wheelforge.finish.unpacked import Unpacked, set_header
from wheelforge.finish.vendor.linking import Vendored

if TYPE_CHECKING:
    from cyclonedx.model import component as cdx

SBOM_NAME = "wheelforge.cdx.json"


@dataclass(frozen=True)
class Component:
    """Something linked into a wheel. With `sonames`, it counts only if one was vendored."""

    name: str
    version: str
    license: str = ""  # an SPDX expression, or free text
    purl_or_source: str = ""
    sha256: str = ""
    license_files: tuple[Path, ...] = ()
    sonames: tuple[str, ...] = ()

    def supplies(self, soname: str) -> bool:
        return any(soname == own or soname.startswith(f"{own}.") for own in self.sonames)


def add_sbom(
    wheel: Unpacked, components: Sequence[Component], vendored: Sequence[Vendored]
) -> None:
    counted = [
        component
        for component in dict.fromkeys(components)
        if not component.sonames or any(component.supplies(it.soname) for it in vendored)
    ]
    counted += [
        Component(it.soname, "", sha256=hash_file(it.source), sonames=(it.soname,))
        for it in vendored
        if not any(component.supplies(it.soname) for component in counted)
    ]
    _add_licences(wheel, counted)
    destination = wheel.dist_info / "sboms" / SBOM_NAME
    destination.parent.mkdir(exist_ok=True)
    destination.write_text(_render(wheel, counted, vendored), encoding="utf-8")


def _add_licences(wheel: Unpacked, components: Sequence[Component]) -> None:
    folder, added = wheel.dist_info / "licenses", []
    for component in components:
        subfolder = re.sub(r"[^\w+-]", "-", component.name)
        for source in dict.fromkeys(component.license_files):
            if not source.is_file():
                raise InputError(
                    f"The licence of {component.name} is not at {source}.",
                    "Correct the licence files that its recipe or toolchain names.",
                )
            name, copies = f"{subfolder}/{source.name}", 1
            while (folder / name).exists():
                copies += 1
                name = f"{subfolder}/{source.stem}-{copies}{source.suffix}"
            (folder / subfolder).mkdir(parents=True, exist_ok=True)
            shutil.copyfile(source, folder / name)
            added.append(name)
    metadata = BytesHeaderParser().parsebytes((wheel.dist_info / "METADATA").read_bytes())
    version = tuple(map(int, re.findall(r"\d+", str(metadata["Metadata-Version"]))))
    if added and version >= (2, 4):  # the first in which License-File is relative to licenses/
        listed = [*map(str, metadata.get_all("License-File", [])), *added]
        set_header(wheel.dist_info / "METADATA", "License-File", listed)


def _render(wheel: Unpacked, components: Sequence[Component], vendored: Sequence[Vendored]) -> str:
    from cyclonedx.model.bom import Bom
    from cyclonedx.model.component import Component as Entry
    from cyclonedx.model.component import ComponentType
    from cyclonedx.output.json import JsonV1Dot6
    from packageurl import PackageURL

    metadata = BytesHeaderParser().parsebytes((wheel.dist_info / "METADATA").read_bytes())
    name, version = canonicalize_name(wheel.name.distribution), wheel.name.version
    purl = PackageURL("pypi", None, name, version, {"file_name": str(wheel.name)})
    licence = str(metadata.get("License-Expression", ""))
    subject = _entry(Component(name, version, licence, purl.to_string()), [], name)
    entries = [
        _entry(
            component,
            [it.member for it in vendored if component.supplies(it.soname)],
            f"{component.name}#{number}",
        )
        for number, component in enumerate(components, start=1)
    ]
    bom = Bom(components=entries)
    bom.metadata.component = subject
    bom.metadata.tools.components.add(
        Entry(name="wheelforge", version=__version__, type=ComponentType.APPLICATION)
    )
    bom.register_dependency(subject, list(entries))
    document = json.loads(JsonV1Dot6(bom).output_as_string())
    # These two are optional, and would differ in every build.
    del document["serialNumber"], document["metadata"]["timestamp"]
    return json.dumps(document, indent=1, sort_keys=True) + "\n"


def _entry(component: Component, members: list[str], reference: str) -> cdx.Component:
    from cyclonedx import model
    from cyclonedx.contrib.license.factories import LicenseFactory
    from cyclonedx.model.component import Component as Entry
    from packageurl import PackageURL

    entry = Entry(name=component.name, version=component.version or None, bom_ref=reference)
    if component.license:
        entry.licenses.add(LicenseFactory().make_from_string(component.license))
    if component.sha256:
        entry.hashes.add(model.HashType(alg=model.HashAlgorithm.SHA_256, content=component.sha256))
    try:
        entry.purl = PackageURL.from_string(component.purl_or_source)
    except ValueError:
        if component.purl_or_source:
            entry.external_references.add(
                model.ExternalReference(
                    type=model.ExternalReferenceType.SOURCE_DISTRIBUTION,
                    url=model.XsUri(re.sub(r"(?<=://)[^/\s]+@", "", component.purl_or_source)),
                )
            )
    entry.properties.update(model.Property(name="wheelforge:file", value=it) for it in members)
    return entry
