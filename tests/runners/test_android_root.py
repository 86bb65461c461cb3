"""Android's own files cannot be had here, so published Android extensions play their parts."""

import hashlib
import io
import random
import zipfile

import pytest
from support.android_images import BLOCK, dynamic, erofs, ext4, gpt, sparse, zipped
from support.published import published

from wheelforge.buildenv import ndk
from wheelforge.core.errors import InputError, PrerequisiteError
from wheelforge.core.events import Reporter
from wheelforge.core.targets import ABIS, make_target
from wheelforge.runners.android_root import download, find_android_root, prepare_android_root
from wheelforge.runners.android_root.disk import system_partition
from wheelforge.system.http import Network

ARM64 = ABIS["arm64-v8a"]
BIONIC = ("libc.so", "libm.so", "libdl.so")
RUNTIME = "com.android.runtime"

FAKE_ADB = """#!/bin/sh
device={device}
echo "$*" >> $device.log
if [ "$1" = -s ]; then
    [ "$2" = fake:5555 ] || {{ echo "adb: device '$2' not found"; exit 1; }}
    shift 2
fi
if [ "$1" = shell ]; then cat $device/properties; exit; fi
if [ -e $device$2.unplug ]; then echo "adb: error: device offline"; exit 1; fi
if [ -f $device$2 ]; then exec cp $device$2 "$3"; fi
echo "adb: error: failed to stat remote object '$2': No such file or directory"; exit 1
"""


@pytest.fixture(scope="module")
def elf():
    with zipfile.ZipFile(published("lru-dict-android")) as wheel:
        return wheel.read(next(name for name in wheel.namelist() if name.endswith(".so")))


@pytest.fixture(autouse=True)
def no_installed_sdk(monkeypatch):
    monkeypatch.setattr(ndk, "SYSTEM_SDKS", ())


@pytest.fixture
def prepare(tmp_path):
    def prepare(source, abi=ARM64):
        if isinstance(source, bytes):
            (tmp_path / "system.img").write_bytes(source)
            source = tmp_path / "system.img"
        return prepare_android_root(str(source), abi, tmp_path / "roots", Reporter())

    return prepare


