"""Errors and findings, as text."""

from __future__ import annotations

import textwrap

from rich.console import Console
from rich.text import Text

from wheelforge.core.errors import WheelforgeError
from wheelforge.core.findings import Finding
from wheelforge.ui.console import diagnostics, printable

_STYLES = {"error": "bold red", "warning": "bold yellow", "note": "bold cyan"}


def show_finding(console: Console, finding: Finding) -> None:
    origin = f" (from {finding.package})" if finding.package else ""
    location = f"{printable(finding.location + origin)}: " if finding.path else ""
    console.print(
        Text.assemble(
            (f"  {finding.severity} ", _STYLES[finding.severity]),
            (f"[{finding.code}] ", "dim"),
            (location, "bold"),
            printable(finding.message),
        )
    )
    for label, text in (("on the device", finding.symptom), ("remedy", finding.remedy)):
        if text:
            console.print(Text.assemble((f"      {label}: ", "dim"), printable(text)))


def show_error(error: WheelforgeError) -> None:
    console = diagnostics()
    console.print(Text.assemble(("error: ", _STYLES["error"]), printable(error.message)))
    if error.detail:
        console.print(textwrap.indent(printable(error.detail, multiline=True), "  | "))
    for finding in error.findings:
        show_finding(console, finding)
    if error.remedy:
        remedy = printable(error.remedy, multiline=True).replace("\n", "\n        ")
        console.print(Text.assemble(("remedy: ", "bold green"), remedy))
