"""Will pip and uv accept what the metadata says? Each rule here is one that either enforces."""

from __future__ import annotations

import configparser
import re
from collections.abc import Iterator

from packaging.requirements import Requirement
from packaging.specifiers import InvalidSpecifier, SpecifierSet

from wheelforge.audit.contents import Inventory
from wheelforge.audit.review import Findings, listing

_SCHEMES = ("data", "headers", "platlib", "purelib", "scripts")
_SCRIPT = re.compile(r"[\w.]+\s*:\s*[\w.]+\s*(\[.*\])?")
# Markers are evaluated only to find those that cannot be, on any machine.
_ANY_MACHINE = {"extra": "", "platform_release": "1.0", "platform_version": "1.0"}
_LONGEST_LINE = 5000
_MOST_ENTRY_POINTS = 1_000_000
_PIP, _UV, _BOTH = (
    "pip refuses to install it.",
    "uv refuses to install it.",
    "pip and uv refuse it.",
)
_REPACK = (
    "Correct it in the project and build again, or edit it between `wheel unpack` and `wheel pack`."
)

_Fault = tuple[str, str]  # the message, and who refuses


def check(contents: Inventory, findings: Findings) -> None:
    def flag(path: str, faults: Iterator[_Fault]) -> None:
        for message, symptom in faults:
            findings.flag("bad-metadata", path, message, symptom, remedy=_REPACK)

    flag("", _data_folders(contents))
    if len(contents.dist_infos) != 1:
        return
    (folder,) = contents.dist_infos
    for leaf in ("METADATA", "WHEEL", "entry_points.txt"):
        flag(f"{folder}/{leaf}", _encoding(contents.texts.get(f"{folder}/{leaf}", b"")))
    if contents.metadata:
        for line in contents.metadata.get_all("Requires-Dist", []):
            flag(f"{folder}/METADATA", _requirement(str(line)))
        flag(f"{folder}/METADATA", _python_range(str(contents.metadata.get("Requires-Python", ""))))
    if (path := f"{folder}/entry_points.txt") in contents.texts:
        flag(path, _entry_points(contents.texts[path][:_MOST_ENTRY_POINTS]))


def _data_folders(contents: Inventory) -> Iterator[_Fault]:
    parts = (name.split("/") for name in contents.sizes)
    strays = [
        "/".join(part[:2])
        for part in parts
        if len(part) > 1
        and part[0].endswith(".data")
        and (len(part) < 3 or part[1] not in _SCHEMES)
    ]
    if strays:
        yield (
            f"It holds {listing(strays, 3)}; a .data folder may hold only {listing(_SCHEMES)}.",
            _PIP,
        )


def _encoding(data: bytes) -> Iterator[_Fault]:
    try:
        if data.decode().startswith("\ufeff"):
            yield "It starts with a byte order mark, which hides its first line.", _UV
    except UnicodeDecodeError as error:
        yield f"It is not UTF-8 text, from byte {error.start:,}.", _PIP


def _requirement(line: str) -> Iterator[_Fault]:
    try:
        if marker := Requirement(line.strip()).marker:
            marker.evaluate(_ANY_MACHINE)
    except (ValueError, KeyError, RecursionError) as error:
        reason = str(error).partition("\n")[0][:200].rstrip(".")
        yield f"Its Requires-Dist {line[:200]!r} is not a valid requirement: {reason}.", _PIP


def _python_range(text: str) -> Iterator[_Fault]:
    try:
        # Both forgive quotes and `>=3.6.*`, which many old wheels say.
        SpecifierSet(re.sub(r"""\.?\*|['"]""", "", text[:_LONGEST_LINE]))
    except InvalidSpecifier:
        yield (
            f"Its Requires-Python {text[:200]!r} is not a range of versions, such as '>=3.9'.",
            _UV,
        )


class _EntryPoints(configparser.ConfigParser):
    def optionxform(self, optionstr: str) -> str:
        return optionstr  # names differ by case


def _entry_points(data: bytes) -> Iterator[_Fault]:
    parser = _EntryPoints(delimiters=("=",), interpolation=None)
    lines = data.decode("utf-8-sig", errors="replace").splitlines()
    try:
        parser.read_file(line.strip()[:_LONGEST_LINE] for line in lines)
    except configparser.Error as error:
        reason = " ".join(error.message.replace("'<???>'", "it").split())[:200]
        yield f"It cannot be read: {reason}", _UV
        return
    for group in filter(parser.has_section, ("console_scripts", "gui_scripts")):
        for name, target in parser.items(group):
            if not _SCRIPT.fullmatch(target):
                yield f"The script {name[:200]} is {target[:200]!r}, not module:function.", _PIP
            elif name.startswith("/") or ".." in name.split("/"):
                yield f"The script {name[:200]} would be written outside the scripts folder.", _BOTH
