"""A bundle's size report: one HTML file with no script and no link to anything outside."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from wheelforge.core.sizes import format_size
from wheelforge.release.bundle.sizes import FileSize

if TYPE_CHECKING:
    from wheelforge.release.bundle.result import Bundle

_WIDTH, _HEIGHT = 16.0, 9.0
_SMALLEST_SHARE = 0.0005  # of the bundle; smaller files share a tile
_LISTED_FILES = 25


@dataclass(frozen=True)
class Box:
    x: float
    y: float
    width: float
    height: float

    def style(self, within: Box) -> str:
        shares = {
            "left": self.x / within.width,
            "top": self.y / within.height,
            "width": self.width / within.width,
            "height": self.height / within.height,
        }
        return ";".join(f"{name}:{share:.3%}" for name, share in shares.items())


def squarify(sizes: Sequence[int], width: float, height: float) -> Iterator[Box]:
    """Tiles in proportion to `sizes`, as square as may be (Bruls, Huizing and van Wijk)."""
    scale = width * height / (sum(sizes) or 1)
    areas, x, y = [size * scale for size in sizes], 0.0, 0.0
    while areas:
        side, count = min(width, height), 1
        while count < len(areas) and _worst(areas[: count + 1], side) <= _worst(
            areas[:count], side
        ):
            count += 1
        row, areas = areas[:count], areas[count:]
        depth, along = sum(row) / side, 0.0
        for length in (area / depth for area in row):
            if width >= height:
                yield Box(x, y + along, depth, length)
            else:
                yield Box(x + along, y, length, depth)
            along += length
        if width >= height:
            x, width = x + depth, width - depth
        else:
            y, height = y + depth, height - depth


def _worst(row: Sequence[float], side: float) -> float:
    square = (sum(row) / side) ** 2
    return max(max(row) / square, square / min(row))


def render_report(bundle: Bundle) -> str:
    import jinja2

    environment = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters["size"] = format_size
    template = Path(__file__).with_name("report.html.j2").read_text(encoding="utf-8")
    packages, whole = bundle.packages, Box(0, 0, _WIDTH, _HEIGHT)
    regions = []
    boxes = squarify([package.zipped for package in packages], _WIDTH, _HEIGHT)
    for package, box in zip(packages, boxes, strict=True):
        files = _merging_small(package.files, bundle.zipped * _SMALLEST_SHARE)
        tiles = squarify([file.zipped for file in files], box.width, box.height)
        styled = [(file, tile.style(box)) for file, tile in zip(files, tiles, strict=True)]
        regions.append((package, box.style(whole), styled))
    every = sorted(((f, p) for p in packages for f in p.files), key=lambda pair: -pair[0].zipped)
    return environment.from_string(template).render(
        bundle=bundle, regions=regions, largest=every[:_LISTED_FILES], file_count=len(every)
    )


def _merging_small(files: Sequence[FileSize], least: float) -> list[FileSize]:
    small = [file for file in files if file.zipped < least]
    if len(small) < 2:
        return list(files)
    totals = sum(file.zipped for file in small), sum(file.unzipped for file in small)
    merged = [*files[: -len(small)], FileSize(f"{len(small)} smaller files", *totals)]
    return sorted(merged, key=lambda file: -file.zipped)
