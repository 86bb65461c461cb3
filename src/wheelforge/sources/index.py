"""Asks the user's Python indexes, and folders of wheels, what files a project has."""

from __future__ import annotations

import functools
import hashlib
import json
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import urljoin

from packaging.utils import canonicalize_name, parse_sdist_filename, parse_wheel_filename

from wheelforge.core.errors import PrerequisiteError
from wheelforge.core.events import Reporter
from wheelforge.plan.indexes import IndexFile
from wheelforge.sources.fetcher import Fetcher
from wheelforge.sources.lookups import Lookup, Memo
from wheelforge.store.store import Facts
from wheelforge.system import http, urls
from wheelforge.system.remote import is_server

if TYPE_CHECKING:
    import requests

Listing = Mapping[str, Sequence[IndexFile]]  # by project

_PAGE_SCHEMA = 2
_ACCEPT = (
    "application/vnd.pypi.simple.v1+json, application/vnd.pypi.simple.v1+html;q=0.5, "
    "text/html;q=0.01"
)
_CREDENTIALS_REMEDY = "Give credentials in the index's address (user:token@host) or in ~/.netrc."
_WHEEL_TAGS = re.compile(r"(-\w+(\.\w+)*){3}\.whl$")
_SHA256 = re.compile("[0-9a-f]{64}")


def parse_filename(name: str) -> tuple[str, str] | None:
    """The project and version of a wheel or sdist."""
    try:
        parsed = parse_wheel_filename(name) if name.endswith(".whl") else parse_sdist_filename(name)
    except ValueError:
        return None
    return None if "/" in name else (parsed[0], str(parsed[1]))


def project_files(name: str, fetcher: Fetcher, reporter: Reporter | None = None) -> list[IndexFile]:
    return IndexClient(fetcher, reporter or Reporter()).files(name)


def usable_links(places: Iterable[str]) -> list[str]:
    """Addresses that hold in any folder. As pip does, leave out a path that does not exist."""
    found = (place if is_server(place) else _local(place) for place in places)
    return [
        place if isinstance(place, str) else place.as_uri()
        for place in found
        if isinstance(place, str) or place.exists()
    ]


def _local(place: str) -> Path:
    path = http.local_file(place) if place.startswith("file:") else Path(place)
    return path.expanduser().absolute()


class IndexClient:
    """Reads each page and folder once, so one command sees one state of them."""

    def __init__(self, fetcher: Fetcher, reporter: Reporter) -> None:
        self._fetcher, self._reporter, self._memo = fetcher, reporter, Memo()

    def files(self, name: str, more_indexes: Sequence[str] = ()) -> list[IndexFile]:
        """Every wheel and sdist of the project, in every place; none if no place knows it."""
        project, (links, indexes) = canonicalize_name(name), self._places
        known = {urls.without_credentials(index).rstrip("/") for index in indexes}
        indexes = [*indexes, *(each for each in more_indexes if each.rstrip("/") not in known)]
        pages = (f"{index.rstrip('/')}/{project}/" for index in indexes)
        listings = (
            self._memo.once(place, functools.partial(self._listing, place))
            for place in (*links, *pages)
        )
        return [file for listing in listings for file in listing.get(project, ())]

    @functools.cached_property
    def _places(self) -> tuple[list[str], list[str]]:
        return self._fetcher.find_links, self._fetcher.index_urls

    def _listing(self, place: str) -> Listing:
        if is_server(place):
            return _Page(urls.checked(place), self._fetcher, self._reporter).listing()
        path = _local(place)
        page = path if path.is_file() else path / "index.html"
        if page.is_file():
            return _by_project(_links_in(page.read_bytes(), page.as_uri()), page.as_uri())
        files = (file for file in sorted(path.glob("*")) if file.is_file())
        entries = ({"filename": f.name, "url": f.as_uri(), "size": f.stat().st_size} for f in files)
        return _by_project(entries, "")


class _NoAnswerError(http.UnreachableError):
    """The server is there, and out of order."""


