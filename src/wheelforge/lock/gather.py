"""Gathers all that a lock file pins in one folder, from which `--offline` builds."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from wheelforge.catalog.lock import UPDATE_REMEDY, Lock, read_lock, write_lock
from wheelforge.catalog.toolchains import load_toolchain
from wheelforge.core.errors import InputError
from wheelforge.core.events import Reporter
from wheelforge.core.hashing import hash_file
from wheelforge.execute.prerequisites import fetcher_for
from wheelforge.lock.create import Inputs, make_lock, pack_commit
from wheelforge.plan.indexes import Pin
from wheelforge.request.options import LOCK_NAME, Options
from wheelforge.request.planner import make_plan
from wheelforge.sources.downloads import archive_name, fetch_archive, fetch_file, fetch_pin
from wheelforge.sources.fetcher import Fetcher
from wheelforge.sources.registries import conda_channel
from wheelforge.store.store import Store
from wheelforge.system import http
from wheelforge.system.atomic import copy_file, write_text
from wheelforge.system.workers import Workers

_DOWNLOADS_AT_ONCE = 6
# Marks the folder as no part of a local project's sources, and as not worth a backup.
_CACHE_TAG = "Signature: 8a477f597d28d172789f06886806bc55\n"

Item = tuple[str, str, Callable[[], Path]]  # a file's name, its hash, and how to get it


@dataclass(frozen=True)
class Gathered:
    lock: Path
    is_new: bool
    folder: Path | None
    files: list[Path]


def fetch(
    options: Options, store: Store, reporter: Reporter, *, update: bool, lock_only: bool
) -> Gathered:
    path, folder = options.lock or options.project / LOCK_NAME, options.downloads_folder
    if options.offline:
        raise InputError("fetch needs the network.", "Give --offline to build or bundle instead.")
    if path.is_dir() or folder.is_file():
        wrong = f"--lock {path} is a folder." if path.is_dir() else f"{folder} is not a folder."
        raise InputError(wrong, "--lock names a file, and --downloads a folder.")
    options = replace(options, deps=True)
    if is_new := update or not path.exists():
        plan = make_plan(replace(options, lock=None), store, reporter)
        plan.refuse_unavailable()
        write_lock(
            make_lock(plan, options, fetcher_for(plan, options.settings, store), reporter), path
        )
    plan, lock = make_plan(replace(options, lock=path), store, reporter), read_lock(path)
    plan.refuse_unavailable()
    if lock_only:
        return Gathered(path, is_new, None, [])
    with reporter.stage("gather"):
        if not folder.exists():
            write_text(folder / "CACHEDIR.TAG", _CACHE_TAG)
        fetcher = fetcher_for(plan, options.settings, store)
        inputs = Inputs(plan)
        items = {item[1]: item for item in _items(inputs, lock, fetcher, reporter)}
        with Workers(_DOWNLOADS_AT_ONCE) as pool:
            files = list(pool.map(partial(_gather, folder), items.values()))
        files += _gather_ndk(lock, options, reporter)
    copy_file(path, folder / LOCK_NAME)
    return Gathered(path, is_new, folder, files)


def _gather(folder: Path, item: Item) -> Path:
    name, sha256, get = item
    destination = folder / http.gathered_name(name, sha256)
    if not destination.is_file() or hash_file(destination) != sha256:
        if hash_file(source := get()) != sha256:
            raise InputError(f"{name} does not have the pinned hash {sha256}.", UPDATE_REMEDY)
        copy_file(source, destination)
    return destination


def _items(inputs: Inputs, lock: Lock, fetcher: Fetcher, reporter: Reporter) -> Iterator[Item]:
    def located(name: str, sha256: str, locate: Callable[[], list[str]]) -> Item:
        return name, sha256, partial(fetch_file, fetcher, name, sha256, locate, reporter)

    names = {each.sha256: each.file for each in lock.sources}
    commits = {(each.commit, each.submodules): each for each in lock.commits}
    for spec, source in inputs.sources:
        if source.sha256 in names and source.sha256:
            get = partial(fetch_archive, fetcher, source, spec.version, reporter)
            yield names[source.sha256], source.sha256, get
        elif checkout := commits.get((source.commit or "", source.submodules)):
            yield checkout.file, checkout.sha256, partial(pack_commit, source, fetcher, reporter)
        else:
            raise InputError(f"The lock file lacks a source of {spec.label}.", UPDATE_REMEDY)
    for archive in inputs.python_archives:
        assert archive.sha256
        get = partial(fetch_archive, fetcher, archive, "", reporter)
        yield archive_name(archive), archive.sha256, get
    for files in (lock.build_requirements, *(release.files for release in lock.packages)):
        for name, sha256 in files.items():
            yield name, sha256, partial(fetch_pin, fetcher, Pin(name, sha256), reporter)
    for file, sha256 in (pin for env in lock.kits for pin in env.packages.items()):
        yield located(file.rpartition("/")[2], sha256, partial(_conda_urls, file))


def _conda_urls(file: str) -> list[str]:
    return [f"{conda_channel()}/{file}"]


def _gather_ndk(lock: Lock, options: Options, reporter: Reporter) -> list[Path]:
    if not lock.ndk:
        return []
    offered = load_toolchain("android").declared.ndk
    if not (offered and lock.ndk.archive and options.settings.accept_ndk_license):
        how = " Pass --accept-ndk-license to gather it." if lock.ndk.archive else ""
        reporter.warn(
            f"{lock.ndk.identity} is not gathered: the offline machine needs its own.{how}"
        )
        return []
    name = http.gathered_name(offered.url.rpartition("/")[2], lock.ndk.archive)
    destination = options.downloads_folder / name
    if not destination.is_file() or hash_file(destination) != lock.ndk.archive:
        http.Network().download([offered.url], destination, lock.ndk.archive, reporter)
    return [destination]
