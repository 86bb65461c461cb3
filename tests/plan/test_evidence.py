from dataclasses import replace

import pytest
from support.planning import plan
from support.projects import c_recipe, library_recipe

from wheelforge.catalog.recipes import Catalog
from wheelforge.catalog.toolchains import load_toolchain
from wheelforge.catalog.verified import add_record
from wheelforge.plan.evidence import make_record, record_of, why_outdated
from wheelforge.tools.listing import list_recipe


@pytest.fixture
def catalog(tmp_path):
    folder = tmp_path / "catalog"
    library_recipe(folder, "base")
    recipe = c_recipe(folder, "demo", '[needs]\nlibs = ["base"]\nrust = true')
    add_record(recipe, make_record(plan(folder, "demo")[-1], "qemu"))
    return folder


def listed(folder):
    catalog = Catalog([folder])
    return list_recipe(catalog.get("demo"), catalog).as_json()


def test_a_record_holds_until_a_library_that_it_links_changes(catalog):
    assert listed(catalog)["verified"] == ["cp313-linux-aarch64"]
    assert record_of(plan(catalog, "demo")[-1])
    assert not record_of(plan(catalog, "demo", python=["3.14"])[-1])

    (catalog / "base/src/base.c").write_text("#error broken")
    after = listed(catalog)
    assert (after["verified"], after["verified_earlier"]) == ([], ["cp313-linux-aarch64"])
    assert after["versions"][0]["earlier_records"][0]["changed"] == "the library base"
    assert not record_of(plan(catalog, "demo")[-1])


def test_a_record_holds_until_its_part_of_the_toolchain_changes(catalog):
    recipes, toolchain = Catalog([catalog]), load_toolchain("linux")
    recipe = recipes.get("demo")

    def after_changing(name):
        addons = [
            replace(each, templates={"new": ""}) if each.name == name else each
            for each in toolchain.addons
        ]
        changed = {"linux": replace(toolchain, addons=addons)}
        return why_outdated(recipe.records[0], recipe, recipes.find, changed)

    assert (after_changing("rust"), after_changing("bazel")) == ("the toolchain", None)


@pytest.mark.parametrize(
    ("user", "library", "holds"),
    [
        ({}, {}, True),
        ({"variant": "no.extra"}, {}, True),
        ({"variant": "base.small"}, {}, False),
        ({}, {"variant": "small"}, False),
        ({}, {"target": "linux-armv7l"}, False),
        ({}, {"api": 28}, False),
        ({}, {"same_as": ["another recipe"]}, False),
    ],
)
def test_the_same_files_count_only_for_the_build_that_was_linked(catalog, user, library, holds):
    (record,) = Catalog([catalog]).get("demo").records
    (catalog / "base/src/README").write_text("This changes no file of the library.")
    rebuilt = make_record(plan(catalog, "base")[-1], "qemu")
    same = {"same_as": [record.links["base"]]}
    add_record(catalog / "base", rebuilt.model_copy(update=same | library))
    recipes, toolchains = Catalog([catalog]), {"linux": load_toolchain("linux")}
    why = why_outdated(
        record.model_copy(update=user), recipes.get("demo"), recipes.find, toolchains
    )
    assert why == (None if holds else "the library base")
