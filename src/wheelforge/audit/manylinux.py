"""The manylinux and musllinux policies, from auditwheel's data."""

from __future__ import annotations

import functools
import importlib.util
import json
import re
from dataclasses import dataclass
from pathlib import Path

from wheelforge.audit.platforms import Level, Platform
from wheelforge.core.errors import PrerequisiteError

_LOADER = re.compile(r"ld-linux[\w-]*\.so\.\d|ld64\.so\.\d|ld-musl-\w+\.so\.1")
_MUSL = re.compile(r"libc\.musl-\w+\.so\.1")


@dataclass(frozen=True)
class LinuxPolicy:
    level: Level
    libraries: frozenset[str]
    versions: frozenset[str]  # "GLIBCXX_3.4.19"
    forbidden: dict[str, list[str]]  # symbols that some systems' copy of a library lacks


@functools.cache
def policies(libc: str, machine: str) -> list[LinuxPolicy]:
    """Oldest first. The file is read directly: auditwheel's own loader inspects this machine."""
    package = importlib.util.find_spec("auditwheel")
    if package is None or package.origin is None:
        raise PrerequisiteError("auditwheel is not installed.", "Reinstall wheelforge.")
    family = "musllinux" if libc == "musl" else "manylinux"
    path = Path(package.origin).parent / "policy" / f"{family}-policy.json"
    found = [
        LinuxPolicy(
            tuple(map(int, entry["name"].split("_")[1:])),
            frozenset(entry["lib_whitelist"]),
            frozenset(
                f"{prefix}_{number}"
                for prefix, numbers in entry["symbol_versions"].get(machine, {}).items()
                for number in numbers
            ),
            entry["blacklist"],
        )
        for entry in json.loads(path.read_bytes())
        if entry["name"] != "linux" and (libc == "musl" or machine in entry["symbol_versions"])
    ]
    return sorted(found, key=lambda policy: policy.level)


def policy_for(platform: Platform) -> LinuxPolicy:
    """The policy of the tag; for a level between two, the later."""
    known = policies(platform.libc, platform.machine)
    return next((p for p in known if platform.level and p.level >= platform.level), known[-1])


@functools.lru_cache(maxsize=1024)
def library_level(platform: Platform, name: str) -> Level | None:
    """The level from which every system has this library, or None if it is never promised."""
    known = policies(platform.libc, platform.machine)
    if _LOADER.fullmatch(name) or (platform.libc == "musl" and _MUSL.fullmatch(name)):
        return known[0].level
    return next((policy.level for policy in known if name in policy.libraries), None)


@functools.lru_cache(maxsize=1024)
def version_level(platform: Platform, version: str) -> Level | None:
    """The level from which every system has this symbol version, or None if no policy has it."""
    known = policies(platform.libc, platform.machine)
    levels = [policy.level for policy in known if version in policy.versions]
    if match := re.fullmatch(r"GLIBC_([0-9])\.([0-9]{1,3})(\.[0-9]+)?", version):
        levels.append((int(match[1]), int(match[2])))
    return min(levels, default=None)


@functools.lru_cache(maxsize=1024)
def governs(platform: Platform, version: str) -> bool:
    """Whether the policy sets a ceiling for this family of versions."""
    family = version.partition("_")[0] + "_"
    newest = policies(platform.libc, platform.machine)[-1]
    return any(known.startswith(family) for known in newest.versions)
