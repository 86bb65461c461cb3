"""The summary of a bundle."""

from __future__ import annotations

from wheelforge.core.sizes import format_size
from wheelforge.release.bundle.layout import REPORT
from wheelforge.release.bundle.result import Bundle, ShrinkReport
from wheelforge.ui.builds import show_latencies
from wheelforge.ui.console import diagnostics, printable
from wheelforge.ui.tables import print_line, print_table

_RISKS_SHOWN = 8


def show_bundle(bundle: Bundle) -> None:
    rows = [
        [
            f"{each.name} {each.version}",
            each.shown_origin,
            *map(format_size, (each.zipped, each.unzipped)),
        ]
        for each in bundle.packages
    ]
    totals = map(format_size, (bundle.zipped, bundle.unzipped))
    rows.append([f"all, for {bundle.target.label}", "", *totals])
    print_table(("package", "origin", "zipped", "unzipped"), rows)
    if bundle.shrunk:
        _show_shrinking(bundle.shrunk)
    if bundle.compiled:
        print_line("Bytecode stands in place of the sources; --keep 'PATTERN.py' ships both.")
    verdict = bundle.verdict
    print_line(f"test {verdict.status}" + (f" ({verdict.runner})" if verdict.runner else ""))
    for line in () if verdict.latencies else verdict.output.splitlines():
        print_line(f"  | {line}")
    show_latencies(verdict)
    for path in bundle.paths.values():
        print_line(str(path))


def _show_shrinking(shrunk: ShrinkReport) -> None:
    print_line(
        f"The script loads {format_size(shrunk.loaded_unzipped)} of this. --shrink removed "
        f"{len(shrunk.removed)} files, {format_size(shrunk.removed_unzipped)}."
    )
    if risks := shrunk.risks:
        rest = f"; {REPORT} lists all {len(risks)}" if len(risks) > _RISKS_SHOWN else ""
        print_line(f"Risks (removed, though the app might want them{rest}):")
        for risk in risks[:_RISKS_SHOWN]:
            print_line(f"{format_size(risk.size):>10}  {risk.option}")
            print_line(f"{'':14}{risk.reason}")


def warn_if_untested(bundle: Bundle) -> None:
    if (verdict := bundle.verdict).status == "not run":
        text = f"warning: the bundle for {bundle.target.label} was not run: {verdict.reason}."
        diagnostics().print(printable(f"{text} {verdict.remedy}".strip()), style="yellow")
