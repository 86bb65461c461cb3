"""Is each file that looks like native code a readable one, for the right CPU and system?"""

from __future__ import annotations

import posixpath
import re
from collections.abc import Sequence

from wheelforge.audit.contents import (
    APP_LIBRARIES,
    LIBRARY_NAME,
    SAMPLE,
    Inventory,
    NativeFile,
    has_python_suffix,
    without_cpu,
)
from wheelforge.audit.loader import system_level
from wheelforge.audit.platforms import LIBC_NAMES, Platform, built_for
from wheelforge.audit.review import Findings, Review, listing
from wheelforge.core.findings import Severity

_ACCELERATOR = re.compile(r"EM_(CUDA|AMDGPU|QDSP6|BPF)")
_MACHINES = {
    "aarch64": "EM_AARCH64 (183)",
    "armv7l": "EM_ARM (40)",
    "x86_64": "EM_X86_64 (62)",
    "i686": "EM_386 (3)",
}
_ANDROID_SAYS = {
    "size": '"{}" is too small to be an ELF executable',
    "class": '"{}" has unknown ELF class',
    "byte-order": '"{}" not little-endian',
    "segment-count": '"{}" has invalid e_phnum',
    "segment-table": '"{}" has invalid phdr offset/size',
    "no-segments": '"{}" has no loadable segments',
    "segment": '"{}" has invalid shdr offset/size, or a load segment past end of file',
    "no-strings": 'empty/missing DT_STRTAB in "{}"',
    "no-symbols": 'empty/missing DT_SYMTAB in "{}"',
    "string-index": "{}: strtab out of bounds error",
    "packed": "bad android relocation header.",
    "version-needs": "unsupported verneed vn_version",
    "version-definitions": "unsupported verdef vd_version",
    "version-index": 'cannot find verneed/verdef for version index referenced by a symbol at "{}"',
}
_GLIBC_SAYS = {
    "size": "{}: file too short",
    "class": "{}: wrong ELF class",
    "byte-order": "{}: ELF file data encoding not little-endian",
    "segment-table": "{}: cannot read file data",
    "no-segments": "{}: object file has no loadable segments",
}


def is_code(binary: NativeFile) -> bool:
    """Whether anything would load it: objects, samples and GPU kernels are only data."""
    elf, name = binary.elf, binary.name
    if _ACCELERATOR.match(elf.machine) or name.endswith((".debug", ".dbg", ".dwo")):
        return False
    if binary.is_extension:
        return True
    if SAMPLE.search(binary.location):
        return name in binary.owner.needed
    return bool(elf.segments) or bool(LIBRARY_NAME.search(name))


def check_unreadable(
    contents: Inventory, platforms: Sequence[Platform], findings: Findings
) -> None:
    android = any(platform.android for platform in platforms)
    prefix = "ImportError: dlopen failed: " if android else "ImportError: "

    def severity(path: str, harmless: bool) -> Severity:
        name = posixpath.basename(path)
        used = name in contents.needed or has_python_suffix(name)
        return "warning" if not used and (harmless or SAMPLE.search(path)) else "error"

    for path, error in contents.malformed.items():
        text = (_ANDROID_SAYS if android else _GLIBC_SAYS).get(error.part)
        symptom = prefix + text.format(posixpath.basename(path)) if text else "A crash as it loads."
        message = f"It cannot be read: {error}."
        findings.flag("malformed-elf", path, message, symptom, severity=severity(path, False))
    systems = {tag.platform for tag in contents.tags} - {"any"}
    for path, head in contents.impostors.items() if platforms or not systems else ():
        text = _bad_magic(posixpath.basename(path), head, android)
        kind, harmless = _identify(contents, path, head)
        message = f"It is named as a library, but is {kind}."
        findings.flag("not-elf", path, message, prefix + text, severity=severity(path, harmless))
    for path, target in contents.links.items():
        if target is None:
            findings.flag(
                "not-checked",
                path,
                "It is a link that leads out of the folder.",
                severity="warning",
                remedy="Put a copy of the file in its place.",
            )


def _identify(contents: Inventory, path: str, head: bytes) -> tuple[str, bool]:
    if head.startswith(b"version https://git-lfs"):
        return "a Git LFS pointer", False
    if path in contents.other_systems:
        return "for macOS or Windows", bool(contents.binaries)
    if re.match(rb"INPUT|GROUP|OUTPUT_FORMAT|/\* GNU ld", head):
        return "a linker script", True
    if re.fullmatch(rb"[\w./+-]+\.so[\d.]*", head):
        return "a symbolic link stored as text", False
    # Apps name data as a library so that Android unpacks it with them.
    disguised = (
        bool(head) and contents.kind == "app" and contents.locate(path).startswith(APP_LIBRARIES)
    )
    return "not an ELF file" if head else "empty", disguised


