"""Reads one requirement, whether it gives a name, a path or an address."""

from __future__ import annotations

import os
import re
from dataclasses import replace
from pathlib import Path
from urllib.parse import unquote, urldefrag, urlsplit

from packaging.markers import InvalidMarker, Marker
from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from wheelforge.core.errors import InputError
from wheelforge.plan.indexes import IndexFile
from wheelforge.resolve.needs import Line
from wheelforge.sources.index import parse_filename
from wheelforge.system import http, urls
from wheelforge.system.remote import is_server

REPOSITORY_REMEDY = "Clone it and name the folder, or write a recipe with its commit."
_ARCHIVES = (".whl", ".tar.gz", ".tgz", ".tar.bz2", ".tar.xz", ".zip")
_EXTRAS = re.compile(r"(.*?)(?:\[([\w\s,.-]*)\])?", re.DOTALL)
_NAMED_ADDRESS = re.compile(r"[\w.-]+\s*(\[[^\]]*\])?\s*@")
_LONGEST = 10_000


def error_at(where: str, message: str, remedy: str) -> InputError:
    return InputError(urls.redact(f"{where}: {message}"), remedy)


def parse_line(
    text: str,
    where: str,
    folder: Path,
    hashes: frozenset[str] = frozenset(),
    shown: str = "",
) -> Line:
    """Paths start at `folder`. Messages quote `shown`, which has no variables filled in."""
    if len(text) > _LONGEST:
        raise error_at(where, f"a requirement has over {_LONGEST} characters.", "Write one a line.")
    # As in pip, a semicolon with no space beside it belongs to an address.
    place, *rest = re.split(r"\s;|;\s" if is_server(text) else ";", text, maxsplit=1)
    place, marker = place.strip(), "".join(rest).strip()
    is_path = not (_NAMED_ADDRESS.match(place) or is_server(place)) and (
        re.search(r"^[.~]|[/\\]", place) or str(split_extras(place)[0]).endswith(_ARCHIVES)
    )
    try:
        marker = marker and str(Marker(marker))
        if re.search(r"(^|@\s*)(git|hg|svn|bzr)\+", place):
            refusal = error_at(where, "a repository's address pins nothing.", REPOSITORY_REMEDY)
            return refused(Line(where, marker=marker), refusal)
        if is_path:
            return _path_line(place, folder, Line(where, marker=marker, hashes=hashes))
        requirement = Requirement(_with_name(place) if is_server(place) else place)
    except (InvalidRequirement, InvalidMarker, RecursionError) as error:
        raise error_at(
            where,
            f"'{(shown or text)[:200]}' is not a requirement ({str(error).splitlines()[0]}).",
            "Write one a line, like name==1.2.3, with straight quotes in markers. For a list "
            "from pip, use `pip freeze`.",
        ) from None
    if requirement.url and requirement.url.startswith("file:"):
        line = _path_line(requirement.url, folder, Line(where, marker=marker, hashes=hashes))
        return replace(line, extras=frozenset(map(canonicalize_name, requirement.extras)))
    requirement.marker = Marker(marker) if marker else None
    return Line(where, requirement, marker=marker, hashes=hashes)


def refused(line: Line, refusal: InputError) -> Line:
    """A line with a marker may be for other machines, where nothing is wrong with it."""
    if not (line.marker or line.system):
        raise refusal
    return replace(line, refusal=line.refusal or refusal)


def split_extras(text: str) -> tuple[Path, frozenset[str]]:
    place, extras = _split_extras(text)
    return _expanded(place), extras


def local_place(text: str, folder: Path) -> Path:
    if text.startswith("file:"):
        text = unquote(re.sub(r"^file:(//[^/]*)?|[#?].*", "", text))
    return folder / _expanded(text.replace("\\", "/"))


def direct_file(url: str, name: str | None, where: str) -> tuple[str, IndexFile]:
    """The wheel or sdist at an address, and its project, which must be `name` if one is given."""
    filename = http.local_file(urls.checked(url)).name
    parsed = parse_filename(filename)
    if not parsed or (name and canonicalize_name(name) != parsed[0]):
        raise error_at(
            where,
            f"{filename} is not the name of a wheel or sdist of that package.",
            "Download it and name the file or folder, or write a recipe with its hash.",
        )
    return parsed[0], IndexFile(filename, parsed[1], urldefrag(url).url, hash_in(url, where))


def hash_in(url: str, where: str) -> str | None:
    given = re.search(r"#(?:.*&)?(sha\d+|md5)=([^&]*)", url)
    return checked_sha256(f"{given[1]}:{given[2]}", where) if given else None


def checked_sha256(value: str, where: str) -> str:
    if not (match := re.fullmatch("sha256:([0-9a-f]{64})", value.lower())):
        remedy = "Write sha256: and 64 hex digits."
        raise error_at(where, f"'{value}' is not a SHA-256 hash.", remedy)
    return match[1]


def _split_extras(text: str) -> tuple[str, frozenset[str]]:
    match = _EXTRAS.fullmatch(text)
    assert match
    return match[1], frozenset(map(canonicalize_name, re.findall(r"[\w.-]+", match[2] or "")))


def _expanded(text: str) -> Path:
    try:
        return Path(text).expanduser()
    except RuntimeError:  # no such user
        return Path(text)


def _with_name(address: str) -> str:
    url, extras = _split_extras(address)
    parsed = parse_filename(unquote(urlsplit(urls.checked(url)).path).rpartition("/")[2])
    return f"{parsed[0] if parsed else 'project'}[{','.join(sorted(extras))}] @ {url}"


def _path_line(text: str, folder: Path, line: Line) -> Line:
    place, extras = _split_extras(text)
    path = local_place(place, folder)
    line = replace(line, path=path, extras=extras)
    if not os.path.exists(path):  # noqa: PTH110 (Path.exists raises for a name that is too long)
        remedy = "A path starts at the file it is in."
        return refused(line, error_at(line.where, f"there is no {path}.", remedy))
    if place.startswith("file:") and (sha256 := hash_in(place, line.where)):
        return replace(line, checksum=sha256)
    return line
