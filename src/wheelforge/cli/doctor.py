from __future__ import annotations

import click

from wheelforge.cli.options import (
    abi_option,
    android_options,
    catalog_option,
    gathered,
    json_option,
)
from wheelforge.core.errors import PrerequisiteError
from wheelforge.core.findings import errors_in
from wheelforge.request.options import Options
from wheelforge.store.store import Store
from wheelforge.tools.doctor import examine
from wheelforge.ui.console import print_json, results
from wheelforge.ui.messages import show_finding


@click.command("doctor")
@gathered(abi_option, catalog_option, *android_options)
@json_option
def command(options: Options, as_json: bool) -> int:
    """Check this machine for what builds need."""
    with Store() as store:
        findings = examine(options, store)
    errors = errors_in(findings)
    if as_json:
        print_json({"ok": not errors, "findings": [finding.as_json() for finding in findings]})
    else:
        for finding in findings:
            show_finding(results(), finding)
    return PrerequisiteError.exit_status if errors else 0
