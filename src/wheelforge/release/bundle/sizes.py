"""What takes the room in a bundle, and what could go."""

from __future__ import annotations

import zipfile
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from wheelforge.core.errors import WorkError
from wheelforge.core.sizes import format_size
from wheelforge.plan.packages import ResolvedPackage

_HEADERS = 76  # of a zip member, less its name, which stands twice
_NAMED = 5


@dataclass(frozen=True)
class FileSize:
    path: str
    zipped: int
    unzipped: int


@dataclass(frozen=True)
class PackageSize:
    name: str
    version: str
    origin: str
    needed_by: Sequence[str]
    features: Sequence[str]  # flags that are on
    files: Sequence[FileSize]  # largest first

    @property
    def zipped(self) -> int:
        return sum(file.zipped for file in self.files)

    @property
    def unzipped(self) -> int:
        return sum(file.unzipped for file in self.files)

    def as_json(self) -> dict[str, Any]:
        return {
            "name": self.name,
            "version": self.version,
            "origin": self.origin,
            "needed_by": list(self.needed_by),
            "zipped": self.zipped,
            "unzipped": self.unzipped,
            "files": len(self.files),
        }


def measure(archive: Path, owners: Mapping[str, str]) -> dict[str, list[FileSize]]:
    """Each package's files, largest first, with their share of the zip's own headers."""
    files: dict[str, list[FileSize]] = {package: [] for package in owners.values()}
    with zipfile.ZipFile(archive) as opened:
        for member in opened.infolist():
            zipped = member.compress_size + _HEADERS + 2 * len(member.filename.encode())
            files[owners[member.filename]].append(
                FileSize(member.filename, zipped, member.file_size)
            )
    return {name: sorted(each, key=lambda file: -file.zipped) for name, each in files.items()}


def over_budget(
    label: str,
    size: int,
    budget: int,
    packages: Sequence[PackageSize],
    tree: Sequence[ResolvedPackage],
) -> WorkError:
    return WorkError(
        f"The bundle for {label} is {format_size(size)} zipped, "
        f"{format_size(size - budget)} over its budget of {format_size(budget)}.",
        "Cut one of these, and check with --script that the app still works.",
        detail="\n".join(_cuts(packages, tree)),
    )


def _cuts(packages: Sequence[PackageSize], tree: Sequence[ResolvedPackage]) -> Iterator[str]:
    sizes = {package.name: package.zipped for package in packages}
    indirect = [each.name for each in tree if set(each.needed_by) <= sizes.keys()]
    kept = {name: _reachable(tree, indirect, without=name) for name in indirect}
    savings = {name: sum(sizes[n] for n in sizes.keys() - kept[name]) for name in indirect}
    for package in packages[:_NAMED]:
        yield f"{format_size(package.zipped):>9}  {package.name}"
        if package.features:
            yield f"{'':11}  its features: --without {','.join(package.features)}"
        if package.name in savings:
            saved = format_size(savings[package.name])
            yield f"{'':11}  if the app never imports it: --omit {package.name} saves {saved}"
    files = sorted((file for each in packages for file in each.files), key=lambda f: -f.zipped)
    yield "The largest files (--drop PATTERN):"
    yield from (f"{format_size(file.zipped):>9}  {file.path}" for file in files[:_NAMED])


def _reachable(tree: Sequence[ResolvedPackage], indirect: Sequence[str], without: str) -> set[str]:
    requires = {package.name: package.requires for package in tree}
    found, waiting = set[str](), [name for name in requires if name not in indirect]
    while waiting:
        if (name := waiting.pop()) not in found and name != without:
            found.add(name)
            waiting += requires[name]
    return found
