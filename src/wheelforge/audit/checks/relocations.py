"""Does Android's linker accept the dynamic section and its relocations?"""

from __future__ import annotations

from typing import NamedTuple

from wheelforge.audit.contents import NativeFile
from wheelforge.audit.review import Review, listing
from wheelforge.formats.elf_model import DF_1_PIE, DF_TEXTREL, DT


class Kinds(NamedTuple):
    """A CPU's relocation type numbers."""

    plain: frozenset[int]
    copy: int
    ifunc: int
    dynamic_tls: frozenset[int]
    initial_exec: int
    descriptor: int

    @property
    def tls(self) -> frozenset[int]:
        return self.dynamic_tls | {self.initial_exec, self.descriptor}


KINDS = {
    "aarch64": Kinds(
        frozenset({0, 257, 1025, 1026, 1027}), 1024, 1032, frozenset({1028, 1029}), 1030, 1031
    ),
    "armv7l": Kinds(frozenset({0, 2, 21, 22, 23}), 20, 160, frozenset({17, 18}), 19, 13),
    "x86_64": Kinds(frozenset({0, 1, 2, 6, 7, 8, 10}), 5, 37, frozenset({16, 17}), 18, 36),
    "i686": Kinds(frozenset({0, 1, 2, 6, 7, 8}), 5, 42, frozenset({35, 36}), 14, 41),
}
_KNOWN_FLAGS_1 = 0x1 | 0x2 | 0x8 | 0x80 | DF_1_PIE  # NOW, GLOBAL, NODELETE, ORIGIN
_IGNORED_TAGS = {0x7FFFFFFD: "DT_AUXILIARY", 0x7FFFFFFF: "DT_FILTER", 0x6FFFFEFC: "DT_AUDIT"}
_UNRELOCATED = "The linker skips the table, and the file crashes when a pointer is used (SIGSEGV)."


def check(review: Review, binary: NativeFile) -> None:
    _check_hash(review, binary)
    _check_formats(review, binary)
    _check_types(review, binary)
    _check_ignored(review, binary)
    dynamic, name = binary.elf.dynamic, binary.name
    if DT.TEXTREL in dynamic.tags or dynamic.tags.get(DT.FLAGS, 0) & DF_TEXTREL:
        message = "Its code must be patched as it loads."
        review.flag("text-relocations", binary, message, f'"{name}" has text relocations')
    if dynamic.cfi_check is not None:
        thumb = int(review.platform.machine == "armv7l")
        if dynamic.cfi_check % 4096 != thumb:
            text = f'unaligned __cfi_check in the library "{name}"'
            if thumb and not dynamic.cfi_check & 1:
                text = f'__cfi_check in not a Thumb function in the library "{name}"'
            review.flag("cfi-check", binary, f"__cfi_check is at {dynamic.cfi_check:#x}.", text)


def _check_hash(review: Review, binary: NativeFile) -> None:
    dynamic, name = binary.elf.dynamic, binary.name
    words = dynamic.bloom_words
    if words is None and DT.HASH not in dynamic.tags:
        text = f'empty/missing DT_HASH/DT_GNU_HASH in "{name}" (new hash type from the future?)'
        review.flag("bad-dynamic", binary, "It has no symbol hash table.", text)
    elif words is not None and words & (words - 1):
        text = f'invalid maskwords for gnu_hash = {words:#x}, in "{name}" expecting power to two'
        review.flag("bad-dynamic", binary, f"Its hash table's filter has {words} words.", text)
    elif DT.HASH not in dynamic.tags:
        text = f'empty/missing DT_HASH in "{name}" (built with --hash-style=gnu?)'
        review.require((23,), "gnu-hash-only", binary, "It has only a GNU hash table", text)


