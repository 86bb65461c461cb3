"""A wheel that lost native code says so, with the cause, and a whole one raises no alarm."""

import json
import shutil
from pathlib import Path

import pytest
from support.command import NO_NETWORK
from support.planning import plan
from support.projects import MODULE_C, write_files, write_recipe
from support.wheel_archives import make_wheel

from wheelforge.core.hashing import hash_file
from wheelforge.execute.completeness import missing_parts, native_parts

NAME = "wheelforge_optional"
SETUP = f"""
    from setuptools import Extension, setup
    setup(name="{NAME}", version="1.0", packages=["pkg"], license="MIT",
          classifiers=["License :: OSI Approved :: MIT License"], ext_modules=[
        Extension("pkg._fast", ["fast.c"], optional=True), Extension("pkg._core", ["core.c"])])
"""
EXPECT = '[audit]\nexpect = ["p/a.so"]'
PUBLISHED = [
    *(f"pkg/{name}.abi3.so" for name in ("_core", "_fast", "_zip", "_core_avx2", "_testmod")),
    "pkg/tests/_helper.abi3.so",
    "0a1b2c__mypyc.abi3.so",
    f"{NAME}.libs/libz-0a1b2c3d.so.1",
]


def project(folder):
    sources = {
        "fast.c": MODULE_C.format(name="_fast", answer=1, preamble="#include <absent.h>"),
        "core.c": MODULE_C.format(name="_core", answer=2, preamble=""),
    }
    info = f"Metadata-Version: 2.2\nName: {NAME}\nVersion: 1.0\n"
    return write_files(
        folder, {"setup.py": SETUP, "PKG-INFO": info, "pkg/__init__.py": "", **sources}
    )


def test_lost_modules_are_named_on_every_repeat_and_offline(wheelforge, tmp_path):
    links, stem = tmp_path / "links", f"{NAME}-1.0"
    project(tmp_path / stem)
    sdist = Path(shutil.make_archive(links / stem, "gztar", tmp_path, stem))
    recipe = f"""
        schema = 1
        package = {{ name = "optional", version = "1.0" }}
        source = {{ pypi = "{NAME}", sha256 = "{hash_file(sdist)}" }}
    """
    write_files(tmp_path / "recipes/optional", {"recipe.toml": recipe})
    tag = "cp310-abi3-manylinux_2_17_x86_64"
    published = make_wheel(links, dict.fromkeys(PUBLISHED, ""), tag, name=NAME)
    build = ("build", "optional", "--abi", "linux-aarch64", "--no-test")

    def again(*options):
        result = wheelforge(*build, "--json", *options, env=NO_NETWORK)
        package = result.json()["packages"][-1]
        assert (package["status"], package["complete"]) == ("cached", False)
        provenance = json.loads((tmp_path / f"{package['wheel']}.provenance.json").read_text())
        assert (provenance["complete"], provenance["findings"]) == (False, package["missing"])
        assert "is incomplete" in result.err
        return [finding["path"] for finding in package["missing"]]

    first = wheelforge(*build, env={"PIP_FIND_LINKS": links})
    assert "incomplete" in first.out
    assert "****" not in first.err  # setuptools' banner about the classifier
    assert "pkg._fast: It failed to compile" in first.err
    assert "absent.h: No such file" in first.err

    published.unlink()
    assert again() == ["pkg._fast", "pkg._zip"]
    # Another wheel of the same compile, with no index to compare it with.
    assert again("--offline", "--trim", "none") == ["pkg._fast"]

    write_files(tmp_path / "recipes/optional", {"smoke.py": "import pkg._fast"})
    with (tmp_path / "recipes/optional/recipe.toml").open("a") as file:
        file.write('test.script = "smoke.py"')
    failure = wheelforge(*build[:-1], status=1).err.partition("\nerror: ")[2]
    assert "absent.h" in failure


def test_only_what_users_load_counts_as_a_native_part():
    members = [*PUBLISHED, "pkg/lib/libown.so.2", "x-1.data/platlib/top.so", "pkg/a.so.txt"]
    assert native_parts(members) == [
        *("pkg._core", "pkg._core_avx2", "pkg._fast", "pkg._zip", "top", "pkg/lib/libown.so.2")
    ]


@pytest.mark.parametrize(
    ("members", "published", "errors", "recipe", "expected"),
    [
        (["p/sort.abi3.so"], [], {"p.sort": "a.c:1:1: error: retried"}, "", []),
        (["p/a.abi3.so"], ["p.a"], {"p.probe": "a.c:1:1: error: x"}, "", []),
        (["p/a.abi3.so"], ["p.a", "p/libp.so"], {}, "", []),
        (["p/a.py"], ["p/libp.so"], {}, "", [("warning", "p/libp.so")]),
        (["p/a.py"], [], {"": "p/a.pyx:3:4: undeclared name"}, "", [("warning", "demo")]),
        (["p/a.py"], [], {"": "git: command not found"}, "", []),
        (["p/a.so"], ["p.a", "p.b"], {}, EXPECT, [("note", "p.b")]),
        (["p/a.so"], ["p.a", "p.b"], {"b": "b.c:1:1: error: x"}, EXPECT, [("warning", "p.b")]),
    ],
)
def test_what_counts_as_lost(tmp_path, members, published, errors, recipe, expected):
    write_recipe(tmp_path / "recipes", "demo", recipe)
    found = missing_parts(plan(tmp_path / "recipes", "demo")[-1], members, published, errors)
    assert [(finding.severity, finding.path) for finding in found] == expected
