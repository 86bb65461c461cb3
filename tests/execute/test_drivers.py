"""Bazel, Rust, cibuildwheel and packed wheels, each with the real program."""

import io
import json
import shutil
import zipfile

import pytest
from elftools.elf.elffile import ELFFile
from support.bazel_project import write_bazel_catalog
from support.projects import MODULE_C, c_project, c_recipe, write_files, write_recipe
from support.rust_project import BACKENDS, rust_project

LINUX = ("build", "--abi", "linux-aarch64")


def test_bazel_builds_an_extension_with_its_libraries(build_on_each_system, tmp_path):
    write_bazel_catalog(tmp_path / "recipes")
    wheel = zipfile.ZipFile(tmp_path / build_on_each_system("by-bazel")["wheel"])
    assert any(name.startswith("by_bazel.libs/libbase-") for name in wheel.namelist())
    assert b"Requires-Dist: packaging\n" in wheel.read("by_bazel-1.0.dist-info/METADATA")
    assert b"by-bazel" in wheel.read("by_bazel-1.0.dist-info/licenses/LICENSE")


@pytest.mark.parametrize("backend", BACKENDS)
def test_a_rust_project_needs_no_recipe(build_on_each_system, tmp_path, backend):
    rust_project(tmp_path / "project", backend)
    wheel = zipfile.ZipFile(tmp_path / build_on_each_system("./project")["wheel"])
    (module,) = (name for name in wheel.namelist() if name.endswith(".so"))
    elf = ELFFile(io.BytesIO(wheel.read(module)))
    assert elf["e_machine"] == "EM_AARCH64"
    assert min(load["p_align"] for load in elf.iter_segments("PT_LOAD")) >= 16384
    assert str(tmp_path).encode() not in wheel.read(module)
    sbom = json.loads(wheel.read("oxide-1.0.dist-info/sboms/wheelforge.cdx.json"))
    crates = {entry["name"]: entry for entry in sbom["components"]}
    assert {"libc", "pyo3-ffi", "rust-std"} <= crates.keys()
    assert "pyo3-build-config" not in crates  # it runs on the build machine
    assert crates["libc"]["licenses"] == [{"expression": "MIT OR Apache-2.0"}]
    notices = wheel.read("oxide-1.0.dist-info/licenses/rust-crates.txt").decode()
    assert "PyO3 Project and Contributors" in notices


def test_rusts_library_is_compiled_where_none_is_published(wheelforge, tmp_path):
    rust_project(tmp_path / "project", "maturin")
    target = ("--abi", "linux-armv7l", "--python", "3.11")
    (built,) = wheelforge("build", "./project", *target, "--json").json()["packages"]
    wheel = zipfile.ZipFile(tmp_path / built["wheel"])
    (module,) = (wheel.read(name) for name in wheel.namelist() if name.endswith(".so"))
    assert ELFFile(io.BytesIO(module))["e_machine"] == "EM_ARM"
    assert b"std/src/panicking.rs" in module and b"/tools/" not in module
    # This target's emulator is the machine's own.
    assert built["test"] == "passed" or not any(map(shutil.which, ("qemu-arm", "qemu-arm-static")))


def test_openmp_is_vendored_and_starts_threads(build_on_each_system, tmp_path):
    preamble = (
        "int team(void) { int size = 0;"
        ' _Pragma("omp parallel num_threads(3) reduction(+:size)") size++; return size; }'
    )
    flags = 'extra_compile_args=["-fopenmp"], extra_link_args=["-fopenmp"]'
    project = {"preamble": preamble, "answer": "team()", "extension": flags}
    c_recipe(tmp_path / "recipes", "parallel", expected=3, **project)
    wheel = zipfile.ZipFile(tmp_path / build_on_each_system("parallel")["wheel"])
    (runtime,) = (name for name in wheel.namelist() if name.startswith("parallel.libs/"))
    assert "omp-" in runtime


def test_cibuildwheel_gets_the_projects_settings_the_recipes_and_our_wheels(android, tmp_path):
    c_recipe(tmp_path / "recipes", "needed")
    recipe = '[needs]\nwheels = ["needed"]\n[build]\nenv.FROM_RECIPE = "{{ api }}"'
    folder = c_recipe(
        tmp_path / "recipes",
        "through",
        recipe,
        expected=1124,
        preamble='#include "made.h"',
        answer="MADE",
    )
    write_files(
        folder / "src",
        {
            "make.sh": """
                set -e
                pip download --no-index --no-deps --only-binary :all: --dest got needed
                echo "#define MADE ($FROM_PROJECT + $FROM_RECIPE + 100 * $CIBUILDWHEEL)" >made.h
            """
        },
    )
    with (folder / "src" / "pyproject.toml").open("a") as file:
        file.write('[tool.cibuildwheel]\nenable = ["long-gone"]\ntest-command = "false"\n')
        file.write("[tool.cibuildwheel.android]\nbefore-build = 'sh make.sh'\n")
        file.write("environment = { FROM_PROJECT = '1000' }\n")
    arguments = ("build", "through", "--abi", "arm64-v8a", "--driver", "cibuildwheel", "--json")
    package = android(*arguments).json()["packages"][-1]
    assert package["wheel"] == "dist/through-1.0-cp313-cp313-android_24_arm64_v8a.whl"
    assert package["test"] == "passed" or "WHEELFORGE_ANDROID_ROOT" not in android.env
    assert not (folder / "verified.toml").exists(), "the recipe's own driver was not tried"


