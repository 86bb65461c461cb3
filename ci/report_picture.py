"""Draw the treemap of a bundle's report.html as SVG, which a README can show.

usage: python ci/report_picture.py dist/bundle/TARGET/report.html > docs/size-report.svg
"""

import colorsys
import re
import sys
from collections.abc import Iterator
from pathlib import Path

WIDTH, HEIGHT, HEADING, LABEL, LETTER = 880, 300, 28, 18, 6.6  # pixels

Rectangle = tuple[float, float, float, float]


def placed(style: str, within: Rectangle) -> Rectangle:
    left, top, width, height = (float(it) / 100 for it in re.findall(r"([\d.]+)%", style))
    x, y, whole_width, whole_height = within
    return (
        x + left * whole_width,
        y + top * whole_height,
        width * whole_width,
        height * whole_height,
    )


def tile(at: Rectangle, hue: float, lightness: float, lines: list[str], kind: str) -> Iterator[str]:
    """`lines` come from the report, so they are escaped already."""
    x, y, width, height = at
    colour = bytes(round(255 * it) for it in colorsys.hls_to_rgb(hue / 360, lightness, 0.55)).hex()
    size = f'width="{width:.1f}" height="{height:.1f}"'
    yield f'<rect x="{x:.1f}" y="{y:.1f}" {size} fill="#{colour}"/>'
    if height > 13 * len(lines) + 5 and width > LETTER * max(map(len, lines)) + 8:
        for number, line in enumerate(lines, 1):
            yield f'<text class="{kind}" x="{x + 4:.0f}" y="{y + 13 * number:.0f}">{line}</text>'


def picture(report: str) -> Iterator[str]:
    yield f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {HEIGHT}">'
    yield (
        "<style>rect{stroke:#fff;stroke-width:.6}text{font:11px sans-serif;fill:#111}"
        ".package{font-weight:bold}.heading{font:bold 15px sans-serif}</style>"
    )
    yield f'<rect width="{WIDTH}" height="{HEIGHT}" fill="#fff"/>'
    yield f'<text class="heading" x="4" y="19">{re.findall("<h1>(.*)</h1>", report)[0]}</text>'
    for package in report.split('<div class="package" ')[1:]:
        style, hue, name = re.findall(r'style="(.*?)--hue:([\d.]+)".*\n<b>(.*)</b>', package)[0]
        x, y, width, height = box = placed(style, (0, HEADING, WIDTH, HEIGHT - HEADING))
        label = name if width > LETTER * len(name) + 8 else name.split()[0]
        yield from tile(box, float(hue), 0.66, [label], "package")
        below_label = (x, y + LABEL, width, height - LABEL) if height > 2 * LABEL else box
        files = re.findall(r'"file" style="(.*?)".*<span>(.*)<br>(.*)</span>', package)
        for style, *lines in files:
            yield from tile(placed(style, below_label), float(hue), 0.85, lines, "file")
    yield "</svg>"


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    print(*picture(Path(sys.argv[1]).read_text(encoding="utf-8")), sep="\n")
