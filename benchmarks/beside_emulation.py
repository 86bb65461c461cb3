"""Times a cold linux-aarch64 build, and the same sdist built by aarch64 programs under qemu.

    python benchmarks/beside_emulation.py [PACKAGE]

The second is what cibuildwheel does on an x86 runner, here without its container, downloads or
repair: conda-forge's GCC on the same sysroot, run by `pip wheel`. It must need only setuptools.
It exits with 1 unless the cross build is at least 8 times as fast.
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

from timed_builds import cold_cache, planned, timed_build

from wheelforge.buildenv.conda import provision_conda_env
from wheelforge.catalog.toolchains import CondaEnv
from wheelforge.core.events import Reporter
from wheelforge.formats.archive import unpack
from wheelforge.sources.fetcher import Fetcher
from wheelforge.sources.trees import fetch_sources
from wheelforge.store.store import Store

ABI, WANTED_RATIO = "linux-aarch64", 8


def emulated_seconds(package, store):
    spec = planned(package, ABI, store)
    tools, triple = spec.toolchain.abi, spec.toolchain.abi.variables["compiler_triple"]
    # Mirrors hold few of the compilers that run on aarch64, so this takes any version.
    compiler = (each.partition("=")[0] if "gxx" in each else each for each in tools.compiler)
    wanted = (*compiler, *spec.python.specs, "pip", "setuptools")
    native = provision_conda_env(CondaEnv(ABI, wanted), Fetcher(store), Reporter())
    qemu = (
        provision_conda_env(spec.toolchain.emulator, Fetcher(store), Reporter())
        / "bin"
        / tools.emulator.program
    )
    sdist = fetch_sources(spec, Fetcher(store), Reporter())[0].path
    environ = {
        "PATH": str(native / "bin"),  # this qemu cannot start the build machine's programs
        "QEMU_EXECVE": str(qemu),
        "QEMU_LD_PREFIX": str(native / triple / "sysroot"),
        "CC": f"{native}/bin/{triple}-gcc",
        "CXX": f"{native}/bin/{triple}-g++",
    }
    subprocess.run([qemu, environ["CC"], "-dumpversion"], env=environ, check=True)
    with tempfile.TemporaryDirectory() as folder:
        unpack(sdist, source := Path(folder) / "source", strip=1)
        pip = [qemu, native / "bin" / "python", "-m", "pip", "--quiet"]
        # Leaves pip's bytecode behind, as an image would have it.
        subprocess.run([*pip, "wheel", "--help"], env=environ, check=True, capture_output=True)
        started = time.perf_counter()
        command = [
            *pip,
            "wheel",
            "--no-deps",
            "--no-index",
            "--no-build-isolation",
            "--no-cache-dir",
        ]
        subprocess.run([*command, source], cwd=folder, env=environ, check=True)
        seconds = time.perf_counter() - started
        assert list(source.rglob("*.so")), "the build fell back to pure Python"
        return seconds


def main(package="brotli==1.2.1"):
    with Store() as store:
        emulated = emulated_seconds(package, store)
    with cold_cache(package, ABI) as cache:
        cross = timed_build(cache, package, ABI).seconds
    print(f"{package}: cross {cross:.1f} s, emulated {emulated:.1f} s")
    print(f"ratio {emulated / cross:.1f}")
    return int(emulated / cross < WANTED_RATIO)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