def test_cibuildwheel_is_refused_where_it_would_emulate(bare_wheelforge, tmp_path):
    c_project(tmp_path / "project", "demo")
    said = bare_wheelforge(*LINUX, "./project", "--driver", "cibuildwheel", status=2).err
    assert "only for arm64-v8a and x86_64" in said


@pytest.mark.parametrize(
    ("files", "status", "said"),
    [
        ('"bare{{ python.suffix }}" = "{{ build }}/bare.so"', 0, "passed"),
        ('"bare.so" = "{{ build }}/absent.so"', 1, "Add the target that makes it"),
        ('"../bare.so" = "{{ build }}/bare.so"', 2, "is outside the wheel"),
    ],
)
def test_a_wheel_is_packed_from_cmakes_files(wheelforge, tmp_path, files, status, said):
    recipe = f'[build]\ndriver = "cmake"\n[build.wheel.files]\n{files}\n'
    sources = {
        "CMakeLists.txt": """
            cmake_minimum_required(VERSION 3.20)
            project(bare C)
            find_package(Python REQUIRED COMPONENTS Interpreter Development.Module)
            python_add_library(bare MODULE module.c)
        """,
        "module.c": MODULE_C.format(name="bare", preamble="", answer="1"),
    }
    write_files(write_recipe(tmp_path / "recipes", "bare", recipe) / "src", sources)
    result = wheelforge(*LINUX, "bare", status=status)
    assert said in result.out + result.err


def test_scikit_build_core_names_a_module_for_the_target(wheelforge, tmp_path):
    files = {
        "pyproject.toml": """
            project = { name = "named", version = "1.0" }
            tool.scikit-build.cmake.define.OWN = "kept"
            [build-system]
            requires = ["scikit-build-core"]
            build-backend = "scikit_build_core.build"
        """,
        "CMakeLists.txt": """
            cmake_minimum_required(VERSION 3.20)
            project(named C)
            find_package(Python REQUIRED COMPONENTS Interpreter Development.Module)
            python_add_library(named MODULE module.c WITH_SOABI)
            install(TARGETS named DESTINATION ${OWN})
        """,
        "module.c": MODULE_C.format(name="named", preamble="", answer="1"),
    }
    write_files(tmp_path / "project", files)
    package = wheelforge(*LINUX, "./project", "--no-test", "--json").json()["packages"][-1]
    names = zipfile.ZipFile(tmp_path / package["wheel"]).namelist()
    assert "kept/named.cpython-313-aarch64-linux-gnu.so" in names


def test_a_wheel_of_metadata_alone_stands_in_for_another(wheelforge, tmp_path):
    c_recipe(tmp_path / "recipes", "real")
    stand_in = """
        [needs]
        wheels = ["real"]
        [build]
        driver = "none"
        wheel.requires = ["real==1.0"]
        [audit]
        expect = ["*.dist-info/METADATA"]
    """
    write_recipe(tmp_path / "recipes", "usual-name", stand_in)
    package = wheelforge(*LINUX, "usual-name", "--json").json()["packages"][-1]
    wheel = zipfile.ZipFile(tmp_path / package["wheel"])
    assert {name.partition("/")[0] for name in wheel.namelist()} == {"usual_name-1.0.dist-info"}
    assert b"Requires-Dist: real==1.0\n" in wheel.read("usual_name-1.0.dist-info/METADATA")


def test_nanobind_is_kept_from_importing_the_targets_module(wheelforge, tmp_path):
    setup = c_recipe(tmp_path / "recipes", "demo", '[needs]\nbuild = ["nanobind"]') / "src/setup.py"
    generate = """
import subprocess, sys
stubgen = [sys.executable, "-m", "nanobind.stubgen"]
subprocess.run([*stubgen, "-q", "-m", "demo", "-O", "."], check=True)
assert "__getattr__" in open("demo.pyi").read()
"""
    setup.write_text(generate + setup.read_text())
    assert wheelforge(*LINUX, "demo", "--no-test", "--json").json()["packages"][0]["wheel"]
