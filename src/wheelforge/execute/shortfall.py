"""Remembers what a wheel lacks, so that a repeated build says it again at no cost."""

from __future__ import annotations

import datetime
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from wheelforge.buildenv.provision import Provisioner
from wheelforge.core.errors import WheelforgeError, WorkError
from wheelforge.core.findings import Finding
from wheelforge.core.hashing import hash_value
from wheelforge.plan.spec import BuildSpec
from wheelforge.store.store import Facts

_MOST_SHOWN = 5


def shortfall_of(spec: BuildSpec, compiled: Facts, provisioner: Provisioner) -> tuple[Finding, ...]:
    """A finding for each native part that it lacks. Without an index, the log alone tells."""
    store, fetcher = provisioner.store, provisioner.fetcher
    key = hash_value(["native parts", spec.wheel_key])
    # An index that gave no answer is asked again tomorrow, or as soon as --offline is dropped.
    meanwhile = hash_value([key, fetcher.network.offline, str(datetime.date.today())])
    entry = store.get("lookups", key) or store.get("lookups", meanwhile)
    if not entry:
        from wheelforge.execute.completeness import missing_parts, published_parts

        try:
            published = published_parts(spec, fetcher)
        except WheelforgeError as error:
            provisioner.reporter.note(f"not compared with a published wheel: {error.message}")
            published, key = [], meanwhile
        with zipfile.ZipFile(next(provisioner.built(spec).glob("*.whl"))) as wheel:
            errors = compiled.get("survived_errors", {})
            found = [
                it.as_json() for it in missing_parts(spec, wheel.namelist(), published, errors)
            ]
        entry = store.ensure("lookups", key, lambda _: {"label": spec.label, "findings": found})
    findings = tuple(Finding(**finding) for finding in entry.facts["findings"])
    if lost := [finding for finding in findings if finding.severity != "note"]:
        others = f" and {len(lost) - 1} more" if lost[1:] else ""
        provisioner.reporter.warn(f"the wheel lacks {lost[0].path}{others}. {lost[0].message}")
    return findings


@contextmanager
def as_likely_cause(shortfall: Sequence[Finding]) -> Iterator[None]:
    """A test that fails on an incomplete wheel most likely fails for what the wheel lacks."""
    try:
        yield
    except WorkError as error:
        error.findings += tuple(it for it in shortfall if it.severity != "note")[:_MOST_SHOWN]
        raise
