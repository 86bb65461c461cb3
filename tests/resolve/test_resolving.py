import random

import pytest
from support.elf_fixtures import ARM64
from support.projects import c_project, c_recipe, write_files
from support.python_index import ELSEWHERE, python_index

from wheelforge.core.errors import InputError, PrerequisiteError

SMALL_PAGES = ("-z", "max-page-size=4096")


def summary(tree):
    return [f"{name} {chosen.version} {chosen.origin}" for name, chosen in tree.items()]


def android_wheel(index, name, version="1.0", *, link=(), tag=ARM64.platform):
    module = {f"{name}/_native{ARM64.suffix}": ARM64.extension(link=link)}
    index.wheel(name, version, tag=tag, files=module)


def test_a_tree_has_all_five_origins_in_build_order(index, resolved, tmp_path):
    index.wheel("app", "1.0", ["fast", "ours", "closed", "source-only"])
    android_wheel(index, "fast")
    c_recipe(tmp_path / "recipes", "ours", requires=["leaf"])
    index.wheel("leaf")
    index.wheel("closed", tag=ELSEWHERE)
    index.sdist("source-only", "2.0", ["ours"])
    assert summary(resolved("App")) == [
        "closed 1.0 unavailable",
        "fast 1.0 prebuilt",
        "leaf 1.0 pure",
        "ours 1.0 recipe",
        "source-only 2.0 generic",
        "app 1.0 pure",
    ]


@pytest.mark.parametrize(
    ("abi", "expected"), [("arm64-v8a", {"phone", "arm"}), ("x86_64", {"phone"})]
)
def test_markers_are_the_targets(index, resolved, abi, expected):
    markers = {
        "phone": "sys_platform == 'android'",
        "desktop": "platform_system == 'Linux'",
        "arm": "platform_machine == 'aarch64'",
        "old": "python_version < '3.13'",
    }
    for name in markers:
        index.wheel(name)
    lines = [f"{name} ; {marker}" for name, marker in markers.items()]
    index.wheel("app", "1.0", lines)
    assert set(resolved(*lines, abi=abi)) == set(resolved("app", abi=abi)) - {"app"} == expected


def test_extras_reach_through_dependencies(index, resolved, events):
    index.wheel("app", "1.0", ["lib[Fast_Path]; extra == 'more'", "absent; extra == 'dev'"])
    index.wheel("lib", "1.0", ["helper; extra == 'fast-path'"])
    index.wheel("helper")
    assert list(resolved("app")) == ["app"]
    assert list(resolved("app[more,typo]")) == ["helper", "lib", "app"]
    assert any("no extra 'typo'" in getattr(event, "text", "") for event in events)


def test_it_backtracks_and_obeys_constraints(index, resolved, tmp_path):
    index.wheel("a", "2.0", ["shared>=2"])
    index.wheel("a", "1.0", ["shared"])
    for version in ("1.0", "1.5", "2.0"):
        index.wheel("shared", version)
    write_files(tmp_path, {"limits.txt": "shared<2\nunused==1"})
    assert summary(resolved("a", "-c limits.txt")) == ["shared 1.5 pure", "a 1.0 pure"]


def test_a_conflict_names_both_sides(index, resolved):
    index.wheel("a", "1.0", ["shared>=2"])
    for version in ("1.0", "2.0"):
        index.wheel("shared", version)
    with pytest.raises(InputError, match="No version of shared") as raised:
        resolved("a", "shared==1.0")
    assert "a 1.0 needs shared>=2" in raised.value.detail
    assert "requirements.txt:2 needs shared==1.0" in raised.value.detail


def test_an_unknown_name_is_an_error_only_where_the_user_wrote_it(index, resolved):
    index.wheel("app", "1.0", ["private"])
    assert resolved("app")["private"].reason == "no index has it"
    with pytest.raises(InputError, match=r"requirements\.txt:2: Unknown package 'nunpy'") as raised:
        resolved("app", "nunpy")
    assert "numpy" in raised.value.remedy


