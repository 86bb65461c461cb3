"""Finds what went wrong in a failed build's log."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from wheelforge.audit import bionic
from wheelforge.core.findings import Finding
from wheelforge.core.targets import Target

_COLOUR = re.compile(r"\x1b\[[0-9;]*[A-Za-z]")
# Most telling first: a compiler's own words before a build system's summary of them.
_ERRORS = (
    re.compile(
        r":\d+(:\d+)?: (fatal )?error\b|undefined reference to|^(\S*/)?(ld\.lld|wheelforge): error"
        r"|ld: cannot find|Killed signal terminated|^Error compiling Cython"
    ),
    re.compile(r"^CMake Error|\bERROR: |^configure: error|: (fatal )?error: |^FAILED: "),
    re.compile(r"^error\b|^\w*(Error|Exception): |^make.*\*\*\*"),
)
_MISSING_SYMBOL = re.compile(
    r"(?:undefined symbol: |undeclared (?:library )?(?:function|identifier) ')(\w+)"
)
_BEFORE, _AFTER, _TAIL, _WIDTH = 4, 14, 25, 240
_KNOWN = (
    (
        "out-of-memory",
        r"Killed signal terminated|unable to execute command: Killed|\[code=137\]|Error 137"
        r"|virtual memory exhausted",
        "A compiler was killed, most likely for lack of memory.",
        "Run again with fewer --jobs, and raise build.memory-per-job in the recipe.",
    ),
    (
        "disk-full",
        r"No space left on device",
        "The disk is full.",
        "Free some space (try `wheelforge cache prune`); the build then resumes.",
    ),
    (
        "hidden-download",
        r"(?s)\A(?=.*(?:Network is unreachable|Temporary failure in name resolution"
        r"|Could(?:n't| not) resolve host))(?:.*?(https?://[^\s'\")]+))?",
        "The build tried to download {0}, and compiles run with the network off.",
        "Pin it under [extra-sources] in the recipe, or set build.network = true.",
    ),
    (
        "build-machine-file",
        r"wheelforge: error: (.+) belongs to the build machine",
        "The build passed {0}, a file of this machine, to the target's compiler.",
        "Give it a library recipe through needs.libs, or turn that dependency off.",
    ),
    (
        "build-machine-python",
        r"LONG_BIT definition appears wrong",
        "The compile used the build machine's Python headers, whose long has another size.",
        "Pass the project the variable python.include in the recipe, or patch how it finds Python.",
    ),
    (
        "above-api-level",
        r"'(\w+)' is unavailable: introduced in Android (\d+)",
        "Android has {0} only from API level {1}.",
        "Pass that level to --api, and state it as needs.api in the recipe; or patch the call out.",
    ),
    (
        "missing-header",
        r"fatal error: '?([\w./+-]+\.h(?:pp)?)'?:? (?:No such file|file not found)",
        "The target has no {0}.",
        "Add the library that provides it to needs.libs, or turn that dependency off.",
    ),
    (
        "missing-library",
        r"(?:cannot find|unable to find library) -l([\w+.-]+)",
        "The target has no library '{0}'.",
        "Add its recipe to needs.libs. On Android, pthread, rt and util are part of libc.",
    ),
    (
        "undefined-symbol",
        r"ld\.lld: error: undefined symbol: (.+)",
        "Nothing on the link line defines {0}, so the device could not load this library.",
        "Link the library that has it; if it is libc's, it may need a higher --api.",
    ),
    (
        "cross-probe",
        r"Can not run test applications|cannot run test program while cross|try_run\(\) invoked in"
        r" cross|Exec format error",
        "The build tried to run a program that it compiled for the target.",
        "Give it the answer in the recipe: a CMake cache entry, Meson property or ac_cv_ variable.",
    ),
)


def last_command(log: str) -> list[str]:
    """The output of the command that failed: earlier ones may have had errors that were fine."""
    lines = _COLOUR.sub("", log).splitlines()
    starts = [number for number, line in enumerate(lines) if line.startswith("$ ")]
    return lines[starts[-1] + 1 :] if starts else lines


def first_error(lines: Sequence[str]) -> str:
    found = (n for pattern in _ERRORS for n, line in enumerate(lines) if pattern.search(line))
    at = next(found, None)
    shown = lines[-_TAIL:] if at is None else lines[max(0, at - _BEFORE) : at + _AFTER + 1]
    return "\n".join(line if len(line) <= _WIDTH else f"{line[:_WIDTH]} ..." for line in shown)


def known_causes(lines: Sequence[str]) -> Iterator[Finding]:
    text = "\n".join(lines)
    for code, pattern, message, remedy in _KNOWN:
        if match := re.search(pattern, text):
            yield Finding(code, "note", "", message.format(*match.groups("something")), remedy)


def symbols_above_api(lines: Sequence[str], target: Target) -> Iterator[Finding]:
    """Bionic's headers and stubs simply lack what a level lacks, so the compiler cannot say it."""
    if not target.api:
        return
    for symbol in sorted(set(_MISSING_SYMBOL.findall("\n".join(lines)))):
        level = min(bionic.symbols(target.abi.machine).get(symbol, {}).values(), default=0)
        if level > target.api:
            yield Finding(
                "above-api-level",
                "note",
                "",
                f"Android has {symbol} only from API level {level}, not {target.api}.",
                f"Pass --api {level}, and state it as needs.api in the recipe; or patch it out.",
            )
