"""A build machine's Python that answers questions as the target's would."""

from __future__ import annotations

import json
import re
import shutil
import tempfile
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from packaging.requirements import Requirement

from wheelforge.buildenv.provision import InstalledPython
from wheelforge.buildenv.rendering import Renderer
from wheelforge.buildenv.uv import UnsatisfiableError, run_uv
from wheelforge.buildenv.workspace import Workspace
from wheelforge.core.errors import PrerequisiteError
from wheelforge.core.hashing import hash_value
from wheelforge.core.targets import Target
from wheelforge.formats.elf import read_elf
from wheelforge.plan.spec import BuildSpec
from wheelforge.sources.fetcher import Fetcher
from wheelforge.system.atomic import copy_file, link, remove, write_text
from wheelforge.system.text import read_text

HOOK_SWITCH = "WHEELFORGE_CROSS"
_HOOK = "_wheelforge_cross"
_VARYING_FILE = re.compile(r"^\.\./|\.dist-info/(direct_url|uv_\w+)\.json,")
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
            requests = [*self._history()["requests"], wanted]
            # Until the contents are recorded, an installation may have been cut off half way.
            write_text(self._history_file, json.dumps({"requests": requests, "contents": None}))
            self._install(wanted)
            self._lay_over_target_files()
            self._replace_stub_generator()
            history = {"requests": requests, "contents": self._contents()}
            write_text(self._history_file, json.dumps(history))

    def is_outdated(self, interpreter: Path) -> bool:
        """Whether an earlier attempt's requests would install something else today.

        The index may have mended a broken release since, or a lock file may have come into force.
        """
        history = self._history()
        if not history["requests"] or not history["contents"]:
            return bool(history["requests"])
        with tempfile.TemporaryDirectory(dir=self.fetcher.store.folder("tmp")) as temporary:
            fresh = replace(self, workspace=Workspace(Path(temporary)))
            fresh.create(interpreter)
            try:
                for wanted in history["requests"]:
                    fresh._install(wanted, refresh=not self.fetcher.network.offline)
            except UnsatisfiableError:
                return True
            except PrerequisiteError:
                # Out of the index's reach, the build goes on with what it has; but not past a lock.
                if self.fetcher.indexes.only is None:
                    return False
                raise
            return bool(fresh._contents() != history["contents"])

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

    @property
    def _history_file(self) -> Path:
        return self.workspace.venv / "installed.json"

    def _history(self) -> Any:
        file = self._history_file
        return json.loads(file.read_bytes()) if file.exists() else {"requests": []}

    def _contents(self) -> str:
        """Scripts, which lie outside site-packages, and uv's own notes differ by folder."""
        records = sorted(self.site_packages.glob("*.dist-info/RECORD"))
        lines = (line for record in records for line in read_text(record).splitlines())
        return hash_value([line for line in lines if not _VARYING_FILE.search(line)])

    def _install(self, wanted: Sequence[str], *, refresh: bool = False) -> None:
        def attempt(overrides: Sequence[str]) -> None:
            options: list[str | Path] = ["--python", self.workspace.build_python]
            options += ["--refresh"] * refresh
            for kind, lines in (("constraints", self.constraints), ("overrides", overrides)):
                if lines:
                    write_text(file := self.workspace.toolchain / f"{kind}.txt", "\n".join(lines))
                    options += [f"--{kind}", file.as_uri()]
            run_uv(["pip", "install", *options, "--", *wanted], self.fetcher)

        try:
            attempt(self.overrides)
        except UnsatisfiableError:
            # Where the recipe and the project cannot both have their way, the recipe has.
            if not (ranges := list(filter(self._limits_a_version, self.constraints))):
                raise
            attempt([*self.overrides, *ranges])

    def _limits_a_version(self, text: str) -> bool:
        requirement, python = Requirement(text), {"python_version": self.version}
        applies = not requirement.marker or requirement.marker.evaluate(python)
        return applies and bool(requirement.specifier)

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
