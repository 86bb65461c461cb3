"""Finds out what a release requires, downloading as little as it can and building nothing."""

from __future__ import annotations

import contextlib
import io
import re
import tarfile
import tomllib
import zipfile
import zlib
from collections.abc import Iterator
from email.parser import HeaderParser
from pathlib import Path
from typing import Any

from packaging.utils import canonicalize_name

from wheelforge.core.errors import InputError
from wheelforge.core.events import Reporter
from wheelforge.core.hashing import hash_value
from wheelforge.formats.wheel import WheelFile
from wheelforge.formats.wheel_name import BadWheelError
from wheelforge.plan.indexes import IndexFile
from wheelforge.sources.downloads import fetch_listed
from wheelforge.sources.fetcher import Fetcher
from wheelforge.store.store import Facts
from wheelforge.system import http

_WORTH_RANGES = 1 << 20
_BLOCK = 1 << 17
_METADATA = re.compile(r"[^/]+\.dist-info/METADATA")
_DESCRIPTION = re.compile(
    r"[^/]+/(PKG-INFO|pyproject\.toml)|[^/]+/(?:src/)?[^/]+\.egg-info/(requires\.txt|PKG-INFO)"
)
_UNREADABLE = (tarfile.TarError, zipfile.BadZipFile, zlib.error, EOFError)


def requirements_of(file: IndexFile, fetcher: Fetcher, reporter: Reporter) -> list[str] | None:
    """The file's Requires-Dist. None for an sdist that tells only when it is built."""

    def read(_: Path | None = None) -> Facts:
        if file.is_wheel and (
            text := _served_metadata(file, fetcher.network)
            or _remote_metadata(file, fetcher.network)
        ):
            return {"label": file.name, "requires": _requires_dist(text)}
        path, _sha256 = fetch_listed(fetcher, file, reporter)
        return {"label": file.name, "requires": local_requirements(path, is_wheel=file.is_wheel)}

    key = hash_value(["requires", file.sha256])
    facts = fetcher.store.ensure("lookups", key, read).facts if file.sha256 else read()
    requires: list[str] | None = facts["requires"]
    return requires


def local_requirements(path: Path, *, is_wheel: bool = False) -> list[str] | None:
    if is_wheel:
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


def _requires_dist(text: str) -> list[str]:
    return HeaderParser().parsestr(text).get_all("Requires-Dist", [])


def _served_metadata(file: IndexFile, network: http.Network) -> str | None:
    if not (file.has_metadata and file.url.startswith("http")):
        return None
    response = network.get(re.sub(r"(\?|$)", r".metadata\1", file.url, count=1), {})
    text = response.content.decode(errors="replace")
    return text if response.ok and "Metadata-Version" in text else None


def _remote_metadata(file: IndexFile, network: http.Network) -> str | None:
    """Reads a large wheel's directory and METADATA alone, if its server gives out ranges."""
    if not (file.url.startswith("http") and file.size and file.size > _WORTH_RANGES):
        return None
    with contextlib.suppress(OSError, StopIteration, *_UNREADABLE):
        archive = zipfile.ZipFile(
            io.BufferedReader(_RemoteFile(file.url, file.size, network), _BLOCK)
        )
        name = next(filter(_METADATA.fullmatch, archive.namelist()))
        return archive.read(name).decode(errors="replace")
    return None


class _RemoteFile(io.RawIOBase):
    def __init__(self, url: str, size: int, network: http.Network) -> None:
        self._network = network
        self._url, self._size, self._at = url, size, 0
        self._start, self._held = 0, b""

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._at = offset + (0, self._at, self._size)[whence]
        return self._at

    def readinto(self, buffer: Any) -> int:
        end = min(self._at + len(buffer), self._size)
        if end <= self._at:
            return 0
        if self._at < self._start or end > self._start + len(self._held):
            # A zip is read from its end backwards, so take what lies before as well.
            self._start = max(0, self._at - _BLOCK)
            headers = {"Range": f"bytes={self._start}-{end - 1}", "Accept-Encoding": "identity"}
            with self._network.get(self._url, headers, stream=True) as response:
                if response.status_code != 206:
                    raise OSError("the server gives out no ranges")
                self._held = response.content
        data = self._held[self._at - self._start : end - self._start]
        buffer[: len(data)] = data
        self._at += len(data)
        return len(data)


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
