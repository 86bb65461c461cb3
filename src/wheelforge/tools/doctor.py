"""Checks this machine for what builds need. It writes only to the cache, and builds nothing."""

from __future__ import annotations

import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial

from wheelforge.buildenv.ndk import find_ndk, missing_ndk_error
from wheelforge.buildenv.provision import Provisioner
from wheelforge.catalog.recipes import Catalog
from wheelforge.catalog.toolchains import load_toolchain
from wheelforge.core.errors import PrerequisiteError, WheelforgeError
from wheelforge.core.events import Reporter
from wheelforge.core.findings import Finding, Severity
from wheelforge.core.sizes import format_size
from wheelforge.core.targets import Target
from wheelforge.plan.graph import TargetPlanner
from wheelforge.request.choices import load_choices
from wheelforge.request.options import Options
from wheelforge.runners.qemu import describe_runner, start_root
from wheelforge.runners.roots import NoRunnerError, find_root
from wheelforge.runners.smoke import SmokeTest, start_python
from wheelforge.sources import registries
from wheelforge.sources.fetcher import Fetcher
from wheelforge.store.store import Store
from wheelforge.system import http
from wheelforge.system.isolation import why_no_namespaces, without_network
from wheelforge.system.machine import require_build_machine, this_machine
from wheelforge.system.resources import available_resources
from wheelforge.system.workers import Workers

_ENOUGH_DISK = 3_000_000_000
_PROBE_SECONDS = 5


def examine(options: Options, store: Store) -> list[Finding]:
    """An error stops every build, or those for an ABI that was named; a warning stops some."""
    targets = replace(options, abi=options.abi or ["arm64-v8a"]).targets()
    android = [target for target in targets if target.os == "android"]
    can_build = this_machine().can_build
    checks: list[tuple[str, Severity, Callable[[], str]]] = [
        ("machine", "error", _machine),
        ("cache", "error", partial(_cache, store)),
        ("disk", "warning", partial(_disk, store)),
        ("recipes", "error", lambda: f"{len(list(Catalog(options.catalog)))} are valid"),
        ("git", "warning", _git),
        ("python-index", "warning", lambda: _reach(registries.python_indexes()[0], "pip/")),
        ("conda-forge", "warning", _conda_forge),
        ("debian", "warning", _debian),
    ]
    if can_build:
        checks.append(("namespaces", "warning", _namespaces))
    if can_build and android:
        checks.append(("ndk", "error" if options.abi else "warning", partial(_ndk, options, store)))
        severity: Severity = "error" if options.android_root else "warning"
        checks += [("android-root", severity, partial(_root, t, options, store)) for t in android]
    with Workers(len(checks)) as pool:
        return [f for found in pool.map(lambda check: list(_run(*check)), checks) for f in found]


def _run(code: str, severity: Severity, check: Callable[[], str]) -> Iterator[Finding]:
    try:
        yield Finding(code, "note", "", check())
    except WheelforgeError as error:
        yield Finding(code, severity, "", error.message, error.remedy)
        yield from error.findings
    except OSError as error:
        where = f": {error.filename}" if error.filename else ""
        yield Finding(code, severity, "", f"{error.strerror or error}{where}", "Check that path.")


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


def _namespaces() -> str:
    if without_network():
        return "compiles are cut off from the network"
    cause, remedy = why_no_namespaces()
    raise PrerequisiteError(f"Compiles will keep their network, since {cause}.", remedy)


def _debian() -> str:
    return _reach(registries.debian_mirrors()[0], "dists/stable/Release")


def _conda_forge() -> str:
    toolchain = load_toolchain("linux")
    file, _ = toolchain.conda_env(toolchain.common.tools).pins[0]
    return _reach(registries.conda_channel(), file)


def _reach(base: str, path: str) -> str:
    import requests

    try:
        url = f"{base.rstrip('/')}/{path}"
        with http.Network().send("GET", url, timeout=_PROBE_SECONDS, stream=True) as response:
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
    if options.settings.accept_ndk_license:
        return "none is installed, so the first build will download one"
    raise missing_ndk_error()


def _root(target: Target, options: Options, store: Store) -> str:
    """Promises a test only after doing what a test does first."""
    settings, abi = replace(options.settings, accept_image_license=False), target.abi.name
    ndk = None
    with suppress(WheelforgeError):  # the check of the NDK reports it
        ndk = find_ndk(options.ndk, downloads=store.root / "ndk")
    provisioner = Provisioner(Fetcher(store), ndk, Reporter())
    try:
        root = find_root(target, settings, provisioner)
        assert root
        catalog = Catalog(options.catalog)
        planner = TargetPlanner(target, load_choices(options, [target], catalog, ndk), catalog.get)
        python, toolchain = planner.plan_python(), planner.toolchain
        if ndk and all(store.get("builds", spec.build_key) for spec in planner.specs.values()):
            started = start_python(SmokeTest(target, toolchain, python, ()), root, provisioner)
            return f"{abi} wheels will run on {root.path}: {started}"
        cpu = start_root(target, toolchain, root, provisioner)
    except NoRunnerError as error:
        message = f"{abi} wheels will be built but not run: {error.message}."
        raise PrerequisiteError(message, error.remedy) from error
    runner = describe_runner(cpu, toolchain, None, root)
    return (
        f"the linker of {root.path} starts ({runner}). Python was "
        f"not tried there: run this again after the first build for {abi}"
    )
