"""Spares a rebuild the work that ccache does not see: Cython's, and Meson's probes."""

from __future__ import annotations

import os
import shlex
from pathlib import Path

from wheelforge.buildenv.environment import compiler_wrappers
from wheelforge.core.hashing import hash_value
from wheelforge.drivers.context import BuildContext
from wheelforge.store.store import KEY_LENGTH
from wheelforge.system.atomic import copy_file, remove, write_text

_CYTHON_LAUNCHER = Path(__file__).with_name("cython_launcher.py")
_MESON_PROBE = Path(__file__).with_name("meson_probe.sh")


def cache_cython(context: BuildContext) -> None:
    """For Meson and CMake, which run the `cython` that is first on PATH."""
    workspace, program = context.workspace, context.workspace.toolchain / "bin" / "cython"
    remove(program)
    if (workspace.venv / "bin/cython").exists() and _is_caching(context):
        # A script's folder comes first in sys.path, so it gets one to itself.
        launcher = workspace.toolchain / "cython" / _CYTHON_LAUNCHER.name
        copy_file(_CYTHON_LAUNCHER, launcher)
        cache = _cache(context, "cython")
        command = _quoted(workspace.build_python, launcher, cache, workspace.root)
        _write_program(program, f'exec {command} "$@"')


def cache_meson_probes(context: BuildContext) -> dict[str, str]:
    """Return the environment in which Meson finds the cache in front of each compiler."""
    if not _is_caching(context):
        return {}
    spec, workspace = context.spec, context.workspace
    libraries = [library.build_key for library in spec.all_libraries]
    settings = [spec.target.label, spec.target.api, spec.body.build.env, spec.own_code.compiling]
    key = hash_value([spec.toolchain.key, spec.python_pin, libraries, settings])[:KEY_LENGTH]
    (cache := _cache(context, "probes") / key).mkdir(exist_ok=True)
    folder = workspace.toolchain / "probes"
    copy_file(_MESON_PROBE, script := folder / _MESON_PROBE.name)
    for wrapper in compiler_wrappers(workspace, spec).values():
        arguments = _quoted(cache, workspace.root, wrapper)
        _write_program(folder / wrapper.name, f'set -- {arguments} "$@"\n. {_quoted(script)}')
    return {"PATH": f"{folder}{os.pathsep}{context.environment.environ['PATH']}"}


def _is_caching(context: BuildContext) -> bool:
    return "CCACHE_DISABLE" not in context.environment.environ


def _cache(context: BuildContext, kind: str) -> Path:
    return context.environment.python.fetcher.store.folder(kind)


def _quoted(*words: Path) -> str:
    return shlex.join(map(str, words))


def _write_program(program: Path, script: str) -> None:
    write_text(program, f"#!/bin/sh\n{script}\n")
    program.chmod(0o755)
