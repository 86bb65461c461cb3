"""Fetches, provisions and compiles one spec, resuming whatever an earlier run left."""

from __future__ import annotations

import shutil
from pathlib import Path

from wheelforge.buildenv.crossenv import BuildPython
from wheelforge.buildenv.dropped import dropped_options
from wheelforge.buildenv.environment import Environment, prepare_environment
from wheelforge.buildenv.prefixes import INSTALL_PREFIX, make_relocatable
from wheelforge.buildenv.provision import Provisioner
from wheelforge.buildenv.workspace import Workspace
from wheelforge.core.errors import InputError, PrerequisiteError, WheelforgeError, WorkError
from wheelforge.core.sizes import format_size, parse_size
from wheelforge.drivers import run_driver
from wheelforge.drivers.context import BuildContext
from wheelforge.execute.buildlog import failed_part, first_error, survived_errors
from wheelforge.execute.crates import collect_crates
from wheelforge.execute.diagnosis import diagnose
from wheelforge.execute.logs import log_path
from wheelforge.plan.spec import BuildSpec, LocalPath
from wheelforge.sources.trees import FetchedSource, fetch_sources, find_licenses, lay_out
from wheelforge.store.store import Facts, Store
from wheelforge.store.work import work_folder
from wheelforge.system.atomic import remove
from wheelforge.system.isolation import without_network
from wheelforge.system.process import CommandError
from wheelforge.system.snapshots import take_snapshot


def compile_into(folder: Path, spec: BuildSpec, provisioner: Provisioner, jobs: int) -> Facts:
    """Leave in `folder` the backend's wheel, or the library's prefix/, and licenses/."""
    reporter, store = provisioner.reporter, provisioner.store
    workspace = Workspace(work_folder(store, spec.build_key))
    if workspace.touched.exists():
        # What someone changed by hand is not what the key describes.
        aside = workspace.root.with_name(f"{workspace.root.name}-shell")
        remove(aside)
        workspace.root.rename(aside)
        reporter.note(f"starting afresh; the folder you opened a shell in is now {aside}")
    python = BuildPython.for_spec(spec, workspace, provisioner.fetcher)
    if python.is_outdated(provisioner.build_python(spec.toolchain)):
        # What the earlier ones generated may be anywhere in the folder.
        workspace.clear()
        reporter.note("starting afresh, since the build requirements are not those of last time")
    log = log_path(spec, store)
    log.write_text("")
    context = BuildContext(spec, prepare(spec, workspace, provisioner, jobs), log, reporter)
    with reporter.stage(f"build with {jobs} job{'s' * (jobs != 1)}"):
        remove(workspace.out)
        workspace.out.mkdir()
        try:
            run_driver(context)
        except CommandError as error:
            raise _explained(context) from error
        (_collect_library if spec.is_library else _collect_wheel)(context, folder)
    _refuse_changed_features(spec, workspace)
    _collect_licenses(spec, workspace, folder / "licenses")
    collect_crates(workspace, folder / "crates")
    for finding in dropped_options(workspace):
        reporter.warn(finding.message)
    return {
        "label": spec.label,
        "work": str(workspace.root),
        "cpu_seconds": round(context.cpu_seconds, 1),
        "network": context.environment.has_network or not without_network(),
        "build_requirements": context.environment.python.installed(),
        "survived_errors": survived_errors(log.read_text(encoding="utf-8", errors="replace")),
    }


def prepare(
    spec: BuildSpec, workspace: Workspace, provisioner: Provisioner, jobs: int
) -> Environment:
    reporter = provisioner.reporter
    check_disk(spec, workspace, provisioner.store)
    main, extra = fetch_sources(spec, provisioner.fetcher, reporter)
    with reporter.stage("provision"):
        workspace.root.mkdir(parents=True, exist_ok=True)
        patch = provisioner.conda_env(spec.toolchain.tools) / "bin" / "patch"

        def unpack(step: str, fetched: FetchedSource, tree: Path, fixes: str | None = None) -> None:
            store, series = provisioner.store, workspace.extra(fixes) if fixes else None
            workspace.once(step, lambda: lay_out(fetched, tree, spec, store, patch, series))

        for name, fetched in extra.items():
            unpack(f"extra-{name}", fetched, workspace.extra(name))
        unpack("source", main, workspace.source, main.source.patch_series)
        if not (workspace.source / spec.body.build.subdir).is_dir():
            raise InputError(
                f"The sources of {spec.name} have no folder '{spec.body.build.subdir}'.",
                "Correct build.subdir in the recipe.",
            )
        return prepare_environment(spec, workspace, provisioner, jobs)


def _refuse_changed_features(spec: BuildSpec, workspace: Workspace) -> None:
    """These are read where they lie, since a model or an SDK may be too large to copy."""
    for name, value in spec.features.items():
        if isinstance(value, LocalPath) and not (
            value.path.exists() and take_snapshot(value.path).digest == value.digest
        ):
            remove(workspace.root)
            raise InputError(
                f"{value.path}, given with --with {name}, changed during the build.",
                "Build again.",
            )


def check_disk(spec: BuildSpec, workspace: Workspace, store: Store) -> None:
    needed, free = parse_size(spec.body.build.disk), shutil.disk_usage(store.root).free
    if free < needed and not workspace.root.exists():
        raise PrerequisiteError(
            f"{spec.label} needs about {format_size(needed)} of disk, and {store.root.parent} has "
            f"{format_size(free)} free.",
            "Run `wheelforge cache prune`, or set WHEELFORGE_CACHE to a folder on a larger disk.",
        )


def _explained(context: BuildContext) -> WheelforgeError:
    lines = failed_part(context.log.read_text(encoding="utf-8", errors="replace"))
    findings = [*diagnose(lines, context.spec), *dropped_options(context.workspace)]
    kind = PrerequisiteError if any(f.code == "disk-full" for f in findings) else WorkError
    message = f"{context.spec.label} failed to build."
    return kind(message, _ways_on(context), detail=first_error(lines), findings=findings)


def _ways_on(context: BuildContext) -> str:
    spec = context.spec
    return (
        f"The whole log is {context.log}\n"
        f"To reopen its environment: wheelforge shell {spec.name} --abi {spec.target.abi.name} "
        f"--key {spec.build_key[:8]}"
    )


def _collect_wheel(context: BuildContext, folder: Path) -> None:
    wheels = list(context.workspace.out.glob("*.whl"))
    if len(wheels) != 1:
        message = f"The build of {context.spec.label} left {len(wheels)} wheels in out/, not one."
        raise WorkError(message, _ways_on(context))
    shutil.move(wheels[0], folder)


def _collect_library(context: BuildContext, folder: Path) -> None:
    installed = context.workspace.out / INSTALL_PREFIX.lstrip("/")
    if not installed.is_dir():
        message = f"The build of {context.spec.label} installed nothing in {installed}."
        raise WorkError(message, _ways_on(context))
    make_relocatable(installed, context.workspace.prefix)
    shutil.move(installed, folder / "prefix")


def _collect_licenses(spec: BuildSpec, workspace: Workspace, folder: Path) -> None:
    trees = {name: workspace.extra(name) for name in spec.body.extra_sources}
    for name, tree in {**trees, spec.name: workspace.source}.items():
        for file in find_licenses(tree, spec.package.license_files if name == spec.name else ()):
            (folder / name).mkdir(parents=True, exist_ok=True)
            shutil.copyfile(file, folder / name / "-".join(file.relative_to(tree).parts))
