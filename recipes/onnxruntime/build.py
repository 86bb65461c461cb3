"""Build the wheel through onnxruntime's own tools/ci_build/build.py."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import dependencies
import models
import reduction
import schemas
from refusal import Refusal

CONFIG = "MinSizeRel"  # tuning.cmake raises the level for the code that computes
FLAGS = "-w -fvisibility=hidden"
MODULE = "onnxruntime_pybind11_state"
TOOL_PACKAGES = ("backend", "datasets", "quantization", "tools", "transformers")
# One batch reaches it twice, through another header.
UNGUARDED_HEADER = "onnxruntime/core/providers/cpu/quantization/matmul_integer_base.h"

Context = dict[str, Any]


def source_version(source: Path) -> str:
    if not all((source / name).is_file() for name in ("VERSION_NUMBER", "tools/ci_build/build.py")):
        raise Refusal(
            "This is not an onnxruntime source tree: it lacks VERSION_NUMBER or its build.py.",
            "Give --source the top folder of a checkout.",
        )
    return (source / "VERSION_NUMBER").read_text().strip()


def operator_list(context: Context, version: str) -> Path | None:
    features, source = context["features"], Path(context["source"])
    if "models" in features:
        scratch = Path(context["build"], "models")
        return models.list_operators(
            Path(features["models"]), source, scratch, version, context["abi"]
        )
    return Path(features["reduced-ops"]) if "reduced-ops" in features else None


def adapt_sources(source: Path, with_tools: bool) -> None:
    """Edits rather than patches, so that they suit any version and a user's checkout."""
    python = source / "onnxruntime/python"
    check = python / "onnxruntime_validation.py"  # warns at import on a system it does not know
    check.write_text(check.read_text().replace('__ == "linux":', '__ in ("linux", "android"):'))
    # The bridge serves providers in libraries of their own, such as CUDA's, and warns without one.
    bindings = python / "onnxruntime_pybind_state.cc"
    bindings.write_text(bindings.read_text().replace("(!InitProvidersSharedLibrary())", "(false)"))
    # Debian's archive has no example models, and CMake fails to copy an empty list of them.
    (python / "datasets/placeholder.pb").touch()
    if not with_tools:
        requirements = source / "requirements.txt"
        lines = requirements.read_text().splitlines(keepends=True)
        requirements.write_text("".join(line for line in lines if line.startswith("numpy")))
        setup = source / "setup.py"
        left_out = (*(f'"onnxruntime.{name}' for name in TOOL_PACKAGES), '"onnxruntime_test =')
        lines = setup.read_text().splitlines(keepends=True)
        setup.write_text("".join(line for line in lines if not line.lstrip().startswith(left_out)))


def numpy_headers(site: Path) -> Path:
    before_2 = site / "numpy/core/include"
    return before_2 if before_2.is_dir() else site / "numpy/_core/include"


def definitions(context: Context, pinned: bool) -> dict[str, object]:
    link, cxx = "-Wl,-O2", "-Os"
    if context["os"] == "linux":
        # GCC is slow at -Os, and spends much of its time collecting garbage.
        cxx = "-O1 --param=ggc-min-heapsize=1000000"
    elif context["api"] >= 23:
        link += " -Wl,--pack-dyn-relocs=android"
    return {
        "CMAKE_TOOLCHAIN_FILE": context["cmake_toolchain"],
        "CMAKE_PROJECT_onnxruntime_INCLUDE": Path(__file__).with_name("tuning.cmake"),
        "WHEELFORGE_PINNED": "ON" if pinned else "OFF",
        "CMAKE_C_FLAGS": FLAGS,
        "CMAKE_CXX_FLAGS": f"{FLAGS} -fvisibility-inlines-hidden",
        "CMAKE_CXX_FLAGS_MINSIZEREL": f"{cxx} -DNDEBUG",
        "CMAKE_MODULE_LINKER_FLAGS": link,
        "CMAKE_OSX_ARCHITECTURES": "",  # on a Mac, upstream passes the Mac's own
        "Python_INCLUDE_DIR": context["python"]["include"],
        "Python_NumPy_INCLUDE_DIR": numpy_headers(Path(context["site"])),
        # The module holds the whole runtime; libonnxruntime.so would be a second copy.
        "onnxruntime_BUILD_SHARED_LIB": "OFF",
        "CMAKE_SKIP_INSTALL_RULES": "ON",
        "onnxruntime_BUILD_UNIT_TESTS": "OFF",
        # Not --use_acl, which would rename the package.
        "onnxruntime_USE_ACL": "ON" if "acl" in context["features"] else "OFF",
        "onnxruntime_USE_TELEMETRY": "OFF",  # recent releases turn it on
        "FLATBUFFERS_BUILD_FLATC": "OFF",
        "FXDIV_BUILD_TESTS": "OFF",
        "FXDIV_BUILD_BENCHMARKS": "OFF",
        "XNNPACK_BUILD_ALL_MICROKERNELS": "OFF",
        "CCACHE_BINARY": "OFF",  # XNNPACK would put a second ccache before the wrappers' own
    }


