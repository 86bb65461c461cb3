"""Real cross builds for linux-aarch64, run under qemu."""

import io
import json
import shutil
import zipfile

import pytest
from elftools.elf.elffile import ELFFile
from support.command import NO_NETWORK, Wheelforge
from support.linked_project import write_linked_catalog
from support.projects import MODULE_C, c_project, c_recipe, write_files, write_recipe

BUILD = ("build", "--abi", "linux-aarch64", "--json")


@pytest.fixture(scope="module")
def built(tmp_path_factory, new_cache):
    folder = tmp_path_factory.mktemp("linked")
    write_linked_catalog(folder / "recipes")
    wheelforge = Wheelforge(folder, new_cache(folder / "cache"))
    package = wheelforge(*BUILD, "linked").json()["packages"][-1]
    return wheelforge, package, folder / package["wheel"]


def test_c_and_cxx_modules_run_with_their_libraries(built):
    _, package, wheel = built
    assert (package["status"], package["test"]) == ("built", "passed")
    assert wheel.name.startswith("linked-1.0-cp313-cp313-manylinux")
    assert wheel.name.endswith("_aarch64.whl")
    names = zipfile.ZipFile(wheel).namelist()
    vendored = sorted(name.split("-")[0] for name in names if name.startswith("linked.libs/"))
    assert vendored == [f"linked.libs/libby_{name}" for name in ("autotools", "cmake", "meson")]
    assert sum("/licenses/" in name and "by-" in name for name in names) == 3


def test_binaries_are_stripped_and_hold_no_path_of_this_machine(built, machine_store):
    wheelforge, _, wheel = built
    archive = zipfile.ZipFile(wheel)
    for name in archive.namelist():
        content = archive.read(name)
        assert str(wheelforge.cwd).encode() not in content, name
        assert str(machine_store.root).encode() not in content, name
        if name.endswith(".so"):
            elf = ELFFile(io.BytesIO(content))
            assert elf["e_machine"] == "EM_AARCH64"
            assert not elf.get_section_by_name(".symtab")


def test_symbols_tests_and_provenance_lie_beside_the_wheel(built):
    _, package, wheel = built
    symbols = zipfile.ZipFile(wheel.parent / "symbols" / f"{wheel.stem}.symbols.zip")
    unstripped = next(name for name in symbols.namelist() if "fancy" in name)
    assert ELFFile(io.BytesIO(symbols.read(unstripped))).get_section_by_name(".symtab")
    tests = zipfile.ZipFile(wheel.parent / "tests" / f"{wheel.stem}.tests.zip")
    assert tests.namelist() == ["linked/tests/test_linked.py"]
    assert not any("tests/" in name for name in zipfile.ZipFile(wheel).namelist())
    provenance = json.loads(wheel.with_name(f"{wheel.name}.provenance.json").read_text())
    assert provenance["spec"]["build_key"] == package["build_key"]


def test_a_pass_is_recorded_and_listed(built):
    recipes = built[0]("list", "--json").json()["recipes"]
    verified = {recipe["name"]: recipe["verified"] for recipe in recipes}
    assert verified["linked"] == ["cp313-linux-aarch64"]
    assert verified["by-meson"] == ["linux-aarch64"]


def test_a_repeat_needs_no_network_and_restores_the_wheel(built):
    wheelforge, _, wheel = built
    result = wheelforge(*BUILD, "linked", "--out", "again", env=NO_NETWORK)
    assert {package["status"] for package in result.json()["packages"]} == {"cached"}
    assert result.err == ""
    assert (wheelforge.cwd / "again" / wheel.name).read_bytes() == wheel.read_bytes()
    planned = wheelforge("plan", *BUILD[1:], "linked", env=NO_NETWORK).json()["packages"]
    assert {(package["origin"], package["cached"]) for package in planned} == {("recipe", True)}


def test_a_repeat_imports_nothing_heavy_and_mends_an_edited_wheel(built):
    wheelforge, _, wheel = built
    wheelforge(*BUILD, "linked", "--out", "edited")
    (copy := wheelforge.cwd / "edited" / wheel.name).write_bytes(bytes(wheel.stat().st_size))
    said = wheelforge(*BUILD, "linked", "--out", "edited", env={"PYTHONPROFILEIMPORTTIME": 1}).err
    imported = {line.rpartition("|")[2].strip() for line in said.splitlines()}
    assert "click" in imported
    assert not imported & {"asyncio", "elftools", "filelock", "jinja2", "requests", "rich.console"}
    assert copy.read_bytes() == wheel.read_bytes()


def test_a_changed_trim_rule_recompiles_nothing(built):
    wheelforge, _, wheel = built
    result = wheelforge(*BUILD, "linked", "--keep", "tests/", "--out", "kept", "--no-test")
    assert {package["status"] for package in result.json()["packages"]} == {"cached"}
    assert "was not run: --no-test" in result.err
    names = zipfile.ZipFile(wheelforge.cwd / "kept" / wheel.name).namelist()
    assert "linked/tests/test_linked.py" in names


def test_the_test_command_runs_an_existing_wheel(built):
    wheelforge, _, wheel = built
    assert "passed (qemu cortex-a53" in wheelforge("test", wheel).out
    (wheelforge.cwd / "wrong.py").write_text("from linked import plain\nassert plain.answer() == 8")
    assert "AssertionError" in wheelforge("test", wheel, "--script", "wrong.py", status=1).err


