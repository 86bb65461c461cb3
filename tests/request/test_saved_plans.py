import json
import shutil
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest
from support.projects import c_recipe, library_recipe, seen_by, witness_recipe, write_files
from support.python_index import python_index

from wheelforge import api
from wheelforge.core.events import StageStarted
from wheelforge.request.saved import write_plan
from wheelforge.request.saving import saved_form

LINUX = ("--abi", "linux-aarch64")


@pytest.fixture
def index(tmp_path, monkeypatch):
    with python_index(tmp_path / "published") as served:
        for name, value in served.environ.items():
            monkeypatch.setenv(name, value)
        yield served


@pytest.fixture
def options(tmp_path, new_cache):
    recipe = witness_recipe(tmp_path / "recipes", "witness", '[needs]\nbuild = ["generator"]')
    chosen = api.Options("witness", abi="linux-aarch64", catalog=recipe.parent, test=False)
    return replace(chosen, out=tmp_path / "out", cache=new_cache(tmp_path / "cache"))


def save_unpinned(options, path):
    write_plan(saved_form(planned := api.plan(options), options.requirements), path)
    return planned


def described(planned, options):
    return [step.as_json() for step in api.steps(planned, options)]


def test_a_plan_survives_json_and_another_clone(tmp_path, index, monkeypatch):
    here = tmp_path / "here"
    library_recipe(here / "recipes", "base")
    feature = '[features.model]\nabout = ""\ntype = "path"\n[needs]\nlibs = ["base"]'
    c_recipe(here / "recipes", "demo", feature, requires=["pure", "native"])
    index.wheel("pure")
    index.sdist("native")
    index.password = "s3cret"
    address = index.url.replace("://", "://user:${SECRET}@")
    write_files(here, {"r.txt": f"--index-url {address}\ndemo\n", "model.bin": "weights"})
    monkeypatch.setenv("SECRET", "s3cret")
    monkeypatch.chdir(here)
    options = api.Options(
        requirements="r.txt",
        abi="arm64-v8a,linux-aarch64",
        catalog="recipes",
        with_="model=model.bin",
    )
    options = replace(options, cache=tmp_path / "cache")
    planned = save_unpinned(options, here / "plan.json")
    assert "s3cret" not in (here / "plan.json").read_text()

    there = shutil.copytree(here, tmp_path / "there", copy_function=shutil.copy)
    monkeypatch.chdir(there)
    shutil.rmtree(here)
    asked = len(index.requests)
    loaded = api.load_plan("plan.json", options)
    assert described(loaded, options) == described(planned, options)
    assert saved_form(loaded, ()).targets == saved_form(planned, ()).targets
    assert loaded.indexes == planned.indexes and len(index.requests) == asked

    write_files(there, {"recipes/demo/src/new.c": ""})
    with pytest.raises(api.WheelforgeError, match=r"new\.c has changed since the plan was saved"):
        api.load_plan("plan.json", options)


def test_a_saved_plan_keeps_its_build_requirements_whatever_the_cache_holds(
    tmp_path, index, options
):
    index.wheel("generator", "1.0")
    api.plan(options, save=tmp_path / "plan.json")
    index.wheel("generator", "2.0")
    assert seen_by(*api.build(options).wheels)["generator"] == "2.0"

    asked = len(index.requests)
    result = api.build(api.load_plan(tmp_path / "plan.json", options), options)
    assert seen_by(*result.wheels)["generator"] == "1.0"
    assert len(index.requests) == asked


def test_two_builds_with_different_indexes_run_in_one_process(tmp_path, options, new_cache):
    def build(version):
        with python_index(tmp_path / version / "index") as own:
            own.wheel("generator", version)
            indexes, cache = api.PackageIndexes(own.url), new_cache(tmp_path / version / "cache")
            result = api.build(
                replace(options, indexes=indexes, cache=cache, out=tmp_path / version)
            )
        return seen_by(*result.wheels)["generator"]

    with ThreadPoolExecutor() as pool:
        assert list(pool.map(build, ["1.0", "2.0"])) == ["1.0", "2.0"]


def test_an_interrupted_build_goes_on_with_its_plan_and_a_finished_one_does_not(
    tmp_path, index, options
):
    def interrupt(event):
        if isinstance(event, StageStarted) and event.stage == "provision":
            raise KeyboardInterrupt

    def version_of_pure(result):
        (tree,) = result.plan.trees.values()
        return next(str(each.chosen.version) for each in tree if each.name == "pure")

    index.wheel("generator")
    index.wheel("pure", "1.0")
    options = replace(options, specs=["witness", "pure"])
    with pytest.raises(KeyboardInterrupt):
        api.build(options, reporter=api.Reporter(interrupt))
    index.wheel("pure", "2.0")
    assert version_of_pure(api.build(options)) == "1.0"
    assert version_of_pure(api.build(options)) == "2.0"


@pytest.mark.parametrize(
    ("damage", "said"),
    [
        (lambda text: text[:200], "not a whole JSON file"),
        (lambda text: '{"packages": []}', "not a saved plan"),
        (lambda text: text.replace('"schema": 1', '"schema": 9', 1), "schema 9 is newer"),
        (lambda text: text.replace('"target": 0', '"target": 7'), "a part that it lacks"),
        (lambda text: json.dumps({**json.loads(text), "builds": 1}), "damaged at builds"),
    ],
)
def test_a_file_that_is_no_plan_is_named(tmp_path, options, damage, said):
    save_unpinned(options, path := tmp_path / "plan.json")
    path.write_text(damage(path.read_text()))
    with pytest.raises(api.WheelforgeError, match=said):
        api.load_plan(path, options)


def test_the_commands_save_check_and_refuse_what_a_plan_has_settled(wheelforge, tmp_path):
    recipe = witness_recipe(tmp_path / "recipes", "witness")
    (step,) = wheelforge("plan", "witness", *LINUX, "--save=p.json", "--check", "--json").json()[
        "packages"
    ]
    assert step["evidence"] == "untried"
    assert "--abi cannot be given" in wheelforge("build", "--plan=p.json", *LINUX, status=2).err
    (built,) = wheelforge("build", "--plan", "p.json", "--json").json()["packages"]
    assert (built["key"], built["test"]) == (step["key"], "passed")
    assert "verified" in wheelforge("plan", "witness", *LINUX).out

    for key in ("known-failure", "unsupported"):
        witness_recipe(recipe.parent, "witness", f'[[when]]\nif.os = "linux"\n{key} = "it hangs"')
        assert "it hangs" in wheelforge("plan", "witness", *LINUX, "--check", status=1).err
