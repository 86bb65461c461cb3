"""The files beside this one were written by the first release, and must never be written again."""

import json
import shutil
import tomllib
from pathlib import Path

import pytest
from support.command import Wheelforge

from wheelforge.audit import Report, audit_wheel, audit_wheels
from wheelforge.catalog.lock import read_lock
from wheelforge.catalog.verified import read_records

HERE = Path(__file__).parent
KEYS = tomllib.loads((HERE / "json-keys.toml").read_text())


def keys_in(value, at=""):
    if isinstance(value, dict):
        return {k for key, each in value.items() for k in (at + key, *keys_in(each, f"{at}{key}."))}
    return (
        {key for each in value for key in keys_in(each, at)} if isinstance(value, list) else set()
    )


@pytest.fixture(scope="module")
def wheelforge(tmp_path_factory, new_cache):
    folder = tmp_path_factory.mktemp("released")
    project = shutil.copytree(HERE / "project", folder / "project")
    return Wheelforge(project, new_cache(folder / "cache"))


@pytest.fixture(scope="module")
def built(wheelforge):
    """By the project's configuration, recipes and lock alone."""
    return wheelforge("build", "--json").json()


def test_its_records_open_whole_and_still_choose_the_default_version(bare_wheelforge):
    recipes = HERE / "project" / "recipes"
    (written,) = tomllib.loads((recipes / "demo" / "verified.toml").read_text())["verified"]
    (record,) = read_records(recipes / "demo")
    assert record.model_dump(by_alias=True, exclude_defaults=True) == written

    listed = bare_wheelforge("list", "--catalog", recipes, "--json").json()["recipes"]
    demo = next(each for each in listed if each["name"] == "demo")
    assert demo["version"] == "1.0"
    assert demo["versions"][0]["earlier_records"][0]["changed"] == "the toolchain"


@pytest.mark.parametrize("name", ["android.lock", "project/linux.lock"])
def test_its_locks_open_whole(name):
    read = read_lock(HERE / name).model_dump(by_alias=True, exclude_defaults=True)
    assert read == tomllib.loads((HERE / name).read_text())


def test_its_lock_outlives_new_recipes_and_a_python_with_more_libraries(bare_wheelforge):
    lock = ("--abi", "arm64-v8a", "--lock", HERE / "android.lock", "--json")
    result = bare_wheelforge("plan", "pyyaml", *lock)
    assert "another release of wheelforge" in result.err
    last = result.json()["packages"][-1]
    assert (last["version"], last["origin"]) == ("6.0.2", "generic")


def test_its_project_builds_and_passes(wheelforge, built):
    demo = built["packages"][-1]
    assert (demo["version"], demo["test"]) == ("1.0+loud", "passed")
    assert Path(demo["wheel"]).parent == wheelforge.cwd / "wheels"


def test_no_key_of_its_json_has_gone(wheelforge, built):
    (context,) = wheelforge.cache.glob("v1/builds/*/prefix/include/context.json")
    provenance = Path(built["packages"][-1]["wheel"] + ".provenance.json")
    documents = {
        "build": built,
        "context": json.loads(context.read_text()),
        "provenance": json.loads(provenance.read_text()),
        **{name: wheelforge(name, "--json").json() for name in ("plan", "list", "matrix")},
    }
    gone = {name: set(KEYS[name].split()) - keys_in(each) for name, each in documents.items()}
    assert not any(gone.values()), gone


def test_its_python_calls_work(built):
    wheel = Path(built["packages"][-1]["wheel"])
    (report,) = audit_wheels([wheel], ignore=(), termux=False, beside=())
    assert isinstance(report, Report) and report.ok and not report.errors
    assert audit_wheel(wheel).findings == report.findings
