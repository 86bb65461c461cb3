"""The HTTP session, and hash-checked downloads with retries and fallback locations."""

from __future__ import annotations

import functools
import hashlib
import os
import re
import time
import uuid
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import unquote, urlsplit, urlunsplit

from wheelforge import __version__
from wheelforge.core.errors import InputError, PrerequisiteError
from wheelforge.core.events import Reporter
from wheelforge.system.process import raise_if_stopping

if TYPE_CHECKING:
    import requests

TIMEOUT = (10.0, 120.0)  # to connect, and between bytes: a caching proxy may first fetch it all
RETRY_DELAYS = (0.25, 1.0, 2.0)
RETRIED_STATUSES = frozenset({408, 429, 500, 502, 503, 504})
NETWORK_REMEDY = (
    "Check the network, HTTPS_PROXY and any mirror you configured, then run the command again; "
    "finished downloads are kept."
)
OFFLINE_REMEDY = (
    "With the network on, run `wheelforge fetch` with the same arguments; then name its folder "
    "with --downloads."
)
_CHUNK = 1 << 18
_LONGEST_RETRY_AFTER = 30.0


class _LocationError(Exception):
    def __init__(self, reason: str, *, retry: bool = False, wait: float = 0.0) -> None:
        super().__init__(reason)
        self.retry, self.wait = retry, wait


class _WrongHashError(_LocationError):
    pass


class UnreachableError(PrerequisiteError):
    """No server answered."""


@dataclass(frozen=True)
class Network:
    """One command's way out. Nothing, not even a cookie, is shared with another."""

    gathered: Path | None = None  # the folder that `fetch` filled, which is looked in first
    offline: bool = False

    def session(self) -> requests.Session:
        if self.offline:
            message = "This needs the network, and --offline was given."
            raise UnreachableError(message, OFFLINE_REMEDY)
        return self._session

    @functools.cached_property
    def _session(self) -> requests.Session:
        import requests

        session = requests.Session()
        session.headers["User-Agent"] = f"wheelforge/{__version__}"
        if os.environ.get("SSL_CERT_FILE"):
            session.verify = os.environ["SSL_CERT_FILE"]
        return session

    def get(
        self, url: str, headers: Mapping[str, str], *, stream: bool = False
    ) -> requests.Response:
        """The server's answer, whatever its status, after retrying what is worth it."""
        import requests

        delays = list(RETRY_DELAYS)
        while True:
            raise_if_stopping()
            try:
                response = self.session().get(url, headers=headers, timeout=TIMEOUT, stream=stream)
                if response.status_code not in RETRIED_STATUSES or not delays:
                    return response
                response.close()
            except requests.RequestException as error:
                if not (delays and is_worth_retrying(error)):
                    message = f"Cannot ask {redact(url)}: {explain(error)}."
                    raise UnreachableError(message, NETWORK_REMEDY) from None
            time.sleep(delays.pop(0))

    def download(
        self,
        urls: Iterable[str],
        destination: Path,
        sha256: str | None,
        reporter: Reporter | None = None,
    ) -> None:
        """Save the first location that serves bytes with this hash, and nothing else."""
        failures: list[tuple[str, _LocationError]] = []
        destination.parent.mkdir(parents=True, exist_ok=True)
        for url in self._nearest_first(urls, destination.name, sha256):
            for delay in (*RETRY_DELAYS, None):
                try:
                    return self._save(url, destination, sha256, reporter or Reporter())
                except _LocationError as failure:
                    if delay is None or not failure.retry:
                        failures.append((redact(url), failure))
                        break
                    time.sleep(max(delay, failure.wait))
        detail = "\n".join(f"{url}: {failure}" for url, failure in failures)
        if any(isinstance(failure, _WrongHashError) for _, failure in failures):
            raise InputError(
                f"{destination.name} does not have the pinned hash {sha256}.",
                "If you changed the version, update sha256 where it is pinned. If not, the server "
                "holds other bytes than those pinned: do not trust them.",
                detail=detail,
            )
        raise PrerequisiteError(
            f"Cannot download {destination.name}.", NETWORK_REMEDY, detail=detail
        )

    def _nearest_first(self, urls: Iterable[str], name: str, sha256: str | None) -> Iterator[str]:
        folder = self.gathered
        gathered = list(folder.glob(gathered_name("*", sha256))) if folder and sha256 else []
        yield from (file.absolute().as_uri() for file in gathered)
        if not self.offline:
            yield from urls
        elif not gathered:
            try:
                local = [url for url in urls if url.startswith("file:")]
            except PrerequisiteError:
                local = []
            if not local:
                where = f"neither in the cache nor in {folder}" if folder else "not in the cache"
                raise UnreachableError(
                    f"{name} is {where}, and --offline was given.", OFFLINE_REMEDY
                )
            yield from local

    def _save(self, url: str, destination: Path, sha256: str | None, reporter: Reporter) -> None:
        partial = destination.with_name(f".{uuid.uuid4().hex}.part")
        digest, done = hashlib.sha256(), 0
        try:
            with partial.open("wb") as stream:
                for chunk, total in self._read(url):
                    raise_if_stopping()
                    stream.write(chunk)
                    digest.update(chunk)
                    done += len(chunk)
                    reporter.progress(destination.name, done, total, "bytes")
            if sha256 and digest.hexdigest() != sha256:
                raise _WrongHashError(f"its sha256 is {digest.hexdigest()}")
            partial.replace(destination)
        finally:
            partial.unlink(missing_ok=True)

    def _read(self, url: str) -> Iterator[tuple[bytes, int | None]]:
        if url.startswith("file:"):
            path = Path(unquote(urlsplit(url).path))
            if not path.is_file():
                raise _LocationError("no such file")
            with path.open("rb") as stream:
                while chunk := stream.read(_CHUNK):
                    yield chunk, path.stat().st_size
            return

        import requests

        try:
            # Some servers label a .tar.gz as gzip-encoded; the hash is of the bytes as stored.
            headers = {"Accept-Encoding": "identity"}
            with self.session().get(url, stream=True, timeout=TIMEOUT, headers=headers) as response:
                response.raise_for_status()
                response.raw.headers.pop("Content-Encoding", None)
                length = response.headers.get("Content-Length", "")
                for chunk in response.iter_content(_CHUNK):
                    yield chunk, int(length) if length.isdigit() else None
        except requests.RequestException as error:
            raise _classify(error) from error


