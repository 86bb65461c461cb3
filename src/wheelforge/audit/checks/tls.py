"""Can Android's linker set up the file's thread-local storage?"""

from __future__ import annotations

from collections.abc import Mapping

from wheelforge.audit.checks.relocations import KINDS
from wheelforge.audit.contents import NativeFile
from wheelforge.audit.review import Review
from wheelforge.formats.elf_model import Definition, Import


def check(review: Review, binary: NativeFile) -> None:
    elf, name, kinds = binary.elf, binary.name, KINDS[review.platform.machine]
    segment = elf.segment("PT_TLS")
    relocations = [(k, s) for k in sorted(kinds.tls) for s in elf.dynamic.relocations.get(k, ())]
    if not segment and not relocations and not any(wanted.tls for wanted in elf.dynamic.imports):
        return
    text = f"unknown reloc type {relocations[0][0]}" if relocations else ""
    effect = "Its thread-local variables overlap the system's own data."
    review.require(
        (29,), "elf-tls", binary, "It uses ELF thread-local storage", text, effect=effect
    )
    if segment:
        _check_alignment(review, binary, segment.align)
    for kind, symbol in relocations:
        if kind == kinds.initial_exec and binary in review.opened:
            text = (
                f'TLS symbol "{symbol or "(null)"}" in dlopened "{name}" referenced from "{name}" '
                "using IE access model"
            )
            review.flag("initial-exec-tls", binary, "It uses the initial-exec TLS model.", text)
        if symbol in elf.dynamic.local_symbols:
            text = f'unexpected TLS reference to local symbol "{symbol}" in "{name}"'
            review.flag("bad-tls", binary, "A TLS relocation names a local symbol.", text)
        for definition in elf.dynamic.exports.get(symbol, ())[:1]:
            _check_target(review, binary, binary, symbol, definition)


def _check_alignment(review: Review, binary: NativeFile, align: int) -> None:
    eight_words = binary.elf.elf_class
    if align & (align - 1):
        text = f'TLS segment alignment in "{binary.name}" is not a power of 2: {align}'
        review.flag("bad-tls", binary, f"Its TLS segment is aligned to {align} bytes.", text)
    elif binary.is_program and binary.elf.machine in ("aarch64", "armv7l") and align < eight_words:
        text = f'error: "{binary.name}": executable\'s TLS segment is underaligned'
        message = f"Its TLS segment is aligned to {align} bytes, not {eight_words}."
        review.flag("bad-tls", binary, message, effect=text)


def check_bindings(
    review: Review, binary: NativeFile, library: NativeFile, bound: Mapping[Import, Definition]
) -> None:
    """Hold the thread-local imports that `library` satisfies against what it defines."""
    for wanted, definition in bound.items():
        if wanted.tls:
            _check_target(review, binary, library, wanted.name, definition)
        elif definition.tls:
            text = f'reference to TLS symbol "{wanted.name}" from non-TLS relocation'
            review.flag(
                "bad-tls", binary, f"{wanted.name} is thread-local in {library.name}.", text
            )


def _check_target(
    review: Review, binary: NativeFile, library: NativeFile, symbol: str, definition: Definition
) -> None:
    if not definition.tls:
        text = f'reference to non-TLS symbol "{symbol}" from TLS relocation in "{binary.name}"'
        review.flag("bad-tls", binary, f"{symbol} is not thread-local in {library.name}.", text)
    elif not library.elf.segment("PT_TLS"):
        text = (
            f'TLS relocation refers to symbol "{symbol}" in solib "{library.name}" with no TLS '
            "segment"
        )
        review.flag("bad-tls", binary, f"{library.name} has no TLS segment for {symbol}.", text)
