"""Named files that several machines share: in a folder, or under s3://bucket/prefix."""

from __future__ import annotations

import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import unquote, urlsplit

from wheelforge.core.errors import InputError, PrerequisiteError
from wheelforge.system.atomic import copy_file, replacing
from wheelforge.system.storage import BINARY, Change, Remote, RemoteError


def is_server(address: str) -> bool:
    return address.strip().lower().startswith(("http:", "https:"))


def open_remote(address: str) -> Remote:
    """Nothing is read or made yet."""
    if not re.match(r"[A-Za-z][\w+.-]*://", address):
        return Folder(Path(address).expanduser().absolute())
    scheme, _, rest = address.partition("://")
    if scheme.lower() == "file":
        return Folder(Path(unquote(urlsplit(address).path)))
    if scheme.lower() != "s3":
        raise InputError(
            f"{scheme}:// addresses cannot be used here.", "Name a folder, or s3://BUCKET/PREFIX."
        )
    bucket, _, prefix = rest.partition("/")
    if "@" in rest or not re.fullmatch(r"[\w.-]+", bucket):
        raise InputError(
            "The S3 address does not start with the name of a bucket.",
            "Write s3://BUCKET/PREFIX. Credentials go in AWS_ACCESS_KEY_ID and "
            "AWS_SECRET_ACCESS_KEY, and another server than Amazon's in AWS_ENDPOINT_URL.",
        )
    try:
        from wheelforge.system.s3 import Bucket
    except ModuleNotFoundError as error:
        raise PrerequisiteError(
            f"{address} needs botocore, which is not installed.",
            "Install wheelforge with its s3 extra, or run `pip install botocore` beside it.",
        ) from error
    return Bucket(bucket, prefix)


class Folder:
    def __init__(self, root: Path) -> None:
        if root.exists() and not root.is_dir():
            raise InputError(f"{root} is not a folder.", "Name a folder, new or existing.")
        self._root = root

    @property
    def address(self) -> str:
        return str(self._root)

    def read(self, name: str) -> bytes | None:
        with self._doing("read", name):
            try:
                return (self._root / name).read_bytes()
            except FileNotFoundError:
                return None

    def download(self, name: str, destination: Path) -> bool:
        with self._doing("read", name):
            if found := (self._root / name).is_file():
                shutil.copyfile(self._root / name, destination)
            return found

    def write(self, name: str, content: bytes | Path, media_type: str = BINARY) -> None:
        with self._doing("write", name):
            if isinstance(content, Path):
                copy_file(content, self._root / name)
            else:
                with replacing(self._root / name) as partial:
                    partial.write_bytes(content)

    def update(self, name: str, change: Change, media_type: str = BINARY) -> None:
        import filelock

        with self._doing("write", name):
            self._root.mkdir(parents=True, exist_ok=True)
            with filelock.FileLock(self._root / ".lock"):
                current = self.read(name)
                if (changed := change(current)) is not None and changed != current:
                    self.write(name, changed)

    def delete(self, name: str) -> None:
        with self._doing("delete", name):
            (self._root / name).unlink(missing_ok=True)

    @contextmanager
    def _doing(self, verb: str, name: str) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise RemoteError(
                f"Cannot {verb} {self._root / name}: {error.strerror or error}.",
                "Check the folder's permissions and free space, then run the command again.",
            ) from error
