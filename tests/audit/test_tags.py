"""The file name against WHEEL, METADATA, RECORD and the contents."""

import base64
import hashlib
import zipfile

import pytest
from support.android_cases import ENTRY, calls, program
from support.elf_fixtures import ARM64, LINUX_AARCH64, LINUX_X86_64, X86_64, edit_header, make_wheel
from support.linux_cases import versioned

from wheelforge.audit import audit_wheel

INFO = "demo-1.0.dist-info"
PURE = {"demo/__init__.py": "value = 1\n"}


def verdict(wheel):
    return {finding.code: finding.severity for finding in audit_wheel(wheel).findings}


def rewritten(wheel, changes):
    """The wheel with members replaced, added or (for None) removed, and RECORD as it was."""
    with zipfile.ZipFile(wheel) as archive:
        members = {name: archive.read(name) for name in archive.namelist()} | changes
    with zipfile.ZipFile(wheel, "w") as archive:
        for name, data in members.items():
            if data is not None:
                archive.writestr(name, data)
    return wheel


@pytest.mark.parametrize(
    ("tag", "expected"),
    [
        ("py3-none-any", {}),
        ("py2.py3-none-any", {}),
        ("android_24_x86", {}),
        ("musllinux_1_2_aarch64", {}),
        ("manylinux_2_28_s390x", {}),
        ("macosx_14_0_arm64", {"not-checked": "note"}),
        ("win_amd64", {"not-checked": "note"}),
        ("linux_aarch64", {"plain-linux-tag": "note"}),
        ("android_24_aarch64", {"bad-tag": "error"}),
        ("android_arm64_v8a", {"bad-tag": "error"}),
        ("android_14_arm64_v8a", {"bad-tag": "warning"}),
        ("android_99_arm64_v8a", {"bad-tag": "warning"}),
    ],
)
def test_platform_tags(tmp_path, tag, expected):
    assert verdict(make_wheel(tmp_path, PURE, tag)) == expected


@pytest.mark.parametrize(
    ("changes", "code"),
    [
        ({"demo/__init__.py": "value = 2\n"}, "record"),
        ({"demo/extra.py": ""}, "record"),
        ({"demo/__init__.py": None}, "record"),
        ({f"{INFO}/RECORD": None}, "record"),
        ({f"{INFO}/WHEEL": None}, "bad-metadata"),
        ({f"{INFO}/METADATA": None}, "bad-metadata"),
        ({f"{INFO}/METADATA": "Name: demo\nVersion: 2.0\n"}, "bad-metadata"),
        ({f"{INFO}/WHEEL": "Wheel-Version: 9.0\nTag: py3-none-any\n"}, "bad-metadata"),
        ({"other-1.0.dist-info/WHEEL": ""}, "bad-metadata"),
    ],
)
def test_a_wheel_edited_after_it_was_built(tmp_path, changes, code):
    assert verdict(rewritten(make_wheel(tmp_path, PURE, "py3-none-any"), changes))[code] == "error"


def test_record_may_use_a_longer_hash_and_be_signed(tmp_path):
    wheel, rows = make_wheel(tmp_path, PURE, "py3-none-any"), ""
    with zipfile.ZipFile(wheel) as archive:
        for name in archive.namelist():
            digest = base64.urlsafe_b64encode(hashlib.sha512(archive.read(name)).digest())
            rows += f"{name},sha512={digest.decode().rstrip('=')},\n"
    assert verdict(rewritten(wheel, {f"{INFO}/RECORD": rows, f"{INFO}/RECORD.jws": "{}"})) == {}


@pytest.mark.parametrize(
    ("inner", "expected"),
    [
        ("manylinux2014_aarch64", {}),
        ("linux_aarch64", {"tag-mismatch": "warning"}),
        ("manylinux_2_17_x86_64", {"tag-mismatch": "error"}),
    ],
)
def test_the_name_against_wheel(tmp_path, inner, expected):
    files = {ENTRY: LINUX_AARCH64.extension()}
    wheel = make_wheel(tmp_path, files, "manylinux_2_17_aarch64", inner_tag=f"cp313-cp313-{inner}")
    assert verdict(wheel) == expected


def test_native_code_needs_a_platform_tag(tmp_path):
    module = {ENTRY: LINUX_X86_64.extension()}
    assert verdict(make_wheel(tmp_path, module, "py3-none-any")) == {
        "native-in-pure-wheel": "error"
    }
    assert verdict(make_wheel(tmp_path, module, "win_amd64"))["wrong-machine"] == "error"
    for chosen in (program()(LINUX_X86_64), {**module, "demo/native.dll": b"MZ"}):
        wheel = make_wheel(tmp_path, chosen, "py3-none-any")
        assert verdict(wheel) == {"native-in-pure-wheel": "warning"}


@pytest.mark.parametrize(
    ("python", "libpython", "suffix", "expected"),
    [
        ("cp313-abi3", "libpython3.so", ".abi3.so", set()),
        ("cp313-abi3", "libpython3.13.so", ".abi3.so", {"libpython-mismatch"}),
        ("py3-none", "libpython3.13.so", ".so", {"bare-extension", "libpython-mismatch"}),
        ("cp313-abi3", "libpython3.so", ARM64.suffix, {"extension-suffix"}),
        ("cp314-cp314", "libpython3.14.so", ARM64.suffix, {"extension-suffix"}),
        ("cp313-cp313t", "libpython3.13.so", ".abi3.so", {"libpython-mismatch"}),
        ("cp313-cp313", "libpython3.13.so.1.0", ".abi3.so", {"libpython-mismatch"}),
        ("cp312-cp312", "libpython3.12.so", ".cpython-312.so", set()),
        ("cp313-cp313", "libpython3.13.so", ".so", {"bare-extension"}),
    ],
)
def test_libpython_and_the_suffix_against_the_tag(tmp_path, python, libpython, suffix, expected):
    files = {f"demo/_native{suffix}": ARM64.extension(python=libpython)}
    assert set(verdict(make_wheel(tmp_path, files, f"{python}-{ARM64.platform}"))) == expected


def test_the_lowest_of_several_tags_is_the_promise(tmp_path):
    files = {ENTRY: versioned("libc.so.6", "statx", "GLIBC_2.28")(LINUX_AARCH64)}
    wheel = make_wheel(tmp_path, files, "manylinux2014_aarch64.manylinux_2_28_aarch64")
    assert verdict(wheel) == {"version-too-new": "error"}


def test_the_lowest_level_may_be_below_the_tag(tmp_path):
    wheel = make_wheel(tmp_path, {ENTRY: ARM64.extension(calls("getifaddrs"))}, ARM64.at(30))
    assert audit_wheel(wheel).lowest_api == 24


def test_a_glibc_module_is_not_for_musl(tmp_path):
    wheel = make_wheel(tmp_path, {ENTRY: LINUX_AARCH64.extension()}, "musllinux_1_2_aarch64")
    assert verdict(wheel) == {"wrong-libc": "error"}


def test_what_is_never_loaded_is_no_error(tmp_path):
    files = {
        "demo/arm64/libx.so": ARM64.library(),
        "demo/x86_64/libx.so": X86_64.library(),
        "demo/libdev.so": "INPUT(libx.so)",
        "demo/tests/sample.so": X86_64.library(),
        "demo/kernel.so": edit_header(X86_64.library(), e_machine="EM_CUDA"),
        "demo/start.o": edit_header(X86_64.library(), e_type="ET_REL"),
    }
    wheel = make_wheel(tmp_path, files, ARM64.platform)
    assert verdict(wheel) == {"wrong-machine": "warning", "not-elf": "warning"}
