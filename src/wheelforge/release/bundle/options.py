"""What a bundle is asked to be, beyond the packages of its plan."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from wheelforge.catalog.schema import Profile
from wheelforge.core.errors import InputError
from wheelforge.core.sizes import parse_size
from wheelforge.finish.trim import compile_patterns
from wheelforge.plan.settings import BuildSettings


@dataclass(frozen=True)
class BundleOptions:
    """Refuses bad input when it is made, rather than after an hour of compiling."""

    trim: Profile = "app"
    keep: Sequence[str] = ()
    drop: Sequence[str] = ()
    budget: str | None = None
    script: Path | None = None
    data: Sequence[Path] = ()
    exempt: Sequence[str] = ()  # modules that the test does not import
    catalog: Sequence[Path] = ()  # whose recipes exempt modules of published wheels too
    benchmark: bool = False
    device: str | None = None  # its serial; empty for the only one
    timeout: float | None = None
    shrink: bool = False
    compile: bool = False
    runtime: bool = False

    def __post_init__(self) -> None:
        parse_size(self.budget or "0")
        compile_patterns([*self.keep, *self.drop])
        for path in (*self.data, *filter(None, [self.script])):
            if not path.exists():
                raise InputError(f"{path} does not exist.", "Check the path.")
        if self.script and not self.script.is_file():
            raise InputError(f"--script {self.script} is a folder.", "Name a Python file.")
        if self.shrink and not self.script:
            raise InputError(
                "--shrink keeps what a script loads, and no script was given.",
                "Pass --script FILE, with a script that does what the app does.",
            )
        if self.benchmark and not self.script:
            raise InputError(
                "--benchmark has no script to time.",
                "Pass --script FILE. Its functions named bench_* are timed, or else all of it.",
            )

    def refuse_contradictions(self, settings: BuildSettings) -> None:
        needs_a_run = {
            "--script": self.script is not None,
            "--device": self.device is not None,
            "--require-test": settings.require_test,
        }
        for option, given in needs_a_run.items():
            if given and not settings.test:
                raise InputError(
                    f"{option} and --no-test contradict each other.", "Give one of them."
                )
