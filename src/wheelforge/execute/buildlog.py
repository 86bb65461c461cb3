"""Reads a build's log: the part that failed, and the failures that the build carried on after."""

from __future__ import annotations

import re
from collections.abc import Sequence

from wheelforge.system.urls import redact

_COLOUR = re.compile(r"\x1b\[[0-9;]*[A-Za-z]")
# setuptools frames each warning of its own between two lines of "!!".
_BANNER = re.compile(
    r"^.*Warning: .*\n(?:.*\n){0,3}?!!\n(?:.*\n){1,60}?!!\n(?:  \S.*\n)?|^.*\.py:\d+: \w+Warning: "
    r".*\n(?:  \S.*\n)?",
    re.MULTILINE,
)
_CHATTER = re.compile(
    r"(?:running \w+$|(?:copying|creating|adding|writing|reading manifest|removing|installing to) "
    r"|warning: no (?:previously-included )?(?:files|directories) |no previously-included )"
)
# Most telling first: a compiler's own words before a build system's summary of them.
_COMPILER_ERROR = re.compile(
    r":\d+(:\d+)?: (fatal )?error\b|undefined reference to|^(\S*/)?(ld\.lld|wheelforge): error"
    r"|ld: cannot find|Killed signal terminated|^Error compiling Cython|^error\[E\d+\]"
    r"|^\S*(?:cc|\+\+|clang|cc1\w*): (fatal )?error: (?!linker command|ld returned)"
)
_ERRORS = (
    _COMPILER_ERROR,
    re.compile(r"^CMake Error|\bERROR: |^configure: error|: (fatal )?error: |^FAILED: "),
    re.compile(r"^error\b|^[\w.]*(Error|Exception): |^make.*\*\*\*"),
)
_NOT_FOUND = re.compile(
    r"Could NOT find|[Dd]ependency .* found: NO|(?:was|is) not (?:found|installed|available)"
    r"|(?:[Cc]ould not|[Cc]annot|[Uu]nable to) find|command not found|No module named"
)
_EXTENSION = re.compile(r"building '([\w./]+)' extension$")
_ABOUT_A_COMMAND = re.compile(r"(?i)compil|link|CalledProcess|Exec|build|command|fail")
_BEFORE, _AFTER, _TAIL, _WIDTH, _FRAME_LINES = 4, 14, 25, 240, 6


def failed_part(log: str) -> list[str]:
    """Where the last command failed. Probes and optional parts may have had errors before it."""
    lines = _lines(log)
    starts = [number for number, line in enumerate(lines) if line.startswith("$ ")]
    lines = lines[starts[-1] + 1 :] if starts else lines
    stopped = next((n for n, line in enumerate(lines) if line.startswith("FAILED: ")), None)
    if stopped is not None:  # ninja, which carries on after nothing
        return lines[stopped:]
    extensions = [number for number, line in enumerate(lines) if _EXTENSION.match(line)]
    last = lines[extensions[-1] :] if extensions else lines
    return last if any(map(_COMPILER_ERROR.search, last)) or _raised(last) else lines


def first_error(lines: Sequence[str]) -> str:
    """The first real error, with the lines around it."""
    at = _first_match(lines, _ERRORS)
    raised = _raised(lines)
    if raised and not (at is not None and _ABOUT_A_COMMAND.search(lines[raised])):
        at = raised
    if at is None:
        shown = lines[-_TAIL:]
    else:
        shown = lines[max(0, at - (_FRAME_LINES if at == raised else _BEFORE)) : at + _AFTER + 1]
    # How a backend then gave up says nothing more.
    ends = (n for n, line in enumerate(shown) if n > _FRAME_LINES and line.startswith("Traceback"))
    return "\n".join(map(_shortened, shown[: next(ends, None)])).strip("\n")


def survived_errors(log: str) -> dict[str, str]:
    """For each extension whose compile failed in a build that succeeded, the first error.

    Under "" stands the first sign that anything else was missing.
    """
    lines, found, extension = _lines(log), dict[str, str](), ""
    for number, line in enumerate(lines):
        if started := _EXTENSION.match(line):
            extension = started[1].replace("/", ".")
        elif extension and extension not in found and any(it.search(line) for it in _ERRORS):
            found[extension] = _with_cython_message(lines, number)
    if (at := _first_match(lines, (_COMPILER_ERROR, _NOT_FOUND))) is not None:
        found[""] = _with_cython_message(lines, at)
    return found


def _lines(log: str) -> list[str]:
    text = _COLOUR.sub("", log)
    lines = (_BANNER.sub("", text) if "Warning: " in text else text).splitlines()
    return [line for line in lines if not _CHATTER.match(line)]


def _first_match(lines: Sequence[str], patterns: Sequence[re.Pattern[str]]) -> int | None:
    return next((n for it in patterns for n, line in enumerate(lines) if it.search(line)), None)


def _raised(lines: Sequence[str]) -> int | None:
    """The line that names the exception of the last traceback."""
    starts = [n for n, line in enumerate(lines) if line.startswith("Traceback (most recent")]
    following = range(starts[-1] + 1, len(lines)) if starts else ()
    return next((n for n in following if lines[n][:1].strip()), None)


def _with_cython_message(lines: Sequence[str], at: int) -> str:
    """Cython announces an error, quotes the source, and only then says what is wrong."""
    following = lines[at : at + _TAIL] if lines[at].startswith("Error compiling Cython") else ()
    said = (line for line in following if re.match(r"\S+:\d+:\d+: ", line))
    return _shortened(next(said, lines[at]).strip())


def _shortened(line: str) -> str:
    return redact(line if len(line) <= _WIDTH else f"{line[:_WIDTH]} ...")
