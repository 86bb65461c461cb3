"""The frozen description of one build. Execution sees nothing else."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

from wheelforge import __version__
from wheelforge.catalog.folder import DESCRIPTIONS, RecipeFolder
from wheelforge.catalog.own_code import OwnCode
from wheelforge.catalog.recipes import ESTIMATES
from wheelforge.catalog.schema import Body, Package
from wheelforge.catalog.source import Source
from wheelforge.catalog.toolchains import AbiTools, CondaEnv, OfficialPython, Runtime
from wheelforge.catalog.verified import VerifiedRecord
from wheelforge.core.hashing import hash_value
from wheelforge.core.targets import Target
from wheelforge.system.snapshots import Snapshot

_TEMPLATE_COMMENT = re.compile(r"\{#.*?#\}\s*", re.DOTALL)


@dataclass(frozen=True)
class LocalPath:
    """A file or folder of the user's that is read where it lies. Only its content is keyed."""

    path: Path
    digest: str


FeatureValue = bool | str | LocalPath


@dataclass(frozen=True)
class ToolchainSpec:
    identity: str
    abi: AbiTools
    compiler: CondaEnv | None  # None where the NDK is the compiler
    tools: CondaEnv
    build_python: CondaEnv
    meson: str
    emulator: CondaEnv | None
    runtimes: tuple[Runtime, ...]
    templates: Mapping[str, str] = field(repr=False)

    @cached_property
    def key(self) -> str:
        templates = {name: _TEMPLATE_COMMENT.sub("", text) for name, text in self.templates.items()}
        compiler = self.compiler.key if self.compiler else None
        tools = [self.identity, compiler, self.tools.key, self.meson]
        tools += [package.sha256 for package in self.abi.sysroot]
        return hash_value([tools, self.abi.variables, templates])


