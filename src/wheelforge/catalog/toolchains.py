"""Toolchains as they are declared: pins and templates."""

from __future__ import annotations

import functools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from pydantic import Field, model_validator

from wheelforge.catalog.bundled import bundled
from wheelforge.catalog.documents import Table, load_document, parse_toml
from wheelforge.catalog.schema import Sections
from wheelforge.catalog.source import Source
from wheelforge.catalog.values import AbiName, PythonVersion, Sha256
from wheelforge.core.hashing import hash_value
from wheelforge.core.targets import System
from wheelforge.system.machine import CONDA_PLATFORM
from wheelforge.system.text import read_text

LOCK_FILE = "conda.lock.toml"

PythonLayout = Literal["cpython", "chaquopy", "debian"]


@dataclass(frozen=True)
class CondaEnv:
    """conda-forge packages that are installed together, in a prefix of their own."""

    platform: str
    specs: tuple[str, ...]
    pins: tuple[tuple[str, str], ...] = ()  # file and sha256; without any, it is solved when used

    @property
    def key(self) -> str:
        return hash_value([self.platform, self.pins or self.specs])


class Emulator(Table):
    program: str
    cpu: str
    packages: list[str] = Field(default=[])


class AbiTools(Table):
    description: str = ""
    compiler: list[str] = Field(default=[])
    sysroot: list[Source] = Field(default=[])  # for a compiler that brings none
    drivers: list[str] = Field(default=["clang", "clang++"])
    conda_platform: str | None = None
    glibc: str | None = None
    emulator: Emulator
    variables: dict[str, str] = Field(default={})


class OfficialPython(Table):
    """A build that someone publishes: python.org, Chaquopy or Debian."""

    layout: PythonLayout = "cpython"
    archives: list[Source]
    glibc: str | None = None  # if it brings its own

    @model_validator(mode="before")
    @classmethod
    def _may_be_one_archive(cls, table: object) -> object:
        return {"archives": [table]} if isinstance(table, dict) and "sha256" in table else table

    @property
    def key(self) -> str:
        return hash_value([archive.sha256 for archive in self.archives])


class PythonChoices(Table):
    default: Literal["conda", "official", "source"]
    conda: list[str] = Field(default=[])
    source: str | None = None
    official: dict[AbiName, OfficialPython] = Field(default={})
    chaquopy: str | None = None  # a release whose hashes are learnt when it is first downloaded


class Runtime(Table):
    """A library of the compiler's that may end up in a wheel."""

    name: str
    license: str
    license_files: list[str] = Field(
        default=[]
    )  # below the compiler's root; the first found counts
    sonames: list[str] = Field(default=[])  # none if it is linked statically


class NdkDownload(Table):
    revision: str
    clang: int
    url: str
    sha256: Sha256


class _SystemFile(Table):
    schema_: Literal[1]
    abis: dict[AbiName, AbiTools]
    python: dict[PythonVersion, PythonChoices]
    runtimes: list[Runtime] = Field(default=[])
    ndk: NdkDownload | None = None


class _CommonFile(Table):
    schema_: Literal[1]
    tools: list[str]
    meson: str
    python: dict[PythonVersion, list[str]]


class AddonAbi(Table):
    packages: list[str] = Field(default=[])
    variables: dict[str, str] = Field(default={})


class _AddonFile(Table):
    schema_: Literal[1]
    packages: list[str] = Field(default=[])
    abis: dict[AbiName, AddonAbi]


@dataclass(frozen=True)
class Addon:
    """Tools and templates that only some builds need, and that count only in their keys."""

    name: str
    declared: _AddonFile
    templates: Mapping[str, str]


@dataclass(frozen=True)
class Toolchain:
    common: _CommonFile
    declared: _SystemFile
    templates: Mapping[str, Mapping[str, str]]  # by ABI
    addons: Sequence[Addon]
    pins: Mapping[tuple[str, tuple[str, ...]], tuple[tuple[str, str], ...]]

    def conda_env(self, specs: Sequence[str], platform: str = CONDA_PLATFORM) -> CondaEnv:
        ordered = tuple(sorted(set(specs)))
        return CondaEnv(platform, ordered, self.pins.get((platform, ordered), ()))

    def addons_for(self, body: Sections) -> list[Addon]:
        wanted = {"rust": body.needs.rust, "bazel": body.build.driver == "bazel"}
        return [addon for addon in self.addons if wanted[addon.name]]

    def tools_for(self, body: Sections, abi: str) -> CondaEnv | None:
        """What one build needs on the build machine, besides what all do."""
        specs = list(body.needs.tools)
        for addon in self.addons_for(body):
            specs += [*addon.declared.packages, *addon.declared.abis[abi].packages]
        if body.build.driver == "bazel":
            specs.append(f"bazel={body.build.bazel}")
        return self.conda_env(specs) if specs else None


@functools.cache
def load_toolchain(system: System) -> Toolchain:
    root = bundled("toolchains")

    def templates(*folders: str) -> dict[str, str]:
        files = (file for folder in folders for file in sorted((root / folder).glob("*.j2")))
        return {file.name.removesuffix(".j2"): read_text(file) for file in files}

    addons = [
        Addon(name, load_document(root / name / "toolchain.toml", _AddonFile), templates(name))
        for name in ("rust", "bazel")
    ]
    pins = {
        (env["platform"], tuple(env["specs"])): tuple(env["packages"].items())
        for env in parse_toml(root / LOCK_FILE)["kits"]
    }
    declared = load_document(root / system / "toolchain.toml", _SystemFile)
    return Toolchain(
        load_document(root / "common" / "toolchain.toml", _CommonFile),
        declared,
        {abi: templates("common", system, f"{system}/{abi}") for abi in declared.abis},
        addons,
        pins,
    )
