"""Mends what can be mended in anyone's wheel without linking it again."""

from __future__ import annotations

import fnmatch
import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from wheelforge.audit import Report, audit_wheel
from wheelforge.audit.platforms import ANDROID_ABIS, Platform, parse_platform, promised
from wheelforge.buildenv.ndk import Ndk
from wheelforge.core.errors import InputError, PrerequisiteError, WheelforgeError, WorkError
from wheelforge.core.findings import Finding
from wheelforge.core.targets import ABIS, DEFAULT_API, LOWEST_API, Abi
from wheelforge.finish.binaries import LinkedElf, binaries_under
from wheelforge.finish.outputs import Outputs
from wheelforge.finish.unpacked import Unpacked, unpack
from wheelforge.finish.vendor import patchelf
from wheelforge.finish.vendor.linking import Linker, MissingLibrariesError
from wheelforge.finish.vendor.platforms import RUNPATH_API
from wheelforge.finish.vendor.tags import python_tags
from wheelforge.formats.wheel import BadWheelError

# Short of an error, these are what make a wheel worth rewriting.
_BLEMISHES = {"build-path", "termux-path", "library-preloaded", "plain-linux-tag"}
_NDK_RUNTIMES = {"libc++_shared.so", "libomp.so"}
_CHANGES_SHOWN = 10
_X86 = Abi("x86", "android", "i686", "i686-linux-android", "x86", 32)


@dataclass(frozen=True)
class RepairJob:
    library_dirs: Sequence[Path] = ()
    exclude: Sequence[str] = ()  # SONAMEs, with wildcards, that something else supplies
    ignore: Sequence[str] = ()  # audit codes
    find_ndk: Callable[[], Ndk | None] = lambda: None


@dataclass(frozen=True)
class Repaired:
    output: Path
    changes: tuple[str, ...]
    findings: tuple[Finding, ...]  # what the audit still has to say

    def as_json(self) -> dict[str, Any]:
        return {
            "output": str(self.output),
            "changes": list(self.changes),
            "findings": [finding.as_json() for finding in self.findings],
        }


def repair_wheel(path: Path, outputs: Outputs, job: RepairJob) -> Repaired:
    """Write a wheel that passes the audit, or raise and write nothing."""
    with unpack(path) as wheel:
        before = _audit(path, job)
        if before.ok and not before.codes & _BLEMISHES:
            return Repaired(outputs.add(path), (), before.findings)
        original = wheel.name
        try:
            changes = _mend(wheel, before, job)
        except (FileExistsError, NotADirectoryError, IsADirectoryError) as error:
            message = f"{path.name} has a member in the way of {Path(error.filename).name}."
            raise BadWheelError("duplicate", message) from error
        sealed, after = _seal_at_true_level(wheel, job)
        if not after.ok:
            raise _incurable(path, after, changes)
        if wheel.name != original:
            changes.append(f"Renamed it from {original}.")
        changes = changes or ["Rewrote WHEEL and RECORD."]
        return Repaired(
            outputs.add(sealed), tuple(changes), (*wheel.record_warnings(), *after.findings)
        )


def _incurable(path: Path, report: Report, changes: list[str]) -> WorkError:
    codes = sorted({error.code for error in report.errors})
    remedy = (
        "Build it again as each remedy says. To have the other repairs meanwhile, pass "
        f"--ignore {','.join(codes)}."
    )
    if "undefined-symbol" in codes:
        remedy += "\nIf a vendored library is too old, give a newer with --lib-dir or --ndk."
    return WorkError(
        f"{path.name} has faults that repair cannot cure, so nothing was written.",
        remedy,
        detail="\n".join(["Tried:", *changes[-_CHANGES_SHOWN:]]) if changes else "",
        findings=report.errors,
    )


def _audit(path: Path, job: RepairJob) -> Report:
    report = audit_wheel(path, ignore=job.ignore)
    if report.refused:
        raise InputError(report.findings[0].message, report.findings[0].remedy)

    def is_excused(finding: Finding) -> bool:
        words = [word.rstrip(".") for word in re.findall(r"[\w+.-]+\.so[\w.]*", finding.message)]
        named = any(fnmatch.filter(words[:1], pattern) for pattern in job.exclude)
        return named and finding.code in ("missing-library", "private-library")

    return replace(report, findings=tuple(it for it in report.findings if not is_excused(it)))