def test_a_wheel_that_fails_the_audit_gives_way_to_the_sdist(index, resolved):
    android_wheel(index, "fast", link=SMALL_PAGES)
    chosen = resolved("fast")["fast"]
    assert chosen.origin == "unavailable" and "fails the audit" in chosen.reason
    index.sdist("fast")
    chosen = resolved("fast")["fast"]
    assert chosen.origin == "generic" and "fails the audit" in chosen.reason


def test_machine_code_in_a_wheel_for_any_platform_is_not_pure(index, resolved):
    android_wheel(index, "fast", tag="py3-none-any")
    assert resolved("fast")["fast"].origin == "unavailable"


def test_a_wheel_for_a_newer_android_is_passed_over(index, resolved):
    android_wheel(index, "fast", tag=ARM64.at(28))
    assert resolved("fast")["fast"].origin == "unavailable"
    assert resolved("fast", api=28)["fast"].origin == "prebuilt"


def test_an_old_placeholder_does_not_stand_in_for_a_native_package(index, resolved):
    index.wheel("core", "0.0.1")
    index.sdist("core", "0.0.2")
    index.wheel("core", "2.0", tag=ELSEWHERE)
    tree = resolved("core")
    assert summary(tree) == ["core 2.0 unavailable"] and "placeholder" in tree["core"].reason
    assert summary(resolved("core==0.0.1")) == ["core 0.0.1 pure"]
    android_wheel(index, "core", "1.0")
    assert summary(resolved("core")) == ["core 1.0 prebuilt"]


def test_backtracking_does_not_end_on_a_placeholder(index, resolved):
    index.wheel("core", "0.0.1")
    index.wheel("core", "2.0", ["shared>=2"], tag=ELSEWHERE)
    index.sdist("core", "2.0", ["shared>=2"])
    index.wheel("shared", "1.0")
    with pytest.raises(InputError, match="No version of shared"):
        resolved("core")


def test_an_empty_wheel_is_a_placeholder_unless_it_leads_on(index, resolved):
    index.wheel("squatted", files={"squatted/__init__.py": ""})
    index.wheel("meta", "1.0", ["squatted"], files={})
    assert summary(resolved("meta")) == ["squatted 1.0 unavailable", "meta 1.0 pure"]


def test_a_pre_release_is_never_taken_silently(index, resolved):
    index.wheel("fast", "1.0", tag=ELSEWHERE)
    android_wheel(index, "fast", "2.0rc1")
    index.wheel("app", "1.0", ["fast>=0.9b1"])
    chosen = resolved("app")["fast"]
    assert chosen.origin == "unavailable" and "2.0rc1 is a pre-release" in chosen.reason
    for lines in (["fast==2.0rc1"], ["--pre", "fast"]):
        chosen = resolved(*lines)["fast"]
        assert chosen.origin == "prebuilt" and "a pre-release" in chosen.reason


def test_yanked_releases_and_those_for_other_pythons_are_skipped(index, resolved):
    index.wheel("lib", "1.0")
    index.wheel("lib", "2.0", yanked=True)
    index.wheel("lib", "3.0", requires_python=">=3.14")
    assert summary(resolved("lib")) == ["lib 1.0 pure"]
    assert "yanked" in resolved("lib==2.0")["lib"].reason


def test_a_published_wheel_serves_unless_the_recipe_is_named_or_customised(
    index, resolved, tmp_path
):
    c_recipe(tmp_path / "recipes", "ours", '[features.turbo]\nabout = "Faster"')
    index.sdist("ours", "2.0")
    assert summary(resolved("ours")) == ["ours 1.0 recipe"]
    assert summary(resolved("ours>=2")) == ["ours 2.0 generic"]
    android_wheel(index, "ours", "1.5+turbo")
    assert summary(resolved("ours")) == ["ours 1.0 recipe"]
    android_wheel(index, "ours", "1.5")
    assert summary(resolved("ours")) == ["ours 1.5 prebuilt"]
    for tree in (
        resolved(specs=["ours"], deps=True),
        resolved("ours", with_=["turbo"]),
        resolved("ours", "--no-binary ours"),
    ):
        assert summary(tree) == ["ours 1.0 recipe"]


