"""Names the cause of an error that the target's Python raised, and what to do about it."""

from __future__ import annotations

import re
import shutil
import sys
from dataclasses import dataclass
from pathlib import Path

from wheelforge.audit.bionic import PUBLIC
from wheelforge.audit.stdlib import why_absent
from wheelforge.plan.spec import LocalPath
from wheelforge.runners.case import SmokeTest

_ABSENT_MODULE = re.compile(r"No module named '([\w.]+)'")
_ABSENT_LIBRARY = re.compile(
    r'library "([^"]+)" not found|([^\s:]+): cannot open shared object file'
)
_ABSENT_FILE = re.compile(r"No such file or directory: (?:\w*Path\()?b?'([^']+)'")
_REFUSES_PLATFORM = re.compile(
    r"(?im)^.*(?:(?:unsupported|unknown|unrecogni[sz]ed|no implementation for your) "
    r"(?:platform|operating system|os)\b|platform\b.{0,30} not supported).*$"
)

# What every device has, and an emulated one may lack.
_UTILITIES = "sh|cat|chmod|cp|date|echo|env|grep|id|ls|mkdir|mv|nproc|ps|rm|sed|sleep|true|uname"
_ON_EVERY_DEVICE = {
    "android": re.compile(rf"/(system|apex|vendor)/.*|{_UTILITIES}|getprop|logcat"),
    "linux": re.compile(rf"((/usr)?/s?bin/)?({_UTILITIES}|awk|bash|getconf|ldconfig|ldd|lscpu)"),
}


@dataclass(frozen=True)
class Cause:
    text: str
    remedy: str
    blames_runner: bool = False  # a real device has what was missing here


def explain(error: str, test: SmokeTest, *, emulated: bool) -> Cause | None:
    """For errors that come from what the target lacks. `error` holds the messages of the
    exception and of those that caused it."""
    if "No time zone found with key" in error:
        return Cause(
            "it needs the time zone database, which Python on Android does not have"
            if test.target.os == "android"
            else "it names a time zone that the target does not have",
            "Add tzdata to the requirements.",
        )
    if found := _ABSENT_LIBRARY.search(error):
        return _absent_library(found[1] or found[2], test, emulated)
    if found := _ABSENT_FILE.search(error):
        return _absent_file(found[1], test, emulated)
    names = _ABSENT_MODULE.findall(error)
    return absent_standard_module(names[-1], test) if names else None


def refused_platform(error: str, test: SmokeTest) -> Cause | None:
    found = _REFUSES_PLATFORM.search(error)
    if not found or test.target.markers["sys_platform"] != "android":
        return None
    return Cause(
        f"it, or a package that it imports, does not know Android ({found[0].rstrip('.')})",
        'From Python 3.13, sys.platform is "android" and not "linux". Patch that check in a '
        "recipe, which `wheelforge new` starts, or pass --python 3.11.",
    )


def absent_standard_module(name: str, test: SmokeTest) -> Cause | None:
    android = test.target.os == "android"
    known = why_absent(name, android=android)
    if not known and name.partition(".")[0] not in sys.stdlib_module_names:
        return None
    text = f"it imports {name.lstrip('_')}"
    if test.runtime and not known:
        return Cause(f"{text}, which the bundle's Python lacks", "Name it with --keep.")
    cause, remedy = known or (
        f"Python {test.target.python} on {test.target.os.title()} has no such standard module.",
        "Use a release of the package that does without it, or patch the import out.",
    )
    # A Linux device runs its own Python, which may well have what the one here lacks.
    is_ours = not (android or isinstance(test.python, LocalPath)) and "--target-python" in remedy
    return Cause(f"{text}. {cause.rstrip('.')}", remedy, blames_runner=is_ours)


def _absent_library(name: str, test: SmokeTest, emulated: bool) -> Cause:
    if emulated and test.target.os == "android" and PUBLIC.get(name, 99) <= (test.target.api or 0):
        return Cause(
            f"it needs {name}, which every device has and this Android root lacks",
            "Pass --android-root an SDK system image, or run `wheelforge test --device`.",
            blames_runner=True,
        )
    return Cause(
        f"it needs {name}, which neither the target nor the wheel has",
        "Build it with a recipe that puts the library in the wheel.",
    )


def _absent_file(path: str, test: SmokeTest, emulated: bool) -> Cause | None:
    if emulated and _ON_EVERY_DEVICE[test.target.os].fullmatch(path):
        return Cause(
            f"it needs {path}, which a device has and the emulated system lacks",
            "Run `wheelforge test --device`."
            if test.target.os == "android"
            else "Run it on the device itself.",
            blames_runner=True,
        )
    if "/site/" in path:
        return Cause(
            f"it reads {path.partition('/site/')[2]}, which is not installed",
            "If trimming removed the file, name it with --keep. Otherwise the package omits it.",
        )
    if emulated and (Path(path).exists() if path.startswith("/") else shutil.which(path)):
        return Cause(
            f"it needs {path}, which the build machine has and the target does not",
            "Put the file in a package, or require one that has it.",
        )
    return None
