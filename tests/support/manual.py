"""Reads the manual: its pages, their fenced blocks, headings and links."""

import re
from dataclasses import dataclass
from pathlib import Path

CHECKOUT = Path(__file__).parents[2]
PAGES = [CHECKOUT / "README.md", *sorted((CHECKOUT / "docs").rglob("*.md"))]
TASKS = [page for page in PAGES if page.parent.name == "tasks"]

_FENCE = re.compile(r"^ *```(\w*) ?(.*)\n((?s:.*?))^ *```$", re.MULTILINE)


@dataclass
class Block:
    language: str
    mark: str  # what follows the language, which no reader sees; docs/contributing.md lists them
    text: str


def blocks(page: Path) -> list[Block]:
    return [Block(*found) for found in _FENCE.findall(page.read_text())]


def prose(page: Path) -> str:
    return _FENCE.sub("", page.read_text())


def anchors(page: Path) -> set[str]:
    """As GitHub makes them from headings."""
    headings = re.findall(r"(?m)^#+ (.*)", prose(page))
    plain = [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]
    counts = (plain[:at].count(name) for at, name in enumerate(plain))
    return {f"{name}-{n}" if n else name for name, n in zip(plain, counts, strict=True)}


def links(page: Path) -> list[str]:
    """Those that stay inside the repository."""
    return re.findall(r"\]\((?!https?:)([^)\s]+)\)", re.sub(r"`[^`\n]*`", "", prose(page)))


def missing_lines(shown: str, printed: str) -> list[str]:
    """The lines of `shown` that `printed` does not have, in that order."""
    rest, missing = _steady(printed), []
    for line in filter(None, _steady(shown).splitlines()):
        pattern = ".*".join(map(re.escape, line.split("...")))
        if found := re.search(f"(?m)^{pattern}$", rest):
            rest = rest[found.end() if line != "..." else 0 :]
        else:
            missing.append(line)
    return missing


def _steady(output: str) -> str:
    """Without what differs between runs: figures, column widths, and whether it was cached."""
    text = re.sub(r"[ \t]+", " ", output)
    text = re.sub(r"\b(built|cached)( [\d.]+ (s|min)\b)?", "built", text)
    text = re.sub(r"\b(build, (about|at a guess) .*? of CPU|reuse)", "build", text)
    text = re.sub(r"qemu [\w-]+, Android \d+", "qemu, Android", text)
    text = re.sub(r"\d+(\.\d+)*( [kM]?B\b)?", "0", text)
    return re.sub(r"(?m)^ | $", "", text)
