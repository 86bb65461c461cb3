"""Writes wheels and plain zips whose bytes depend on nothing but the files in them."""

from __future__ import annotations

import csv
import hashlib
import io
import stat
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from wheelforge.formats.wheel import record_hash
from wheelforge.formats.wheel_name import BadWheelError
from wheelforge.system.atomic import replacing

_TIME = (1980, 1, 1, 0, 0, 0)
_UNIX = 3
_CHUNK = 1 << 20


def files_under(root: Path) -> list[str]:
    """The regular files of a tree, as sorted member names."""
    found = (path for path in root.rglob("*") if not path.is_symlink() and path.is_file())
    return sorted(path.relative_to(root).as_posix() for path in found)


def find_dist_info(root: Path) -> Path:
    folders = [path for path in root.glob("*.dist-info") if path.is_dir()]
    if len(folders) != 1:
        raise BadWheelError(
            "metadata", f"A wheel needs one .dist-info folder, and this has {len(folders)}."
        )
    return folders[0]


def write_wheel(root: Path, destination: Path, *, compress: bool = True) -> None:
    """Pack an unpacked wheel with a fresh RECORD. Signatures of the old RECORD are left out."""
    dist_info = find_dist_info(root).name
    record_name = f"{dist_info}/RECORD"
    stale = {record_name, f"{record_name}.jws", f"{record_name}.p7s"}
    names = [name for name in files_under(root) if name not in stale]
    names.sort(key=lambda name: name.startswith(f"{dist_info}/"))
    record = io.StringIO()
    rows = csv.writer(record, lineterminator="\n")
    with _new_archive(destination, compress) as archive:
        for name in names:
            rows.writerow((name, *_add(archive, name, root / name)))
        rows.writerow((record_name, "", ""))
        archive.writestr(_entry(archive, record_name, executable=False), record.getvalue())


def write_zip(root: Path, destination: Path, only: Sequence[str] | None = None) -> None:
    with _new_archive(destination, compress=True) as archive:
        for name in files_under(root) if only is None else only:
            _add(archive, name, root / name)


@contextmanager
def _new_archive(destination: Path, compress: bool) -> Iterator[zipfile.ZipFile]:
    method = zipfile.ZIP_DEFLATED if compress else zipfile.ZIP_STORED
    with replacing(destination) as partial, zipfile.ZipFile(partial, "w", method) as archive:
        yield archive


def _entry(archive: zipfile.ZipFile, name: str, *, executable: bool) -> zipfile.ZipInfo:
    entry = zipfile.ZipInfo(name, _TIME)
    entry.create_system = _UNIX
    entry.compress_type = archive.compression
    entry.external_attr = (stat.S_IFREG | (0o755 if executable else 0o644)) << 16
    return entry


def _add(archive: zipfile.ZipFile, name: str, source: Path) -> tuple[str, int]:
    status, digest = source.stat(), hashlib.sha256()
    entry = _entry(archive, name, executable=bool(status.st_mode & stat.S_IXUSR))
    entry.file_size = status.st_size  # tells zipfile whether it needs zip64
    with source.open("rb") as reader, archive.open(entry, "w") as writer:
        while chunk := reader.read(_CHUNK):
            digest.update(chunk)
            writer.write(chunk)
    return record_hash(digest.digest()), status.st_size
