"""A build machine's Python that answers questions as the target's would."""

from __future__ import annotations

import json
import shutil
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from wheelforge.buildenv.provision import InstalledPython
from wheelforge.buildenv.rendering import Renderer
from wheelforge.buildenv.uv import run_uv
from wheelforge.buildenv.workspace import Workspace
from wheelforge.core.hashing import hash_value
from wheelforge.core.targets import Target
from wheelforge.formats.elf import read_elf
from wheelforge.plan.spec import BuildSpec
from wheelforge.sources.fetcher import Fetcher
from wheelforge.system.atomic import copy_file, link, remove, write_text

HOOK_SWITCH = "WHEELFORGE_CROSS"
_HOOK = "_wheelforge_cross"
_TARGET_SPECIFIC = (".h", ".hpp", ".a", ".pc", ".ini")


@dataclass(frozen=True)
class BuildPython:
    workspace: Workspace
    version: str
    fetcher: Fetcher
    constraints: Sequence[str]
    overrides: Sequence[str]  # hold whatever version the project itself asks for

    @classmethod
    def for_spec(cls, spec: BuildSpec, workspace: Workspace, fetcher: Fetcher) -> BuildPython:
        """A wheel that it needs has the same version here as on the target."""
        pins = [f"{wheel.name}=={wheel.version}" for wheel in spec.all_wheels]
        return cls(workspace, spec.target.python, fetcher, spec.body.needs.build, pins)

    @property
    def site_packages(self) -> Path:
        return self.workspace.venv / "lib" / f"python{self.version}" / "site-packages"

    def create(self, interpreter: Path) -> None:
        remove(self.workspace.venv)
        run_uv(["venv", "--no-project", "--python", interpreter, self.workspace.venv], self.fetcher)

    def install(self, requirements: Iterable[str]) -> None:
        """Install build tools for the build machine, then give them the target's headers."""
        if wanted := sorted(requirements):
            options: list[str | Path] = ["--python", self.workspace.build_python]
            # uv takes a package that was cut off half way for one that is installed.
            begun = self.workspace.venv / f".installing-{hash_value(wanted)[:8]}"
            options += ["--reinstall"] if begun.exists() else []
            begun.touch()
            for kind, lines in (("constraints", self.constraints), ("overrides", self.overrides)):
                if lines:
                    write_text(file := self.workspace.toolchain / f"{kind}.txt", "\n".join(lines))
                    options += [f"--{kind}", file.as_uri()]
            run_uv(["pip", "install", *options, "--", *wanted], self.fetcher)
            begun.unlink()
            self._lay_over_target_files()
            self._replace_stub_generator()

    def installed(self) -> list[str]:
        names = (folder.stem for folder in self.site_packages.glob("*.dist-info"))
        return sorted("==".join(name.rsplit("-", 1)) for name in names)

    def install_hook(self, python: InstalledPython, target: Target, renderer: Renderer) -> None:
        facts = renderer.table("python-facts.toml")
        facts["sysconfig"] = _relocated(python.sysconfig_data(target), facts["sysconfig"])
        write_text(self.site_packages / f"{_HOOK}.json", json.dumps(facts, indent=1))
        renderer.write("python-hook.py", self.site_packages / f"{_HOOK}.py")
        write_text(
            self.site_packages / f"{_HOOK}.pth",
            f"import os; os.environ.get('{HOOK_SWITCH}') == '1' and __import__('{_HOOK}')\n",
        )

    def write_sysconfig_data(self, target: Target) -> None:
        """For PyO3 and maturin, which read this file instead of asking an interpreter."""
        facts = json.loads((self.site_packages / f"{_HOOK}.json").read_bytes())
        name = f"_sysconfigdata__{target.sys_platform}_{target.abi.triple}.py"
        file = self.workspace.python / "lib" / f"python{self.version}" / name
        if not file.exists():
            write_text(file, f"build_time_vars = {facts['sysconfig']!r}\n")

    def _replace_stub_generator(self) -> None:
        if (generator := self.site_packages / "nanobind" / "stubgen.py").is_file():
            copy_file(Path(__file__).with_name("stubgen.py"), generator)

    def _lay_over_target_files(self) -> None:
        site = self.workspace.site
        for file in site.rglob("*"):
            copy = self.site_packages / file.relative_to(site)
            if file.suffix in _TARGET_SPECIFIC and copy.parent.is_dir():
                copy_file(file, copy)
                shutil.copystat(file, copy)


def copy_development_files(python: InstalledPython, workspace: Workspace) -> None:
    """Only Python's own: its prefix also holds headers and libraries that no wheel may link."""
    remove(workspace.python)
    shutil.copytree(python.include, workspace.python / "include" / python.include.name)
    (workspace.python / "lib").mkdir()
    for library in (python.library, python.library.with_name("libpython3.so")):
        if library.is_file():
            _offer_to_linker(library, workspace.python / "lib")


def _offer_to_linker(library: Path, folder: Path) -> None:
    """Without a SONAME, a library is recorded by the path that CMake gives; a script hides that."""
    if read_elf(library).soname:
        link(folder / library.name, library.resolve())
    else:
        link(folder / "unnamed" / library.name, library.resolve())
        script = f'SEARCH_DIR("{folder}") INPUT(-l:unnamed/{library.name})\n'
        write_text(folder / library.name, script)


def _relocated(data: Mapping[str, Any], overrides: Mapping[str, Any]) -> dict[str, Any]:
    """Drop the flags and paths of the machine that compiled the target Python."""
    cleared = {name: "" for name in data if name.endswith(("FLAGS", "FLAGS_NODIST"))}
    cleared.pop("ABIFLAGS", None)
    return {**data, **cleared, **overrides}
