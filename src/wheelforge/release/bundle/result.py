"""A finished bundle."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from wheelforge.core.errors import WheelforgeError
from wheelforge.core.findings import Finding
from wheelforge.core.targets import Target
from wheelforge.release.bundle.savings import Cut
from wheelforge.release.bundle.shrink.keeping import Risk
from wheelforge.release.bundle.sizes import PackageSize
from wheelforge.runners.smoke import Verdict


@dataclass(frozen=True)
class ShrinkReport:
    loaded_zipped: int  # the files that the script opened, as they ship
    loaded_unzipped: int
    removed: Sequence[str]
    removed_unzipped: int
    risks: Sequence[Risk]  # the likeliest first

    def as_json(self) -> dict[str, Any]:
        return {
            "loaded": {"zipped": self.loaded_zipped, "unzipped": self.loaded_unzipped},
            "removed": {"files": len(self.removed), "unzipped": self.removed_unzipped},
            "risks": [risk.as_json() for risk in self.risks],
        }


@dataclass(frozen=True)
class Bundle:
    target: Target
    folder: Path
    paths: Mapping[str, Path]  # what the folder holds, by its key in --json
    zipped: int  # with the runtime's zip, if there is one
    sha256: str  # of the zip of site-packages
    runtime_sha256: str | None
    budget: int | None
    packages: Sequence[PackageSize]  # largest first
    trimmed: Mapping[str, int]  # unzipped bytes saved, by kind
    shared: Mapping[str, str]  # each copy that was removed, and the library that serves instead
    shrunk: ShrinkReport | None
    compiled: bool
    findings: Sequence[Finding]
    verdict: Verdict
    cuts: Sequence[Cut] = ()  # if it is over its budget, the largest first
    error: WheelforgeError | None = None  # it is over its budget

    @property
    def unzipped(self) -> int:
        return sum(package.unzipped for package in self.packages)

    def as_json(self) -> dict[str, Any]:
        return {
            "schema": 1,
            "abi": self.target.abi.name,
            "python": self.target.python,
            "api": self.target.api,
            "zipped": self.zipped,
            "unzipped": self.unzipped,
            "sha256": self.sha256,
            "runtime_sha256": self.runtime_sha256,
            "budget": self.budget,
            "ok": not self.error,
            "savings": [cut.as_json() for cut in self.cuts],
            "packages": [package.as_json() for package in self.packages],
            "trimmed": dict(self.trimmed),
            "shared_libraries": dict(self.shared),
            "shrink": self.shrunk and self.shrunk.as_json(),
            "compiled": self.compiled,
            "findings": [finding.as_json() for finding in self.findings],
            "test": self.verdict.status,
            "runner": self.verdict.runner,
            "latencies": list(self.verdict.latencies),
        }
