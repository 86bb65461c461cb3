"""Finds the Python packages that builds will install for the build machine, without compiling."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from packaging.utils import parse_wheel_filename
from packaging.version import Version

from wheelforge.buildenv.crossenv import BuildPython
from wheelforge.buildenv.provision import Provisioner
from wheelforge.buildenv.workspace import Workspace
from wheelforge.core.errors import InputError, WorkError
from wheelforge.plan.spec import BuildSpec
from wheelforge.resolve.published import Published
from wheelforge.resolve.tags import manylinux_platforms, python_tags
from wheelforge.sources.trees import fetch_sources, lay_out
from wheelforge.system.process import SYSTEM_PATH, clean_environment, run

# The oldest build machine that the pinned tools run on.
_BUILD_GLIBC, _BUILD_MACHINE = "2.28", "x86_64"


def pin_build_requirements(specs: Sequence[BuildSpec], provisioner: Provisioner) -> dict[str, str]:
    """The hash of each wheel, by its file name."""
    published = Published(provisioner.fetcher, provisioner.reporter)
    alike = {
        (s.name, s.version, s.target.python, s.body.build.driver, *s.body.needs.build): s
        for s in specs
        if s.body.needs.build or s.body.build.driver in ("pep517", "meson")
    }
    pins: dict[str, str] = {}
    for spec in alike.values():
        reporter = provisioner.reporter.about(f"{spec.name} {spec.version}")
        with reporter.stage("find build requirements"):
            for pin in _installed_for(spec, replace(provisioner, reporter=reporter)):
                name, sha256 = _wheel_of(pin, spec, published)
                pins[name] = sha256
    return pins


def _installed_for(spec: BuildSpec, provisioner: Provisioner) -> list[str]:
    store, body = provisioner.store, spec.body
    with tempfile.TemporaryDirectory(dir=store.folder("tmp")) as temporary:
        workspace = Workspace(Path(temporary))
        python = BuildPython.for_spec(spec, workspace, provisioner.fetcher)
        python.create(provisioner.build_python(spec.toolchain))
        python.install(body.needs.build)
        if body.build.driver == "meson":
            python.install([spec.toolchain.meson])
        elif body.build.driver == "pep517":
            _install_for_backend(spec, python, provisioner)
        return python.installed()


def _install_for_backend(spec: BuildSpec, python: BuildPython, provisioner: Provisioner) -> None:
    import build

    workspace, tools = python.workspace, provisioner.conda_env(spec.toolchain.tools) / "bin"
    source, _ = fetch_sources(spec, provisioner.fetcher, provisioner.reporter)
    lay_out(source, workspace.source, spec, provisioner.store, tools / "patch")
    # Without the machine's own programs, a backend asks for all that any machine may lack.
    programs = [str(workspace.venv / "bin"), str(tools)]

    def runner(
        cmd: Sequence[str], cwd: str | None = None, extra_environ: Mapping[str, str] | None = None
    ) -> None:
        env = clean_environment(**{"PATH": os.pathsep.join(programs), **(extra_environ or {})})
        run(cmd, cwd=Path(cwd) if cwd else None, env=env)

    try:
        project = workspace.source / spec.body.build.subdir
        builder = build.ProjectBuilder(project, str(workspace.build_python), runner)
    except (build.BuildException, build.BuildSystemTableValidationError) as error:
        remedy = "Name a folder or sdist with a valid pyproject.toml or a setup.py."
        raise InputError(f"{spec.name} cannot be built: {error}", remedy) from error
    python.install(builder.build_system_requires)
    for more in ((), SYSTEM_PATH):
        programs += more
        try:
            python.install(builder.get_requires_for_build("wheel"))
            return
        except (build.BuildBackendException, WorkError):
            continue
    provisioner.reporter.warn(
        "its backend cannot say what else it needs outside a build; if the locked build lacks "
        "something, add it to the recipe's needs.build"
    )


def _wheel_of(pin: str, spec: BuildSpec, published: Published) -> tuple[str, str]:
    name, _, version = pin.partition("==")
    tags = python_tags(spec.target.python, manylinux_platforms(_BUILD_GLIBC, _BUILD_MACHINE))
    files = published.releases(name).get(Version(version), ())
    offered = {tag: f for f in files if f.is_wheel for tag in parse_wheel_filename(f.name)[3]}
    if not (best := next((offered[tag] for tag in tags if tag in offered), None)):
        raise InputError(
            f"Building {spec.name} takes {pin}, which has no wheel for the build machine, so it "
            "cannot be pinned.",
            "Put a wheel of it (`pip wheel`) on your index, or in a --find-links folder.",
        )
    sha256 = published.hashed(best).sha256
    assert sha256
    return best.name, sha256
