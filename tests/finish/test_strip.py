import ctypes
import platform

import pytest
from support import elf_fixtures as elf

from wheelforge.finish.strip import strip_file
from wheelforge.finish.vendor import patchelf
from wheelforge.formats.elf import read_elf

# Local symbols with long names give a symbol table that spans several 64 KB pages.
BULKY = "int counter = 40, zeroed[999]; int answer(void) { return counter + zeroed[998] + 2; }"
BULKY += "".join(f"__attribute__((used)) static int v{n}_{'x' * 900};" for n in range(200))
NATIVE = {"x86_64": elf.LINUX_X86_64, "aarch64": elf.LINUX_AARCH64}.get(platform.machine())


def library(tools, folder, *, edited):
    (path := folder / "libbulky.so").write_bytes(tools.library(BULKY, cflags=["-g"]))
    if edited:
        patchelf.edit(path, ["--set-soname", f"lib{'n' * 200}.so"], None)
    return path


def loaded_sections(path):
    sections = enumerate(elf.parse(path.read_bytes()).iter_sections())
    return {(n, s.name, s["sh_addr"]): s.data() for n, s in sections if s["sh_flags"] & 2}


@pytest.mark.parametrize("edited", [False, True], ids=["linked", "patchelf"])
@pytest.mark.parametrize("tools", [*elf.ANDROID, *elf.LINUX], ids=lambda tools: tools.platform)
def test_only_symbols_go(tmp_path, tools, edited):
    path = library(tools, tmp_path, edited=edited)
    before, sections = read_elf(path), loaded_sections(path)
    assert strip_file(path)
    after = read_elf(path)
    assert after.size < before.size - 250_000
    assert loaded_sections(path) == sections
    assert (after.dynamic, after.arm_attributes) == (before.dynamic, before.arm_attributes)
    assert [s._replace(offset=s.offset % tools.page) for s in after.segments] == [
        s._replace(offset=s.offset % tools.page) for s in before.segments
    ]
    assert all((load.offset - load.address) % load.align == 0 for load in after.loads)
    assert not strip_file(path)


@pytest.mark.skipif(not NATIVE, reason="no fixture for this machine's CPU")
def test_it_still_loads_between_and_after_patchelf_edits(tmp_path):
    path = library(NATIVE, tmp_path, edited=True)
    strip_file(path)
    again = tmp_path / "again.so"
    again.write_bytes(path.read_bytes())
    patchelf.set_search_path(again, ["$ORIGIN/" + "a" * 200], None, rpath=False)
    assert ctypes.CDLL(path).answer() == ctypes.CDLL(again).answer() == 42


@pytest.mark.parametrize(
    "spoil",
    [
        lambda data: data + b"an appended archive",
        lambda data: data[:-10],
        lambda data: elf.edit_header(data, e_type="ET_REL"),
        lambda data: elf.edit_header(data, e_shstrndx=999),
        lambda data: b"text",
    ],
)
def test_what_is_not_understood_is_left_alone(tmp_path, spoil):
    (path := tmp_path / "a.so").write_bytes(data := spoil(elf.ARM64.extension()))
    assert not strip_file(path)
    assert path.read_bytes() == data