@pytest.mark.parametrize("mend", ['[needs]\nlibs = ["libyaml"]', 'patches = ["android.patch"]'])
def test_a_pure_wheel_gives_way_to_the_recipe_that_mends_it(index, resolved, tmp_path, mend):
    (c_recipe(tmp_path / "recipes", "wrapper", mend) / "android.patch").touch()
    c_recipe(tmp_path / "recipes", "speedups")
    for name in ("wrapper", "speedups"):
        index.wheel(name, "1.0")
        index.wheel(name, "2.0")
    assert summary(resolved("wrapper")) == ["wrapper 1.0 recipe"]
    assert summary(resolved("wrapper>1")) == ["wrapper 2.0 pure"]
    assert summary(resolved("wrapper", "--only-binary wrapper")) == ["wrapper 2.0 pure"]
    assert summary(resolved("speedups")) == ["speedups 2.0 pure"]


def test_a_wheel_that_a_recipe_is_compiled_against_is_the_one_installed(index, resolved, tmp_path):
    c_recipe(tmp_path / "recipes", "base")
    c_recipe(tmp_path / "recipes", "upper", '[needs]\nwheels = ["base"]')
    android_wheel(index, "base", "1.5")
    assert summary(resolved("base", "upper")) == ["base 1.0 recipe", "upper 1.0 recipe"]


def test_a_recipe_that_refuses_the_target_makes_it_unavailable(index, resolved, tmp_path):
    c_recipe(tmp_path / "recipes", "ours", "[needs]\napi = 28")
    index.sdist("ours")
    chosen = resolved("ours")["ours"]
    assert chosen.origin == "unavailable" and "--api 28" in chosen.reason


def test_a_named_package_without_a_recipe_is_built_if_it_is_native(index, resolved):
    android_wheel(index, "fast")
    index.sdist("fast")
    index.wheel("plain")
    index.sdist("plain")
    assert summary(resolved(specs=["fast", "plain"])) == ["fast 1.0 generic", "plain 1.0 pure"]


def test_a_generic_build_waits_for_what_its_test_imports(index, planned):
    index.sdist("top", "1.0", ["middle"])
    index.wheel("middle", "1.0", ["bottom"])
    index.sdist("bottom")
    plan = planned("top", abi="linux-aarch64")
    bottom, top = plan.specs
    assert (bottom.name, plan.after[top.key]) == ("bottom", [bottom.key])


def test_omitting_a_package_drops_what_only_it_needs(index, resolved):
    index.wheel("app", "1.0", ["heavy", "light"])
    index.wheel("heavy", "1.0", ["ballast", "light"])
    index.wheel("light")
    assert list(resolved("app", omit=["Heavy"])) == ["light", "app"]


def test_hashes_choose_among_files_and_a_wrong_one_names_its_line(index, resolved):
    index.wheel("lib")
    sdist = index.sdist("lib")
    assert resolved(f"lib==1.0 --hash=sha256:{sdist}")["lib"].origin == "generic"
    with pytest.raises(InputError, match=r"requirements\.txt:1: No file of lib==1\.0"):
        resolved(f"lib==1.0 --hash=sha256:{'0' * 64}")


def test_require_hashes_covers_dependencies(index, resolved):
    index.wheel("lib")
    with pytest.raises(InputError, match="no hash is given for lib"):
        resolved("--require-hashes", f"app --hash=sha256:{index.wheel('app', '1.0', ['lib'])}")


def test_local_projects_wheels_and_addresses(index, resolved, tmp_path):
    c_project(tmp_path / "mine", "mine", requires=["lib"])
    for version in ("1.0", "2.0"):
        index.wheel("lib", version)
        index.wheel("other", version)
    address = index.url.replace("simple/", "files/other-1.0-py3-none-any.whl")
    tree = resolved("-e ./mine", r"published\lib-1.0-py3-none-any.whl", f"other @ {address}")
    assert summary(tree) == ["lib 1.0 pure", "mine 1.0 generic", "other 1.0 pure"]


