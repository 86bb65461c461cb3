"""What a test is to run, and what came of it."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from wheelforge.core.targets import Target
from wheelforge.plan.spec import TargetPython, ToolchainSpec


@dataclass(frozen=True)
class PythonLayout:
    """A Python for Android that the caller laid out, as an app ships it."""

    home: Path
    library_dirs: Sequence[Path]  # one of them holds libpython
    path: Sequence[Path] = ()  # added to sys.path


@dataclass(frozen=True)
class SmokeTest:
    target: Target
    toolchain: ToolchainSpec
    python: TargetPython
    wheels: Sequence[Path]
    companions: Sequence[Path] = ()  # installed with them, not tested
    script: Path | None = None
    files: Sequence[Path] = ()  # put beside the script
    features: Mapping[str, object] = field(default_factory=dict)
    timeout: float = 600
    trees: Sequence[Path] = ()  # site-packages folders, tested as they are
    benchmark: bool = False
    pytest: Sequence[str] | None = None  # its arguments
    test_archives: Sequence[Path] = ()  # the tests that were split out of the wheels
    import_all: bool = True
    compile: bool = True  # False if the trees bring their bytecode
    exempt: Mapping[str, str] = field(default_factory=dict)  # modules not to import, and why
    published: Collection[str] = ()  # distributions whose Python code is a release from upstream
    cpu: str | None = None  # qemu's model; by default, the lowest that the target allows
    runtime: PythonLayout | None = None  # runs in place of `python`
    environ: Mapping[str, str] = field(default_factory=dict)
    output: Path | None = None  # receives what the script writes to $WHEELFORGE_OUTPUT


@dataclass(frozen=True)
class Verdict:
    status: Literal["passed", "failed", "not run"]
    runner: str = ""
    reason: str = ""
    remedy: str = ""
    output: str = ""
    latencies: Sequence[Mapping[str, Any]] = ()  # in seconds, from a benchmark
    imported: int = 0  # how many modules
    skipped: Mapping[str, str] = field(default_factory=dict)  # modules not imported, and why
    warnings: Sequence[str] = ()
    isolated: bool = False  # whether the build machine's files were out of its reach


@dataclass(frozen=True)
class UsedFiles:
    """A module counts as its source, even where its cached bytecode was read."""

    site: frozenset[str]  # opened; relative to the site
    checked: frozenset[str]  # the site's files and folders that were only looked at or listed
    python: frozenset[Path]  # opened, of the target's Python
    sources: frozenset[str]  # those of `site` and `python` whose .py file was itself opened
