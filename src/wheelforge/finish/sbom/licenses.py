"""Reads a package's licences from its metadata, in each of the ways that packages state them."""

from __future__ import annotations

import inspect
from email.message import Message
from email.parser import HeaderParser
from pathlib import Path

_LONGEST_NAME = 200
_UNSTATED = {"", "unknown", "none", "license", "license.txt", "licence", "dual license"}
_TOO_BROAD = {"OSI Approved", "DFSG approved"}
# Only classifiers that mean exactly one licence. "BSD License", say, leaves the version open.
_SPDX_OF_CLASSIFIER = {
    "MIT License": "MIT",
    "MIT No Attribution License (MIT-0)": "MIT-0",
    "CMU License (MIT-CMU)": "MIT-CMU",
    "ISC License (ISCL)": "ISC",
    "Zero-Clause BSD (0BSD)": "0BSD",
    "zlib/libpng License": "Zlib",
    "The Unlicense (Unlicense)": "Unlicense",
    "Historical Permission Notice and Disclaimer (HPND)": "HPND",
    "Boost Software License 1.0 (BSL-1.0)": "BSL-1.0",
    "Mozilla Public License 1.1 (MPL 1.1)": "MPL-1.1",
    "Mozilla Public License 2.0 (MPL 2.0)": "MPL-2.0",
    "Eclipse Public License 1.0 (EPL-1.0)": "EPL-1.0",
    "Eclipse Public License 2.0 (EPL-2.0)": "EPL-2.0",
    "CC0 1.0 Universal (CC0 1.0) Public Domain Dedication": "CC0-1.0",
    "GNU General Public License v2 or later (GPLv2+)": "GPL-2.0-or-later",
    "GNU General Public License v3 or later (GPLv3+)": "GPL-3.0-or-later",
    "GNU Lesser General Public License v3 or later (LGPLv3+)": "LGPL-3.0-or-later",
    "GNU Affero General Public License v3 or later (AGPLv3+)": "AGPL-3.0-or-later",
}


def read_metadata(dist_info: Path) -> Message:
    text = (dist_info / "METADATA").read_text(encoding="utf-8", errors="replace")
    return HeaderParser().parsestr(text)


def stated_licenses(metadata: Message) -> tuple[str, ...]:
    """License-Expression, or else what the older License field and the classifiers say."""
    if expression := metadata.get("License-Expression", "").strip():
        return (expression,)
    field = _license_field(metadata)
    stated = [] if license_text(metadata) else [field]
    for classifier in metadata.get_all("Classifier", []):
        first, *others = (part.strip() for part in classifier.split("::"))
        if first == "License" and others and others[-1] not in _TOO_BROAD:
            stated.append(others[-1])
    names = (_SPDX_OF_CLASSIFIER.get(name, name) for name in stated if name)
    return tuple(dict.fromkeys(names))


def license_text(metadata: Message) -> str:
    """The License field, where it holds the terms themselves and not a name."""
    field = _license_field(metadata)
    return field if "\n" in field or len(field) > _LONGEST_NAME else ""


def _license_field(metadata: Message) -> str:
    field = inspect.cleandoc(metadata.get("License", "")).strip()
    return "" if field.lower() in _UNSTATED else field
