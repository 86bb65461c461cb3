"""Turns the parts of a lock file's entry into lines and files, alike for every format."""

from __future__ import annotations

import contextlib
from collections.abc import Iterable, Iterator
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from packaging.version import Version
from pydantic import BaseModel, ConfigDict, ValidationError

from wheelforge.core.errors import InputError, suggest
from wheelforge.plan.indexes import IndexFile
from wheelforge.resolve.lines import REPOSITORY_REMEDY, checked_sha256, local_place
from wheelforge.resolve.needs import Line
from wheelforge.sources.index import parse_filename
from wheelforge.system import http, urls

LOCK_AGAIN = "Lock again with the tool that wrote it."


class ForeignTable(BaseModel):
    """A table of another tool's file, whose unknown keys are no concern of ours."""

    model_config = ConfigDict(frozen=True, alias_generator=lambda name: name.replace("_", "-"))


@contextlib.contextmanager
def reading(path: Path) -> Iterator[None]:
    try:
        yield
    except ValidationError as error:
        first = error.errors()[0]
        keys = ".".join(map(str, first["loc"]))
        raise InputError(f"{path}: {keys}: {first['msg']}.", LOCK_AGAIN) from None
    except (ValueError, RecursionError) as error:
        reason = urls.redact(str(error).partition("\n")[0].rstrip("."))
        raise InputError(f"{path}: {reason}.", LOCK_AGAIN) from None


def sort_choices(
    path: Path, chosen: frozenset[str], extras: Iterable[str], groups: Iterable[str]
) -> tuple[frozenset[str], frozenset[str]]:
    """Which of the names in brackets are extras, and which dependency groups."""
    known = [frozenset(map(canonicalize_name, names)) for names in (extras, groups)]
    for name in sorted(chosen - known[0] - known[1]):
        message = f"{path} has no extra '{name}', and no such dependency group."
        raise InputError(message, suggest(name, known[0] | known[1]))
    return chosen & known[0], chosen - known[0]


def sha256_of(text: str | None, path: Path) -> str | None:
    return checked_sha256(text, str(path)) if text else None


def pinned(path: Path, name: str, version: Version, hashes: Iterable[str | None]) -> Line:
    found = frozenset(filter(None, hashes))
    return Line(str(path), Requirement(f"{name}=={version}"), hashes=found)


def at_address(path: Path, name: str, url: str, sha256: str | None) -> Line:
    if url.startswith("file:"):
        return at_path(path, url, sha256)
    return Line(str(path), Requirement(f"{name} @ {url}"), checksum=sha256)


def at_path(path: Path, place: str, sha256: str | None = None) -> Line:
    local = local_place(place, path.parent)
    missing = InputError(f"{path} names {local}, which does not exist.", "Restore it.")
    return Line(str(path), path=local, checksum=sha256, refusal=None if local.exists() else missing)


def from_repository(path: Path) -> Line:
    refusal = InputError(f"{path} takes it from a repository.", REPOSITORY_REMEDY)
    return Line(str(path), refusal=refusal)


def listed_file(
    url: str, sha256: str | None, size: int | None, name: str | None = None
) -> Iterator[IndexFile]:
    name = name or http.local_file(url).name
    if parsed := parse_filename(name):
        yield IndexFile(name, parsed[1], url, sha256, size=size)
