"""A recipe that is for one system leaves the others as they were."""

import pytest
from support.projects import write_recipe


@pytest.fixture(autouse=True)
def ours(planned, index, tmp_path):
    write_recipe(tmp_path / "recipes", "ours", package='os = "android"')
    for version in ("0.5", "2.0"):
        index.wheel("ours", version, tag="cp313-cp313-manylinux_2_17_aarch64")


@pytest.mark.parametrize(("spec", "version"), [("ours", "2.0"), ("ours<1", "0.5")])
def test_another_system_gets_the_published_wheel(resolved, spec, version):
    for tree in (resolved(spec, abi="linux-aarch64"), resolved(abi="linux-aarch64", specs=[spec])):
        assert (tree["ours"].origin, str(tree["ours"].version)) == ("prebuilt", version)


def test_one_command_serves_both_systems(planned):
    plan = planned(abi="arm64-v8a linux-aarch64", specs=["ours"])
    origins = {target.os: package.origin for target, (package,) in plan.trees.items()}
    assert origins == {"android": "recipe", "linux": "prebuilt"}
