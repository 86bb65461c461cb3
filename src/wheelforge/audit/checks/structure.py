"""Is the file put together as the loader insists?"""

from __future__ import annotations

import struct

from wheelforge.audit.contents import NativeFile
from wheelforge.audit.review import Review
from wheelforge.formats.elf_model import DF_1_PIE, DT, PF_W, PF_X, SHT_DYNAMIC, SHT_STRTAB, ElfFile


def check_type(review: Review, binary: NativeFile) -> bool:
    """Whether it is the kind of file that the remaining rules are about."""
    elf, name, android = binary.elf, binary.name, review.platform.android
    if binary.is_static:
        return True
    if binary.is_program:
        if android and elf.type != "ET_DYN":
            text = f"error: {name}: Android only supports position-independent executables (-fPIE)"
            review.flag("wrong-elf-type", binary, "It is not position-independent.", effect=text)
    elif elf.type != "ET_DYN":
        number = {"ET_REL": 1, "ET_EXEC": 2, "ET_CORE": 4, "ET_NONE": 0}.get(
            str(elf.type), elf.type
        )
        text = f'"{name}" has unexpected e_type: {number}'
        if not android:
            text = (
                f"{name}: cannot dynamically load executable"
                if number == 2
                else f"{name}: only ET_DYN and ET_EXEC can be loaded"
            )
        review.flag("wrong-elf-type", binary, f"It is {elf.type}, not a shared library.", text)
        return False
    elif review.platform.libc == "glibc" and elf.dynamic.tags.get(DT.FLAGS_1, 0) & DF_1_PIE:
        text = f"{name}: cannot dynamically load position-independent executable"
        review.flag("wrong-elf-type", binary, "It was linked as a program, not a library.", text)
    if not elf.dynamic.tags:
        text = (
            f'missing PT_DYNAMIC in "{name}"' if android else "object file has no dynamic section"
        )
        review.flag("bad-dynamic", binary, "It has no dynamic section.", text)
        return False
    if elf.version != 1:
        text = f'"{name}" has unexpected e_version: {elf.version}'
        text = text if android else f"{name}: ELF file version does not match current one"
        review.flag("bad-header", binary, f"Its ELF version is {elf.version}.", text)
    return True


def check_android(review: Review, binary: NativeFile) -> None:
    elf, name = binary.elf, binary.name
    if not binary.is_program and (fault := _section_fault(elf)):  # the kernel maps programs
        review.flag("section-headers", binary, fault[0], f'"{name}" {fault[1]}')
    writable_code = any(
        load.flags & PF_W and load.flags & PF_X and load.file_size for load in elf.loads
    )
    if writable_code and not binary.is_program:
        text = f'"{name}" has load segments that are both writable and executable'
        review.flag("writable-code", binary, "A segment is both writable and executable.", text)
    if not _maps_its_headers(elf):
        message = "Its program headers are in no loaded segment."
        review.flag("bad-header", binary, message, f'can\'t find loaded phdr for "{name}"')
    if elf.elf_class == 64:
        _check_notes(review, binary)
    note = elf.note("Android", 1)
    level = struct.unpack_from("<I", note)[0] if note and len(note) >= 4 else 0
    if review.platform.level and level > max(review.platform.level[0], 21):
        message = f"It was built for API {level}, and {review.promise}."
        review.flag("built-for-newer", binary, message)


def _section_fault(elf: ElfFile) -> tuple[str, str] | None:
    table, size = elf.section_table, 40 if elf.elf_class == 32 else 64
    if not table.entries:
        return "It has no section headers.", "has no section headers"
    if table.entry_size != size:
        text = f"has unsupported e_shentsize: {table.entry_size:#x} (expected {size:#x})"
        return f"Its section headers claim to be {table.entry_size} bytes each.", text
    if not elf.section_names_index:
        return "It has no table of section names.", "has invalid e_shstrndx"
    if not elf.sections or table.offset % (elf.elf_class // 8):
        text = f"has invalid shdr offset/size: {table.offset}/{table.size}"
        return "Its section headers are misaligned or outside the file.", text
    return _dynamic_section_fault(elf)


def _dynamic_section_fault(elf: ElfFile) -> tuple[str, str] | None:
    section = next((s for s in elf.sections if s.type == SHT_DYNAMIC), None)
    segment = elf.segment("PT_DYNAMIC")
    if section is None or segment is None:
        return "It has no .dynamic section.", ".dynamic section header was not found"
    differs = "Its .dynamic section and its PT_DYNAMIC segment disagree."
    invalid, expected = ".dynamic section has invalid", "expected to match PT_DYNAMIC"
    if section.offset != segment.offset:
        text = f"{invalid} offset: {section.offset:#x}, {expected} offset: {segment.offset:#x}"
        return differs, text
    if section.size != segment.file_size:
        text = f"{invalid} size: {section.size:#x} ({expected} filesz {segment.file_size:#x})"
        return differs, text
    unlinked = "Its .dynamic section does not lead to a string table."
    if section.link >= len(elf.sections):
        return unlinked, f"{invalid} sh_link: {section.link}"
    strings = elf.sections[section.link]
    if strings.type != SHT_STRTAB:
        text = f"{invalid} link({section.link}) sh_type: {strings.type} (expected SHT_STRTAB)"
        return unlinked, text
    if any(not part.offset or part.offset + part.size > elf.size for part in (section, strings)):
        text = "has invalid offset/size of the .strtab section linked from .dynamic section"
        return unlinked, text
    return None


def _maps_its_headers(elf: ElfFile) -> bool:
    loads, declared = elf.loads, elf.segment("PT_PHDR")
    if declared is None and loads[0].offset != 0:
        return False
    start = declared.address if declared else loads[0].address + elf.segment_table.offset
    end = start + len(elf.segments) * (32 if elf.elf_class == 32 else 56)
    return any(load.address <= start and end <= load.address + load.file_size for load in loads)


def _check_notes(review: Review, binary: NativeFile) -> None:
    elf, name = binary.elf, binary.name
    for index, segment in enumerate(elf.segments):
        overruns = segment.offset + segment.file_size > elf.size
        if (
            segment.type == "PT_NOTE"
            and segment.memory_size
            and (overruns or segment.file_size != segment.memory_size)
        ):
            text = f'"{name}": ELF note (phdr {index}) runs off end of file'
            review.flag("bad-note", binary, "A note segment has the wrong size.", text)
        if segment.type == "PT_GNU_PROPERTY" and elf.machine == "aarch64":
            if segment.memory_size < 16:
                text = f'"{name}" PT_GNU_PROPERTY segment is too small.'
                review.flag("bad-note", binary, "Its property segment is too small.", text)
            elif not _properties_fit(elf.note("GNU", 5), segment.memory_size - 16):
                text = f'"{name}" .note.gnu.property: property descriptor size is invalid.'
                review.flag("bad-note", binary, "Its GNU property note is malformed.", text)
    padding = elf.note("Android", 5)
    if padding is not None and len(padding) != 4:
        text = f'"{name}": NT_ANDROID_TYPE_PAD_SEGMENT note has unexpected n_descsz: {len(padding)}'
        review.flag("bad-note", binary, "Its segment padding note has the wrong size.", text)


def _properties_fit(payload: bytes | None, room: int) -> bool:
    if payload is None:  # legal only if no PT_NOTE covers it, and then it is not read here
        return True
    at = 0
    while at + 8 <= len(payload):
        at += 8 + (struct.unpack_from("<I", payload, at + 4)[0] + 7 & ~7)
    return at == len(payload) <= room
