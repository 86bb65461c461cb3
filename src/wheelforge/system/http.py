"""The HTTP session, and hash-checked downloads with retries and fallback locations."""

from __future__ import annotations

import functools
import hashlib
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import unquote, urlsplit

from wheelforge.core.errors import InputError, PrerequisiteError
from wheelforge.core.events import Reporter
from wheelforge.system.atomic import replacing
from wheelforge.system.urls import login_in, without_credentials
from wheelforge.system.urls import redact as redact
from wheelforge.system.workers import raise_if_stopping

if TYPE_CHECKING:
    import requests

TIMEOUT = (10.0, 120.0)  # to connect, and between bytes: a caching proxy may first fetch it all
NETWORK_REMEDY = (
    "Check the network, HTTPS_PROXY and any mirror you configured, then run the command again; "
    "finished downloads are kept."
)
OFFLINE_REMEDY = (
    "With the network on, run `wheelforge fetch` with the same arguments; then name its folder "
    "with --downloads."
)
_CHUNK = 1 << 18


class _LocationError(Exception):
    pass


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
        from wheelforge.system.session import open_session

        return open_session()

    def send(self, method: str, url: str, **options: Any) -> requests.Response:
        """The server's last answer, whatever its status. With none, raises as requests does."""
        from wheelforge.system.retries import until_whole

        raise_if_stopping()
        options = {"auth": login_in(url), "timeout": TIMEOUT, **options}
        session, address = self.session(), without_credentials(url)
        return until_whole(lambda: session.request(method, address, **options), _is_cut_short)

    def get(
        self, url: str, headers: Mapping[str, str], *, stream: bool = False, method: str = "GET"
    ) -> requests.Response:
        """The server's last answer, whatever its status."""
        import requests

        try:
            return self.send(method, url, headers=headers, stream=stream)
        except (requests.RequestException, ValueError) as error:
            message = f"Cannot ask {redact(url)}: {explain(error)}."
            raise UnreachableError(message, NETWORK_REMEDY) from None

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
            try:
                return self._save(url, destination, sha256, reporter or Reporter())
            except _LocationError as failure:
                failures.append((redact(url), failure))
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
        def transfer() -> None:
            _write(self._read(url), destination, sha256, reporter)

        if url.startswith("file:"):
            return transfer()

        import requests

        from wheelforge.system.retries import until_whole

        try:
            return until_whole(transfer, _is_cut_short)
        except (requests.RequestException, ValueError) as error:
            raise _LocationError(explain(error)) from error

    def _read(self, url: str) -> Iterator[tuple[bytes, int | None]]:
        if url.startswith("file:"):
            path = local_file(url)
            if not path.is_file():
                raise _LocationError("no such file")
            with path.open("rb") as stream:
                while chunk := stream.read(_CHUNK):
                    yield chunk, path.stat().st_size
            return
        # Some servers label a .tar.gz as gzip-encoded; the hash is of the bytes as stored.
        headers = {"Accept-Encoding": "identity"}
        with self.send("GET", url, stream=True, headers=headers) as response:
            response.raise_for_status()
            response.raw.headers.pop("Content-Encoding", None)
            length = response.headers.get("Content-Length", "")
            for chunk in response.iter_content(_CHUNK):
                yield chunk, int(length) if length.isdecimal() else None


def _write(
    chunks: Iterable[tuple[bytes, int | None]],
    destination: Path,
    sha256: str | None,
    reporter: Reporter,
) -> None:
    digest, done = hashlib.sha256(), 0
    with replacing(destination) as partial, partial.open("wb") as stream:
        for chunk, total in chunks:
            raise_if_stopping()
            stream.write(chunk)
            digest.update(chunk)
            done += len(chunk)
            reporter.progress(destination.name, done, total, "bytes")
        if sha256 and digest.hexdigest() != sha256:
            raise _WrongHashError(f"its sha256 is {digest.hexdigest()}")


def local_file(url: str) -> Path:
    return Path(unquote(urlsplit(url).path))


def gathered_name(name: str, sha256: str) -> str:
    return f"{sha256[:16]}-{name}"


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
    if isinstance(error, UnicodeError):
        return "its name, or its password in ~/.netrc, has a character that cannot be sent"
    return redact(str(error))


def _is_cut_short(error: Exception) -> bool:
    import requests
    from urllib3.exceptions import ReadTimeoutError

    stalled = any(isinstance(cause, ReadTimeoutError) for cause in error.args)
    return stalled or isinstance(error, requests.exceptions.ChunkedEncodingError)
