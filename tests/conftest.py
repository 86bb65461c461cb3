import os
from pathlib import Path

import pytest
from platformdirs import user_cache_path
from support.command import Wheelforge
from support.files_server import serving

from wheelforge.buildenv.conda import provision_conda_env
from wheelforge.buildenv.ndk import find_ndk
from wheelforge.catalog.toolchains import load_toolchain
from wheelforge.core.events import Reporter
from wheelforge.sources.fetcher import Fetcher
from wheelforge.store.store import Store

# Too slow to fetch for each test, and no part of what a test's builds yield.
SHARED_KINDS = ("tools", "uv")


@pytest.fixture(scope="session")
def machine_store():
    """Keeps compilers from one run of the tests to the next, apart from the user's builds."""
    chosen = os.environ.get("WHEELFORGE_TEST_CACHE")
    with Store(Path(chosen) if chosen else user_cache_path("wheelforge-tests")) as store:
        yield store


@pytest.fixture(scope="session")
def linux_tools(machine_store):
    toolchain = load_toolchain("linux")
    abi = toolchain.declared.abis["linux-aarch64"]
    envs = [
        toolchain.conda_env(toolchain.common.tools),
        toolchain.conda_env(toolchain.common.python["3.13"]),
        toolchain.conda_env(toolchain.declared.python["3.13"].conda, abi.conda_platform),
        toolchain.conda_env(abi.compiler),
        toolchain.conda_env(abi.emulator.packages),
    ]
    return [provision_conda_env(env, Fetcher(machine_store), Reporter()) for env in envs]


@pytest.fixture(scope="session")
def qemu_aarch64(linux_tools):
    return linux_tools[-1] / "bin" / "qemu-execve-aarch64"


@pytest.fixture(scope="session")
def ndk(machine_store):
    found = find_ndk(None, downloads=machine_store.root / "ndk")
    if not found:
        pytest.skip("NO ANDROID NDK on this machine: nothing was compiled for Android")
    return found


@pytest.fixture(scope="session")
def android_root():
    if not os.environ.get("WHEELFORGE_ANDROID_ROOT"):
        pytest.skip("WHEELFORGE_ANDROID_ROOT is not set: nothing was run on Android's libraries")
    return os.environ["WHEELFORGE_ANDROID_ROOT"]


@pytest.fixture(scope="session")
def new_cache(machine_store, linux_tools):
    """Makes an empty cache in a folder, with only the tools already in it."""

    def make(folder: Path) -> Path:
        root = Store(folder).root
        root.mkdir(parents=True)
        for kind in SHARED_KINDS:
            (root / kind).symlink_to(machine_store.folder(kind))
        return folder

    return make


@pytest.fixture
def wheelforge(tmp_path, new_cache):
    """The command, run in tmp_path with a cache of its own."""
    return Wheelforge(tmp_path, new_cache(tmp_path / "cache"))


@pytest.fixture
def android(tmp_path, ndk, machine_store):
    """The command with the NDK, and the machine's cache, which keeps Android's compiled Python."""
    root = os.environ.get("WHEELFORGE_ANDROID_ROOT")
    settings = {"WHEELFORGE_ANDROID_ROOT": root} if root else {}
    return Wheelforge(
        tmp_path, machine_store.root.parent, ANDROID_NDK_HOME=str(ndk.root), **settings
    )


@pytest.fixture
def bare_wheelforge(tmp_path):
    """The same on a machine with nothing: no tools, no NDK, no configuration."""
    (tmp_path / "home").mkdir()
    return Wheelforge(tmp_path, tmp_path / "cache", HOME=str(tmp_path / "home"))


@pytest.fixture
def files_server():
    with serving() as server:
        yield server
