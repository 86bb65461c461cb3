"""Several wheels together, installed folders, and Termux."""

import zipfile

import pytest
from support.android_cases import ENTRY, LIBS, bundled, calls
from support.elf_fixtures import ARM64, LINUX_AARCH64, X86_64, make_wheel, write_tree

from wheelforge.audit import audit_wheel, audit_wheels
from wheelforge.core.errors import InputError

TERMUX = "/data/data/com.termux/files/usr/lib"


def user(folder, runpath="$ORIGIN/../shared", **options):
    module = ARM64.extension(
        calls("help"), needs=[ARM64.stub("libhelp.so", "help")], runpath=runpath
    )
    return make_wheel(folder, {ENTRY: module}, ARM64.platform, **options)


def supplier(folder, function="help", cc=ARM64, tag=None, **options):
    files = {"shared/libhelp.so": cc.stub("libhelp.so", function)}
    return make_wheel(folder, files, tag or f"py3-none-{cc.platform}", name="shared", **options)


def carrying(folder, name, soname, source=""):
    library = ARM64.library(source, soname=soname)
    module = ARM64.extension(needs=[library], runpath="$ORIGIN")
    files = {f"{name}/_native.abi3.so": module, f"{name}/{soname}": library}
    return make_wheel(folder, files, ARM64.platform, name=name)


def install(site, *wheels):
    for wheel in wheels:
        with zipfile.ZipFile(wheel) as archive:
            archive.extractall(site)
    return site


def codes(*paths, **options):
    return [report.codes for report in audit_wheels(paths, **options)]


def test_one_wheel_supplies_another(tmp_path):
    wheels = user(tmp_path, requires=["Shared>=1"]), supplier(tmp_path)
    assert codes(wheels[0]) == [{"missing-library"}]
    assert codes(*wheels) == [{"library-from-wheel"}, set()]
    assert codes(wheels[0], beside=wheels) == [{"library-from-wheel"}]


def test_a_supplier_must_be_required(tmp_path):
    assert codes(user(tmp_path), supplier(tmp_path))[0] == {"undeclared-supplier"}


def test_a_supplier_must_have_the_symbols(tmp_path):
    assert "undefined-symbol" in codes(user(tmp_path), supplier(tmp_path, "other"))[0]


def test_a_copy_in_an_unrelated_wheel_is_no_help(tmp_path):
    assert codes(user(tmp_path, None), supplier(tmp_path))[0] == {"unreachable-library"}
    required = user(tmp_path, None, requires=["shared"])
    assert codes(required, supplier(tmp_path))[0] == {"library-preloaded"}


def test_what_a_supplier_lacks_fails_its_user(tmp_path):
    library = ARM64.library("void help(void) {}", soname="libhelp.so", needs=["libomp.so"])
    broken = make_wheel(tmp_path, {"shared/libhelp.so": library}, ARM64.platform, name="shared")
    (error,) = audit_wheel(user(tmp_path), beside=[broken]).errors
    assert error.path == ENTRY and "libhelp.so, which needs libomp.so" in error.message


@pytest.mark.parametrize(
    "other", [{"cc": X86_64}, {"cc": LINUX_AARCH64}, {"tag": f"cp314-cp314-{ARM64.platform}"}]
)
def test_wheels_for_another_target_are_not_in_the_set(tmp_path, other):
    assert codes(user(tmp_path), supplier(tmp_path, **other)) == [{"missing-library"}, set()]


def test_one_soname_with_two_contents(tmp_path):
    first = carrying(tmp_path, "a", "libz9.so")
    assert codes(first, carrying(tmp_path, "b", "libz9.so")) == [set(), set()]
    assert codes(first, carrying(tmp_path, "b", "libz9.so", "int x;")) == [{"soname-clash"}] * 2


def test_two_cxx_runtimes(tmp_path):
    first = carrying(tmp_path, "a", "libc++_shared-0123abcd.so")
    same = carrying(tmp_path, "b", "libc++_shared-0123abcd.so")
    other = carrying(tmp_path, "c", "libc++_shared.so", "int x;")
    assert codes(first, same) == [set(), set()]
    assert codes(first, other) == [{"two-cxx-runtimes"}] * 2
    assert codes(install(tmp_path / "site", first, other)) == [{"two-cxx-runtimes"}]


