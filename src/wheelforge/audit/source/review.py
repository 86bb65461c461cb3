"""The Python code of one wheel, tree or app, with all that is known of where it will run."""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import cached_property

from packaging.utils import canonicalize_name

from wheelforge.audit.contents import LIBPYTHON, Inventory
from wheelforge.audit.options import AuditOptions
from wheelforge.audit.owners import Owners
from wheelforge.audit.platforms import Platform
from wheelforge.audit.review import Findings
from wheelforge.audit.source.conditions import facts_of
from wheelforge.audit.source.modules import Modules
from wheelforge.audit.stdlib import PythonBuild


class SourceReview:
    """`platform` is None for pure code with no known target, which then gets no errors."""

    def __init__(
        self,
        contents: Inventory,
        platform: Platform | None,
        companions: Sequence[Inventory],
        findings: Findings,
        options: AuditOptions,
    ) -> None:
        self.contents, self.platform, self.findings = contents, platform, findings
        self.everything = (contents, *companions)
        self.in_app = platform is not None and platform.android and not options.termux
        self.python = _python_in(self.everything) or options.python or _python_of_tags(contents)
        self.owners = Owners(contents)
        self.modules = Modules(contents, facts_of(platform, self.python.minor), self._is_main)
        # Where a wheel is judged without its requirements, one of them may hold what is missing.
        self.incomplete = bool(contents.requires - {each.name for each in companions})

    def note_unread(self) -> None:
        contents, remedy = self.contents, "Run the package's tests on the target."
        unread = dict.fromkeys(contents.unread_sources, "it is beyond the limits on source")
        for path, why in (unread | self.modules.unread).items():
            message = f"What it imports and loads was not fully checked: {why}."
            self.findings.flag("not-checked", path, message, remedy=remedy)
        compiled = (p for p in contents.sizes if p.endswith(".pyc") and "__pycache__" not in p)
        if any(contents.import_path(p) and p[:-1] not in contents.sizes for p in compiled):
            message = "Some modules are only bytecode, so what they import and load is not checked."
            remedy = "Audit the wheels or the bundle too, before their sources are removed."
            self.findings.flag("not-checked", "", message, remedy=remedy)

    def _is_main(self, module: str, path: str) -> bool:
        """Whether a top-level module is the one that its package is installed for."""
        if self.contents.is_app and not path.endswith("/__init__.py"):
            return module == "main"  # an app's other scripts need not be run
        owner = self.owners.of(path)
        return canonicalize_name(module) == owner or self._public_names.get(owner) == {module}

    @cached_property
    def _public_names(self) -> dict[str, set[str]]:
        found: dict[str, set[str]] = {}
        for module, path in self.modules.paths.items():
            if not module.startswith("_"):
                found.setdefault(self.owners.of(path), set()).add(module.partition(".")[0])
        return found


def _python_in(everything: Sequence[Inventory]) -> PythonBuild | None:
    """The interpreter that an app brings, whose modules are known wherever a packager put them."""
    matches = (LIBPYTHON.fullmatch(name) for each in everything for name in each.libpythons)
    if minor := next((int(match[2]) for match in matches if match and match[2]), None):
        inits = (name for each in everything for b in each.binaries for name in b.init_functions)
        return PythonBuild.having(minor, (name.removeprefix("PyInit_") for name in inits))
    return None


def _python_of_tags(contents: Inventory) -> PythonBuild:
    minors = (re.fullmatch(r"cp3(\d{1,3})[a-z]*", tag.abi) for tag in contents.tags)
    return PythonBuild(min((int(match[1]) for match in minors if match), default=None))
