"""Turns what a build backend wrote into the wheel that is released."""

from __future__ import annotations

import os
import posixpath
import re
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from wheelforge.core.errors import InputError
from wheelforge.core.targets import Target
from wheelforge.finish.binaries import LinkedElf, binaries_under
from wheelforge.finish.sbom.component import Component
from wheelforge.finish.sbom.wheel import add_sbom
from wheelforge.finish.trim import Profile, TrimReport, trim_tree
from wheelforge.finish.unpacked import Unpacked, unpack
from wheelforge.finish.vendor.linking import Linker, Vendored
from wheelforge.finish.vendor.platforms import RUNPATH_API, platform_of, supplies
from wheelforge.finish.vendor.sharing import borrow_libraries, share_libraries
from wheelforge.finish.vendor.tags import python_tags
from wheelforge.formats.wheel_writer import files_under, write_zip

_OLDEST_MANYLINUX = "manylinux_2_17"
_TEXT_PROBE = 4096


@dataclass(frozen=True, kw_only=True)
class FinishJob:
    target: Target
    local_version: str | None = None
    build_number: int | None = None
    profile: Profile = "safe"  # "none" strips nothing, and drops only what `drop` matches
    keep: tuple[str, ...] = ()
    drop: tuple[str, ...] = ()
    library_dirs: tuple[Path, ...] = ()
    exclude: tuple[str, ...] = ()  # SONAMEs, with wildcards, that are not vendored
    replaced: Mapping[str, Sequence[str]] = field(default_factory=dict)  # needed SONAMEs
    dependencies: tuple[Path, ...] = ()  # finished wheels whose libraries it may use
    shares_libraries: bool = False  # those that they have vendored too
    source: Component | None = None  # its licences, and as its parts all that it may link
    forget: tuple[tuple[str, str], ...] = ()  # build paths, and what text files say instead
    log: Path | None = None


@dataclass(frozen=True)
class Finished:
    wheel: Path
    symbols: Path | None  # a zip of the unstripped binaries, under their names in the wheel
    tests: Path | None  # a zip of the tests, at their paths in site-packages
    trim: TrimReport
    vendored: tuple[Vendored, ...] = ()


def finish_wheel(raw: Path, out: Path, job: FinishJob) -> Finished:
    """Write the finished wheel and its side archives into the folder `out`. It is not audited."""
    with unpack(raw) as wheel:
        symbols, tests = wheel.scratch / "symbols", wheel.scratch / "tests"
        wheel.merge_library_folders()
        _forget(wheel.root, job.forget)
        if job.local_version:
            wheel.add_local_version(job.local_version)
        if job.build_number:
            wheel.set_build_number(job.build_number)
        report = trim_tree(
            wheel.root, job.profile, job.keep, job.drop, tests=tests, symbols=symbols
        )
        vendored = _link_and_tag(wheel, job)
        for library in vendored:
            _keep_unstripped(library, symbols)
        add_sbom(wheel, job.source or Component("", ""), vendored)
        stem = str(wheel.name).removesuffix(".whl")
        symbols_zip = _side_archive(symbols, out / f"{stem}.symbols.zip")
        tests_zip = _side_archive(tests, out / f"{stem}.tests.zip")
        return Finished(wheel.seal(out), symbols_zip, tests_zip, report, vendored)


def _forget(root: Path, replacements: Sequence[tuple[str, str]]) -> None:
    """Text files only: in a binary, a string of another length would move what follows it."""
    neutral = {os.fsencode(path): os.fsencode(text) for path, text in replacements if path}
    if not neutral:
        return
    paths = re.compile(b"|".join(map(re.escape, sorted(neutral, key=len, reverse=True))))
    for path in (root / name for name in files_under(root)):
        with path.open("rb") as stream:
            head = stream.read(_TEXT_PROBE)
            content = b"" if b"\0" in head else head + stream.read()
        if b"\0" not in content and paths.search(content):
            path.write_bytes(paths.sub(lambda match: neutral[match[0]], content))


def _link_and_tag(wheel: Unpacked, job: FinishJob) -> tuple[Vendored, ...]:
    target, name = job.target, wheel.name
    binaries = binaries_under(wheel.root)
    if not binaries and name.platform == "any":
        return ()
    exclude = (*job.exclude, *_link_to_dependencies(wheel, binaries, job))
    linker = Linker(wheel, platform_of(target), job.library_dirs, exclude, job.log, job.replaced)
    if any(binary.suits(linker.platform) for binary in binaries.values()):
        platform = linker.link()
    elif target.os == "linux":
        platform = f"{_OLDEST_MANYLINUX}_{target.abi.tag_arch}"
    else:
        platform = target.platform_tag
    if linker.uses_runpath and target.api is not None and target.api < RUNPATH_API:
        raise InputError(
            f"{name.distribution} needs shared libraries of its own, which Android finds only "
            f"from API level {RUNPATH_API}.",
            f"Pass --api {RUNPATH_API} or higher.",
        )
    if name.abi not in ("abi3", "none"):
        wheel.retag(target.python_tag, target.python_tag, platform)
    else:
        tags = python_tags(name, binaries_under(wheel.root), android=target.os == "android")
        wheel.retag(*tags, platform)
    return tuple(linker.vendored)


def _link_to_dependencies(
    wheel: Unpacked, binaries: Mapping[str, LinkedElf], job: FinishJob
) -> list[str]:
    own = {*map(posixpath.basename, binaries), *(each.soname for each in binaries.values())}

    def is_had(soname: str) -> bool:
        vendorable = any((folder / soname).is_file() for folder in job.library_dirs)
        return soname in own or vendorable or supplies(platform_of(job.target), soname)

    shared = share_libraries(wheel, job.dependencies, job.log) if job.shares_libraries else []
    return shared + borrow_libraries(wheel, job.dependencies, is_had, job.log)


def _keep_unstripped(library: Vendored, symbols: Path) -> None:
    if library.stripped:
        destination = symbols / library.member
        destination.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(library.source, destination)


def _side_archive(folder: Path, destination: Path) -> Path | None:
    if not any(path.is_file() for path in folder.rglob("*")):
        return None
    write_zip(folder, destination)
    return destination
