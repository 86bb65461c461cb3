"""Runs a bundle on its target: to learn what its script loads, and to test it."""

from __future__ import annotations

import tempfile
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from wheelforge.catalog.recipes import Catalog
from wheelforge.core.errors import PrerequisiteError, WorkError
from wheelforge.core.events import Reporter
from wheelforge.core.targets import Target
from wheelforge.plan.conditions import Case, evaluate
from wheelforge.plan.plan import Plan
from wheelforge.plan.settings import BuildSettings
from wheelforge.release.bundle.interpreter import BundlePython
from wheelforge.release.bundle.layout import HOME, SITE, Layout
from wheelforge.release.bundle.options import BundleOptions
from wheelforge.release.bundle.runtime import library_folder
from wheelforge.release.bundle.shrink.selection import Footprint
from wheelforge.runners.roots import NoRunnerError, find_root
from wheelforge.runners.smoke import (
    PythonLayout,
    SmokeTest,
    Verdict,
    find_place,
    run_smoke_test,
    trace_script,
)
from wheelforge.store.store import Store

_IMPORT_EACH = """\
for name in {!a}:
    try:
        __import__(name)
    except BaseException:
        pass
"""


class BundleRunner:
    def __init__(
        self,
        plan: Plan,
        target: Target,
        settings: BuildSettings,
        options: BundleOptions,
        store: Store,
        reporter: Reporter,
    ) -> None:
        self.target, self.settings = target, settings
        self.options, self.reporter = options, reporter
        self.python = BundlePython(plan, target, settings, store, reporter)
        specs = [spec for spec in plan.specs if spec.target == target]
        self._exempt = dict(_exemptions(plan, target, options))
        local = {spec.name for spec in specs if spec.checkout or spec.body.source.path}
        local |= {each.name for each in plan.trees[target] if each.chosen.direct}
        self._published = [each.name for each in plan.trees[target] if each.name not in local]
        self._log = store.folder("logs") / f"bundle-{target.label}.test.log"
        self._log.write_text("")

    def why_not_run(self) -> Verdict | None:
        """Raises instead, if the user counts on a run."""
        if not self.settings.test:
            return Verdict("not run", reason="--no-test was given")
        python = self.python
        try:
            find_place(self.target, self.settings, python.provisioner, self.options.device)
            if self.options.shrink:
                find_root(self.target, self.settings, python.provisioner)
            _ = python.planned
        except NoRunnerError as error:
            return self._not_run(error)
        return None

    def trace(self, layout: Layout) -> Footprint | None:
        """None if nothing can be traced here, and nothing depends on it."""
        try:
            verdict, footprint = self._trace(layout, self._test(layout))
        except NoRunnerError as error:
            if self.options.shrink:
                self._not_run(error)
            return None
        if verdict.status == "failed":
            raise self._failure(verdict, "failed its test", "--keep, --omit and --trim")
        return footprint

    def trace_imports(self, layout: Layout, modules: Sequence[str]) -> Footprint:
        """Up to the first that crashes, if one does."""
        with tempfile.TemporaryDirectory() as temporary:
            script = Path(temporary, "kept-modules.py")
            wanted = [module for module in modules if module not in self._exempt]
            script.write_text(_IMPORT_EACH.format(wanted), encoding="ascii")
            test = replace(self._test(layout), script=script, files=(), benchmark=False)
            verdict, footprint = self._trace(layout, test)
        if verdict.status == "failed":
            self.reporter.warn(
                f"what --keep names may lack files, since importing it failed: {verdict.reason}"
            )
        return footprint

    def test(self, layout: Layout) -> Verdict:
        options, python = self.options, self.python
        try:
            place = find_place(self.target, self.settings, python.provisioner, options.device)
            # Importing everything would only meet the modules that --shrink removed.
            test = replace(
                self._test(layout), import_all=not options.shrink, compile=not options.compile
            )
            with self.reporter.stage("test"):
                verdict = run_smoke_test(test, place, python.with_compiler(), self._log)
        except NoRunnerError as error:
            return self._not_run(error)
        if verdict.status != "failed":
            return verdict
        if options.shrink:
            raise self._failure(verdict, "failed its test once it was shrunk", "--keep")
        options_to_see = "--keep '*.py', " if options.compile else ""
        raise self._failure(
            verdict, "failed its test", f"{options_to_see}--keep, --omit and --trim"
        )

    def _test(self, layout: Layout) -> SmokeTest:
        python, options, root = self.python, self.options, layout.root
        runtime = PythonLayout(root / HOME, [root / library_folder(self.target)])
        return SmokeTest(
            self.target,
            python.planned.toolchain,
            python.planned.python,
            wheels=(),
            trees=[layout.site],
            script=options.script,
            files=options.data,
            benchmark=options.benchmark,
            timeout=options.timeout or SmokeTest.timeout,
            exempt=self._exempt,
            published=self._published,
            runtime=runtime if options.runtime else None,
            compile=False,
        )

    def _trace(self, layout: Layout, test: SmokeTest) -> tuple[Verdict, Footprint]:
        python, root = self.python, layout.root
        system = find_root(self.target, self.settings, python.provisioner)
        with self.reporter.stage("trace"):
            verdict, used = trace_script(test, system, python.with_compiler(), self._log)

        def own(names: Iterable[str | Path]) -> frozenset[str]:
            paths = (root / SITE / name for name in names)  # an absolute name stays as it is
            return frozenset(str(p.relative_to(root)) for p in paths if p.is_relative_to(root))

        opened = own([*used.site, *used.python])
        return verdict, Footprint(opened, own(used.checked), own(used.sources), verdict.output)

    def _not_run(self, error: NoRunnerError) -> Verdict:
        options, cause = self.options, error.message.rstrip(".")
        message = f"The bundle for {self.target.label} cannot be run: {cause}."
        if self.settings.require_test:
            raise WorkError(message, error.remedy, detail=error.detail) from error
        if options.script or options.device is not None:
            raise PrerequisiteError(message, error.remedy, detail=error.detail) from error
        return Verdict("not run", reason=cause, remedy=error.remedy)

    def _failure(self, verdict: Verdict, what: str, options: str) -> WorkError:
        remedy = verdict.remedy or f"If a file is missing, see {options}."
        return WorkError(
            f"The bundle for {self.target.label} {what} ({verdict.runner}), so it was not "
            f"written. {verdict.reason}",
            f"{remedy} The whole log is {self._log}",
            detail=verdict.output,
        )


def _exemptions(plan: Plan, target: Target, options: BundleOptions) -> Iterator[tuple[str, str]]:
    """Modules that work only inside an app, and why. A recipe speaks for published wheels too."""
    yield from ((module, "--exempt was given") for module in options.exempt)
    catalog = Catalog(options.catalog)
    for package in plan.trees[target]:
        if spec := plan.spec_of(package.name, target):
            yield from spec.body.test.exempt.items()
        elif recipe := catalog.find_for(package.name, target.os):
            case = Case(target, str(package.chosen.version), ())
            yield from evaluate(recipe.file, case).test.exempt.items()
