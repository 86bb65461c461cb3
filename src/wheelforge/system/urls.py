"""Credentials in addresses: taken out for a request, and hidden from everything else."""

from __future__ import annotations

import re
from urllib.parse import unquote_to_bytes, urlsplit, urlunsplit

from wheelforge.core.errors import InputError

_SECRETS = (
    # A password that was not percent-encoded may hold slashes.
    (r"(?<=://)(?:[^/\s:]*:\S*|[^/\s]+)@", "****@"),
    (r"(://[^/\s]+/t/)[^/\s]+", r"\1****"),  # a conda channel's token
    (r"(?i)([?&][\w-]*(?:token|signature|sig|key|password|credential)=)[^&\s'\"]+", r"\1****"),
)


def redact(text: str) -> str:
    """Hide the credentials of every URL in `text`."""
    for pattern, hidden in _SECRETS:
        text = re.sub(pattern, hidden, text)
    return text


def checked(url: str) -> str:
    try:
        parts = urlsplit(url)
        if parts.scheme == "file" or (parts.hostname and parts.port != 0):
            return url
    except ValueError:
        pass
    raise InputError(
        "An address cannot be read. It is not shown, as it may hold a password.",
        "Check the addresses of your indexes and mirrors. Write https://HOST/PATH, and in a "
        "password percent-encode all but letters and digits, as %2F for a slash.",
    )


def login_in(url: str) -> tuple[bytes, bytes] | None:
    """As bytes, since requests would refuse a password that is not Latin-1."""
    parts = urlsplit(checked(url))
    if not (parts.username or parts.password):
        return None
    return unquote_to_bytes(parts.username or ""), unquote_to_bytes(parts.password or "")


def without_credentials(url: str) -> str:
    return re.sub(r"^(\w+://)[^/]+@", r"\1", url)


def with_credentials(url: str, of: str) -> str:
    """Give `url` the credentials in `of`, if both are on one server."""
    own, other = urlsplit(url), urlsplit(of)
    same = (own.scheme, own.netloc) == (other.scheme, other.netloc.rpartition("@")[2])
    return urlunsplit(own._replace(netloc=other.netloc)) if same else url
