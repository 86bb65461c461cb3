"""Gets the compiler, tools and target Python that a spec names."""

from __future__ import annotations

import ast
import io
import sysconfig
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from wheelforge.buildenv.conda import provision_conda_env
from wheelforge.buildenv.ndk import Ndk, missing_ndk_error
from wheelforge.buildenv.python_archives import find_chaquopy_archives, lay_out_python, prefix_in
from wheelforge.buildenv.sysroot import provision_sysroot
from wheelforge.catalog.toolchains import CondaEnv, OfficialPython, PythonLayout
from wheelforge.core.errors import InputError
from wheelforge.core.events import Reporter
from wheelforge.core.hashing import hash_value
from wheelforge.core.targets import Target
from wheelforge.plan.spec import BuildSpec, LocalPath, TargetPython, ToolchainSpec
from wheelforge.sources.downloads import fetch_archive
from wheelforge.sources.fetcher import Fetcher
from wheelforge.store.store import Facts, Store
from wheelforge.system.process import run
from wheelforge.system.python_syntax import parse_module
from wheelforge.system.text import read_text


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
    system: Path | None = None  # the root that it runs on, if the toolchain's C library is too old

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
        for file in sorted(self.stdlib.glob(f"_sysconfigdata_*_{target.multiarch}.py")):
            for statement in parse_module(file.read_bytes()).body:
                if isinstance(statement, ast.Assign) and isinstance(statement.value, ast.Dict):
                    # Chaquopy has one file for all ABIs, so the sizes come from the header.
                    header = io.StringIO(read_text(self.include / "pyconfig.h"))
                    return {**ast.literal_eval(statement.value), **sysconfig.parse_config_h(header)}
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
        system = None
        match python:
            case CondaEnv():
                prefix = self.conda_env(python)
            case LocalPath() if zips := find_chaquopy_archives(python.path, target):
                key = hash_value([python.digest, target.label])
                prefix = self._laid_out(key, "chaquopy", zips, toolchain, target)
            case LocalPath():
                prefix = python.path
            case OfficialPython():
                files = (fetch_archive(self.fetcher, a, "", self.reporter) for a in python.archives)
                prefix = self._laid_out(python.key, python.layout, files, toolchain, target)
                system = prefix.parent if python.glibc else None
            case BuildSpec():
                prefix = self.built(python) / "prefix"
                linked = [self.built(library) / "prefix" for library in python.all_libraries]
        folders = tuple(each / "lib" for each in (prefix, *linked))
        return InstalledPython(prefix, target.python, folders, system)

    def built(self, spec: BuildSpec) -> Path:
        """The output of a build that the scheduler has already run."""
        entry = self.store.get("builds", spec.build_key)
        assert entry, f"{spec.label} was not built before what needs it"
        return entry.path

    def _laid_out(
        self,
        key: str,
        layout: PythonLayout,
        archives: Iterable[Path],
        toolchain: ToolchainSpec,
        target: Target,
    ) -> Path:
        def install(folder: Path) -> Facts:
            lay_out_python(layout, list(archives), folder, target)
            # Compiling the standard library under qemu, at every test, would take far longer.
            stdlib = prefix_in(folder, layout) / "lib" / f"python{target.python}"
            compile_all = ["-m", "compileall", "-qq", "-x", "/test/", str(stdlib)]
            run([self.build_python(toolchain), *compile_all], check=False)
            return {"label": f"Python for {target.label}"}

        return prefix_in(self.store.ensure("tools", key, install, self.reporter).path, layout)
