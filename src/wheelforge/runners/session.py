"""A place where the target's Python can be started on a staged folder, once or several times."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path, PurePath
from typing import Protocol

from wheelforge.runners.case import SmokeTest
from wheelforge.system.process import Completed

HARNESS = "harness/harness.py"


@dataclass
class Trace:
    """The paths that a session's runs asked for."""

    opened: set[str] = field(default_factory=set)
    checked: set[str] = field(default_factory=set)
    problem: str = ""  # why the build machine's files could not be hidden


class Session(Protocol):
    runner: str  # as the result names it
    home: PurePath  # the staged folder, as the target spells it
    sonames: Mapping[str, str]  # the system's libraries, where it cannot list them itself
    trace: Trace

    def start(self, log: Path | None) -> Completed:
        """Run the harness on the staged plan. Raises `CommandError` only when time runs out."""

    def read(self, name: str) -> str:
        """A file that the harness wrote in the staged folder, or nothing."""

    def fetch_output(self) -> None:
        """Bring output/ back into the staged folder."""


def harness_environ(test: SmokeTest, home: PurePath, path: Sequence[object]) -> dict[str, str]:
    return {
        "HOME": str(home),
        "TMPDIR": str(home),
        "PYTHONPATH": ":".join(map(str, path)),
        "PYTHONUNBUFFERED": "1",
        "WHEELFORGE_FEATURES": json.dumps(test.features),
        "WHEELFORGE_OUTPUT": str(home / "output"),
        **test.environ,
    }