def _bad_magic(name: str, head: bytes, android: bool) -> str:
    if not android:
        return f"{name}: invalid ELF header" if len(head) == 64 else f"{name}: file too short"
    if len(head) < 64:
        return f'"{name}" is too small to be an ELF executable: only found {len(head)} bytes'
    return f'"{name}" has bad ELF magic: {head[:4].hex()}'


def check_other_tags(contents: Inventory, code: Sequence[NativeFile], findings: Findings) -> None:
    """ELF files in a wheel whose tag is for no system that uses them."""
    systems = {tag.platform for tag in contents.tags}
    libraries = [binary for binary in code if not binary.is_program]
    if code and "any" in systems:
        # A package may choose at run time among programs, or among copies for each system.
        optional = not libraries or contents.other_systems
        findings.flag(
            "native-in-pure-wheel",
            (libraries or code)[0].path,
            "It is native code, and the wheel is tagged for any platform.",
            "It installs on every system, and fails to load on all but its own.",
            severity="warning" if optional else "error",
        )
    elif (
        all(s.startswith(("win", "macosx", "ios")) for s in systems) and not contents.other_systems
    ):
        for binary in (binary for binary in code if binary.is_extension):
            message = f"It is an ELF module, and the tag says {min(systems)}."
            findings.flag("wrong-machine", binary.path, message, "ImportError")


def select(review: Review, binaries: Sequence[NativeFile]) -> list[NativeFile]:
    """The binaries that are for this platform. The others are flagged."""
    platform = review.platform
    faults = {binary: _misfit(platform, binary) for binary in binaries}
    fitting = [binary for binary, fault in faults.items() if not fault]
    twins = {_without_cpu(binary) for binary in fitting}
    for binary, fault in faults.items():
        if fault:
            code, message, text = fault
            spare = _without_cpu(binary) in twins
            message += " A file of a like name fits, so this one is dead weight." if spare else ""
            review.flag(code, binary, message, text, severity="warning" if spare else "error")
    return fitting


def _misfit(platform: Platform, binary: NativeFile) -> tuple[str, str, str] | None:
    if not platform.runs(binary.elf):
        return "wrong-machine", *_wrong_machine(platform, binary)
    libc = built_for(binary.elf)
    if binary.is_static or libc is None or libc == platform.libc:
        return None
    needed = binary.elf.needed
    absent = [name for name in needed if system_level(platform, name) is None] or ["libc.so"]
    text = f"{absent[0]}: cannot open shared object file"
    if platform.android:
        text = f'library "{absent[0]}" not found'
    message = f"It was built for {LIBC_NAMES[libc]}, not {LIBC_NAMES[platform.libc]}"
    return "wrong-libc", f"{message}: it needs {listing(needed, 4) or 'nothing'}.", text


def _without_cpu(binary: NativeFile) -> str:
    """What copies of one file for several CPUs have in common."""
    folder = posixpath.dirname(binary.location)
    by_folder = not binary.is_extension or without_cpu(folder) != folder
    return without_cpu(binary.name if by_folder else binary.location)


def _wrong_machine(platform: Platform, binary: NativeFile) -> tuple[str, str]:
    elf, name = binary.elf, binary.name
    order = "" if elf.little_endian else "big-endian "
    wanted = (
        f"it is packed for {platform.abi}"
        if binary.owner.is_app
        else f"the tag says {platform.tag}"
    )
    message = f"It is {order}{elf.elf_class}-bit {elf.machine} code, and {wanted}."
    if not platform.android:
        if elf.elf_class != platform.bits:
            return message, f"{name}: wrong ELF class: ELFCLASS{elf.elf_class}"
        return message, f"{name}: cannot open shared object file: No such file or directory"
    if elf.elf_class != platform.bits:
        return message, f'"{name}" is {elf.elf_class}-bit instead of {platform.bits}-bit'
    if not elf.little_endian:
        return message, f'"{name}" not little-endian: 2'
    found = _MACHINES.get(elf.machine, f"EM_??? ({elf.machine_number})")
    return message, f'"{name}" is for {found} instead of {_MACHINES[platform.machine]}'
