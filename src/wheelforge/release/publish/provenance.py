"""Reads the record that `build` and `test` leave beside a wheel."""

from __future__ import annotations

import json
from dataclasses import dataclass, field
from pathlib import Path

from wheelforge.core.findings import Finding
from wheelforge.execute.provenance import PROVENANCE_SUFFIX, record_path

SCHEMA = 1


@dataclass(frozen=True)
class Provenance:
    content: bytes | None = field(default=None, repr=False)  # only if it is this wheel's
    fault: str = ""  # why the file beside the wheel is not its record
    test_status: str = ""
    test_reason: str = ""
    complete: bool = True

    def objection(self, filename: str) -> Finding | None:
        """Why the wheel does not count as tested, if it does not."""
        if self.test_status == "passed":
            return None
        if self.fault:
            message = f"Its provenance record {self.fault}."
        elif self.content is None:
            message = f"There is no {PROVENANCE_SUFFIX} file beside it to say that it was tested."
        else:
            what = "failed" if self.test_status == "failed" else "was not run"
            message = f"Its test {what}: {self.test_reason.rstrip('.') or 'no reason is given'}."
        return Finding("not-tested", "error", filename, message)


def read_provenance(wheel: Path, sha256: str) -> Provenance:
    path = record_path(wheel)
    if not path.is_file():
        return Provenance()
    content = path.read_bytes()
    try:
        record = json.loads(content)
        if record["sha256"] != sha256:
            return Provenance(fault="does not describe this wheel, but other bytes")
        if record.get("schema", SCHEMA) > SCHEMA:
            return Provenance(fault=f"has format {record['schema']}, which is newer than {SCHEMA}")
        test = record.get("test", {})
        status, reason = str(test.get("status", "")), str(test.get("reason") or "")
        return Provenance(content, "", status, reason, record.get("complete") is not False)
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
        return Provenance(fault="is damaged")
