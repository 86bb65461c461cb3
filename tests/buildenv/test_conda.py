"""Environments of conda-forge packages."""

import struct

from wheelforge.buildenv.conda import provision_conda_env
from wheelforge.catalog.toolchains import CondaEnv, load_toolchain
from wheelforge.core.events import Reporter
from wheelforge.sources.fetcher import Fetcher
from wheelforge.store.store import Store


def test_a_target_python_can_use_its_own_bytecode(tmp_path, machine_store, linux_tools):
    toolchain = load_toolchain("linux")
    whole = toolchain.conda_env(toolchain.declared.python["3.13"].conda, "linux-aarch64")
    (pin,) = (each for each in whole.pins if "/python-3" in each[0])
    with Store(tmp_path) as store:
        store.root.mkdir(parents=True, exist_ok=True)
        (store.root / "downloads").symlink_to(machine_store.folder("downloads"))
        prefix = provision_conda_env(
            CondaEnv(whole.platform, whole.specs, (pin,)), Fetcher(store), Reporter()
        )
    library = prefix / "lib/python3.13"
    for name in ("typing", "enum", "runpy"):
        bytecode = (library / f"__pycache__/{name}.cpython-313.pyc").read_bytes()
        assert struct.unpack_from("<I", bytecode, 8)[0] == (library / f"{name}.py").stat().st_mtime
