import json
import zipfile
from email import message_from_bytes

import pytest
from installer.sources import WheelFile
from support import elf_fixtures as elf
from support.wheel_archives import contents, make_wheel

from wheelforge.audit import audit_wheel
from wheelforge.core.errors import InputError, WorkError
from wheelforge.core.targets import make_target
from wheelforge.finish.built import FinishJob, finish_wheel
from wheelforge.finish.sbom.component import Component
from wheelforge.formats.elf import read_elf

TOOLCHAINS = {
    "arm64-v8a": elf.ARM64,
    "x86_64": elf.X86_64,
    "armeabi-v7a": elf.ARM,
    "linux-aarch64": elf.LINUX_AARCH64,
    "linux-armv7l": elf.LINUX_ARMV7L,
}
CALLS = "int {0}(void); int use_{0}(void) {{ return {0}(); }}"


def finish(folder, files, abi="arm64-v8a", tag="cp313-cp313-linux_x86_64", api=24, **job):
    raw = make_wheel(folder / "raw", files, tag)
    return finish_wheel(raw, folder / "out", FinishJob(target=make_target(abi, api=api), **job))


def linked_module(tools, folder):
    """A module that needs libouter, which needs libinner; all built in /build."""
    options = {"runpath": "/build/lib", "cflags": ["-g"]}
    inner = tools.library("int inner(void) { return 7; }", soname="libinner.so", **options)
    outer = tools.library(CALLS.format("inner"), soname="libouter.so", needs=[inner], **options)
    elf.write_tree(folder, {"libinner.so": inner, "libouter.so": outer, "COPYING": "terms"})
    module = tools.extension(CALLS.format("use_inner"), needs=[outer], **options)
    return {f"demo/_native{tools.suffix}": module, "demo/tests/test_a.py": "pass"}


@pytest.mark.parametrize("abi", TOOLCHAINS)
def test_strips_vendors_and_tags(tmp_path, abi):
    tools = TOOLCHAINS[abi]
    files = linked_module(tools, tmp_path / "lib")
    finished = finish(tmp_path, files, abi, library_dirs=(tmp_path / "lib",))

    assert audit_wheel(finished.wheel).findings == ()
    assert (tools.platform if tools.android else tools.at("2_17")) in finished.wheel.name
    assert "999" not in finished.wheel.name
    binaries = {k: v for k, v in contents(finished.wheel).items() if k.endswith(".so")}
    assert set(binaries) == {next(iter(files)), *(found.member for found in finished.vendored)}
    assert len(binaries) == 3
    for name, data in binaries.items():
        assert not elf.parse(data).get_section_by_name(".debug_info")
        assert b"/build/lib" not in data
        assert min(load.align for load in read_elf(data).loads) >= tools.page
        assert elf.parse(contents(finished.symbols)[name]).get_section_by_name(".debug_info")
    assert contents(finished.tests) == {"demo/tests/test_a.py": b"pass"}


def test_the_same_input_gives_the_same_bytes_and_library_names(tmp_path):
    def run(folder, **extra):
        files = {**linked_module(elf.ARM64, folder / "lib"), **extra}
        files["demo/config.py"] = f"flags = '-L{folder}/lib -I{folder}/src'"
        forget = ((str(folder), "<work>"), (f"{folder}/lib", "<lib>"))
        return finish(folder, files, library_dirs=(folder / "lib",), forget=forget)

    first, second, other = run(tmp_path / "a"), run(tmp_path / "b"), run(tmp_path / "c", x="")
    assert first.wheel.read_bytes() == second.wheel.read_bytes()
    assert contents(first.wheel)["demo/config.py"] == b"flags = '-L<lib> -I<work>/src'"
    assert [it.member for it in first.vendored] == [it.member for it in other.vendored]


def test_sbom_and_licences_cover_what_was_linked(tmp_path):
    lib = tmp_path / "lib"
    licence = (lib / "COPYING",)
    parts = (
        Component(
            "static", "2", ("MIT OR Zlib",), "https://me:secret@example.org/a", "0" * 64, licence
        ),
        Component("outer", "3", ("MIT",), license_files=licence, sonames=("libouter.so",)),
        Component("unused", "4", ("MIT",), license_files=licence, sonames=("libunused.so",)),
    )
    finished = finish(
        tmp_path,
        linked_module(elf.ARM, lib),
        "armeabi-v7a",
        library_dirs=(lib,),
        source=Component("demo", "1.0", parts=parts),
    )
    files = contents(finished.wheel)
    text = files["demo-1.0.dist-info/sboms/wheelforge.cdx.json"]
    listed = {entry["name"]: entry for entry in json.loads(text)["components"]}
    assert set(listed) == {"static", "outer", "libinner.so"}
    assert listed["outer"]["properties"][0]["value"] in files
    assert b"secret" not in text
    licences = message_from_bytes(files["demo-1.0.dist-info/METADATA"]).get_all("License-File")
    assert licences == ["static/COPYING", "outer/COPYING"]
    assert {files[f"demo-1.0.dist-info/licenses/{name}"] for name in licences} == {b"terms"}


