"""What trimming and repairing did to a wheel, as text."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, TypeVar

from rich.console import Console
from rich.text import Text

from wheelforge.core.errors import WheelforgeError
from wheelforge.core.sizes import counted, format_size
from wheelforge.finish.repair import Repaired
from wheelforge.finish.trim_wheel import Trimmed
from wheelforge.ui.console import print_json, printable, results
from wheelforge.ui.messages import show_error, show_finding

_LARGEST_SHOWN = 5
_LINES_SHOWN = 20

_Result = TypeVar("_Result", Trimmed, Repaired)


def report_each(
    wheels: Sequence[Path],
    work: Callable[[Path], _Result],
    show: Callable[[_Result], None],
    as_json: bool,
) -> int:
    """Work through the wheels, past any that fails, and return the gravest exit status."""
    entries, status = [], 0
    for wheel in dict.fromkeys(wheels):
        try:
            result = work(wheel)
        except WheelforgeError as error:
            show_error(error)
            status = max(status, error.exit_status)
            entries.append({"file": str(wheel), "ok": False, **_failure_as_json(error)})
        else:
            entries.append({"file": str(wheel), "ok": True, **result.as_json()})
            if not as_json:
                show(result)
    if as_json:
        print_json({"schema": 1, "wheels": entries})
    return status


def _failure_as_json(error: WheelforgeError) -> dict[str, Any]:
    return {
        "output": None,
        "error": {"message": error.message, "remedy": error.remedy, "detail": error.detail},
        "findings": [finding.as_json() for finding in error.findings],
    }


def show_trimmed(trimmed: Trimmed) -> None:
    console, report = results(), trimmed.report
    console.print(Text(printable(str(trimmed.output)), "bold"))
    console.print(f"  unzipped {_change(report.before, report.after)}")
    console.print(f"  zipped   {_change(trimmed.zipped_before, trimmed.zipped_after)}")
    files = Counter(report.removed.values()) + Counter(symbols=len(report.stripped))
    console.print("  saved" if files else f"  The {report.profile} profile found nothing to drop.")
    for kind, size in report.saved.items():
        console.print(f"    {format_size(size):>9}  {kind} ({counted(files[kind], 'file')})")
    console.print("  largest files left")
    for name, size in report.largest[:_LARGEST_SHOWN]:
        console.print(f"    {format_size(size):>9}  {printable(name)}")
    if report.in_use:
        kept = counted(len(report.in_use), "file")
        console.print(f"  Kept {kept} that the code uses; --json lists them.")
    for finding in report.findings[:_LINES_SHOWN]:
        show_finding(console, finding)
    _show_rest(console, len(report.findings))
    if trimmed.old_errors:
        codes = ", ".join(sorted({finding.code for finding in trimmed.old_errors}))
        console.print(
            f"  It fails the audit, as it did before ({codes}). See `wheelforge audit`.",
            style="yellow",
        )


def show_repaired(repaired: Repaired) -> None:
    console = results()
    console.print(Text(printable(str(repaired.output)), "bold"))
    for change in repaired.changes[:_LINES_SHOWN] or ["It needed no repair, and was copied."]:
        console.print(f"  {printable(change)}")
    _show_rest(console, len(repaired.changes))
    warnings = [finding for finding in repaired.findings if finding.severity == "warning"]
    for finding in warnings[:_LINES_SHOWN]:
        show_finding(console, finding)
    _show_rest(console, len(warnings))


def _show_rest(console: Console, count: int) -> None:
    if count > _LINES_SHOWN:
        console.print(f"  ... and {count - _LINES_SHOWN} more; --json lists them.", style="dim")


def _change(before: int, after: int) -> str:
    return f"{format_size(before)} -> {format_size(after)} ({after / max(before, 1) - 1:+.1%})"
