"""Will the loader find every library that is needed?"""

from __future__ import annotations

import posixpath
import re
from collections.abc import Sequence

from wheelforge.audit import bionic
from wheelforge.audit.checks.preloading import Preloads
from wheelforge.audit.contents import LIBPYTHON, NativeFile
from wheelforge.audit.loader import Closure, Edge, Loader, is_relative, system_level
from wheelforge.audit.review import Review, listing

_GLIBC_LIBRARY = re.compile(r"lib(c|m|dl|rt|pthread|util|gcc_s|stdc\+\+)\.so\.\d|ld-linux")


def check(review: Review, loader: Loader, closures: Sequence[Closure]) -> None:
    for binary in review.binaries:
        _check_search_path(review, binary)
    edges = dict.fromkeys(edge for closure in closures for edge in closure.edges)
    own = set(review.binaries)
    for edge in edges:
        if edge.requester in own and (edge.found or edge.system):
            _check_found(review, edge)
    missing = {edge: closure for closure in reversed(closures) for edge in closure.missing}
    unusable, preloads = _unusable(review), Preloads(review.contents, closures)
    for edge in (edge for edge in edges if edge in missing):
        _check_missing(review, loader, edge, missing[edge], preloads, unusable.get(edge.name))
    if review.contents.kind == "app":
        _check_has_python(review, [edge for edge in edges if edge.system])


def _check_has_python(review: Review, from_system: Sequence[Edge]) -> None:
    """With no libpython at all, this is more likely one part of an app than a broken whole."""
    if edge := next((edge for edge in from_system if LIBPYTHON.fullmatch(edge.name)), None):
        message = f"It needs {edge.name}, and the app has no Python for {review.platform.abi}."
        remedy = "If another APK of the app holds it, name that one with --beside."
        text = not_found(review, edge)
        review.flag(
            "missing-library", edge.requester, message, text, severity="warning", remedy=remedy
        )


def not_found(review: Review, edge: Edge) -> str:
    if review.platform.android:
        return f'library "{edge.name}" not found: needed by {edge.requester.name}'
    if review.platform.libc == "musl":
        return f"Error loading shared library {edge.name}: No such file or directory"
    return f"{edge.name}: cannot open shared object file: No such file or directory"


def _check_search_path(review: Review, binary: NativeFile) -> None:
    folders = binary.elf.runpath or binary.elf.rpath
    foreign = [folder for folder in folders if not is_relative(folder)]
    termux = [folder for folder in foreign if folder.startswith(bionic.TERMUX_PREFIX)]
    if termux and not review.termux:
        review.flag("termux-path", binary, f"Its search path names Termux's {listing(termux, 3)}.")
    if others := [folder for folder in foreign if folder not in termux]:
        whole = "app" if review.contents.is_app else "wheel"
        message = f"Its search path names folders outside the {whole}: {listing(others, 3)}."
        review.flag("build-path", binary, message)


def _check_found(review: Review, edge: Edge) -> None:
    binary, found, platform = edge.requester, edge.found, review.platform
    text = not_found(review, edge)
    if found is None:
        level = system_level(platform, edge.name)
        if level and platform.libc != "musl":
            review.require(level, "library-too-new", binary, f"It needs {edge.name}", text)
        return
    if platform.android and edge.through:
        what = f"It finds {edge.name} through RUNPATH {edge.through}"
        level = (29,) if "$LIB" in edge.through.replace("{", "") else (24,)
        review.require(level, "runpath-too-new", binary, what, text)
    if platform.android and found.elf.soname != edge.name and not found.in_app_libraries:
        has = f"the SONAME {found.elf.soname}" if found.elf.soname else "no SONAME"
        review.flag("soname-mismatch", binary, f"It needs {edge.name}, but {found.path} has {has}.")
    supplier = found.owner
    if supplier is not review.contents and not supplier.is_app:
        message = f"It takes {edge.name} from {supplier.path.name}"
        both_wheels = supplier.is_wheel and review.contents.is_wheel
        if both_wheels and supplier.name not in review.contents.requires:
            review.flag("undeclared-supplier", binary, f"{message}, which it does not require.")
        else:
            review.flag("library-from-wheel", binary, f"{message}.")


