"""Records of the builds that passed audit and test, kept beside their recipe."""

from __future__ import annotations

import re
from pathlib import Path
from typing import Literal

from pydantic import Field

from wheelforge.catalog.documents import Table, load_document
from wheelforge.catalog.values import VersionText
from wheelforge.system.atomic import write_text

RECORDS_FILE = "verified.toml"


class VerifiedRecord(Table):
    version: VersionText
    target: str
    api: int | None = None
    variant: str | None = None  # the local version of a non-default set of features
    features: list[str] = Field(default=[])
    recipe_hash: str
    toolchain: str
    toolchain_hash: str | None = None  # of its pins and templates; schema 1 did not record it
    links: dict[str, str] = Field(default={})  # the hash of each library's recipe
    runner: str
    size: int | None = None
    contents: str | None = None  # the hash of a library's files
    same_as: list[str] = Field(default=[])  # earlier hashes of its recipe that gave those files

    @property
    def abi(self) -> str:
        return re.sub(r"^cp\d+-", "", self.target)

    @property
    def python(self) -> str | None:
        tag = re.match(r"cp(\d)(\d+)-", self.target)
        return f"{tag[1]}.{tag[2]}" if tag else None

    @property
    def subject(self) -> tuple[str, str, int, str]:
        return self.version, self.target, self.api or 0, self.variant or ""


class _RecordsFile(Table):
    schema_: Literal[1, 2]
    verified: list[VerifiedRecord] = Field(default=[])


def read_records(folder: Path) -> list[VerifiedRecord]:
    path = folder / RECORDS_FILE
    return load_document(path, _RecordsFile).verified if path.is_file() else []


def add_record(folder: Path, record: VerifiedRecord) -> None:
    """Replace the record of the same build, if there is one. The caller holds a lock."""
    import tomlkit

    known = read_records(folder)
    records = sorted(
        [record, *(other for other in known if other.subject != record.subject)],
        key=lambda each: each.subject,
    )
    tables = [each.model_dump(by_alias=True, exclude_defaults=True) for each in records]
    text = tomlkit.dumps({"schema": 2, "verified": tables})
    write_text(folder / RECORDS_FILE, f"# Written by wheelforge build.\n{text}")
