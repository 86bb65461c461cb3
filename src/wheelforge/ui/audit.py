"""Audit reports and rules, as text and as GitHub annotations."""

from __future__ import annotations

import os
import textwrap
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace

import click

from wheelforge.audit import Report
from wheelforge.audit.rules import Rule
from wheelforge.core.findings import Finding
from wheelforge.core.sizes import counted
from wheelforge.ui.console import printable, results

_SHOWN = {"error": 20, "warning": 3, "note": 3}  # of each code, unless all are asked for
_COMMANDS = {"error": "error", "warning": "warning", "note": "notice"}


def show_reports(reports: Sequence[Report], *, everything: bool = False) -> None:
    for report in reports:
        _show_verdict(report)
        if report.findings:
            _show_findings(report, everything=everything)
    if len(reports) > 1:
        click.echo(f"{sum(report.ok for report in reports)} of {len(reports)} passed.")


def _show_verdict(report: Report) -> None:
    verdict = "ok" if report.ok else "refused" if report.refused else "failed"
    styled = click.style(verdict, fg="green" if report.ok else "red", bold=True)
    name = click.style(printable(str(report.file)), bold=True)
    click.echo(
        f"{styled} {name}{_summary(report)}", color=False if os.environ.get("NO_COLOR") else None
    )


def _show_findings(report: Report, *, everything: bool) -> None:
    # Loading rich takes a twentieth of a clean audit's time.
    from wheelforge.ui.messages import show_finding

    console = results()
    groups: dict[tuple[str, str], list[Finding]] = {}
    for finding in report.findings:
        groups.setdefault((finding.severity, finding.code), []).append(finding)
    for (severity, code), findings in groups.items():
        shown = findings if everything else findings[: _SHOWN[severity]]
        for finding, following in zip(shown, [*shown[1:], None], strict=True):
            repeated = following is not None and following.remedy == finding.remedy
            package = "" if report.kind == "wheel" else finding.package
            remedy = "" if repeated else finding.remedy
            show_finding(console, replace(finding, remedy=remedy, package=package))
        if hidden := len(findings) - len(shown):
            console.print(f"  ... and {hidden} more [{code}]; --all lists them", style="dim")


def _summary(report: Report) -> str:
    counts = Counter(finding.severity for finding in report.findings)
    parts = [counted(number, severity) for severity, number in counts.items()]
    if report.ignored:
        parts.append(f"{report.ignored} ignored")
    if report.binaries:
        parts.append(counted(report.binaries, "ELF file"))
    if report.min_sdk:
        parts.append(f"minSdk {report.min_sdk}")
    if report.lowest_api:
        parts.append(f"needs API {report.lowest_api}")
    if report.lowest_glibc:
        parts.append(f"needs glibc {report.lowest_glibc}")
    return f": {', '.join(parts)}" if parts else ""


def annotate(report: Report) -> list[str]:
    """One workflow command for each finding. Nothing from a wheel can end one or start another."""
    lines = []
    for finding in report.findings:
        origin = f" (from {finding.package})" if finding.package and report.kind != "wheel" else ""
        where = f"{finding.location}{origin}: " if finding.path else ""
        parts = [
            where + finding.message,
            finding.symptom and f"On the device: {finding.symptom}",
            finding.remedy,
        ]
        body = "%0A".join(_escape(part) for part in parts if part)
        title = _escape(f"{finding.code} in {report.file.name}")
        title = title.replace(":", "%3A").replace(",", "%2C")
        lines.append(f"::{_COMMANDS[finding.severity]} title={title}::{body}")
    return lines


def _escape(text: str) -> str:
    return printable(text).replace("%", "%25")


def show_rule(rule: Rule) -> None:
    from rich.text import Text

    console = results()
    console.print(Text.assemble((rule.code, "bold"), f" ({rule.severity}): {rule.title}."))
    in_app = [f"In an app: {rule.app_remedy}"] if rule.app_remedy else []
    for paragraph in (rule.why, f"Remedy: {rule.remedy}", *in_app):
        console.print("\n" + textwrap.fill(paragraph, 80, break_on_hyphens=False))


def show_codes(rules: Iterable[Rule]) -> None:
    from rich.text import Text

    console = results()
    for rule in rules:
        title = textwrap.fill(rule.title, 48).replace("\n", "\n" + " " * 32)
        console.print(Text.assemble((f"{rule.code:24}", "bold"), f"{rule.severity:8}{title}"))
