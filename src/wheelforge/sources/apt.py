"""The mirrors of Debian's own archive among the repositories that apt is given."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from wheelforge.catalog.source import RELEASED_DEBIAN_SUITES

_SUITES = {*RELEASED_DEBIAN_SUITES, "forky", "oldstable", "stable", "testing", "unstable", "sid"}


def debian_mirrors(folder: Path) -> Iterator[str]:
    """Ubuntu's archive and vendors' repositories have the same layout, and other files."""
    for file in (folder / "sources.list", *sorted(folder.glob("sources.list.d/*"))):
        for entry in _entries(file):
            words = entry.split()
            if "main" in words and _SUITES.intersection(word.partition("-")[0] for word in words):
                yield from (url.rstrip("/") for url in _urls(entry) if "debian" in url)


def _entries(file: Path) -> list[str]:
    """A repository is a line of a .list file, or a paragraph of a .sources file."""
    text = _uncommented(file)
    if file.suffix == ".sources":
        paragraphs = re.split(r"\n[ \t]*\n", text)
        return [each for each in paragraphs if not re.search(r"(?im)^Enabled:\s*no", each)]
    return text.splitlines() if file.suffix == ".list" else []


def _urls(entry: str) -> list[str]:
    lists = (_uncommented(Path(name)) for name in re.findall(r"mirror\+file:(?://)?(\S+)", entry))
    return re.findall(r"https?://\S+", "\n".join([*lists, entry]))


def _uncommented(file: Path) -> str:
    with suppress(OSError):
        return re.sub(r"(?m)^#.*\n|#.*", "", file.read_text(encoding="utf-8", errors="replace"))
    return ""
