"""Builds a plan again from nothing, in another folder, and compares the wheels."""

from __future__ import annotations

import contextlib
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from wheelforge.core.errors import WorkError
from wheelforge.core.events import Reporter
from wheelforge.core.findings import Finding
from wheelforge.core.hashing import hash_file
from wheelforge.execute.pipeline import Outcome, run_plan
from wheelforge.formats.wheel import WheelFile
from wheelforge.plan.plan import Plan
from wheelforge.plan.settings import BuildSettings
from wheelforge.store.store import Store
from wheelforge.system.atomic import copy_file, link

# Inputs, all pinned by hash. Nothing that was compiled is shared.
_REUSED = ("downloads", "tools", "uv")


def check_reproducible(
    plan: Plan,
    settings: BuildSettings,
    outcomes: Sequence[Outcome],
    store: Store,
    reporter: Reporter,
) -> None:
    kept, findings = settings.out / "second-build", list[Finding]()
    with empty_cache(store) as empty:
        apart = replace(settings, out=empty.root.with_name("out"), test=False)
        again = run_plan(plan, apart, empty, reporter)
        for first, second in zip(outcomes, again, strict=True):
            if second.error:
                raise second.error
            if first.wheel and second.wheel and hash_file(first.wheel) != hash_file(second.wheel):
                copy_file(second.wheel, kept / second.wheel.name)
                findings += _differences(first.wheel, second.wheel)
    if findings:
        raise WorkError(
            "A second build gave other bytes.",
            f"Its wheels are in {kept}; compare them with diffoscope. Dates, random names and the "
            "order of files are the usual causes.",
            findings=findings,
        )
    reporter.note("a second build, with an empty cache, gave the same bytes")


@contextlib.contextmanager
def empty_cache(store: Store) -> Iterator[Store]:
    """A temporary one that has the downloads and tools of `store`, and nothing compiled."""
    with (
        tempfile.TemporaryDirectory(dir=store.folder("tmp")) as folder,
        Store(Path(folder), alone=True) as empty,
    ):
        for kind in _REUSED:
            link(empty.root / kind, store.folder(kind))
        # So that those stay safe from pruning, and are not made by two processes at once.
        link(empty.root / "locks", store.folder("locks"))
        yield empty


def _differences(first: Path, second: Path) -> Iterator[Finding]:
    def hashes(path: Path) -> dict[str, str]:
        with WheelFile(path) as wheel:
            return {member: wheel.hash(member) for member in wheel.members}

    ours, theirs = hashes(first), hashes(second)
    names = sorted(name for name in ours | theirs if ours.get(name) != theirs.get(name))
    for name in [name for name in names if not name.endswith("/RECORD")] or [first.name]:
        how = "differs between" if (name in ours) == (name in theirs) else "is in only one of"
        yield Finding(
            "not-reproducible", "error", name, f"It {how} the builds of {first.name}.", ""
        )
