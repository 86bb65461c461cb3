"""Remembers what a wheel lacks, so that a repeated build says it again at no cost."""

from __future__ import annotations

import datetime
import zipfile

from wheelforge.buildenv.provision import Provisioner
from wheelforge.core.errors import WheelforgeError
from wheelforge.core.findings import Finding
from wheelforge.core.hashing import hash_value
from wheelforge.plan.spec import BuildSpec
from wheelforge.store.store import Facts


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
    return tuple(Finding(**finding) for finding in entry.facts["findings"])
