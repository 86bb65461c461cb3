"""However a package is asked for, and whatever the cache holds, it is planned alike."""

import pytest
from support.projects import write_files

from wheelforge.core.errors import InputError

NEEDS_ARRAYS = {"pyproject.toml": '[build-system]\nrequires = ["arrays>=2"]\n'}


@pytest.fixture
def arrays(tmp_path, index, planned):
    """A recipe for 2.0 that serves 1.0 too. Returns the hash of 1.0."""
    old, new = index.sdist("arrays", "1.0"), index.sdist("arrays", "2.0")
    package = '[package]\nname = "arrays"\nversion = "2.0"\nserves = ">=1"\n'
    recipe = f'schema = 2\n{package}[source]\npypi = "arrays"\nsha256 = "{new}"\n'
    write_files(tmp_path / "recipes", {"arrays/recipe.toml": recipe})
    return old


def compiled_against(plan, name):
    return [(each.name, each.version) for each in plan.spec_of(name, plan.targets[0]).wheels]


def test_a_pin_is_planned_alike_by_name_with_deps_and_from_a_file(planned, arrays):
    pin = "arrays==1.0"
    plans = [planned(pin), planned(pin), planned(specs=[pin]), planned(specs=[pin], deps=True)]
    assert len({plan.specs[-1].key for plan in plans}) == 1
    assert plans[0].specs[-1].body.source.sha256 == arrays


def test_a_package_without_a_recipe_is_compiled_against_the_apps_release(planned, index, arrays):
    index.sdist("user", requires=["arrays"], files=NEEDS_ARRAYS)
    assert compiled_against(planned("user"), "user") == [("arrays", "2.0")]
    assert compiled_against(planned("user", "arrays<2"), "user") == [("arrays", "1.0")]

    index.wheel("arrays", "1.0")
    plan = planned("user", "arrays<2")
    assert compiled_against(plan, "user") == [("arrays", "1.0")]
    assert plan.trees[plan.targets[0]][0].origin == "pure"


def test_a_project_is_compiled_against_what_it_allows_at_run_time(planned, tmp_path, arrays):
    project = '[project]\nname = "app"\nversion = "1"\ndependencies = ["arrays<2"]\n'
    write_files(tmp_path / "app", {"pyproject.toml": NEEDS_ARRAYS["pyproject.toml"] + project})
    for deps in (False, True):
        assert compiled_against(planned(specs=[tmp_path / "app"], deps=deps), "app") == [
            ("arrays", "1.0")
        ]


@pytest.mark.parametrize(
    "text", ['[[project]]\nname = "x"', "[build-system]\nrequires = [1]", 'build-system = "x"']
)
def test_a_project_file_of_the_wrong_shape_is_named(planned, tmp_path, text):
    write_files(tmp_path / "app", {"pyproject.toml": text})
    with pytest.raises(InputError, match=r"pyproject\.toml is not valid"):
        planned(specs=[tmp_path / "app"])
