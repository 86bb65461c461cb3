"""Real builds for arm64-v8a. They need an NDK, and to be run, Android's libraries."""

import io
import zipfile

import pytest
from elftools.elf.elffile import ELFFile
from support.command import Wheelforge
from support.linked_project import write_linked_catalog
from support.projects import USES_OPTIONAL_MODULES, c_recipe, library_recipe, write_files


@pytest.fixture(scope="module")
def build(tmp_path_factory, ndk, machine_store):
    folder = tmp_path_factory.mktemp("android")
    write_linked_catalog(folder / "recipes")
    # The machine's own cache, so that Python is compiled for Android once and not at every run.
    wheelforge = Wheelforge(folder, machine_store.root.parent)
    arguments = ("linked", "--abi", "arm64-v8a", "--ndk", ndk.root, "--json")

    def run(*more):
        result = wheelforge("build", *arguments, *more)
        package = result.json()["packages"][-1]
        return result, package, folder / package["wheel"]

    return run


def test_the_wheel_is_right_by_construction(build):
    _, _, wheel = build("--no-test")
    assert wheel.name == "linked-1.0-cp313-cp313-android_24_arm64_v8a.whl"
    archive, needed = zipfile.ZipFile(wheel), {}
    for name in (name for name in archive.namelist() if name.endswith(".so")):
        elf = ELFFile(io.BytesIO(archive.read(name)))
        assert min(load["p_align"] for load in elf.iter_segments("PT_LOAD")) >= 16384, name
        tags = elf.get_section_by_name(".dynamic").iter_tags("DT_NEEDED")
        needed[name.split("/")[1].split(".")[0]] = {tag.needed.split("-")[0] for tag in tags}
    assert {"libpython3.13.so", "libm.so", "libc++_shared"} <= needed["fancy"]
    assert "libpython3.13.so" in needed["plain"]
    assert "libc++_shared" not in needed["plain"]


def test_it_runs_on_androids_own_linker(build, android_root):
    _, package, _ = build("--android-root", android_root)
    assert package["test"] == "passed"
    assert "Android" in package["runner"]


def test_without_a_root_it_is_built_and_said_not_to_have_run(build):
    result, package, wheel = build()
    if package["test"] == "passed":
        pytest.skip("this machine has an Android root in a usual place")
    assert (package["test"], wheel.exists()) == ("not run", True)
    assert f"wheelforge test dist/{wheel.name}" in result.err
    assert "--android-root" in result.err


def test_the_python_from_source_has_its_optional_modules(android, android_root, tmp_path):
    smoke = {"smoke.py": USES_OPTIONAL_MODULES}
    write_files(c_recipe(tmp_path / "recipes", "stores"), smoke)
    result = android("build", "stores", "--abi", "arm64-v8a", "--json")
    assert result.json()["packages"][-1]["test"] == "passed"


def test_cmake_links_with_link_time_optimisation(android, tmp_path):
    with (library_recipe(tmp_path / "recipes", "whole") / "recipe.toml").open("a") as recipe:
        recipe.write('\nargs = ["-DCMAKE_INTERPROCEDURAL_OPTIMIZATION=ON"]\n')
    result = android("build", "whole", "--abi", "arm64-v8a", "--json")
    assert result.json()["packages"][-1]["status"] in ("built", "cached")
