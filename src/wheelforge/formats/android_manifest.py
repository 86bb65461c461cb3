"""Reads AndroidManifest.xml: binary XML in an APK, protobuf in an app bundle, text in an AAR."""

from __future__ import annotations

import io
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

MAX_MANIFEST = 2_000_000

_ANDROID = "{http://schemas.android.com/apk/res/android}"
# Android knows a compiled attribute by its resource ID, and shrinkers may drop the name.
_ATTRIBUTES = {0x0101020C: "minSdkVersion", 0x010104EA: "extractNativeLibs"}
_TYPE_STRING, _TYPE_BOOLEAN, _TYPES_INTEGER = 0x03, 0x12, (0x10, 0x11)
_UTF8_POOL = 0x100
_MOST_ATTRIBUTES = 64
_PAGE_ALIGNMENTS = {1: 4096, 2: 16384, 3: 65536}

_Elements = dict[str, dict[str, str]]  # the attributes of the first element of each name
_WANTED = ("manifest", "uses-sdk", "application")


class ManifestError(ValueError):
    pass


@dataclass(frozen=True)
class AndroidManifest:
    package: str = ""
    min_sdk: str = ""  # as written: a number, a preview's code name, or nothing
    is_split: bool = False  # one of several APKs that are installed as one app
    extracts_libraries: bool = True


def read_manifest(data: bytes, *, protobuf: bool = False) -> AndroidManifest:
    """Whatever is malformed raises ManifestError."""
    binary = data.startswith(b"\x03\x00")
    try:
        found = _from_protobuf(data) if protobuf else (_from_binary if binary else _from_text)(data)
    except (ValueError, LookupError, AttributeError, struct.error, SyntaxError) as error:
        raise ManifestError(str(error)[:200]) from error
    if "manifest" not in found:
        raise ManifestError("it has no <manifest> element")
    return AndroidManifest(
        package=found["manifest"].get("package", "")[:200],
        min_sdk=found.get("uses-sdk", {}).get("minSdkVersion", "").strip()[:200],
        is_split="split" in found["manifest"],
        extracts_libraries=found.get("application", {}).get("extractNativeLibs") != "false",
    )


def library_alignment(bundle_config: bytes) -> int | None:
    """From BundleConfig.pb, how the APKs made of an app bundle will align stored libraries.

    None if they will be compressed, or if the file leaves that to bundletool, whose
    present default is 16 KB.
    """
    try:
        optimizations = _fields(_fields(bundle_config).get(2, [b""])[0])
        uncompress = _fields(optimizations.get(2, [b""])[0])
    except ValueError as error:
        raise ManifestError(str(error)[:200]) from error
    if uncompress.get(1) != [1]:
        return None
    return _PAGE_ALIGNMENTS.get(uncompress.get(2, [0])[0])


def _from_text(data: bytes) -> _Elements:
    from xml.etree import ElementTree

    root = ElementTree.fromstring(data)
    return {
        element.tag: {name.removeprefix(_ANDROID): value for name, value in element.items()}
        for element in reversed([root, *root])
    }


def _from_binary(data: bytes) -> _Elements:
    with _without_root_logging():
        from apkInspector import axml

        # Its whole-file parser decodes every string, which a small crafted file makes endless.
        stream = io.BytesIO(data)
        start = axml.ResChunkHeader.parse(stream).header_size
        stream.seek(start)
        pool = axml.ResStringPoolHeader.parse(stream)
        strings = io.BytesIO(stream.read(pool.header.total_size - len(pool.data) - 8))
        has_ids = data.startswith(b"\x80\x01", stream.tell())
        ids = axml.XmlResourceMapType.parse(stream).resids if has_ids else []

        def text(index: int) -> str:
            layout = (pool.header.total_size + start, pool.strings_start, pool.flags & _UTF8_POOL)
            return axml.StringPoolType.get_string_from_pool(index, strings, *layout) or ""

        def value(attribute: Any) -> str:
            kind, number = attribute.typed_value_datatype, attribute.typed_value_data
            if kind == _TYPE_BOOLEAN:
                return "true" if number else "false"
            if kind in _TYPES_INTEGER:
                return str(number)
            return text(number) if kind == _TYPE_STRING else "@resource"

        def name(index: int) -> str:
            return (index < len(ids) and _ATTRIBUTES.get(ids[index])) or text(index)

        found: _Elements = {}
        for element in axml.ManifestStruct.process_elements(stream):
            tag = text(element.attrext[1]) if isinstance(element, axml.XmlStartElement) else ""
            if len(tag) > 1000:
                raise ValueError("an element's name is too long")
            if tag in _WANTED and tag not in found:
                attributes = element.attributes[:_MOST_ATTRIBUTES]
                found[tag] = {name(each.name_index): value(each) for each in attributes}
        return found


@contextmanager
def _without_root_logging() -> Iterator[None]:
    """The library turns on debug logging for the whole program, unless that has a handler."""
    import logging

    handler = logging.NullHandler()
    logging.root.addHandler(handler)
    try:
        yield
    finally:
        logging.root.removeHandler(handler)


# The numbers below are those of aapt2's Resources.proto.


def _from_protobuf(data: bytes) -> _Elements:
    root = _fields(_fields(data)[1][0])  # XmlNode.element
    children = (_fields(node) for node in root.get(5, []))  # XmlElement.child
    elements = [root, *(_fields(child[1][0]) for child in children if 1 in child)]
    return {
        element[3][0].decode(): dict(map(_attribute, element.get(4, [])))  # .name, .attribute
        for element in reversed(elements)
    }


def _attribute(data: bytes) -> tuple[str, str]:
    attribute = _fields(data)
    name, value = (attribute.get(number, [b""])[0].decode() for number in (2, 3))
    primitive = _fields(_fields(attribute.get(6, [b""])[0]).get(7, [b""])[0])  # compiled_item.prim
    if numbers := primitive.get(6) or primitive.get(7):  # decimal, hexadecimal
        value = str(numbers[0])
    elif 8 in primitive:
        value = "true" if primitive[8][0] else "false"
    return name, value


def _fields(message: object) -> dict[int, list[Any]]:
    """A message's values by field number, read without its schema."""
    from google.protobuf import empty_pb2, unknown_fields
    from google.protobuf.message import DecodeError

    if not isinstance(message, bytes):
        raise ValueError("a field has the wrong type")
    try:
        parsed = empty_pb2.Empty.FromString(message)
    except DecodeError:
        raise ValueError("it is not a protobuf message") from None
    found: dict[int, list[Any]] = {}
    for field in unknown_fields.UnknownFieldSet(parsed):  # type: ignore[attr-defined]
        found.setdefault(field.field_number, []).append(field.data)
    return found
