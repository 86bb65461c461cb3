"""The ELF reader, against pyelftools' own reading of the same files."""

import io

import pytest
from support.android_cases import LIBS, calls
from support.elf_fixtures import ANDROID, ARM, ARM64, LINUX, LINUX_AARCH64, edit_dynamic, parse

from wheelforge.formats.elf import ElfError, is_elf, read_elf, section_names
from wheelforge.formats.elf_arm import count_unguarded_atomics
from wheelforge.formats.elf_model import Section
from wheelforge.formats.elf_writer import write_section_table, write_segment_offsets

POINTERS = (
    "extern int a, b; static int c[9]; int *all[] = {&a, &b, &a + 3, c, c + 1, c + 2, c + 5};"
)


@pytest.mark.parametrize("style", ["gnu", "sysv"])
@pytest.mark.parametrize("cc", [*ANDROID, *LINUX], ids=lambda cc: cc.platform)
def test_it_reads_what_pyelftools_reads(cc, style):
    needs = [cc.stub("libhelp.so", "help", version="V1")]
    source = calls("help") + calls("maybe", weak=True)
    data = cc.library(
        source, soname="libx.so", needs=needs, runpath=f"{LIBS}:/x", link=[f"--hash-style={style}"]
    )
    elf, reference = read_elf(data), parse(data)
    assert is_elf(data) and elf.elf_class == reference.elfclass
    assert (elf.soname, elf.needed, elf.runpath, elf.rpath) == (
        "libx.so",
        ("libhelp.so",),
        (LIBS, "/x"),
        (),
    )
    assert [s.offset for s in elf.segments] == [s["p_offset"] for s in reference.iter_segments()]
    assert [s.size for s in elf.sections] == [s["sh_size"] for s in reference.iter_sections()]
    symbols = reference.get_section_by_name(".dynsym").iter_symbols()
    assert set(elf.dynamic.exports) == {s.name for s in symbols if s["st_shndx"] != "SHN_UNDEF"}
    assert {(i.name, i.weak, i.version) for i in elf.dynamic.imports} == {
        ("help", False, "V1"),
        ("maybe", True, None),
    }
    assert elf.dynamic.version_needs == {"libhelp.so": ("V1",)}


@pytest.mark.parametrize("cc", ANDROID, ids=lambda cc: cc.platform)
def test_packed_relocations_read_as_plain_ones_do(cc):
    plain = read_elf(cc.library(POINTERS)).dynamic
    packed = read_elf(cc.library(POINTERS, link=["--pack-dyn-relocs=android"])).dynamic
    assert packed.relocations == plain.relocations and len(packed.packed_types) == 2
    assert {wanted.name for wanted in packed.imports} == {"a", "b"}


def test_a_path_a_stream_and_bytes_read_alike(tmp_path):
    data = ARM.library(runpath="/x", link=["--disable-new-dtags"])
    (tmp_path / "x.so").write_bytes(data)
    for source in (data, io.BytesIO(data), tmp_path / "x.so"):
        elf = read_elf(source)
        assert (elf.machine, elf.rpath, elf.arm_attributes["TAG_CPU_ARCH"]) == (
            "armv7l",
            ("/x",),
            10,
        )


def test_a_big_endian_file():
    elf = read_elf(ARM64.library(calls("help"), cflags=["--target=aarch64_be-linux-gnu"]))
    assert not elf.little_endian and [i.name for i in elf.dynamic.imports] == ["help"]


def test_every_truncation_of_the_loaded_part_is_an_error():
    data = ARM64.extension()
    end = max(load.offset + load.file_size for load in read_elf(data).loads)
    for size in range(0, end, 7):
        with pytest.raises(ElfError):
            read_elf(data[:size])


def test_a_table_that_claims_to_be_huge_is_not_read():
    with pytest.raises(ElfError, match="past the end"):
        read_elf(edit_dynamic(ARM64.extension(), "DT_STRSZ", value=1 << 60))


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("ldaddal w0, w0, [x1]; casal x0, x2, [x1]; swpal x0, x0, [x1]", 3),
        ("ldaxr w0, [x1]; stlxr w2, w0, [x1]; ldar x0, [x1]; ldr x0, [x1, x2]", 0),
        ("cbz w16, 1f; ldaddal w0, w0, [x1]; 1:", 0),
        (".fill 30, 4, 0x67452301; .long 0xb8e00020; .fill 30, 4, 0xefcdab89", 0),
    ],
    ids=["unguarded", "armv8.0", "outline", "data"],
)
def test_atomics_are_told_from_other_words(code, expected):
    data = LINUX_AARCH64.library(f'__asm__(".arch armv8.1-a; .text; nop; nop; {code}; ret");')
    assert count_unguarded_atomics(io.BytesIO(data), read_elf(data)) == expected


@pytest.mark.parametrize("cc", [ARM, ARM64], ids=lambda cc: cc.platform)
def test_written_headers_read_back_in_pyelftools(cc):
    data = cc.library(POINTERS)
    elf, output = read_elf(data, dynamic=False), io.BytesIO(data)
    names = section_names(output, elf)
    assert names == [section.name for section in parse(data).iter_sections()]
    offsets = [segment.offset + 8 for segment in elf.segments]
    write_section_table(output, elf, len(data), [*elf.sections, Section()], elf.section_names_index)
    write_segment_offsets(output, elf, offsets)
    written = parse(output.getvalue())
    assert written["e_shoff"] == len(data)
    assert [section.name for section in written.iter_sections()] == [*names, ""]
    assert [segment["p_offset"] for segment in written.iter_segments()] == offsets
