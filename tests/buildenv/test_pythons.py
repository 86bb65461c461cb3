"""A wheel is built for each kind of published Python, and run in it."""

import hashlib
import io
import zipfile

import pytest
from elftools.elf.elffile import ELFFile
from support.command import Wheelforge
from support.planning import plan
from support.projects import (
    MODULE_C,
    USES_OPTIONAL_MODULES,
    c_recipe,
    write_files,
    write_recipe,
)
from support.servers import static_files

from wheelforge.catalog.toolchains import load_toolchain
from wheelforge.core.errors import UnsupportedError
from wheelforge.core.events import Reporter
from wheelforge.core.targets import PYTHONS, make_target
from wheelforge.plan.indexes import IndexFile
from wheelforge.resolve.tags import Compatibility
from wheelforge.sources.downloads import fetch_archive
from wheelforge.sources.fetcher import Fetcher

RECIPE = """
    [build]
    driver = "cmake"
    wheel.files = { "bare{{ python.suffix }}" = "{{ build }}/bare.so" }
    [test]
    script = "smoke.py"
"""
CMAKE = """
    cmake_minimum_required(VERSION 3.20)
    project(bare C)
    find_package(Python REQUIRED COMPONENTS Development.Module)
    python_add_library(bare MODULE module.c)
    if(ANDROID)
      target_link_libraries(bare PRIVATE ${Python_LIBRARY})
    endif()
"""


@pytest.fixture
def build(tmp_path, machine_store):
    def run(python, *arguments):
        version = f"import bare, sys\nassert bare.answer() == sys.version_info[1] == {python[2:]}\n"
        files = {
            "src/CMakeLists.txt": CMAKE,
            "src/module.c": MODULE_C.format(name="bare", preamble="", answer="PY_MINOR_VERSION"),
            "src/never-cached": str(tmp_path),
            "smoke.py": version + USES_OPTIONAL_MODULES,
        }
        write_files(write_recipe(tmp_path / "recipes", "bare", RECIPE), files)
        wheelforge = Wheelforge(tmp_path, machine_store.root.parent)
        result = wheelforge("build", "bare", "--python", python, "--json", *arguments)
        package = result.json()["packages"][-1]
        assert package["test"] == "passed"
        return package

    return run


@pytest.mark.parametrize(("python", "glibc"), [("3.10", "2.28"), ("3.15", "2.43")])
def test_the_oldest_and_the_newest_run_on_linux(build, python, glibc):
    assert build(python, "--abi", "linux-aarch64")["runner"].endswith(f"glibc {glibc}")


def test_chaquopys_archives_serve_from_a_folder(build, ndk, android_root, machine_store, tmp_path):
    pinned = load_toolchain("android").declared.python["3.11"].official["arm64-v8a"]
    for source in pinned.archives:
        archive = fetch_archive(Fetcher(machine_store), source, "", Reporter())
        (folder := tmp_path / "gradle" / source.sha256).mkdir(parents=True)
        (folder / archive.name).symlink_to(archive)
    places = ("--ndk", ndk.root, "--android-root", android_root, "--target-python", "gradle")
    wheel = tmp_path / build("3.11", "--abi", "arm64-v8a", *places)["wheel"]
    assert wheel.name == "bare-1.0-cp311-cp311-android_24_arm64_v8a.whl"
    module = ELFFile(io.BytesIO(zipfile.ZipFile(wheel).read("bare.cpython-311.so")))
    # That libpython has no SONAME, and CMake links it by its path.
    needed = {tag.needed for tag in module.get_section_by_name(".dynamic").iter_tags("DT_NEEDED")}
    assert {name for name in needed if "python" in name} == {"libpython3.11.so"}


@pytest.mark.parametrize("python", PYTHONS)
def test_every_python_is_pinned_for_64_bit_linux(tmp_path, python):
    c_recipe(tmp_path, "demo")
    spec = plan(tmp_path, "demo", abi="linux-aarch64", python=python)[-1]
    assert spec.toolchain.build_python.pins
    assert getattr(spec.python, "pins", None) or spec.python.archives


@pytest.mark.parametrize(("python", "newer"), [("3.11", "2.34"), ("3.13", None)])
def test_debians_python_takes_wheels_for_its_glibc_as_a_last_resort(python, newer):
    fits = Compatibility(make_target("linux-aarch64", python))
    old, new, too_new = (
        IndexFile(f"demo-1-cp39-abi3-manylinux_2_{minor}_aarch64.whl", "1", "")
        for minor in (17, 34, 39)
    )
    assert (fits.newer_glibc(old), fits.newer_glibc(new)) == (None, newer)
    assert fits.rank(new) > fits.rank(old) if newer else fits.rank(new) is None
    assert fits.rank(too_new) is None


@pytest.fixture
def fake_maven(tmp_path, monkeypatch):
    """Chaquopy's 3.10 cannot be had here. Planning only hashes the archives, so any bytes do."""
    folder = tmp_path / "maven/com/chaquo/python/target/3.10.19-0"
    write_files(folder, {f"target-3.10.19-0-{part}.zip": part for part in ("x86_64", "stdlib")})
    c_recipe(tmp_path / "recipes", "demo")
    with static_files(tmp_path / "maven") as server:
        monkeypatch.setenv("WHEELFORGE_MAVEN_REPOSITORY", server.url)
        yield folder


def test_a_python_named_by_its_release_keeps_the_first_hashes(tmp_path, fake_maven):
    def hashes():
        spec = plan(tmp_path / "recipes", "demo", abi="x86_64", python="3.10")[-1]
        return [archive.sha256 for archive in spec.python.archives]

    first = [hashlib.sha256(part).hexdigest() for part in (b"x86_64", b"stdlib")]
    assert hashes() == first
    (fake_maven / "target-3.10.19-0-stdlib.zip").write_text("other bytes")
    assert hashes() == first


def test_a_python_that_cannot_be_had_says_how_to_supply_it(tmp_path, fake_maven):
    with pytest.raises(UnsupportedError) as raised:
        plan(tmp_path / "recipes", "demo", abi="arm64-v8a", python="3.10")
    assert "target-3.10.*-arm64-v8a.zip" in raised.value.remedy
