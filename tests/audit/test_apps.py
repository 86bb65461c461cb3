"""APKs, app bundles, AARs, bare libraries and bundles."""

import json
import logging
import shutil
import subprocess

import pytest
from support.android_cases import SMALL_PAGES, calls
from support.apps import (
    PACKAGERS,
    chaquopy,
    compiled_manifest,
    flet,
    installed,
    make_app,
    manifest,
    zipped,
)
from support.command import NO_NETWORK, Wheelforge
from support.elf_fixtures import ARM, ARM64, LIBPYTHON, LINUX_AARCH64, X86_64, write_tree
from support.published import maven_file

from wheelforge.audit import audit_files, audit_wheel

LIB = "lib/arm64-v8a/libnative.so"
each_packager = pytest.mark.parametrize("pack", PACKAGERS, ids=lambda pack: pack.__name__)


def imaging(cc=ARM64, source="", more=(), **options):
    """A package whose name is not that of its folder."""
    files = {f"pix/_native{cc.suffix}": cc.extension(source, **options), "pix/__init__.py": ""}
    return installed("Fast_Imaging", {**files, **dict(more)})


def found(path, **options):
    findings = audit_wheel(path, **options).findings
    return {(finding.severity, finding.code, finding.package) for finding in findings}


def library(cc=ARM64, source="", soname="libnative.so", needs=(), **options):
    return cc.library(source, soname=soname, needs=[*needs, "libc.so"], **options)


def test_fbjni_as_published():
    def fbjni(version, sha256):
        return maven_file(f"com/facebook/fbjni/fbjni/{version}/fbjni-{version}.aar", sha256)

    old, new = audit_files(
        [
            fbjni("0.5.1", "e10fe7fc9ced989c41b05ce0468a4ebbc5d1d38616edfe8a016aa07fb8ba4ede"),
            fbjni("0.7.0", "7e319ae110ac5e5ef18904170aea5c3e753e915d196699d7fd39d36c8e1dfe36"),
        ]
    )
    assert {(error.code, error.path, error.package) for error in old.errors} == {
        ("page-alignment", f"jni/{abi}/{name}", "com.facebook.fbjni")
        for abi in ("arm64-v8a", "x86_64")
        for name in ("libfbjni.so", "libc++_shared.so")
    }
    assert (old.min_sdk, new.min_sdk, new.findings, len(new.platforms)) == (15, 21, (), 4)


@each_packager
def test_a_sound_app_passes(pack, tmp_path):
    files = {}
    for cc in (ARM64, X86_64):
        helper = cc.stub("libhelp.so", "help")
        options = {"needs": [helper], "runpath": "$ORIGIN/../pix.libs"}
        files |= pack(cc, imaging(cc, calls("help"), {"pix.libs/libhelp.so": helper}, **options))
    report = audit_wheel(make_app(tmp_path, files))
    assert report.findings == ()
    assert (report.platforms, report.binaries) == ((ARM64.platform, X86_64.platform), 6)


@each_packager
@pytest.mark.parametrize(
    ("code", "options"),
    [
        ("page-alignment", {"link": SMALL_PAGES}),
        ("missing-library", {"needs": ["libc++_shared.so"]}),
        ("symbol-too-new", {"source": calls("getrandom")}),
        ("libpython-mismatch", {"python": "libpython3.12.so"}),
    ],
)
def test_a_nested_fault_names_its_package(pack, code, options, tmp_path):
    app = make_app(tmp_path, pack(ARM64, imaging(**options)))
    assert found(app) == {("error", code, "fast-imaging")}
    assert found(app, ignore_for={"Fast.Imaging": [code]}) == set()
    assert found(app, ignore_for={"neighbour": [code]})


@each_packager
def test_an_abi_that_lacks_a_module(pack, tmp_path):
    files = pack(X86_64, {"other.py": ""}) | pack(ARM64, imaging())
    errors = audit_wheel(make_app(tmp_path, files)).errors
    (gap,) = (error for error in errors if error.code == "abi-incomplete")
    assert gap.package == "fast-imaging" and gap.message.startswith("x86_64 lacks")


@each_packager
def test_python_code_in_an_app_is_read(pack, tmp_path):
    code = {"pix/__init__.py": "import ctypes, curses\nctypes.CDLL('libzbar.so')"}
    files = pack(ARM64, imaging(more=code))
    assert {code for _, code, _ in found(make_app(tmp_path, files))} == {
        "missing-module",
        "missing-loaded-library",
    }
    files["lib/arm64-v8a/libzbar.so"] = library(soname="libzbar.so")
    assert found(make_app(tmp_path, files)) == {("error", "missing-module", "fast-imaging")}


def test_the_apps_own_python_is_what_counts(tmp_path):
    site = imaging(source=calls("PyLong_AsInt"), more={"pix/__init__.py": "import ssl"})
    real = LIBPYTHON + "void Py_Initialize(void) {} void PyInit__socket(void) {}"
    files = chaquopy(ARM64, site)
    files["lib/arm64-v8a/libpython3.13.so"] = library(source=real, soname="libpython3.13.so")
    assert audit_wheel(make_app(tmp_path, files)).codes == {"undefined-symbol", "missing-module"}


