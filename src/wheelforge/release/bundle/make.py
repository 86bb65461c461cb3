"""Makes an app's whole site-packages for each target: built, trimmed, audited and run."""

from __future__ import annotations

import json
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from wheelforge.audit import audit_wheel
from wheelforge.buildenv.provision import Provisioner
from wheelforge.core.errors import InputError, PrerequisiteError, WorkError
from wheelforge.core.events import Reporter
from wheelforge.core.findings import Finding, errors_in
from wheelforge.core.hashing import hash_file
from wheelforge.core.sizes import parse_size
from wheelforge.core.targets import Target
from wheelforge.execute.pipeline import run_plan
from wheelforge.execute.prerequisites import fetcher_for, require_ndk
from wheelforge.finish.trim import trim_tree
from wheelforge.formats.wheel_writer import write_zip
from wheelforge.plan.packages import ResolvedPackage
from wheelforge.plan.plan import Plan
from wheelforge.plan.settings import BuildSettings
from wheelforge.plan.spec import BuildSpec
from wheelforge.release.bundle.options import BundleOptions
from wheelforge.release.bundle.report import render_report
from wheelforge.release.bundle.result import ARCHIVE, RECORD, REPORT, SITE, Bundle
from wheelforge.release.bundle.site import lay_out, share_libraries, write_records
from wheelforge.release.bundle.sizes import FileSize, PackageSize, measure, over_budget
from wheelforge.release.bundle.wheels import Replan, gather_wheels
from wheelforge.runners.roots import NoRunnerError, find_root
from wheelforge.runners.smoke import SmokeTest, Verdict, run_smoke_test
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
    plan, wheels = gather_wheels(plan, settings, options.omit, store, reporter, replan)
    return [
        _Maker(plan, target, settings, options, store, reporter.about(target.label)).make(each)
        for target, each in wheels.items()
    ]


@dataclass(frozen=True)
class _Maker:
    plan: Plan
    target: Target
    settings: BuildSettings
    options: BundleOptions
    store: Store
    reporter: Reporter

    def make(self, wheels: Mapping[str, Path]) -> Bundle:
        folder = self.settings.out / "bundle" / self.target.label
        if not self.plan.trees[self.target]:
            raise InputError(
                f"No requirement applies to {self.target.label}, so there is nothing to bundle.",
                "Check the requirements' markers, and --omit.",
            )
        folder.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".part-", dir=folder.parent) as temporary:
            new = Path(temporary, "new")
            bundle = self._fill(new, folder, wheels)
            (new / RECORD).write_text(json.dumps(bundle.as_json(), indent=2) + "\n")
            (new / REPORT).write_text(render_report(bundle), encoding="utf-8")
            if folder.exists():
                folder.rename(Path(temporary, "old"))
            new.rename(folder)
        return bundle

    def _fill(self, staging: Path, folder: Path, wheels: Mapping[str, Path]) -> Bundle:
        options, site, tree = self.options, staging / SITE, self.plan.trees[self.target]
        with self.reporter.stage("bundle"):
            owners = lay_out(wheels, site)
            keep = [*options.keep, *self._kept_by_recipes()]
            trimmed = trim_tree(site, options.trim, keep, options.drop)
            shared = share_libraries(site)
            write_records(site, owners)
            write_zip(site, staging / ARCHIVE)
        findings = [*trimmed.findings, *self._audit(site)]
        for finding in (finding for finding in findings if finding.severity == "warning"):
            where = f"{finding.path}: " if finding.path else ""
            self.reporter.warn(f"[{finding.code}] {where}{finding.message}")
        verdict = self._test(site)
        files, size = measure(staging / ARCHIVE, owners), (staging / ARCHIVE).stat().st_size
        packages = sorted((self._sized(p, files[p.name]) for p in tree), key=lambda p: -p.zipped)
        budget = parse_size(options.budget) if options.budget else None
        error = None
        if budget is not None and size > budget:
            error = over_budget(self.target.label, size, budget, packages, tree)
        sha256 = hash_file(staging / ARCHIVE)
        return Bundle(
            target=self.target,
            folder=folder,
            zipped=size,
            sha256=sha256,
            budget=budget,
            packages=packages,
            trimmed=trimmed.saved,
            shared=shared,
            findings=findings,
            verdict=verdict,
            error=error,
        )

    def _kept_by_recipes(self) -> list[str]:
        specs = (spec for spec in self.plan.specs if spec.target == self.target)
        return [p for spec in specs for p in spec.body.trim.keep if p not in self.options.keep]

    def _sized(self, package: ResolvedPackage, files: Sequence[FileSize]) -> PackageSize:
        spec = None if package.wheel else self.plan.spec_of(package.name, self.target)
        version = spec.full_version if spec else str(package.chosen.version)
        flags = [name for name, value in spec.features.items() if value is True] if spec else []
        return PackageSize(package.name, version, package.origin, package.needed_by, flags, files)

    def _audit(self, site: Path) -> Sequence[Finding]:
        ignored = {code for spec in self.plan.specs for code in spec.body.audit.ignore}
        with self.reporter.stage("audit"):
            findings = audit_wheel(site, ignore=ignored).findings
            if errors := errors_in(findings):
                raise WorkError(
                    f"The bundle for {self.target.label} failed its audit, so it was not written.",
                    "Check --drop and --omit: a library that is needed may have gone with them.",
                    findings=errors,
                )
        return findings

    def _test(self, site: Path) -> Verdict:
        options, target, store = self.options, self.target, self.store
        if not self.settings.test:
            return Verdict("not run", reason="--no-test was given")
        log = store.folder("logs") / f"bundle-{target.label}.test.log"
        log.write_text("")
        try:
            planned = self.plan.interpreters.get(target)
            if not planned:
                raise NoRunnerError(f"there is no Python {target.python} for {target.abi.name}")
            fetcher, settings = fetcher_for(self.plan, self.settings, store), self.settings
            root = find_root(target, settings, Provisioner(fetcher, None, self.reporter))
            ndk = require_ndk(settings, fetcher, self.reporter) if root else None
            provisioner = Provisioner(fetcher, ndk, self.reporter)
            if isinstance(python := planned.python, BuildSpec):
                specs = [*python.all_libraries, python]
                for outcome in run_plan(Plan([target], specs), settings, store, self.reporter):
                    if outcome.error:
                        raise outcome.error
            test = SmokeTest(target, planned.toolchain, python, wheels=(), trees=[site])
            test = replace(test, script=options.script, files=options.data)
            with self.reporter.stage("test"):
                verdict = run_smoke_test(test, root, provisioner, log)
        except NoRunnerError as error:
            if options.script:
                message = f"{options.script} cannot be run: {error.message.rstrip('.')}."
                raise PrerequisiteError(message, error.remedy) from error
            return Verdict("not run", reason=error.message, remedy=error.remedy)
        if verdict.status == "failed":
            raise WorkError(
                f"The bundle for {target.label} failed its test ({verdict.runner}), so it was not "
                f"written. {verdict.reason}",
                f"If a file is missing, see --keep, --omit and --trim. The whole log is {log}",
                detail=verdict.output,
            )
        return verdict
