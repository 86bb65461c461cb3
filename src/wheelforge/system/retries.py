"""The one retry policy of every HTTP request, which urllib3 carries out."""

from __future__ import annotations

from collections.abc import Callable
from typing import TypeVar

from urllib3 import BaseHTTPResponse
from urllib3.exceptions import MaxRetryError, ProtocolError
from urllib3.util import Retry

from wheelforge.system.workers import raise_if_stopping

T = TypeVar("T")

RETRIES = 3
BACKOFF = 0.4
STATUSES = frozenset({408, 429, 500, 502, 503, 504})


class _InterruptibleRetry(Retry):
    def sleep(self, response: BaseHTTPResponse | None = None) -> None:
        raise_if_stopping()
        super().sleep(response)


def policy() -> Retry:
    return _InterruptibleRetry(
        total=RETRIES,
        connect=2,
        other=0,  # an untrusted certificate stays untrusted
        allowed_methods=None,  # an upload too: what the server holds is compared afterwards
        status_forcelist=STATUSES,
        backoff_factor=BACKOFF,
        retry_after_max=60,
        raise_on_status=False,
    )


def until_whole(transfer: Callable[[], T], is_cut_short: Callable[[Exception], bool]) -> T:
    """Apply the policy to a body too: HTTP clients stop retrying once it has begun to arrive."""
    retry = policy()
    while True:
        try:
            return transfer()
        except Exception as error:
            if not is_cut_short(error):
                raise
            try:
                retry = retry.increment("GET", error=ProtocolError(error))
            except MaxRetryError:
                raise error from None
        retry.sleep()
