"""Takes one target's wheels through each step of a bundle, in a folder of its own."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from wheelforge.audit import audit_wheel
from wheelforge.core.errors import WorkError
from wheelforge.core.findings import Finding, errors_in
from wheelforge.core.hashing import hash_file
from wheelforge.core.sizes import parse_size
from wheelforge.finish.trim import TrimReport, compile_patterns, trim_tree
from wheelforge.plan.plan import Plan
from wheelforge.release.bundle.archives import write_archives
from wheelforge.release.bundle.layout import (
    ARCHIVE,
    HOME,
    OUTPUTS,
    PREFIX,
    RUNTIME_ARCHIVE,
    SITE,
    Layout,
)
from wheelforge.release.bundle.reduction import Reduction
from wheelforge.release.bundle.result import Bundle, ShrinkReport
from wheelforge.release.bundle.runs import BundleRunner
from wheelforge.release.bundle.runtime import add_runtime, library_folder
from wheelforge.release.bundle.savings import over_budget, rank_cuts
from wheelforge.release.bundle.sbom import write_sbom_and_notices
from wheelforge.release.bundle.shrink.keeping import matching
from wheelforge.release.bundle.site import (
    Owners,
    lay_out,
    lay_out_prefix,
    share_libraries,
    write_records,
)
from wheelforge.release.bundle.sizes import PackageSize, measure, zipped_size
from wheelforge.release.bundle.wheels import BundledWheels


class Assembly:
    def __init__(self, plan: Plan, runner: BundleRunner, root: Path) -> None:
        self._plan, self._runner, self._root = plan, runner, root
        self._target, self._options, self._reporter = runner.target, runner.options, runner.reporter
        self._specs = [spec for spec in plan.specs if spec.target == runner.target]
        self._budget = parse_size(self._options.budget) if self._options.budget else None
        self._findings: list[Finding] = []

    def assemble(self, wheels: BundledWheels, destination: Path) -> Bundle:
        options, runner, root = self._options, self._runner, self._root
        self._note(wheels.findings)
        not_run = runner.why_not_run()
        has_python = options.runtime or not not_run or runner.python.is_at_hand
        python = runner.python.installed if has_python else None
        with self._reporter.stage("bundle"):
            layout, owners = Layout(root), lay_out(wheels.paths, root / SITE)
            outside = lay_out_prefix(wheels.paths, root / (HOME if options.runtime else PREFIX))
            if python and options.runtime:
                layout = add_runtime(root, python, self._target)
            else:
                self._note(outside)
            trimmed = self._trim(layout)
            shared = share_libraries(layout.site)

        reduction = Reduction(layout, options, runner, self._reporter)
        reduction.study(may_be_over_budget=self._may_be_over_budget(layout))
        reduction.shrink()
        _adopt(owners, reduction.stubs)
        write_records(layout.site, owners)
        self._audit(layout, python.prefix if python else None)
        reduction.compile()
        reduction.clean()
        _adopt(owners, reduction.bytecode)
        write_records(layout.site, owners)
        verdict = not_run or runner.test(layout)
        self._note(reduction.changes_in(verdict.output))
        for warning in verdict.warnings:
            self._reporter.warn(warning)

        with self._reporter.stage("pack"):
            self._describe(layout, wheels.paths)
            write_archives(layout)
        archives = [root / name for name in (ARCHIVE, RUNTIME_ARCHIVE) if (root / name).exists()]
        packages = self._sizes(owners)
        shrunk = _report_shrinking(reduction, packages) if options.shrink else None
        bundle = Bundle(
            target=self._target,
            folder=destination,
            paths={
                key: destination / name
                for key, name in OUTPUTS.items()
                if (root / name).exists() or key == "report" or (key == "removed" and shrunk)
            },
            zipped=sum(archive.stat().st_size for archive in archives),
            sha256=hash_file(root / ARCHIVE),
            runtime_sha256=hash_file(root / RUNTIME_ARCHIVE) if options.runtime else None,
            budget=self._budget,
            packages=packages,
            trimmed=trimmed.saved,
            shared=shared,
            shrunk=shrunk,
            compiled=options.compile,
            findings=self._findings,
            verdict=verdict,
        )
        return self._held_to_budget(bundle, reduction)

    def _trim(self, layout: Layout) -> TrimReport:
        """Trimming gets only the patterns that concern it: a --keep may be meant for shrinking."""
        options, names = self._options, layout.files()
        self._note(
            Finding("pattern-unused", "warning", "", f"The pattern '{pattern}' matches no file.")
            for pattern in options.keep
            if not matching(layout, names, [pattern.lstrip("!")])
        )
        paths = [_member(name) for name in names if name.startswith(f"{SITE}/")]
        # Restoring a package that was shrunk away should not bring back its tests and headers.
        packages = {path.partition("/")[0] for path in paths if "/" in path and options.shrink}
        patterns = [pattern for pattern in options.keep if pattern not in packages]
        patterns += [pattern for spec in self._specs for pattern in spec.body.trim.keep]
        keep = [p for p in patterns if any(compile_patterns([p.lstrip("!")]).match_files(paths))]
        trimmed = trim_tree(layout.site, options.trim, list(dict.fromkeys(keep)), options.drop)
        self._note(trimmed.findings)
        return trimmed

    def _audit(self, layout: Layout, python: Path | None) -> None:
        target = self._target
        # On Android the runtime's libraries serve the whole app, so it is judged as one.
        whole = layout.root if layout.stdlib and target.os == "android" else layout.site
        with self._reporter.stage("audit"):
            findings = audit_wheel(
                whole,
                ignore_for={spec.name: spec.body.audit.ignore for spec in self._specs},
                abi=target.abi.name,
                api=target.api,
                python=python,
            ).findings
            if errors := errors_in(findings):
                cut = self._options.drop or self._plan.omitted
                raise WorkError(
                    f"The bundle for {target.label} failed its audit, so it was not written.",
                    "Check --drop and --omit: what is missing may have gone with them." * bool(cut),
                    findings=errors,
                )
        self._note(findings)

    def _describe(self, layout: Layout, wheels: Mapping[str, Path]) -> None:
        shipped = sorted((layout.root / library_folder(self._target)).glob("*.so*"))
        runtime = self._runner.python.components(shipped) if self._options.runtime else []
        hashes = {package: hash_file(path) for package, path in wheels.items()}
        name = f"bundle-{self._target.label}"
        unlicensed = write_sbom_and_notices(
            layout.site, layout.root, name, runtime=runtime, wheel_hashes=hashes
        )
        if unlicensed:
            self._reporter.note(f"no licence is stated by {', '.join(unlicensed)}")

    def _note(self, findings: Iterable[Finding]) -> None:
        for finding in findings:
            self._findings.append(finding)
            if finding.severity == "warning":
                origin = f" (from {finding.package})" if finding.package else ""
                where = f"{finding.location}{origin}: " if finding.path else ""
                text = f"[{finding.code}] {where}{finding.message} {finding.remedy}"
                self._reporter.warn(text.strip())

    def _sizes(self, owners: Owners) -> list[PackageSize]:
        files, sizes = measure(self._root / ARCHIVE, owners.__getitem__), []
        for package in self._plan.trees[self._target]:
            name, users = package.name, package.needed_by
            spec = None if package.wheel else self._plan.spec_of(name, self._target)
            version = spec.full_version if spec else str(package.chosen.version)
            flags = [flag for flag, value in spec.features.items() if value is True] if spec else []
            wheel = spec.repaired_wheel if spec else None
            size = PackageSize(name, version, package.origin, users, flags, files[name], wheel)
            sizes.append(size)
        if self._options.runtime:
            (runtime,) = measure(self._root / RUNTIME_ARCHIVE, lambda name: "").values()
            sizes.append(PackageSize("Python", self._target.python, "runtime", (), (), runtime))
        return sorted(sizes, key=lambda package: -package.zipped)

    def _may_be_over_budget(self, layout: Layout) -> bool:
        options = self._options
        if self._budget is None or options.shrink or not options.script:
            return False
        sizes = (zipped_size(layout.root, name) for name in layout.files())
        return options.compile or sum(sizes) > self._budget

    def _held_to_budget(self, bundle: Bundle, reduction: Reduction) -> Bundle:
        if self._budget is None or bundle.zipped <= self._budget:
            return bundle
        footprint, shrinking = reduction.footprint, reduction.shrinking
        unneeded = shrinking.removed if shrinking and not self._options.shrink else ()
        cuts = rank_cuts(
            reduction.layout.site,
            bundle.packages,
            self._plan.trees[self._target],
            self._specs,
            loaded=set(map(_member, reduction.as_shipped(footprint.opened if footprint else ()))),
            unneeded=set(map(_member, reduction.as_shipped(unneeded))),
        )
        label, traced = self._target.label, shrinking is not None
        error = over_budget(
            label, bundle.zipped, self._budget, bundle.packages, cuts, traced=traced
        )
        return replace(bundle, cuts=cuts, error=error)


def _member(name: str) -> str:
    """What a file of the bundle is called in its zip."""
    return name.removeprefix(f"{SITE}/")


def _adopt(owners: Owners, made: Mapping[str, str]) -> None:
    """A file that was made from another belongs to the same package."""
    for new, old in made.items():
        if old.startswith(f"{SITE}/"):
            owners[_member(new)] = owners[_member(old)]


def _report_shrinking(reduction: Reduction, packages: Sequence[PackageSize]) -> ShrinkReport:
    shrinking, footprint = reduction.shrinking, reduction.footprint
    assert shrinking and footprint
    opened = set(map(_member, reduction.as_shipped(footprint.opened)))
    loaded = [file for package in packages for file in package.files if file.path in opened]
    return ShrinkReport(
        loaded_zipped=sum(file.zipped for file in loaded),
        loaded_unzipped=sum(file.unzipped for file in loaded),
        removed=sorted(map(_member, shrinking.removed)),
        removed_unzipped=sum(shrinking.graph.sizes[name] for name in shrinking.removed),
        risks=shrinking.risks,
    )
