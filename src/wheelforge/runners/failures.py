"""Tells a module that is broken from one that was never meant to be imported here."""

from __future__ import annotations

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from packaging.utils import canonicalize_name

from wheelforge.runners.backends import is_optional_backend
from wheelforge.runners.case import SmokeTest
from wheelforge.runners.causes import Cause, absent_standard_module, explain, refused_platform
from wheelforge.runners.modules import Module, ModuleList, is_within
from wheelforge.runners.site import optional_requirements

A_PROGRAM = "being a program, which runs when imported"

_OTHER_SYSTEMS = (
    "windows|win32|win64|winapi|winreg|wintypes|windll|oledll|winfunctype|hresult|msvc|mingw|"
    "cygwin|darwin|macos|osx|cocoa|appkit|bsd|sunos|solaris|emscripten|pyodide|jython|pypy|ironpython"
)
_FOR_ANOTHER_SYSTEM = re.compile(
    rf"{_OTHER_SYSTEMS}|(?<![a-z])(win|mac|nt|ios|java|wasm)(?![a-z])|aix(?![a-z])", re.IGNORECASE
)
_AUXILIARY = re.compile(
    r"(^|\.)_*(\w+_)?(tests?|test_\w+|testing|\w*doctest|setup|examples?|demos?|samples?|docs?|"
    r"benchmarks?|scripts?|templates?)(\.|$)"
)
_ADVISES_INSTALLING = re.compile(r"(pip|conda) install|not installed|please install", re.IGNORECASE)
_IN_A_SCRIPT = "relative import with no known parent package"
_STALE_NAME = re.compile(r"cannot import name '_\w+' from '[\w.]+' \(.*\.py\)")
_LOADS_A_LIBRARY = re.compile(r"librar|dlopen|symbol|\.so\b", re.IGNORECASE)


@dataclass(frozen=True)
class ImportFailure:
    """As the target's Python reported it."""

    module: str
    kinds: Sequence[str]  # the exception's class, and its bases
    message: str
    causes: Sequence[str]  # the exceptions that led to it
    absent: str  # the module whose absence began that chain
    missed: Sequence[str]  # each top-level module that has been looked for in vain
    frames: Sequence[tuple[str, int]]  # files and lines, the innermost last

    @property
    def summary(self) -> str:
        return f"{self.kinds[0]}: {self.message.strip()}".removesuffix(": ")

    @property
    def text(self) -> str:
        return "\n".join([*reversed(self.causes), self.summary])


