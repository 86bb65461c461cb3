import os
import struct
import tracemalloc
import zipfile

import pytest
from installer.sources import WheelFile as InstallerWheel
from support.wheel_archives import HOSTILE, PURE, contents, make_wheel

from wheelforge.formats.wheel import BadWheelError, WheelFile, WheelName
from wheelforge.formats.wheel_writer import write_wheel
from wheelforge.formats.zip import MAX_READ


def test_reads_name_tags_and_metadata(tmp_path):
    path = make_wheel(tmp_path, {"a.py": "x"}, "py2.py3-none-any", name="My_Demo")
    with WheelFile(path) as wheel:
        assert (wheel.name, wheel.version) == ("my-demo", "1.0")
        assert sorted(map(str, wheel.tags)) == ["py2-none-any", "py3-none-any"]
        assert wheel.metadata["Name"] == "My_Demo"
        assert wheel.metadata.get_payload() == "Version: text\n"
        assert {row.path: row.hash for row in wheel.record}["a.py"] == wheel.hash("a.py")


def test_a_name_with_a_build_number_round_trips():
    text = "a_b-1.0+x-2b-cp313-abi3-manylinux2014_aarch64.manylinux_2_17_aarch64.whl"
    assert str(WheelName.parse(text)) == text


def test_opens_without_metadata_or_a_valid_name(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.whl", "w") as archive:
        archive.writestr("a.py", "")
    with WheelFile(tmp_path / "a.whl") as wheel:
        assert (wheel.dist_info, wheel.wheel, wheel.record) == (None, None, None)
        with pytest.raises(BadWheelError, match="not the name of a wheel"):
            _ = wheel.tags


@pytest.mark.parametrize("case", HOSTILE)
def test_refuses_hostile_archives(tmp_path, case):
    spoil, kind = HOSTILE[case]
    spoil(path := make_wheel(tmp_path, {"demo/__init__.py": ""}))
    with pytest.raises(BadWheelError) as caught, WheelFile(path) as wheel:
        wheel.extract_all(tmp_path / "a" / "b")
    assert caught.value.kind == kind
    assert not list(tmp_path.rglob("escaped"))


def test_a_huge_directory_is_refused_unread(tmp_path):
    size = MAX_READ * 10
    with (tmp_path / PURE).open("wb") as stream:
        stream.seek(size)
        stream.write(struct.pack("<4s4H2IH", b"PK\x05\x06", 0, 0, 1, 1, size, 0, 0))
    with pytest.raises(BadWheelError, match="list of members"):
        WheelFile(tmp_path / PURE)


def test_huge_metadata_is_not_parsed(tmp_path):
    path = make_wheel(tmp_path, {"demo-1.0.dist-info/METADATA": "a: b\n" * 300_000})
    with WheelFile(path) as wheel, pytest.raises(BadWheelError, match="fields in METADATA"):
        _ = wheel.metadata


def test_members_are_streamed(tmp_path):
    path = make_wheel(tmp_path, {"big": bytes(40_000_000)})
    tracemalloc.start()
    try:
        with WheelFile(path) as wheel:
            wheel.extract_all(tmp_path / "out")
        assert tracemalloc.get_traced_memory()[1] < 8_000_000
    finally:
        tracemalloc.stop()


def write_tree(root, names, mode, time):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(name)
        (root / name).chmod(mode | (0o100 if name == "z/run" else 0))
        os.utime(root / name, (time, time))
    write_wheel(root, root.parent / f"{root.name}-out" / PURE)
    return root.parent / f"{root.name}-out" / PURE


def test_written_bytes_ignore_order_times_and_umask(tmp_path):
    names = ["demo-1.0.dist-info/WHEEL", "z/run", "a,é.py", "demo-1.0.dist-info/RECORD.jws"]
    first = write_tree(tmp_path / "one", names, 0o600, 1)
    assert first.read_bytes() == write_tree(tmp_path / "two", names[::-1], 0o664, 2e9).read_bytes()
    assert list(contents(first)) == ["a,é.py", "z/run", names[0], "demo-1.0.dist-info/RECORD"]
    with zipfile.ZipFile(first) as archive:
        assert archive.getinfo("z/run").external_attr >> 16 == 0o100755
        InstallerWheel(archive).validate_record()


def test_a_failed_write_leaves_the_old_file_alone(tmp_path):
    path = write_tree(tmp_path / "tree", ["demo-1.0.dist-info/WHEEL"], 0o644, 1)
    before = path.read_bytes()
    (tmp_path / "tree" / os.fsdecode(b"not-utf8-\xff")).touch()
    with pytest.raises(UnicodeError):
        write_wheel(tmp_path / "tree", path)
    assert [file.read_bytes() for file in path.parent.iterdir()] == [before]
