"""Checks that wheels and apps will load where they say, without running them."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

from wheelforge.audit.report import Report
from wheelforge.core.errors import InputError

__all__ = ["Report", "audit_files", "audit_wheel", "audit_wheels"]


def audit_files(
    paths: Sequence[Path],
    *,
    ignore: Collection[str] = (),
    ignore_for: Mapping[str, Collection[str]] | None = None,
    termux: bool = False,
    beside: Sequence[Path] = (),
    abi: str | None = None,
    api: int | None = None,
    python: Path | None = None,
) -> list[Report]:
    """Judge wheels, installed trees, bundles, apps (.apk, .aab, .aar) and bare libraries.

    There is one report for each, in order; a folder of them stands for what it holds. An input
    that cannot be read gets a report too, marked `refused`. Wheels are also judged as a set.

    `ignore` leaves out codes everywhere, and `ignore_for` only in the files of the packages that
    it names. `beside` are installed too and may supply libraries, but get no report. `abi` is the
    target of inputs that name none, such as pure wheels. `api` is the oldest Android level for all
    but wheels, in place of a manifest's minSdk. `python` is the prefix of the target's Python,
    which tells what standard modules it was built without.
    """
    from wheelforge.audit.engine import run
    from wheelforge.audit.options import AuditOptions

    options = AuditOptions.parse(ignore, ignore_for or {}, termux, abi, api, python)
    return run([Path(path) for path in paths], [Path(path) for path in beside], options)


audit_wheels = audit_files


def audit_wheel(
    path: Path,
    *,
    ignore: Collection[str] = (),
    ignore_for: Mapping[str, Collection[str]] | None = None,
    termux: bool = False,
    beside: Sequence[Path] = (),
    abi: str | None = None,
    api: int | None = None,
    python: Path | None = None,
) -> Report:
    """Judge one wheel, tree or app, as `audit_files` does."""
    reports = audit_files(
        [path],
        ignore=ignore,
        ignore_for=ignore_for,
        termux=termux,
        beside=beside,
        abi=abi,
        api=api,
        python=python,
    )
    if len(reports) != 1:
        raise InputError(f"{path} holds {len(reports)} wheels.", "Name one of them.")
    return reports[0]
