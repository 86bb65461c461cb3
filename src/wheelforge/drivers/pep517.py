"""Runs a project's own build backend, through `build`, in the cross environment."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path

from wheelforge.buildenv.programs import config_programs
from wheelforge.catalog.documents import parse_toml
from wheelforge.core.errors import InputError, WorkError
from wheelforge.drivers.caches import cache_cython, cache_meson_probes
from wheelforge.drivers.context import BuildContext
from wheelforge.system.atomic import remove, write_text

Settings = dict[str, list[str]]


def build_with_pep517(context: BuildContext) -> None:
    import build

    caching = cache_meson_probes(context) if _backend(context.project) == "mesonpy" else {}

    def runner(
        cmd: Sequence[str], cwd: str | None = None, extra_environ: Mapping[str, str] | None = None
    ) -> None:
        context.run(cmd, cwd=Path(cwd) if cwd else None, env={**caching, **(extra_environ or {})})

    python = context.environment.python
    try:
        builder = build.ProjectBuilder(context.project, str(context.workspace.build_python), runner)

        def install_requirements() -> None:
            python.install(builder.build_system_requires)
            python.install(builder.get_requires_for_build("wheel", _settings(context)))

        context.workspace.once("backend", install_requirements)
        cache_cython(context)
        _discard_unfinished_output(context)
        builder.build("wheel", context.workspace.out, _settings(context))
    except build.BuildBackendException as error:
        if isinstance(error.exception, WorkError):
            raise error.exception from None
        raise WorkError(
            f"The build backend of {context.spec.name} cannot be used: {error}"
        ) from error
    except (build.BuildException, build.BuildSystemTableValidationError) as error:
        remedy = "Name a folder or sdist with a valid pyproject.toml or a setup.py."
        raise InputError(f"{context.spec.name} cannot be built: {error}", remedy) from error


def _settings(context: BuildContext) -> dict[str, str | list[str]]:
    """What the backend must be told in order to cross-compile and to resume; then the recipe's."""
    build, jobs = str(context.workspace.build), context.variable("jobs")
    python_config = str(context.workspace.toolchain / "bin" / "python3-config")
    known: dict[str, Settings] = {
        "mesonpy": {
            "build-dir": [build],
            "setup-args": [f"--cross-file={file}" for file in _meson_cross_files(context)],
            "compile-args": [f"-j{jobs}"],
        },
        "scikit_build_core.build": {
            "build-dir": [build],
            "install.strip": ["false"],
            # When it cross-compiles, FindPython asks only this program how modules are named,
            # and looks for it too late. No public variable can tell it.
            **{
                f"cmake.define._{package}_{name}": [python_config]
                for package in ("Python", "Python3")
                for name in ("CONFIG", "CONFIG_LAUNCHER")
            },
        },
    }
    settings = known.get(_backend(context.project), {})
    for key, values in context.spec.body.build.settings.items():
        earlier = settings.get(key, []) if key.endswith("-args") else []
        settings[key] = earlier + context.fill(values)
    return {key: values[0] if len(values) == 1 else values for key, values in settings.items()}


def _meson_cross_files(context: BuildContext) -> list[str]:
    """When it cross-compiles, Meson runs a *-config program only if told to."""
    folders = (context.workspace.venv / "bin", context.workspace.toolchain / "bin")
    names = sorted({file.name for file in config_programs(folders)} - {"pkg-config"})
    file = context.workspace.toolchain / "requirements.ini"
    write_text(file, "\n".join(["[binaries]", *(f"{name} = '{name}'" for name in names)]))
    return [context.variable("meson_cross"), str(file)]


def _backend(project: Path) -> str:
    pyproject = project / "pyproject.toml"
    table = parse_toml(pyproject) if pyproject.is_file() else {}
    return str(table.get("build-system", {}).get("build-backend", ""))


def _discard_unfinished_output(context: BuildContext) -> None:
    """setuptools trusts any file newer than its source, even one that a kill left half written."""
    for pattern in ("lib.*", "bdist.*"):
        for leftover in context.project.glob(f"build/{pattern}"):
            remove(leftover)
