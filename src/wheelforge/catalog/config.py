"""A project's standing choices: wheelforge.toml, or [tool.wheelforge] in pyproject.toml."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field

from wheelforge.catalog.documents import Table, load_document, parse_toml
from wheelforge.catalog.schema import Profile
from wheelforge.catalog.values import AbiName, OneOrMore, PythonVersion, Size
from wheelforge.system.text import read_text

Strings = Annotated[list[str], OneOrMore]
_OWN = "wheelforge.toml"
_OWN_IN_ANY_CASE = "".join(f"[{letter}{letter.upper()}]" for letter in _OWN)


class Config(Table):
    """Each key means what the option of the same name does. Paths start at the file's folder."""

    schema_: Literal[1] = 1
    packages: Strings = Field(default=[])
    requirements: Strings = Field(default=[])
    omit: Strings = Field(default=[])
    pre: bool = False
    abi: Annotated[list[AbiName], OneOrMore] = Field(default=[])
    python: Annotated[list[PythonVersion], OneOrMore] = Field(default=[])
    api: int | None = None
    with_: Strings = Field(default=[])
    without: Strings = Field(default=[])
    out: str | None = None
    catalog: Strings = Field(default=[])
    ndk: str | None = None
    target_python: str | None = None
    android_root: str | None = None
    jobs: Annotated[int, Field(gt=0)] | None = None
    require_test: bool = False
    trim: Profile | None = None
    keep: Strings = Field(default=[])
    drop: Strings = Field(default=[])
    budget: Size | None = None
    lock: str | None = None
    downloads: str | None = None


def find_config(start: Path) -> tuple[Config, Path]:
    """The nearest configuration at or above `start`, and the folder of its project."""
    for folder in (start, *start.parents):
        own, shared = folder / _OWN, folder / "pyproject.toml"
        if not own.is_file():
            own = min(folder.glob(_OWN_IN_ANY_CASE), default=own)
        if own.is_file():
            return load_document(own, Config), folder
        if shared.is_file() and _has_our_table(shared):
            return load_document(shared, Config, under=("tool", "wheelforge")), folder
        if shared.is_file() or (folder / ".git").exists():
            return Config(), folder
    return Config(), start


def _has_our_table(pyproject: Path) -> bool:
    return "wheelforge" in read_text(pyproject) and "wheelforge" in parse_toml(pyproject).get(
        "tool", {}
    )
