"""One start of the target's Python, and what its harness reported."""

from __future__ import annotations

import ast
import re
import signal
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from wheelforge.runners.case import SmokeTest
from wheelforge.runners.failures import ImportFailure
from wheelforge.runners.modules import Module
from wheelforge.runners.qemu import signal_of
from wheelforge.runners.session import Session
from wheelforge.system.process import CommandError
from wheelforge.system.python_syntax import parse_literal

_HARNESS_FRAME = re.compile(r'^  File ".*/harness/harness.py".*\n(    .*\n)*', re.MULTILINE)
_PATIENCE = 0.2  # of the whole time allowed, for one submodule


@dataclass
class HarnessRun:
    output: str = ""  # the script's, and pytest's
    import_output: str = ""
    ending: str = ""  # how Python ended, if not well
    signal: int = 0
    timed_out: bool = False
    version: str = ""  # empty if Python did not start
    finished: bool = False
    latencies: Sequence[Mapping[str, Any]] = ()
    tried: list[str] = field(default_factory=list)
    failures: dict[str, ImportFailure] = field(default_factory=dict)

    @property
    def fatal_import(self) -> str | None:
        """The module whose import ended the process."""
        return self.tried[-1] if self.tried and not self.finished else None


def run_harness(
    test: SmokeTest, modules: Sequence[Module], session: Session, folder: Path, log: Path | None
) -> HarnessRun:
    plan = {
        "script": test.script and test.script.name,
        "benchmark": test.benchmark,
        "pytest": None if test.pytest is None else list(test.pytest),
        "modules": [(each.name, str(each.file) if each.is_extension else "") for each in modules],
        "patience": max(int(test.timeout * _PATIENCE), 1),
        "sonames": dict(session.sonames),
    }
    (folder / "harness" / "plan.py").write_text(f"PLAN = {plan!a}\n", encoding="ascii")
    try:
        result = session.start(log)
        made = HarnessRun(result.output, signal=signal_of(result))
        if made.signal:
            made.ending = f"was killed by signal {made.signal} ({signal.strsignal(made.signal)})"
        elif result.status:
            made.ending = f"failed with exit status {result.status}"
    except CommandError as error:
        made = HarnessRun(error.result.output, timed_out=True)
        made.ending = f"did not finish in {test.timeout:g} s"
    made.output = _HARNESS_FRAME.sub("", made.output.replace("\r\n", "\n"))
    for line in session.read("report").split("\n")[:-1]:
        _note(made, *ast.literal_eval(parse_literal(line)))
    if not made.finished:
        made.ending = made.ending or "left before the end"
    if made.tried:
        made.import_output = session.read("imports.log")
    if log and made.import_output:
        with log.open("a", encoding="utf-8") as file:
            file.write(made.import_output)
    return made


def _note(made: HarnessRun, event: str, value: Any) -> None:
    match event:
        case "started":
            made.version = value
        case "latencies":
            made.latencies = value
        case "importing":
            made.tried.append(value)
        case "failed":
            made.failures[value["module"]] = ImportFailure(**value)
        case "recovered":
            made.failures = {
                name: each for name, each in made.failures.items() if name not in value
            }
        case "finished":
            made.finished = True
