"""Installs wheels into the target's Python and runs them."""

from __future__ import annotations

import contextlib
import re
import shutil
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from wheelforge.buildenv.provision import Provisioner
from wheelforge.core.targets import Target
from wheelforge.plan.settings import BuildSettings
from wheelforge.runners.adb import Device
from wheelforge.runners.case import PythonLayout, SmokeTest, UsedFiles, Verdict
from wheelforge.runners.device import DeviceSession, check_device
from wheelforge.runners.emulated import EmulatedSession, runtime_of
from wheelforge.runners.roots import NoRunnerError, Root, find_root
from wheelforge.runners.session import Session, Trace
from wheelforge.runners.smoke_run import SmokeRun
from wheelforge.runners.staging import stage

__all__ = [
    "Place",
    "PythonLayout",
    "SmokeTest",
    "UsedFiles",
    "Verdict",
    "find_place",
    "run_smoke_test",
    "start_python",
    "trace_script",
]

Place = Root | Device | None  # None: under qemu, on the Linux toolchain's libraries

_CACHED_BYTECODE = re.compile(r"__pycache__/([^/.]+)\.[^/]+\.pyc$")


def find_place(
    target: Target, settings: BuildSettings, provisioner: Provisioner, serial: str | None = None
) -> Place:
    """A device if `serial` is given; an empty one means the only device."""
    if serial is None:
        return find_root(target, settings, provisioner)
    check_device(device := Device(serial), target)
    return device


def run_smoke_test(
    test: SmokeTest, place: Place, provisioner: Provisioner, log: Path | None
) -> Verdict:
    with _staging_folder(provisioner) as folder:
        return _run(test, place, folder, provisioner, log)[0]


def trace_script(
    test: SmokeTest, root: Root | None, provisioner: Provisioner, log: Path
) -> tuple[Verdict, UsedFiles]:
    """Run only the script, under qemu, and learn which files it uses by any means."""
    with _staging_folder(provisioner) as folder:
        verdict, trace = _run(replace(test, import_all=False), root, folder, provisioner, log)
        if trace.problem:
            raise NoRunnerError(
                f"the files that a run opens cannot be seen here: {trace.problem}",
                "Use an x86-64 Linux machine or container that allows seccomp filters.",
            )
        opened, checked = _existing(trace.opened), _existing(trace.checked)
        files = {path for path in opened if not path.is_dir()}
        as_text = {path for path in files if path.suffix == ".py"}
        sources = {Path(_CACHED_BYTECODE.sub(r"\1.py", str(path))) for path in files}
        files |= set(filter(Path.exists, sources))
    read = {
        name
        for name in _below(folder / "site", files)
        if not _CACHED_BYTECODE.search(name) or any((tree / name).exists() for tree in test.trees)
    }
    looked_at = _below(folder / "site", (opened | checked) - files) - {"."}
    python = runtime_of(test, provisioner)
    places = (python.home, *python.library_dirs, *python.path)

    def of_python(paths: set[Path]) -> frozenset[Path]:
        return frozenset(at / name for at in places for name in _below(at.resolve(), paths))

    texts = frozenset({*_below(folder / "site", as_text), *map(str, of_python(as_text))})
    return verdict, UsedFiles(frozenset(read), frozenset(looked_at), of_python(files), texts)


def start_python(test: SmokeTest, place: Place, provisioner: Provisioner) -> str:
    """Describes the Python that started. Raises `NoRunnerError` if it did not."""
    with _staging_folder(provisioner) as folder:
        script = folder / "version.py"
        script.write_text("import sys\nprint('Python', sys.version.split()[0])\n", encoding="ascii")
        verdict, _ = _run(replace(test, script=script), place, folder, provisioner, None)
    if verdict.status != "passed":
        raise NoRunnerError(verdict.reason.rstrip("."), verdict.remedy, detail=verdict.output)
    return f"{verdict.output.strip().splitlines()[-1]}, {verdict.runner}"


def _run(
    test: SmokeTest, place: Place, folder: Path, provisioner: Provisioner, log: Path | None
) -> tuple[Verdict, Trace]:
    with contextlib.ExitStack() as stack:
        session: Session
        if isinstance(place, Device):
            session = stack.enter_context(DeviceSession(test, place, folder, provisioner))
        else:
            session = EmulatedSession(test, place, folder, provisioner)
        listed, emulated = stage(test, folder, provisioner), not isinstance(place, Device)
        verdict = SmokeRun(test, listed, session, folder, log, emulated=emulated).verdict()
        if test.output and verdict.status == "passed":
            session.fetch_output()
            shutil.copytree(folder / "output", test.output, dirs_exist_ok=True)
    if problem := session.trace.problem:
        warning = f"the test could see the build machine's files, since {problem}"
        runner = f"{verdict.runner}, not isolated"
        return replace(verdict, runner=runner, warnings=[warning, *verdict.warnings]), session.trace
    return replace(verdict, isolated=True), session.trace


@contextlib.contextmanager
def _staging_folder(provisioner: Provisioner) -> Iterator[Path]:
    with tempfile.TemporaryDirectory(dir=provisioner.store.folder("tmp")) as temporary:
        yield Path(temporary).resolve()


def _existing(paths: set[str]) -> set[Path]:
    return set(filter(Path.exists, map(Path, paths)))


def _below(folder: Path, paths: set[Path]) -> set[str]:
    return {str(path.relative_to(folder)) for path in paths if path.is_relative_to(folder)}