def _check_missing(
    review: Review,
    loader: Loader,
    edge: Edge,
    closure: Closure,
    preloads: Preloads,
    unusable: str | None,
) -> None:
    name, android, text = edge.name, review.platform.android, not_found(review, edge)
    own = edge.requester.owner is review.contents
    binary = edge.requester if own else closure.root
    needs = f"It needs {name}" if own else f"It loads {edge.requester.name}, which needs {name}"
    copies = loader.by_name.get(name, [])
    if "/" in name:
        review.flag("needed-path", binary, f"{needs}, a path that is opened as written.", text)
    elif review.termux and android and _accept_termux(review, edge, binary, bool(copies)):
        pass
    elif copies:
        copy = copies[-1]  # the wheel's own come last
        where = copy.path if copy.owner is review.contents else f"in {copy.owner.path.name}"
        known_by_name = not closure.root.is_program and copy.elf.soname == name
        if known_by_name and (how := preloads.evidence(copy, closure.root)):
            message = f"{needs} ({where}), which it finds only if that is loaded first. {how}."
            review.flag("library-preloaded", binary, message, text)
        else:
            _flag_unreachable(review, edge, binary, copy, f"{needs}, which is {where}")
    elif unusable:
        review.flag("missing-library", binary, f"{needs}, and {unusable} cannot be loaded.", text)
    elif LIBPYTHON.fullmatch(name) and android:
        message = (
            f"{needs}, and the app's Python is {listing(review.contents.libpythons) or 'another'}."
        )
        review.flag("libpython-mismatch", binary, message, text)
    elif LIBPYTHON.fullmatch(name):
        review.flag("libpython-linked", binary, f"{needs}, which many Pythons do not have.", text)
    elif android and name in bionic.PRIVATE:
        text = (
            f'library "{name}" needed or dlopened by "{binary.name}" is not accessible for the '
            'namespace "classloader-namespace"'
        )
        review.flag("private-library", binary, f"{needs}, which Android keeps from apps.", text)
    elif review.contents.kind == "library":
        message = f"{needs}, which is neither beside it nor part of the system."
        remedy = f"Ship {name} with it, or audit the whole app or wheel."
        review.flag("missing-library", binary, message, text, severity="warning", remedy=remedy)
    else:
        message = f"{needs}, which is neither bundled nor part of the system."
        review.flag("missing-library", binary, message, text, remedy=_remedy(review, edge))


def _accept_termux(review: Review, edge: Edge, binary: NativeFile, bundled: bool) -> bool:
    name = edge.name
    looks = any(folder.startswith(bionic.TERMUX_PREFIX) for folder in edge.requester.elf.runpath)
    if bionic.TERMUX_LIBRARY.fullmatch(name) and (looks or not bundled):
        if not looks:
            message = f"It needs {name} from Termux, but its RUNPATH lacks Termux's lib folder."
            remedy = f"Link with -Wl,-rpath,{bionic.TERMUX_PREFIX}/lib, or set LD_LIBRARY_PATH."
            review.flag("termux-package", binary, message, not_found(review, edge), remedy=remedy)
        return True
    if looks and not _GLIBC_LIBRARY.match(name):
        message = f"It needs {name}, which a Termux package other than python must supply."
        review.flag("termux-package", binary, message, not_found(review, edge))
        return True
    return False


def _flag_unreachable(
    review: Review, edge: Edge, binary: NativeFile, copy: NativeFile, fact: str
) -> None:
    elf = edge.requester.elf
    folder = posixpath.relpath(
        posixpath.dirname(copy.location), posixpath.dirname(edge.requester.location)
    )
    wanted = "$ORIGIN" if folder == "." else f"$ORIGIN/{folder}"
    remedy = f"Give {edge.requester.name} the RUNPATH {wanted}; `wheelforge repair` does."
    if review.contents.is_app:
        remedy = f"Put {edge.name} in the app's jniLibs/{review.platform.abi} folder."
    if copy.name != edge.name:
        reason, remedy = "the file has another name", f"Name the file {edge.name}."
    elif review.platform.android and elf.rpath and not elf.runpath:
        reason = "Android ignores its DT_RPATH"
    elif elf.runpath or elf.rpath:
        reason = f"its search path ({listing(elf.runpath or elf.rpath, 3)}) does not lead there"
    else:
        reason = "it has no RUNPATH, and inherits none"
    message = f"{fact}, but {reason}."
    review.flag("unreachable-library", binary, message, not_found(review, edge), remedy=remedy)


def _unusable(review: Review) -> dict[str, str]:
    """The paths of files that may bear a needed name but cannot be loaded, by that name."""
    contents = review.contents
    paths = (*contents.malformed, *contents.impostors, *(b.path for b in contents.binaries))
    return {posixpath.basename(path): path for path in paths}


def _remedy(review: Review, edge: Edge) -> str:
    if not review.platform.android:
        return ""
    if _GLIBC_LIBRARY.match(edge.name):
        return "That is a GNU/Linux library. Build with the Android NDK."
    if review.contents.is_app:
        return (
            f"Put {edge.name} in jniLibs/{review.platform.abi}, or add the package that holds it. "
            "If another archive brings it to the app, name that one with --beside."
        )
    if any(folder.startswith(bionic.TERMUX_PREFIX) for folder in edge.requester.elf.runpath):
        return (
            "Bundle it with `wheelforge repair`. If the wheel is only for Termux, whose prefix "
            "may supply it, audit with `--for termux`."
        )
    return ""
