"""Plain tables that fit the terminal, and that keep one row to a line in a pipe."""

from __future__ import annotations

import itertools
import shutil
import textwrap
from collections.abc import Iterable, Iterator, Sequence

import click
from rich.cells import cell_len

from wheelforge.ui.console import printable

_GAP = "  "
_NARROWEST_PROSE = 24


def print_table(headers: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """Cells wrap only at spaces and are never cut, so that a path or a name can be copied."""
    cells = [list(headers), *([printable(cell) for cell in row] for row in rows)]
    room = shutil.get_terminal_size(fallback=(0, 0)).columns
    widths = _widths(list(zip(*cells, strict=True)), room)
    if widths is None:
        click.echo("\n".join(_as_paragraphs(cells[0], cells[1:], room)))
        return
    for number, row in enumerate(cells):
        for line in itertools.zip_longest(*map(_wrapped, row, widths), fillvalue=""):
            padded = (
                c + " " * (width - cell_len(c)) for c, width in zip(line, widths, strict=True)
            )
            click.secho(_GAP.join(padded).rstrip(), bold=None if number else True)


def print_line(text: str) -> None:
    click.echo(printable(text))


def _widths(columns: Sequence[Sequence[str]], room: int) -> list[int] | None:
    """Narrow the widest columns until all fit, if they can. No room means no limit."""
    widths = [max(map(cell_len, column)) for column in columns]
    least = [
        max(min(width, _NARROWEST_PROSE), *map(cell_len, " ".join(column).split()), 0)
        for column, width in zip(columns, widths, strict=True)
    ]
    while room and sum(widths) + len(_GAP) * (len(widths) - 1) > room:
        loose = [index for index, width in enumerate(widths) if width > least[index]]
        if not loose:
            return None
        widths[max(loose, key=widths.__getitem__)] -= 1
    return widths


def _as_paragraphs(headers: list[str], rows: list[list[str]], room: int) -> Iterator[str]:
    """Each row under its first cell, for a table whose columns cannot stand side by side."""
    indent = max(map(len, headers[1:]), default=0) + 2 * len(_GAP)
    for first, *others in rows:
        yield from _wrapped(first, room)
        for header, cell in zip(headers[1:], others, strict=True):
            for number, line in enumerate(_wrapped(cell, room - indent) if cell else ()):
                yield f"{_GAP}{'' if number else header}".ljust(indent) + line


def _wrapped(cell: str, width: int) -> list[str]:
    if cell_len(cell) <= width:
        return [cell]
    letters = max(width * len(cell) // cell_len(cell), 1)  # some take two columns
    return textwrap.wrap(cell, letters, break_long_words=False, break_on_hyphens=False)
