"""Sets up requests: retries, many connections at once, and the machine's certificates."""

from __future__ import annotations

import os
import ssl
import threading
from pathlib import Path
from typing import Any

import requests
from requests.adapters import HTTPAdapter

from wheelforge import __version__
from wheelforge.system import retries

CONNECTIONS = 32


class _Adapter(HTTPAdapter):
    """Reads the certificates once. Left alone, requests parses them for every connection."""

    def __init__(self) -> None:
        super().__init__(pool_maxsize=CONNECTIONS, max_retries=retries.policy())
        self._contexts: dict[str, ssl.SSLContext] = {}
        self._guard = threading.Lock()

    def build_connection_pool_key_attributes(
        self, request: requests.PreparedRequest, verify: Any, cert: Any = None
    ) -> Any:
        host, options = super().build_connection_pool_key_attributes(request, True, cert)
        if host["scheme"] != "https":
            return host, options
        trusted = verify if isinstance(verify, str) else requests.utils.DEFAULT_CA_BUNDLE_PATH
        with self._guard:
            if trusted not in self._contexts:
                self._contexts[trusted] = _trusting(trusted)
        return host, {**options, "ssl_context": self._contexts[trusted]}

    def cert_verify(self, conn: Any, url: str, verify: Any, cert: Any) -> None:
        """The context that the connection was given does the verifying."""


def _trusting(certificates: str) -> ssl.SSLContext:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    try:
        if Path(certificates).is_dir():
            context.load_verify_locations(capath=certificates)
        else:
            context.load_verify_locations(cafile=certificates)
    except OSError as error:
        raise requests.RequestException(f"{certificates} holds no certificates") from error
    return context


def open_session() -> requests.Session:
    session, adapter = requests.Session(), _Adapter()
    session.headers["User-Agent"] = f"wheelforge/{__version__}"
    session.verify = os.environ.get("SSL_CERT_FILE") or True
    for scheme in ("http://", "https://"):
        session.mount(scheme, adapter)
    return session
