"""Assembles everything a driver needs in a work folder."""

from __future__ import annotations

import json
import os
import shutil
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from wheelforge.buildenv.acceleration import acceleration_settings
from wheelforge.buildenv.bazel import prepare_bazel
from wheelforge.buildenv.crossenv import HOOK_SWITCH, BuildPython, copy_development_files
from wheelforge.buildenv.prefixes import (
    INSTALL_PREFIX,
    add_android_libraries,
    merge_prefixes,
)
from wheelforge.buildenv.programs import lay_out_programs
from wheelforge.buildenv.provision import Compiler, InstalledPython, Provisioner
from wheelforge.buildenv.rendering import Renderer
from wheelforge.buildenv.rust import prepare_rust
from wheelforge.buildenv.workspace import Workspace
from wheelforge.catalog.substitution import substitute
from wheelforge.formats.archive import unpack
from wheelforge.plan.spec import BuildSpec
from wheelforge.store.work import is_plain
from wheelforge.system.atomic import link, remove, write_text
from wheelforge.system.process import clean_environment
from wheelforge.system.snapshots import restore

# The others run a recipe's own script, or a program that looks for its tools by the machine's name.
_POSING_DRIVERS = ("pep517", "cmake", "meson", "autotools")


@dataclass(frozen=True)
class Environment:
    workspace: Workspace
    variables: Mapping[str, Any]  # what recipes and their scripts may refer to
    environ: Mapping[str, str]
    python: BuildPython
    target_python: InstalledPython | None
    has_network: bool


def prepare_environment(
    spec: BuildSpec, workspace: Workspace, provisioner: Provisioner, jobs: int
) -> Environment:
    target, toolchain = spec.target, spec.toolchain
    compiler = provisioner.compiler(toolchain, target)
    envs = [provisioner.conda_env(env) for env in (spec.tools, toolchain.tools) if env]
    variables = recipe_variables(spec, workspace, compiler, jobs)
    renderer = toolchain_renderer(spec, variables, compiler, envs[-1], provisioner.store.root)
    render_toolchain(renderer, workspace, spec)
    workspace.save_context(variables)
    for folder in (workspace.build, workspace.temporary):
        folder.mkdir(exist_ok=True)

    python = BuildPython.for_spec(spec, workspace, provisioner.fetcher)
    workspace.once("needs", lambda: _lay_out_needs(spec, workspace, provisioner))
    if target.os == "android":
        add_android_libraries(workspace.prefix, compiler.sysroot)
    workspace.once("venv", lambda: python.create(provisioner.build_python(toolchain)))
    installed = None
    if spec.python:
        installed = provisioner.target_python(spec.python, toolchain, target)
        python.install_hook(installed, target, renderer)
        workspace.once("python", lambda: copy_development_files(installed, workspace))
        if spec.body.needs.rust:
            python.write_sysconfig_data(target)
        pkgconfig = workspace.python / "lib" / "pkgconfig"
        for name in (f"python-{target.python}", "python3"):
            renderer.write("python.pc", pkgconfig / f"{name}.pc")
        for name in (f"python{target.python}", "python3", "python"):
            renderer.write("python-config.sh", workspace.toolchain / "bin" / f"{name}-config")
    workspace.once("requirements", lambda: python.install(spec.body.needs.build))

    environ = renderer.table("environment.toml")
    _shorten_awkward_programs(environ, workspace.toolchain / "bin")
    environ["PATH"] = lay_out_programs(workspace, renderer, compiler, target, envs)
    if spec.body.build.driver in _POSING_DRIVERS:
        environ[HOOK_SWITCH] = "1"
    environ["CCACHE_DIR"] = str(provisioner.store.folder("ccache"))
    environ["CCACHE_STATSLOG"] = str(workspace.ccache_log)
    if spec.is_library or "CCACHE_PCH_EXTSUM" in spec.body.build.env:
        # This spares a run of the preprocessor, which is a quarter of the cost of a small C file,
        # and which reads a precompiled header's text again. Other wheels keep that run, to reuse
        # their objects when a feature changes the compiler's options.
        environ["CCACHE_DEPEND"] = "1"
    if spec.body.needs.rust:
        environ |= prepare_rust(workspace, renderer, envs[0], provisioner)
    if spec.body.build.driver == "bazel":
        environ |= prepare_bazel(spec, workspace, renderer, provisioner, jobs)
    environ |= {name: substitute(text, variables) for name, text in spec.body.build.env.items()}
    # Saved before the caller's settings join in, since their addresses may hold passwords.
    write_text(workspace.saved_environ, json.dumps(environ, indent=2))
    shared = acceleration_settings(provisioner.store.settings)
    installs_its_tools = spec.body.build.driver == "cibuildwheel"
    has_network = spec.body.build.network or shared.needs_network or installs_its_tools
    environ = clean_environment(**environ | shared.environ)
    return Environment(workspace, variables, environ, python, installed, has_network)


