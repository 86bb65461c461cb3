"""Talks to one index server: credentials that stay with it."""

from __future__ import annotations

import base64
import os
import re
from typing import Any
from urllib.parse import quote, unquote, urljoin, urlsplit

import requests
from requests.auth import HTTPBasicAuth

from wheelforge.core.errors import InputError, PrerequisiteError
from wheelforge.core.events import Reporter
from wheelforge.system import http, retries

CREDENTIALS_REMEDY = (
    "Set WHEELFORGE_PUBLISH_USERNAME and WHEELFORGE_PUBLISH_PASSWORD (for a token, the password "
    "alone) to an account that may use this index."
)
_REDIRECTS = 5
_LOOPBACK = ("localhost", "127.0.0.1", "::1")


class Client:
    def __init__(self, address: str, reporter: Reporter) -> None:
        self._network = http.Network()
        self.url, in_address = split_credentials(address)
        self._login = in_address or _login_from_environment()
        parts = urlsplit(self.url)
        if self._login and parts.scheme == "http" and parts.hostname not in _LOOPBACK:
            reporter.warn(f"{self.url} is not https, so the password travels in the clear")

    def get(self, url: str, **options: Any) -> requests.Response:
        """Redirects are followed only on the same host: elsewhere is another index."""
        for _ in range(_REDIRECTS):
            response = self.send("GET", url, **options)
            following = urljoin(url, response.headers.get("Location", ""))
            if not response.is_redirect or urlsplit(following).hostname != urlsplit(url).hostname:
                break
            url = following
        return response

    def send(self, method: str, url: str, **options: Any) -> requests.Response:
        ours = urlsplit(url)[:2] == urlsplit(self.url)[:2]
        login = self._login if ours else None
        auth = HTTPBasicAuth(login[0].encode(), login[1].encode()) if login else None
        try:
            options = {"auth": auth, "allow_redirects": False, **options}
            response = self._network.send(method, url, **options)
            if response.status_code not in retries.STATUSES:
                return response
            reason = self.describe(response)
        except requests.RequestException as error:
            reason = self._scrub(http.explain(error))
        raise PrerequisiteError(
            f"Cannot reach {url}: {reason}.",
            "Check the address and the server, then run the command again; what was already "
            "published is skipped.",
        )

    def describe(self, response: requests.Response) -> str:
        return self._scrub(f"HTTP {response.status_code} {response.reason or ''}".strip())[:300]

    def words_of(self, response: requests.Response) -> str:
        """The start of what the server said, without markup or credentials."""
        text = self._scrub(response.text)[:20_000]
        text = re.sub(r"(?is)<(style|script|title)\b.*?</\1>|<[^<>]*>", " ", text)
        return " ".join(text.split())[:500]

    def _scrub(self, text: str) -> str:
        if self._login:
            user, password = self._login
            secret = password or user  # a token may stand alone in an address
            header = base64.b64encode(f"{user}:{password}".encode()).decode()
            for spelling in (header, secret, quote(secret, safe="")):
                text = text.replace(spelling, "****")
        return http.redact(text)


def split_credentials(address: str) -> tuple[str, tuple[str, str] | None]:
    """The address without its user and password, and those."""
    try:
        parts = urlsplit(address.strip())
        sound = parts.hostname and parts.port != 0 and "@" not in "".join(parts[2:])
    except ValueError:
        sound = False
    if not sound or parts.scheme not in ("http", "https"):
        raise InputError(
            "The server's address cannot be read. It is not shown, as it may hold a password.",
            "Write https://HOST/PATH. Percent-encode any password in it, or use "
            "WHEELFORGE_PUBLISH_PASSWORD.",
        )
    url = parts._replace(netloc=parts.netloc.rpartition("@")[2], fragment="").geturl()
    if not (parts.username or parts.password):
        return url, None
    return url, (unquote(parts.username or ""), unquote(parts.password or _variable("PASSWORD")))


def _login_from_environment() -> tuple[str, str] | None:
    if password := _variable("PASSWORD"):
        return _variable("USERNAME") or "__token__", password
    return None


def _variable(name: str) -> str:
    ours = os.environ.get("WHEELFORGE_PUBLISH_PASSWORD")
    return os.environ.get(f"WHEELFORGE_PUBLISH_{name}" if ours else f"TWINE_{name}", "").strip(
        "\r\n"
    )
