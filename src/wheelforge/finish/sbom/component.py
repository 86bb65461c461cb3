"""One piece of software, as an SBOM and a file of notices describe it."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Component:
    name: str
    version: str
    licenses: tuple[str, ...] = ()  # each an SPDX expression, or a licence's name
    origin: str = ""  # a package URL, or the address of its source
    sha256: str = ""
    license_files: tuple[Path, ...] = ()
    notice: str = ""  # terms or credit that stand in no file
    sonames: tuple[str, ...] = ()  # if it has any, it counts only where one was vendored
    files: tuple[str, ...] = ()  # the vendored copies of its libraries
    is_crate: bool = False
    parts: tuple[Component, ...] = ()  # what was linked into it

    def supplies(self, soname: str) -> bool:
        return any(soname == own or soname.startswith(f"{own}.") for own in self.sonames)
