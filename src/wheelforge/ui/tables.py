"""Plain tables that fit the terminal, and that keep one row to a line in a pipe."""

from __future__ import annotations

import itertools
import shutil
import textwrap
from collections.abc import Iterable, Sequence

import click
from rich.cells import cell_len

from wheelforge.ui.console import printable

_GAP = "  "
_INDENT = "    "
_NARROWEST_PROSE = 20


def print_table(headers: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """Cells wrap only at spaces and are never cut, so that a path or a name can be copied.

    The last columns, if there is no room for them, go under each row with their headers.
    """
    cells = [list(headers), *([printable(cell) for cell in row] for row in rows)]
    columns = list(zip(*cells, strict=True))
    room = shutil.get_terminal_size(fallback=(0, 0)).columns
    layouts = (_widths(columns[:count], room) for count in range(len(columns), 0, -1))
    widths = next(filter(None, layouts), [room])
    for number, row in enumerate(cells):
        for line in itertools.zip_longest(*map(_wrapped, row, widths), fillvalue=""):
            padded = (c + " " * (size - cell_len(c)) for c, size in zip(line, widths, strict=True))
            click.secho(_GAP.join(padded).rstrip(), bold=None if number else True)
        beneath = list(zip(headers, row, strict=True))[len(widths) :] if number else []
        if rest := "; ".join(f"{header}: {cell}" for header, cell in beneath if cell):
            click.echo("\n".join(_INDENT + part for part in _wrapped(rest, room - len(_INDENT))))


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


def _wrapped(cell: str, width: int) -> list[str]:
    if cell_len(cell) <= width:
        return [cell]
    letters = max(width * len(cell) // cell_len(cell), 1)  # some take two columns
    return textwrap.wrap(cell, letters, break_long_words=False, break_on_hyphens=False)