@dataclass(frozen=True, eq=False)
class BuildSpec:
    package: Package
    version: str
    local_version: str | None
    target: Target
    body: Body = field(repr=False)
    features: Mapping[str, FeatureValue]
    lacks: tuple[str, ...]  # features that would add something, and are off
    checkout: Snapshot | None = field(repr=False)
    toolchain: ToolchainSpec = field(repr=False)
    tools: CondaEnv | None
    python: TargetPython | None = field(repr=False)  # None for a library
    libraries: tuple[BuildSpec, ...] = field(repr=False)
    wheels: tuple[BuildSpec, ...] = field(repr=False)
    recipe_files: RecipeFolder | None = field(repr=False)  # None for a generic build
    recipe_hash: str
    sources: Mapping[str, Snapshot] = field(repr=False)  # its path sources, as written
    records: Sequence[VerifiedRecord] = field(repr=False)  # of this version, for any target
    keeps_records: bool
    own_code: OwnCode = field(repr=False)
    shares_libraries: bool = False  # uses those that the wheels it needs have vendored
    held_to: tuple[
        str, ...
    ] = ()  # pinned build requirements that the usual entry was not built with

    @property
    def name(self) -> str:
        return self.package.name

    @property
    def is_library(self) -> bool:
        return self.package.kind == "library"

    @property
    def recipe_folder(self) -> Path | None:
        return self.recipe_files.snapshot.path if self.recipe_files else None

    @cached_property
    def build_files(self) -> Snapshot | None:
        """The part of the recipe's folder that the build is given."""
        return self.recipe_files.given_to(self.body) if self.recipe_files else None

    @property
    def snapshots(self) -> list[Snapshot]:
        """All of the user's files that the build is given."""
        main = [] if self.checkout else [self.body.source]
        paths = [each.path for each in (*main, *self.body.extra_sources.values()) if each.path]
        found = (self.checkout, *(self.sources[path] for path in paths), self.build_files)
        return list(filter(None, found))

    @property
    def digests(self) -> dict[str, str]:
        """Of the files that its test may read."""
        files = self.recipe_files.snapshot.digests if self.recipe_files else {}
        return {name: digest for name, digest in files.items() if name not in DESCRIPTIONS}

    @property
    def origin(self) -> Literal["recipe", "generic"]:
        return "recipe" if self.recipe_folder else "generic"

    @property
    def repaired_wheel(self) -> str | None:
        """The name of the published wheel that it is made from, if it is not compiled."""
        return None if self.checkout else self.body.source.wheel

    @property
    def full_version(self) -> str:
        return f"{self.version}+{self.local_version}" if self.local_version else self.version

    @property
    def build_number(self) -> int | None:
        """The wheel's build tag, by which a later revision replaces a published first one."""
        return self.package.revision if self.package.revision > 1 else None

    @property
    def target_label(self) -> str:
        return self.target.abi.name if self.is_library else self.target.label

    @property
    def label(self) -> str:
        return f"{self.name} {self.full_version} {self.target_label}"

    @property
    def plain_features(self) -> dict[str, bool | str]:
        """As scripts and tests are given them."""
        return {
            name: str(value.path) if isinstance(value, LocalPath) else value
            for name, value in self.features.items()
        }

    @property
    def dependencies(self) -> tuple[BuildSpec, ...]:
        python = (self.python,) if isinstance(self.python, BuildSpec) else ()
        return (*python, *self.libraries, *self.wheels)

    @cached_property
    def all_libraries(self) -> tuple[BuildSpec, ...]:
        """Those it links, and theirs, dependencies first."""
        found = (each for direct in self.libraries for each in (*direct.all_libraries, direct))
        return tuple({each.build_key: each for each in found}.values())

    @cached_property
    def all_wheels(self) -> tuple[BuildSpec, ...]:
        found = (each for direct in self.wheels for each in (*direct.all_wheels, direct))
        return tuple({each.build_key: each for each in found}.values())

    @cached_property
    def level(self) -> int:
        return max((dependency.level + 1 for dependency in self.dependencies), default=0)

    @property
    def python_pin(self) -> bool | str | None:
        return _pin(self.python)

    @cached_property
    def build_key(self) -> str:
        """Hashes whatever reaches the compiler; not paths, job counts or comments."""
        body, target = self.body, self.target
        return hash_value(
            {
                "package": [self.name, self.version, self.package.revision, self.package.kind],
                "licenses": self.package.license_files,
                "target": [target.abi.name, target.api],
                "source": self._source_pin(body.source, self.checkout),
                "extra": {name: self._source_pin(s) for name, s in body.extra_sources.items()},
                "files": self.build_files and self.build_files.key,
                "build": body.build.model_dump(exclude=ESTIMATES, exclude_defaults=True),
                "features": {name: _pin(value) for name, value in self.features.items()},
                "requires": sorted([*body.needs.build, *self.held_to]),
                "code": self.own_code.compiling,
                "tools": _pin(self.tools),
                "toolchain": self.toolchain.key,
                "python": self.python and [self.python_pin, self.toolchain.build_python.key],
                "needs": sorted(each.build_key for each in (*self.libraries, *self.wheels)),
                **self._repair_pin,
            }
        )

    @cached_property
    def wheel_key(self) -> str:
        """Adds the finish settings, so that changing one recompiles nothing."""
        finish = self.body.model_dump(include={"trim", "audit"}, exclude_defaults=True)
        licenses: list[Any] = [each.package.license for each in (self, *self.all_libraries)]
        licenses += [runtime.model_dump() for runtime in self.toolchain.runtimes]
        if self.shares_libraries:
            finish["shared"] = [each.wheel_key for each in self.all_wheels]
        code = [__version__, self.own_code.finishing]
        return hash_value([self.build_key, finish, self.local_version, licenses, code])

    @property
    def key(self) -> str:
        """The key of what this spec yields in the end."""
        return self.build_key if self.is_library else self.wheel_key

    def as_json(self) -> dict[str, Any]:
        return {
            "name": self.name,
            "version": self.full_version,
            "kind": self.package.kind,
            "abi": self.target.abi.name,
            "python": self.target.python,
            "api": self.target.api,
            "origin": self.origin,
            "method": "repaired" if self.repaired_wheel else "compiled",
            "repaired_from": self.repaired_wheel,
            "level": self.level,
            "features": {name: _pin(value) for name, value in self.features.items()},
            "needs": [dependency.name for dependency in self.dependencies],
            "toolchain": self.toolchain.identity,
            "source": self._source_digest,
            "recipe_hash": self.recipe_hash,
            "build_key": self.build_key,
            "key": self.key,
        }

    @property
    def _repair_pin(self) -> dict[str, Any]:
        if not self.repaired_wheel:
            return {}
        settings = self.body.repair.model_dump(exclude={"source"})
        return {"repair": [self.repaired_wheel, settings, self.own_code.finishing]}

    @property
    def _source_digest(self) -> str | None:
        source = self.body.source
        local = self.checkout or self.sources.get(source.path or "")
        return local.digest if local else source.sha256 or source.commit

    def _source_pin(self, source: Source, checkout: Snapshot | None = None) -> dict[str, Any]:
        local = checkout or self.sources.get(source.path or "")
        return {
            "content": local.key if local else source.sha256 or source.commit,
            "layout": [source.strip, source.only, source.submodules],
            "patches": source.patches,  # their bytes are among the build's files
            **({"series": source.patch_series} if source.patch_series else {}),
        }


# From conda-forge, an official archive, a prefix of the user's, or built from source.
TargetPython = CondaEnv | OfficialPython | LocalPath | BuildSpec


def _pin(value: FeatureValue | TargetPython | None) -> bool | str | None:
    match value:
        case LocalPath():
            return value.digest
        case CondaEnv() | OfficialPython() | BuildSpec():
            return value.key
    return value
