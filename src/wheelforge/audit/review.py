"""Where rules put what they find."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field

from wheelforge.audit.contents import Inventory, NativeFile
from wheelforge.audit.platforms import Level, Platform, describe
from wheelforge.audit.rules import all_rules
from wheelforge.core.findings import Finding, Severity
from wheelforge.core.targets import LOWEST_API

MAX_PER_CODE = 500
_MAX_TEXT = 1500


class Findings:
    """Findings in the order found, each once, and a bounded number of each code.

    Ignored ones are only counted, so that they cannot crowd out another package's.
    """

    def __init__(
        self,
        package_of: Callable[[str], str] = lambda path: "",
        ignores: Callable[[str, str], bool] = lambda code, package: False,
        *,
        in_app: bool = False,
    ) -> None:
        self._package_of, self._ignores, self._in_app = package_of, ignores, in_app
        self._kept: dict[tuple[str, Severity], dict[tuple[str, str], Finding]] = {}
        self._ignored: set[int] = set()

    @property
    def ignored(self) -> int:
        return len(self._ignored)

    def flag(
        self,
        code: str,
        path: str,
        message: str,
        symptom: str = "",
        *,
        severity: Severity | None = None,
        remedy: str = "",
        line: int | None = None,
    ) -> None:
        rule, package = all_rules()[code], self._package_of(path)
        if self._ignores(code, package):
            self._ignored.add(hash((code, path, message)))
            return
        severity = severity or rule.severity
        kept = self._kept.setdefault((code, severity), {})
        if len(kept) >= MAX_PER_CODE:
            path, message, symptom = "", f"Only the first {MAX_PER_CODE} of these are listed.", ""
            package, line = "", None
        remedy = remedy or (self._in_app and rule.app_remedy) or rule.remedy
        message, symptom, remedy = map(_clip, (message, symptom, remedy))
        finding = Finding(code, severity, path, message, remedy, line, symptom, package)
        kept.setdefault((path, message), finding)

    def sorted(self) -> list[Finding]:
        order = ("error", "warning", "note")
        found = [finding for kept in self._kept.values() for finding in kept.values()]
        return sorted(found, key=lambda finding: order.index(finding.severity))


@dataclass
class Review:
    """One wheel, tree or ABI of an app, held against one platform."""

    contents: Inventory
    platform: Platform
    binaries: Sequence[NativeFile]  # those of its files that are for this platform
    companions: Sequence[Inventory]  # what is installed with it
    findings: Findings
    termux: bool = False
    floor: Level = ()  # the oldest system that everything seen so far allows
    opened: set[NativeFile] = field(
        default_factory=set
    )  # by dlopen, rather than as a program starts

    def flag(
        self,
        code: str,
        binary: NativeFile,
        message: str,
        loader_says: str = "",
        *,
        effect: str = "",
        severity: Severity | None = None,
        remedy: str = "",
    ) -> None:
        """Record a fault: with the loader's words, or its `effect` if the loader has none."""
        symptom = self.as_shown(binary, loader_says) if loader_says else effect
        self.findings.flag(code, binary.path, message, symptom, severity=severity, remedy=remedy)

    def require(
        self,
        level: Level,
        code: str,
        binary: NativeFile,
        what: str,
        loader_says: str = "",
        *,
        effect: str = "",
    ) -> None:
        """Record that something works only from `level`: a fault if the tag promises less."""
        self.floor = max(self.floor, level)
        promised = self.platform.level
        if promised and promised < level and level != (LOWEST_API,):
            message = f"{what}. That needs {describe(level)}, and {self.promise}."
            self.flag(code, binary, message, loader_says, effect=effect)

    @property
    def promise(self) -> str:
        level = describe(self.platform.level or (LOWEST_API,))
        return f"it must load on {level}" if self.contents.is_app else f"the tag says {level}"

    def as_shown(self, binary: NativeFile, text: str) -> str:
        if self.platform.android and binary.is_program:
            return f'CANNOT LINK EXECUTABLE "{binary.name}": {text}'
        if self.platform.android and binary.in_app_libraries and not binary.init_functions:
            return f"UnsatisfiedLinkError: dlopen failed: {text}"
        if self.platform.android:
            return f"ImportError: dlopen failed: {text}"
        return f"{binary.name if binary.is_program else 'ImportError'}: {text}"


def listing(names: Iterable[str], most: int = 10) -> str:
    unique = list(dict.fromkeys(names))
    more = f" and {len(unique) - most} more" if len(unique) > most else ""
    return ", ".join(_clip(name, 120) for name in unique[:most]) + more


def _clip(text: str, most: int = _MAX_TEXT) -> str:
    return text if len(text) <= most else f"{text[:most]}..."
