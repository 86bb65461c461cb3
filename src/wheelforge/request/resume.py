"""Keeps the plan of a build that is under way, so that the same command goes on with it."""

from __future__ import annotations

import dataclasses
import json
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Self

from wheelforge.catalog.recipes import Catalog
from wheelforge.core.errors import InputError
from wheelforge.core.events import Reporter
from wheelforge.core.hashing import hash_file, hash_value
from wheelforge.plan.plan import Plan
from wheelforge.request.choices import installed_ndk
from wheelforge.request.options import Options
from wheelforge.resolve.requirements import read_requirements
from wheelforge.sources.registries import configured_indexes, python_links
from wheelforge.store.store import Store
from wheelforge.system.snapshots import snapshot_sources


class UnfinishedPlan:
    """A release that appears during an interruption must not cost the hours already compiled."""

    def __init__(self, options: Options, store: Store) -> None:
        self._options, self._store = options, store
        self._in_use = False

    def load(self, reporter: Reporter) -> Plan | None:
        """None unless this request was interrupted, and nothing of the user's has changed since."""
        if not any(self._store.root.glob("plans/*.json")) or not self._path.exists():
            return None
        from wheelforge.request.loading import plan_from
        from wheelforge.request.saved import read_plan

        self._in_use = True
        with suppress(InputError):
            document = read_plan(self._path)
            plan = plan_from(document, self._options.indexes, self._store.snapshots)
            same_keys = [spec.key for spec in plan.specs_with_interpreters] == [
                build.key for build in document.builds
            ]
            if same_keys and _has_same_sources(plan):
                reporter.note(f"going on with the unfinished plan; to drop it, delete {self._path}")
                return plan
        return None

    def keep(self, plan: Plan) -> None:
        from wheelforge.request.saved import write_plan
        from wheelforge.request.saving import saved_form

        write_plan(saved_form(plan, self._options.requirements), self._path)
        self._in_use = True

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        """A build that ended by itself, well or badly, is planned afresh the next time."""
        if self._in_use and kind is not KeyboardInterrupt:
            self._path.unlink(missing_ok=True)

    @cached_property
    def _path(self) -> Path:
        options, lock = self._options, self._options.lock_file
        ndk = installed_ndk(options, options.targets(), self._store)
        request = [
            dataclasses.replace(options, jobs=None, keep_going=False, test=True, out=None),
            Path.cwd(),
            read_requirements(options.requirements),
            lock and lock.is_file() and hash_file(lock),
            Catalog(options.catalog).recipe_names(),
            [configured_indexes(), python_links(), ndk and ndk.identity],
        ]
        key = hash_value(json.dumps(request, default=_plain))
        return self._store.folder("plans") / f"{key[:24]}.json"


def _has_same_sources(plan: Plan) -> bool:
    """Loading has compared their bytes. Here their modes and times count too."""
    sources = {each for spec in plan.specs for each in (spec.checkout, *spec.sources.values())}
    return all(each == snapshot_sources(each.path) for each in sources if each)


def _plain(value: object) -> object:
    if dataclasses.is_dataclass(value):
        return [getattr(value, field.name) for field in dataclasses.fields(value)]
    return sorted(map(str, value)) if isinstance(value, set | frozenset) else str(value)
