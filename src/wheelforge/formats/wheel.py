"""Reads a wheel that nobody vouches for, in bounded time and memory."""

from __future__ import annotations

import base64
import csv
import hashlib
import io
import itertools
import re
from dataclasses import dataclass
from email.message import Message
from email.parser import HeaderParser
from functools import cached_property
from pathlib import Path

from packaging.tags import Tag
from packaging.utils import canonicalize_name

from wheelforge.core.sizes import format_size
from wheelforge.formats.wheel_name import BadWheelError, WheelName
from wheelforge.formats.zip import MAX_MEMBERS, BadZipError, Member, ZipArchive, open_file

__all__ = ["BadWheelError", "Member", "RecordEntry", "WheelFile", "WheelName", "record_hash"]

MAX_FIELDS = 1_000_000  # the email parser takes fifty times their size


@dataclass(frozen=True)
class RecordEntry:
    path: str
    hash: str  # "sha256=...", or empty
    size: str  # as written, which may not be a number


def record_hash(digest: bytes, algorithm: str = "sha256") -> str:
    return f"{algorithm}={base64.urlsafe_b64encode(digest).rstrip(b'=').decode()}"


class WheelFile(ZipArchive):
    """An open wheel. Faults of the archive raise BadWheelError; those of its metadata do not."""

    def __init__(self, path: Path) -> None:
        self.path = path
        try:
            stream = open_file(path)
        except BadZipError as error:
            raise BadWheelError(error.kind, error.message) from error
        super().__init__(stream, path.name)
        if not self.members:
            self.close()
            raise self._fault("empty", "holds no files")

    @cached_property
    def filename(self) -> WheelName:
        return WheelName.parse(self.path.name)

    @property
    def name(self) -> str:
        return canonicalize_name(self.filename.distribution)

    @property
    def version(self) -> str:
        return self.filename.version

    @property
    def tags(self) -> frozenset[Tag]:
        return self.filename.tags

    @cached_property
    def dist_infos(self) -> list[str]:
        """Every top-level .dist-info folder. A sound wheel has one."""
        folders = {name.partition("/")[0] for name in self.members if "/" in name}
        return sorted(folder for folder in folders if folder.endswith(".dist-info"))

    @property
    def dist_info(self) -> str | None:
        return self.dist_infos[0] if len(self.dist_infos) == 1 else None

    @cached_property
    def wheel(self) -> Message | None:
        return self._fields("WHEEL")

    @cached_property
    def metadata(self) -> Message | None:
        return self._fields("METADATA")

    @cached_property
    def record(self) -> list[RecordEntry] | None:
        """RECORD's rows, or None if it is absent or not CSV."""
        text = self._dist_info_text("RECORD")
        if text is None:
            return None
        rows = itertools.islice(filter(None, csv.reader(io.StringIO(text))), 2 * MAX_MEMBERS)
        try:
            return [RecordEntry(*[*row[:3], "", ""][:3]) for row in rows]
        except csv.Error:
            return None

    def hash(self, name: str, algorithm: str = "sha256") -> str:
        """A member's hash as RECORD spells it."""
        digest = hashlib.new(algorithm)
        for chunk in self.chunks(name):
            digest.update(chunk)
        return record_hash(digest.digest(), algorithm)

    def extract(self, name: str, destination: Path) -> str:
        """Write one member to a new file, and return its hash as RECORD spells it."""
        digest = hashlib.sha256()
        destination.parent.mkdir(parents=True, exist_ok=True)
        with destination.open("xb") as stream:
            for chunk in self.chunks(name):
                digest.update(chunk)
                stream.write(chunk)
        destination.chmod(0o755 if self.members[name].executable else 0o644)
        return record_hash(digest.digest())

    def extract_all(self, root: Path) -> dict[str, str]:
        """Unpack under `root`, replacing no file, and return each member's hash."""
        return {name: self.extract(name, root / name) for name in self.members}

    def _fields(self, leaf: str) -> Message | None:
        text = self._dist_info_text(leaf)
        if text is None:
            return None
        fields, *body = re.split(r"(?<=\n)\r?\n", text, maxsplit=1)
        if len(fields) > MAX_FIELDS:
            raise self._fault("bomb", f"has over {format_size(MAX_FIELDS)} of fields in {leaf}")
        message = HeaderParser().parsestr(fields)
        message.set_payload("".join(body))
        return message

    def _dist_info_text(self, leaf: str) -> str | None:
        name = f"{self.dist_info}/{leaf}"
        if self.dist_info is None or name not in self.members:
            return None
        return self.read(name).decode(errors="replace")

    def _fault(self, kind: str, problem: str) -> BadWheelError:
        return BadWheelError(kind, f"{self.label} {problem}.")
