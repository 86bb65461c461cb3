"""Is there a library for each name that Python code hands to ctypes or cffi?"""

from __future__ import annotations

import re

from wheelforge.audit import manylinux
from wheelforge.audit.loader import system_level
from wheelforge.audit.platforms import Platform
from wheelforge.audit.review import listing
from wheelforge.audit.source.conditions import Certainty
from wheelforge.audit.source.loads import Load, loads_in, may_load
from wheelforge.audit.source.names import LibraryName
from wheelforge.audit.source.review import SourceReview

# On every target, the C library either has these or is the same file.
_PART_OF_LIBC = ("c", "m", "dl", "rt", "pthread", "util")
_ANY_TARGET = (Platform("glibc", "aarch64"), Platform("bionic", "aarch64"))
_ON_LINUX = (
    "On Linux, install the library on the device with its package manager. Otherwise use a build "
    "of the package that ships the library, as a recipe can."
)


def check(review: SourceReview) -> None:
    modules = review.modules
    suspects = [module for module in modules.paths if may_load(modules.source(module))]
    own_libraries = (b for b in review.contents.binaries if suspects and not b.init_functions)
    with_libraries = {review.owners.of(binary.path) for binary in own_libraries}
    for module in suspects:
        loads = loads_in(modules, module)
        modules.spend(100 * sum(len(load.names) for load in loads))
        found = {_stem(name) for load in loads for name in load.names if _provided(review, name)}
        for load in (load for load in loads if found.isdisjoint(map(_stem, load.names))):
            certainty = modules.certainty(module, load.site)
            if not load.complete:  # it may work out the name of a library that its package has
                has_own = review.owners.of(modules.paths[module]) in with_libraries
                certainty = min(certainty, Certainty.OPTIONAL if has_own else Certainty.LIKELY)
            if certainty >= Certainty.LIKELY:
                _flag(review, modules.paths[module], load, certainty)


def _flag(review: SourceReview, path: str, load: Load, certainty: Certainty) -> None:
    first = next((name for name in load.names if name.searched), load.names[0])
    how = "with find_library" if first.searched else "by name"
    names = listing((name.file for name in (first, *load.names)), 3)
    fatal = certainty == Certainty.ALWAYS and review.in_app and not review.incomplete
    symptom = f"OSError: {first.file}: cannot open shared object file"
    if first.searched:
        symptom = f"find_library({first.text!r}) returns None, and the import or call fails."
    elif review.in_app:
        symptom = f'OSError: dlopen failed: library "{first.file}" not found'
    review.findings.flag(
        "missing-loaded-library",
        path,
        f"It loads {names} {how}, and nothing here or in the system provides that.",
        symptom,
        severity="error" if fatal else "warning",
        remedy="" if review.in_app else _ON_LINUX,
        line=load.site.line,
    )


def _provided(review: SourceReview, name: LibraryName) -> bool:
    platforms = [review.platform] if review.platform else _ANY_TARGET
    if any(system_level(platform, name.file) for platform in platforms):
        return True
    held = [each.library_names for each in review.everything]
    if not name.searched:
        return any(name.file in names for names in held)
    held += [manylinux.policy_for(each).libraries for each in platforms if not each.android]
    review.modules.spend(sum(map(len, held)))
    starts = tuple(f"{lib}{name.text}{end}" for lib in ("lib", "") for end in "._-")
    return name.text in _PART_OF_LIBC or any(n.startswith(starts) for names in held for n in names)


def _stem(name: LibraryName) -> str:
    """What the alternative names of one library have in common."""
    return re.split(r"[-._\d]", name.file.removeprefix("lib"), maxsplit=1)[0].lower()
