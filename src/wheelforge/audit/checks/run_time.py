"""Will the Python code find the standard modules that it imports and the libraries it opens?"""

from __future__ import annotations

import posixpath
import re
from collections.abc import Sequence
from functools import cached_property

from packaging.utils import canonicalize_name

from wheelforge.audit import manylinux
from wheelforge.audit.contents import LIBPYTHON, LIBRARY_NAME, Inventory
from wheelforge.audit.loader import system_level
from wheelforge.audit.options import AuditOptions
from wheelforge.audit.owners import Owners
from wheelforge.audit.platforms import Platform
from wheelforge.audit.review import Findings, listing
from wheelforge.audit.source.conditions import Certainty, facts_of
from wheelforge.audit.source.loads import LibraryName, Load, loads_in, may_load
from wheelforge.audit.source.modules import Modules
from wheelforge.audit.source.outline import Site
from wheelforge.audit.stdlib import Absence, PythonBuild, absent_modules
from wheelforge.core.findings import Severity

# On every target, the C library either has these or is the same file.
_PART_OF_LIBC = ("c", "m", "dl", "rt", "pthread", "util")
_MUCH_OF_A_PACKAGE = 0.25
_ON_LINUX = (
    "On Linux, install the library on the device with its package manager. Otherwise use a build "
    "of the package that ships the library, as a recipe can."
)


def check(
    contents: Inventory,
    platform: Platform | None,
    companions: Sequence[Inventory],
    findings: Findings,
    options: AuditOptions,
) -> None:
    """`platform` is None for pure code with no known target, which then gets no errors."""
    if contents.kind in ("wheel", "tree", "app"):
        review = _SourceReview(contents, platform, companions, findings, options)
        review.check_loads()
        # A Linux wheel alone says nothing of its Python, and reading every import takes time.
        if not contents.is_wheel or not platform or platform.android or options.python:
            review.check_imports()
        review.note_unread()


