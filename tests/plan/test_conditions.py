import pytest
from support.planning import plan
from support.projects import write_recipe

from wheelforge.core.errors import InputError

BASE = """
[needs]
build = ["cython==3.3", "cython-lint==1", "setuptools==84"]
[build]
env = { A = "1", B = "2" }
settings = { jpeg = "enable", avif = "disable" }
[[when]]
if.os = "linux"
"""


def body_after(tmp_path, block, **options):
    write_recipe(tmp_path / "catalog", "demo", BASE + block)
    return plan(tmp_path / "catalog", "demo", **options)[-1].body


def test_a_block_removes_then_replaces_then_adds(tmp_path):
    block = """
remove.needs.build = ["cython"]
remove.build = { env = ["A"], settings = ["avif"] }
replace.build.settings.jpeg = "disable"
needs.build = ["cython==3.0"]
"""
    body = body_after(tmp_path, block)
    assert body.needs.build == ["cython-lint==1", "setuptools==84", "cython==3.0"]
    assert (body.build.env, body.build.settings) == ({"B": "2"}, {"jpeg": ["disable"]})
    assert body_after(tmp_path, block, abi="x86_64").build.env == {"A": "1", "B": "2"}


@pytest.mark.parametrize(
    ("block", "message"),
    [
        ('remove.needs.biuld = ["cython"]', "sets no 'biuld'"),
        ('remove.needs.build = ["cyton"]', "sets no 'cyton'"),
        ("remove.needs.rust = true", "Cannot remove True"),
        ('replace.source.patches = ["absent.patch"]', "no 'absent.patch'"),
    ],
)
def test_a_change_that_cannot_be_made_is_named(tmp_path, block, message):
    with pytest.raises(InputError) as caught:
        body_after(tmp_path, block)
    assert message in caught.value.findings[0].message
