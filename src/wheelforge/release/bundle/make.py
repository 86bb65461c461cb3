"""Makes an app's whole site-packages for each target: built, trimmed, audited and run."""

from __future__ import annotations

import json
import tempfile
from pathlib import Path

from wheelforge.core.errors import InputError
from wheelforge.core.events import Reporter
from wheelforge.core.targets import Target
from wheelforge.plan.plan import Plan
from wheelforge.plan.settings import BuildSettings
from wheelforge.release.bundle.assembly import Assembly
from wheelforge.release.bundle.layout import RECORD, REMOVALS, REPORT
from wheelforge.release.bundle.options import BundleOptions
from wheelforge.release.bundle.report import render_report
from wheelforge.release.bundle.result import Bundle
from wheelforge.release.bundle.runs import BundleRunner
from wheelforge.release.bundle.wheels import BundledWheels, Replan, gather_wheels
from wheelforge.store.store import Store


def make_bundles(
    plan: Plan,
    settings: BuildSettings,
    options: BundleOptions,
    store: Store,
    reporter: Reporter,
    replan: Replan | None = None,
) -> list[Bundle]:
    """Build what the plan builds, and bundle each of its trees in OUT/bundle/TARGET.

    `replan` is called if a built wheel turns out to require other packages than the plan expected.
    """
    options.refuse_contradictions(settings)
    plan.refuse_unavailable()

    def runner_for(target: Target, plan: Plan) -> BundleRunner:
        return BundleRunner(plan, target, settings, options, store, reporter.about(target.label))

    for target, tree in plan.trees.items():
        if not tree:
            raise InputError(
                f"No requirement applies to {target.label}, so there is nothing to bundle.",
                "Check the requirements' markers, and --omit.",
            )
        # A run that is counted on and cannot be had should not come to light after the builds.
        runner_for(target, plan).why_not_run()
    final, wheels = gather_wheels(plan, settings, store, reporter, replan)
    return [_write(final, runner_for(target, final), each) for target, each in wheels.items()]


def _write(plan: Plan, runner: BundleRunner, wheels: BundledWheels) -> Bundle:
    """The previous bundle stays until the new one is whole."""
    folder = runner.settings.out / "bundle" / runner.target.label
    if runner.settings.out.is_file():
        raise InputError(f"--out {runner.settings.out} is not a folder.", "Name a folder.")
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".part-", dir=folder.parent) as temporary:
        new = Path(temporary, "new").resolve()
        bundle = Assembly(plan, runner, new).assemble(wheels, folder)
        (new / RECORD).write_text(json.dumps(bundle.as_json(), indent=2) + "\n", encoding="ascii")
        (new / REPORT).write_text(render_report(bundle), encoding="utf-8")
        if bundle.shrunk:
            listing = "".join(f"{name}\n" for name in bundle.shrunk.removed)
            (new / REMOVALS).write_text(listing, encoding="utf-8")
        if folder.exists():
            folder.rename(Path(temporary, "old"))
        new.rename(folder)
    return bundle
