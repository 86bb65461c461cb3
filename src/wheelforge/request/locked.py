"""Holds a build to its lock file."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from wheelforge import __version__
from wheelforge.buildenv.ndk import Ndk
from wheelforge.catalog.lock import UPDATE_REMEDY, Checkout, Lock, LockedNdk
from wheelforge.catalog.source import Source
from wheelforge.catalog.toolchains import CondaEnv, OfficialPython, Toolchain, load_toolchain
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


def locked_choices(
    lock: Lock, path: Path, targets: Sequence[Target], choices: Choices, ndk: Ndk | None
) -> Choices:
    """The choices, with the lock's conda packages in place of any others."""
    for name in map(target_name, targets):
        if name not in lock.targets:
            raise InputError(f"{path} is for {', '.join(lock.targets)}, not {name}.", UPDATE_REMEDY)
    if lock.ndk and any(target.os == "android" for target in targets):
        _check_ndk(lock.ndk, describe_ndk(ndk))
    toolchains = {name: with_locked_tools(each, lock) for name, each in choices.toolchains.items()}
    return replace(choices, toolchains=toolchains)


def with_locked_tools(toolchain: Toolchain, lock: Lock) -> Toolchain:
    pins = {(env.platform, tuple(env.specs)): tuple(env.packages.items()) for env in lock.kits}
    return replace(toolchain, pins={**toolchain.pins, **pins})


def hold_to_lock(plan: Plan, lock: Lock, fetcher: Fetcher, reporter: Reporter) -> Plan:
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
        if any(archive.sha256 not in pinned for archive in archives_of(spec.python)):
            lacking.append("the target's Python")
        for source in sources_of(spec):
            checkout = commits.get((source.commit or "", source.submodules))
            if checkout and fetcher.network.offline:
                _restore(checkout, source, fetcher)
            elif not checkout and source.sha256 not in pinned:
                lacking.append(f"the source {source.sha256 or source.commit}")
        if lacking and lock.wheelforge != __version__ and _pins_itself(spec, pinned):
            reporter.about(spec.label).warn(
                f"the lock file is of another release of wheelforge and lacks {lacking[0]}, so "
                f"this release's own pin is used. {UPDATE_REMEDY}"
            )
            lacking = []
        lacking[:0] = [f"the build requirement {text}" for text in _unpinned_tools(spec, lock)]
        if lacking:
            raise InputError(f"The lock file lacks {lacking[0]} of {spec.label}.", UPDATE_REMEDY)
    only = [Pin(*each) for each in lock.wheels.items()]
    return replace(plan, lock=lock, indexes=replace(plan.indexes, only=only))


def _pins_itself(spec: BuildSpec, pinned: Collection[str]) -> bool:
    """Whether all that a lock can lack of it is pinned by wheelforge, and not the user's choice."""
    if spec.recipe_files and not spec.keeps_records:
        fixed = spec.is_library or spec.checkout is not None or spec.repaired_wheel is not None
        return fixed or spec.body.source.sha256 in pinned
    own = (each for each in sources_of(spec) if each not in spec.toolchain.abi.sysroot)
    return not spec.body.needs.tools and all(each.sha256 in pinned for each in own)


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


def archives_of(python: TargetPython | None) -> list[Source]:
    return python.archives if isinstance(python, OfficialPython) else []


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