def options(context: Context, pinned: bool) -> list[str]:
    """Not --android: that insists on an SDK, and on the NDK's own CMake toolchain file."""
    chosen = [
        *("--build_dir", context["build"], "--config", CONFIG, "--cmake_generator", "Ninja"),
        *("--update", "--build", "--build_wheel", "--target", MODULE),
        *("--parallel", str(context["jobs"]), "--skip_tests", "--skip_submodule_sync"),
        *("--allow_running_as_root", "--compile_no_warning_as_error"),
        *(f"--use_{name}" for name in ("xnnpack", "nnapi") if name in context["features"]),
    ]
    if context["os"] == "android":
        chosen += ["--disable_types", "float8"]  # as --android does
    if pinned:
        chosen += ["--path_to_protoc_exe", shutil.which("protoc") or "protoc"]
    return chosen


def repack_with_suffix(wheel: Path, suffix: str, out: Path) -> None:
    """Upstream names its module plain .so, and Flet finds modules by their ABI suffix."""
    tool = [sys.executable, "-m", "wheel"]
    with tempfile.TemporaryDirectory(dir=wheel.parent) as scratch:
        subprocess.run([*tool, "unpack", "--dest", scratch, wheel], check=True)
        (tree,) = Path(scratch).iterdir()
        for module in list(tree.rglob(f"{MODULE}.so")):
            module.rename(module.with_name(MODULE + suffix))
        subprocess.run([*tool, "pack", "--dest-dir", out, tree], check=True)


def build(context: Context) -> None:
    source, folder = Path(context["source"]), Path(context["build"])
    version = source_version(source)
    # A checkout of another version keeps its own dependencies, and is not batched.
    pinned = bool(context["extra"]) and version == context["version"]
    extra = {name: Path(path) for name, path in context["extra"].items()}

    prepared = source / ".wheelforge-prepared"  # an interrupted build resumes in the same tree
    if not prepared.exists():
        left_out = set()
        if operators := operator_list(context, version):
            left_out = reduction.reduce(operators, source, folder / "reduction", version)
        adapt_sources(source, with_tools="tools" in context["features"] and not operators)
        if pinned:
            dependencies.patch(extra, source)
            schemas.drop_unused(source, extra["onnx"], left_out)
            with (source / UNGUARDED_HEADER).open("a") as header:
                header.write("\n#pragma once\n")
        prepared.touch()

    defined = definitions(context, pinned)
    if pinned:
        defined |= dependencies.definitions(extra, folder)
    command = [sys.executable, "tools/ci_build/build.py", *options(context, pinned)]
    command += ["--cmake_extra_defines", *(f"{name}={value}" for name, value in defined.items())]
    if status := subprocess.run(command, cwd=source).returncode:
        sys.exit(status)
    for wheel in (folder / CONFIG / "dist").glob("*.whl"):
        repack_with_suffix(wheel, context["python"]["suffix"], Path(context["out"]))
        wheel.unlink()


def main() -> None:
    try:
        build(json.loads(Path(os.environ["WHEELFORGE_CONTEXT"]).read_text()))
    except Refusal as refusal:
        print(f"error: {refusal}\nremedy: {refusal.remedy}")
        sys.exit(os.EX_DATAERR)


if __name__ == "__main__":
    main()