def _check_formats(review: Review, binary: NativeFile) -> None:
    tags, name, word = binary.elf.dynamic.tags, binary.name, binary.elf.elf_class // 8
    right = DT.RELA if word == 8 else DT.REL
    wrong = (DT.REL, DT.RELSZ, DT.ANDROID_REL, DT.ANDROID_RELSZ)
    if right is DT.REL:
        wrong = (DT.RELA, DT.RELASZ, DT.ANDROID_RELA, DT.ANDROID_RELASZ)
    message = f"Its relocations are not in the {right.name} format that this CPU uses."
    if tag := next((tag for tag in wrong if tag in tags), None):
        review.flag("bad-dynamic", binary, message, f'unsupported DT_{tag.name} in "{name}"')
    elif tags.get(DT.PLTREL, right) != right:
        text = f'unsupported DT_PLTREL in "{name}"; expected DT_{right.name}'
        review.flag("bad-dynamic", binary, message, text)
    sizes = {
        DT.SYMENT: 8 + 2 * word,
        DT.RELAENT: 3 * word,
        DT.RELENT: 2 * word,
        DT.RELRENT: word,
        DT.ANDROID_RELRENT: word,
    }
    for tag, size in sizes.items():
        if tags.get(tag, size) != size:
            message = f"Its DT_{tag.name} is {tags[tag]}, not {size}."
            review.flag("bad-dynamic", binary, message, f"invalid DT_{tag.name}: {tags[tag]}")
    for tag, level, code, what in (
        (DT.ANDROID_REL, 23, "packed-relocations", "Its relocations are packed"),
        (DT.ANDROID_RELA, 23, "packed-relocations", "Its relocations are packed"),
        (DT.ANDROID_RELR, 28, "relr", "It has RELR relocations, under Android's own tags"),
        (DT.RELR, 30, "relr", "It has RELR relocations"),
    ):
        if tag in tags:
            review.require((level,), code, binary, what, effect=_UNRELOCATED)


def _check_types(review: Review, binary: NativeFile) -> None:
    dynamic, name, kinds = binary.elf.dynamic, binary.name, KINDS[review.platform.machine]
    used = set(dynamic.relocations)
    if copied := dynamic.relocations.get(kinds.copy):
        text = f"{name} COPY relocations are not supported"
        review.flag("copy-relocation", binary, f"It copies {listing(copied)} into itself.", text)
    known = kinds.plain | kinds.tls | {kinds.copy, kinds.ifunc}
    if review.platform.machine != "aarch64":
        known -= {kinds.descriptor}
    if unknown := sorted(used - known):
        kind = "TLS descriptors" if unknown == [kinds.descriptor] else "relocations"
        message = f"It has {kind} of type {listing(map(str, unknown))}, which Android lacks here."
        review.flag(
            "unknown-relocation", binary, message, f'unknown reloc type {unknown[0]} in "{name}"'
        )
    if kinds.ifunc in used:
        text = f"unknown reloc type {kinds.ifunc}"
        review.require((22,), "ifunc", binary, "It chooses functions at load time (ifunc)", text)
    if kinds.ifunc in dynamic.packed_types and dynamic.tags.keys() & {DT.RELR, DT.ANDROID_RELR}:
        what = "Its ifunc relocations are packed, and run before its RELR table"
        review.require((35,), "ifunc", binary, what, effect="A resolver reads unrelocated data.")


def _check_ignored(review: Review, binary: NativeFile) -> None:
    tags = binary.elf.dynamic.tags
    ignored = [name for tag, name in _IGNORED_TAGS.items() if tag in tags]
    ignored += [f"the unknown tag {tag:#x}" for tag in tags if 37 < tag < 0x6000000D]
    if DT.PREINIT_ARRAY in tags and not binary.is_program:
        ignored.append("DT_PREINIT_ARRAY")
    if flags := tags.get(DT.FLAGS_1, 0) & ~_KNOWN_FLAGS_1:
        ignored.append(f"the DT_FLAGS_1 bits {flags:#x}")
    if ignored:
        effect = "The linker logs a warning and goes on."
        review.flag("ignored-entry", binary, f"Android ignores {listing(ignored)}.", effect=effect)