def _mend(wheel: Unpacked, audit: Report, job: RepairJob) -> list[str]:
    name = wheel.name
    wheel.merge_library_folders()
    binaries = binaries_under(wheel.root) if audit.binaries else {}
    platform = _true_platform(audit, binaries)
    if platform is None:
        wheel.retag(name.python, name.abi, name.platform)
        return []
    ndk = job.find_ndk() if platform.android else None
    linker = Linker(
        wheel, platform, [*job.library_dirs, *_runtime_dirs(ndk, platform)], job.exclude
    )
    try:
        tag = linker.link()
    except MissingLibrariesError as error:
        raise _with_remedy(error, platform, ndk) from error
    if platform.android and linker.uses_runpath:
        tag = replace(platform, level=max(platform.level or (), (RUNPATH_API,))).tag
    if _is_kept_by(promised(name.tags), tag):
        tag = name.platform
    wheel.retag(*python_tags(name, binaries, android=platform.android), tag)
    return [*linker.changes, *_link_libpython(wheel, audit)]


def _true_platform(audit: Report, binaries: Mapping[str, LinkedElf]) -> Platform | None:
    """What the binaries are for. The tags settle doubt, and give the level."""
    claimed = [found for tag in audit.platforms if (found := parse_platform(tag))]
    for platform in claimed:
        if any(binary.suits(platform) for binary in binaries.values()):
            if platform.android:
                return replace(platform, level=max(platform.level or (), (LOWEST_API,)))
            return platform
    votes = Counter((binary.likely_libc, binary.machine) for binary in binaries.values())
    for (libc, machine), _ in votes.most_common():
        if libc == "bionic" and machine in ANDROID_ABIS.values():
            levels = [it.level for it in claimed if it.android and it.level]
            return Platform(libc, machine, min(levels, default=(DEFAULT_API,)))
        if libc != "bionic" and parse_platform(f"linux_{machine}"):
            fallback = claimed[0].libc if claimed else "glibc"
            if libc or fallback != "bionic":
                return Platform(libc or fallback, machine)
    return None


def _is_kept_by(claimed: list[Platform], tag: str) -> bool:
    """Whether a wheel that earns `tag` keeps every promise of its old tags."""
    earned = parse_platform(tag.partition(".")[0])
    return bool(claimed) and all(
        earned
        and (old.libc, old.machine) == (earned.libc, earned.machine)
        and (old.level or ()) >= (earned.level or (0,))
        for old in claimed
    )


def _runtime_dirs(ndk: Ndk | None, platform: Platform) -> list[Path]:
    android = (abi for abi in (*ABIS.values(), _X86) if abi.os == "android")
    abi = next((abi for abi in android if abi.machine == platform.machine), None)
    return ndk.runtime_dirs(abi) if ndk and abi else []


def _with_remedy(
    error: MissingLibrariesError, platform: Platform, ndk: Ndk | None
) -> WheelforgeError:
    if platform.android and ndk is None and _NDK_RUNTIMES.issuperset(error.sonames):
        remedy = "It comes with the NDK: name one with --ndk or ANDROID_NDK_HOME, or use --lib-dir."
        return PrerequisiteError(error.message, remedy, detail=error.detail)
    remedy = "Pass the folder that holds each with --lib-dir, or --exclude those that the app has."
    return WorkError(error.message, remedy, detail=error.detail)


def _link_libpython(wheel: Unpacked, audit: Report) -> list[str]:
    """Android resolves symbols only through needed libraries, and a need can be added."""
    name = wheel.name
    version = re.fullmatch(r"cp3(\d+t?)|abi3", name.python if name.abi == "none" else name.abi)
    if not version:
        return []
    library = f"libpython3.{version[1]}.so" if version[1] else "libpython3.so"
    lacking = {error.path for error in audit.errors if error.code == "libpython-missing"}
    members = sorted(lacking & binaries_under(wheel.root).keys()) if lacking else []
    for member in members:
        patchelf.edit(wheel.root / member, ["--add-needed", library], None)
    return [f"Made {member} need {library}." for member in members]


def _seal_at_true_level(wheel: Unpacked, job: RepairJob) -> tuple[Path, Report]:
    """Only the audit knows which API level the symbols and relocations ask for."""
    sealed = wheel.seal(wheel.scratch / "sealed")
    report = _audit(sealed, job)
    claimed = promised(wheel.name.tags)
    if not report.ok and report.lowest_api and len(claimed) == 1:
        level = (report.lowest_api,)
        if level > (claimed[0].level or ()):
            wheel.retag(wheel.name.python, wheel.name.abi, replace(claimed[0], level=level).tag)
            sealed = wheel.seal(wheel.scratch / "sealed")
            report = _audit(sealed, job)
    return sealed, report
