"""Holds a build to its lock file."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from wheelforge.buildenv.ndk import Ndk
from wheelforge.catalog.lock import UPDATE_REMEDY, Checkout, Lock, LockedNdk, read_lock
from wheelforge.catalog.source import Source
from wheelforge.catalog.toolchains import CondaEnv, OfficialPython, load_toolchain
from wheelforge.core.errors import InputError, PrerequisiteError
from wheelforge.core.events import Reporter
from wheelforge.core.hashing import hash_file
from wheelforge.core.targets import Target
from wheelforge.formats.archive import unpack
from wheelforge.plan.graph import Choices
from wheelforge.plan.indexes import Pin
from wheelforge.plan.plan import Plan
from wheelforge.plan.spec import BuildSpec, TargetPython, ToolchainSpec
from wheelforge.sources.downloads import fetch_file
from wheelforge.sources.fetcher import Fetcher
from wheelforge.sources.git import commit_key
from wheelforge.sources.index import parse_filename
from wheelforge.store.store import Facts


def target_name(target: Target) -> str:
    return f"{target.label}-api{target.api}" if target.api else target.label


def open_lock(
    path: Path, targets: Sequence[Target], choices: Choices, ndk: Ndk | None
) -> tuple[Lock, Choices]:
    """The lock, and the choices with its conda packages in place of any others."""
    if not path.is_file():
        raise InputError(f"There is no lock file {path}.", "Write it with `wheelforge fetch`.")
    lock = read_lock(path)
    for name in map(target_name, targets):
        if name not in lock.targets:
            raise InputError(f"{path} is for {', '.join(lock.targets)}, not {name}.", UPDATE_REMEDY)
    if lock.ndk and any(target.os == "android" for target in targets):
        _check_ndk(lock.ndk, describe_ndk(ndk))
    pins = {(env.platform, tuple(env.specs)): tuple(env.packages.items()) for env in lock.kits}
    toolchains = {
        system: replace(toolchain, pins={**toolchain.pins, **pins})
        for system, toolchain in choices.toolchains.items()
    }
    return lock, replace(choices, toolchains=toolchains)


def hold_to_lock(plan: Plan, lock: Lock, fetcher: Fetcher) -> Plan:
    """Refuse a plan that takes anything unpinned, and keep installers to what is pinned."""
    pinned = {each.sha256 for each in lock.sources}
    commits = {(each.commit, each.submodules): each for each in lock.commits}
    envs = {(env.platform, tuple(env.specs)) for env in lock.kits}
    for spec in plan.specs:
        lacking = [
            f"the tools {' '.join(env.specs)}"
            for env in conda_envs_of(spec.toolchain, spec.python, spec.tools)
            if (env.platform, env.specs) not in envs
        ]
        lacking += [f"the build requirement {text}" for text in _unpinned_tools(spec, lock)]
        if isinstance(spec.python, OfficialPython) and spec.python.sha256 not in pinned:
            lacking.append("the target's Python")
        for source in sources_of(spec):
            checkout = commits.get((source.commit or "", source.submodules))
            if checkout and fetcher.network.offline:
                _restore(checkout, source, fetcher)
            elif not checkout and source.sha256 not in pinned:
                lacking.append(f"the source {source.sha256 or source.commit}")
        if lacking:
            raise InputError(f"The lock file lacks {lacking[0]} of {spec.label}.", UPDATE_REMEDY)
    files = [*lock.build_requirements.items()]
    files += [item for r in lock.packages for item in r.files.items() if item[0].endswith(".whl")]
    return replace(plan, indexes=replace(plan.indexes, only=[Pin(*item) for item in files]))


def _unpinned_tools(spec: BuildSpec, lock: Lock) -> Iterator[str]:
    pinned = list(filter(None, map(parse_filename, lock.build_requirements)))
    build_machine = {key: value for key, value in spec.target.markers.items() if "version" in key}
    for each in map(Requirement, spec.body.needs.build):
        versions = (version for name, version in pinned if name == canonicalize_name(each.name))
        applies = not each.marker or each.marker.evaluate(build_machine)
        if applies and not any(each.specifier.contains(v, prereleases=True) for v in versions):
            yield f"{each.name}{each.specifier}"


def sources_of(spec: BuildSpec) -> Iterator[Source]:
    """Those that are downloaded."""
    main = [] if spec.checkout else [spec.body.source]
    sources = (*main, *spec.body.extra_sources.values(), *spec.toolchain.abi.sysroot)
    return (source for source in sources if not source.path)


def conda_envs_of(
    toolchain: ToolchainSpec, python: TargetPython | None, tools: CondaEnv | None
) -> list[CondaEnv]:
    always = (toolchain.compiler, toolchain.tools, toolchain.build_python, toolchain.emulator)
    return [env for env in (*always, python, tools) if isinstance(env, CondaEnv)]


def describe_ndk(ndk: Ndk | None) -> LockedNdk:
    """The one that is installed, or else the one that would be downloaded."""
    offered = load_toolchain("android").declared.ndk
    assert offered
    identity = f"NDK {offered.revision}, clang {offered.clang}"
    if ndk and ndk.identity != identity:
        return LockedNdk(identity=ndk.identity, compiler=hash_file(ndk.bin / "clang"))
    return LockedNdk(identity=identity, archive=offered.sha256)


def _check_ndk(locked: LockedNdk, found: LockedNdk) -> None:
    if locked != found:
        other = "another build of it" if locked.identity == found.identity else found.identity
        raise PrerequisiteError(
            f"The lock file pins {locked.identity}, and this build would use {other}.",
            f"Name the pinned one with --ndk. Or: {UPDATE_REMEDY}",
        )


def _restore(checkout: Checkout, source: Source, fetcher: Fetcher) -> None:
    def make(folder: Path) -> Facts:
        archive = fetch_file(fetcher, checkout.file, checkout.sha256, list, Reporter())
        unpack(archive, folder / "tree", strip=1)
        return {"label": f"commit {checkout.commit}"}

    fetcher.store.ensure("downloads", commit_key(source), make)
