"""Records of the builds that passed audit and test, kept beside their recipe."""

from __future__ import annotations

import re
from pathlib import Path
from typing import Literal

from pydantic import Field

from wheelforge.catalog.documents import Table, load_document
from wheelforge.system.atomic import write_text

RECORDS_FILE = "verified.toml"


class VerifiedRecord(Table):
    version: str
    target: str
    api: int | None = None
    variant: str | None = None  # the local version of a non-default set of features
    recipe_hash: str
    toolchain: str
    runner: str
    size: int | None = None

    @property
    def abi(self) -> str:
        return re.sub(r"^cp\d+-", "", self.target)

    @property
    def subject(self) -> tuple[str, str, int, str]:
        return self.version, self.target, self.api or 0, self.variant or ""


class _RecordsFile(Table):
    schema_: Literal[1]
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
    tables = [each.model_dump(by_alias=True, exclude_none=True) for each in records]
    text = tomlkit.dumps({"schema": 1, "verified": tables})
    write_text(folder / RECORDS_FILE, f"# Written by wheelforge build.\n{text}")
