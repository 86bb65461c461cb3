"""Recipes whose source is a published wheel, repaired for linux-aarch64 and run under qemu."""

import json
import zipfile

import pytest
from support.command import Wheelforge
from support.elf_fixtures import LINUX_AARCH64
from support.projects import library_recipe, write_files
from support.python_index import python_index

LINUX = ("--abi", "linux-aarch64")
TAG = "py3-none-manylinux_2_28_aarch64"
PUBLISHED = f"closed-1.0-{TAG}.whl"
RECIPE = """
schema = 2

[package]
name = "closed"
version = "1.0"

[source]
url = "https://example.invalid/closed-1.0.tar.gz"
sha256 = "{no_hash}"
patches = ["double.patch"]

[features.source]
about = "Compile it"

[needs]
build = ["unobtainable==1"]

[test]
script = "smoke.py"

[[when]]
if = {{ os = "linux", without = "source" }}
needs.libs = ["first", "second"]
repair.source = {{ pypi = "closed", wheel = "{wheel}", sha256 = "{sha256}" }}
repair.subdir = "python"
repair.requires = ["kept"]
repair.libraries = {{ "libvendor.so" = ["libfirst.so", "libsecond.so"], "libidle.so" = [] }}
"""


@pytest.fixture(scope="module")
def closed(tmp_path_factory, new_cache):
    """The command, with an index whose wheel needs a library that nobody has, and an idle one."""
    folder = tmp_path_factory.mktemp("closed")
    code = "int first(void), second(void); int answer(void) { return first() + second(); }"
    vendor = LINUX_AARCH64.stub("libvendor.so", "first", "second")
    files = {
        "closed/__init__.py": "FACTOR = 1\n",
        "closed/libidle.so": LINUX_AARCH64.stub("libidle.so"),
        "closed/libclosed.so": LINUX_AARCH64.library(code, needs=[vendor, "libidle.so"]),
    }
    with python_index(folder / "published") as index:
        index.wheel("kept")
        sha256 = index.wheel("closed", requires=["unwanted"], tag=TAG, files=files)
        library_recipe(folder / "recipes", "first", "autotools", 20)
        library_recipe(folder / "recipes", "second", "autotools", 1)
        recipe = {
            "recipe.toml": RECIPE.format(no_hash="0" * 64, wheel=PUBLISHED, sha256=sha256),
            "double.patch": "--- a/python/closed/__init__.py\n+++ b/python/closed/__init__.py\n"
            "@@ -1 +1 @@\n-FACTOR = 1\n+FACTOR = 2\n",
            "smoke.py": """
                import ctypes, closed, kept

                library = ctypes.CDLL(f"{closed.__path__[0]}/libclosed.so")
                assert closed.FACTOR * library.answer() == 42
            """,
        }
        write_files(folder / "recipes" / "closed", recipe)
        write_files(folder, {"requirements.txt": "closed"})
        yield Wheelforge(folder, new_cache(folder / "cache"), **index.environ)


def test_it_runs_on_other_libraries_and_is_called_repaired(closed):
    text = closed("build", "closed", *LINUX).out
    assert f"closed 1.0 is repaired, not compiled: it is made from {PUBLISHED}." in text
    library, _, package = closed("build", "closed", *LINUX, "--json").json()["packages"]
    assert (library["method"], library["repaired_from"]) == ("compiled", None)
    assert (package["method"], package["test"]) == ("repaired", "passed")
    wheel = closed.cwd / package["wheel"]
    spec = json.loads(wheel.with_name(f"{wheel.name}.provenance.json").read_text())["spec"]
    assert (spec["method"], spec["repaired_from"]) == ("repaired", PUBLISHED)
    assert "closed/libidle.so" not in zipfile.ZipFile(wheel).namelist()
    metadata = zipfile.ZipFile(wheel).read("closed-1.0.dist-info/METADATA")
    assert b"Requires-Dist: kept" in metadata and b"unwanted" not in metadata


def test_a_plan_never_takes_the_wheel_as_published_and_can_be_saved(closed):
    planned = closed("plan", "-r", "requirements.txt", *LINUX, "--json", "--save", "plan.json")
    package = planned.json()["packages"][-1]
    assert (package["method"], package["requires"]) == ("repaired", ["kept"])
    built = closed("build", "--plan", "plan.json", "--json").json()["packages"][-1]
    assert (built["key"], built["test"]) == (package["key"], "passed")


def test_a_bundle_says_so_too(closed):
    (bundle,) = closed("bundle", "closed", *LINUX, "--no-test", "--json").json()["bundles"]
    origins = {package["name"]: package["repaired_from"] for package in bundle["packages"]}
    assert origins == {"closed": PUBLISHED, "kept": None}


def test_the_feature_compiles_instead(closed):
    (package,) = closed("plan", "closed", *LINUX, "--with", "source", "--json").json()["packages"]
    assert (package["method"], package["source"]) == ("compiled", "0" * 64)


def test_a_wheel_for_another_cpu_is_refused(closed):
    result = closed("plan", "closed", "--abi", "linux-armv7l", status=2)
    assert f"repairs {PUBLISHED}, which is not a wheel of closed 1.0" in result.err
