"""A file on a server, read in pieces with range requests."""

from __future__ import annotations

import io
from typing import Any

from wheelforge.system import http

_BLOCK = 1 << 17


def remote_size(url: str, network: http.Network) -> int | None:
    headers = {"Accept-Encoding": "identity"}
    response = network.get(url, headers, method="HEAD")
    length = response.headers.get("Content-Length", "")
    return int(length) if response.ok and length.isdecimal() else None


class RemoteFile(io.RawIOBase):
    def __init__(self, url: str, size: int, network: http.Network) -> None:
        self._network = network
        self._url, self._size, self._at = url, size, 0
        self._start, self._held = 0, b""

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._at = offset + (0, self._at, self._size)[whence]
        return self._at

    def readinto(self, buffer: Any) -> int:
        end = min(self._at + len(buffer), self._size)
        if end <= self._at:
            return 0
        if self._at < self._start or end > self._start + len(self._held):
            # A zip is read from its end backwards, and METADATA lies just before its directory.
            self._start = max(0, self._at - _BLOCK)
            self._held = self._range(self._start, min(max(end, self._at + _BLOCK), self._size))
        data = self._held[self._at - self._start : end - self._start]
        buffer[: len(data)] = data
        self._at += len(data)
        return len(data)

    def _range(self, start: int, end: int) -> bytes:
        headers = {"Range": f"bytes={start}-{end - 1}", "Accept-Encoding": "identity"}
        with self._network.get(self._url, headers, stream=True) as response:
            if response.status_code != 206:
                raise OSError("the server gives out no ranges")
            return response.content
