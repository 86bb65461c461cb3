"""Tells the user what the compiler wrapper took off the compiler's command lines."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

from wheelforge.buildenv.workspace import Workspace
from wheelforge.core.findings import Finding


def dropped_options(workspace: Workspace) -> Iterator[Finding]:
    if options := _listed(workspace.leaks):
        yield Finding(
            "build-machine-path",
            "warning",
            "",
            f"Folders of the build machine were kept from the compiler: {options}",
            "If the build needs what is in them, give it a library recipe through needs.libs.",
        )
    if options := _listed(workspace.native_options):
        yield Finding(
            "build-machine-cpu",
            "warning",
            "",
            f"Options that mean the build machine's CPU were dropped: {options}",
            "The code is compiled for every CPU of its ABI instead.",
        )


def _listed(file: Path) -> str:
    lines = file.read_text(encoding="utf-8", errors="replace").splitlines() if file.exists() else []
    return " ".join(sorted(set(lines)))
