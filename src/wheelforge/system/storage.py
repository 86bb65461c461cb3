"""What a folder and an S3 bucket both offer to the machines that share them."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import Protocol

from wheelforge.core.errors import PrerequisiteError

BINARY = "application/octet-stream"
# Given a file's content, or None if there is no file, returns what it should hold. None leaves it.
Change = Callable[[bytes | None], bytes | None]


class RemoteError(PrerequisiteError):
    """The storage cannot be reached, or refuses."""


class Remote(Protocol):
    """Names are relative and use slashes. A reader sees each file whole or not at all."""

    @property
    def address(self) -> str: ...

    def read(self, name: str) -> bytes | None: ...

    def download(self, name: str, destination: Path) -> bool:
        """Whether there was such a file."""

    def write(self, name: str, content: bytes | Path, media_type: str = BINARY) -> None: ...

    def update(self, name: str, change: Change, media_type: str = BINARY) -> None:
        """Apply `change` with no other update in between. It may be called more than once."""

    def delete(self, name: str) -> None: ...