def test_a_folder_of_wheels_needs_no_index(index, resolved):
    index.wheel("app", "1.0", ["lib"])
    index.wheel("lib")
    assert list(resolved("--no-index", "-f published", "app")) == ["lib", "app"]
    assert not index.requests


@pytest.mark.parametrize("way", ["ranges", "serves_metadata"])
def test_requirements_are_read_without_downloading_a_foreign_wheel(index, resolved, way):
    setattr(index, way, True)
    ballast = {"big/data": random.Random(0).randbytes(2_000_000)}
    index.wheel("big", "1.0", ["lib"], tag=ELSEWHERE, files=ballast)
    index.sdist("big")
    index.wheel("lib")
    assert list(resolved("big")) == ["lib", "big"]
    assert index.sent < 500_000


def test_an_old_sdist_tells_its_requirements_in_its_egg_info(index, resolved):
    listed = "lib\n\n[:sys_platform == 'win32']\nabsent\n\n[more]\nhelper\n"
    old = {"PKG-INFO": "Metadata-Version: 1.1\n", "old.egg-info/PKG-INFO": ""}
    index.sdist("old", files={**old, "old.egg-info/requires.txt": listed})
    index.wheel("lib")
    index.wheel("helper")
    assert list(resolved("old[more]")) == ["helper", "lib", "old"]


def test_credentials_are_used_and_stored_nowhere(index, resolved, tmp_path, monkeypatch):
    index.wheel("lib")
    with python_index(tmp_path / "private") as private:
        private.password = "s3cret"
        private.wheel("app", "1.0", ["lib"])
        line = f"--extra-index-url {private.url.replace('://', '://user:${TOKEN}@')}"
        monkeypatch.setenv("TOKEN", "wr0ng")
        with pytest.raises(PrerequisiteError, match="HTTP 401") as raised:
            resolved(line, "app")
        assert "wr0ng" not in str(vars(raised.value))
        monkeypatch.setenv("TOKEN", "s3cret")
        assert list(resolved(line, "app")) == ["lib", "app"]
    stored = [file for file in (tmp_path / "cache").rglob("*") if file.is_file()]
    assert stored and not any(b"s3cret" in file.read_bytes() for file in stored)


def test_earlier_answers_serve_while_an_index_is_down(index, resolved, tmp_path):
    with python_index(tmp_path / "flaky") as flaky:
        flaky.wheel("app")
        lines = (f"-i {flaky.url}", "app")
        before = resolved(*lines)
    assert resolved(*lines) == before
    with pytest.raises(PrerequisiteError, match="no connection"):
        resolved(*lines, "other")


def test_the_features_that_the_chosen_wheel_lacks_are_named(index, resolved, tmp_path):
    features = """
        [features]
        fast = { about = "An accelerator", default = true }
        images = { about = "Images", default = true, published = true }
        npu = { about = "Another accelerator", os = ["android"] }
        desktop = { about = "Not on a phone", os = ["linux"] }
        small = { about = "Leaves things out", adds = false }
    """
    c_recipe(tmp_path / "recipes", "ours", features)
    assert resolved("ours")["ours"].lacks == ("npu",)
    android_wheel(index, "ours")
    assert resolved("ours")["ours"].lacks == ("fast", "npu")
    assert resolved("ours", with_=["npu"])["ours"].lacks == ()


def test_a_recipe_that_packs_its_own_wheel_says_what_that_requires(index, resolved, tmp_path):
    layout = '[build]\ndriver = "none"\nwheel = { files = { ours = "src" }, requires = ["lib"] }'
    c_recipe(tmp_path / "recipes", "ours", layout)
    index.wheel("lib")
    assert list(resolved("ours")) == ["lib", "ours"]
