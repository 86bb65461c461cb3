"""Applies the rules to each input, in the company of the others."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from wheelforge.audit import manylinux
from wheelforge.audit.apps import App
from wheelforge.audit.checks import (
    clashes,
    cpu,
    files,
    glibc,
    imports,
    installers,
    libraries,
    loading,
    metadata,
    packing,
    pages,
    python,
    relocations,
    structure,
    symbols,
    tls,
)
from wheelforge.audit.contents import Inventory, NativeFile, TooLargeError
from wheelforge.audit.inputs import Subject, read_input, refusal
from wheelforge.audit.loader import Loader
from wheelforge.audit.options import AuditOptions
from wheelforge.audit.owners import Owners
from wheelforge.audit.platforms import Platform
from wheelforge.audit.report import Report
from wheelforge.audit.review import Findings, Review
from wheelforge.audit.scope import installed_together, platforms_of, target_of_pure
from wheelforge.audit.source.review import SourceReview
from wheelforge.core.errors import InputError
from wheelforge.core.targets import LOWEST_API


def run(paths: Sequence[Path], beside: Sequence[Path], options: AuditOptions) -> list[Report]:
    inputs = [item for path in paths for item in read_input(path, options)]
    given = {os.path.realpath(path) for path in paths}
    extra: list[Inventory] = []
    for path in (path for path in beside if os.path.realpath(path) not in given):
        for item in read_input(path, options):
            if isinstance(item, Report):
                raise InputError(item.findings[0].message, item.findings[0].remedy)
            extra += _parts(item)
    # Two apps never share a process, so only `beside` joins one.
    together = [item for item in inputs if isinstance(item, Inventory) and not item.is_app]
    reports = []
    for item in inputs:
        if isinstance(item, Report):
            reports.append(item)
            continue
        try:
            reports.append(
                _judge(item, [*together, *extra] if item in together else extra, options)
            )
        except TooLargeError as error:
            reports.append(refusal(item.path, error))
    return reports


def _parts(subject: Subject) -> list[Inventory]:
    return list(subject.abis.values()) if isinstance(subject, App) else [subject]


def _judge(subject: Subject, others: list[Inventory], options: AuditOptions) -> Report:
    whole = subject.files if isinstance(subject, App) else subject
    owners = Owners(whole)
    findings = Findings(owners.of, options.ignores, in_app=whole.is_app)
    if isinstance(subject, App):
        packing.check(subject, owners, findings)
    elif whole.is_wheel:
        metadata.check(whole, findings)
        installers.check(whole, findings)
    elif whole.neighbours:
        others = [whole.neighbours, *others]
    reviews = [r for part in _parts(subject) for r in _review(part, others, findings, options)]
    native = [review for review in reviews if review.binaries]
    api = max((r.floor for r in native if r.platform.android), default=None)
    libc = max((r.floor for r in native if r.platform.libc == "glibc"), default=None)
    return Report(
        whole.path,
        tuple(findings.sorted()),
        platforms=tuple(review.platform.tag for review in reviews),
        binaries=len(
            {b.path for part in _parts(subject) for b in part.binaries if files.is_code(b)}
        ),
        lowest_api=api[0] if api else None,
        lowest_glibc=f"{libc[0]}.{libc[1]}" if libc else None,
        ignored=findings.ignored,
        kind=whole.kind,
        min_sdk=subject.min_sdk if isinstance(subject, App) else None,
    )


def _review(
    contents: Inventory, others: list[Inventory], findings: Findings, options: AuditOptions
) -> list[Review]:
    def companions(platform: Platform | None) -> list[Inventory]:
        return [other for other in others if installed_together(contents, other, platform)]

    code = [binary for binary in contents.binaries if files.is_code(binary)]
    platforms = platforms_of(contents, code, options.termux)
    if contents.is_wheel:
        files.check_other_tags(contents, code, findings)
    files.check_unreadable(contents, list(platforms), findings)
    reviews = []
    for platform, binaries in platforms.items():
        if options.api and platform.android and not contents.is_wheel:
            platform = replace(platform, level=(options.api,))
        review = Review(contents, platform, [], companions(platform), findings, options.termux)
        review.binaries = [
            b for b in files.select(review, binaries) if structure.check_type(review, b)
        ]
        if review.binaries:
            _apply_rules(review)
        _check_source(
            SourceReview(contents, platform, review.companions, findings, options), options
        )
        reviews.append(review)
    if not platforms and all(tag.platform == "any" for tag in contents.tags):
        target = options.platform or target_of_pure(others)
        _check_source(
            SourceReview(contents, target, companions(target), findings, options), options
        )
    return reviews


def _check_source(review: SourceReview, options: AuditOptions) -> None:
    loading.check(review)
    on_linux = review.platform and not review.platform.android
    # A Linux wheel alone says nothing of its Python, and reading every import takes time.
    if options.python or not (on_linux and review.contents.is_wheel):
        imports.check(review)
    review.note_unread()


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
