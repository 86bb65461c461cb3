"""Runs a built wheel's test, and remembers that it passed."""

from __future__ import annotations

import re
import shlex
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from pathlib import Path

from wheelforge.buildenv.provision import Provisioner
from wheelforge.core.errors import WorkError
from wheelforge.core.hashing import hash_file, hash_value
from wheelforge.execute.logs import log_path
from wheelforge.plan.packages import ResolvedPackage
from wheelforge.plan.settings import BuildSettings
from wheelforge.plan.spec import BuildSpec
from wheelforge.runners.identity import runner_identity
from wheelforge.runners.roots import NoRunnerError, Root, find_root
from wheelforge.runners.smoke import SmokeTest, Verdict, run_smoke_test
from wheelforge.store.store import Facts
from wheelforge.system.snapshots import restore

_WANTS_A_PACKAGE = re.compile("ModuleNotFoundError|PackageNotFoundError")


def verify(
    spec: BuildSpec,
    wheel: Path,
    companions: Sequence[Path],
    digests: Mapping[Path, str],
    provisioner: Provisioner,
    settings: BuildSettings,
    tree: Sequence[ResolvedPackage] = (),
) -> Verdict:
    """`companions` were built before it. `tree` has the versions that the app will use."""
    reporter, out = provisioner.reporter, settings.out

    def attempt(_: Path) -> Facts:
        store = provisioner.store
        with reporter.stage("test"), tempfile.TemporaryDirectory(dir=store.folder("tmp")) as folder:
            recipe = Path(folder, "recipe")
            if spec.recipe_files:  # as the key knows it, whatever was edited during the build
                restore(spec.recipe_files.snapshot, recipe, store.snapshots)
            test = _smoke_test(spec, wheel, recipe)
            verdict, missing = _run(spec, test, companions, tree, out, root, provisioner)
        return {"label": spec.label, "verdict": asdict(verdict), "missing": missing}

    try:
        root = find_root(spec.target, settings, provisioner)
        inputs = [
            [digests[each] for each in (wheel, *companions)],
            [spec.body.test.model_dump(), dict(spec.digests), spec.plain_features],
            [str(each.chosen.version) for each in _required(spec.name, tree)],
            [runner_identity(spec.toolchain, root), hash_file(Path(__file__))],
            hash_file(Path(__file__).with_name("dependencies.py")),
        ]
        facts = provisioner.store.ensure("tests", hash_value(inputs), attempt, reporter).facts
        patterns = (f"{name.replace('-', '_')}-*.whl" for name in facts["missing"])
        if arrived := sorted(file.name for pattern in patterns for file in out.glob(pattern)):
            key = hash_value([inputs, arrived])
            facts = provisioner.store.ensure("tests", key, attempt, reporter).facts
    except NoRunnerError as error:
        return Verdict("not run", reason=error.message, remedy=error.remedy)
    verdict = Verdict(**facts["verdict"])
    for warning in verdict.warnings:
        reporter.warn(warning)
    return verdict


def untested_error(wheel: Path, verdict: Verdict) -> WorkError:
    return WorkError(
        f"A test is required, and {wheel.name} was not run: {verdict.reason}.",
        f"{verdict.remedy} Then build again, or run: wheelforge test {shlex.quote(str(wheel))}"
        if verdict.remedy
        else "Leave out --no-test; or --require-test, and require-test in the configuration.",
    )


def _run(
    spec: BuildSpec,
    test: SmokeTest,
    companions: Sequence[Path],
    tree: Sequence[ResolvedPackage],
    out: Path,
    root: Root | None,
    provisioner: Provisioner,
) -> tuple[Verdict, Sequence[str]]:
    """Also returns the requirements that it ran without."""
    from wheelforge.execute.dependencies import DependencyFinder, no_wheels_error

    wheel, log = test.wheels[0], log_path(spec, provisioner.store)
    pins = {each.name: each.chosen.version for each in _required(spec.name, tree)}
    finder = DependencyFinder(
        spec.target,
        provisioner.fetcher,
        provisioner.reporter,
        given=companions,
        folder=out,
        pins=pins,
    )
    # A recipe's script may use the wheels that the package was compiled against.
    kept = list(companions) if test.script else []
    found = finder.find([wheel, *kept], spec.body.test.requires)
    # A recipe says what its test cannot do without, so it is tried with what there is.
    if found.missing and spec.origin == "generic":
        raise no_wheels_error(found.missing, spec.target)
    verdict = run_smoke_test(
        replace(test, companions=[*found.wheels, *kept]), root, provisioner, log
    )
    if verdict.status == "failed":
        if found.missing and _WANTS_A_PACKAGE.search(verdict.output):
            raise no_wheels_error(found.missing, spec.target)
        kept_in = f"The wheel is kept in {wheel.parent}; --no-test writes it out untested."
        remedies = (verdict.remedy, f"The whole log is {log}", kept_in)
        raise WorkError(
            f"{wheel.name} failed its test ({verdict.runner}), so it was not written. "
            f"{verdict.reason}",
            "\n".join(filter(None, remedies)),
            detail=verdict.output,
        )
    if found.missing:
        warning = f"it was tested without {', '.join(found.missing)}, for want of a wheel"
        verdict = replace(verdict, warnings=[warning, *verdict.warnings])
    return verdict, found.missing


def _required(name: str, tree: Sequence[ResolvedPackage]) -> list[ResolvedPackage]:
    """What a package of the tree leads to. The tree lists dependencies first."""
    names = {name}
    for package in reversed(tree):
        names.update(package.requires if package.name in names else ())
    known = (package for package in tree if package.chosen.version.release != (0,))
    return [package for package in known if package.name in names - {name}]


def _smoke_test(spec: BuildSpec, wheel: Path, folder: Path) -> SmokeTest:
    assert spec.python
    test = spec.body.test
    return SmokeTest(
        target=spec.target,
        toolchain=spec.toolchain,
        python=spec.python,
        wheels=[wheel],
        script=folder / test.script if test.script else None,
        files=[folder / name for name in test.files],
        features=spec.plain_features,
        timeout=test.timeout,
        exempt=test.exempt,
        published=() if spec.checkout or spec.body.source.path else [spec.name],
    )
