"""The summary of a bundle."""

from __future__ import annotations

from wheelforge.core.sizes import format_size
from wheelforge.release.bundle.result import ARCHIVE, REPORT, SITE, Bundle
from wheelforge.ui.console import diagnostics, printable
from wheelforge.ui.tables import print_line, print_table


def show_bundle(bundle: Bundle) -> None:
    rows = [
        [
            f"{each.name} {each.version}",
            each.origin,
            *map(format_size, (each.zipped, each.unzipped)),
        ]
        for each in bundle.packages
    ]
    unzipped = sum(each.unzipped for each in bundle.packages)
    rows.append(
        [f"all, for {bundle.target.label}", "", *map(format_size, (bundle.zipped, unzipped))]
    )
    print_table(("package", "origin", "zipped", "unzipped"), rows)
    verdict = bundle.verdict
    print_line(f"test {verdict.status}" + (f" ({verdict.runner})" if verdict.runner else ""))
    for line in verdict.output.splitlines():
        print_line(f"  | {line}")
    for name in (SITE, ARCHIVE, REPORT):
        print_line(str(bundle.folder / name))


def warn_if_untested(bundle: Bundle) -> None:
    if (verdict := bundle.verdict).status == "not run":
        text = f"warning: the bundle for {bundle.target.label} was not run: {verdict.reason}."
        diagnostics().print(printable(f"{text} {verdict.remedy}".strip()), style="yellow")
