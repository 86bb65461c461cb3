"""What becomes of verified records when the recipe of a library changes."""

import pytest
from support.projects import c_recipe, library_recipe, write_files

from wheelforge.catalog.verified import add_record, read_records

BUILD = ("build", "--abi", "linux-aarch64")
TARGETS = {"base": ["linux-aarch64"], "demo": ["cp313-linux-aarch64"]}
NONE = {"base": [], "demo": []}


@pytest.fixture
def base(wheelforge, tmp_path):
    """The folder of a library's recipe, after a wheel that links it has passed."""
    folder = library_recipe(tmp_path / "recipes", "base")
    uses = {"preamble": "#include <base.h>", "answer": "base()", "extension": 'libraries=["base"]'}
    c_recipe(tmp_path / "recipes", "demo", '[needs]\nlibs = ["base"]', **uses)
    wheelforge(*BUILD, "demo")
    return folder


def verified(wheelforge):
    listed = wheelforge("list", "--json").json()["recipes"]
    return {each["name"]: each["verified"] for each in listed if each["name"] in TARGETS}


def change_source(base, text):
    write_files(base, {"src/base.c": text})


def test_records_outlive_changes_that_leave_the_files_of_a_library_alone(wheelforge, base):
    for comment in ("one", "two"):
        change_source(base, f"int base(void) {{ return 42; }} /* {comment} */\n")
        assert verified(wheelforge) == NONE, "nothing is known of the new recipe yet"
        wheelforge(*BUILD, "base")
        assert verified(wheelforge) == TARGETS
    steps = wheelforge("plan", "demo", *BUILD[1:], "--json").json()["packages"]
    assert [step["evidence"] for step in steps] == ["verified", "verified"]

    change_source(base, "int base(void) { return 41; }\n")
    wheelforge(*BUILD, "base")
    assert verified(wheelforge) == NONE


def test_a_test_of_other_files_does_not_revive_the_users_of_the_old_ones(wheelforge, base):
    change_source(base, "int base(void) { return 42; }\nint more(void) { return 1; }\n")
    c_recipe(base.parent, "other", '[needs]\nlibs = ["base"]')
    wheelforge(*BUILD, "other")
    assert verified(wheelforge) == {**TARGETS, "demo": []}


def test_a_record_without_contents_gets_them_only_from_its_own_recipe(wheelforge, base):
    (record,) = read_records(base)
    bare = record.model_copy(update={"contents": None})
    add_record(base, bare)
    wheelforge(*BUILD, "base")
    assert read_records(base) == [record]

    add_record(base, bare)
    change_source(base, "int base(void) { return 42; } /* changed */\n")
    wheelforge(*BUILD, "base")
    assert read_records(base) == [bare]
