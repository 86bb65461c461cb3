"""Does what a detector does around its network: reads a photo, finds and tracks boxes, and reports.

PyTorch is left out, so a threshold stands where the network would.
"""

import io

import cv2
import matplotlib.figure
import numpy as np
import pandas as pd
import psutil
import seaborn
import yaml
from PIL import Image
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

settings = yaml.load("size: 64\nthreshold: 128", yaml.CSafeLoader)


def boxes_in(corners):
    photo = Image.new("RGB", (128, 128))
    for x, y in corners:
        photo.paste("white", (x, y, x + 32, y + 16))
    photo.save(stream := io.BytesIO(), "jpeg", quality=95)
    gray = cv2.imdecode(np.frombuffer(stream.getvalue(), np.uint8), cv2.IMREAD_GRAYSCALE)
    small = cv2.resize(gray, (settings["size"],) * 2, interpolation=cv2.INTER_AREA)
    mask = cv2.threshold(small, settings["threshold"], 255, cv2.THRESH_BINARY)[1]
    contours = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    return sorted(map(cv2.boundingRect, contours))


before, after = boxes_in([(16, 16), (32, 96)]), boxes_in([(40, 16), (24, 96)])
assert before == [(8, 8, 16, 8), (16, 48, 16, 8)], before
assert list(linear_sum_assignment(cdist(before, after))[1]) == [1, 0]

table = pd.DataFrame(before + after, columns=["x", "y", "width", "height"])
figure = matplotlib.figure.Figure(figsize=(2, 2), dpi=50)
axes = seaborn.histplot(table, x="y", bins=2, ax=figure.subplots())
assert [bar.get_height() for bar in axes.patches] == [2, 2]
figure.savefig(stream := io.BytesIO(), format="png")
assert Image.open(stream).size == (100, 100)
assert psutil.Process().memory_info().rss > 0
print("the detector works")
