"""Gets the compiler, tools and target Python that a spec names."""

from __future__ import annotations

import ast
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from wheelforge.buildenv.conda import provision_conda_env
from wheelforge.buildenv.ndk import Ndk, missing_ndk_error
from wheelforge.buildenv.sysroot import provision_sysroot
from wheelforge.catalog.toolchains import CondaEnv, OfficialPython
from wheelforge.core.errors import InputError
from wheelforge.core.events import Reporter
from wheelforge.core.targets import Target
from wheelforge.formats.archive import unpack
from wheelforge.plan.spec import BuildSpec, LocalPath, TargetPython, ToolchainSpec
from wheelforge.sources.downloads import fetch_file
from wheelforge.sources.fetcher import Fetcher
from wheelforge.sources.registries import maven_repositories
from wheelforge.store.store import Facts, Store
from wheelforge.system.process import run


@dataclass(frozen=True)
class Compiler:
    root: Path
    bin: Path
    sysroot: Path
    tool_prefix: str
    runtime_dirs: tuple[Path, ...]  # of the libraries that a wheel may have to bring along
    ndk_revision: str = ""
    static_libcxx: bool = False

    def tool(self, name: str) -> Path:
        return self.bin / f"{self.tool_prefix}{name}"


@dataclass(frozen=True)
class InstalledPython:
    prefix: Path
    version: str
    library_dirs: tuple[Path, ...]

    @property
    def stdlib(self) -> Path:
        return self.prefix / "lib" / f"python{self.version}"

    @property
    def include(self) -> Path:
        return self.prefix / "include" / f"python{self.version}"

    @property
    def library(self) -> Path:
        return self.prefix / "lib" / f"libpython{self.version}.so"

    def sysconfig_data(self, target: Target) -> dict[str, Any]:
        """Read, not run: it belongs to another machine."""
        for file in sorted(self.stdlib.glob(f"_sysconfigdata_*_{target.abi.triple}.py")):
            for statement in ast.parse(file.read_bytes()).body:
                if isinstance(statement, ast.Assign) and isinstance(statement.value, ast.Dict):
                    return dict(ast.literal_eval(statement.value))
        raise InputError(
            f"{self.prefix} is not Python {self.version} for {target.abi.name}: "
            f"lib/python{self.version} has no sysconfig data for {target.abi.triple}.",
            "Give --target-python the folder that holds that Python's include/ and lib/.",
        )


@dataclass(frozen=True)
class Provisioner:
    fetcher: Fetcher
    ndk: Ndk | None
    reporter: Reporter

    @property
    def store(self) -> Store:
        return self.fetcher.store

    def conda_env(self, env: CondaEnv) -> Path:
        return provision_conda_env(env, self.fetcher, self.reporter)

    def compiler(self, toolchain: ToolchainSpec, target: Target) -> Compiler:
        triple = toolchain.abi.variables["compiler_triple"]
        if toolchain.compiler and toolchain.abi.sysroot:
            root = provision_sysroot(toolchain.abi.sysroot, self.fetcher, self.reporter)
            sysroot = root / "usr" / triple
            return Compiler(root, self.conda_env(toolchain.compiler) / "bin", sysroot, "llvm-", ())
        if toolchain.compiler:
            root = self.conda_env(toolchain.compiler)
            runtimes = tuple(root.glob(f"lib/gcc/{triple}/*/"))
            return Compiler(root, root / "bin", root / triple / "sysroot", f"{triple}-", runtimes)
        if not self.ndk:
            raise missing_ndk_error()
        ndk = self.ndk
        runtimes = tuple(ndk.runtime_dirs(target.abi))
        static = ndk.has_4k_libcxx(target.abi)
        return Compiler(ndk.root, ndk.bin, ndk.sysroot, "llvm-", runtimes, ndk.revision, static)

    def build_python(self, toolchain: ToolchainSpec) -> Path:
        return self.conda_env(toolchain.build_python) / "bin" / "python3"

    def target_python(
        self, python: TargetPython, toolchain: ToolchainSpec, target: Target
    ) -> InstalledPython:
        linked: list[Path] = []
        match python:
            case CondaEnv():
                prefix = self.conda_env(python)
            case LocalPath():
                prefix = python.path
            case OfficialPython():
                prefix = self._official_python(python, toolchain)
            case BuildSpec():
                prefix = self.built(python) / "prefix"
                linked = [self.built(library) / "prefix" for library in python.all_libraries]
        folders = tuple(each / "lib" for each in (prefix, *linked))
        return InstalledPython(prefix, target.python, folders)

    def built(self, spec: BuildSpec) -> Path:
        """The output of a build that the scheduler has already run."""
        entry = self.store.get("builds", spec.build_key)
        assert entry, f"{spec.label} was not built before what needs it"
        return entry.path

    def _official_python(self, python: OfficialPython, toolchain: ToolchainSpec) -> Path:
        name = (python.url or python.maven or "").rpartition("/")[2]

        def locate() -> list[str]:
            if python.url:
                return [python.url]
            return [f"{repository}/{python.maven}" for repository in maven_repositories()]

        def install(folder: Path) -> Facts:
            archive = fetch_file(self.fetcher, name, python.sha256, locate, self.reporter)
            unpack(archive, folder / "prefix", strip=1, only=["prefix"])
            # Compiling the standard library under qemu, at every test, would take far longer.
            compile_all = ["-m", "compileall", "-qq", "-x", "/test/", "prefix/lib"]
            run([self.build_python(toolchain), *compile_all], cwd=folder, check=False)
            return {"label": name}

        return self.store.ensure("tools", python.sha256, install, self.reporter).path / "prefix"
