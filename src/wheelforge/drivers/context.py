"""What a driver is given, and how it runs commands."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from wheelforge.buildenv.environment import Environment
from wheelforge.buildenv.workspace import Workspace
from wheelforge.catalog.substitution import substitute
from wheelforge.core.events import Reporter
from wheelforge.plan.spec import BuildSpec
from wheelforge.system.isolation import without_network
from wheelforge.system.process import Command, CommandError, Completed, run

_STEP = re.compile(r"\[([\d,]+) ?/ ?([\d,]+)\] ")  # ninja's, and Bazel's


@dataclass
class BuildContext:
    spec: BuildSpec
    environment: Environment
    log: Path
    reporter: Reporter
    cpu_seconds: float = 0.0

    @property
    def workspace(self) -> Workspace:
        return self.environment.workspace

    @property
    def project(self) -> Path:
        """The folder that holds the build files."""
        return self.workspace.source / self.spec.body.build.subdir

    @property
    def arguments(self) -> list[str]:
        return self.fill(self.spec.body.build.args)

    def variable(self, name: str) -> str:
        return str(self.environment.variables[name])

    def fill(self, texts: Iterable[str]) -> list[str]:
        return [substitute(text, self.environment.variables) for text in texts]

    def run(
        self, command: Command, *, cwd: Path | None = None, env: Mapping[str, str] | None = None
    ) -> Completed:
        result = run(
            [*(() if self.environment.has_network else without_network()), *command],
            cwd=cwd or self.project,
            env={**self.environment.environ, **(env or {})},
            log=self.log,
            on_line=self._report_progress,
            check=False,
        )
        self.cpu_seconds += result.cpu_seconds
        if result.status:
            raise CommandError(command, result)
        return result

    def _report_progress(self, line: str) -> None:
        if step := _STEP.match(line):
            done, total = (int(count.replace(",", "") or 0) for count in step.groups())
            self.reporter.progress("compile", done, total)
