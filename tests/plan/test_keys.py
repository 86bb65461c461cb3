import json
import shutil
from dataclasses import replace

import pytest
from support.planning import plan
from support.projects import c_recipe, library_recipe, write_files

from wheelforge.catalog.own_code import PACKAGE, hash_own_code


@pytest.fixture
def catalog(tmp_path):
    folder = tmp_path / "catalog"
    library_recipe(folder, "base")
    recipe = c_recipe(folder, "demo", 'patches = ["a.patch"]\n[needs]\nlibs = ["base"]')
    for name in ("a.patch", "unlisted.patch"):
        (recipe / name).write_text("")
    return folder


def keys(catalog, **options):
    spec = plan(catalog, "demo", **options)[-1]
    return spec.build_key, spec.wheel_key


@pytest.mark.parametrize(
    ("file", "addition", "recompiles", "refinishes"),
    [
        ("demo/src/module.c", "int more;", True, True),
        ("demo/a.patch", "changed", True, True),
        ("demo/recipe.toml", '[build]\nenv.CFLAGS = "-Os"', True, True),
        ("base/src/base.c", "int more;", True, True),
        ("demo/recipe.toml", '[trim]\ndrop = ["*.txt"]', False, True),
        ("demo/recipe.toml", "# a comment", False, False),
        ("demo/recipe.toml", '[build]\nmemory-per-job = "3 GiB"', False, False),
        ("demo/recipe.toml", '[[when]]\nif.os = "android"\nbuild.args = ["x"]', False, False),
        ("demo/smoke.py", "assert True", False, False),
        ("demo/unlisted.patch", "a script may apply it", True, True),
        ("demo/README.md", "About it.", False, False),
    ],
)
def test_a_change_redoes_only_what_it_reaches(catalog, file, addition, recompiles, refinishes):
    before = keys(catalog)
    with (catalog / file).open("a") as stream:
        stream.write(f"\n{addition}\n")
    after = keys(catalog)
    assert (after[0] != before[0], after[1] != before[1]) == (recompiles, refinishes)


def test_places_and_job_counts_do_not_count(catalog, tmp_path):
    elsewhere = shutil.copytree(catalog, tmp_path / "elsewhere")
    assert keys(catalog) == keys(elsewhere, jobs=7, out=tmp_path)


def test_every_part_of_the_target_counts(catalog):
    targets = [
        {},
        {"python": ["3.14"]},
        {"abi": "arm64-v8a"},
        {"abi": "arm64-v8a", "api": 26},
        {"abi": "arm64-v8a", "target_python": "official"},
        {"abi": "x86_64"},
    ]
    assert len({keys(catalog, **target)[0] for target in targets}) == len(targets)


def test_templates_count_but_their_comments_do_not(catalog):
    toolchain = plan(catalog, "demo")[-1].toolchain

    def key_with(addition):
        templates = {**toolchain.templates, "flags": addition + toolchain.templates["flags"]}
        return replace(toolchain, templates=templates).key

    assert key_with("{# why #}\n") == toolchain.key != key_with("-O3")


def test_a_spec_serialises(catalog):
    spec = plan(catalog, "demo")[-1]
    assert json.loads(json.dumps(spec.as_json()))["needs"] == ["base"]


@pytest.mark.parametrize("name", ["README.md", "smoke.py", "recipe.toml", "android.patch"])
def test_a_build_is_given_only_what_its_key_covers(catalog, name):
    recipe = catalog / "demo"
    with (recipe / "recipe.toml").open("a") as stream:
        stream.write('[[when]]\nif.os = "android"\nsource.patches = ["android.patch"]\n')
    write_files(recipe, {"README.md": "", "android.patch": ""})
    assert name not in plan(catalog, "demo")[-1].build_files.digests

    write_files(recipe, {"build.py": f"open(context['recipe'] + '/{name}')"})
    assert name in plan(catalog, "demo")[-1].build_files.digests
    before = keys(catalog)
    with (recipe / name).open("a") as stream:
        stream.write("# more\n")
    assert keys(catalog)[0] != before[0]


def test_the_licences_that_are_packed_count_in_the_wheel_alone(catalog):
    before = plan(catalog, "demo")[-1]
    runtimes = [
        each.model_copy(update={"license_files": ["NEW"]}) for each in before.toolchain.runtimes
    ]
    after = replace(before, toolchain=replace(before.toolchain, runtimes=tuple(runtimes)))
    assert after.build_key == before.build_key and after.key != before.key


@pytest.mark.parametrize(
    ("file", "recompiles", "refinishes"),
    [
        ("drivers/pep517.py", True, True),
        ("finish/strip.py", False, True),
        ("ui/plans.py", False, False),
    ],
)
def test_our_own_code_counts_where_it_shapes_a_wheel(
    catalog, tmp_path, file, recompiles, refinishes
):
    copy = shutil.copytree(PACKAGE, tmp_path / "copy", ignore=shutil.ignore_patterns("*.pyc"))
    with (copy / file).open("a") as stream:
        stream.write("changed = True\n")
    before = plan(catalog, "demo")[-1]
    after = replace(before, own_code=hash_own_code(copy))
    assert (after.build_key != before.build_key, after.key != before.key) == (
        recompiles,
        refinishes,
    )
