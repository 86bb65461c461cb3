"""Apps laid out as Gradle, Chaquopy, Flet and python-for-android do it, around real ELF files."""

import functools
import io
import shutil
import struct
import subprocess
import tarfile
import tempfile
import zipfile
from pathlib import Path

import pytest
from support.elf_fixtures import LIBPYTHON

FRAMEWORK = Path("/usr/share/android-framework-res/framework-res.apk")


def manifest(min_sdk=24, application="", package="org.example.app"):
    """As text. That is what an AAR holds; in an APK it is a fake for `compiled_manifest`."""
    uses = f'<uses-sdk android:minSdkVersion="{min_sdk}"/>' if min_sdk else ""
    return (
        f'<manifest xmlns:android="http://schemas.android.com/apk/res/android" package="{package}">'
        f"{uses}<application {application}/></manifest>"
    )


@functools.cache
def compiled_manifest(text, *options):
    if not (shutil.which("aapt2") and FRAMEWORK.exists()):
        pytest.skip("NO aapt2 (Debian's aapt and android-framework-res): no manifest was compiled")
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "m.xml").write_text(text)
        command = ["aapt2", "link", "-I", FRAMEWORK, "--manifest", "m.xml", "-o", "a.zip", *options]
        subprocess.run(command, cwd=folder, check=True, capture_output=True)
        with zipfile.ZipFile(Path(folder, "a.zip")) as archive:
            return archive.read("AndroidManifest.xml")


def zipped(files, *, stored_at=None):
    """With `stored_at`, each .so is stored that many bytes past a 16 KB boundary."""
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, data in files.items():
            entry = name
            if stored_at is not None and name.endswith(".so"):
                entry = zipfile.ZipInfo(name)
                padding = (stored_at - stream.tell() - 34 - len(name)) % 16384
                entry.extra = struct.pack("<HH", 0xD935, padding) + bytes(padding)
            archive.writestr(entry, data)
    return stream.getvalue()


def tarred(files, mode="w:gz"):
    stream = io.BytesIO()
    with tarfile.open(fileobj=stream, mode=mode, format=tarfile.USTAR_FORMAT) as archive:
        for name, text in files.items():
            data, member = text.encode() if isinstance(text, str) else text, tarfile.TarInfo(name)
            member.size = len(data)
            archive.addfile(member, io.BytesIO(data))
    return stream.getvalue()


def make_app(folder, files, name="app.apk", *, min_sdk=24, **options):
    (folder / name).write_bytes(
        zipped({"AndroidManifest.xml": manifest(min_sdk), **files}, **options)
    )
    return folder / name


def abi_of(cc):
    return cc.platform.removeprefix("android_24_").replace("_v", "-v")


def installed(name, files):
    """A package's files, with the RECORD that an installer leaves."""
    return {**files, f"{name}-1.0.dist-info/RECORD": "".join(f"{path},,\n" for path in files)}


def _python(cc):
    return {f"lib/{abi_of(cc)}/libpython3.13.so": cc.library(LIBPYTHON, soname="libpython3.13.so")}


def chaquopy(cc, site):
    native = {path: data for path, data in site.items() if path.endswith(".so")}
    common = {path: data for path, data in site.items() if path not in native}
    return {
        **_python(cc),
        f"assets/chaquopy/requirements-{abi_of(cc)}.imy": zipped(native),
        "assets/chaquopy/requirements-common.imy": zipped(common),
        "assets/chaquopy/app.imy": zipped({}),
    }


def flet_before_0_86(cc, site):
    return {
        **_python(cc),
        f"lib/{abi_of(cc)}/libpythonsitepackages.so": zipped(site),
        "assets/flutter_assets/app/app.zip": zipped({"main.py": ""}),
    }


def flet(cc, site):
    files, pure = _python(cc), {}
    for path, data in site.items():
        module, _, suffix = path.partition(".")
        if suffix.startswith(("cpython-", "abi3")):
            pure[f"{module}.soref"] = library = f"lib{module.replace('/', '-')}.so"
            files[f"lib/{abi_of(cc)}/{library}"] = data
        elif path.endswith(".so"):
            files[f"lib/{abi_of(cc)}/{Path(path).name}"] = data
        else:
            pure[path] = data
    return {**files, "assets/sitepackages.zip": zipped(pure)}


def python_for_android(cc, site):
    bundle = {f"_python_bundle/site-packages/{path}": data for path, data in site.items()}
    bundle["_python_bundle/stdlib.zip"] = zipped({"curses/__init__.py": "import _curses"})
    return {
        **_python(cc),
        f"lib/{abi_of(cc)}/libpybundle.so": tarred(bundle),
        "assets/private.tar": tarred({"main.py": ""}),
    }


PACKAGERS = (chaquopy, flet_before_0_86, flet, python_for_android)
