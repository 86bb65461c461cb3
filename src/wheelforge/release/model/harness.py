"""Runs a recipe's model scripts through the harness, and reads what they found."""

from __future__ import annotations

import json
import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from wheelforge.buildenv.conda import provision_conda_env
from wheelforge.buildenv.uv import UnsatisfiableError, run_uv
from wheelforge.catalog.bundled import bundled
from wheelforge.catalog.toolchains import load_toolchain
from wheelforge.core.errors import InputError, WorkError
from wheelforge.core.events import Reporter
from wheelforge.core.hashing import hash_value
from wheelforge.core.targets import DEFAULT_PYTHON
from wheelforge.release.model.runtime import ModelRuntime
from wheelforge.sources.fetcher import Fetcher
from wheelforge.store.store import Facts
from wheelforge.system.process import CommandError, clean_environment, run

ENTRY = "run_step.py"


def stage_step(runtime: ModelRuntime, request: Mapping[str, object], folder: Path) -> None:
    """Fill `folder` with the harness, the recipe's scripts and what is asked of them."""
    ignore = shutil.ignore_patterns("__pycache__")
    shutil.copytree(bundled("model-harness"), folder, ignore=ignore, dirs_exist_ok=True)
    scripts = runtime.scripts
    for name in scripts.all_files:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(runtime.folder / name, folder / name)
    whole = {"check": scripts.check, "prepare": scripts.prepare, **request}
    (folder / "request.json").write_text(json.dumps(whole), encoding="ascii")


def read_result(output: Path) -> dict[str, Any]:
    result: dict[str, Any] = json.loads((output / "result.json").read_bytes())
    if "error" in result:
        raise InputError(result["error"], result["remedy"])
    return result


def run_on_build_machine(
    runtime: ModelRuntime,
    version: str,
    request: Mapping[str, object],
    output: Path,
    fetcher: Fetcher,
    reporter: Reporter,
) -> dict[str, Any]:
    """The step's files are left in `output`."""
    toolchain = load_toolchain("linux")
    env = toolchain.conda_env(toolchain.common.python[DEFAULT_PYTHON])
    python = provision_conda_env(env, fetcher, reporter) / "bin" / "python3"
    site = _install_tools(runtime, version, python, fetcher, reporter)
    stage_step(runtime, request, output / "scripts")
    environ = clean_environment(
        PYTHONPATH=str(site), WHEELFORGE_OUTPUT=str(output), TMPDIR=str(output)
    )
    try:
        with reporter.stage(str(request["step"])):
            run([python, "-s", output / "scripts" / ENTRY], env=environ)
    except CommandError as error:
        raise WorkError(
            f"{runtime.name} stopped at {request['model']} on the build machine: {error.message}",
            "The model may be damaged, or too large for the free memory.",
            detail=error.detail,
        ) from None
    result = read_result(output)
    for warning in result["warnings"]:
        reporter.warn(warning)
    return result


def _install_tools(
    runtime: ModelRuntime, version: str, python: Path, fetcher: Fetcher, reporter: Reporter
) -> Path:
    wanted = []
    for each in map(Requirement, runtime.scripts.requires):
        if canonicalize_name(each.name) == runtime.name and not each.specifier:
            each.specifier &= f"=={version}"
        wanted.append(str(each))

    def install(folder: Path) -> Facts:
        options = ["--python", str(python), "--target", str(folder), "--only-binary=:all:"]
        try:
            with reporter.stage("tools"):
                run_uv(["pip", "install", *options, "--", *wanted], fetcher)
        except UnsatisfiableError as error:
            error.message = f"The build machine cannot get {', '.join(wanted)}."
            error.remedy = "Choose another version with --runtime, or add an index that has it."
            raise
        return {"label": f"model tools of {runtime.name} {version}"}

    key = hash_value(["model tools", DEFAULT_PYTHON, wanted])
    return fetcher.store.ensure("tools", key, install, reporter).path
