"""What the caller says about an audit, checked before anything is read."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path

from packaging.utils import canonicalize_name

from wheelforge.audit.platforms import APP_ABIS, Platform
from wheelforge.audit.rules import find_rule
from wheelforge.audit.stdlib import PythonBuild, read_prefix
from wheelforge.core.errors import InputError
from wheelforge.core.targets import HIGHEST_API, LOWEST_API, parse_abi

_NOTHING_CHECKED = ("unreadable", "too-large", "unsafe-archive")


@dataclass(frozen=True)
class AuditOptions:
    ignore: frozenset[str]
    ignore_for: Mapping[str, frozenset[str]]
    termux: bool
    platform: Platform | None  # of inputs that name none
    api: int | None
    python: PythonBuild | None

    @classmethod
    def parse(
        cls,
        ignore: Collection[str],
        ignore_for: Mapping[str, Collection[str]],
        termux: bool,
        abi: str | None,
        api: int | None,
        python: Path | None,
    ) -> AuditOptions:
        if api is not None and not LOWEST_API <= api <= HIGHEST_API:
            raise InputError(
                f"{api} is not an Android API level that the audit knows.",
                f"Pass --api between {LOWEST_API} and {HIGHEST_API}.",
            )
        by_package: dict[str, frozenset[str]] = {}
        for name, codes in ignore_for.items():
            package = canonicalize_name(name.strip())
            by_package[package] = by_package.get(package, frozenset()) | _codes(codes)
        build = read_prefix(Path(python)) if python else None
        return cls(
            _codes(ignore), by_package, termux, platform_for(abi) if abi else None, api, build
        )

    def ignores(self, code: str, package: str) -> bool:
        return code in self.ignore or code in self.ignore_for.get(canonicalize_name(package), ())


def platform_for(abi: str) -> Platform:
    if abi in APP_ABIS:  # x86 can be audited, though nothing is built for it
        return Platform("bionic", APP_ABIS[abi])
    parsed = parse_abi(abi)
    return Platform("bionic" if parsed.os == "android" else "glibc", parsed.machine)


def _codes(spelled: Collection[str]) -> frozenset[str]:
    codes = frozenset(find_rule(code).code for code in spelled)
    if unread := codes.intersection(_NOTHING_CHECKED):
        raise InputError(
            f"'{min(unread)}' cannot be ignored.", "Nothing in such a file is checked."
        )
    return codes
