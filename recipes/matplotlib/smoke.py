import io

import numpy as np
from matplotlib import tri
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

figure = Figure(figsize=(1, 1), dpi=100)
figure.add_artist(Rectangle((0, 0), 0.5, 0.5, color="#ff0000", linewidth=0))
figure.text(0.55, 0.6, "O", size=29)
canvas = FigureCanvasAgg(figure)
canvas.draw()
pixels = np.asarray(canvas.buffer_rgba())[..., :3]
assert (pixels == (255, 0, 0)).all(axis=2).sum() == 2500

# At 40 pixels to the em, DejaVu's O is about 30 high, and hollow.
rows, columns = np.nonzero(pixels.max(axis=2) < 128)
assert 28 <= rows.max() - rows.min() <= 32
assert pixels[int(rows.mean()), int(columns.mean())].min() == 255

assert len(tri.Triangulation([0, 2, 2, 0, 1], [0, 0, 2, 2, 1]).triangles) == 4

figure = Figure()
(line,) = figure.subplots().contour([[0, 2], [0, 2]], levels=[1]).allsegs[0]
assert set(line[:, 0]) == {0.5}
for kind, start in (("png", b"\x89PNG"), ("pdf", b"%PDF"), ("svg", b"<?xml")):
    figure.savefig(stream := io.BytesIO(), format=kind)
    assert stream.getvalue().startswith(start)
