"""The one file that says what a static index holds. Every page is derived from it."""

from __future__ import annotations

import json
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache, cached_property

from packaging.version import Version

from wheelforge.core.errors import InputError

RECORD = "wheelforge-index.json"
SCHEMA = 2  # adds `yanked`
parse_version = cache(Version)  # each publish compares and sorts all of a project's


@dataclass(frozen=True)
class Listed:
    channel: str
    project: str
    version: str
    filename: str
    sha256: str
    size: int
    metadata_sha256: str
    requires_python: str
    summary: str
    has_provenance: bool
    uploaded: str
    serial: int  # of the update that last changed it
    yanked: str | None = None  # the reason, which may be empty

    @property
    def path(self) -> str:
        return file_path(self.filename, self.sha256)


@dataclass(frozen=True)
class IndexRecord:
    serial: int = 0
    wheels: tuple[Listed, ...] = ()

    @classmethod
    def parse(cls, content: bytes | None, where: str) -> IndexRecord:
        if content is None:
            return cls()
        try:
            stored = json.loads(content)
            if stored["schema"] > SCHEMA:
                raise InputError(
                    f"The index {where} has format {stored['schema']}, and this wheelforge knows "
                    f"only {SCHEMA}.",
                    "Upgrade wheelforge.",
                )
            return cls(int(stored["serial"]), tuple(Listed(**each) for each in stored["wheels"]))
        except (ValueError, KeyError, TypeError, RecursionError) as error:
            raise InputError(
                f"{where}/{RECORD} is damaged, so the index was left as it is.",
                "Restore that file, or publish the wheels under files/ to a new index.",
                detail=f"{type(error).__name__}: {error}",
            ) from None

    def serialise(self) -> bytes:
        # Earlier releases may go on publishing to an index until it has a yank for them to lose.
        schema = SCHEMA if any(wheel.yanked is not None for wheel in self.wheels) else 1
        # One wheel a line, for those who keep their index in git.
        lines = ",\n".join(
            json.dumps({key: value for key, value in vars(wheel).items() if value is not None})
            for wheel in self.wheels
        )
        return (
            f'{{"schema": {schema}, "serial": {self.serial}, "wheels": [\n{lines}\n]}}\n'.encode()
        )

    @cached_property
    def channels(self) -> dict[str, dict[str, list[Listed]]]:
        """Each channel's projects by name, and each project's wheels as they were added."""
        channels: dict[str, dict[str, list[Listed]]] = {}
        for wheel in sorted(self.wheels, key=lambda wheel: (wheel.channel, wheel.project)):
            channels.setdefault(wheel.channel, {}).setdefault(wheel.project, []).append(wheel)
        return channels

    def files_of(self, channel: str, project: str) -> list[Listed]:
        return self.channels.get(channel, {}).get(project, [])


def file_path(filename: str, sha256: str) -> str:
    """Below its hash, so that no upload, however it races or dies, touches another's bytes."""
    return f"files/{sha256[:16]}/{filename}"


def last_serial(wheels: Iterable[Listed]) -> int:
    return max((wheel.serial for wheel in wheels), default=0)