class _SourceReview:
    def __init__(
        self,
        contents: Inventory,
        platform: Platform | None,
        companions: Sequence[Inventory],
        findings: Findings,
        options: AuditOptions,
    ) -> None:
        self._contents, self._platform, self._findings = contents, platform, findings
        self._everything = (contents, *companions)
        self._in_app = platform is not None and platform.android and not options.termux
        self._python = _python_in(self._everything) or options.python or _python_of_tags(contents)
        self._owners = Owners(contents)
        self._modules = Modules(contents, facts_of(platform, self._python.minor), self._is_main)
        # Where a wheel is judged without its requirements, one of them may hold what is missing.
        self._incomplete = bool(contents.requires - {each.name for each in companions})

    def check_loads(self) -> None:
        modules = self._modules
        for module in (name for name in modules.paths if may_load(modules.source(name))):
            loads = loads_in(outline) if (outline := modules.outline(module)) else []
            found = {_stem(name) for load in loads for name in load.names if self._provides(name)}
            for load in loads:
                if not found.intersection(map(_stem, load.names)):
                    self._flag_load(module, load)

    def check_imports(self) -> None:
        absent = absent_modules(self._python, android=self._in_app or not self._platform)
        absent = {name: why for name, why in absent.items() if name not in self._top_names}
        words = {name.rpartition(".")[2] for name in absent}
        surest: dict[tuple[str, Absence], tuple[Certainty, str, str, Site]] = {}
        for module, path in self._modules.paths.items():
            if words.isdisjoint(self._modules.imported_words(module)):
                continue
            outline = self._modules.outline(module)
            for imported, site in outline.imports if outline else ():
                parts = imported.split(".")
                name = next((n for n in (parts[0], ".".join(parts[:2])) if n in absent), "")
                if name and site.certainty:
                    found = (self._modules.certainty(module, site), module, name, site)
                    key = (self._owners.of(path), absent[name])
                    surest[key] = max(surest.get(key, found), found, key=_urgency)
        for (_, absence), found in surest.items():
            self._flag_import(absence, *found)

    def note_unread(self) -> None:
        contents, remedy = self._contents, "Run the package's tests on the target."
        unread = dict.fromkeys(contents.unread_sources, "it is beyond the limits on source")
        for path, why in (unread | self._modules.unparsed).items():
            message = f"What it imports and loads was not checked: {why}."
            self._findings.flag("not-checked", path, message, remedy=remedy)
        compiled = (p for p in contents.sizes if p.endswith(".pyc") and "__pycache__" not in p)
        if any(contents.import_path(p) and p[:-1] not in contents.sizes for p in compiled):
            message = "Some modules are only bytecode, so what they import and load is not checked."
            remedy = "Audit the wheels or the bundle too, before their sources are removed."
            self._findings.flag("not-checked", "", message, remedy=remedy)

    def _flag_load(self, module: str, load: Load) -> None:
        certainty, path = self._modules.certainty(module, load.site), self._modules.paths[module]
        if not load.complete:  # it may work out the name of a library that its package has
            has_own = any(
                self._owners.of(own) == self._owners.of(path) for own in self._own_libraries
            )
            certainty = min(certainty, Certainty.OPTIONAL if has_own else Certainty.LIKELY)
        if certainty < Certainty.LIKELY:
            return
        first = next((name for name in load.names if name.searched), load.names[0])
        how = "with find_library" if first.searched else "by name"
        names = listing((name.file for name in (first, *load.names)), 3)
        fatal = certainty == Certainty.ALWAYS and self._in_app and not self._incomplete
        symptom = f"OSError: {first.file}: cannot open shared object file"
        if first.searched:
            symptom = f"find_library({first.text!r}) returns None, and the import or call fails."
        elif self._in_app:
            symptom = f'OSError: dlopen failed: library "{first.file}" not found'
        self._findings.flag(
            "missing-loaded-library",
            path,
            f"It loads {names} {how}, and nothing here or in the system provides that.",
            symptom,
            severity="error" if fatal else "warning",
            remedy="" if self._in_app else _ON_LINUX,
            line=load.site.line,
        )

    def _flag_import(
        self, absence: Absence, certainty: Certainty, module: str, name: str, site: Site
    ) -> None:
        severity: Severity = "note"
        symptom = f"ModuleNotFoundError: No module named '{name}'"
        if certainty == Certainty.ALWAYS:
            sure = self._platform and not (absence.replaceable and self._incomplete)
            severity, when = "error" if sure else "warning", "as the package is imported"
        elif name != "ssl" and certainty == Certainty.LIKELY and not site.scope and self._platform:
            much = absence.curable or self._modules.share_broken_by(module) >= _MUCH_OF_A_PACKAGE
            severity, when = "warning" if much else "note", f"so {module} cannot be imported"
        elif name == "ssl":  # packages guard this one, and then fail at their first request
            severity, when, symptom = (
                "warning",
                "without which there is no HTTPS",
                "SSLError, or the like",
            )
        elif certainty == Certainty.LIKELY and absence.curable:
            when = f"in {site.scope}()"
        else:
            return
        message = f"It imports {name}, {when}. {absence.cause}"
        path = self._modules.paths[module]
        self._findings.flag(
            "missing-module",
            path,
            message,
            symptom,
            severity=severity,
            remedy=absence.remedy,
            line=site.line,
        )

    def _provides(self, name: LibraryName) -> bool:
        platform = self._platform or Platform("glibc", "aarch64")
        if not name.searched:
            return name.file in self._libraries or system_level(platform, name.file) is not None
        system = () if platform.android else manylinux.policy_for(platform).libraries
        pattern = re.compile(rf"(lib)?{re.escape(name.text)}[._-]")
        return (
            name.text in _PART_OF_LIBC
            or system_level(platform, name.file) is not None
            or any(map(pattern.match, (*self._libraries, *system)))
        )

    @cached_property
    def _libraries(self) -> set[str]:
        paths = (path for each in self._everything for path in (*each.sizes, *each.links))
        sonames = {b.elf.soname for each in self._everything for b in each.binaries if b.elf.soname}
        modules = {b.name for each in self._everything for b in each.binaries if b.init_functions}
        names = {posixpath.basename(path) for path in paths if ".so" in path}
        return sonames | {name for name in names if LIBRARY_NAME.search(name)} | modules

    @cached_property
    def _own_libraries(self) -> list[str]:
        return [binary.path for binary in self._contents.binaries if not binary.init_functions]

    @cached_property
    def _top_names(self) -> set[str]:
        inside = (each.import_path(path) for each in self._everything for path in each.sizes)
        # A .pth file such as distutils-precedence.pth stands in for the module that it names.
        return {
            re.split(r"[-.]" if path.endswith(".pth") else r"[./]", path, maxsplit=1)[0]
            for path in inside
        }

    def _is_main(self, path: str) -> bool:
        """Whether a top-level module is the one that its package is installed for."""
        inside, owner = self._contents.import_path(path), self._owners.of(path)
        name = _top_name(inside)
        if self._contents.is_app and "/" not in inside:  # an app's own scripts need not be run
            return name == "main"
        return canonicalize_name(name) == owner or self._public_names.get(owner) == {name}

    @cached_property
    def _public_names(self) -> dict[str, set[str]]:
        found: dict[str, set[str]] = {}
        for module, path in self._modules.paths.items():
            if not module.startswith("_"):
                found.setdefault(self._owners.of(path), set()).add(_top_name(module))
        return found


def _top_name(path: str) -> str:
    return re.split(r"[./]", path, maxsplit=1)[0]


def _urgency(found: tuple[Certainty, str, str, Site]) -> tuple[Certainty, bool]:
    return found[0], not found[3].scope


def _stem(name: LibraryName) -> str:
    """What the alternative names of one library have in common."""
    return re.split(r"[-._\d]", name.file.removeprefix("lib"), maxsplit=1)[0].lower()


def _python_in(everything: Sequence[Inventory]) -> PythonBuild | None:
    """The interpreter that an app brings, whose modules are known wherever a packager put them."""
    matches = (LIBPYTHON.fullmatch(name) for each in everything for name in each.libpythons)
    if minor := next((int(match[2]) for match in matches if match and match[2]), None):
        inits = (name for each in everything for b in each.binaries for name in b.init_functions)
        return PythonBuild.having(minor, (name.removeprefix("PyInit_") for name in inits))
    return None


def _python_of_tags(contents: Inventory) -> PythonBuild:
    minors = (re.fullmatch(r"cp3(\d{1,3})t?", tag.abi) for tag in contents.tags)
    return PythonBuild(min((int(match[1]) for match in minors if match), default=None))