class _Page:
    """Always asked for again. Its copy, which has no credentials, saves parsing it anew."""

    def __init__(self, url: str, fetcher: Fetcher, reporter: Reporter) -> None:
        self._url, self._reporter, self._network = url, reporter, fetcher.network
        self._copy = Lookup(fetcher.store, "page", _PAGE_SCHEMA, urls.without_credentials(url))

    def listing(self) -> Listing:
        page = self._copy.recall()
        try:
            page = self._refreshed(page)
        except http.UnreachableError as error:
            if not page:
                raise
            if not self._network.offline:
                self._reporter.warn(f"{error.message} Using its earlier answer")
        return {name: list(map(self._file, rows)) for name, rows in page["projects"].items()}

    def _file(self, row: Sequence[Any]) -> IndexFile:
        file = IndexFile(*row)
        if "@" in self._url:
            return file._replace(url=urls.with_credentials(file.url, self._url))
        return file

    def _refreshed(self, earlier: Facts) -> Facts:
        headers = {"Accept": _ACCEPT, "Cache-Control": "max-age=0"}
        if earlier.get("etag"):
            headers["If-None-Match"] = earlier["etag"]
        response = self._network.get(self._url, headers)
        status = response.status_code
        if status == 304 and earlier:
            return earlier
        if status in (404, 410):
            # Remembered, or an extra index that is down would stop every other project.
            return self._copy.remember({"projects": {}})
        if not response.ok:
            message = f"Cannot ask {urls.redact(self._url)}: HTTP {status}."
            if status in (401, 403):
                raise PrerequisiteError(message, _CREDENTIALS_REMEDY)
            raise _NoAnswerError(message, http.NETWORK_REMEDY)
        digest = hashlib.sha256(response.content).hexdigest()
        if earlier.get("digest") == digest:
            return earlier
        page = {"digest": digest, "etag": response.headers.get("ETag")}
        return self._copy.remember({**page, "projects": self._parsed(response)})

    def _parsed(self, response: requests.Response) -> Listing:
        kind, base = response.headers.get("Content-Type", "").lower(), response.url
        try:
            if "html" in kind:
                return _by_project(_links_in(response.content, base), base)
            # pypi_simple would take several times as long over the JSON form.
            page = json.loads(response.content)
            if page["meta"]["api-version"].startswith("1."):
                return _by_project(page["files"], base)
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            pass
        raise _NoAnswerError(
            f"{urls.redact(self._url)} is not a page of a Python index.",
            "Check the index's address; it usually ends in /simple/.",
        )


def _links_in(html: bytes, base: str) -> Iterator[Facts]:
    """In the words of the JSON form."""
    from pypi_simple import DistributionPackage, parse_links_stream

    for link in parse_links_stream([html], base):
        file = DistributionPackage.from_link(link)
        yield {
            "filename": file.filename,
            "url": file.url,
            "hashes": file.digests,
            "requires-python": file.requires_python,
            "yanked": file.is_yanked,
            "core-metadata": file.has_metadata,
        }


def _by_project(entries: Iterable[Facts], base: str) -> Listing:
    found = defaultdict(list)
    parse = functools.cache(parse_filename)  # the wheels of a release differ only in their tags
    for entry in entries:
        name, url, size = entry["filename"], entry["url"], entry.get("size")
        if not (parsed := parse(_WHEEL_TAGS.sub("-py3-none-any.whl", name))):
            continue
        sha256 = entry.get("hashes", {}).get("sha256", "").lower()
        found[parsed[0]].append(
            IndexFile(
                name,
                parsed[1],
                urls.without_credentials(url if "://" in url else urljoin(base, url)),
                sha256 if _SHA256.fullmatch(sha256) else None,
                str(entry.get("requires-python") or "") or None,
                bool(entry.get("yanked")),
                bool(entry.get("core-metadata", entry.get("dist-info-metadata"))),
                size if isinstance(size, int) else None,
            )
        )
    return found
