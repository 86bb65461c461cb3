import platform
import subprocess
import sys

import pytest
from support import elf_fixtures as elf
from support.published import published
from support.wheel_archives import contents, make_wheel

from wheelforge.audit import audit_wheel
from wheelforge.core.errors import PrerequisiteError, WorkError
from wheelforge.finish.outputs import Outputs
from wheelforge.finish.repair import RepairJob, repair_wheel
from wheelforge.formats.elf import read_elf

ANDROID = "cp313-cp313-android_24_arm64_v8a"
USES_HELPER = "void helper(void); void use(void) { helper(); }"


def repair(wheel, **job):
    return repair_wheel(wheel, Outputs(wheel.parent / "out", [wheel]), RepairJob(**job))


def cure(wheel, **job):
    assert not audit_wheel(wheel).ok
    output = repair(wheel, **job).output
    assert audit_wheel(output).findings == ()
    return output


def needing(tools, soname="libhelper.so", **options):
    helper = tools.stub(soname, "helper")
    return tools.extension(USES_HELPER, needs=[helper], **options), helper


@pytest.mark.parametrize("tools", [*elf.ANDROID, *elf.LINUX], ids=lambda tools: tools.platform)
def test_vendors_from_the_folder_for_its_own_cpu(tmp_path, tools):
    module, helper = needing(tools, runpath="/home/me/lib")
    other = elf.ARM if tools.page > 4096 else elf.ARM64
    wrong = elf.write_tree(tmp_path / "a", {"libhelper.so": other.stub("libhelper.so", "helper")})
    right = elf.write_tree(tmp_path / "b", {"libhelper.so": helper})
    wheel = make_wheel(tmp_path, {"demo/_native.abi3.so": module}, f"cp313-cp313-{tools.platform}")
    output = cure(wheel, library_dirs=[wrong, right])
    assert output.name == wheel.name
    repaired = read_elf(contents(output)["demo/_native.abi3.so"])
    assert (repaired.runpath or repaired.rpath) == ("$ORIGIN/../demo.libs",)


@pytest.mark.parametrize(
    ("soname", "stored", "options"),
    [
        ("libhelper.so", "libhelper.so", {}),
        (
            "libhelper.so",
            "libhelper.so",
            {"runpath": "$ORIGIN/lib", "link": ["--disable-new-dtags"]},
        ),
        ("/build/libhelper.so", "libhelper.so", {}),
        ("libhelper.so.1", "libhelper.so.1.2", {}),
    ],
    ids=["no-runpath", "rpath", "absolute-need", "link-was-dropped"],
)
def test_makes_a_bundled_library_reachable(tmp_path, soname, stored, options):
    module, helper = needing(elf.ARM64, soname, **options)
    files = {"demo/_native.abi3.so": module, f"demo/lib/{stored}": helper}
    repaired = contents(cure(make_wheel(tmp_path, files, ANDROID)))
    assert read_elf(repaired["demo/_native.abi3.so"]).runpath == ("$ORIGIN/lib",)
    assert [name for name in repaired if ".so" in name] == list(files)


@pytest.mark.parametrize(
    ("tools", "tag", "expected"),
    [
        (elf.ARM64, "py3-none-any", ANDROID),
        (elf.ARM64, "cp313-cp313-linux_aarch64", ANDROID),
        (elf.ARM64, "cp313-cp313-manylinux_2_17_x86_64", ANDROID),
        (elf.ARM64, "cp313-cp313-android_24_x86_64", ANDROID),
        (elf.ARM64, "cp312-abi3-android_24_arm64_v8a", ANDROID),
        (elf.LINUX_ARMV7L, ANDROID, "cp313-cp313-manylinux2014_armv7l.manylinux_2_17_armv7l"),
    ],
)
def test_corrects_the_tag(tmp_path, tools, tag, expected):
    wheel = make_wheel(tmp_path, {f"_native{tools.suffix}": tools.extension()}, tag)
    assert cure(wheel).name == f"demo-1.0-{expected}.whl"


def test_raises_the_level_to_what_the_symbols_need(tmp_path):
    source = "void getrandom(void); void use(void) { getrandom(); }"
    wheel = make_wheel(tmp_path, {"_native.abi3.so": elf.ARM64.extension(source)}, ANDROID)
    assert cure(wheel).name.endswith("android_28_arm64_v8a.whl")

    tools = elf.LINUX_AARCH64
    module = tools.extension(
        source, needs=[tools.stub("libc.so.6", "getrandom", version="GLIBC_2.25")]
    )
    wheel = make_wheel(tmp_path, {"_native.abi3.so": module}, "cp313-cp313-manylinux_2_17_aarch64")
    assert cure(wheel).name.endswith("-manylinux_2_26_aarch64.whl")


