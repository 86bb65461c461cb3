"""Puts a proven wheel in the output folder, with its provenance record."""

from __future__ import annotations

import contextlib
import filecmp
import json
import os
from collections.abc import Sequence
from pathlib import Path

from wheelforge import __version__
from wheelforge.core.findings import Finding
from wheelforge.execute.provenance import latest_test, record_path
from wheelforge.plan.spec import BuildSpec
from wheelforge.runners.smoke import Verdict
from wheelforge.store.store import Entry, Facts
from wheelforge.system.atomic import copy_file, write_text


def deliver(
    spec: BuildSpec,
    finished: Entry,
    compiled: Facts,
    verdict: Verdict,
    shortfall: Sequence[Finding],
    out: Path,
) -> Path:
    facts = finished.facts
    # In folders of their own: beside the wheels, pip would take a zip for an sdist.
    for kind in ("symbols", "tests"):
        if facts[kind]:
            _copy_if_different(finished.path / facts[kind], out / kind / facts[kind])
    wheel = out / str(facts["wheel"])
    provenance = {
        "schema": 1,
        "wheel": wheel.name,
        "sha256": facts["sha256"],
        "builder": f"wheelforge {__version__}",
        "spec": spec.as_json(),
        "dependencies": [each.as_json() for each in (*spec.all_libraries, *spec.all_wheels)],
        "build_requirements": compiled.get("build_requirements", []),
        "compile_had_network": compiled.get("network"),
        "findings": [*facts["findings"], *(finding.as_json() for finding in shortfall)],
        "complete": all(finding.severity == "note" for finding in shortfall),
        "trimmed": facts.get("trimmed", {}),
        "test": {**latest_test(wheel, facts["sha256"], verdict), "features": spec.plain_features},
    }
    write_text(record_path(wheel), json.dumps(provenance, indent=2) + "\n")
    _copy_if_different(finished.path / wheel.name, wheel)
    return wheel


def _copy_if_different(source: Path, destination: Path) -> None:
    """The copy keeps the source's time, so that an untouched one need not be read again."""
    if not (destination.is_file() and filecmp.cmp(source, destination)):
        copy_file(source, destination)
        with contextlib.suppress(OSError):
            os.utime(destination, ns=(source.stat().st_mtime_ns,) * 2)
