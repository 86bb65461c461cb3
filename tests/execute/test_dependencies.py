"""What a test installs beside a wheel, and what is remembered of the test."""

import json

import pytest
from packaging.version import Version
from support.elf_fixtures import make_wheel
from support.projects import c_recipe, write_files

from wheelforge.core.errors import InputError
from wheelforge.core.events import Reporter
from wheelforge.core.targets import make_target
from wheelforge.execute.dependencies import DependencyFinder
from wheelforge.plan.indexes import PackageIndexes
from wheelforge.sources.fetcher import Fetcher
from wheelforge.store.store import Store

PURE = "py3-none-any"


def wheel(folder, name, *requires, tag=PURE, version="1.0"):
    folder.mkdir(exist_ok=True)
    files = {f"{name}.py": b"VALUE = 1\n"}
    return make_wheel(folder, files, tag, name=name, version=version, requires=requires)


@pytest.fixture
def find(tmp_path):
    def names(tested, abi="armeabi-v7a", **options):
        (tmp_path / "index").mkdir(exist_ok=True)
        indexes = PackageIndexes(find_links=[str(tmp_path / "index")], no_index=True)
        with Store(tmp_path / "cache") as store:
            fetcher = Fetcher(store, indexes=indexes)
            found = DependencyFinder(make_target(abi), fetcher, Reporter(), **options)
            found = found.find([tested], [])
        return sorted(
            each.name.removesuffix(f"-{PURE}.whl") for each in found.wheels
        ), found.missing

    return names


@pytest.mark.parametrize(
    ("abi", "right", "wrong"),
    [
        ("armeabi-v7a", "android_24_armeabi_v7a", "android_24_arm64_v8a"),
        ("linux-armv7l", "manylinux_2_31_armv7l", "manylinux_2_28_aarch64"),
    ],
)
def test_a_32_bit_test_gets_32_bit_requirements(find, tmp_path, abi, right, wrong):
    index = tmp_path / "index"
    markers = ['small; platform_machine == "armv7l"', 'large; platform_machine == "aarch64"']
    wheel(index, "native", *markers, tag=f"py3-none-{right}")
    wheel(index, "native", tag=f"py3-none-{wrong}", version="2.0")
    wheel(index, "small"), wheel(index, "large")
    wheel(index, "only64", tag=f"py3-none-{wrong}")
    found = find(wheel(tmp_path, "app", "native", "only64", "nowhere"), abi)
    assert found == ([f"native-1.0-py3-none-{right}.whl", "small-1.0"], ["nowhere", "only64"])


def test_only_what_is_required_is_installed_and_local_wheels_come_first(find, tmp_path):
    index, dist = tmp_path / "index", tmp_path / "dist"
    wheel(index, "middle", "base[fast]", "built", "app"), wheel(index, "base", version="9.0")
    wheel(index, "speed"), wheel(index, "speed", version="2.0"), wheel(index, "plots")
    wheel(dist, "base", 'speed; extra == "fast"'), wheel(dist, "stranger")
    given = [wheel(tmp_path, "built"), wheel(tmp_path, "unasked")]
    app = wheel(dist, "app", "middle", 'plots; extra == "all"')
    found = find(app, given=given, folder=dist, pins={"speed": Version("1.0")})
    assert found == (["base-1.0", "built-1.0", "middle-1.0", "speed-1.0"], [])


def test_a_requirement_that_installers_refuse_is_named(find, tmp_path):
    with pytest.raises(InputError, match="which is not a valid requirement"):
        find(wheel(tmp_path, "app", "six >=1.x."))


def test_a_required_test_and_an_exemption(wheelforge, tmp_path):
    recipe = c_recipe(tmp_path / "recipes", "bridge", '[test.exempt]\njava = "no JVM"')
    text = (recipe / "recipe.toml").read_text().replace("schema = 1", "schema = 2")
    setup = (recipe / "src/setup.py").read_text().replace("py_modules=[]", "py_modules=['java']")
    write_files(recipe, {"recipe.toml": text, "src/setup.py": setup, "src/java.py": "1 / 0"})
    build = ("build", "bridge", "--catalog=recipes", "--abi=linux-aarch64")

    def status():
        (record,) = tmp_path.glob("dist/*.provenance.json")
        return json.loads(record.read_text())["test"]["status"]

    assert "A test is required" in wheelforge(*build, "--no-test", "--require-test", status=1).err
    assert status() == "not run"
    assert "java is exempt from the test: no JVM" in wheelforge(*build, "--require-test").err
    wheelforge(*build, "--no-test")
    assert status() == "passed"
