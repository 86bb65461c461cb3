"""Will every import be bound, by something that the file really loads?"""

from __future__ import annotations

import re
from collections.abc import Sequence

from wheelforge.audit import bionic
from wheelforge.audit.checks import tls
from wheelforge.audit.contents import NativeFile
from wheelforge.audit.loader import Closure, Loader
from wheelforge.audit.review import Review, listing
from wheelforge.core.targets import LOWEST_API
from wheelforge.formats.elf_model import DF_1_GLOBAL, DT, STB_GNU_UNIQUE, Definition, Import

PYTHON_SYMBOL = re.compile(r"_?Py[A-Z_]|_?PY_")
# A GNU/Linux Python has libc, libm and their kin in its global scope, so a library that forgot
# to link them still loads. No table of glibc's symbols is kept: bionic's, and these, stand in.
_GLIBC_EXTRAS = re.compile(
    r"__(?!cxa_(?!atexit|finalize|thread_atexit_impl)|gxx_|aarch64_|atomic_|kmpc_|[amt]san_|ubsan_"
    r"|aeabi_([df]2h|h2f))"
    r"|_IO_|_dl_|pthread_|aio_|shm_|mq_|dl[a-z]|(exp10|pow10|gamma|roundeven|clog10)[fl]?$"
    r"|fcntl64|secure_getenv|program_invocation_|(get|set|make|swap)context"
)
_LINUX_FAMILIES = {
    "libz.so": bionic.ZLIB_SYMBOL,
    "libX": r"_?X[A-Zacekmru]",
    "libGL.so": r"gl[A-Z]",
    "libglib": r"_?g_|glib_",
    "libgobject": r"_?g_|glib_",
    "libexpat.so": r"XML_",
    "libICE.so": r"_?Ice",
    "libSM.so": r"_?Sm",
    "libgcc_s.so": r"_Unwind_",
    "libstdc++.so": r"_Z(T[VIST])?N?K?(S[tsabiod]|10__cxxabiv1|9__gnu_cxx)|_Z(n[wa]|d[la]|T[IS].$)"
    r"|__cxa_|__gxx_|_Unwind_",
}


