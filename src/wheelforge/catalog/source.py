"""Where a recipe's sources come from, as it is written."""

from __future__ import annotations

from typing import Annotated, Self

from pydantic import Field, model_validator

from wheelforge.catalog.documents import Table
from wheelforge.catalog.values import Commit, Name, OneOrMore, PoolFile, Sha256, Url


class SourceChange(Table):
    """What a condition may add to a source."""

    patches: list[str] = Field(default=[])


class Source(SourceChange):
    sha256: Sha256 | None = None
    pypi: Name | None = None
    debian: Annotated[list[PoolFile], OneOrMore] = Field(default=[])
    url: Annotated[list[Url], OneOrMore] = Field(default=[])
    git: Annotated[list[str], OneOrMore] = Field(default=[])
    commit: Commit | None = None
    submodules: bool = False
    path: str | None = None
    strip: Annotated[int, Field(ge=0)] | None = None
    only: list[str] = Field(default=[])

    @model_validator(mode="after")
    def _is_pinned(self) -> Self:
        archive = bool(self.pypi or self.debian or self.url)
        if archive + bool(self.git) + bool(self.path) != 1:
            raise ValueError(
                "a source is an archive, a git commit or a folder, and only one of them.",
                "Give any of pypi, debian and url with sha256; or git with commit; or path.",
            )
        if archive and not self.sha256:
            raise ValueError("an archive needs its hash.", "Add sha256, as sha256sum prints it.")
        if self.git and not self.commit:
            raise ValueError("a git source needs a commit.", "Add commit, with all 40 digits.")
        return self
