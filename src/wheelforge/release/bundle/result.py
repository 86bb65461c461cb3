"""A finished bundle, and the names of what its folder holds."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from wheelforge.core.errors import WheelforgeError
from wheelforge.core.findings import Finding
from wheelforge.core.targets import Target
from wheelforge.release.bundle.sizes import PackageSize
from wheelforge.runners.smoke import Verdict

SITE, ARCHIVE, REPORT, RECORD = "site-packages", "site-packages.zip", "report.html", "bundle.json"


@dataclass(frozen=True)
class Bundle:
    target: Target
    folder: Path
    zipped: int
    sha256: str
    budget: int | None
    packages: Sequence[PackageSize]  # largest first
    trimmed: Mapping[str, int]  # unzipped bytes saved, by kind
    shared: Mapping[str, str]  # each copy that was removed, and the library that serves instead
    findings: Sequence[Finding]
    verdict: Verdict
    error: WheelforgeError | None = None  # it is over its budget

    def as_json(self) -> dict[str, Any]:
        return {
            "schema": 1,
            "abi": self.target.abi.name,
            "python": self.target.python,
            "api": self.target.api,
            "zipped": self.zipped,
            "unzipped": sum(package.unzipped for package in self.packages),
            "sha256": self.sha256,
            "budget": self.budget,
            "ok": not self.error,
            "packages": [package.as_json() for package in self.packages],
            "trimmed": dict(self.trimmed),
            "shared_libraries": dict(self.shared),
            "findings": [finding.as_json() for finding in self.findings],
            "test": self.verdict.status,
            "runner": self.verdict.runner,
        }
