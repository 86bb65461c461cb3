"""Installs wheels into the target's Python and runs them."""

from __future__ import annotations

import json
import re
import shutil
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from wheelforge.buildenv.provision import Provisioner
from wheelforge.buildenv.uv import UnsatisfiableError
from wheelforge.core.targets import Target
from wheelforge.formats.archive import unpack
from wheelforge.plan.spec import BuildSpec, TargetPython, ToolchainSpec
from wheelforge.runners import harness
from wheelforge.runners.adb import Device
from wheelforge.runners.device import install_python, run_on_device
from wheelforge.runners.qemu import android_launcher, describe_runner, target_interpreter
from wheelforge.runners.roots import NoRunnerError, Root
from wheelforge.runners.site import (
    InstalledModules,
    install_requirements,
    install_tree,
    install_wheel,
    unmet_dependencies,
)
from wheelforge.system.process import CommandError, Completed, run

_OPTIONAL_MODULE = re.compile(r"No module named '_(bz2|lzma|sqlite3|ssl)'\s*\Z")


@dataclass(frozen=True)
class Verdict:
    status: Literal["passed", "failed", "not run"]
    runner: str = ""
    reason: str = ""
    remedy: str = ""
    output: str = ""
    latencies: Sequence[Mapping[str, Any]] = ()  # in seconds, from a benchmark


@dataclass(frozen=True)
class SmokeTest:
    target: Target
    toolchain: ToolchainSpec
    python: TargetPython
    wheels: Sequence[Path]
    companions: Sequence[Path] = ()  # installed with them, not tested
    requirements: Sequence[str] = ()
    with_dependencies: bool = False  # also install what the wheels' metadata requires
    wheel_folders: Sequence[Path] = ()  # where requirements are looked for, besides the indexes
    script: Path | None = None
    files: Sequence[Path] = ()
    features: Mapping[str, object] = field(default_factory=dict)
    timeout: float = 600
    trees: Sequence[Path] = ()  # site-packages folders, tested as they are
    benchmark: bool = False
    pytest: Sequence[str] | None = None  # its arguments
    test_archives: Sequence[Path] = ()  # the tests that were split out of the wheels


def run_smoke_test(
    test: SmokeTest, place: Root | Device | None, provisioner: Provisioner, log: Path
) -> Verdict:
    """On a device, or under qemu: on Android's libraries, or on the Linux toolchain's."""
    runner = (
        place.description if isinstance(place, Device) else describe_runner(test.toolchain, place)
    )
    with tempfile.TemporaryDirectory(dir=provisioner.store.folder("tmp")) as temporary:
        folder = Path(temporary)
        _stage(test, folder, provisioner)
        try:
            result = _start(test, folder, place, provisioner, log)
        except CommandError as error:
            if isinstance(test.python, BuildSpec) and (
                missing := _OPTIONAL_MODULE.search(error.detail)
            ):
                raise NoRunnerError(
                    f"it imports {missing[1]}, which the Python built from source lacks",
                    "Choose a complete one with --target-python.",
                    detail=error.detail,
                ) from error
            reason = f"Python {error.message.partition(' ')[2]}"
            return Verdict("failed", runner, reason, output=error.detail)
    before, finished, after = result.output.replace("\r\n", "\n").rpartition(f"\n{harness.RESULT}")
    if not finished:
        return Verdict("failed", runner, "Python left before the end.", output=result.output)
    latencies, _, rest = after.partition("\n")
    return Verdict("passed", runner, output=before + rest, latencies=json.loads(latencies))


def _stage(test: SmokeTest, folder: Path, provisioner: Provisioner) -> None:
    """Put all that the harness needs in `folder`, which may then move to another machine."""
    contents = _install(test, folder / "site", provisioner)
    (folder / "test").mkdir()
    for file in filter(None, (test.script, *test.files)):
        (shutil.copytree if file.is_dir() else shutil.copy)(file, folder / "test" / file.name)
    extensions = (file for each in contents for file in each.extensions)
    plan = {
        "script": test.script and test.script.name,
        "benchmark": test.benchmark,
        "pytest": test.pytest,
        "imports": [name for each in contents for name in each.imports],
        "extensions": [str(file.relative_to(folder / "site")) for file in extensions],
    }
    (folder / "plan.json").write_text(json.dumps(plan), encoding="utf-8")
    shutil.copy(harness.__file__, folder / "harness.py")


def _start(
    test: SmokeTest, folder: Path, place: Root | Device | None, provisioner: Provisioner, log: Path
) -> Completed:
    target, toolchain, arguments = test.target, test.toolchain, ["-P", "../harness.py"]

    def environ(home: object) -> dict[str, str]:
        return {
            **dict.fromkeys(("HOME", "TMPDIR"), str(home)),
            "PYTHONPATH": f"{home}/site",
            "PYTHONUNBUFFERED": "1",
            "WHEELFORGE_FEATURES": json.dumps(test.features),
        }

    if isinstance(place, Device):
        python = provisioner.target_python(test.python, toolchain, target)
        home = install_python(place, python, android_launcher(target, toolchain, provisioner))
        return run_on_device(place, home, folder, arguments, environ, log, test.timeout)
    interpreter = target_interpreter(target, toolchain, test.python, place, provisioner)
    command, env = [*interpreter.command, *arguments], {**interpreter.environ, **environ(folder)}
    return run(command, cwd=folder / "test", env=env, log=log, timeout=test.timeout)


def _install(test: SmokeTest, site: Path, provisioner: Provisioner) -> list[InstalledModules]:
    site.mkdir()
    python = provisioner.build_python(test.toolchain)
    for wheel in test.companions:
        install_wheel(wheel, site)
    contents = [install_wheel(wheel, site) for wheel in test.wheels]
    contents += [install_tree(tree, site) for tree in test.trees]
    for archive in test.test_archives:
        unpack(archive, unpacked := site.with_name("tests"), strip=0)
        shutil.copytree(unpacked, site, dirs_exist_ok=True)
        shutil.rmtree(unpacked)
    requirements = list(test.requirements)
    if test.with_dependencies:
        requirements += unmet_dependencies(site, test.target)
    if requirements:
        try:
            install_requirements(
                requirements,
                site,
                test.target,
                provisioner.fetcher,
                python=python,
                glibc=test.toolchain.abi.glibc,
                folders=test.wheel_folders,
            )
        except UnsatisfiableError as error:
            raise NoRunnerError(
                f"no index has all that it needs on {test.target.label} "
                f"({', '.join(requirements)})",
                "Build the missing packages into the same folder.",
                detail=error.detail,
            ) from error
    # Compiling to bytecode is many times quicker outside the emulator.
    # The hash stays valid when a copy to a device changes the files' dates.
    options = ["-qq", "--invalidation-mode=unchecked-hash", "-x", "/tests/"]
    run([python, "-m", "compileall", *options, site], check=False)
    return contents