def test_two_copies_of_one_library(tmp_path):
    ours, theirs = (library(source=text, soname="libssl.so") for text in ("int a;", "int b;"))
    files = chaquopy(ARM64, imaging(more={"chaquopy/lib/libssl.so": theirs}, needs=[theirs]))
    assert found(make_app(tmp_path, files | {"lib/arm64-v8a/libssl.so": theirs})) == set()
    assert found(make_app(tmp_path, files | {"lib/arm64-v8a/libssl.so": ours})) == {
        ("warning", "soname-clash", "fast-imaging")
    }


def test_two_copies_that_only_python_code_loads(tmp_path):
    copies = {
        f"{name}/libz9.so": library(source=f"int {name};", soname="libz9.so") for name in "ab"
    }
    assert found(make_app(tmp_path, chaquopy(ARM64, copies))) == {("warning", "soname-clash", "a")}


def test_a_stray_abi_lacks_the_rest(tmp_path):
    stray = {"lib/armeabi-v7a/libads.so": library(ARM, soname="libads.so")}
    files = {LIB: library(), "lib/arm64-v8a/libads.so": library(soname="libads.so"), **stray}
    (error,) = audit_wheel(make_app(tmp_path, files)).findings
    assert error.message == "armeabi-v7a lacks libnative.so, which arm64-v8a has."


def test_a_module_that_flet_took_for_a_library(tmp_path):
    site = imaging(more={"pix/_bare.so": ARM64.extension(name="_bare")})
    assert ("error", "bare-extension", "fast-imaging") in found(
        make_app(tmp_path, flet(ARM64, site))
    )


def test_a_jni_library_is_known_by_its_java_package(tmp_path):
    source = "void Java_org_vendor_vision_Scanner_scan(void) {}"
    app = make_app(tmp_path, {LIB: library(source=source, link=SMALL_PAGES)})
    assert found(app) == {("error", "page-alignment", "org.vendor.vision")}


def test_a_name_that_android_does_not_unpack(tmp_path):
    versioned = library(soname="libz9.so.1")
    files = {LIB: library(needs=[versioned]), "lib/arm64-v8a/libz9.so.1": versioned}
    assert found(make_app(tmp_path, files)) == {("error", "library-name", "org.example.app")}


def test_other_files_of_an_app(tmp_path):
    desktop = {"com/example/linux-aarch64/libjni.so": LINUX_AARCH64.library(needs=["libc.so.6"])}
    assert audit_wheel(make_app(tmp_path, {LIB: library(), **desktop})).ok
    plugin = {"assets/plugins.bin": zipped({"libplugin.so": library(link=SMALL_PAGES)})}
    (error,) = audit_wheel(make_app(tmp_path, plugin)).errors
    assert (error.code, error.path) == ("page-alignment", "assets/plugins.bin!/libplugin.so")
    assert found(make_app(tmp_path, {LIB: library(X86_64)})) == {
        ("error", "wrong-machine", "org.example.app")
    }


@pytest.mark.parametrize(
    ("cc", "abi", "offset", "ok"),
    [
        (ARM64, "arm64-v8a", 0, True),
        (ARM64, "arm64-v8a", 4096, False),
        (ARM, "armeabi-v7a", 4096, True),
        (ARM, "armeabi-v7a", 4, False),
    ],
)
def test_stored_libraries_start_on_a_page(cc, abi, offset, ok, tmp_path):
    app = make_app(tmp_path, {f"lib/{abi}/libnative.so": library(cc)}, stored_at=offset)
    assert audit_wheel(app).codes == (set() if ok else {"page-alignment"})
    archive = make_app(
        tmp_path, {f"jni/{abi}/libnative.so": library(cc)}, "a.aar", stored_at=offset
    )
    assert audit_wheel(archive).ok  # Gradle packs an AAR's libraries anew


def test_zipalign_cures_what_the_audit_finds(tmp_path):
    if not shutil.which("zipalign"):
        pytest.skip("NO zipalign: no APK was aligned by it")
    app = make_app(tmp_path, {"lib/armeabi-v7a/libnative.so": library(ARM)}, stored_at=2)
    subprocess.run(["zipalign", "-p", "4", app, tmp_path / "aligned.apk"], check=True)
    assert [report.ok for report in audit_files([tmp_path])] == [True, False]


@pytest.mark.parametrize("form", ["apk", "aab", "aar"])
def test_min_sdk_comes_from_the_manifest(form, tmp_path):
    def pack(level):
        code, text = library(source=calls("getrandom")), manifest(level)
        files = {"AndroidManifest.xml": text, LIB.replace("lib/", "jni/"): code}
        if form == "apk":
            files = {"AndroidManifest.xml": compiled_manifest(text), LIB: code}
        elif form == "aab":
            compiled = compiled_manifest(text, "--proto-format")
            files = {"base/manifest/AndroidManifest.xml": compiled, f"base/{LIB}": code}
        (tmp_path / f"app.{form}").write_bytes(zipped(files))
        return tmp_path / f"app.{form}"

    handlers = list(logging.root.handlers)
    assert found(pack(27)) == {("error", "symbol-too-new", "org.example.app")}
    assert "minSdk" in audit_wheel(pack(27)).errors[0].remedy
    assert found(pack(27), api=28) == set()
    report = audit_wheel(pack(28))
    assert (report.findings, report.min_sdk, report.lowest_api) == ((), 28, 28)
    assert logging.root.handlers == handlers


