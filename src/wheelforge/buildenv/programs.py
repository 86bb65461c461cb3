"""What a build finds on PATH: programs that run here, and that answer for the target."""

from __future__ import annotations

import os
import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path

from wheelforge.buildenv.prefixes import CONFIG_PROGRAMS
from wheelforge.buildenv.provision import Compiler
from wheelforge.buildenv.rendering import Renderer
from wheelforge.buildenv.workspace import Workspace
from wheelforge.core.targets import Target
from wheelforge.system.atomic import link
from wheelforge.system.process import SYSTEM_PATH

_BINARY_TOOLS = ("ar", "nm", "objcopy", "objdump", "ranlib", "readelf", "strip")


def lay_out_programs(
    workspace: Workspace,
    renderer: Renderer,
    compiler: Compiler,
    target: Target,
    conda_envs: Sequence[Path],
) -> str:
    """Return PATH. The last of `conda_envs` has the tools of every build; others are a recipe's."""
    ours, absent = workspace.toolchain / "bin", workspace.toolchain / "absent"
    *chosen, common = (env / "bin" for env in conda_envs)
    machine = [common, *map(Path, SYSTEM_PATH)]

    for name in ("uname", "arch", "getconf"):
        if real := shutil.which(name, path=os.pathsep.join(SYSTEM_PATH)):
            renderer.write("machine.sh", ours / name, real=Path(real))
            link(workspace.toolchain / "native" / name, Path(real))
    for driver in ("cc", "c++"):
        renderer.write("for-build.sh", ours / f"{driver}-for-build", driver=driver)
    # configure scripts and Makefiles look for the target's tools under its triple.
    for name in _BINARY_TOOLS:
        link(ours / f"{target.abi.triple}-{name}", compiler.tool(name))
    for name in ("pkg-config", f"{target.abi.triple}-pkg-config"):
        link(ours / name, common / "pkgconf")

    for program in filter(_is_script, config_programs([workspace.prefix / "bin"])):
        link(ours / program.name, program)
    for program in config_programs(machine):
        renderer.write("absent.sh", absent / program.name)
    return os.pathsep.join(map(str, (ours, workspace.venv / "bin", *chosen, absent, *machine)))


def config_programs(folders: Sequence[Path]) -> Iterator[Path]:
    for folder in filter(Path.is_dir, folders):
        yield from (file for file in folder.iterdir() if file.name.endswith(CONFIG_PROGRAMS))


def _is_script(program: Path) -> bool:
    """Any other program that a library installed runs only on the target."""
    with program.open("rb") as file:
        return file.read(2) == b"#!"
