"""Runs a built wheel's test, and remembers that it passed."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import Path

from wheelforge.buildenv.provision import Provisioner
from wheelforge.core.errors import WorkError
from wheelforge.core.hashing import hash_value
from wheelforge.execute.logs import log_path
from wheelforge.plan.settings import BuildSettings
from wheelforge.plan.spec import BuildSpec
from wheelforge.runners.qemu import describe_runner
from wheelforge.runners.roots import NoRunnerError, find_root
from wheelforge.runners.smoke import SmokeTest, Verdict, run_smoke_test
from wheelforge.store.store import Facts


def verify(
    spec: BuildSpec,
    wheel: Path,
    companions: Sequence[Path],
    digests: Mapping[Path, str],
    provisioner: Provisioner,
    settings: BuildSettings,
) -> Verdict:
    def attempt(_: Path) -> Facts:
        log = log_path(spec, provisioner.store)
        with provisioner.reporter.stage("test"):
            verdict = run_smoke_test(
                _smoke_test(spec, wheel, companions, settings.out), root, provisioner, log
            )
            if verdict.status == "failed":
                raise WorkError(
                    f"{wheel.name} failed its test ({verdict.runner}), so it was not written. "
                    f"{verdict.reason}",
                    f"The whole log is {log}\nThe wheel is kept in {wheel.parent}",
                    detail=verdict.output,
                )
        return {"label": spec.label, "verdict": asdict(verdict)}

    try:
        root = find_root(spec.target, settings, provisioner)
        inputs = [digests[each] for each in (wheel, *companions)]
        runner = [
            describe_runner(spec.toolchain.abi.emulator.cpu, spec.toolchain, root),
            root and str(root.path),
        ]
        key = hash_value([inputs, spec.body.test.model_dump(), dict(spec.digests), runner])
        entry = provisioner.store.ensure("tests", key, attempt, provisioner.reporter)
    except NoRunnerError as error:
        return Verdict("not run", reason=error.message, remedy=error.remedy)
    return Verdict(**entry.facts["verdict"])


def _smoke_test(spec: BuildSpec, wheel: Path, companions: Sequence[Path], out: Path) -> SmokeTest:
    assert spec.python
    test, folder = spec.body.test, spec.recipe_folder or Path()
    return SmokeTest(
        target=spec.target,
        toolchain=spec.toolchain,
        python=spec.python,
        wheels=[wheel],
        companions=companions,
        requirements=test.requires,
        # A recipe lists what its test needs; without one, the wheel's metadata must tell.
        with_dependencies=spec.origin == "generic",
        wheel_folders=[out.resolve()] if out.is_dir() else [],
        script=folder / test.script if test.script else None,
        files=[folder / name for name in test.files],
        features=spec.plain_features,
        timeout=test.timeout,
    )
