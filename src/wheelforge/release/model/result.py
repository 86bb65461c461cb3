"""What a check of a model found."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Literal

from wheelforge.core.errors import PrerequisiteError, WheelforgeError, WorkError
from wheelforge.core.targets import Target


@dataclass(frozen=True)
class ProviderResult:
    name: str
    status: Literal["passed", "failed", "not run"]
    reason: str = ""
    remedy: str = ""
    nodes: int = 0
    share: float | None = None  # of those nodes
    fell_back: Mapping[str, int] = field(default_factory=dict)  # nodes, by operator
    difference: float | None = None
    latency: float | None = None  # the median, in seconds
    runs: int = 0


def judge(measured: Mapping[str, Any], tolerance: float) -> ProviderResult:
    """`measured` is what the harness says of one provider."""
    name = measured["name"]
    if "unavailable" in measured:
        return ProviderResult(name, "not run", measured["unavailable"])
    if "error" in measured:
        return ProviderResult(name, "failed", measured["error"], measured["remedy"])
    difference, reason = measured["difference"], ""
    if difference is None:
        reason = "Its answer has another shape than the build machine's, or NaN elsewhere."
    elif difference > tolerance:
        reason = f"Its answer differs by {difference:.1e}, and the tolerance is {tolerance:g}."
    remedy = "Try real inputs with --input. If the app can bear the difference, raise --tolerance."
    nodes = measured["taken"] + sum(measured["fell_back"].values())
    return ProviderResult(
        name,
        "failed" if reason else "passed",
        reason,
        remedy if reason else "",
        nodes=nodes,
        share=measured["taken"] / nodes if nodes else 0.0,
        **{key: measured[key] for key in ("fell_back", "difference", "latency", "runs")},
    )


@dataclass(frozen=True)
class ModelCheck:
    model: Path
    target: Target
    wheel: str
    reference: str  # the runtime that answered on the build machine
    runner: str
    emulated: bool
    tolerance: float
    inputs: Sequence[Mapping[str, Any]]
    providers: Sequence[ProviderResult]

    @property
    def error(self) -> WheelforgeError | None:
        subject = f"{self.model.name} on {self.target.label}"
        if failed := [each for each in self.providers if each.status == "failed"]:
            reasons = dict.fromkeys(each.reason for each in failed)
            return WorkError(
                f"{subject} failed with {', '.join(it.name for it in failed)}. {' '.join(reasons)}",
                " ".join(dict.fromkeys(each.remedy for each in failed)),
            )
        if all(each.status == "not run" for each in self.providers):
            message = f"{subject} was not run. {self.providers[0].reason}"
            return PrerequisiteError(message, "Use --device, or leave out --provider.")
        return None

    def as_json(self) -> dict[str, Any]:
        error = self.error
        return {
            "model": str(self.model),
            "target": self.target.label,
            "status": "failed"
            if isinstance(error, WorkError)
            else "not run"
            if error
            else "passed",
            "wheel": self.wheel,
            "reference": self.reference,
            "runner": self.runner,
            "timed_on": "qemu" if self.emulated else "device",
            "tolerance": self.tolerance,
            "inputs": self.inputs,
            "providers": list(map(asdict, self.providers)),
        }
