"""What each package of a resolved tree turns out to be."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

from packaging.version import Version

from wheelforge.catalog.recipes import Recipe
from wheelforge.plan.indexes import IndexFile

Origin = Literal["pure", "prebuilt", "recipe", "generic", "unavailable"]
RECIPE_SAYS = "its recipe says: "  # starts the reason of a release that is known not to work


@dataclass(frozen=True)
class Candidate:
    name: str
    version: Version
    origin: Origin
    reason: str = field(compare=False)
    file: IndexFile | None = None  # the wheel to use, or the sdist to build
    recipe: Recipe | None = field(default=None, compare=False, repr=False)
    cpu_minutes: float | None = field(default=None, compare=False)  # a guess, for a generic build
    lacks: tuple[str, ...] = field(default=(), compare=False)  # features that its recipe offers
    direct: bool = field(default=False, compare=False)  # its file was named by path or address


@dataclass(frozen=True)
class ResolvedPackage:
    """One package of a resolved tree."""

    chosen: Candidate
    requires: Sequence[str]  # the names of its dependencies on this target
    needed_by: Sequence[str]  # names of packages, and places in the user's files
    declared: Sequence[str] | None  # its Requires-Dist, for every target; None if unknown

    @property
    def name(self) -> str:
        return self.chosen.name

    @property
    def origin(self) -> Origin:
        return self.chosen.origin

    @property
    def wheel(self) -> IndexFile | None:
        """The published wheel that is used as it is."""
        file = self.chosen.file
        return file if file and self.origin in ("pure", "prebuilt") else None
