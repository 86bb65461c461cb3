"""Which build requirements a build gets, the first time and when it is resumed."""

from dataclasses import replace

import pytest
from support.elf_fixtures import make_wheel
from support.projects import write_files, write_recipe
from support.python_index import python_index

from wheelforge.buildenv.crossenv import BuildPython
from wheelforge.buildenv.uv import UnsatisfiableError
from wheelforge.buildenv.workspace import Workspace
from wheelforge.core.hashing import hash_file
from wheelforge.plan.indexes import PackageIndexes, Pin
from wheelforge.sources.fetcher import Fetcher


@pytest.fixture
def release(tmp_path):
    def make(version, code=""):
        files = {"generator/__init__.py": code}
        return make_wheel(
            tmp_path / "links", files, "py3-none-any", name="generator", version=version
        )

    return make


@pytest.fixture
def interpreter(linux_tools):
    return linux_tools[1] / "bin/python3"


@pytest.fixture
def python(tmp_path, machine_store, interpreter):
    indexes = PackageIndexes(find_links=[str(tmp_path / "links")], no_index=True)
    fetcher = Fetcher(machine_store, indexes=indexes)
    python = BuildPython(Workspace(tmp_path / "work"), "3.13", fetcher, [], [])
    python.create(interpreter)
    return python


@pytest.mark.parametrize(
    ("project", "recipe", "app", "chosen"),
    [
        ("generator<3", "generator", [], "2.0"),
        ("generator<2", "generator<3", [], "1.0"),
        ("generator==1.0", "generator>=2", [], "3.0"),
        ("generator>=2", "generator", ["generator==1.0"], "1.0"),
    ],
)
def test_the_app_wins_over_the_recipe_and_that_over_the_project(
    python, release, project, recipe, app, chosen
):
    for version in ("1.0", "2.0", "3.0"):
        release(version)
    replace(python, constraints=[recipe], overrides=app).install([project])
    assert python.installed() == [f"generator=={chosen}"]


def test_an_environment_is_kept_until_a_release_changes(python, release, interpreter):
    release("1.0", "broken")
    python.install(["generator"])
    assert not python.is_outdated(interpreter)
    release("1.0", "mended under the same version")
    assert python.is_outdated(interpreter)


def test_a_lock_file_decides_for_a_build_that_began_without_one(python, release, interpreter):
    def under_lock(wheel):
        pin = Pin(wheel.name, hash_file(wheel))
        indexes = replace(python.fetcher.indexes, only=[pin])
        return replace(python, fetcher=replace(python.fetcher, indexes=indexes))

    older, newer = release("1.0"), release("2.0")
    python.install(["generator"])
    assert under_lock(older).is_outdated(interpreter)
    assert not under_lock(newer).is_outdated(interpreter)


def test_an_installation_that_did_not_finish_is_not_trusted(python, release, interpreter):
    release("1.0")
    with pytest.raises(UnsatisfiableError):
        python.install(["generator>1"])
    assert python.is_outdated(interpreter)


def test_a_build_recovers_once_the_index_mends_its_requirement(wheelforge, tmp_path):
    recipe = '[needs]\nbuild = ["generator"]\n[build]\ndriver = "script"\nscript = "build.py"'
    script = """
        import generator, pathlib
        generated = pathlib.Path("generated")
        if not generated.exists():
            generated.write_text(generator.VERSION)
        assert generated.read_text() == "1.1"
        pathlib.Path("../out/wheelforge-prefix").mkdir()
    """
    folder = write_recipe(tmp_path / "recipes", "made", recipe, package='kind = "library"')
    write_files(folder, {"build.py": script})
    arguments = ("build", "made", "--abi", "linux-aarch64")
    with python_index(tmp_path / "index") as index:
        index.wheel("generator", "1.0")
        wheelforge(*arguments, env=index.environ, status=1)
        index.wheel("generator", "1.1")
        assert "starting afresh" in wheelforge(*arguments, env=index.environ).err
