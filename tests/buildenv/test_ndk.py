import shutil
import sys

import pytest
from support.fake_ndk import make_fake_ndk

from wheelforge.buildenv import ndk
from wheelforge.buildenv.ndk import find_ndk, missing_ndk_error
from wheelforge.core.errors import InputError, PrerequisiteError
from wheelforge.core.targets import ABIS

R27D = "27.3.13750724"


@pytest.fixture
def find(tmp_path, monkeypatch):
    monkeypatch.setattr(ndk, "SYSTEM_SDKS", (tmp_path / "usr",))

    def find(explicit=None, **variables):
        environ = {"HOME": str(tmp_path / "home"), **{k: str(v) for k, v in variables.items()}}
        return find_ndk(explicit, downloads=tmp_path / "downloads", environ=environ)

    return find


@pytest.mark.parametrize(
    "place",
    [
        "home/Android/Sdk/ndk/27",
        "home/Android/Sdk/ndk-bundle",
        "home/Library/Android/sdk/ndk/27",
        "usr/ndk/27",
        "one/ndk/27",
        "two/ndk/27",
        f"downloads/{R27D}",
    ],
)
def test_usual_places(tmp_path, find, place):
    sdks = {"ANDROID_HOME": tmp_path / "one", "ANDROID_SDK_ROOT": tmp_path / "two"}
    assert find(**sdks) is None
    root = make_fake_ndk(tmp_path / place)
    assert find(**sdks).root == root


def test_flag_beats_variables_which_beat_the_sdk(tmp_path, find):
    installed = make_fake_ndk(tmp_path / "usr/ndk/27")
    flag, home, root = (make_fake_ndk(tmp_path / name, "26.1.1") for name in "abc")
    assert find(flag, ANDROID_NDK_HOME=home).root == flag
    assert find(ANDROID_NDK_HOME=home, ANDROID_NDK_ROOT=root).root == home
    assert find(ANDROID_NDK_HOME="", ANDROID_NDK_ROOT=root).root == root
    assert find().root == installed


def test_prefers_r27d_then_the_newest_release(tmp_path, find):
    order = [R27D, "28.10.1", "28.2.13676358", "23.1.7779620", "29.0.1-beta1"]
    for revision in [*order, "21.4.7075529"]:
        make_fake_ndk(tmp_path / "usr/ndk" / revision, revision)
    for revision in order:
        assert find().revision == revision
        shutil.rmtree(tmp_path / "usr/ndk" / revision)
    assert find() is None


@pytest.mark.parametrize("system", ["linux", "darwin"])
@pytest.mark.parametrize(
    ("revision", "resources", "clang"),
    [
        ("23.1.7779620", "lib64/clang/12.0.8", 12),
        (R27D, "lib/clang/18", 18),
        ("28.2.13676358", "lib/clang/19", 19),
    ],
)
def test_layouts(tmp_path, find, monkeypatch, system, revision, resources, clang):
    monkeypatch.setattr(sys, "platform", system)
    found = find(make_fake_ndk(tmp_path / "ndk", revision, resources))
    prebuilt = tmp_path / f"ndk/toolchains/llvm/prebuilt/{system}-x86_64"
    assert found.identity == f"NDK {revision}, clang {clang}"
    assert (found.bin, found.sysroot) == (prebuilt / "bin", prebuilt / "sysroot")
    assert found.runtime_dirs(ABIS["armeabi-v7a"]) == [
        prebuilt / "sysroot/usr/lib/arm-linux-androideabi",
        prebuilt / resources / "lib/linux/arm",
    ]


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (shutil.rmtree, "does not exist"),
        (lambda root: (root / "source.properties").unlink(), "no source.properties"),
        (lambda root: (root / "source.properties").write_bytes(b"\xff"), "no Pkg.Revision"),
        (lambda root: (root / "source.properties").write_text("Pkg.Revision=21.4"), "r23"),
        (lambda root: next(root.rglob("clang-real")).unlink(), "no clang"),
        (lambda root: next(root.rglob("clang-real")).chmod(0o644), "not executable"),
        (lambda root: shutil.rmtree(next(root.rglob("sysroot"))), "lacks its sysroot"),
    ],
)
def test_a_named_folder_that_is_no_ndk_is_an_error(tmp_path, find, spoil, cause):
    make_fake_ndk(tmp_path / "usr/ndk/27")
    spoil(named := make_fake_ndk(tmp_path / "named"))
    with pytest.raises(InputError, match=f"--ndk names .*{cause}"):
        find(named)
    with pytest.raises(PrerequisiteError, match=f"ANDROID_NDK_HOME names .*{cause}"):
        find(ANDROID_NDK_HOME=named)


def test_an_ndk_for_another_system(tmp_path, find):
    with pytest.raises(InputError, match="windows-x86_64"):
        find(make_fake_ndk(tmp_path / "ndk", host="windows-x86_64"))


@pytest.mark.parametrize("near", ["sdk", "sdk/ndk", "sdk/ndk/27/toolchains/llvm"])
def test_a_near_miss_names_the_right_folder(tmp_path, find, near):
    root = make_fake_ndk(tmp_path / "sdk/ndk/27")
    with pytest.raises(InputError) as caught:
        find(tmp_path / near)
    assert caught.value.remedy == f"Did you mean {root}?"


def test_missing_ndk_says_where_it_looked_and_what_it_passed_over(tmp_path):
    old = make_fake_ndk(tmp_path / "sdk/ndk/21", "21.4.7075529")
    error = missing_ndk_error({"HOME": str(tmp_path), "ANDROID_HOME": str(tmp_path / "sdk")})
    assert f"{old}: is NDK 21.4.7075529" in error.detail
    assert f"{tmp_path}/Android/Sdk/ndk: none there" in error.detail
    assert "--ndk" in error.remedy
    assert "--accept-android-licenses" in error.remedy
