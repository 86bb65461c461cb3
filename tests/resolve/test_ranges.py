"""A recipe that serves a range of releases."""

from dataclasses import replace

import pytest
from packaging.specifiers import SpecifierSet
from support.elf_fixtures import ARM64
from support.projects import c_recipe
from support.python_index import ELSEWHERE

from wheelforge.catalog.recipes import Catalog
from wheelforge.core.errors import InputError
from wheelforge.core.events import Reporter
from wheelforge.request.options import Options
from wheelforge.resolve.finder import CandidateFinder, ResolutionPolicy
from wheelforge.resolve.needs import Need
from wheelforge.resolve.published import Published
from wheelforge.resolve.solver import resolve
from wheelforge.sources.fetcher import Fetcher
from wheelforge.store.store import Store

LINUX = "manylinux_2_17_aarch64"


@pytest.fixture
def hashes(index):
    found = {"3.0": index.sdist("ours", "3.0", requires_python=">=3.12")}
    for version in ("1.0", "2.0", "2.5", "2.6rc1"):
        found[version] = index.sdist("ours", version, ["old-helper"])
    index.sdist("ours", "2.7", yanked=True)
    index.wheel("ours", "2.8", tag=ELSEWHERE)
    index.sdist("ours", "4.0", requires_python=">=3.12")
    index.wheel("old-helper")
    return found


@pytest.fixture
def finder(tmp_path, hashes):
    (folder := tmp_path / "recipes" / "ours").mkdir(parents=True)
    (folder / "recipe.toml").write_text(
        'schema = 2\n[package]\nname = "ours"\nversion = "3.0"\nserves = ">=2"\n'
        f'[source]\npypi = "ours"\nsha256 = "{hashes["3.0"]}"\n'
    )
    with Store(tmp_path / "cache") as store:

        def make(python="3.13", abi="arm64-v8a", **policy):
            (target,) = Options(abi=[abi]).targets()
            policy = ResolutionPolicy(Catalog([folder.parent]), **policy)
            published = Published(Fetcher(store), Reporter())
            return CandidateFinder(replace(target, python=python), policy, published)

        yield make


def tree(finder, specifier):
    packages = resolve([Need("ours", SpecifierSet(specifier))], [], finder, Reporter())
    return {package.name: package.chosen for package in packages}


def test_the_default_version_is_preferred_and_needs_no_index(finder, index):
    best = finder().best_release("ours", SpecifierSet(">=2"))
    assert (str(best.version), best.origin, best.file) == ("3.0", "recipe", None)
    assert tree(finder(named=["ours"], follow_requirements=False), ">=2") == {"ours": best}
    assert not index.requests


@pytest.mark.parametrize(
    ("python", "specifier", "version"),
    [("3.13", "<3", "2.5"), ("3.13", "==2.0", "2.0"), ("3.11", "", "2.5")],
)
def test_another_release_has_the_index_s_sdist_and_its_own_dependencies(
    finder, hashes, python, specifier, version
):
    chosen = tree(finder(python), specifier)
    assert list(chosen) == ["old-helper", "ours"]
    ours = chosen["ours"]
    assert (str(ours.version), ours.origin, ours.file.sha256) == (
        version,
        "recipe",
        hashes[version],
    )
    assert finder(python).best_release("ours", SpecifierSet(specifier)) == ours


def test_a_pin_outside_the_range_is_refused_with_the_range(finder):
    chosen = tree(finder(), "==1.0")["ours"]
    assert chosen.origin == "unavailable" and "serves >=2" in chosen.reason
    with pytest.raises(InputError, match="ours has no version that matches") as raised:
        finder().best_release("ours", SpecifierSet("==1.0"))
    assert "serves >=2" in raised.value.remedy
    assert "has no sdist" in tree(finder(), "==2.8")["ours"].reason


def test_a_published_wheel_of_the_same_release_is_tried_first(finder, index):
    for version in ("1.0", "2.0"):
        index.wheel("ours", version, tag=f"cp313-cp313-{LINUX}")
    found = finder(abi="linux-aarch64").candidates("ours", [Need("ours", SpecifierSet("<3"))])
    assert [f"{each.version} {each.origin}" for each in found] == [
        "2.5 recipe",
        "2.0 prebuilt",
        "2.0 recipe",
        "1.0 prebuilt",
    ]


@pytest.mark.parametrize(("published", "origin"), [("1.0", "prebuilt"), ("0.9", "recipe")])
def test_a_recipe_only_a_patch_ahead_of_the_index_yields(
    index, resolved, tmp_path, published, origin
):
    file = c_recipe(tmp_path / "recipes", "ahead") / "recipe.toml"
    file.write_text(file.read_text().replace('"1.0"', '"1.0.1"'))
    module = {f"ahead/_native{ARM64.suffix}": ARM64.extension()}
    index.wheel("ahead", published, tag=ARM64.platform, files=module)
    assert resolved("ahead")["ahead"].origin == origin