def place(elf, folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(elf + name.rpartition("/")[2].encode())


def classic_system(elf, root, api=28):
    # The extension needs libpython, which so plays a private dependency of the public libraries.
    libraries = (*BIONIC, "libz.so", "libpython3.13.so", "libunrelated.so")
    place(elf, root / "system", "bin/linker64", *(f"lib64/{name}" for name in libraries))
    (root / "system/build.prop").write_text(f"# build\nro.build.version.sdk={api}\n")
    return root


def modular_system(elf, root, pack=None, name=RUNTIME):
    """From API 29 bionic is in an APEX, and /system holds symlinks to where it gets mounted."""
    classic_system(elf, root, api=33)
    module = root.with_name("module") if pack else root / "system/apex" / name
    links = {"bin/linker64": "bin/linker64"} | {f"lib64/{n}": f"lib64/bionic/{n}" for n in BIONIC}
    for link, target in links.items():
        place(elf, module, target)
        (root / "system" / link).unlink()
        (root / "system" / link).symlink_to(f"/apex/{RUNTIME}/{target}")
    if pack:
        (root / "system/apex").mkdir()
        (root / "system/apex" / name).write_bytes(pack(module))
    return root


def apex(module, make=ext4):
    return zipped("apex_payload.img", make(module))


def assert_extracted(root, elf):
    libraries = {path.name: path.read_bytes() for path in (root.path / "system/lib64").iterdir()}
    expected = (*BIONIC, "libz.so", "libpython3.13.so")
    assert libraries == {name: elf + name.encode() for name in expected}
    assert (root.path / "system/bin/linker64").read_bytes() == elf + b"linker64"
    assert root.library_path == ("/system/lib64",)
    assert not list(root.path.parent.glob(".*.part"))


def test_a_folder_is_used_where_it_stands(tmp_path, elf, prepare):
    root = prepare(classic_system(elf, tmp_path / "root"))
    assert (root.path, root.identity) == (tmp_path / "root", "Android 9 libraries")
    assert not (tmp_path / "roots").exists()


def test_a_libc_that_lists_the_icu_folder_is_given_one(tmp_path, elf, prepare):
    folder = classic_system(elf, tmp_path / "root")
    (folder / "system/lib64/libc.so").write_bytes(elf + b"/system/usr/icu\0")
    assert (prepare(folder).path / "system/usr/icu").is_dir()
    assert not (folder / "system/usr").exists()


def test_without_build_prop_the_level_comes_from_libc(tmp_path, elf, prepare):
    (classic_system(elf, tmp_path / "root") / "system/build.prop").unlink()
    assert prepare(tmp_path / "root").api == 21


def test_a_folder_with_absolute_symlinks_is_flattened(tmp_path, elf, prepare):
    assert_extracted(prepare(modular_system(elf, tmp_path / "root", apex, f"{RUNTIME}.apex")), elf)


@pytest.mark.parametrize(
    "pack",
    [
        pytest.param(lambda root: ext4(root / "system"), id="system-only"),
        pytest.param(ext4, id="system-as-root"),
        pytest.param(lambda root: sparse(ext4(root)), id="sparse"),
        pytest.param(lambda root: gpt(vbmeta=bytes(BLOCK), system=ext4(root)), id="gpt"),
        pytest.param(lambda root: sparse(dynamic(system_a=ext4(root))), id="sparse-super"),
        pytest.param(
            lambda root: gpt(super=dynamic(vendor=bytes(BLOCK), system=ext4(root))), id="gpt-super"
        ),
        pytest.param(lambda root: gpt(super=dynamic(system=erofs(root))), id="erofs"),
    ],
)
def test_image_containers(tmp_path, elf, prepare, pack):
    assert_extracted(prepare(pack(classic_system(elf, tmp_path / "root"))), elf)


@pytest.mark.parametrize(
    ("name", "pack"),
    [
        (f"{RUNTIME}.release", None),
        (f"{RUNTIME}.apex", apex),
        (f"{RUNTIME}.apex", lambda module: apex(module, erofs)),
        ("com.google.android.runtime.capex", lambda module: zipped("original_apex", apex(module))),
    ],
)
def test_bionic_in_an_apex(tmp_path, elf, prepare, name, pack):
    root = prepare(ext4(modular_system(elf, tmp_path / "root", pack, name)))
    assert_extracted(root, elf)
    assert root.identity == "Android 13 libraries"


def test_any_range_of_a_nested_image_reads_back():
    rng = random.Random(1)
    blocks = (rng.choice([rng.randbytes(BLOCK), bytes(BLOCK), b"abcd" * 1024]) for _ in range(60))
    content = b"".join(blocks)
    view = system_partition(io.BytesIO(sparse(gpt(super=dynamic(system=content)))))
    for _ in range(300):
        start, size = rng.randrange(len(content) + 9), rng.randrange(5 * BLOCK)
        view.seek(start)
        assert view.read(size) == content[start : start + size]


def test_an_image_is_extracted_once_and_again_when_it_changes(tmp_path, elf, prepare):
    first = prepare(ext4(classic_system(elf, tmp_path / "old")))
    (first.path / "mark").touch()
    assert (prepare(tmp_path).path / "mark").exists()  # named by the folder that holds it
    assert prepare(ext4(classic_system(elf, tmp_path / "new", api=30))).api == 30


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda image: b"", "neither ext4 nor EROFS"),
        (lambda image: image[: 3 * BLOCK], "damaged"),
        (lambda image: sparse(image)[:-9000], "cut short"),
        (lambda image: gpt(system=image)[:-BLOCK], "cut short"),
        (lambda image: gpt(vendor=image), "no system partition, only: vendor"),
        (lambda image: dynamic(system=image).replace(b"0PLA", b"...."), "damaged metadata"),
    ],
)
def test_bad_images(tmp_path, elf, prepare, spoil, cause):
    with pytest.raises(InputError, match=cause):
        prepare(spoil(ext4(classic_system(elf, tmp_path / "root"))))
    assert [path.suffix for path in (tmp_path / "roots").iterdir()] == [".lock"]


def test_erofs_without_its_tool(prepare, monkeypatch):
    monkeypatch.setenv("PATH", "")
    with pytest.raises(PrerequisiteError, match="EROFS") as caught:
        prepare(bytes(1024) + b"\xe2\xe1\xf5\xe0" + bytes(BLOCK))
    assert "erofs-utils" in caught.value.remedy


def test_unsuitable_folders(tmp_path, elf, prepare):
    root = classic_system(elf, tmp_path / "root")
    with pytest.raises(InputError, match="is for aarch64, and x86_64 needs x86_64"):
        prepare(root, ABIS["x86_64"])
    with pytest.raises(InputError, match="no system/bin/linker, which armeabi-v7a needs"):
        prepare(root, ABIS["armeabi-v7a"])
    (root / "system/lib64/libm.so").unlink()
    with pytest.raises(InputError, match=r"no system/lib64/libm\.so"):
        prepare(root)
    with pytest.raises(InputError, match="No such file"):
        prepare(tmp_path / "absent")


