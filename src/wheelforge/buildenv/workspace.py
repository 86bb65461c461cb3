"""A build's work folder. Every one has the same layout, so the compiler cache serves them all."""

from __future__ import annotations

import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from wheelforge.system.atomic import remove, write_text


@dataclass(frozen=True)
class Workspace:
    root: Path

    @property
    def source(self) -> Path:
        return self.root / "source"

    @property
    def build(self) -> Path:
        return self.root / "build"

    @property
    def out(self) -> Path:
        return self.root / "out"

    @property
    def prefix(self) -> Path:
        """The libraries it needs."""
        return self.root / "prefix"

    @property
    def site(self) -> Path:
        """The wheels it needs, as built for the target."""
        return self.root / "site"

    @property
    def wheels(self) -> Path:
        """Links to the same wheels, for an installer."""
        return self.root / "wheels"

    @property
    def python(self) -> Path:
        """The target Python's headers and library."""
        return self.root / "python"

    @property
    def venv(self) -> Path:
        return self.root / "venv"

    @property
    def build_python(self) -> Path:
        return self.venv / "bin" / "python"

    @property
    def recipe(self) -> Path:
        """A copy, so that editing the recipe does not disturb a running build."""
        return self.root / "recipe"

    @property
    def toolchain(self) -> Path:
        return self.root / "toolchain"

    @property
    def temporary(self) -> Path:
        return self.root / "tmp"

    @property
    def leaks(self) -> Path:
        """Build-machine paths that the compiler wrapper kept from the compiler."""
        return self.root / "leaks.txt"

    @property
    def native_options(self) -> Path:
        """Options such as -march=native that the compiler wrapper dropped."""
        return self.root / "native-options.txt"

    @property
    def ccache_log(self) -> Path:
        """Whether each compile was a hit or a miss."""
        return self.root / "ccache-stats.log"

    @property
    def context(self) -> Path:
        return self.root / "context.json"

    @property
    def touched(self) -> Path:
        """Exists once someone has had a shell in this folder."""
        return self.root / ".touched"

    @property
    def saved_environ(self) -> Path:
        return self.root / "environ.json"

    def extra(self, name: str) -> Path:
        return self.root / "extra" / name

    def once(self, step: str, action: Callable[[], object]) -> None:
        """Skip what an earlier, interrupted run finished."""
        stamp = self.root / ".done" / step
        if not stamp.exists():
            action()
            write_text(stamp, "")

    def clear(self) -> None:
        """The steps are forgotten first, so that one cut off half way is not taken for done."""
        remove(self.root / ".done")
        remove(self.root)

    def save_context(self, variables: Mapping[str, Any]) -> None:
        write_text(self.context, json.dumps({"schema": 1, **variables}, indent=2))
