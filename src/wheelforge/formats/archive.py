"""Unpacks source archives (tar, zip and deb), never outside their folder."""

from __future__ import annotations

import io
import lzma
import os
import shutil
import stat
import uuid
import zipfile
import zlib
from collections.abc import Callable, Sequence
from pathlib import Path, PurePosixPath
from typing import IO

from wheelforge.core.errors import InputError
from wheelforge.system.atomic import remove
from wheelforge.system.tar import tarfile

_AR_MAGIC = b"!<arch>\n"
_AR_HEADER = 60
_Selector = Callable[[str], bool]


def unpack(
    archive: Path, destination: Path, *, strip: int | None = None, only: Sequence[str] = ()
) -> None:
    """Unpack into the new folder `destination`.

    `strip` leading folders are dropped; by default one, if it holds everything. `only` names the
    paths to unpack, as the archive spells them.
    """
    staging = destination.with_name(f".{destination.name}.unpacking")
    remove(staging)
    staging.mkdir(parents=True)
    try:
        _extract(archive, staging, lambda name: _is_selected(name, only))
        _strip(archive, staging, strip).rename(destination)
    except (tarfile.TarError, zipfile.BadZipFile, lzma.LZMAError, zlib.error, EOFError) as error:
        reason = str(error).splitlines()[0].rstrip(":")
        raise InputError(
            f"Cannot unpack {archive.name}: {reason}.",
            "A source must be a tar, zip or deb archive whose members stay inside its folder.",
        ) from error
    finally:
        remove(staging)


def _is_selected(name: str, only: Sequence[str]) -> bool:
    return not only or any(PurePosixPath(name).is_relative_to(wanted) for wanted in only)


def _extract(archive: Path, folder: Path, selected: _Selector) -> None:
    with archive.open("rb") as stream:
        magic = stream.read(len(_AR_MAGIC))
        if magic == _AR_MAGIC:
            _extract_tar(_deb_payload(stream), folder, selected)
        elif magic.startswith(b"PK"):
            _extract_zip(stream, folder, selected)
        else:
            stream.seek(0)
            _extract_tar(stream, folder, selected)


def _extract_tar(stream: IO[bytes], folder: Path, selected: _Selector) -> None:
    # The filter resolves its folder twice for each member, which is a third of the time. Until
    # there is a link to follow, a short folder that no archive can name gives the same verdict.
    root = f"/{uuid.uuid4()}"

    def admit(member: tarfile.TarInfo, path: str) -> tarfile.TarInfo | None:
        nonlocal root
        if not selected(member.name):
            return None
        if member.issym() or member.islnk():
            root = path
        try:
            return tarfile.data_filter(member, root)
        except (tarfile.AbsoluteLinkError, tarfile.LinkOutsideDestinationError):
            return None  # real archives carry such links by accident, and build without them

    with tarfile.open(fileobj=stream) as tar:
        tar.extractall(folder, filter=admit)


def _extract_zip(stream: IO[bytes], folder: Path, selected: _Selector) -> None:
    with zipfile.ZipFile(stream) as archive:
        for member in archive.infolist():
            name = PurePosixPath(member.filename)
            if name.is_absolute() or ".." in name.parts:
                raise zipfile.BadZipFile(f"'{name}' would be written outside the destination")
            if selected(member.filename):
                path = Path(archive.extract(member, folder))
                if member.external_attr >> 16 & stat.S_IXUSR:
                    path.chmod(0o755)


def _deb_payload(stream: IO[bytes]) -> IO[bytes]:
    while len(header := stream.read(_AR_HEADER)) == _AR_HEADER:
        size = int(header[48:58])
        if header.startswith(b"data.tar"):
            payload = io.BytesIO()
            shutil.copyfileobj(stream, payload)
            payload.truncate(size)
            payload.seek(0)
            return payload
        stream.seek(size + size % 2, os.SEEK_CUR)
    raise tarfile.ReadError("it has no data.tar")


def _strip(archive: Path, folder: Path, count: int | None) -> Path:
    for _ in range(1 if count is None else count):
        entries = list(folder.iterdir())
        if len(entries) == 1 and entries[0].is_dir() and not entries[0].is_symlink():
            folder = entries[0]
        elif count is not None:
            found = ", ".join(sorted(entry.name for entry in entries)[:5]) or "nothing"
            raise InputError(
                f"Cannot drop {count} leading folders from {archive.name}: one level has {found}.",
                "Lower `strip` in the recipe, or select one folder with `only`.",
            )
    return folder
