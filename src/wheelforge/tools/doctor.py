"""Checks this machine for what builds need, and changes nothing."""

from __future__ import annotations

import os
import shutil
from collections.abc import Callable, Iterator
from functools import partial

from wheelforge.buildenv.ndk import find_ndk, missing_ndk_error
from wheelforge.catalog.recipes import Catalog
from wheelforge.catalog.toolchains import load_toolchain
from wheelforge.core.errors import PrerequisiteError, WheelforgeError
from wheelforge.core.findings import Finding, Severity
from wheelforge.core.sizes import format_size
from wheelforge.core.targets import ABIS, Abi
from wheelforge.request.options import Options
from wheelforge.runners.android_root import find_android_root
from wheelforge.sources import registries
from wheelforge.store.store import Store
from wheelforge.system import http
from wheelforge.system.machine import require_build_machine
from wheelforge.system.resources import available_resources
from wheelforge.system.workers import Workers

_ENOUGH_DISK = 3_000_000_000
_PROBE_SECONDS = 5


def examine(options: Options, store: Store) -> list[Finding]:
    """An error stops every build, or those for an ABI that was named; a warning stops some."""
    named = [target.abi for target in options.targets()] if options.abi else []
    android = [abi for abi in named or [ABIS["arm64-v8a"]] if abi.os == "android"]
    checks: list[tuple[str, Severity, Callable[[], str]]] = [
        ("machine", "error", _machine),
        ("cache", "error", partial(_cache, store)),
        ("disk", "warning", partial(_disk, store)),
        ("recipes", "error", lambda: f"{len(list(Catalog(options.catalog)))} are valid"),
        ("git", "warning", _git),
        ("python-index", "warning", lambda: _reach(registries.python_indexes()[0], "pip/")),
        ("conda-forge", "warning", _conda_forge),
        (
            "debian",
            "warning",
            lambda: _reach(registries.debian_mirrors()[0], "dists/stable/Release"),
        ),
    ]
    if android:
        checks.append(("ndk", "error" if named else "warning", partial(_ndk, options, store)))
        checks += [("android-root", "warning", partial(_root, a, options, store)) for a in android]
    with Workers(len(checks)) as pool:
        return [f for found in pool.map(lambda check: list(_run(*check)), checks) for f in found]


def _run(code: str, severity: Severity, check: Callable[[], str]) -> Iterator[Finding]:
    try:
        yield Finding(code, "note", "", check())
    except WheelforgeError as error:
        yield Finding(code, severity, "", error.message, error.remedy)
        yield from error.findings


def _machine() -> str:
    require_build_machine()
    resources = available_resources()
    return f"{resources.cores} cores, {format_size(resources.memory)} of memory free"


def _cache(store: Store) -> str:
    folder = next(path for path in (store.root, *store.root.parents) if path.exists())
    if not (folder.is_dir() and os.access(folder, os.W_OK)):
        raise PrerequisiteError(
            f"{store.root.parent} is not writable.", "Set WHEELFORGE_CACHE to a folder that is."
        )
    return str(store.root.parent)


def _disk(store: Store) -> str:
    free = shutil.disk_usage(next(path for path in store.root.parents if path.exists())).free
    if free < _ENOUGH_DISK:
        raise PrerequisiteError(
            f"Only {format_size(free)} is free; tools and a first build take about "
            f"{format_size(_ENOUGH_DISK)}.",
            "Run `wheelforge cache prune`, or move the cache with WHEELFORGE_CACHE.",
        )
    return f"{format_size(free)} free"


def _git() -> str:
    if found := shutil.which("git"):
        return found
    raise PrerequisiteError("git is not on PATH.", "Install it to build from git sources.")


def _conda_forge() -> str:
    toolchain = load_toolchain("linux")
    file, _ = toolchain.conda_env(toolchain.common.tools).pins[0]
    return _reach(registries.conda_channel(), file)


def _reach(base: str, path: str) -> str:
    import requests

    try:
        url = f"{base.rstrip('/')}/{path}"
        with http.Network().session().get(url, timeout=_PROBE_SECONDS, stream=True) as response:
            if response.status_code != 404:  # a mirror may lack this one file, and still answer
                response.raise_for_status()
    except requests.RequestException as error:
        raise PrerequisiteError(
            f"{http.redact(base)}: {http.explain(error)}.",
            "Only what is already in the cache can be built. Check the network and HTTPS_PROXY.",
        ) from error
    return f"{http.redact(base)} answers"


def _ndk(options: Options, store: Store) -> str:
    if ndk := find_ndk(options.ndk, downloads=store.root / "ndk"):
        return f"{ndk.identity}, in {ndk.root}"
    raise missing_ndk_error()


def _root(abi: Abi, options: Options, store: Store) -> str:
    if source := options.android_root or find_android_root(abi, os.environ, store.root / "roots"):
        return f"{abi.name} wheels will run on {source}"
    raise PrerequisiteError(
        f"There is none for {abi.name}, so its wheels will be built but not run.",
        "Set WHEELFORGE_ANDROID_ROOT to a folder, an SDK system image, or `adb`.",
    )