CLASSIFIER = "Classifier: License :: OSI Approved :: "


@pytest.mark.parametrize(
    ("headers", "expected"),
    [
        ("License-Expression: MIT OR Zlib\nLicense: other", ["MIT OR Zlib"]),
        ("License: Apache-2.0", ["Apache-2.0"]),
        (f"License: UNKNOWN\n{CLASSIFIER}MIT License", ["MIT"]),
        (f"License: MIT\n{CLASSIFIER}MIT License\n{CLASSIFIER}BSD License", ["MIT", "BSD License"]),
        ("License: Terms of Åsa\n        Do no harm.", ["Terms of Åsa"]),
        ("Classifier: Topic :: Utilities", ["ISC"]),
    ],
)
def test_the_packages_own_licence_is_found_however_it_is_stated(tmp_path, headers, expected):
    (terms := tmp_path / "COPYING").write_text("terms")
    metadata = f"Metadata-Version: 2.1\nName: demo\nVersion: 1.0\n{headers}\n"
    source = Component("demo", "1.0", ("ISC",), license_files=(terms,))
    files = {"demo.py": "", "demo-1.0.dist-info/METADATA": metadata}
    files = contents(finish(tmp_path, files, tag="py3-none-any", source=source).wheel)
    sbom = json.loads(files["demo-1.0.dist-info/sboms/wheelforge.cdx.json"])
    stated = [each.get("license", each) for each in sbom["metadata"]["component"]["licenses"]]
    assert [it.get("expression") or it.get("id") or it["name"] for it in stated] == expected
    assert files["demo-1.0.dist-info/licenses/COPYING"] == b"terms"


def test_a_local_version_reaches_every_place(tmp_path):
    files = {"demo.py": "", "demo-1.0.data/scripts/run": ""}
    finished = finish(tmp_path, files, tag="py3-none-any", local_version="no-blas")
    assert finished.wheel.name == "demo-1.0+no.blas-py3-none-any.whl"
    assert (finished.symbols, finished.tests) == (None, None)
    with zipfile.ZipFile(finished.wheel) as archive:
        WheelFile(archive).validate_record()
        assert "demo-1.0+no.blas.data/scripts/run" in archive.namelist()
        metadata = archive.read("demo-1.0+no.blas.dist-info/METADATA")
    assert metadata.endswith(b"Version: 1.0+no.blas\n\nVersion: text\n")


@pytest.mark.parametrize(
    ("abi", "given", "libpython", "expected"),
    [
        ("arm64-v8a", "cp310-abi3", "libpython3.13.so", "cp313-cp313"),
        ("arm64-v8a", "cp310-abi3", "libpython3.so", "cp310-abi3"),
        ("arm64-v8a", "cp311-cp311", "libpython3.13.so", "cp313-cp313"),
        ("linux-aarch64", "cp310-abi3", "libpython3.13.so.1.0", "cp310-abi3"),
    ],
)
def test_python_tags_agree_with_libpython(tmp_path, abi, given, libpython, expected):
    needs = [TOOLCHAINS[abi].library(elf.LIBPYTHON, soname=libpython)]
    files = {"_native.abi3.so": TOOLCHAINS[abi].extension(python=None, needs=needs)}
    finished = finish(tmp_path, files, abi, f"{given}-linux_x86_64")
    assert finished.wheel.name.startswith(f"demo-1.0-{expected}-")
    assert audit_wheel(finished.wheel).ok
    assert not finished.vendored


def test_a_module_that_needs_nothing_from_libc_gets_a_manylinux_tag(tmp_path):
    files = {"_native.so": elf.LINUX_AARCH64.library(elf.MODULE.format(name="_native"))}
    name = finish(tmp_path, files, "linux-aarch64").wheel.name
    assert name == "demo-1.0-cp313-cp313-manylinux2014_aarch64.manylinux_2_17_aarch64.whl"


def test_a_binary_for_the_build_machine_is_left_for_the_audit(tmp_path):
    finished = finish(tmp_path, {"_native.so": elf.LINUX_X86_64.extension()}, "linux-aarch64")
    assert "wrong-machine" in audit_wheel(finished.wheel).codes


def test_missing_excluded_and_unloadable_libraries(tmp_path):
    files = linked_module(elf.ARM, tmp_path / "lib")
    with pytest.raises(WorkError, match=r"libouter\.so"):
        finish(tmp_path, files, "armeabi-v7a")
    with pytest.raises(InputError, match="API level 24"):
        finish(tmp_path, files, "armeabi-v7a", api=21, library_dirs=(tmp_path / "lib",))
    assert not (tmp_path / "out").exists()
    assert not finish(tmp_path, files, "armeabi-v7a", exclude=("libout*",)).vendored
