"""Where a recipe's sources come from, as it is written."""

from __future__ import annotations

from typing import Annotated, Self

from pydantic import Field, model_validator

from wheelforge.catalog.documents import Table
from wheelforge.catalog.values import (
    Commit,
    Crate,
    Identifier,
    Name,
    OneOrMore,
    PoolFile,
    Sha1,
    Sha256,
    Url,
    WheelFileName,
)

# A file leaves the other suites, testing and unstable, as soon as a newer one replaces it.
RELEASED_DEBIAN_SUITES = ("bullseye", "bookworm", "trixie")


class SourceChange(Table):
    """What a condition may add to a source."""

    patches: list[str] = Field(default=[])


class Source(SourceChange):
    sha256: Sha256 | None = None
    pypi: Name | None = None
    debian: Annotated[list[PoolFile], OneOrMore] = Field(default=[])
    debian_suite: Identifier | None = None
    debian_snapshot: Sha1 | None = None
    crate: Crate | None = None
    maven: str | None = None  # the file's path in a Maven repository
    url: Annotated[list[Url], OneOrMore] = Field(default=[])
    git: Annotated[list[str], OneOrMore] = Field(default=[])
    commit: Commit | None = None
    submodules: bool = False
    path: str | None = None
    strip: Annotated[int, Field(ge=0)] | None = None
    only: list[str] = Field(default=[])
    patch_series: Identifier | None = None  # the extra source that holds patches/series
    wheel: WheelFileName | None = None  # it is this published wheel, to be repaired

    @property
    def lasts(self) -> bool:
        """Whether some location keeps this source after a newer version appears."""
        elsewhere = self.pypi or self.crate or self.maven or self.url or self.debian_snapshot
        return bool(not self.debian or elsewhere or self.debian_suite in RELEASED_DEBIAN_SUITES)

    @model_validator(mode="after")
    def _is_pinned(self) -> Self:
        archive = bool(self.pypi or self.debian or self.crate or self.maven or self.url)
        if archive + bool(self.git) + bool(self.path) != 1:
            raise ValueError(
                "a source is an archive, a git commit or a folder, and only one of them.",
                "Give any of pypi, debian, crate and url with sha256; or git with commit; or path.",
            )
        if archive and not self.sha256:
            raise ValueError("an archive needs its hash.", "Add sha256, as sha256sum prints it.")
        if (self.debian_suite or self.debian_snapshot) and not self.debian:
            raise ValueError(
                "debian-suite and debian-snapshot describe a Debian file, and none is named.",
                "Add debian = 'source-package/file-name'.",
            )
        if self.wheel and (self.git or self.only or self.strip or self.patch_series):
            raise ValueError(
                "a wheel is one file, and is taken whole.",
                "Remove git, only, strip and patch-series.",
            )
        if self.git and not self.commit:
            raise ValueError("a git source needs a commit.", "Add commit, with all 40 digits.")
        return self
