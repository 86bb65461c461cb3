"""Writes verified records beside the recipes of the user's own catalogues."""

from __future__ import annotations

from pathlib import Path

from wheelforge.catalog.verified import VerifiedRecord, add_record, read_records
from wheelforge.core.hashing import hash_value
from wheelforge.plan.evidence import make_record, record_but_for_recipe, with_contents
from wheelforge.plan.spec import BuildSpec
from wheelforge.runners.smoke import Verdict
from wheelforge.store.store import Store
from wheelforge.system.snapshots import take_snapshot


def record_verified(spec: BuildSpec, wheel: Path, verdict: Verdict, store: Store) -> None:
    """A library or Python is proven by the wheel that ran on it."""
    if folder := _records_folder(spec):
        _write(folder, make_record(spec, verdict.runner, wheel.stat().st_size), store)
    python = (*spec.python.all_libraries, spec.python) if isinstance(spec.python, BuildSpec) else ()
    for library in (*spec.all_libraries, *python):
        if folder := _records_folder(library):
            record = make_record(library, verdict.runner)
            earlier = next((r for r in read_records(folder) if r.subject == record.subject), None)
            if not _says_the_same(earlier, record):
                _write(folder, with_contents(record, _contents(library, store), earlier), store)


def carry_record_over(library: BuildSpec, store: Store) -> None:
    """A changed recipe that gives the very files that passed needs no new test."""
    folder = _records_folder(library)
    if not folder or not (earlier := record_but_for_recipe(library, read_records(folder))):
        return
    record = make_record(library, earlier.runner)
    if record.toolchain == earlier.toolchain and not _says_the_same(earlier, record):
        contents = _contents(library, store)
        lacks_contents = earlier.recipe_hash == record.recipe_hash and not earlier.contents
        if lacks_contents or earlier.contents == contents:
            _write(folder, with_contents(record, contents, earlier), store)


def _says_the_same(earlier: VerifiedRecord | None, record: VerifiedRecord) -> bool:
    """If so, a repeated build need not read the library's files."""
    if not earlier or not earlier.contents:
        return False
    return record == earlier.model_copy(update={"contents": None, "same_as": []})


def _records_folder(spec: BuildSpec) -> Path | None:
    return spec.recipe_folder if spec.keeps_records and not spec.checkout else None


def _contents(library: BuildSpec, store: Store) -> str:
    built = store.path("builds", library.build_key)
    folders = (folder for folder in (built / "prefix", built / "licenses") if folder.is_dir())
    return hash_value([take_snapshot(folder).digest for folder in folders])


def _write(folder: Path, record: VerifiedRecord, store: Store) -> None:
    if record not in read_records(folder):
        with store.lock(f"records-{hash_value(str(folder))}"):
            add_record(folder, record)
