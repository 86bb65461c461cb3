"""Runs a staged test, as many times as it takes to know whether a module is at fault."""

from __future__ import annotations

import signal
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from wheelforge.runners.case import SmokeTest, Verdict
from wheelforge.runners.causes import Cause, explain
from wheelforge.runners.failures import A_PROGRAM, FailureClassifier, ImportFailure
from wheelforge.runners.harness_run import HarnessRun, run_harness
from wheelforge.runners.modules import Module, ModuleList, is_within
from wheelforge.runners.roots import NoRunnerError
from wheelforge.runners.session import Session

_LINES_SHOWN, _NAMES_SHOWN = 30, 3


class SmokeRun:
    def __init__(
        self,
        test: SmokeTest,
        listed: ModuleList,
        session: Session,
        folder: Path,
        log: Path | None,
        *,
        emulated: bool,
    ) -> None:
        self._test, self._listed, self._session = test, listed, session
        self._folder, self._log, self._emulated = folder, log, emulated
        self._classifier = FailureClassifier(test, listed, folder / "site", emulated=emulated)
        self._modules = {module.name: module for module in listed.modules}
        self._working: set[str] = set()
        self._tried: set[str] = set()
        self._excused: dict[str, str] = {}

    def verdict(self) -> Verdict:
        """Raises `NoRunnerError` if the fault lies with the emulated system."""
        first = run_harness(
            self._test, self._listed.modules, self._session, self._folder, self._log
        )
        if first.ending and not first.tried:
            return self._script_failed(first)
        made = first
        while True:
            if failed := self._judge_ending(made) or self._judge_failures(made):
                return failed
            if not (untried := self._untried()):
                break
            made = self._import(untried)
        return Verdict(
            "passed",
            self._session.runner,
            output=first.output,
            latencies=first.latencies,
            imported=len(self._working),
            skipped={**self._listed.skipped, **self._excused},
            warnings=self._warnings(),
        )

    def _import(self, modules: Sequence[Module]) -> HarnessRun:
        imports_only = replace(self._test, script=None, pytest=None)
        return run_harness(imports_only, modules, self._session, self._folder, self._log)

    def _untried(self) -> list[Module]:
        """Those that came after a crash, or whose package failed through no fault of its own."""
        return [
            each
            for each in self._listed.modules
            if each.name not in self._tried
            and (each.is_extension or not any(is_within(each.name, n) for n in self._excused))
        ]

    def _judge_ending(self, made: HarnessRun) -> Verdict | None:
        """A module that ended the process is at fault if it does so on its own too."""
        self._tried.update(made.tried)
        self._working |= set(made.tried) - set(made.failures)
        if not (name := made.fatal_import):
            return self._crashed("Python", made) if made.ending else None
        module = self._modules[name]
        alone = made if made.tried == [name] and not self._test.script else self._import([module])
        is_needed = module.is_extension or module.is_main
        if alone.ending and (alone.signal or alone.timed_out or is_needed):
            return self._crashed(f"Importing {name.lstrip('.')}, Python", alone)
        if alone.ending or alone.failures:
            self._working.remove(name)
        if alone.ending:
            self._excused[name] = A_PROGRAM
        made.failures |= alone.failures
        return None

    def _judge_failures(self, made: HarnessRun) -> Verdict | None:
        """A module may fail only because of what was imported before it, so it is tried alone."""
        for name, failure in made.failures.items():
            module = self._modules[name]
            excuse = self._classifier.excuse(module, failure, self._working)
            if not excuse and (self._test.script or module != self._listed.modules[0]):
                alone = self._import([module])
                if not (alone.ending or alone.failures):
                    self._working.add(name)
                    continue
                failure = alone.failures.get(name, failure)
                excuse = self._classifier.excuse(module, failure, self._working)
            if not excuse:
                return self._import_failed(module, failure)
            self._excused[name] = excuse
        return None

    def _import_failed(self, module: Module, failure: ImportFailure) -> Verdict:
        cause, name = self._classifier.cause(failure), module.name.lstrip(".")
        detail = self._classifier.traceback(failure)
        _raise_if_not_run(cause, detail)
        dropped = f"{module.file.parent}/" if module.file.stem == "__init__" else module.file
        if self._test.trees and module.is_main:
            way_out = f"If the app never imports it, pass --omit {module.distribution}."
        elif self._test.trees:
            way_out = f"If the app never imports it, pass --drop {dropped}."
        else:
            way_out = (
                f"If {name} works only inside an app, or is never used, name it in the recipe's "
                f"test.exempt, or run `wheelforge test --exempt {name}`."
            )
        remedy = f"{cause.remedy} {way_out}".strip()
        reason = f"{name} cannot be imported: {cause.text}."
        return Verdict("failed", self._session.runner, reason, remedy, detail)

    def _script_failed(self, made: HarnessRun) -> Verdict:
        detail = _tail(made.output)
        if not made.version and not made.timed_out and not self._test.runtime:
            raise NoRunnerError(
                f"the target's Python does not start ({self._session.runner})",
                "Check --target-python, --cpu and --android-root. `wheelforge doctor` tries them.",
                detail=detail,
            )
        if made.signal or made.timed_out or self._test.pytest is not None:
            return self._crashed("Python", made)
        # Only the exception that ended the script counts, not one that it printed on the way.
        last = made.output.rpartition("Traceback (most recent call last):")[2]
        if not (cause := explain(last, self._test, emulated=self._emulated)):
            return self._crashed("Python", made)
        _raise_if_not_run(cause, detail)
        reason = f"Python {made.ending}: {cause.text}."
        return Verdict("failed", self._session.runner, reason, cause.remedy, detail)

    def _crashed(self, subject: str, made: HarnessRun) -> Verdict:
        remedy = ""
        if made.signal == signal.SIGILL:
            remedy = (
                "The code may use an instruction that this CPU lacks. Build it without -march "
                "or -mcpu; or, if it is meant for newer CPUs, run `wheelforge test --cpu MODEL`."
            )
        elif made.timed_out:
            remedy = (
                "Allow more time with the recipe's test.timeout, or `wheelforge test --timeout`."
            )
        detail = _tail(made.output + made.import_output)
        return Verdict("failed", self._session.runner, f"{subject} {made.ending}.", remedy, detail)

    def _warnings(self) -> list[str]:
        by_excuse = defaultdict(list)
        for name, excuse in self._excused.items():
            by_excuse[excuse].append(name)
        exempt = [name for name in self._test.exempt if name in self._listed.skipped]
        return [
            *(f"{name} is exempt from the test: {self._test.exempt[name]}" for name in exempt),
            *(f"{_some(names)} cannot be imported, {why}" for why, names in by_excuse.items()),
        ]


def _raise_if_not_run(cause: Cause, detail: str) -> None:
    if cause.blames_runner:
        raise NoRunnerError(cause.text, cause.remedy, detail=detail)


def _some(names: Sequence[str]) -> str:
    more = f" and {len(names) - _NAMES_SHOWN} more" if len(names) > _NAMES_SHOWN else ""
    return ", ".join(names[:_NAMES_SHOWN]) + more


def _tail(output: str) -> str:
    return "\n".join(output.splitlines()[-_LINES_SHOWN:])
