import pytest
from support.projects import c_recipe, write_files

from wheelforge.core.errors import UnsupportedError

KNOWN = """
schema = 1

[[unbuildable]]
package = "closed"
reason = "its source is secret"
remedy = "Ask its makers."

[[unbuildable]]
package = "ours"
feature = "npu"
reason = "it needs an SDK"
remedy = "Get the SDK."
"""


@pytest.fixture(autouse=True)
def catalogue(tmp_path, planned):
    write_files(tmp_path / "recipes", {"unbuildable.toml": KNOWN})


def test_the_reason_is_given_only_where_no_wheel_serves(index, resolved):
    files = {"closed/__init__.py": "VALUE = 1\n"}
    index.wheel("closed", tag="manylinux_2_28_aarch64", files=files)
    chosen = resolved("closed")["closed"]
    assert chosen.origin == "unavailable"
    assert chosen.reason.endswith("it cannot be built: its source is secret. Ask its makers")
    assert resolved("closed", abi="linux-aarch64")["closed"].origin == "prebuilt"


@pytest.mark.parametrize("option", ["npu", "ours:npu", "npu=/opt/sdk"])
def test_a_feature_is_refused_with_what_it_takes(planned, tmp_path, option):
    c_recipe(tmp_path / "recipes", "ours")
    with pytest.raises(UnsupportedError, match="ours cannot be built with npu: it needs") as caught:
        planned("ours", with_=[option])
    assert caught.value.remedy == "Get the SDK."


def test_a_recipe_that_has_the_feature_takes_precedence(planned, tmp_path):
    c_recipe(tmp_path / "recipes", "ours", '[features.npu]\nabout = "The NPU"')
    assert planned("ours", abi="linux-aarch64", with_=["npu"]).specs[-1].features == {"npu": True}
