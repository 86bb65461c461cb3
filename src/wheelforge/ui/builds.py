"""The summary at the end of a build or a test."""

from __future__ import annotations

import shlex
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from wheelforge.core.sizes import format_size
from wheelforge.execute.pipeline import Outcome
from wheelforge.runners.smoke import Verdict
from wheelforge.ui.console import diagnostics, printable
from wheelforge.ui.plans import repair_remarks
from wheelforge.ui.progress import format_duration
from wheelforge.ui.tables import print_line, print_table

_PARTS_SHOWN = 12


def show_outcomes(outcomes: Sequence[Outcome]) -> None:
    print_table(("package", "target", "result", "CPU", "size", "test"), map(_row, outcomes))
    for line in repair_remarks(each.spec for each in outcomes if each.wheel):
        print_line(line)
    for runner in dict.fromkeys(each.verdict and each.verdict.runner for each in outcomes):
        if runner:
            print_line(f"Run with {runner}.")
    for outcome in outcomes:
        if outcome.wheel:
            print_line(str(outcome.wheel))


def warn_of_incomplete(outcomes: Sequence[Outcome]) -> None:
    for outcome in (each for each in outcomes if each.shortfall):
        from wheelforge.ui.messages import show_finding

        console, label = diagnostics(), printable(outcome.spec.label)
        if outcome.missing:
            console.print(f"warning: {label} is incomplete: it lacks native code.", style="yellow")
        else:
            console.print(f"note: {label} has less native code than its published wheels.")
        alike = defaultdict(list)
        for finding in outcome.shortfall:
            alike[replace(finding, path="")].append(finding.path)
        for finding, parts in alike.items():
            more = f" and {len(parts) - _PARTS_SHOWN} more" if parts[_PARTS_SHOWN:] else ""
            show_finding(console, replace(finding, path=", ".join(parts[:_PARTS_SHOWN]) + more))


def warn_of_untested(outcomes: Sequence[Outcome]) -> None:
    for outcome in outcomes:
        if outcome.wheel and (verdict := outcome.verdict) and verdict.status == "not run":
            lines = (
                f"warning: {outcome.wheel.name} was not run: {verdict.reason}.",
                f"  To run it: wheelforge test {shlex.quote(str(outcome.wheel))}",
                *([f"  {verdict.remedy}"] if verdict.remedy else []),
            )
            diagnostics().print("\n".join(map(printable, lines)), style="yellow")


def show_verdict(wheel: Path, verdict: Verdict, *, with_output: bool) -> None:
    if with_output and verdict.status == "passed":
        for line in verdict.output.splitlines():
            print_line(line)
    runner = f" ({verdict.runner})" if verdict.runner else ""
    print_line(f"{wheel.name}: {verdict.status}{runner}")
    for warning in verdict.warnings:
        diagnostics().print(printable(f"warning: {warning}"), style="yellow")
    show_latencies(verdict)


def show_latencies(verdict: Verdict) -> None:
    if verdict.latencies:
        times = ("first", "median", "spread")
        print_table(
            ("case", "first call", "median", "interquartile range", "runs"),
            (
                [each["name"], *(f"{each[key] * 1e3:.3f} ms" for key in times), str(each["runs"])]
                for each in verdict.latencies
            ),
        )


def _row(outcome: Outcome) -> list[str]:
    spec, verdict = outcome.spec, outcome.verdict
    result = "repaired" if spec.repaired_wheel and outcome.status == "built" else outcome.status
    return [
        f"{spec.name} {spec.full_version}",
        spec.target_label,
        "incomplete" if outcome.missing else result,
        format_duration(outcome.cpu_seconds or 0) if outcome.status == "built" else "",
        format_size(outcome.wheel.stat().st_size) if outcome.wheel else "",
        verdict.status if verdict else "",
    ]
