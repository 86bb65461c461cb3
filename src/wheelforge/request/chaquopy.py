"""Learns the hashes of a Python that the toolchain names only by Chaquopy's release."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from wheelforge.catalog.lock import Lock
from wheelforge.catalog.source import Source
from wheelforge.catalog.toolchains import OfficialPython
from wheelforge.core.errors import PrerequisiteError
from wheelforge.core.events import Reporter
from wheelforge.core.hashing import hash_file, hash_value
from wheelforge.core.targets import Target
from wheelforge.plan.graph import Choices
from wheelforge.sources.downloads import fetch_file
from wheelforge.sources.fetcher import Fetcher
from wheelforge.sources.registries import maven_repositories
from wheelforge.store.store import Facts


def with_chaquopy_pythons(
    choices: Choices,
    targets: Sequence[Target],
    lock: Lock | None,
    fetcher: Fetcher,
    reporter: Reporter,
) -> Choices:
    toolchain = choices.toolchains.get("android")
    if not toolchain or choices.android_python not in (None, "official"):
        return choices
    locked = {each.file: each.sha256 for each in lock.sources} if lock else {}
    pythons = dict(toolchain.declared.python)
    for target in targets:
        offered = pythons[target.python]
        if target.os != "android" or not (release := offered.chaquopy):
            continue
        try:
            archives = [
                _archive(release, part, locked, fetcher, reporter)
                for part in (target.abi.name, "stdlib")
            ]
        except PrerequisiteError as error:  # published wheels can still be planned
            reporter.warn(f"Chaquopy's Python {release} is not available. {error}")
            continue
        found = {target.abi.name: OfficialPython(layout="chaquopy", archives=archives)}
        pythons[target.python] = offered.model_copy(update={"official": offered.official | found})
    declared = toolchain.declared.model_copy(update={"python": pythons})
    return replace(
        choices, toolchains={**choices.toolchains, "android": replace(toolchain, declared=declared)}
    )


def _archive(
    release: str, part: str, locked: dict[str, str], fetcher: Fetcher, reporter: Reporter
) -> Source:
    name = f"target-{release}-{part}.zip"
    path = f"com/chaquo/python/target/{release}/{name}"

    def learn(folder: Path) -> Facts:
        urls = [f"{repository}/{path}" for repository in maven_repositories()]
        fetcher.network.download(urls, copy := folder / name, None, reporter)
        fetch_file(fetcher, name, sha256 := hash_file(copy), lambda: [copy.as_uri()], reporter)
        copy.unlink()
        return {"label": name, "sha256": sha256}

    if name in locked:
        return Source(maven=path, sha256=locked[name])
    facts = fetcher.store.ensure("lookups", hash_value(path), learn, reporter).facts
    return Source(maven=path, sha256=str(facts["sha256"]))
