import pytest
from support.planning import plan
from support.projects import c_recipe, library_recipe, write_recipe

from wheelforge.core.errors import InputError

FEATURED = """
    [features.blas]
    about = "on by default"
    default = true

    [features.gpu]
    about = "only on phones"
    os = "android"

    [features.models]
    about = "a file"
    type = "path"
    conflicts = ["gpu"]

    [build]
    args = ["always"]
    env = { KEPT = "1", MODE = "plain" }

    [[when]]
    if = { with = "blas" }
    needs.libs = ["blas"]

    [[when]]
    if = { os = "android", without = "blas" }
    build.args = ["android without blas"]
    build.env.MODE = "lean"

    [[when]]
    if = { with = "gpu" }
    needs.api = 27

    [[when]]
    if = { abi = "x86_64" }
    unsupported = "it is written in ARM assembly"
"""


@pytest.fixture
def catalog(tmp_path):
    folder = tmp_path / "catalog"
    library_recipe(folder, "blas")
    c_recipe(folder, "arrays", FEATURED)
    c_recipe(folder, "frames", '[needs]\nwheels = ["arrays>=1"]')
    return folder


def refusal(*arguments, **options):
    with pytest.raises(InputError) as raised:
        plan(*arguments, **options)
    return f"{raised.value.message} {raised.value.remedy}"


def test_dependencies_come_first_and_a_library_serves_every_python(catalog):
    specs = plan(catalog, "frames", "arrays", python=["3.13,3.14"])
    assert [(spec.name, spec.target_label, spec.level) for spec in specs] == [
        ("blas", "linux-aarch64", 0),
        ("arrays", "cp313-linux-aarch64", 1),
        ("frames", "cp313-linux-aarch64", 2),
        ("arrays", "cp314-linux-aarch64", 1),
        ("frames", "cp314-linux-aarch64", 2),
    ]


def test_androids_python_is_built_first_unless_another_is_chosen(catalog):
    def names(**options):
        return [spec.name for spec in plan(catalog, "arrays", abi="arm64-v8a", **options)]

    assert names()[-3:] == ["cpython", "blas", "arrays"]
    assert names(target_python="official") == ["blas", "arrays"]


def test_conditions_add_to_lists_and_merge_tables(catalog):
    build = plan(catalog, "arrays", abi="arm64-v8a", without=["blas"])[-1].body.build
    assert build.args == ["always", "android without blas"]
    assert build.env == {"KEPT": "1", "MODE": "lean"}
    assert plan(catalog, "arrays", without=["blas"])[-1].body.build.args == ["always"]


def test_only_features_that_differ_from_the_default_make_a_local_version(catalog):
    def version(**options):
        return plan(catalog, "arrays", abi="arm64-v8a", api=27, **options)[-1].full_version

    assert version() == version(with_=["blas"]) == version(without=["gpu"]) == "1.0"
    assert version(with_=["gpu"], without=["arrays:blas"]) == "1.0+gpu.no.blas"


def test_a_feature_reaches_dependencies_and_only_the_systems_that_have_it(catalog):
    specs = plan(catalog, "frames", abi="arm64-v8a,linux-aarch64", api=27, with_=["gpu"])
    assert [spec.full_version for spec in specs if spec.name == "arrays"] == ["1.0+gpu", "1.0"]


def test_a_path_feature_counts_by_content(catalog, tmp_path):
    def identity(name, content):
        (tmp_path / name).write_text(content)
        spec = plan(catalog, "arrays", with_=[f"models={tmp_path / name}"])[-1]
        return spec.local_version, spec.build_key

    first, moved, changed = identity("a", "1"), identity("b", "1"), identity("a", "2")
    assert first == moved
    assert not set(first) & set(changed)


@pytest.mark.parametrize(
    ("spec", "options", "said"),
    [
        ("arrays", {"with_": ["blass"]}, "Did you mean 'blas'"),
        ("arrays", {"with_": ["gpu"]}, "only on android"),
        ("arrays", {"with_": ["blas=1"]}, "takes no value"),
        ("arrays", {"with_": ["models"]}, "--with models=PATH"),
        ("arrays", {"with_": ["models=absent.onnx"]}, "does not exist"),
        ("arrays", {"with_": ["blas"], "without": ["blas"]}, "chosen twice"),
        ("arrays", {"with_": ["array:blas"]}, "Did you mean 'arrays'"),
        ("arrays", {"with_": ["gpu", f"models={__file__}"], "abi": "arm64-v8a"}, "both"),
        ("arrays", {"with_": ["gpu"], "abi": "arm64-v8a"}, "Pass --api 27"),
        ("arrays", {"abi": "x86_64"}, "written in ARM assembly"),
        ("arrays", {"abi": "arm64"}, "Did you mean 'arm64-v8a'"),
        ("arrays", {"python": ["313"]}, "Did you mean '3.13'"),
        ("arrays", {"abi": "arm64-v8a", "api": 14}, "between 21 and"),
        ("arrays", {"abi": "armeabi-v7a", "python": ["3.14"]}, "No official build"),
        ("arrays", {"abi": "linux-armv7l", "python": ["3.12"]}, "no Python 3.12 for linux-armv7l"),
        ("arrays", {"abi": "arm64-v8a", "target_python": "oficial"}, "mean 'official'"),
        ("arrays==2", {}, "Choose one of 1.0"),
        ("arrays=2", {}, "not a requirement"),
    ],
)
def test_what_cannot_work_is_refused_with_a_remedy(catalog, spec, options, said):
    assert said in refusal(catalog, spec, **options)


def test_broken_needs_are_named(catalog):
    write_recipe(catalog, "egg", '[needs]\nwheels = ["hen"]')
    write_recipe(catalog, "hen", '[needs]\nwheels = ["egg"]')
    write_recipe(catalog, "typo", '[needs]\nlibs = ["blass"]')
    write_recipe(catalog, "mixed", '[needs]\nwheels = ["blas"]')
    assert "egg -> hen -> egg" in refusal(catalog, "egg")
    assert "typo needs it. Did you mean 'blas'" in refusal(catalog, "typo")
    assert "needs.libs" in refusal(catalog, "mixed")


def test_a_checkout_stands_for_the_source_at_any_version(catalog):
    spec = plan(catalog, "arrays==7.0", source=catalog / "frames" / "src")[-1]
    assert spec.full_version.startswith("7.0+source.")
    assert spec.checkout.path == catalog / "frames" / "src"
