"""The verdict on one wheel, tree, app or library."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from wheelforge.core.findings import Finding, errors_in


@dataclass(frozen=True)
class Report:
    file: Path
    findings: tuple[Finding, ...]  # errors first
    refused: bool = False  # it could not be read, so nothing was checked
    platforms: tuple[str, ...] = ()  # what it was judged against, as platform tags
    binaries: int = 0
    lowest_api: int | None = None
    lowest_glibc: str | None = None  # "2.27"
    ignored: int = 0
    kind: str = "wheel"  # or "tree", "app", "aar" or "library"; nothing if that is not known
    min_sdk: int | None = None  # as an app's manifest gives it

    @property
    def errors(self) -> list[Finding]:
        return errors_in(self.findings)

    @property
    def ok(self) -> bool:
        return not self.errors

    @property
    def codes(self) -> set[str]:
        return {finding.code for finding in self.findings}

    def as_json(self) -> dict[str, Any]:
        return {
            "file": str(self.file),
            "ok": self.ok,
            "refused": self.refused,
            "platforms": list(self.platforms),
            "binaries": self.binaries,
            "lowest_api": self.lowest_api,
            "lowest_glibc": self.lowest_glibc,
            "ignored": self.ignored,
            "kind": self.kind,
            "min_sdk": self.min_sdk,
            "findings": [finding.as_json() for finding in self.findings],
        }
