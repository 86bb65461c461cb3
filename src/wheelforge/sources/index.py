"""Asks the user's Python indexes, and folders of wheels, what files a project has."""

from __future__ import annotations

import hashlib
import json
import re
import time
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import unquote, urlsplit

from packaging.utils import canonicalize_name, parse_sdist_filename, parse_wheel_filename

from wheelforge.core.errors import PrerequisiteError
from wheelforge.core.events import Reporter
from wheelforge.core.hashing import hash_value
from wheelforge.plan.indexes import IndexFile
from wheelforge.sources.fetcher import Fetcher
from wheelforge.system import http, urls
from wheelforge.system.atomic import write_text

if TYPE_CHECKING:
    import requests

_PAGE_SCHEMA = 1
_LONGEST_FRESH = 600
_CREDENTIALS_REMEDY = "Give credentials in the index's address (user:token@host) or in ~/.netrc."


def parse_filename(name: str) -> tuple[str, str] | None:
    """The project and version of a wheel or sdist."""
    try:
        parsed = parse_wheel_filename(name) if name.endswith(".whl") else parse_sdist_filename(name)
    except ValueError:
        return None
    return None if "/" in name else (parsed[0], str(parsed[1]))


def project_files(name: str, fetcher: Fetcher, reporter: Reporter | None = None) -> list[IndexFile]:
    """Every wheel and sdist of the project, in every place; none if no place knows it."""
    project, files = canonicalize_name(name), []
    for place in fetcher.find_links:
        if place.startswith(("http:", "https:")):
            files += _Page(place, project, fetcher, reporter).files()
        else:
            files += _in_folder(place, project)
    for index in fetcher.index_urls:
        page = f"{index.rstrip('/')}/{project}/"
        if index.startswith(("http:", "https:")):
            files += _Page(page, project, fetcher, reporter).files()
        else:
            files += _in_folder(page, project)
    return files


def _in_folder(place: str, project: str) -> Iterator[IndexFile]:
    from pypi_simple import ProjectPage

    path = Path(unquote(urlsplit(place).path) if place.startswith("file:") else place)
    path = path.expanduser().absolute()
    page = path if path.is_file() else path / "index.html"
    if page.is_file():
        listed = ProjectPage.from_html(project, page.read_bytes(), base_url=page.as_uri())
        yield from _files_of(listed.packages, project)
        return
    for file in sorted(path.glob("*")):
        if (parsed := parse_filename(file.name)) and parsed[0] == project:
            yield IndexFile(file.name, parsed[1], file.as_uri(), size=file.stat().st_size)


def _files_of(packages: Iterable[Any], project: str) -> Iterator[IndexFile]:
    for each in packages:
        if (parsed := parse_filename(each.filename)) and parsed[0] == project:
            sha256 = each.digests.get("sha256", "").lower()
            yield IndexFile(
                each.filename,
                parsed[1],
                urls.without_credentials(each.url),
                sha256 if re.fullmatch("[0-9a-f]{64}", sha256) else None,
                each.requires_python,
                each.is_yanked,
                bool(each.has_metadata),
                each.size,
            )


class _Page:
    """Kept in the store, without credentials, for as long as its server allows."""

    def __init__(self, url: str, project: str, fetcher: Fetcher, reporter: Reporter | None) -> None:
        self._url, self._project, self._reporter = url, project, reporter or Reporter()
        key = hash_value(["page", _PAGE_SCHEMA, urls.without_credentials(url), project])
        self._copy = fetcher.store.path("lookups", key) / "page.json"
        self._network = fetcher.network

    def files(self) -> list[IndexFile]:
        page = self._remembered()
        if not page or page["fresh_until"] < time.time():
            try:
                page = self._refreshed(page)
            except http.UnreachableError:
                if not page:
                    raise
                if not self._network.offline:
                    self._reporter.warn(f"no answer about {self._project}; using an earlier one")
        files = (IndexFile(*row) for row in page["files"])
        if "@" not in self._url:
            return list(files)
        return [file._replace(url=urls.with_credentials(file.url, self._url)) for file in files]

    def _remembered(self) -> dict[str, Any]:
        try:
            return dict(json.loads(self._copy.read_bytes()))
        except (OSError, ValueError):
            return {}

    def _refreshed(self, earlier: dict[str, Any]) -> dict[str, Any]:
        from pypi_simple import ACCEPT_JSON_PREFERRED

        response = self._network.get(self._url, {"Accept": ACCEPT_JSON_PREFERRED})
        if response.status_code in (404, 410):
            return {"files": []}
        if not response.ok:
            denied = response.status_code in (401, 403)
            raise PrerequisiteError(
                f"Cannot ask {http.redact(self._url)}: HTTP {response.status_code}.",
                _CREDENTIALS_REMEDY if denied else http.NETWORK_REMEDY,
            )
        # Parsing a long page takes several times as long as getting it.
        digest = hashlib.sha256(response.content).hexdigest()
        files = earlier["files"] if earlier.get("digest") == digest else self._parsed(response)
        allowed = re.search(r"max-age=(\d+)", response.headers.get("Cache-Control", ""))
        fresh_until = time.time() + min(int(allowed[1]) if allowed else 0, _LONGEST_FRESH)
        page = {"digest": digest, "fresh_until": fresh_until, "files": files}
        write_text(self._copy, json.dumps(page))
        return page

    def _parsed(self, response: requests.Response) -> list[IndexFile]:
        import pypi_simple

        try:
            page = pypi_simple.ProjectPage.from_response(response, self._project)
        except (ValueError, pypi_simple.UnsupportedRepoVersionError):
            raise PrerequisiteError(
                f"{http.redact(self._url)} is not a page of a Python index.",
                "Check the index's address; it usually ends in /simple/.",
            ) from None
        return list(_files_of(page.packages, self._project))
