"""The summaries of `model prepare` and `model check`."""

from __future__ import annotations

from wheelforge.core.sizes import format_size
from wheelforge.release.model.prepare import PreparedModel
from wheelforge.release.model.result import ModelCheck, ProviderResult
from wheelforge.ui.tables import print_line, print_table


def show_prepared(prepared: PreparedModel, *, calibrated: bool) -> None:
    share = prepared.size / prepared.original_size
    print_line(f"{format_size(prepared.size)}, {share:.0%} of the original, by {prepared.runtime}")
    if prepared.difference is not None:
        differs = f"its answer differs from the original's by {prepared.difference:.1e}."
        print_line(
            f"On one input, {differs}"
            if calibrated
            else f"On one made-up input, {differs} Real inputs may differ far less, or more."
        )
    for file in prepared.files:
        print_line(str(file))


def show_check(check: ModelCheck) -> None:
    print_line(f"{check.model.name} in {check.wheel} ({check.runner})")
    for each in check.inputs:
        origin = "made up" if each["made"] else "given"
        print_line(f"input {each['name']}: {each['dtype']}{each['shape']}, {origin}")
    latency = "latency (qemu)" if check.emulated else "latency"
    headers = ("provider", "result", "share", "difference", latency, "fell back")
    print_table(headers, map(_row, check.providers))
    for provider in check.providers:
        if provider.status == "not run":
            print_line(f"{provider.name} was not run: {provider.reason}")
    print_line(
        f"Differences are from {check.reference} on the build machine. "
        f"The tolerance is {check.tolerance:g}."
    )
    if check.emulated:
        print_line("Times under qemu say nothing of a device.")


def _row(result: ProviderResult) -> list[str]:
    if result.latency is None:
        return [result.name, result.status, "", "", "", ""]
    return [
        result.name,
        result.status,
        f"{result.share:.0%} of {result.nodes}",
        "incomparable" if result.difference is None else f"{result.difference:.1e}",
        f"{result.latency * 1000:.2f} ms",
        ", ".join(f"{name} ({count})" for name, count in result.fell_back.items()),
    ]
