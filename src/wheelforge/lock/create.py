"""Works out all that a plan takes from outside, and pins it."""

from __future__ import annotations

import tarfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from packaging.requirements import Requirement

from wheelforge import __version__
from wheelforge.buildenv.conda import solve_conda_env
from wheelforge.buildenv.provision import Provisioner
from wheelforge.catalog.lock import Archive, Checkout, Lock, LockedCondaEnv, Release
from wheelforge.catalog.recipes import Catalog
from wheelforge.catalog.source import Source
from wheelforge.catalog.toolchains import CondaEnv
from wheelforge.core.events import Reporter
from wheelforge.core.hashing import hash_file, hash_value
from wheelforge.lock.build_requirements import pin_build_requirements
from wheelforge.plan.plan import Plan
from wheelforge.plan.spec import BuildSpec
from wheelforge.request.choices import installed_ndk
from wheelforge.request.locked import (
    archives_of,
    conda_envs_of,
    describe_ndk,
    sources_of,
    target_name,
)
from wheelforge.request.options import Options
from wheelforge.resolve.finder import CandidateFinder, ResolutionPolicy
from wheelforge.resolve.needs import Need
from wheelforge.resolve.published import Published
from wheelforge.resolve.solver import resolve
from wheelforge.sources.downloads import archive_name
from wheelforge.sources.fetcher import Fetcher
from wheelforge.sources.git import commit_key, fetch_commit
from wheelforge.store.store import Facts


class Inputs:
    """What a plan needs, and what a bundle's test needs even when nothing is built."""

    def __init__(self, plan: Plan) -> None:
        self.specs, interpreters = plan.specs_with_interpreters, plan.interpreters.values()
        self.python_archives = [a for each in interpreters for a in archives_of(each.python)]
        users = [(spec.toolchain, spec.python, spec.tools) for spec in self.specs]
        users += [(each.toolchain, each.python, None) for each in interpreters]
        envs = [env for user in users for env in conda_envs_of(*user)]
        self.conda_envs = list({(env.platform, env.specs): env for env in reversed(envs)}.values())

    @property
    def sources(self) -> Iterator[tuple[BuildSpec, Source]]:
        return ((spec, source) for spec in self.specs for source in sources_of(spec))


def make_lock(plan: Plan, options: Options, fetcher: Fetcher, reporter: Reporter) -> Lock:
    inputs, targets = Inputs(plan), plan.targets
    ndk = installed_ndk(options, list(targets), fetcher.store)
    releases = _releases(plan)
    sdists = {sha256: name for each in releases for name, sha256 in each.files.items()}
    archives = {
        each.sha256: Archive.model_validate(
            {"used-by": "python", "file": archive_name(each), "sha256": each.sha256}
        )
        for each in inputs.python_archives
    }
    commits = {}
    for spec, source in inputs.sources:
        if source.sha256:
            file = sdists.get(source.sha256) or archive_name(source)
            described = {"used-by": spec.name, "file": file, "sha256": source.sha256}
            archives.setdefault(source.sha256, Archive.model_validate(described))
        else:
            sha256 = hash_file(pack_commit(source, fetcher, reporter))
            pin = {"commit": source.commit, "submodules": source.submodules, "sha256": sha256}
            commits[commit_key(source)] = Checkout.model_validate({"used-by": spec.name, **pin})
    requirements = pin_build_requirements(inputs.specs, Provisioner(fetcher, ndk, reporter))
    requirements |= dict(_test_requirements(plan, options, fetcher, reporter))
    android = any(target.os == "android" for target in targets)
    return Lock.model_validate(
        {
            "schema": 2,
            "wheelforge": __version__,
            "targets": sorted(map(target_name, targets)),
            "ndk": describe_ndk(ndk) if android else None,
            "packages": releases,
            "sources": sorted(archives.values(), key=lambda each: (each.used_by, each.file)),
            "commits": sorted(commits.values(), key=lambda each: each.commit),
            "build-requirements": dict(sorted(requirements.items())),
            "kits": sorted((_pinned(env, fetcher) for env in inputs.conda_envs), key=str),
        }
    )


def _pinned(env: CondaEnv, fetcher: Fetcher) -> LockedCondaEnv:
    packages = dict(env.pins or solve_conda_env(env, fetcher))
    return LockedCondaEnv(platform=env.platform, specs=list(env.specs), packages=packages)


def _releases(plan: Plan) -> list[Release]:
    releases: dict[tuple[str, str], Release] = {}
    for target, tree in plan.trees.items():
        for package in tree:
            chosen, version = package.chosen, str(package.chosen.version)
            earlier = releases.get((chosen.name, version))
            files = dict(earlier.files) if earlier else {}
            if chosen.file:
                spec = None if package.wheel else plan.spec_of(chosen.name, target)
                sha256 = spec.body.source.sha256 if spec else chosen.file.sha256
                assert sha256
                files[chosen.file.name] = sha256
            # Two wheels of one release may differ in what they require.
            known = earlier and earlier.requires
            requires = [*(known or ()), *(package.declared or ())]
            releases[chosen.name, version] = Release(
                name=chosen.name,
                version=version,
                requires=None if package.declared is None else list(dict.fromkeys(requires)),
                files=files,
            )
    return [releases[key] for key in sorted(releases)]


def _test_requirements(
    plan: Plan, options: Options, fetcher: Fetcher, reporter: Reporter
) -> Iterator[tuple[str, str]]:
    """The published wheels that recipes' tests install for the target."""
    published = Published(fetcher, reporter)
    policy = ResolutionPolicy(Catalog(options.catalog), only_binary=[":all:"])
    for spec in plan.specs:
        requirements = map(Requirement, spec.body.test.requires)
        markers = spec.target.markers
        needs = [Need.of(r) for r in requirements if not r.marker or r.marker.evaluate(markers)]
        ours = replace(policy, omit=[wheel.name for wheel in (spec, *spec.all_wheels)])
        for package in resolve(needs, [], CandidateFinder(spec.target, ours, published), reporter):
            if (file := package.chosen.file) and file.sha256:
                yield file.name, file.sha256


def pack_commit(source: Source, fetcher: Fetcher, reporter: Reporter) -> Path:
    """A tar whose bytes depend on nothing but the commit's tree."""

    def plain(member: tarfile.TarInfo) -> tarfile.TarInfo:
        member.mode = 0o755 if member.mode & 0o100 else 0o644
        member.mtime = member.uid = member.gid = 0
        member.uname = member.gname = ""
        return member

    def pack(folder: Path) -> Facts:
        with tarfile.open(folder / "tree.tar", "w", format=tarfile.GNU_FORMAT) as archive:
            archive.add(fetch_commit(fetcher, source, reporter), "tree", filter=plain)
        return {"label": f"commit {source.commit}, packed"}

    key = hash_value(["packed", commit_key(source)])
    return fetcher.store.ensure("downloads", key, pack, reporter).path / "tree.tar"
