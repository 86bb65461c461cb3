"""A real build's script asks what it is built for, and runs programs on the way."""

import json
import shutil
import zipfile
from pathlib import Path

import pytest
from support.command import Wheelforge
from support.projects import c_recipe, library_recipe, write_files

from wheelforge.catalog.bundled import bundled
from wheelforge.core.targets import make_target

TARGETS = {
    "linux-aarch64": ("3.13", ["linux", "Linux", "GNU/Linux"], "aarch64-unknown-linux-gnu"),
    "arm64-v8a": ("3.13", ["android", "Android", "Android"], "aarch64-unknown-linux-"),
    "armeabi-v7a": ("3.11", ["linux", "Linux", "Android"], "armv7l-unknown-linux-"),
}
SETUP = """
import sys
sys.path.insert(0, ".")
if "bdist_wheel" in sys.argv:
    import questions
    questions.write_answers("answers.py")
"""
CONFIG_PROGRAM = """
file(WRITE ${CMAKE_BINARY_DIR}/probed-config "#!/bin/sh\\necho -I${prefix}/include\\n")
install(PROGRAMS ${CMAKE_BINARY_DIR}/probed-config DESTINATION bin)
"""


def write_catalog(catalog):
    with (library_recipe(catalog, "probed") / "src/CMakeLists.txt").open("a") as file:
        file.write(CONFIG_PROGRAM)
    # libffi's sources serve as a real configure script and config.guess.
    libffi = (bundled("recipes") / "libffi/recipe.toml").read_text()
    source = libffi.partition("[source]")[2].partition("\n\n")[0]
    recipe = f"""
        [needs]
        libs = ["probed"]
        build = ["cffi"]
        [build]
        env.AUTOCONF_PROJECT = "{{{{ extra.autoconf }}}}"
        [extra-sources.autoconf]{source}
    """
    options = 'extra_compile_args=["-march=native", "-mtune=native"]'
    project = c_recipe(catalog, "asking", recipe, extension=options) / "src"
    shutil.copy(Path(__file__).with_name("asking") / "questions.py", project)
    (project.parent / "recipe.toml").write_text(
        (project.parent / "recipe.toml").read_text().replace("schema = 1", "schema = 2")
    )
    setup = (project / "setup.py").read_text().replace("py_modules=[]", 'py_modules=["answers"]')
    write_files(project, {"setup.py": SETUP + setup, "answers.py": ""})


@pytest.fixture(scope="module", params=TARGETS)
def built(request, tmp_path_factory, machine_store):
    """The target, the answers, and what wheelforge said."""
    target = make_target(request.param, TARGETS[request.param][0])
    folder = tmp_path_factory.mktemp("asking")
    write_catalog(folder / "recipes")
    write_files(folder / "recipes/asking/src", {"never-cached": str(folder)})
    ndk = ["--ndk", request.getfixturevalue("ndk").root] if target.os == "android" else []
    result = Wheelforge(folder, machine_store.root.parent)(
        *("build", "asking", "--abi", target.abi.name, "--python", target.python),
        *("--no-test", "--json", *ndk),
    )
    wheel = zipfile.ZipFile(folder / result.json()["packages"][-1]["wheel"])
    return target, json.loads(wheel.read("answers.py")), result.err


def test_python_and_the_shell_name_the_target(built):
    target, answers, _ = built
    assert answers["system"] == TARGETS[target.abi.name][1]
    assert set(answers["machine"]) == {target.abi.machine}
    assert set(answers["bits"]) == {target.abi.bits}
    assert set(answers["glibc"]) == {"2.28" if target.os == "linux" else ""}
    assert answers["platform"] == target.platform


def test_what_is_run_is_the_build_machines(built):
    _, answers, _ = built
    assert answers["shell"] == ["/bin/sh", 7]
    assert answers["generator"] == "generated"
    assert answers["cmake"].startswith("x86_64 to ")


def test_a_bundled_configure_learns_that_it_cross_compiles(built):
    target, answers, _ = built
    assert answers["config.guess"].startswith(TARGETS[target.abi.name][2])
    host, cross = answers["configure"]
    assert host.endswith(target.abi.triple.replace("-", "-unknown-", 1))
    assert cross.endswith("... yes")


def test_libraries_are_the_targets_or_absent(built):
    target, answers, _ = built
    by_program, by_pkg_config = answers["flags"]
    assert by_program == by_pkg_config
    assert by_program.endswith("/prefix/include")
    assert answers["zlib"] == ("-lz" if target.os == "android" else "")
    assert answers["libraries"] == ["libprobed.so", "libm.so", None]
    found, said = answers["absent"]
    assert found is None
    assert "needs.libs" in said


def test_cffi_runs_here_and_compiles_for_the_target(built):
    target, answers, _ = built
    assert set(answers["suffix"]) == {target.extension_suffix}


def test_options_for_this_cpu_are_dropped_with_a_warning(built):
    assert "CPU were dropped: -march=native -mtune=native" in built[2]
