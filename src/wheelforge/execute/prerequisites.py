"""What a plan needs of this machine and the network, settled before the first compile."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

from wheelforge.buildenv.ndk import Ndk, find_ndk, missing_ndk_error
from wheelforge.buildenv.provision import Provisioner
from wheelforge.catalog.toolchains import load_toolchain
from wheelforge.core.errors import WheelforgeError
from wheelforge.core.events import Reporter
from wheelforge.plan.plan import Plan
from wheelforge.plan.settings import BuildSettings
from wheelforge.plan.spec import BuildSpec
from wheelforge.runners.roots import NoRunnerError, find_root
from wheelforge.sources.fetcher import Fetcher
from wheelforge.store.store import Store
from wheelforge.system.http import Network
from wheelforge.system.machine import require_build_machine
from wheelforge.system.workers import Workers

_SPECS_AT_ONCE = 4


def fetcher_for(plan: Plan, settings: BuildSettings, store: Store) -> Fetcher:
    return Fetcher(store, Network(settings.downloads, settings.offline), plan.indexes)


def provisioner_for(
    plan: Plan, settings: BuildSettings, store: Store, reporter: Reporter
) -> Provisioner:
    """With an NDK, if the plan builds for Android."""
    if plan.specs:
        require_build_machine()
    fetcher = fetcher_for(plan, settings, store)
    android = any(spec.target.os == "android" for spec in plan.specs)
    ndk = require_ndk(settings, fetcher, reporter) if android else None
    return Provisioner(fetcher, ndk, reporter)


def require_ndk(settings: BuildSettings, fetcher: Fetcher, reporter: Reporter) -> Ndk:
    require_build_machine()
    if found := find_ndk(settings.ndk, downloads=fetcher.store.root / "ndk"):
        return found
    from wheelforge.buildenv.ndk_download import LICENCE_URL, NdkPin, download_ndk

    question = (
        "Building for Android takes the NDK, and none was found.\n"
        f"Accept Google's licence ({LICENCE_URL}) and download it?"
    )
    pinned = load_toolchain("android").declared.ndk
    if not (pinned and (settings.accept_ndk_license or reporter.confirm(question))):
        raise missing_ndk_error()
    pin, folder = NdkPin(pinned.revision, pinned.url, pinned.sha256), fetcher.store.folder("ndk")
    reporter = reporter.about("Android NDK")
    with reporter.stage("download"):
        return download_ndk(pin, folder, fetcher.network, reporter)


def prepare_to_compile(
    plan: Plan, settings: BuildSettings, provisioner: Provisioner
) -> dict[str, WheelforgeError]:
    """Find out in seconds what would otherwise stop the build after an hour of compiling.

    Returns, by key, the specs whose sources or tools cannot be had. Unless the build keeps going,
    the first of them ends the search.
    """
    store = provisioner.store
    pending = [spec for spec in plan.specs if not store.has("builds", spec.build_key)]
    if settings.test and (pending or settings.android_root):
        _check_android_roots(plan, settings, provisioner)
    if not pending:
        return {}
    try_each = partial(_try_each, keep_going=settings.keep_going)
    failures = try_each(_fetch_sources, pending, provisioner, at_once=_SPECS_AT_ONCE)
    fetched = [spec for spec in pending if spec.key not in failures]
    if fetched and (settings.keep_going or not failures):
        _warn_of_limits(fetched, provisioner)
        reporter = provisioner.reporter.about("build tools")
        with reporter.stage("provision"):
            failures |= try_each(_install_tools, fetched, replace(provisioner, reporter=reporter))
    return failures


def _check_android_roots(plan: Plan, settings: BuildSettings, provisioner: Provisioner) -> None:
    for target in dict.fromkeys(spec.target for spec in plan.specs if not spec.is_library):
        try:
            find_root(target, settings, provisioner)
        except NoRunnerError as error:
            provisioner.reporter.warn(f"wheels will not be run: {error.message}")


def _try_each(
    step: Callable[[BuildSpec, Provisioner], None],
    specs: Sequence[BuildSpec],
    provisioner: Provisioner,
    *,
    keep_going: bool,
    at_once: int = 1,
) -> dict[str, WheelforgeError]:

    failures: dict[str, WheelforgeError] = {}

    def attempt(spec: BuildSpec) -> None:
        try:
            if keep_going or not failures:
                step(spec, provisioner)
        except WheelforgeError as error:
            failures[spec.key] = error

    with Workers(at_once) as pool:
        list(pool.map(attempt, specs))
    return failures


def _fetch_sources(spec: BuildSpec, provisioner: Provisioner) -> None:
    from wheelforge.buildenv.workspace import Workspace
    from wheelforge.execute.compile import check_disk
    from wheelforge.sources.trees import fetch_sources

    store = provisioner.store
    check_disk(spec, Workspace(store.path("work", spec.build_key)), store)
    reporter = provisioner.reporter.about(spec.label)
    with reporter.stage("fetch"):
        fetch_sources(spec, provisioner.fetcher, reporter)


def _install_tools(spec: BuildSpec, provisioner: Provisioner) -> None:
    toolchain = spec.toolchain
    provisioner.compiler(toolchain, spec.target)
    for env in filter(None, (toolchain.tools, toolchain.build_python, spec.tools)):
        provisioner.conda_env(env)
    if spec.python and not isinstance(spec.python, BuildSpec):
        provisioner.target_python(spec.python, toolchain, spec.target)


def _warn_of_limits(specs: Sequence[BuildSpec], provisioner: Provisioner) -> None:
    from wheelforge.system.isolation import why_no_namespaces, without_network

    if not without_network():
        cause, remedy = why_no_namespaces()
        provisioner.reporter.warn(
            f"compiles keep their network, since {cause}; the provenance records say so. {remedy}"
        )
    abis = {spec.target.abi for spec in specs if spec.target.os == "android"}
    if (ndk := provisioner.ndk) and any(map(ndk.has_4k_libcxx, abis)):
        provisioner.reporter.warn(
            f"NDK {ndk.revision} has a libc++_shared.so that cannot load where pages are 16 KB, "
            "so libc++ is linked into each module that uses it. NDK r27 or newer makes smaller "
            "wheels, whose modules share one copy."
        )