class FailureClassifier:
    def __init__(self, test: SmokeTest, listed: ModuleList, site: Path, *, emulated: bool) -> None:
        self._test, self._listed, self._site, self._emulated = test, listed, site, emulated

    def cause(self, failure: ImportFailure) -> Cause:
        known = absent_standard_module(failure.absent, self._test)
        if known := known or explain(failure.text, self._test, emulated=self._emulated):
            return known
        if refusal := refused_platform(failure.text, self._test):
            return refusal
        if needed := self._absent_package(failure):
            return Cause(
                f"it imports {needed}, which its metadata does not require",
                f"Add the package that provides {needed} to the requirements. To try that, pass "
                "it to `wheelforge test --requires`.",
            )
        if failure.absent:
            return Cause(
                f"it imports {failure.absent}, which is not installed",
                "If trimming or --drop removed it, name it with --keep. If it is an extension, "
                "the build's log says why it was not compiled.",
            )
        return Cause(failure.summary.partition("\n")[0].rstrip("."), "")

    def excuse(self, module: Module, failure: ImportFailure, working: Collection[str]) -> str:
        """Why the failure is only a warning, if it is. `working` names the modules that import."""
        needed = self._absent_package(failure)
        optional = f"for want of {needed}, an optional dependency"
        if module.is_main:
            if needed and self._is_extra(needed, module):
                return optional
            mains = (m for m in self._listed.modules if m.distribution == module.distribution)
            if not any(each.is_main and each.name in working for each in mains):
                return ""
        if needed:
            return optional
        if failure.absent and absent_standard_module(failure.absent, self._test):
            return f"for want of {failure.absent.lstrip('_')}, which the target's Python lacks"
        known = explain(failure.text, self._test, emulated=self._emulated)
        if module.is_extension:
            return ""
        if known and known.blames_runner:
            return f"since {known.text}"
        if reason := self._not_a_library(module, failure):
            return reason
        # Releases hold dead code, which fails everywhere. What the target or a trim broke counts.
        is_native = {"ImportError", "OSError"} & {*failure.kinds} and _LOADS_A_LIBRARY.search(
            _without_paths(failure.message)
        )
        is_ours = known or is_native or module.is_main or (failure.absent and self._test.wheels)
        if module.distribution not in self._published:
            return ""
        if not is_ours:
            return f"with {failure.kinds[0]} in upstream's own code"
        if is_optional_backend(module, self._listed.modules, self._site, working):
            return "being a backend that its package tries, and does without"
        return ""

    def traceback(self, failure: ImportFailure) -> str:
        lines = []
        for file, number in failure.frames[-6:]:
            lines.append(f'File "{file.partition("/site/")[2] or file}", line {number}')
            lines += [f"  {line.strip()}" for line in self._source(file)[number - 1 : number]]
        return "\n".join([*lines, failure.text])

    def _absent_package(self, failure: ImportFailure) -> str:
        """The other distribution's module for want of which it failed, if it did."""
        if explain(failure.text, self._test, emulated=self._emulated):
            return ""  # it is the target that lacks something
        if failure.absent:
            parts = failure.absent.split(".")
            # A namespace package, such as a company's, is shared by many distributions.
            parents = (self._site.joinpath(*parts[:end]) for end in range(1, len(parts)))
            is_ours = any(any(parent.glob("__init__.*")) for parent in parents)
            is_ours = is_ours or failure.absent.rpartition(".")[0] in self._folders
            return "" if is_ours else failure.absent
        # Packages catch the ImportError, and later raise their own or trip over the gap.
        spoken = failure.message if "ImportError" in failure.kinds else ""
        if "NameError" in failure.kinds or "'NoneType'" in failure.message:
            spoken = self._failing_lines(failure, 1)
        if advises := _ADVISES_INSTALLING.search(failure.message):
            spoken = failure.message
        if _LOADS_A_LIBRARY.search(failure.message) and not advises:
            return ""
        words = set(re.findall(r"\w+", spoken.lower()))
        missed = (name for name in failure.missed if not absent_standard_module(name, self._test))
        return next((name for name in missed if name.lower() in words), "")

    def _not_a_library(self, module: Module, failure: ImportFailure) -> str:
        if {"SystemExit", "StillImporting"} & {*failure.kinds} or _IN_A_SCRIPT in failure.message:
            return A_PROGRAM
        if any(
            _AUXILIARY.search(self._inner(name, module)) for name in (module.name, failure.absent)
        ):
            return "being part of the tests, examples or tools"
        message = _without_paths(failure.message)
        files = [file.partition("/site/")[2].partition("/")[2] for file, _ in failure.frames]
        clues = [module.name.partition(".")[2], message, self._failing_lines(failure, 2), *files]
        if any(map(_FOR_ANOTHER_SYSTEM.search, clues)):
            return "being for another system"
        if "NameError" in failure.kinds and self._is_read_as_text(module):
            return "being a file that its package reads, and does not import"
        if module.file.name.startswith("_") and _STALE_NAME.match(failure.message):
            return "being a private module that is out of step with the code it imports"
        return ""

    def _inner(self, name: str, module: Module) -> str:
        """Less the package's own name, which may well be one such as "example"."""
        top, _, rest = name.partition(".")
        mains = (
            m.name
            for m in self._listed.modules
            if m.distribution == module.distribution and m.is_main
        )
        return rest if any(is_within(main, top) for main in mains) else name

    def _is_read_as_text(self, module: Module) -> bool:
        quoted = re.compile(rf"""['"/]{re.escape(module.file.name)}['"]""".encode())
        siblings = (self._site / module.file).parent.glob("*.py")
        return any(quoted.search(file.read_bytes()) for file in siblings)

    def _is_extra(self, needed: str, module: Module) -> bool:
        extras = optional_requirements(self._site, module.distribution)
        wanted = canonicalize_name(needed.partition(".")[0])
        return any(wanted in (name, name.removeprefix("py"), *name.split("-")) for name in extras)

    def _failing_lines(self, failure: ImportFailure, count: int) -> str:
        """The innermost line of the site's, with the lines before it up to `count`."""
        for file, number in reversed(failure.frames):
            if source := self._source(file):
                return "\n".join(source[max(number - count, 0) : number])
        return ""

    def _source(self, file: str) -> list[str]:
        path = self._site / file.rpartition("/site/")[2]
        if "/site/" not in file or not path.is_file():
            return []
        return path.read_text("utf-8", errors="replace").split("\n")

    @cached_property
    def _published(self) -> set[str]:
        return set(map(canonicalize_name, self._test.published))

    @cached_property
    def _folders(self) -> set[str]:
        """Those that hold an extension or a plain module of the distributions under test."""
        plain = (m for m in self._listed.modules if not m.file.name.startswith("__init__."))
        return {module.name.rpartition(".")[0] for module in plain} - {""}


def _without_paths(message: str) -> str:
    """The folders that a file lies in say nothing about the failure."""
    return re.sub(r"/[^\s'\"]*/", "", message)
