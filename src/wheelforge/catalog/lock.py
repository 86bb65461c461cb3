"""The lock file: all that a build takes from outside, by name and hash but never by address."""

from __future__ import annotations

import re
from pathlib import Path
from typing import Annotated, Literal

from packaging.version import Version
from pydantic import AfterValidator, Field

from wheelforge.catalog.documents import Table, load_document
from wheelforge.catalog.values import Commit, Name, Sha256, VersionText
from wheelforge.core.errors import InputError
from wheelforge.system.atomic import write_text

UPDATE_REMEDY = "Lock again: run `wheelforge fetch --update` with the same arguments."


def _plain_name(text: str) -> str:
    if not re.fullmatch(r"([\w-]+/)?[^/.][^/]*", text):
        raise ValueError(f"'{text}' is not the name of a file.", UPDATE_REMEDY)
    return text


FileName = Annotated[str, AfterValidator(_plain_name)]
Files = dict[FileName, Sha256]


class Release(Table):
    """A package of the resolved tree, with the wheels or sdist that were chosen."""

    name: Name
    version: VersionText
    requires: list[str] | None = None
    files: Files = Field(default={})


class Archive(Table):
    used_by: str
    file: FileName
    sha256: Sha256


class Checkout(Table):
    used_by: str
    commit: Commit
    submodules: bool = False
    sha256: Sha256  # of the tar of its tree that `fetch` writes

    @property
    def file(self) -> str:
        return f"{self.commit}.tar"


class LockedCondaEnv(Table):
    platform: str
    specs: list[str]
    packages: Files


class LockedNdk(Table):
    identity: str
    archive: Sha256 | None = None  # Google's, if it is the release that wheelforge downloads
    compiler: Sha256 | None = None  # of its clang, if it is another


class Lock(Table):
    schema_: Literal[1, 2]
    wheelforge: str = ""  # the release that wrote it; schema 1 does not say
    targets: list[str]
    ndk: LockedNdk | None = None
    packages: list[Release] = Field(default=[])
    sources: list[Archive] = Field(default=[])  # official Pythons too
    commits: list[Checkout] = Field(default=[])
    build_requirements: Files = Field(default={})  # and what tests require
    kits: list[LockedCondaEnv] = Field(default=[])

    @property
    def wheels(self) -> dict[str, str]:
        """The hash of each that an installer may be given."""
        chosen = (each for release in self.packages for each in release.files.items())
        return {**self.build_requirements, **{n: h for n, h in chosen if n.endswith(".whl")}}

    def knew_recipe(self, name: str) -> bool:
        """In schema 1 a package with an sdist was built without a recipe, and still is."""
        built = name in {each.used_by for each in self.sources} | {
            it.used_by for it in self.commits
        }
        files = (file for each in self.packages if each.name == name for file in each.files)
        return self.schema_ > 1 or (built and all(file.endswith(".whl") for file in files))

    def release(self, name: str, version: Version) -> Release | None:
        found = (r for r in self.packages if r.name == name and Version(r.version) == version)
        return next(found, None)


def read_lock(path: Path) -> Lock:
    if not path.is_file():
        raise InputError(f"There is no lock file {path}.", "Write it with `wheelforge fetch`.")
    return load_document(path, Lock)


def write_lock(lock: Lock, path: Path) -> None:
    import tomlkit

    text = tomlkit.dumps(lock.model_dump(by_alias=True, exclude_defaults=True))
    write_text(path, f"# Written by wheelforge fetch.\n{text}")