def recipe_variables(
    spec: BuildSpec, workspace: Workspace, compiler: Compiler, jobs: int
) -> dict[str, Any]:
    target = spec.target
    folders = ("source", "build", "out", "site", "prefix", "recipe")
    return {
        "name": spec.name,
        "version": spec.version,
        "os": target.os,
        "abi": target.abi.name,
        "api": target.api,
        "machine": target.abi.machine,
        "triple": target.abi.triple,
        "platform_tag": target.platform_tag,
        "features": spec.plain_features,
        "checkout": spec.checkout is not None,
        "jobs": jobs,
        "work": str(workspace.root),
        **{name: str(getattr(workspace, name)) for name in folders},
        "extra": {name: str(workspace.extra(name)) for name in spec.body.extra_sources},
        "install_prefix": INSTALL_PREFIX,
        "cmake_toolchain": str(workspace.toolchain / "toolchain.cmake"),
        "meson_cross": str(workspace.toolchain / "cross.ini"),
        "ndk": str(compiler.root) if target.os == "android" else None,
        "sysroot": str(compiler.sysroot),
        "python": {
            "version": target.python,
            "prefix": str(workspace.python),
            "include": str(workspace.python / "include" / f"python{target.python}"),
            "library": str(workspace.python / "lib" / f"libpython{target.python}.so"),
            "suffix": target.extension_suffix,
            "build_executable": str(workspace.build_python),
        },
    }


def toolchain_renderer(
    spec: BuildSpec, variables: Mapping[str, Any], compiler: Compiler, tools: Path, cache: Path
) -> Renderer:
    cc, cxx = compiler_wrappers(Workspace(Path(variables["work"])), spec).values()
    return Renderer(
        spec.toolchain.templates,
        {
            **variables,
            **spec.toolchain.abi.variables,
            "target": spec.target,
            "is_wheel": not spec.is_library,
            "identity": spec.toolchain.identity,
            "glibc": spec.toolchain.abi.glibc,
            "compiler": compiler,
            "cc": cc,
            "cxx": cxx,
            "tools": tools,
            "cache": cache,
        },
    )


def render_toolchain(renderer: Renderer, workspace: Workspace, spec: BuildSpec) -> None:
    for name in ("toolchain.cmake", "cross.ini", "config.site"):
        renderer.write(name, workspace.toolchain / name)
    for driver, wrapper in compiler_wrappers(workspace, spec).items():
        renderer.write("compiler.sh", wrapper, driver=driver)


def compiler_wrappers(workspace: Workspace, spec: BuildSpec) -> dict[str, Path]:
    """For C, then C++. Named after the real driver, since build systems go by that."""
    folder, triple = workspace.toolchain / "bin", spec.target.abi.triple
    return {name: folder / f"{triple}-{name}" for name in spec.toolchain.abi.drivers}


def _shorten_awkward_programs(environ: dict[str, str], links: Path) -> None:
    """Makefiles split $AR at its spaces, so such a program is named by a link on PATH."""
    for name, value in environ.items():
        if not is_plain(value) and Path(value).is_file() and os.access(value, os.X_OK):
            environ[name] = Path(value).name
            link(links / environ[name], Path(value))


def _lay_out_needs(spec: BuildSpec, workspace: Workspace, provisioner: Provisioner) -> None:
    libraries = (provisioner.built(library) / "prefix" for library in spec.all_libraries)
    merge_prefixes(libraries, workspace.prefix)
    for folder in (workspace.site, workspace.wheels, workspace.recipe):
        remove(folder)
        folder.mkdir()
    if spec.build_files:
        restore(spec.build_files, workspace.recipe, provisioner.store.snapshots)
    for wheel in spec.all_wheels:
        # As the backend made it: trimming may take headers and static libraries away.
        unpacked = workspace.temporary / wheel.name
        remove(unpacked)
        built = next(provisioner.built(wheel).glob("*.whl"))
        link(workspace.wheels / built.name, built)
        unpack(built, unpacked, strip=0)
        shutil.copytree(unpacked, workspace.site, dirs_exist_ok=True)
