"""What a plan needs of this machine, settled before any work starts."""

from __future__ import annotations

from wheelforge.buildenv.ndk import Ndk, find_ndk, missing_ndk_error
from wheelforge.buildenv.provision import Provisioner
from wheelforge.catalog.toolchains import load_toolchain
from wheelforge.core.events import Reporter
from wheelforge.plan.plan import Plan
from wheelforge.plan.settings import BuildSettings
from wheelforge.sources.fetcher import Fetcher
from wheelforge.store.store import Store
from wheelforge.system.http import Network


def fetcher_for(plan: Plan, settings: BuildSettings, store: Store) -> Fetcher:
    return Fetcher(store, Network(settings.downloads, settings.offline), plan.indexes)


def provisioner_for(
    plan: Plan, settings: BuildSettings, store: Store, reporter: Reporter
) -> Provisioner:
    """With an NDK, if the plan builds for Android."""
    fetcher = fetcher_for(plan, settings, store)
    abis = {spec.target.abi for spec in plan.specs if spec.target.os == "android"}
    ndk = require_ndk(settings, fetcher, reporter) if abis else None
    if ndk and any(map(ndk.has_4k_libcxx, abis)):
        reporter.warn(
            f"NDK {ndk.revision} has a libc++_shared.so that cannot load where pages are 16 KB, "
            "so libc++ is linked into each module that uses it. NDK r27 or newer makes smaller "
            "wheels, whose modules share one copy."
        )
    return Provisioner(fetcher, ndk, reporter)


def require_ndk(settings: BuildSettings, fetcher: Fetcher, reporter: Reporter) -> Ndk:
    if found := find_ndk(settings.ndk, downloads=fetcher.store.root / "ndk"):
        return found
    pinned = load_toolchain("android").declared.ndk
    if not (pinned and settings.accept_ndk_license):
        raise missing_ndk_error()
    from wheelforge.buildenv.conda import check_build_machine
    from wheelforge.buildenv.ndk_download import NdkPin, download_ndk

    check_build_machine()
    pin, folder = NdkPin(pinned.revision, pinned.url, pinned.sha256), fetcher.store.folder("ndk")
    with reporter.about("Android NDK").stage("download"):
        return download_ndk(pin, folder, fetcher.network, reporter, licence_accepted=True)