def test_a_library_that_is_not_extracted_must_be_stored(tmp_path):
    compiled = compiled_manifest(manifest(application='android:extractNativeLibs="false"'))
    files = {"AndroidManifest.xml": compiled, LIB: library()}
    assert audit_wheel(make_app(tmp_path, files)).codes == {"compressed-library"}
    assert audit_wheel(make_app(tmp_path, files, stored_at=0)).ok


@pytest.mark.parametrize(("alignment", "ok"), [(1, False), (2, True), (0, True)])
def test_an_app_bundle_says_how_its_apks_will_be_aligned(alignment, ok, tmp_path):
    files = {
        "base/manifest/AndroidManifest.xml": compiled_manifest(manifest(28), "--proto-format"),
        "BundleConfig.pb": bytes([0x12, 6, 0x12, 4, 0x08, 1, 0x10, alignment]),
        "BUNDLE-METADATA/debugsymbols/arm64-v8a/libnative.so.sym": library(link=SMALL_PAGES),
        f"base/{LIB}": library(needs=["libextra.so"]),
        "feature/lib/arm64-v8a/libextra.so": library(soname="libextra.so"),
    }
    (tmp_path / "app.aab").write_bytes(zipped(files))
    assert audit_wheel(tmp_path / "app.aab").codes == (set() if ok else {"page-alignment"})


def test_another_archive_may_bring_a_library(tmp_path):
    needy = make_app(tmp_path, {"jni/arm64-v8a/libnative.so": library(needs=["libx.so"])}, "a.aar")
    other = make_app(tmp_path, {"jni/arm64-v8a/libx.so": library(soname="libx.so")}, "b.aar")
    assert audit_files([needy, other])[0].codes == {"missing-library"}
    assert found(needy, beside=[other]) == set()


def test_a_bare_library(tmp_path):
    helper = ARM64.stub("libhelp.so", "help")
    files = {"libnative.so": library(source=calls("help", "getrandom"), needs=[helper])}
    path = write_tree(tmp_path, files) / "libnative.so"
    assert {(f.severity, f.code) for f in audit_wheel(path).findings} == {
        ("warning", "missing-library")
    }
    write_tree(tmp_path, {"libhelp.so": helper, "libold.so": library(link=SMALL_PAGES)})
    assert (audit_wheel(path).findings, audit_wheel(path).lowest_api) == ((), 28)
    assert audit_wheel(path, api=24).codes == {"symbol-too-new"}
    assert audit_wheel(tmp_path / "libold.so").codes == {"page-alignment"}
    path.write_text("version https://git-lfs.example/spec/v1")
    assert "Git LFS" in audit_wheel(path).errors[0].message


def test_a_bundle_as_folder_and_zip(tmp_path):
    site = installed("screen", {"screen/__init__.py": "import curses"})
    folder = write_tree(
        tmp_path / "cp313-arm64-v8a",
        {
            **{f"site-packages/{path}": data for path, data in site.items()},
            "site-packages.zip": zipped(site),
            "bundle.json": json.dumps({"abi": "arm64-v8a", "python": "3.13", "api": 24}),
        },
    )
    for path in (tmp_path, folder, folder / "site-packages.zip"):
        assert found(path) == {("error", "missing-module", "screen")}


def test_a_bundle_with_its_runtime_is_one_app(tmp_path):
    files = {f"site-packages/{p}": data for p, data in imaging(needs=["libextra.so"]).items()}
    files["jniLibs/arm64-v8a/libpython3.13.so"] = library(
        source=LIBPYTHON, soname="libpython3.13.so"
    )
    files["python/lib/python3.13/curses/__init__.py"] = "import _curses"
    assert found(write_tree(tmp_path, files), api=24) == {
        ("error", "missing-library", "fast-imaging")
    }
    write_tree(tmp_path, {"jniLibs/arm64-v8a/libextra.so": library(soname="libextra.so")})
    assert found(tmp_path, api=24) == set()


def test_the_command_names_the_package(tmp_path):
    app = make_app(tmp_path, chaquopy(ARM64, imaging(link=SMALL_PAGES)))
    command = Wheelforge(tmp_path, tmp_path / "cache", **NO_NETWORK)
    out = command("audit", app, "--ignore", "other:page-alignment", status=1).out
    assert f"requirements-arm64-v8a.imy!/pix/_native{ARM64.suffix} (from fast-imaging):" in out
    result = command("audit", app, "--ignore", "fast-imaging:page-alignment", "--json")
    (report,) = result.json()["wheels"]
    assert (report["kind"], report["min_sdk"], report["ignored"]) == ("app", 24, 1)
