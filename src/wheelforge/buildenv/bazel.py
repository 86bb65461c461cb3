"""Presents the toolchain to Bazel, as a package inside the project's workspace."""

from __future__ import annotations

import os
import shutil
import time
from pathlib import Path

from wheelforge.buildenv.acceleration import bazel_cache
from wheelforge.buildenv.provision import Provisioner
from wheelforge.buildenv.rendering import Renderer
from wheelforge.buildenv.workspace import Workspace
from wheelforge.core.sizes import parse_size
from wheelforge.plan.spec import BuildSpec
from wheelforge.system.atomic import link, write_text
from wheelforge.system.process import SYSTEM_PATH

_PACKAGE = "wheelforge_toolchain"
_HEAP_MEGABYTES = 3072
_YEAR = 365 * 86400


def bazelrc(workspace: Workspace) -> Path:
    return workspace.toolchain / "bazelrc"


def prepare_bazel(
    spec: BuildSpec, workspace: Workspace, renderer: Renderer, provisioner: Provisioner, jobs: int
) -> dict[str, str]:
    """Write the package and the bazelrc, and return what the environment needs."""
    assert spec.tools
    compiler = provisioner.compiler(spec.toolchain, spec.target)
    package = workspace.source / spec.body.build.subdir / _PACKAGE
    for template, name in (("BUILD", "BUILD"), ("config.bzl", "config.bzl"), ("cc.sh", "bin/cc")):
        renderer.write(f"bazel-{template}", package / name)
    write_text(package / "identity", f"{spec.toolchain.key} {spec.target.platform}\n")
    for tool in ("ar", "nm", "objcopy", "objdump", "strip"):
        link(package / "bin" / tool, compiler.tool(tool))
    for folder in filter(Path.is_dir, (workspace.prefix, workspace.python, workspace.site)):
        link(package / folder.name, folder)
    conda_env = provisioner.conda_env(spec.tools)
    renderer.write(
        "bazel-rc",
        bazelrc(workspace),
        bazel_cache=provisioner.store.folder("bazel"),
        shared_cache=bazel_cache(provisioner.store.settings),
        install_base=_install_base(conda_env),
        heap_megabytes=_HEAP_MEGABYTES,
        memory_megabytes=max(1, jobs * parse_size(spec.body.build.memory_per_job) >> 20),
    )
    # Bazel compiles generators for this machine with $CC, which is the target's until now.
    native = shutil.which("cc", path=os.pathsep.join(SYSTEM_PATH))
    environ = {"CC": native} if native else {"BAZEL_DO_NOT_DETECT_CPP_TOOLCHAIN": "1"}
    return environ | {"JAVA_HOME": str(conda_env / "lib" / "jvm")}


def _install_base(conda_env: Path) -> Path:
    """The one that conda-forge unpacked: anywhere else, Bazel's helpers miss their libraries."""
    base = next(conda_env.glob("share/bazel/install/*/"))
    # Bazel takes a file dated less than nine years ahead for one that was tampered with.
    ahead = time.time() + 10 * _YEAR
    for file in base.rglob("*"):
        if file.stat().st_mtime < ahead - _YEAR / 2:
            os.utime(file, (ahead, ahead))
    return base
