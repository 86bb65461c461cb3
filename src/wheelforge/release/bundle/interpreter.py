"""Gets the target's Python, and its twin for the build machine, when a bundle first needs them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from wheelforge.buildenv.provision import InstalledPython, Provisioner
from wheelforge.core.events import Reporter
from wheelforge.core.targets import Target
from wheelforge.execute.pipeline import is_cached, run_plan
from wheelforge.execute.prerequisites import fetcher_for, require_ndk
from wheelforge.finish.sbom.component import Component
from wheelforge.plan.plan import Plan, PlannedPython
from wheelforge.plan.settings import BuildSettings
from wheelforge.plan.spec import BuildSpec, LocalPath
from wheelforge.release.bundle.sbom import describe_runtime
from wheelforge.runners.roots import NoRunnerError
from wheelforge.store.store import Store


class BundlePython:
    """A bundle of pure wheels that is not run needs neither a Python nor an NDK."""

    def __init__(
        self, plan: Plan, target: Target, settings: BuildSettings, store: Store, reporter: Reporter
    ) -> None:
        self.target, self._plan, self._settings = target, plan, settings
        self.provisioner = Provisioner(fetcher_for(plan, settings, store), None, reporter)

    @property
    def planned(self) -> PlannedPython:
        if found := self._plan.interpreters.get(self.target):
            return found
        raise NoRunnerError(
            f"there is no Python {self.target.python} for {self.target.abi.name}",
            "Choose another --python, or name one with --target-python.",
        )

    @property
    def is_at_hand(self) -> bool:
        """Whether `installed` would neither compile nor download."""
        planned, store = self._plan.interpreters.get(self.target), self.provisioner.store
        match planned and planned.python:
            case BuildSpec() as spec:
                return all(is_cached(each, store) for each in (spec, *spec.all_libraries))
            case LocalPath():
                return True
        return False

    @cached_property
    def installed(self) -> InstalledPython:
        python, provisioner = self.planned.python, self.provisioner
        if isinstance(python, BuildSpec) and not self.is_at_hand:
            plan = replace(self._plan, specs=[*python.all_libraries, python], after={})
            for outcome in run_plan(plan, self._settings, provisioner.store, provisioner.reporter):
                if outcome.error:
                    raise outcome.error
        return provisioner.target_python(python, self.planned.toolchain, self.target)

    @cached_property
    def native(self) -> Path:
        """The same version, as a program of the build machine."""
        return self.provisioner.build_python(self.planned.toolchain)

    def components(self, libraries: Sequence[Path]) -> list[Component]:
        """It, and the libraries that are shipped with it, as the SBOM lists them."""
        python = self.planned.python
        provisioner = self.with_compiler() if isinstance(python, BuildSpec) else self.provisioner
        return describe_runtime(python, self.installed, libraries, provisioner)

    def with_compiler(self) -> Provisioner:
        """On Android, with the NDK: a run starts with a launcher that it compiles."""
        plain = self.provisioner
        if self.target.os != "android":
            return plain
        return replace(plain, ndk=require_ndk(self._settings, plain.fetcher, plain.reporter))
