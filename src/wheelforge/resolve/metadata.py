"""Finds out what a release requires, downloading as little as it can and building nothing."""

from __future__ import annotations

import contextlib
import re
import tarfile
import tomllib
import zipfile
import zlib
from collections.abc import Iterator
from email.parser import HeaderParser
from pathlib import Path

from packaging.utils import canonicalize_name

from wheelforge.core.errors import InputError
from wheelforge.formats.wheel_name import BadWheelError
from wheelforge.plan.indexes import IndexFile
from wheelforge.resolve.remote_file import RemoteFile, remote_size
from wheelforge.system import http
from wheelforge.system.remote import is_server

_LONGEST_METADATA = 16 << 20
_METADATA = re.compile(r"[^/]+\.dist-info/METADATA")
_DESCRIPTION = re.compile(
    r"[^/]+/(PKG-INFO|pyproject\.toml)|[^/]+/(?:src/)?[^/]+\.egg-info/(requires\.txt|PKG-INFO)"
)
_UNREADABLE = (tarfile.TarError, zipfile.BadZipFile, zlib.error, EOFError)


def remote_requirements(wheel: IndexFile, network: http.Network) -> list[str] | None:
    """From the metadata served beside it, or a few ranges of it. None if neither is offered."""
    content = _served_metadata(wheel, network) or _metadata_in_ranges(wheel, network)
    if not content:
        return None
    return HeaderParser().parsestr(content.decode(errors="replace")).get_all("Requires-Dist", [])


def local_requirements(path: Path, *, is_wheel: bool = False) -> list[str] | None:
    if is_wheel:
        from wheelforge.formats.wheel import WheelFile

        # A wheel that cannot be read is rejected later, with its reason.
        with contextlib.suppress(BadWheelError), WheelFile(path) as wheel:
            return wheel.metadata.get_all("Requires-Dist", []) if wheel.metadata else []
        return []
    if path.is_dir():
        files = (path / name for name in ("PKG-INFO", "pyproject.toml"))
        return _declared({file.name: file.read_bytes() for file in files if file.is_file()})
    try:
        return _declared(dict(_descriptions(path)))
    except _UNREADABLE as error:
        raise InputError(f"{path.name} is not an sdist: {error}.", "Pin another release.") from None


def _served_metadata(wheel: IndexFile, network: http.Network) -> bytes | None:
    if not wheel.has_metadata:
        return None
    response = network.get(re.sub(r"(\?|$)", r".metadata\1", wheel.url, count=1), {})
    return response.content if response.ok and b"Metadata-Version" in response.content else None


def remote_archive(wheel: IndexFile, network: http.Network) -> zipfile.ZipFile | None:
    """The wheel, read in pieces from its server. None if that gives out no ranges."""
    if is_server(wheel.url) and (size := wheel.size or remote_size(wheel.url, network)):
        with contextlib.suppress(OSError, *_UNREADABLE):
            return zipfile.ZipFile(RemoteFile(wheel.url, size, network))
    return None


def _metadata_in_ranges(wheel: IndexFile, network: http.Network) -> bytes | None:
    if archive := remote_archive(wheel, network):
        with contextlib.suppress(OSError, StopIteration, *_UNREADABLE):
            name = next(filter(_METADATA.fullmatch, archive.namelist()))
            with archive.open(name) as member:
                return member.read(_LONGEST_METADATA)
    return None


def _descriptions(sdist: Path) -> Iterator[tuple[str, bytes]]:
    if zipfile.is_zipfile(sdist):
        with zipfile.ZipFile(sdist) as archive:
            for match in filter(None, map(_DESCRIPTION.fullmatch, archive.namelist())):
                yield match[1] or f"egg/{match[2]}", archive.read(match[0])
        return
    with tarfile.open(sdist) as tar:
        for member in tar:
            found = _DESCRIPTION.fullmatch(member.name) if member.isfile() else None
            if found and (stream := tar.extractfile(member)):
                yield found[1] or f"egg/{found[2]}", stream.read()


def _declared(files: dict[str, bytes]) -> list[str] | None:
    texts = {name: content.decode("utf-8-sig", errors="replace") for name, content in files.items()}
    headers = HeaderParser().parsestr(texts.get("PKG-INFO", ""))
    if requires := headers.get_all("Requires-Dist"):
        return requires
    if "egg/PKG-INFO" in texts:
        return list(_from_egg_info(texts.get("egg/requires.txt", "")))
    with contextlib.suppress(tomllib.TOMLDecodeError, KeyError, TypeError, AttributeError):
        project = tomllib.loads(texts["pyproject.toml"])["project"]
        if "dependencies" not in project.get("dynamic", ()):
            optional = project.get("optional-dependencies", {})
            extras = (_for(text, extra) for extra in optional for text in optional[extra])
            return [*map(str, project.get("dependencies", ())), *extras]
    # From 2.2 on, a field that is absent and not declared dynamic is known to be empty.
    binding = headers.get("Metadata-Version", "") not in ("", "1.0", "1.1", "1.2", "2.0", "2.1")
    dynamic = [name.lower() for name in headers.get_all("Dynamic", [])]
    return [] if binding and "requires-dist" not in dynamic else None


def _from_egg_info(text: str) -> Iterator[str]:
    extra = marker = ""
    for line in filter(None, map(str.strip, text.splitlines())):
        if line.startswith("["):
            extra, _, marker = line.strip("[]").partition(":")
        else:
            conditional = f"{line} ; {marker}" if marker else line
            yield _for(conditional, extra) if extra else conditional


def _for(requirement: str, extra: str) -> str:
    named, _, marker = requirement.partition(";")
    condition = f"extra == '{canonicalize_name(extra)}'"
    return f"{named} ; ({marker}) and {condition}" if marker else f"{named} ; {condition}"