def test_an_awkward_place_and_a_hostile_environment_give_the_same_bytes(built, tmp_path, new_cache):
    original, _, wheel = built
    folder = tmp_path / "my pröject"
    shutil.copytree(original.cwd / "recipes", folder / "recipes")
    hostile = {"CC": "false", "CFLAGS": "-m32", "LDFLAGS": "-lnothing", "CPATH": "/usr/include"}
    Wheelforge(folder, new_cache(folder / "my caché"))(*BUILD, "linked", env=hostile)
    assert (folder / "dist" / wheel.name).read_bytes() == wheel.read_bytes()


def test_a_project_without_a_recipe_is_built_and_imported(wheelforge, tmp_path):
    c_project(tmp_path / "project", "local", extension='include_dirs=["/usr/include"]')
    write_files(tmp_path / "project", {"build/lib.linux-aarch64-cpython-313/stale.so": "x86"})
    result = wheelforge(*BUILD, "./project")
    (package,) = result.json()["packages"]
    assert (package["origin"], package["test"]) == ("generic", "passed")
    assert "stale.so" not in zipfile.ZipFile(tmp_path / package["wheel"]).namelist()
    assert "kept from the compiler: -I/usr/include" in result.err


def test_a_later_revision_gets_a_build_number(wheelforge, tmp_path):
    recipe = c_recipe(tmp_path / "recipes", "demo") / "recipe.toml"
    recipe.write_text(recipe.read_text().replace("[package]", "[package]\nrevision = 2"))
    wheel = wheelforge(*BUILD, "demo", "--no-test").json()["packages"][0]["wheel"]
    assert wheel.startswith("dist/demo-1.0-2-cp313-")
    assert b"Build: 2" in zipfile.ZipFile(tmp_path / wheel).read("demo-1.0.dist-info/WHEEL")


def test_a_cmake_backend_finds_the_targets_python(wheelforge, tmp_path):
    files = {
        "pyproject.toml": """
            [build-system]
            requires = ["scikit-build-core"]
            build-backend = "scikit_build_core.build"

            [project]
            name = "by-cmake"
            version = "1.0"
        """,
        "CMakeLists.txt": """
            cmake_minimum_required(VERSION 3.20)
            project(by_cmake C)
            find_package(Python REQUIRED COMPONENTS Interpreter Development.Module)
            python_add_library(by_cmake MODULE module.c WITH_SOABI)
            install(TARGETS by_cmake DESTINATION .)
        """,
        "module.c": MODULE_C.format(name="by_cmake", preamble="", answer="1"),
    }
    write_files(tmp_path / "project", files)
    assert wheelforge(*BUILD, "./project").json()["packages"][0]["test"] == "passed"


def test_a_script_gets_its_extra_sources_features_and_needed_wheels(wheelforge, tmp_path):
    c_recipe(tmp_path / "recipes", "needed")
    folder = write_recipe(
        tmp_path / "recipes",
        "scripted",
        """
        [extra-sources.numbers]
        path = "numbers"

        [features.offset]
        about = "added to the answer"
        type = "text"

        [needs]
        wheels = ["needed"]
        build = ["setuptools"]

        [build]
        driver = "script"
        script = "build.py"
        env.CFLAGS = "-I{{ extra.numbers }} -DOFFSET={{ features.offset }}"

        [test]
        script = "smoke.py"
        """,
    )
    c_project(folder / "src", "scripted", preamble="#include <base.h>", answer="BASE + OFFSET")
    script = """
        import glob, json, os, subprocess, sys
        context = json.load(open(os.environ["WHEELFORGE_CONTEXT"]))
        assert glob.glob(context["site"] + "/needed.*aarch64*.so")
        if not context["features"]["offset"].isdigit():
            print("error: The offset is no number.\\nremedy: Give digits.")
            sys.exit(65)
        command = [sys.executable, "setup.py", "bdist_wheel", "-d", context["out"]]
        subprocess.run(command, env={**os.environ, "WHEELFORGE_CROSS": "1"}, check=True)
    """
    smoke = "import needed, scripted\nassert scripted.answer() == needed.answer() + 1"
    write_files(
        folder, {"build.py": script, "numbers/base.h": "#define BASE 40", "smoke.py": smoke}
    )
    package = wheelforge(*BUILD, "scripted", "--with", "offset=3").json()["packages"][-1]
    assert package["test"] == "passed"
    assert package["wheel"].startswith("dist/scripted-1.0+offset.")
    refused = wheelforge(*BUILD, "scripted", "--with", "offset=x", status=2)
    assert "error: The offset is no number.\nremedy: Give digits." in refused.err


def test_many_warnings_of_one_kind_are_summed_up(wheelforge, tmp_path):
    more = """
        [build]
        driver = "none"
        wheel.files.lazy = "."
        [trim]
        drop = ["part*.py"]
        [audit]
        expect = ["lazy/__init__.py"]
    """
    parts = [f"part{n}" for n in range(5)]
    files = {f"{part}.py": "" for part in parts}
    files["__init__.py"] = f"def later():\n    from . import {', '.join(parts)}\n"
    write_files(write_recipe(tmp_path / "recipes", "lazy", more) / "src", files)
    result = wheelforge("build", "lazy", "--abi", "linux-aarch64", "--no-test")
    assert result.err.count("[dropped-in-use]") == 4
    assert "and 2 more" in result.err
    (record,) = (tmp_path / "dist").glob("*.provenance.json")
    assert record.read_text().count("dropped-in-use") == 5
