"""Removes from an unpacked wheel, or a site-packages, what a device does not need."""

from __future__ import annotations

import csv
import hashlib
import heapq
import shutil
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from pathspec import GitIgnoreSpec

from wheelforge.core.errors import InputError
from wheelforge.core.findings import Finding
from wheelforge.finish.strip import strip_file
from wheelforge.finish.trim.kinds import Classifier, installed_path, is_protected
from wheelforge.finish.trim.usage import TooTangledError, find_used
from wheelforge.formats.wheel import record_hash
from wheelforge.formats.wheel_writer import files_under
from wheelforge.system.atomic import replacing

Profile = Literal["safe", "app", "none"]

_SAFE = ("tests", "caches", "sources")
DROPPED_KINDS: dict[Profile, tuple[str, ...]] = {
    "none": (),
    "safe": _SAFE,
    "app": (*_SAFE, "headers", "static-libraries", "stubs", "docs"),
}
_LARGEST_SHOWN = 10


@dataclass(frozen=True)
class TrimReport:
    profile: Profile
    before: int  # unzipped bytes
    after: int
    saved: dict[str, int]  # bytes by kind, with "symbols" for stripping and "patterns" for `drop`
    removed: dict[str, str]  # each file's kind
    stripped: tuple[str, ...]
    in_use: dict[str, str]  # files that the profile would drop, and a file that uses each
    largest: tuple[tuple[str, int], ...]
    findings: tuple[Finding, ...]

    def as_json(self) -> dict[str, Any]:
        return {
            "profile": self.profile,
            "unzipped": {"before": self.before, "after": self.after},
            "saved": self.saved,
            "removed": self.removed,
            "stripped": list(self.stripped),
            "in_use": self.in_use,
            "largest": [{"path": path, "size": size} for path, size in self.largest],
        }


def trim_tree(
    root: Path,
    profile: Profile,
    keep: Sequence[str] = (),
    drop: Sequence[str] = (),
    *,
    tests: Path | None = None,
    symbols: Path | None = None,
) -> TrimReport:
    """Trim in place, and bring each RECORD up to date.

    `keep` and `drop` are gitignore patterns, and `keep` wins. Removed tests move to the folder
    `tests`, and binaries are copied to the folder `symbols` before they are stripped.
    """
    sizes = {name: (root / name).stat().st_size for name in files_under(root)}
    before = sum(sizes.values())
    removed, in_use, findings = _choose(root, sizes, profile, keep, drop)
    saved: Counter[str] = Counter()
    for name, kind in removed.items():
        saved[kind] += sizes.pop(name)
        _take_out(root, name, tests if kind == "tests" else None)
    stripped = [
        name
        for name in (sizes if profile != "none" else ())
        if strip_file(root / name, symbols / name if symbols else None)
    ]
    for name in stripped:
        size = (root / name).stat().st_size
        saved["symbols"] += sizes[name] - size
        sizes[name] = size
    for record in root.glob("*.dist-info/RECORD") if removed or stripped else ():
        _update_record(root, record, removed, set(stripped))
    return TrimReport(
        profile,
        before,
        sum(sizes.values()),
        dict(saved.most_common()),
        removed,
        tuple(stripped),
        in_use,
        tuple(heapq.nlargest(_LARGEST_SHOWN, sizes.items(), key=lambda item: item[1])),
        tuple(findings),
    )


def compile_patterns(patterns: Sequence[str]) -> GitIgnoreSpec:
    try:
        return GitIgnoreSpec.from_lines(patterns)
    except Exception as error:  # pathspec lets through the errors of whichever engine it uses
        raise InputError(
            f"Cannot read the patterns {', '.join(patterns)}: {error}",
            "Write each as a line of .gitignore, such as 'pkg/data/' or '*.onnx'.",
        ) from error


def _choose(
    root: Path, names: Collection[str], profile: Profile, keep: Sequence[str], drop: Sequence[str]
) -> tuple[dict[str, str], dict[str, str], list[Finding]]:
    kept, dropped = compile_patterns(keep), compile_patterns(drop)
    classifier = Classifier(root, names)
    leaving: dict[str, str] = {}
    doomed: set[str] = set()
    for name in names:
        if is_protected(name) or kept.match_file(installed_path(name)):
            continue
        kind = classifier.kind(name)
        if dropped.match_file(installed_path(name)):
            doomed.add(name)
            leaving[name] = "tests" if kind == "tests" else "patterns"
        elif kind and kind in DROPPED_KINDS[profile]:
            leaving[name] = kind
    caches = {name for name, kind in leaving.items() if kind == "caches"}
    others = [name for name in names if name not in caches]
    findings = []
    try:
        used = find_used(root, others, leaving.keys() - caches, doomed)
    except TooTangledError:
        used, leaving = {}, {name: leaving[name] for name in sorted(doomed | caches)}
        message = "Too many files share names to tell which are in use, so those in doubt stay."
        findings.append(Finding("use-unknown", "warning", "", message, "Name them with --drop."))
    in_use = {name: used[name] for name in sorted(used) if name not in doomed}
    findings += [
        Finding(
            "dropped-in-use",
            "warning",
            name,
            f"A drop pattern removes it, although {used[name]} mentions it.",
            "Test the code that uses it, or narrow the pattern.",
        )
        for name in sorted(doomed & used.keys())
    ]
    findings += [
        Finding("pattern-unused", "warning", "", f"The pattern '{pattern}' matches no file.")
        for pattern in (*keep, *drop)
        if not any(compile_patterns([pattern.lstrip("!")]).match_files(map(installed_path, names)))
    ]
    return {name: kind for name, kind in leaving.items() if name not in in_use}, in_use, findings


def _take_out(root: Path, name: str, side: Path | None) -> None:
    path = root / name
    if side:
        destination = side / installed_path(name)
        destination.parent.mkdir(parents=True, exist_ok=True)
        shutil.move(path, destination)
    else:
        path.unlink()
    # An empty folder would still be importable, as a namespace package.
    for folder in Path(name).parents[:-1]:
        try:
            (root / folder).rmdir()
        except OSError:
            break


def _update_record(root: Path, record: Path, removed: Collection[str], changed: set[str]) -> None:
    if not record.is_file():
        return
    with (
        record.open(encoding="utf-8", errors="replace", newline="") as old,
        replacing(record) as partial,
        partial.open("w", encoding="utf-8", newline="") as new,
    ):
        writer = csv.writer(new, lineterminator="\n")
        try:
            for row in filter(None, csv.reader(old)):
                if row[0] in changed:
                    changed.remove(row[0])
                    with (root / row[0]).open("rb") as stream:
                        digest = hashlib.file_digest(stream, "sha256").digest()
                        writer.writerow((row[0], record_hash(digest), stream.tell()))
                elif row[0] not in removed:
                    writer.writerow(row)
        except csv.Error:
            old.seek(0)
            new.seek(0)
            new.truncate()
            shutil.copyfileobj(old, new)
