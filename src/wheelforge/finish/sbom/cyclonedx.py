"""Writes components as a CycloneDX 1.6 document, and reads them from anyone's."""

from __future__ import annotations

import json
from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from wheelforge import __version__
from wheelforge.finish.sbom.component import Component
from wheelforge.system.urls import without_credentials

if TYPE_CHECKING:
    from cyclonedx.model import component as cdx
    from cyclonedx.model.license import License

_FILE_PROPERTY = "wheelforge:file"


def render_sbom(subject: Component, *, application: bool = False) -> str:
    """Lists the subject's parts, and theirs, each once. The same input gives the same text."""
    from cyclonedx.model.bom import Bom
    from cyclonedx.model.component import Component as Entry
    from cyclonedx.model.component import ComponentType
    from cyclonedx.output.json import JsonV1Dot6

    bom, entries = Bom(), dict[Component, Entry]()
    top = bom.metadata.component = _entry(subject, subject.name)
    top.type = ComponentType.APPLICATION if application else ComponentType.LIBRARY

    def add_parts(whole: Component, entry: Entry) -> None:
        listed = []
        for part in whole.parts:
            if (key := replace(part, files=())) not in entries:
                entries[key] = _entry(part, f"{part.name}#{len(entries) + 1}")
                add_parts(part, entries[key])
            entries[key].properties.update(_file_properties(part))
            listed.append(entries[key])
        if listed or entry is top:
            bom.register_dependency(entry, list(listed))

    add_parts(subject, top)
    bom.components.update(entries.values())
    bom.metadata.tools.components.add(
        Entry(name="wheelforge", version=__version__, type=ComponentType.APPLICATION)
    )
    document = json.loads(JsonV1Dot6(bom).output_as_string())
    # These two are optional, and would differ in every build.
    del document["serialNumber"], document["metadata"]["timestamp"]
    return json.dumps(document, indent=1, sort_keys=True) + "\n"


def read_sbom(content: bytes) -> list[Component]:
    """The components that a CycloneDX document in JSON lists. Raises ValueError for any other."""
    try:
        document = json.loads(content)
        if document["bomFormat"] != "CycloneDX":
            raise ValueError("it is not CycloneDX")
        return list(_components_in(document))
    except (KeyError, TypeError, AttributeError, RecursionError) as error:
        raise ValueError("it is not CycloneDX") from error


def _components_in(holder: dict[str, Any]) -> Iterator[Component]:
    # Not through the library's model, which refuses a whole document for one unknown field.
    for entry in holder.get("components", []):
        stated = (each.get("license", each) for each in entry.get("licenses", []))
        names = (each.get("expression") or each.get("id") or each.get("name") for each in stated)
        hashes = {each["alg"]: each["content"] for each in entry.get("hashes", [])}
        links = {each["type"]: each["url"] for each in entry.get("externalReferences", [])}
        properties = entry.get("properties", [])
        if entry.get("scope") != "excluded":  # needed only to build it
            yield Component(
                str(entry["name"]),
                str(entry.get("version", "")),
                tuple(str(name) for name in names if name),
                str(entry.get("purl") or links.get("source-distribution", "")),
                str(hashes.get("SHA-256", "")),
                files=tuple(str(it["value"]) for it in properties if it["name"] == _FILE_PROPERTY),
            )
        yield from _components_in(entry)


def _entry(component: Component, reference: str) -> cdx.Component:
    from cyclonedx import model
    from cyclonedx.model.component import Component as Entry
    from packageurl import PackageURL

    entry = Entry(name=component.name, version=component.version or None, bom_ref=reference)
    entry.licenses.update(_licenses(component))
    if component.sha256:
        entry.hashes.add(model.HashType(alg=model.HashAlgorithm.SHA_256, content=component.sha256))
    try:
        entry.purl = PackageURL.from_string(component.origin)
    except ValueError:
        if component.origin:
            entry.external_references.add(
                model.ExternalReference(
                    type=model.ExternalReferenceType.SOURCE_DISTRIBUTION,
                    url=model.XsUri(without_credentials(component.origin)),
                )
            )
    return entry


def _file_properties(component: Component) -> list[Any]:
    from cyclonedx.model import Property

    return [Property(name=_FILE_PROPERTY, value=file) for file in component.files]


def _licenses(component: Component) -> list[License]:
    from cyclonedx.contrib.license.factories import LicenseFactory
    from cyclonedx.model import AttachedText
    from cyclonedx.model.license import LicenseExpression

    factory = LicenseFactory()
    if component.notice and not component.licenses:
        title, text = component.notice.splitlines()[0][:100], AttachedText(content=component.notice)
        return [factory.make_with_name(title, text=text)]
    licenses = [factory.make_from_string(each) for each in component.licenses]
    # CycloneDX lets an expression stand only alone, and it says the most.
    expression = next((each for each in licenses if isinstance(each, LicenseExpression)), None)
    return [expression] if expression else licenses