def gathered_name(name: str, sha256: str) -> str:
    return f"{sha256[:16]}-{name}"


def redact(text: str) -> str:
    """Hide the credentials of every URL in `text`."""
    return re.sub(r"(?<=://)[^/\s]+@", "****@", text)


def without_credentials(url: str) -> str:
    return re.sub(r"^(\w+://)[^/]+@", r"\1", url)


def with_credentials(url: str, of: str) -> str:
    """Give `url` the credentials in `of`, if both are on one server."""
    own, other = urlsplit(url), urlsplit(of)
    same = (own.scheme, own.netloc) == (other.scheme, other.netloc.rpartition("@")[2])
    return urlunsplit(own._replace(netloc=other.netloc)) if same else url


def explain(error: Exception) -> str:
    """Say in a few words why a request failed."""
    import requests

    if isinstance(error, requests.HTTPError) and error.response is not None:
        return f"HTTP {error.response.status_code} {error.response.reason}"
    if isinstance(error, requests.exceptions.SSLError):
        return "its certificate is not trusted (set SSL_CERT_FILE)"
    if isinstance(error, requests.exceptions.ProxyError):
        return "the proxy cannot be reached"
    if isinstance(error, requests.Timeout) or "timed out" in str(error):
        return "no answer in time"
    if isinstance(error, requests.exceptions.ChunkedEncodingError):
        return "the download was cut short"
    if isinstance(error, requests.ConnectionError):
        return "no connection (is the network down?)"
    return redact(str(error))


def is_worth_retrying(error: Exception) -> bool:
    import requests

    if isinstance(error, requests.HTTPError) and error.response is not None:
        return error.response.status_code in RETRIED_STATUSES
    return not isinstance(
        error, requests.exceptions.SSLError | requests.ConnectTimeout | ValueError
    )


def _classify(error: requests.RequestException) -> _LocationError:
    asked = "" if error.response is None else error.response.headers.get("Retry-After", "")
    wait = min(float(asked), _LONGEST_RETRY_AFTER) if asked.isdigit() else 0.0
    return _LocationError(explain(error), retry=is_worth_retrying(error), wait=wait)
