"""What glibc, the manylinux policy and the oldest ARM boards ask of a file."""

from __future__ import annotations

from collections.abc import Sequence

from wheelforge.audit import manylinux
from wheelforge.audit.checks.relocations import KINDS
from wheelforge.audit.contents import NativeFile
from wheelforge.audit.loader import Closure
from wheelforge.audit.review import Review, listing
from wheelforge.core.findings import Severity
from wheelforge.formats.elf_model import DF_STATIC_TLS, DT, PF_X

_STATIC_TLS_SURPLUS = 1664  # what glibc sets aside for all dlopened libraries together


def check(review: Review, binary: NativeFile) -> None:
    elf, name = binary.elf, binary.name
    if elf.os_abi not in (0, 3):
        review.flag(
            "bad-header",
            binary,
            f"Its OS ABI is {elf.os_abi}, not Linux.",
            f"{name}: ELF file OS ABI invalid",
        )
    if DT.RELR in elf.dynamic.tags:
        marked = any("GLIBC_ABI_DT_RELR" in names for names in elf.dynamic.version_needs.values())
        text = f"version `GLIBC_ABI_DT_RELR' not found (required by {name})" if marked else ""
        review.require((2, 36), "relr", binary, "It has RELR relocations", text, effect="SIGSEGV")
        if not marked and elf.dynamic.version_needs and "libc.so.6" in elf.needed:
            message = "It has RELR relocations without the version that marks them."
            remedy = "Relink with -Wl,-z,pack-relative-relocs, or with no packing."
            text = f"{name}: DT_RELR without GLIBC_ABI_DT_RELR dependency"
            review.flag("relr", binary, message, text, remedy=remedy)
    if elf.dynamic.tags.keys() & {DT.ANDROID_REL, DT.ANDROID_RELA, DT.ANDROID_RELR}:
        message = "Its relocations are packed in a format that only Android reads."
        review.flag("packed-relocations", binary, message, effect="SIGSEGV")
    if binary in review.opened:
        _check_stack(review, binary)
        _check_static_tls(review, binary)


def check_policy(review: Review, closures: Sequence[Closure]) -> None:
    bundled = {(edge.requester, edge.name) for c in closures for edge in c.edges if not edge.system}
    policy = manylinux.policy_for(review.platform)
    for binary in review.binaries:
        dynamic = binary.elf.dynamic
        libraries = (*dynamic.needed, *dynamic.version_needs)
        system = sorted({name for name in libraries if (binary, name) not in bundled})
        versions = [version for name in system for version in dynamic.version_needs.get(name, ())]
        _check_versions(review, binary, policy, versions)
        forbidden = {symbol for name in system for symbol in policy.forbidden.get(name, ())}
        used = [i.name for i in dynamic.imports if i.name in forbidden and not i.weak]
        if used and review.platform.level:
            message = f"It imports {listing(used)}, which not every system of this tag exports."
            review.flag("forbidden-symbol", binary, message, f"undefined symbol: {used[0]}")


def _check_versions(
    review: Review, binary: NativeFile, policy: manylinux.LinuxPolicy, versions: list[str]
) -> None:
    platform, late, unknown = review.platform, {}, []
    for version in versions:
        level = manylinux.version_level(platform, version)
        if level is None:
            unknown += [version] if manylinux.governs(platform, version) else []
            continue
        review.floor = max(review.floor, level)
        # For a tag between two policies, only glibc's own versions have an exact ceiling.
        exact = version.startswith("GLIBC_") or version not in policy.versions
        if platform.level and level > platform.level and exact:
            late[version] = level
    if late:
        newest = sorted(late, key=late.__getitem__, reverse=True)
        users = [i.name for i in binary.elf.dynamic.imports if i.version == newest[0]]
        what = f"It asks for {listing(newest, 5)}"
        what += f" ({newest[0]} for {listing(users, 5)})" if users else ""
        text = _not_found(binary, newest[0])
        review.require(late[newest[0]], "version-too-new", binary, what, text)
    if unknown:
        beyond = not platform.level or platform.level > policy.level
        message = f"It asks for {listing(unknown)}, which no manylinux policy promises."
        text = _not_found(binary, unknown[0])
        severity: Severity = "warning" if beyond else "error"
        review.flag("version-too-new", binary, message, text, severity=severity)


def _not_found(binary: NativeFile, version: str) -> str:
    return f"version `{version}' not found (required by {binary.name})"


def _check_stack(review: Review, binary: NativeFile) -> None:
    stack = binary.elf.segment("PT_GNU_STACK")
    text = f"{binary.name}: cannot enable executable stack as shared object requires"
    if stack and stack.flags & PF_X:
        message = "It asks for an executable stack, which glibc refuses from 2.41."
        review.flag("executable-stack", binary, message, text)
    elif not stack and binary.elf.machine in ("x86_64", "i686", "armv7l"):
        message = "It has no PT_GNU_STACK, which on this CPU asks for an executable stack."
        review.flag("executable-stack", binary, message, text, severity="warning")


def _check_static_tls(review: Review, binary: NativeFile) -> None:
    dynamic, segment = binary.elf.dynamic, binary.elf.segment("PT_TLS")
    if not segment:
        return
    static = bool(dynamic.tags.get(DT.FLAGS, 0) & DF_STATIC_TLS)
    if kinds := KINDS.get(binary.elf.machine):
        symbols = dynamic.relocations.get(kinds.initial_exec, ())
        static = any(not symbol or symbol in dynamic.exports for symbol in symbols)
    if not static:
        return
    size = segment.memory_size
    message = f"It takes {size} of the {_STATIC_TLS_SURPLUS} or so bytes of static TLS to spare."
    text = f"{binary.name}: cannot allocate memory in static TLS block"
    severity: Severity = "warning" if size > 512 else "note"
    if size > 2 * _STATIC_TLS_SURPLUS:
        severity = "error"
    review.flag("static-tls", binary, message, text, severity=severity)
