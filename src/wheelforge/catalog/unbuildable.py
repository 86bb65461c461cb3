"""What a catalogue knows cannot be built, and what a user would have to supply."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path
from typing import Literal

from pydantic import Field

from wheelforge.catalog.documents import Table, load_document
from wheelforge.catalog.values import Identifier, Name

UNBUILDABLE_FILE = "unbuildable.toml"


class Unbuildable(Table):
    package: Name
    feature: Identifier | None = None  # without one, the whole package
    reason: str
    remedy: str


class _UnbuildableFile(Table):
    schema_: Literal[1]
    unbuildable: list[Unbuildable] = Field(default=[])


def read_unbuildable(catalogues: Iterable[Path]) -> list[Unbuildable]:
    files = (file for folder in catalogues if (file := folder / UNBUILDABLE_FILE).is_file())
    return [each for file in files for each in load_document(file, _UnbuildableFile).unbuildable]
