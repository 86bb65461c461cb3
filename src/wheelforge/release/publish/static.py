"""Publishes to a static index: files first, then the record in one step, then the pages."""

from __future__ import annotations

import hashlib
from collections.abc import Sequence
from datetime import UTC, datetime

from wheelforge.core.errors import InputError
from wheelforge.core.events import Reporter
from wheelforge.execute.provenance import PROVENANCE_SUFFIX
from wheelforge.release.publish.pages import IndexPage, channel_root, pages_showing, serial_of
from wheelforge.release.publish.record import RECORD, IndexRecord, Listed, file_path, parse_version
from wheelforge.release.publish.wheels import Result, Wheel, conflict, identity
from wheelforge.release.publish.yanks import Yank, with_yanks
from wheelforge.system.storage import Remote

_LONGEST_SUMMARY = 200


class StaticIndex:
    def __init__(self, remote: Remote) -> None:
        self._remote = remote
        self._record: IndexRecord | None = None
        self._content: bytes | None = None

    def filenames(self, channel: str, project: str) -> list[str]:
        record = self._record or self._load()
        return [wheel.filename for wheel in record.files_of(channel, project)]

    def publish(
        self, wheels: Sequence[Wheel], reporter: Reporter, *, dry_run: bool = False
    ) -> list[Result]:
        """All of them or none. Running it again completes a run that was cut off."""
        pages = list(pages_showing((wheel.channel, wheel.project) for wheel in wheels))
        new = self._new_among(wheels, self._load())
        if self._content is None:
            self._refuse_foreign(pages)
        self._warn_of_yanked(wheels, reporter)
        if not dry_run:
            for done, wheel in enumerate(new):
                reporter.progress("wheels", done, len(new))
                self._upload(wheel)
            if new:
                self._commit(new)
            for page in pages:
                self._refresh(page)
        added = {wheel.path for wheel in new}
        return [
            Result(
                wheel,
                "unchanged" if wheel.path not in added else "pending" if dry_run else "published",
                f"{self._remote.address}/{channel_root(wheel.channel)}simple/",
            )
            for wheel in wheels
        ]

    def yank(self, filenames: Sequence[str], reason: str | None, channel: str | None) -> list[Yank]:
        """With no reason, undo it. Running it again completes a run that was cut off."""
        self._load()
        if self._content is None:
            raise InputError(
                f"{self._remote.address} has no {RECORD}, so it is not an index of wheelforge's.",
                "Name the folder or address that was given to `publish --to`.",
            )
        yanks: list[Yank] = []

        def mark(content: bytes | None) -> bytes | None:
            record, yanks[:] = with_yanks(self._parse(content), filenames, reason, channel)
            if record is not self._record:
                self._record, self._content = record, record.serialise()
            return self._content

        self._remote.update(RECORD, mark, "application/json")
        for page in pages_showing((each.wheel.channel, each.wheel.project) for each in yanks):
            self._refresh(page)
        return yanks

    def _warn_of_yanked(self, wheels: Sequence[Wheel], reporter: Reporter) -> None:
        given = {(wheel.channel, wheel.sha256) for wheel in wheels}
        for listed in self._record.wheels if self._record else ():
            if listed.yanked is not None and (listed.channel, listed.sha256) in given:
                reporter.warn(f"{listed.filename} stays yanked until `wheelforge yank --undo`")

    def _load(self) -> IndexRecord:
        return self._parse(self._remote.read(RECORD))

    def _parse(self, content: bytes | None) -> IndexRecord:
        if self._record is None or content != self._content:
            self._record, self._content = IndexRecord.parse(content, self._remote.address), content
        return self._record

    def _refuse_foreign(self, pages: Sequence[IndexPage]) -> None:
        taken = next((page for page in pages if self._remote.read(page.name) is not None), None)
        # Another first publisher may have come in between; its record precedes its pages.
        if taken and self._remote.read(RECORD) is None:
            raise InputError(
                f"{self._remote.address} has a {taken.name} and no {RECORD}, so it is not an index "
                "of wheelforge's. It was left as it is.",
                "Publish to a new folder or prefix, which may be one inside it.",
            )

    def _new_among(self, wheels: Sequence[Wheel], record: IndexRecord) -> list[Wheel]:
        new, clashing = [], []
        for wheel in wheels:
            name, version = identity(wheel.filename), parse_version(wheel.version)
            hashes = {
                listed.sha256
                for listed in record.files_of(wheel.channel, wheel.project)
                if parse_version(listed.version) == version and identity(listed.filename) == name
            }
            if not hashes:
                new.append(wheel)
            elif wheel.sha256 not in hashes:
                clashing.append(wheel)
        if clashing:
            raise conflict(clashing, f"Nothing was published: {self._remote.address}")
        return new

    def _upload(self, wheel: Wheel) -> None:
        path = file_path(wheel.filename, wheel.sha256)
        self._remote.write(path, wheel.path)
        self._remote.write(f"{path}.metadata", wheel.metadata)
        if record := wheel.provenance.content:
            self._remote.write(path + PROVENANCE_SUFFIX, record, "application/json")

    def _commit(self, wheels: Sequence[Wheel]) -> None:
        def add(content: bytes | None) -> bytes | None:
            record = self._parse(content)
            serial = record.serial + 1
            if added := [_listed(wheel, serial) for wheel in self._new_among(wheels, record)]:
                self._record = IndexRecord(serial, (*record.wheels, *added))
                self._content = self._record.serialise()
            return self._content

        self._remote.update(RECORD, add, "application/json")

    def _refresh(self, page: IndexPage) -> None:
        def render(current: bytes | None) -> bytes:
            record = self._record
            # A page that is ahead of what we know was written by a later publisher.
            if record is None or serial_of(current) > record.serial:
                record = self._load()
            return page.render(record).encode(errors="replace")

        self._remote.update(page.name, render, page.media_type)


def _listed(wheel: Wheel, serial: int) -> Listed:
    return Listed(
        channel=wheel.channel,
        project=wheel.project,
        version=wheel.version,
        filename=wheel.filename,
        sha256=wheel.sha256,
        size=wheel.size,
        metadata_sha256=hashlib.sha256(wheel.metadata).hexdigest(),
        requires_python=wheel.header("Requires-Python"),
        summary="".join(filter(str.isprintable, wheel.header("Summary")))[:_LONGEST_SUMMARY],
        has_provenance=wheel.provenance.content is not None,
        uploaded=f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ}",
        serial=serial,
    )
