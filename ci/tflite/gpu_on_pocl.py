# /// script
# requires-python = "==3.11.*"
# dependencies = ["flatbuffers", "numpy<2", "pip", "tflite-runtime==2.14.0"]
# ///
"""Run the GPU delegate on pocl, an OpenCL for CPUs, and compare its answers with the CPU's.

usage: uv run ci/tflite/gpu_on_pocl.py FOLDER WHEEL...

The wheels are tflite-runtime, built `--with gpu`, and numpy, for linux-aarch64 and Python 3.13.
FOLDER keeps Debian's arm64 packages and pocl's compiled kernels for the next run. This needs
mmdebstrap, qemu-aarch64-static, clang and ld.lld. The models are those of compare.py.
"""

import runpy
import shlex
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

from compare import RECIPE, download_models

HERE = Path(__file__).parent
PACKAGES = "python3.13,pocl-opencl-icd,ocl-icd-libopencl1,libc6-dev"
LIBRARIES = "usr/lib/aarch64-linux-gnu"
MODELS = ("smoke_test", "face_detection_short_range")


def make_root(root: Path) -> None:
    options = ("--variant=extract", "--architectures=arm64", f"--include={PACKAGES}")
    subprocess.run(["mmdebstrap", "--quiet", *options, "trixie", root], check=True)
    if not (root / "lib").exists():
        (root / "lib").symlink_to("usr/lib")


def add_linker(root: Path) -> None:
    """pocl links each kernel, and what a program under qemu starts runs on the build machine."""
    folders = (root / LIBRARIES, *root.glob("usr/lib/gcc/aarch64-linux-gnu/*"))
    command = [shutil.which("ld.lld"), f"--sysroot={root}", *(f"-L{each}" for each in folders)]
    for name in ("ld", "aarch64-linux-gnu-ld"):
        script = root / "usr/bin" / name
        script.unlink(missing_ok=True)
        script.write_text(f'#!/bin/sh\nunset LD_LIBRARY_PATH\nexec {shlex.join(command)} "$@"\n')
        script.chmod(0o755)


def add_fake_gpu(root: Path) -> None:
    library = root / LIBRARIES / "libOpenCL.so"
    target = ("--target=aarch64-linux-gnu", f"--sysroot={root}", "-fuse-ld=lld")
    inputs = (HERE / "fake_gpu.c", f"{library}.1")
    subprocess.run(["clang", *target, "-shared", "-fPIC", *inputs, "-o", library], check=True)


def main(folder: Path, wheels: list[str]) -> int:
    root, site, models = (folder / name for name in ("root", "site", "models"))
    if not root.exists():
        folder.mkdir(parents=True, exist_ok=True)
        make_root(root)
    add_linker(root)
    add_fake_gpu(root)
    shutil.rmtree(site, ignore_errors=True)
    for wheel in wheels:
        zipfile.ZipFile(wheel).extractall(site)
    download_models(models)
    network = runpy.run_path(str(RECIPE / "tiny_models.py"))["network"]
    (models / "smoke_test.tflite").write_bytes(network(quantised=False)[0])

    environ = {
        "PATH": str(root / "usr/bin"),
        "PYTHONPATH": str(site),
        "OCL_ICD_VENDORS": str(root / "etc/OpenCL/vendors"),
        "POCL_CACHE_DIR": str(folder / "kernels"),
    }
    qemu = [shutil.which("qemu-aarch64-static"), "-cpu", "cortex-a53", "-L", root]
    qemu += ["-E", f"LD_LIBRARY_PATH={root / LIBRARIES}"]
    python = [root / "usr/bin/python3.13", "-B", HERE / "on_gpu.py"]
    files = [models / f"{name}.tflite" for name in MODELS]
    return subprocess.run([*qemu, *python, *files], env=environ).returncode


if __name__ == "__main__":
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    sys.exit(main(Path(sys.argv[1]).resolve(), sys.argv[2:]))
