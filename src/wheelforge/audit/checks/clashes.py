"""Can the libraries of everything that is installed share one process?"""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence

from wheelforge.audit.contents import NativeFile
from wheelforge.audit.loader import Closure
from wheelforge.audit.review import Review, listing

_CXX_RUNTIME = re.compile(r"lib(c\+\+_shared|c\+\+|stdc\+\+|gnustl_shared)(-[0-9a-f]{8})*\.so")


def check(review: Review, closures: Sequence[Closure]) -> None:
    theirs = [
        binary
        for contents in review.companions
        for binary in contents.binaries
        if review.platform.runs(binary.elf) and not binary.is_program
    ]
    _check_sonames(review, closures, theirs)
    if review.platform.libc != "musl":  # there, every C++ wheel carries its own
        _check_runtimes(review, theirs)
    if review.platform.android:
        _check_file_names(review)


def _places(review: Review, binaries: Iterable[NativeFile]) -> str:
    own = review.contents
    return listing(
        (b.path if b.owner is own else f"{b.path} in {b.owner.path.name}" for b in binaries), 3
    )


def _check_sonames(review: Review, closures: Sequence[Closure], theirs: list[NativeFile]) -> None:
    """A process holds one library of each SONAME, and the first to load serves everyone."""
    needed = {name for binary in theirs for name in binary.elf.needed}
    needed |= {edge.name for c in closures if not c.root.is_program for edge in c.edges}
    if review.contents.is_app:  # its Java and Python code may ask for any library by name
        needed |= {b.elf.soname or b.name for b in review.binaries if not b.init_functions}
    copies: dict[str, dict[str, NativeFile]] = {}
    for binary in (*review.binaries, *theirs):
        name = binary.elf.soname or (binary.name if binary.owner.is_app else "")
        if name in needed and name:
            copies.setdefault(name, {}).setdefault(binary.digest, binary)
    for name, distinct in copies.items():
        first, *others = sorted(
            distinct.values(), key=lambda b: (b.owner is not review.contents, b.in_app_libraries)
        )
        if others and first.owner is review.contents:
            message = (
                f"Its SONAME, {name}, is also that of {_places(review, others)}, which differs."
            )
            effect = "Whichever is loaded first is used in place of the other."
            review.flag("soname-clash", first, message, effect=effect)


def _check_runtimes(review: Review, theirs: list[NativeFile]) -> None:
    runtimes = [
        b for b in (*review.binaries, *theirs) if _CXX_RUNTIME.match(b.elf.soname or b.name)
    ]
    if not runtimes or runtimes[0].owner is not review.contents:
        return
    first = runtimes[0]
    if others := [
        b for b in runtimes if (b.elf.soname, b.digest) != (first.elf.soname, first.digest)
    ]:
        message = f"It is a C++ runtime, and {_places(review, others)} is another."
        effect = "Exceptions and objects passed between their users may be mishandled."
        review.flag("two-cxx-runtimes", first, message, effect=effect)


def _check_file_names(review: Review) -> None:
    seen: dict[str, NativeFile] = {}
    for binary in (binary for binary in review.binaries if not binary.is_program):
        first = seen.setdefault(binary.name, binary)
        if first.digest != binary.digest:
            what = f"It has the same file name as {first.path}"
            effect = "The file that is loaded first is returned for both."
            review.require((23,), "file-name-clash", binary, what, effect=effect)
