"""Runs a model on each provider of a target, and compares with the build machine's answer."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from wheelforge.catalog.recipes import Catalog
from wheelforge.core.errors import InputError, WorkError
from wheelforge.core.events import Reporter
from wheelforge.core.targets import Target
from wheelforge.release.model.harness import ENTRY, read_result, run_on_build_machine, stage_step
from wheelforge.release.model.result import ModelCheck, judge
from wheelforge.release.model.runtime import ModelRuntime, find_runtime
from wheelforge.release.model.wheels import GivenWheels, PlannedWheels, RuntimeWheels
from wheelforge.request.options import Options
from wheelforge.runners.adb import Device
from wheelforge.runners.roots import NoRunnerError
from wheelforge.runners.smoke import SmokeTest, Verdict, find_place, run_smoke_test
from wheelforge.sources.fetcher import Fetcher
from wheelforge.system.http import Network
from wheelforge.system.machine import require_build_machine
from wheelforge.tools.testing import prepare_smoke_test

FLOAT_TOLERANCE = 1e-3
LOW_PRECISION_TOLERANCE = 5e-2  # CPUs round 8 and 16 bits differently, layer after layer


@dataclass(frozen=True)
class CheckOptions:
    requirement: str | None = None
    wheels: Sequence[Path] = ()
    inputs: Sequence[tuple[str | None, Path]] = ()  # each file, with the input that it is for
    shapes: Mapping[str, Sequence[int]] = field(default_factory=dict)
    providers: Sequence[str] = ()
    tolerance: float | None = None
    cpu: str | None = None
    device: str | None = None  # its serial; empty for the only one
    timeout: float | None = None


def check_model(
    model: Path, options: Options, wanted: CheckOptions, reporter: Reporter
) -> Iterator[ModelCheck]:
    """One result for each target."""
    runtime = find_runtime(model, Catalog(options.catalog), wanted.requirement)
    targets = options.targets()
    require_build_machine()
    with options.open_store() as store:
        fetcher = Fetcher(
            store, Network(options.downloads_folder, options.offline), options.indexes
        )
        for target in targets:
            one = replace(options, abi=[target.abi.name], python=[target.python])
            with tempfile.TemporaryDirectory(dir=store.folder("tmp")) as work:
                run = _CheckRun(model, runtime, target, one, wanted, fetcher, reporter, Path(work))
                try:
                    checked = run.check()
                except NoRunnerError as error:
                    error.message = (
                        f"{model.name} cannot be run on {target.label}: {error.message}."
                    )
                    raise
            yield checked


@dataclass(frozen=True)
class _CheckRun:
    model: Path
    runtime: ModelRuntime
    target: Target
    options: Options
    wanted: CheckOptions
    fetcher: Fetcher
    reporter: Reporter
    work: Path

    @property
    def _about(self) -> Reporter:
        return self.reporter.about(f"{self.model.name} {self.target.label}")

    def check(self) -> ModelCheck:
        wanted, source = self.wanted, self._wheel_source()
        request = {
            "step": "reference",
            "model": str(self.model),
            "inputs": [(name, str(file)) for name, file in wanted.inputs],
            "shapes": wanted.shapes,
        }
        reference = run_on_build_machine(
            self.runtime, source.version, request, self.work, self.fetcher, self._about
        )
        wheel, verdict = self._run_on_target(source, self._stage(reference))
        default = LOW_PRECISION_TOLERANCE if reference["low_precision"] else FLOAT_TOLERANCE
        tolerance = default if wanted.tolerance is None else wanted.tolerance
        measured = read_result(self.work / "measured")["providers"]
        return ModelCheck(
            self.model,
            self.target,
            wheel=wheel.name,
            reference=reference["runtime"],
            runner=verdict.runner,
            emulated=wanted.device is None,
            tolerance=tolerance,
            inputs=reference["inputs"],
            providers=[judge(each, tolerance) for each in measured],
        )

    def _wheel_source(self) -> RuntimeWheels:
        if paths := self.wanted.wheels:
            return GivenWheels(self.runtime, paths, self.target, self.fetcher, self._about)
        return PlannedWheels(self.runtime, self.options, self.work, self.fetcher, self.reporter)

    def _stage(self, reference: Mapping[str, Any]) -> Path:
        """All that goes to the target but the wheels. The links become copies there."""
        folder = self.work / "target"
        request = {
            "step": "measure",
            "model": f"model/{self.model.name}",
            "inputs": [each["name"] for each in reference["inputs"]],
            "outputs": reference["outputs"],
            "providers": self.wanted.providers,
        }
        stage_step(self.runtime, request, folder)
        for arrays in ("inputs.npz", "expected.npz"):
            (self.work / arrays).rename(folder / arrays)
        for name in {Path(os.path.normpath(it)) for it in (self.model.name, *reference["data"])}:
            if name.is_absolute() or ".." in name.parts:
                raise InputError(
                    f"{self.model} keeps data in {name}, outside its own folder.",
                    "Export it again, with its data beside it.",
                )
            (link := folder / "model" / name).parent.mkdir(parents=True, exist_ok=True)
            link.symlink_to((self.model.parent / name).resolve())
        return folder

    def _run_on_target(self, source: RuntimeWheels, staged: Path) -> tuple[Path, Verdict]:
        options, wanted, store = self.options, self.wanted, self.fetcher.store
        device = None if wanted.device is None else Device(wanted.device)
        # First, so that a missing root or device comes to light before a long compile.
        test, provisioner = prepare_smoke_test(
            self.target, options, Catalog(options.catalog), store, self._about, device
        )
        place = find_place(self.target, options.settings, provisioner, wanted.device)
        wheels = source.gather()
        test = replace(
            test,
            companions=[w for name, w in wheels.items() if name not in self.runtime.scripts.omit],
            script=staged / ENTRY,
            files=sorted(staged.iterdir()),
            import_all=False,
            cpu=wanted.cpu,
            timeout=wanted.timeout or SmokeTest.timeout,
            output=self.work / "measured",
        )
        log = store.folder("logs") / f"model-{self.target.label}.test.log"
        log.write_text("")
        with self._about.stage("run"):
            verdict = run_smoke_test(test, place, provisioner, log)
        wheel = wheels[self.runtime.name]
        if verdict.status != "passed":
            raise WorkError(
                f"{wheel.name} did not run {self.model.name} ({verdict.runner}). {verdict.reason}",
                "If the wheel is meant for newer CPUs, pass one such as --cpu cortex-a76. If time "
                "ran out, raise --timeout. --provider leaves the other providers out.",
                detail=verdict.output,
            )
        for warning in verdict.warnings:
            self._about.warn(warning)
        return wheel, verdict
