"""Marks wheels of a static index as yanked, as in PEP 592, or takes the mark away."""

from __future__ import annotations

import difflib
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from wheelforge.core.errors import InputError, unknown_choice
from wheelforge.release.publish.record import IndexRecord, Listed
from wheelforge.release.publish.wheels import identity

LONGEST_REASON = 2000
# Installers print the reason, so it must hold nothing that a terminal would obey.
_NOT_TEXT = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")


@dataclass(frozen=True)
class Yank:
    wheel: Listed  # as it is listed now
    changed: bool


def checked_reason(reason: str | None) -> str:
    if reason is None:
        raise InputError(
            "A yank needs a reason.", "Pass --reason TEXT, or --undo to take one back."
        )
    if len(reason) > LONGEST_REASON:
        raise InputError(
            f"The reason has {len(reason)} characters, and {LONGEST_REASON} is the most.",
            "Shorten it, and give the address of a page that says the rest.",
        )
    return _NOT_TEXT.sub("\N{REPLACEMENT CHARACTER}", reason.replace("\r\n", "\n")).strip()


def with_yanks(
    record: IndexRecord, filenames: Sequence[str], reason: str | None, channel: str | None
) -> tuple[IndexRecord, list[Yank]]:
    """The record with these files yanked for `reason`, or with None, not yanked."""
    if channel is not None and channel not in record.channels:
        raise unknown_choice("channel", channel, record.channels)
    listed = [wheel for wheel in record.wheels if channel in (None, wheel.channel)]
    chosen = {wheel: wheel for filename in filenames for wheel in _named(filename, listed)}
    serial = record.serial + 1
    changed = {
        it: replace(it, yanked=reason, serial=serial) for it in chosen if it.yanked != reason
    }
    if changed:
        record = IndexRecord(serial, tuple(changed.get(wheel, wheel) for wheel in record.wheels))
    return record, [Yank(changed.get(wheel, wheel), wheel in changed) for wheel in chosen]


def _named(filename: str, listed: Sequence[Listed]) -> list[Listed]:
    project = re.sub(r"[_.]+", "-", filename.partition("-")[0].partition("=")[0]).lower()
    siblings = [wheel for wheel in listed if wheel.project == project]
    if found := [wheel for wheel in siblings if identity(wheel.filename) == identity(filename)]:
        return found
    names = sorted({wheel.filename for wheel in siblings or listed})
    nearest = difflib.get_close_matches(filename, names, n=5, cutoff=0 if siblings else 0.6)
    raise InputError(
        f"The index has no {filename}, so nothing was changed.",
        "\n".join(["Give a wheel's whole file name, as links.html lists it.", *nearest]),
    )