@pytest.fixture
def fake_device(tmp_path, elf, monkeypatch):
    device = classic_system(elf, tmp_path / "device")
    (device / "properties").write_text(
        "[ro.build.fingerprint]: [fake/1]\r\n[ro.build.version.sdk]: [34]\r\n"
    )
    (tmp_path / "fake-adb").mkdir()
    (tmp_path / "fake-adb/adb").write_text(FAKE_ADB.format(device=device))
    (tmp_path / "fake-adb/adb").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path / "fake-adb"))
    return device


def test_a_device_is_pulled_from_once(tmp_path, elf, prepare, fake_device):
    root = prepare("adb:fake:5555")
    assert_extracted(root, elf)
    assert root.identity == "Android 14 libraries"
    (tmp_path / "device.log").unlink()
    assert prepare("adb") == root
    assert (tmp_path / "device.log").read_text() == "shell getprop\n"


def test_an_unknown_or_unplugged_device(tmp_path, prepare, fake_device):
    with pytest.raises(PrerequisiteError) as caught:
        prepare("adb:other")
    assert "'other' not found" in caught.value.detail
    (fake_device / "system/lib64/libz.so.unplug").touch()
    with pytest.raises(PrerequisiteError, match="cannot read from the device"):
        prepare("adb")
    assert find_android_root(ARM64, {}, tmp_path / "roots") is None


def test_no_adb(tmp_path, prepare, monkeypatch):
    for name in ("PATH", "HOME", *ndk.SDK_VARIABLES):
        monkeypatch.setenv(name, str(tmp_path))
    with pytest.raises(PrerequisiteError, match="adb is neither"):
        prepare("adb")


def test_finding_a_root(tmp_path, elf, prepare):
    def find(abi=ARM64, api=24, **environ):
        return find_android_root(abi, {"HOME": str(tmp_path), **environ}, tmp_path / "roots", api)

    assert find() is None
    earlier = prepare(modular_system(elf, tmp_path / "root"))
    assert find() == str(earlier.path)
    assert find(api=34) is find(ABIS["x86_64"]) is None

    images = tmp_path / "Android/Sdk/system-images"
    for level in ("23", "28", "34-ext8", "Baklava"):
        place(b"", images, f"android-{level}/default/arm64-v8a/system.img")
    assert "android-28" in find()
    assert "android-34-ext8" in find(api=29)
    assert "android-Baklava" in find(api=36)
    assert find(ABIS["x86_64"]) is None
    assert find(WHEELFORGE_ANDROID_ROOT="adb") == "adb"


@pytest.fixture
def offer(tmp_path, elf, files_server, monkeypatch):
    """Offers an image on loopback, packed as Google's are, in place of the pinned one."""
    disk = gpt(system=ext4(classic_system(elf, tmp_path / "system")))
    files_server.files["/image.zip"] = archive = zipped("arm64-v8a/system.img", disk)
    url, sha1 = f"{files_server.url}/image.zip", hashlib.sha1(archive).hexdigest()
    image = download.SystemImage(api=28, url=url, sha1=sha1, size="1 MB")
    monkeypatch.setattr(download, "pinned_image", lambda target: image)

    def offer(*, accepted=False, answer=False):
        target, reporter = make_target("arm64-v8a", "3.13", 24), Reporter(confirm=lambda _: answer)
        roots = tmp_path / "roots"
        return download.offer_system_image(target, roots, Network(), reporter, accepted=accepted)

    return offer


@pytest.mark.parametrize("consent", ["accepted", "answer"])
def test_an_image_is_downloaded_once_its_licence_is_accepted(
    offer, files_server, prepare, elf, tmp_path, consent
):
    assert offer() is None
    assert not files_server.requests
    source = offer(**{consent: True})
    assert_extracted(prepare(source), elf)
    assert offer(accepted=True) == find_android_root(ARM64, {}, tmp_path / "roots") == source
    assert len(files_server.requests) == 1


def test_an_image_with_another_hash_leaves_nothing(offer, files_server, tmp_path):
    files_server.files["/image.zip"] += b"\0"
    with pytest.raises(PrerequisiteError, match="not the pinned"):
        offer(accepted=True)
    assert [path.suffix for path in (tmp_path / "roots").iterdir()] == [".lock"]


@pytest.mark.parametrize("abi", [name for name, abi in ABIS.items() if abi.os == "android"])
def test_each_abi_has_an_image_unless_the_wheel_is_for_a_newer_android(abi):
    assert f"/{abi}-" in download.pinned_image(make_target(abi, "3.13", 24)).url
    assert download.pinned_image(make_target(abi, "3.13", 29)) is None


def test_the_shell_is_copied_where_there_is_one(tmp_path, elf, prepare):
    place(elf, classic_system(elf, tmp_path / "root") / "system", "bin/sh")
    assert (prepare(ext4(tmp_path / "root")).path / "system/bin/sh").read_bytes() == elf + b"sh"