def check(review: Review, loader: Loader, closures: Sequence[Closure]) -> None:
    if review.platform.libc == "musl":  # it has no versions, and no table of symbols is kept
        return
    own = set(review.binaries)
    everywhere = [b for b in review.binaries if b.elf.dynamic.tags.get(DT.FLAGS_1, 0) & DF_1_GLOBAL]
    for closure in closures:
        scope = closure.members + (everywhere if review.platform.android else [])
        loader.spend(sum(len(b.elf.dynamic.version_needs) for b in closure.members))
        _check_version_needs(review, closure)
        for binary in closure.members:
            if binary not in own:
                continue
            unbound = _bind(review, loader, binary, scope)
            loader.spend(10 * len(unbound) + len(review.binaries) // 50)
            if review.platform.android:
                _check_android(review, closure, binary, unbound)
            elif not closure.missing:
                _check_glibc(review, loader, closure, binary, unbound)


def _bind(
    review: Review, loader: Loader, binary: NativeFile, scope: list[NativeFile]
) -> list[Import]:
    """The imports that must come from the system, if from anywhere."""
    left = list(binary.elf.dynamic.imports)
    for library in scope:
        loader.spend(1 + len(left) // 4)
        exports = library.elf.dynamic.exports
        bound = {
            wanted: definition
            for wanted in left
            if wanted.name in exports and (definition := _match(review, wanted, library))
        }
        if bound:
            if review.platform.android:
                tls.check_bindings(review, binary, library, bound)
            left = [wanted for wanted in left if wanted not in bound]
    return [wanted for wanted in left if not wanted.weak]


def _match(review: Review, wanted: Import, library: NativeFile) -> Definition | None:
    dynamic, android = library.elf.dynamic, review.platform.android
    for definition in dynamic.exports[wanted.name]:
        if android and definition.binding == STB_GNU_UNIQUE:
            continue
        if wanted.version is None:
            if not definition.hidden or not android:
                return definition
        elif definition.version == wanted.version or (
            definition.version is None and not (android and wanted.version in dynamic.versions)
        ):
            return definition
    return None


def _check_version_needs(review: Review, closure: Closure) -> None:
    direct: dict[NativeFile, dict[str, NativeFile | None]] = {}
    for edge in closure.edges:
        direct.setdefault(edge.requester, {})[edge.name] = edge.found
    loaded = {edge.name for edge in closure.edges} | {"libc.so.6", "libm.so.6"}
    for binary in (binary for binary in closure.members if binary.owner is review.contents):
        libraries = direct.get(binary, {})
        sonames = {found.elf.soname if found else name for name, found in libraries.items()}
        for index, (name, versions) in enumerate(binary.elf.dynamic.version_needs.items()):
            unknown = f"It asks for versions from {name}, but no library it needs has that SONAME."
            if review.platform.android:
                if name not in sonames:
                    text = f'cannot find "{name}" from verneed[{index}] in DT_NEEDED list for '
                    review.flag("version-need", binary, unknown, f'{text}"{binary.name}"')
            elif name not in loaded and not name.startswith("ld"):
                text = "Inconsistency detected by ld.so: Assertion `needed != NULL' failed!"
                review.flag("version-need", binary, unknown, effect=text)
            elif library := libraries.get(name):
                _check_versions_exist(review, binary, library, versions)


def _check_versions_exist(
    review: Review, binary: NativeFile, library: NativeFile, versions: tuple[str, ...]
) -> None:
    defined = library.elf.dynamic.versions
    if defined and (absent := [version for version in versions if version not in defined]):
        text = f"{library.name}: version `{absent[0]}' not found (required by {binary.name})"
        message = f"It asks for {listing(absent)}, which {library.path} does not define."
        review.flag("version-need", binary, message, text)


def _cannot_locate(binary: NativeFile, symbol: str) -> str:
    return f'cannot locate symbol "{symbol}" referenced by "{binary.name}"...'


def _visible_libraries(closure: Closure) -> set[str]:
    """The system libraries in a closure, with those that they need in turn."""
    system = set(closure.system)
    if closure.missing or closure.has_python or system - set(bionic.CORE):
        system |= set(bionic.CORE)
    if system:
        system |= {"libc.so", "libdl.so"}
    if closure.has_python:
        system.add("liblog.so")
    return system


def _check_android(
    review: Review, closure: Closure, binary: NativeFile, unbound: list[Import]
) -> None:
    table, system = bionic.symbols(review.platform.machine), _visible_libraries(closure)
    likely = bionic.supplied_by(frozenset(system))
    levels, python, unknown, absent = {}, [], [], []
    for wanted in unbound:
        name = wanted.name
        since = min((n for owner, n in table.get(name, {}).items() if owner in system), default=0)
        if since and not _was_private(review, name, since):
            levels[name] = since
        elif PYTHON_SYMBOL.match(name) and not closure.knows_python:
            python += [] if closure.has_python else [name]
        elif closure.missing or likely.match(name):
            continue
        elif since or (name not in table and _may_exist(review, wanted)):
            unknown.append(name)
        else:
            absent.append(name)
    _check_levels(review, binary, levels)
    if python:
        message = f"It imports {listing(python, 3)}, but does not link libpython."
        review.flag("libpython-missing", binary, message, _cannot_locate(binary, python[0]))
    if unknown:
        message = f"It imports {listing(unknown)}, which Android is not known to promise."
        review.flag("unknown-symbol", binary, message, _cannot_locate(binary, unknown[0]))
    if absent:
        owners = [next(iter(table.get(n) or bionic.likely_owners(n)), "") for n in absent[:100]]
        flags = [f"-l{owner[3:-3]}" for owner in owners if owner in bionic.PUBLIC]
        remedy = f"Link with {listing(flags)}." if len(flags) == len(owners) else ""
        _flag_undefined(review, closure, binary, absent, remedy)


def _check_levels(review: Review, binary: NativeFile, levels: dict[str, int]) -> None:
    newest_first = sorted(levels, key=lambda name: -levels[name])
    if not newest_first or levels[newest_first[0]] == LOWEST_API:
        return
    tagged = max(review.platform.level or (), (LOWEST_API,))[0]
    late = (f"{name} ({levels[name]})" for name in newest_first if levels[name] > tagged)
    what, text = f"It imports {listing(late, 16)}", _cannot_locate(binary, newest_first[0])
    review.require((levels[newest_first[0]],), "symbol-too-new", binary, what, text)


def _was_private(review: Review, name: str, since: int) -> bool:
    """32-bit ARM's libc exported its unwinder long before it promised to."""
    promised = review.platform.level or (since,)
    unwinder = name.startswith(("_Unwind_", "__aeabi_unwind_", "__gnu_unwind_"))
    return unwinder and review.platform.machine == "armv7l" and promised < (since,)


def _may_exist(review: Review, wanted: Import) -> bool:
    if (wanted.version or "").startswith("LIBC"):  # so it was linked against a libc that has it
        return True
    return review.platform.bits == 32 and bool(bionic.COMPILER_HELPER.match(wanted.name))


def _check_glibc(
    review: Review, loader: Loader, closure: Closure, binary: NativeFile, unbound: list[Import]
) -> None:
    system = closure.system
    needs = binary.elf.dynamic.version_needs
    from_system = {v for name in needs if name in system or name[:3] == "ld-" for v in needs[name]}
    families = [p for stem, p in _LINUX_FAMILIES.items() if any(n.startswith(stem) for n in system)]
    absent = [
        wanted.name
        for wanted in unbound
        if wanted.version not in from_system
        and not PYTHON_SYMBOL.match(wanted.name)
        and wanted.name not in bionic.symbols("x86_64")
        and not _GLIBC_EXTRAS.match(wanted.name)
        and not any(re.match(family, wanted.name) for family in families)
    ]
    if not absent:
        return
    # Unlike Android, glibc also searches whatever was opened with RTLD_GLOBAL.
    loader.spend(len(loader.files) + len(review.contents.sources))
    elsewhere = any(absent[0] in other.elf.dynamic.exports for other in loader.files.values())
    shares = elsewhere and any(b"RTLD_GLOBAL" in s for s in review.contents.sources.values())
    is_plugin = not closure.root.is_extension and not closure.root.is_program
    if shares or is_plugin:
        message = f"It imports {listing(absent, 5)}, which whatever opens it must supply."
        text = f"{binary.name}: undefined symbol: {absent[0]}"
        review.flag("undefined-symbol", binary, message, text, severity="warning")
    else:
        _flag_undefined(review, closure, binary, absent)


def _flag_undefined(
    review: Review, closure: Closure, binary: NativeFile, names: list[str], remedy: str = ""
) -> None:
    message = f"It imports {listing(names)}, which no library that it loads defines."
    holder = next((b for b in review.binaries if names[0] in b.elf.dynamic.exports), None)
    if holder and holder in closure.members:
        message += f" {holder.name} has it in another version, or as a GNU unique symbol."
    elif holder:
        message += f" {holder.path} does, but is not among them."
    text = f"{binary.name}: undefined symbol: {names[0]}"
    if review.platform.android:
        text = _cannot_locate(binary, names[0])
    review.flag("undefined-symbol", binary, message, text, remedy=remedy)
