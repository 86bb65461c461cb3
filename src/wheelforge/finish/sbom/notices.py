"""Gathers the licence texts of several components in one file for people to read."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from pathlib import Path

from wheelforge.finish.sbom.component import Component

_RULE = "=" * 79


def render_notices(heading: str, components: Iterable[Component], root: Path | None = None) -> str:
    """A text that several share is given once. Files under `root` are named by their path in it."""
    lines = [heading]
    first_seen: dict[str, str] = {}
    for component in components:
        title = _title(component)
        lines += ["", _RULE, title, *_facts(component), _RULE]
        for name, text in _texts(component, root):
            place = f"{name} of {title}"
            earlier = first_seen.setdefault(" ".join(text.split()), place)
            shown = text if earlier is place else f"The same text as {earlier}, above."
            lines += ["", f"--- {name} ---", "", shown]
    return "\n".join(lines) + "\n"


def _title(component: Component) -> str:
    return f"{component.name} {component.version}".strip()


def _facts(component: Component) -> Iterator[str]:
    if component.licenses:
        yield f"Licence: {'; '.join(component.licenses)}"
    if component.origin:
        yield f"Source: {component.origin}"
    for part in component.parts:
        yield f"Includes: {_title(part)} ({'; '.join(part.licenses) or 'licence not stated'})"
    if not (component.license_files or component.notice):
        yield "It came with no licence text."


def _texts(component: Component, root: Path | None) -> Iterator[tuple[str, str]]:
    if component.notice:
        yield "notice", component.notice
    for path in component.license_files:
        name = path.relative_to(root).as_posix() if root and root in path.parents else path.name
        yield name, path.read_text(encoding="utf-8-sig", errors="replace").strip("\n")
