"""What a wheel's provenance record says of its test. It counts only for the bytes that it names."""

from __future__ import annotations

import json
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from wheelforge import __version__
from wheelforge.system.atomic import write_text

if TYPE_CHECKING:  # `publish` reads records, and runs nothing
    from wheelforge.runners.smoke import Verdict

PROVENANCE_SUFFIX = ".provenance.json"


def record_path(wheel: Path) -> Path:
    return wheel.with_name(wheel.name + PROVENANCE_SUFFIX)


def read_record(wheel: Path, sha256: str) -> dict[str, Any] | None:
    """None unless there is a record of these bytes, in a format that this release knows."""
    try:
        record = json.loads(record_path(wheel).read_bytes())
        fits = (record["schema"], record["sha256"]) == (1, sha256)
        return dict(record) if fits and isinstance(record.get("test", {}), dict) else None
    except (OSError, ValueError, KeyError, TypeError, RecursionError):
        return None


def describe_test(verdict: Verdict) -> dict[str, Any]:
    return {
        "status": verdict.status,
        "runner": verdict.runner,
        "reason": verdict.reason,
        "isolated": verdict.isolated,
        "imported": verdict.imported,
        "skipped": dict(verdict.skipped),
    }


def latest_test(wheel: Path, sha256: str, verdict: Verdict) -> Mapping[str, Any]:
    """A build that does not run a wheel takes nothing from what is known of the same bytes."""
    earlier: Mapping[str, Any] = (read_record(wheel, sha256) or {}).get("test", {})
    if verdict.status == "not run" and earlier.get("status") in ("passed", "failed"):
        return earlier
    return describe_test(verdict)


def write_test(wheel: Path, sha256: str, test: Mapping[str, Any]) -> None:
    """A wheel that wheelforge did not build gets a record of its test alone."""
    record = read_record(wheel, sha256) or {
        "schema": 1,
        "wheel": wheel.name,
        "sha256": sha256,
        "builder": f"wheelforge {__version__}",
    }
    kept = {key: value for key, value in record.get("test", {}).items() if key == "features"}
    write_text(
        record_path(wheel), json.dumps({**record, "test": {**test, **kept}}, indent=2) + "\n"
    )
