import io
import os
import tarfile
import zipfile

import pytest

from wheelforge.core.errors import InputError
from wheelforge.formats.archive import unpack


def tar_bytes(files, links=None):
    stream = io.BytesIO()
    with tarfile.open(fileobj=stream, mode="w:gz") as tar:
        for name, target in (links or {}).items():
            member = tarfile.TarInfo(name)
            member.type, member.linkname = tarfile.SYMTYPE, target
            tar.addfile(member)
        for name in files:
            member = tarfile.TarInfo(name)
            member.size, member.mode = 1, 0o755
            tar.addfile(member, io.BytesIO(b"x"))
    return stream.getvalue()


def zip_bytes(files):
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w") as archive:
        for name in files:
            member = zipfile.ZipInfo(name)
            member.external_attr = 0o100755 << 16
            archive.writestr(member, "x")
    return stream.getvalue()


def deb_bytes(files):
    members = {"debian-binary": b"2.0", "data.tar.gz": tar_bytes(files)}
    return b"!<arch>\n" + b"".join(
        f"{name:48}{len(data):<10}`\n".encode() + data + b"\n" * (len(data) % 2)
        for name, data in members.items()
    )


def unpacked(tmp_path, data, **options):
    (tmp_path / "archive").write_bytes(data)
    tree = tmp_path / "inside" / "tree"
    unpack(tmp_path / "archive", tree, **options)
    return sorted(str(file.relative_to(tree)) for file in tree.rglob("*") if file.is_file())


@pytest.mark.parametrize("pack", [tar_bytes, zip_bytes, deb_bytes])
def test_a_single_top_folder_is_dropped_and_programs_stay_executable(tmp_path, pack):
    assert unpacked(tmp_path, pack(["top/configure", "top/src/a.c"])) == ["configure", "src/a.c"]
    assert os.access(tmp_path / "inside/tree/configure", os.X_OK)


def test_several_top_entries_stay(tmp_path):
    assert unpacked(tmp_path, tar_bytes(["a/x", "b"])) == ["a/x", "b"]


def test_only_and_strip_pick_one_folder_out(tmp_path):
    data = tar_bytes(["top/third/lib/a.c", "top/third/library/b.c", "top/c.c"])
    assert unpacked(tmp_path, data, only=["top/third/lib"], strip=3) == ["a.c"]


@pytest.mark.parametrize("pack", [tar_bytes, zip_bytes])
def test_a_member_cannot_leave_the_folder(tmp_path, pack):
    with pytest.raises(InputError, match="outside"):
        unpacked(tmp_path, pack(["top/a", "../../escaped"]))
    assert [file.name for file in tmp_path.rglob("*") if file.is_file()] == ["archive"]


def test_a_member_cannot_leave_through_a_link(tmp_path):
    data = tar_bytes(["top/out/escaped"], links={"top/out": str(tmp_path)})
    assert unpacked(tmp_path, data) == ["out/escaped"]
    assert not (tmp_path / "escaped").exists()


def test_a_member_cannot_leave_through_links_that_each_seemed_to_stay_inside(tmp_path):
    with pytest.raises(InputError, match="outside"):
        unpacked(tmp_path, tar_bytes(["up/escaped"], links={"up": "here/..", "here": "."}))
    assert not list(tmp_path.rglob("escaped"))


@pytest.mark.parametrize(
    "data",
    [b"", b"<html>", b"PK\3\4", tar_bytes(["a"] * 50)[:60]],
    ids=["empty", "a page", "a cut zip", "a cut tar"],
)
def test_what_is_no_archive_is_refused(tmp_path, data):
    with pytest.raises(InputError, match="Cannot unpack archive"):
        unpacked(tmp_path, data)
