"""Makes an app's whole site-packages for each target: built, trimmed, audited and run."""

from __future__ import annotations

import json
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from packaging.version import Version

from wheelforge.audit import audit_wheel
from wheelforge.catalog.recipes import Catalog
from wheelforge.core.errors import InputError, PrerequisiteError, WheelforgeError, WorkError
from wheelforge.core.events import Reporter
from wheelforge.core.findings import Finding, errors_in
from wheelforge.core.hashing import hash_file
from wheelforge.core.sizes import parse_size
from wheelforge.core.targets import Target
from wheelforge.execute.pipeline import run_plan
from wheelforge.execute.prerequisites import fetcher_for
from wheelforge.finish.trim import compile_patterns, trim_tree
from wheelforge.formats.wheel_writer import write_zip
from wheelforge.plan.packages import ResolvedPackage
from wheelforge.plan.plan import Plan
from wheelforge.release.bundle.report import render_report
from wheelforge.release.bundle.site import lay_out, share_libraries, write_records
from wheelforge.release.bundle.sizes import FileSize, PackageSize, measure, over_budget
from wheelforge.request.options import Options
from wheelforge.request.planner import make_plan
from wheelforge.resolve.metadata import local_requirements
from wheelforge.runners.roots import NoRunnerError, find_root
from wheelforge.runners.smoke import Verdict, run_smoke_test
from wheelforge.sources.downloads import fetch_listed
from wheelforge.store.store import Store
from wheelforge.tools.testing import prepare_smoke_test

SITE, ARCHIVE, REPORT, RECORD = "site-packages", "site-packages.zip", "report.html", "bundle.json"


@dataclass(frozen=True)
class Check:
    """The user's own test of a bundle."""

    script: Path | None = None
    files: Sequence[Path] = ()


@dataclass(frozen=True)
class Bundle:
    target: Target
    folder: Path
    zipped: int
    sha256: str
    budget: int | None
    packages: Sequence[PackageSize]  # largest first
    trimmed: Mapping[str, int]  # unzipped bytes saved, by kind
    shared: Mapping[str, str]  # each copy that was removed, and the library that serves instead
    findings: Sequence[Finding]
    verdict: Verdict
    error: WheelforgeError | None = None  # it is over its budget

    def as_json(self) -> dict[str, Any]:
        return {
            "schema": 1,
            "abi": self.target.abi.name,
            "python": self.target.python,
            "api": self.target.api,
            "zipped": self.zipped,
            "unzipped": sum(package.unzipped for package in self.packages),
            "sha256": self.sha256,
            "budget": self.budget,
            "ok": not self.error,
            "packages": [package.as_json() for package in self.packages],
            "trimmed": dict(self.trimmed),
            "shared_libraries": dict(self.shared),
            "findings": [finding.as_json() for finding in self.findings],
            "test": self.verdict.status,
            "runner": self.verdict.runner,
        }


def make_bundles(
    options: Options, check: Check, store: Store, reporter: Reporter
) -> Iterator[Bundle]:
    _refuse_bad_input(options, check)
    plan, wheels = _build(options, store, reporter)
    for target in plan.trees:
        maker = _Maker(plan, target, options, check, store, reporter.about(target.label))
        yield maker.make(wheels)


def _refuse_bad_input(options: Options, check: Check) -> None:
    """Now, not after an hour of compiling."""
    parse_size(options.budget or "0")
    compile_patterns([*options.keep, *options.drop])
    for path in (*check.files, *filter(None, [check.script])):
        if not path.exists():
            raise InputError(f"{path} does not exist.", "Check the path.")
    if check.script and not check.script.is_file():
        raise InputError(f"--script {check.script} is a folder.", "Name a Python file.")
    if check.script and not options.test:
        raise InputError("--script and --no-test contradict each other.", "Give one of them.")


def _build(options: Options, store: Store, reporter: Reporter) -> tuple[Plan, dict[str, Path]]:
    """A wheel of ours may require less, or more, than the published one: so resolve it again."""
    # The wheels are those of `build`. Only the bundle is trimmed for an app.
    trim = options.trim if options.trim == "none" else None
    options = replace(options, deps=True, trim=trim, drop=())
    built: dict[Target, dict[tuple[str, Version], Sequence[str]]] = {}
    wheels: dict[str, Path] = {}
    while True:
        plan = make_plan(options, store, reporter, built=built)
        plan.refuse_unavailable()
        if all(spec.is_library or spec.key in wheels for spec in plan.specs):
            return plan, wheels
        outcomes = run_plan(plan, options.settings, store, reporter)
        if error := next((outcome.error for outcome in outcomes if outcome.error), None):
            raise error
        for spec, wheel in ((each.spec, each.wheel) for each in outcomes if each.wheel):
            wheels[spec.key] = wheel
            requires = local_requirements(wheel, is_wheel=True) or []
            built.setdefault(spec.target, {})[spec.name, Version(spec.version)] = requires


@dataclass(frozen=True)
class _Maker:
    plan: Plan
    target: Target
    options: Options
    check: Check
    store: Store
    reporter: Reporter

    def make(self, built: Mapping[str, Path]) -> Bundle:
        folder = self.options.out_folder / "bundle" / self.target.label
        if not self.plan.trees[self.target]:
            raise InputError(
                f"No requirement applies to {self.target.label}, so there is nothing to bundle.",
                "Check the requirements' markers, and --omit.",
            )
        folder.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".part-", dir=folder.parent) as temporary:
            new = Path(temporary, "new")
            bundle = self._fill(new, folder, built)
            (new / RECORD).write_text(json.dumps(bundle.as_json(), indent=2) + "\n")
            (new / REPORT).write_text(render_report(bundle), encoding="utf-8")
            if folder.exists():
                folder.rename(Path(temporary, "old"))
            new.rename(folder)
        return bundle

    def _fill(self, staging: Path, folder: Path, built: Mapping[str, Path]) -> Bundle:
        options, site, tree = self.options, staging / SITE, self.plan.trees[self.target]
        with self.reporter.stage("bundle"):
            owners = lay_out({each.name: self._wheel(each, built) for each in tree}, site)
            keep = [*options.keep, *self._kept_by_recipes()]
            trimmed = trim_tree(site, options.trim or "app", keep, options.drop)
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

    def _wheel(self, package: ResolvedPackage, built: Mapping[str, Path]) -> Path:
        if package.wheel:
            fetcher = fetcher_for(self.plan, self.options.settings, self.store)
            return fetch_listed(fetcher, package.wheel, self.reporter)[0]
        spec = self.plan.spec_of(package.name, self.target)
        assert spec
        return built[spec.key]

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
        if not options.test:
            return Verdict("not run", reason="--no-test was given")
        log = store.folder("logs") / f"bundle-{target.label}.test.log"
        log.write_text("")
        try:
            catalog = Catalog(options.catalog)
            python_only = replace(options, with_=(), without=())
            test, provisioner = prepare_smoke_test(
                target, python_only, catalog, store, self.reporter
            )
            test = replace(test, trees=[site], script=self.check.script, files=self.check.files)
            root = find_root(target, options.settings, provisioner)
            with self.reporter.stage("test"):
                verdict = run_smoke_test(test, root, provisioner, log)
        except NoRunnerError as error:
            if self.check.script:
                message = f"{self.check.script} cannot be run: {error.message.rstrip('.')}."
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
