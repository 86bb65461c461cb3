"""Applies the rules to each input, in the company of the others."""

from __future__ import annotations

import os
from collections.abc import Collection, Sequence
from pathlib import Path

from wheelforge.audit import manylinux
from wheelforge.audit.checks import (
    clashes,
    cpu,
    files,
    glibc,
    libraries,
    metadata,
    pages,
    python,
    relocations,
    structure,
    symbols,
    tls,
)
from wheelforge.audit.contents import Inventory, NativeFile, TooLargeError
from wheelforge.audit.inputs import NOTHING_CHECKED, read_input, refusal
from wheelforge.audit.loader import Loader
from wheelforge.audit.report import Report
from wheelforge.audit.review import Findings, Review
from wheelforge.audit.rules import find_rule
from wheelforge.audit.scope import installed_together, platforms_of
from wheelforge.core.errors import InputError
from wheelforge.core.targets import LOWEST_API


def run(
    paths: Sequence[Path], *, ignore: Collection[str], termux: bool, beside: Sequence[Path]
) -> list[Report]:
    ignored = {find_rule(code).code for code in ignore}
    if unread := ignored.intersection(NOTHING_CHECKED):
        raise InputError(
            f"'{min(unread)}' cannot be ignored.", "Nothing in such a file is checked."
        )
    inputs = [item for path in paths for item in read_input(path)]
    readable = [item for item in inputs if isinstance(item, Inventory)]
    given = {os.path.realpath(path) for path in paths}
    for path in (path for path in beside if os.path.realpath(path) not in given):
        for item in read_input(path):
            if isinstance(item, Report):
                raise InputError(item.findings[0].message, item.findings[0].remedy)
            readable.append(item)
    return [
        item if isinstance(item, Report) else _judge(item, readable, ignored, termux)
        for item in inputs
    ]


def _judge(contents: Inventory, others: list[Inventory], ignored: set[str], termux: bool) -> Report:
    findings = Findings()
    code = [binary for binary in contents.binaries if files.is_code(binary)]
    platforms = platforms_of(contents, code, termux)
    if contents.is_wheel:
        metadata.check(contents, findings)
        files.check_other_tags(contents, code, findings)
    files.check_unreadable(contents, list(platforms), findings)
    reviews = []
    for platform, binaries in platforms.items():
        companions = [other for other in others if installed_together(contents, other, platform)]
        review = Review(contents, platform, [], companions, findings, termux)
        review.binaries = [
            b for b in files.select(review, binaries) if structure.check_type(review, b)
        ]
        if not review.binaries:
            continue
        try:
            _apply_rules(review)
        except TooLargeError as error:
            return refusal(contents.path, error)
        reviews.append(review)
    found = findings.sorted()
    kept = tuple(finding for finding in found if finding.code not in ignored)
    api = max((r.floor for r in reviews if r.platform.android), default=None)
    libc = max((r.floor for r in reviews if r.platform.libc == "glibc"), default=None)
    return Report(
        contents.path,
        kept,
        platforms=tuple(platform.tag for platform in platforms),
        binaries=len(code),
        lowest_api=api[0] if api else None,
        lowest_glibc=f"{libc[0]}.{libc[1]}" if libc else None,
        ignored=len(found) - len(kept),
    )


def _apply_rules(review: Review) -> None:
    platform = review.platform
    if platform.android:
        review.floor = (LOWEST_API,)
    else:
        review.floor = manylinux.policies(platform.libc, platform.machine)[0].level
        if review.termux:
            message = "It is not for Android, so in Termux it needs a Linux distribution (proot)."
            review.findings.flag("wrong-libc", "", message, severity="warning")
    loader = Loader(review)
    closures = loader.closures()
    review.opened = {b for c in closures if not c.root.is_program for b in c.members}
    for binary in review.binaries:
        _check_alone(review, binary)
    libraries.check(review, loader, closures)
    symbols.check(review, loader, closures)
    clashes.check(review, closures)
    python.check(review)
    if platform.libc == "glibc":
        glibc.check_policy(review, closures)


def _check_alone(review: Review, binary: NativeFile) -> None:
    pages.check(review, binary)
    cpu.check(review, binary)
    if binary.is_static:
        return
    if review.platform.android:
        structure.check_android(review, binary)
        relocations.check(review, binary)
        tls.check(review, binary)
    elif review.platform.libc == "glibc":
        glibc.check(review, binary)
