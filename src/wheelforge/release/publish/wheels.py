"""The wheels to publish: audited, described, and each given its channel."""

from __future__ import annotations

import graphlib
import re
import shlex
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace
from email.message import Message
from pathlib import Path
from typing import Literal

from packaging.utils import canonicalize_name, parse_wheel_filename
from packaging.version import Version

from wheelforge.audit import audit_wheels
from wheelforge.core.errors import InputError, WorkError
from wheelforge.core.events import Reporter
from wheelforge.core.hashing import hash_file
from wheelforge.execute.provenance import PROVENANCE_SUFFIX
from wheelforge.formats.wheel import WheelFile
from wheelforge.release.publish.provenance import Provenance, read_provenance

MAIN_CHANNEL = "main"


@dataclass(frozen=True)
class Wheel:
    path: Path
    project: str
    version: str
    channel: str
    sha256: str
    size: int
    metadata: bytes = field(repr=False)
    headers: Message = field(repr=False)
    provenance: Provenance

    @property
    def filename(self) -> str:
        return self.path.name

    def header(self, name: str) -> str:
        return " ".join(str(self.headers.get(name, "")).split())


@dataclass(frozen=True)
class Result:
    wheel: Wheel
    status: Literal["published", "unchanged", "pending"]
    index: str  # what an installer is pointed at; empty if that is not known


def channel_for(local_version: str | None) -> str:
    """A local version sorts above the plain one, so beside it a variant would replace it."""
    if local_version == MAIN_CHANNEL:
        return f"local.{local_version}"
    return local_version or MAIN_CHANNEL


def checked_channel(name: str) -> str:
    if not re.fullmatch(r"[a-z0-9][a-z0-9._-]{0,99}", name):
        raise InputError(
            f"'{name}' cannot be the name of a channel.",
            "Start with a lower-case letter or a digit, and add only those, '.', '_' and '-'.",
        )
    return name


def identity(filename: str) -> object:
    """Equal for names that an installer cannot tell apart, such as A-1.0 and a-1."""
    try:
        return parse_wheel_filename(filename)
    except ValueError:
        return filename


def conflict(wheels: Sequence[Wheel], where: str) -> WorkError:
    names = ", ".join(wheel.filename for wheel in wheels)
    return WorkError(
        f"{where} already has {names}, with other bytes.",
        "A published file is never replaced, since lock files and caches pin its hash. Give the "
        "new one a higher version or a build number, which installers prefer (`python -m wheel "
        "tags --build 2 WHEEL`), or publish it to another --channel. `wheelforge yank` withdraws "
        "the old one.",
    )


def load_wheels(
    paths: Sequence[Path],
    reporter: Reporter,
    *,
    channel: str | None = None,
    ignore: Collection[str] = (),
    termux: bool = False,
    require_test: bool = False,
) -> list[Wheel]:
    """Each once, dependencies first, so that an installer never meets one without the other."""
    chosen = None if channel is None else checked_channel(channel)
    files = _wheel_files(paths)
    _audit(files, ignore, termux, reporter)
    wheels = [_describe(file, chosen) for file in files]
    if require_test:
        _refuse_untested(wheels)
    unique: dict[object, Wheel] = {}
    for wheel in wheels:
        if fault := wheel.provenance.fault:
            reporter.warn(f"{wheel.filename}{PROVENANCE_SUFFIX} {fault}, so it is left out")
        if not wheel.provenance.complete:
            reporter.warn(f"{wheel.filename} lacks native code; its provenance record says which")
        if (twin := unique.setdefault(identity(wheel.filename), wheel)).sha256 != wheel.sha256:
            raise InputError(
                f"{twin.path} and {wheel.path} have the same name and different bytes.",
                "Publish one of them.",
            )
    return _dependencies_first(unique.values())


def _wheel_files(paths: Sequence[Path]) -> list[Path]:
    """`dist/*` also names provenance records and folders of symbols, which are passed over."""
    files = [
        file
        for path in paths
        for file in (sorted(path.glob("*.whl")) if path.is_dir() else [path])
        if not file.name.endswith(PROVENANCE_SUFFIX)
    ]
    if not files:
        raise InputError("There is no wheel to publish.", "Name wheels, or a folder of them.")
    for file in files:
        if file.is_file() and not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_.+!-]*", file.name):
            raise InputError(
                f"{file.name} has characters that do not belong in a wheel's name.",
                "Give it back its name: NAME-VERSION-PYTHON-ABI-PLATFORM.whl.",
            )
    return list(dict.fromkeys(files))


def _audit(files: list[Path], ignore: Collection[str], termux: bool, reporter: Reporter) -> None:
    reports = audit_wheels(files, ignore=ignore, termux=termux)
    if failed := [report for report in reports if not report.ok]:
        kind = InputError if any(report.refused for report in failed) else WorkError
        names = ", ".join(report.file.name for report in failed)
        findings = [
            replace(finding, path=f"{report.file.name}/{finding.path}".rstrip("/"))
            for report in failed
            for finding in report.errors[:10]
        ]
        raise kind(
            f"{names} failed the audit, so nothing was published.",
            "`wheelforge audit` lists every finding, and `wheelforge repair` mends some.",
            findings=findings,
        )
    for report in reports:
        if codes := sorted({f.code for f in report.findings if f.severity == "warning"}):
            reporter.warn(f"the audit of {report.file.name} warns of {', '.join(codes)}")


def _describe(path: Path, channel: str | None) -> Wheel:
    sha256 = hash_file(path)
    with WheelFile(path) as opened:
        if opened.metadata is None:
            raise InputError(f"{path.name} has no METADATA.", "Build it again.")
        version = Version(opened.version)
        return Wheel(
            path=path,
            project=opened.name,
            version=str(version),
            channel=channel or channel_for(version.local),
            sha256=sha256,
            size=opened.size,
            metadata=opened.read(f"{opened.dist_info}/METADATA"),
            headers=opened.metadata,
            provenance=read_provenance(path, sha256),
        )


def _refuse_untested(wheels: Sequence[Wheel]) -> None:
    objections = {wheel.path: wheel.provenance.objection(wheel.filename) for wheel in wheels}
    if untested := [str(path) for path, objection in objections.items() if objection]:
        raise WorkError(
            "A passed test is required of every wheel, so nothing was published.",
            f"This runs them and records the result: wheelforge test {shlex.join(untested)}",
            findings=list(filter(None, objections.values())),
        )


def _dependencies_first(wheels: Iterable[Wheel]) -> list[Wheel]:
    wheels = list(wheels)
    sorter: graphlib.TopologicalSorter[str] = graphlib.TopologicalSorter()
    for wheel in wheels:
        required = (
            re.match(r"[\w.-]*", line) for line in wheel.headers.get_all("Requires-Dist", [])
        )
        names = {canonicalize_name(match[0]) for match in required if match}
        sorter.add(wheel.project, *sorted(names - {wheel.project}))
    try:
        place = {project: number for number, project in enumerate(sorter.static_order())}
    except graphlib.CycleError:
        return wheels
    return sorted(wheels, key=lambda wheel: place[wheel.project])