def test_vendoring_raises_the_level_to_that_of_runpath(tmp_path):
    module, helper = needing(elf.ARM64)
    wheel = make_wheel(tmp_path, {"_native.abi3.so": module}, ANDROID.replace("24", "21"))
    folder = elf.write_tree(tmp_path / "lib", {"libhelper.so": helper})
    assert cure(wheel, library_dirs=[folder]).name == f"demo-1.0-{ANDROID}.whl"


@pytest.mark.skipif(platform.machine() != "x86_64", reason="it runs a program for x86_64")
def test_a_program_in_bin_finds_its_vendored_library(tmp_path):
    lib = elf.write_tree(tmp_path / "lib", {"a.c": "int f() { return 42; }"})
    (lib / "main.c").write_text("int f(); int main() { return f(); }")
    subprocess.run("cc -shared -fPIC a.c -o liba.so && cc main.c -L. -la", shell=True, cwd=lib)
    files = {"demo-1.0.data/scripts/run": lib / "a.out"}
    output = repair(make_wheel(tmp_path, files, "py3-none-linux_x86_64"), library_dirs=[lib]).output
    site = elf.write_tree(tmp_path / "site", contents(output))
    (site / "demo.scripts/run").chmod(0o755)
    launcher = [sys.executable, site / "demo-1.0.data/scripts/run"]
    assert subprocess.run(launcher, env={"PYTHONPATH": str(site)}).returncode == 42


def test_links_libpython(tmp_path):
    wheel = make_wheel(tmp_path, {"_native.abi3.so": elf.ARM64.extension(python=None)}, ANDROID)
    assert "libpython3.13.so" in read_elf(contents(cure(wheel))["_native.abi3.so"]).needed


def test_a_sound_wheel_is_copied_byte_for_byte(tmp_path):
    wheel = make_wheel(tmp_path, {"_native.abi3.so": elf.ARM64.extension()}, ANDROID)
    repaired = repair(wheel)
    assert (repaired.changes, repaired.output.read_bytes()) == ((), wheel.read_bytes())


def test_a_missing_library_is_named_unless_excluded(tmp_path):
    module, _ = needing(elf.ARM64, "libc++_shared.so", runpath="/build")
    wheel = make_wheel(tmp_path, {"_native.abi3.so": module}, ANDROID)
    with pytest.raises(PrerequisiteError, match=r"libc\+\+_shared\.so"):
        repair(wheel)
    output = repair(wheel, exclude=["libc++*"]).output
    assert "libc++_shared.so" in read_elf(contents(output)["_native.abi3.so"]).needed


def test_a_name_is_never_taken_for_a_file_to_read(tmp_path, monkeypatch):
    monkeypatch.chdir(elf.write_tree(tmp_path, {"private": "libc.so"}))
    module = elf.ARM64.extension(needs=["/build/@private"])
    with pytest.raises(WorkError, match="too odd"):
        repair(make_wheel(tmp_path, {"_native.abi3.so": module}, ANDROID))


def test_what_needs_a_relink_exits_1_and_writes_nothing(bare_wheelforge, tmp_path):
    wheels = published("sentencex-android"), published("curl-cffi-android")
    result = bare_wheelforge("repair", *wheels, "--out", "out", "--json", status=1)
    failed, cured = result.json()["wheels"]
    assert [finding["code"] for finding in failed["findings"]] == ["page-alignment"]
    assert "Relink" in result.err
    assert [tmp_path / cured["output"]] == list((tmp_path / "out").iterdir())
    assert cured["output"].endswith(f"-{ANDROID}.whl")
    result = bare_wheelforge("repair", wheels[0], "--out", "out", "--ignore", "page-alignment")
    assert wheels[0].name in result.out


def test_libcxx_comes_from_the_ndk_and_loads(
    bare_wheelforge, tmp_path, ndk, android_root, qemu_aarch64
):
    sources = {
        "a.cc": '#include <string>\nextern "C" int f() { return std::stoi("42"); }',
        "main.c": "#include <dlfcn.h>\nint main(int n, char **v) {"
        ' return ((int (*)(void))dlsym(dlopen(v[1], RTLD_NOW), "f"))(); }',
    }
    elf.write_tree(tmp_path, sources)
    flags = ["--target=aarch64-linux-android24", "-Wl,-z,max-page-size=16384"]
    for compiler, *rest in (
        ["clang++", "-shared", "a.cc", "-oa.so"],
        ["clang", "main.c", "-omain"],
    ):
        subprocess.run([ndk.bin / compiler, *flags, "-fPIC", *rest], cwd=tmp_path, check=True)
    wheel = make_wheel(tmp_path, {"demo/liba.so": tmp_path / "a.so"}, ANDROID)
    result = bare_wheelforge("repair", wheel, "--out", "out", "--ndk", ndk.root, "--json")
    site = elf.write_tree(
        tmp_path / "site", contents(tmp_path / result.json()["wheels"][0]["output"])
    )
    command = [qemu_aarch64, "-L", android_root, tmp_path / "main", site / "demo/liba.so"]
    assert subprocess.run(command, env={}).returncode == 42