def test_a_module_that_the_package_imports_first_may_load_a_library(tmp_path):
    files = {
        **bundled(None)(ARM64),
        "demo/_base.abi3.so": ARM64.extension(name="_base", needs=["libhelp.so"], runpath=LIBS),
    }
    for order, code in (
        ("_base, _native", "library-preloaded"),
        ("_native, _base", "unreachable-library"),
    ):
        files["demo/__init__.py"] = f"from . import {order}\n"
        assert codes(make_wheel(tmp_path, files, ARM64.platform)) == [{code}]


def test_files_under_data_are_found_where_they_are_installed(tmp_path):
    files = bundled("$ORIGIN/../../..", folder="demo-1.0.data/data/lib")(ARM64)
    files[f"demo-1.0.data/platlib/{ENTRY}"] = files.pop(ENTRY)
    assert codes(make_wheel(tmp_path, files, ARM64.platform)) == [set()]


def test_a_folder_of_wheels_stands_for_its_wheels(tmp_path):
    wheels = [user(tmp_path / "a"), supplier(tmp_path / "b")]
    assert [report.file for report in audit_wheels([tmp_path])] == wheels
    with pytest.raises(InputError, match="holds 2 wheels"):
        audit_wheel(tmp_path)


def test_an_installed_folder_is_judged_whole(tmp_path):
    site = install(tmp_path / "site", user(tmp_path), supplier(tmp_path))
    report = audit_wheel(site)
    assert (report.findings, report.platforms, report.lowest_api) == ((), (ARM64.platform,), 24)
    write_tree(site, {"stray/_native.so": X86_64.extension()})
    (site / "shared/libhelp.so").unlink()
    assert audit_wheel(site).codes == {"missing-library", "wrong-machine"}


def test_a_folder_without_metadata_is_judged_by_its_files(tmp_path):
    report = audit_wheel(
        write_tree(tmp_path, {ENTRY: ARM64.extension(calls("getrandom"), needs=["libdl.so"])})
    )
    assert (report.findings, report.platforms, report.lowest_api) == (
        (),
        ("android_arm64_v8a",),
        28,
    )


def test_links_are_followed_only_inside_the_folder(tmp_path):
    site = install(tmp_path / "site", user(tmp_path), supplier(tmp_path))
    link = site / "shared/libhelp.so"
    link.symlink_to(link.rename(site / "shared/libhelp.so.1"))
    (site / "loop").symlink_to(site)
    (site / "self.txt").symlink_to(site / "self.txt")
    assert audit_wheel(site).findings == ()
    (site / "shared/libhelp.so.1").rename(tmp_path / "outside.so")
    (site / "shared/libhelp.so.1").symlink_to(tmp_path / "outside.so")
    assert audit_wheel(site).codes == {"missing-library", "not-checked"}


@pytest.mark.parametrize(
    ("library", "runpath", "expected"),
    [
        ("libc++_shared.so", TERMUX, set()),
        ("libz.so.1", TERMUX, set()),
        ("libc++_shared.so", None, {"termux-package"}),
        ("libopenblas.so", TERMUX, {"termux-package"}),
        ("libopenblas.so", None, {"missing-library"}),
        ("libstdc++.so.6", TERMUX, {"missing-library"}),
    ],
)
def test_termux_supplies_what_is_in_its_prefix(tmp_path, library, runpath, expected):
    wheel = make_wheel(
        tmp_path, {ENTRY: ARM64.extension(needs=[library], runpath=runpath)}, ARM64.platform
    )
    assert codes(wheel, termux=True) == [expected]
    assert not audit_wheel(wheel).ok


def test_termux_wheels_may_be_tagged_linux(tmp_path):
    wheel = make_wheel(tmp_path, {ENTRY: ARM64.extension(needs=["libdl.so"])}, "linux_aarch64")
    assert audit_wheel(wheel, termux=True).ok
    assert "wrong-libc" in audit_wheel(wheel).codes
