"""Does what a detector does: reads a photo, runs a network, tracks boxes, and reports.

The network is one convolution, whose weights are set to find white patches of one size.
"""

import io

import cv2
import matplotlib.figure
import numpy as np
import pandas as pd
import psutil
import seaborn
import thop
import torch
import torchvision
import yaml
from PIL import Image
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

settings = yaml.load("size: 64\nthreshold: 0.7", yaml.CSafeLoader)
network = torch.nn.Conv2d(1, 1, (8, 16), bias=False).requires_grad_(False)
network.weight.fill_(1 / (8 * 16))


def boxes_in(corners):
    photo = Image.new("RGB", (128, 128))
    for x, y in corners:
        photo.paste("white", (x, y, x + 32, y + 16))
    photo.save(stream := io.BytesIO(), "jpeg", quality=95)
    gray = cv2.imdecode(np.frombuffer(stream.getvalue(), np.uint8), cv2.IMREAD_GRAYSCALE)
    small = cv2.resize(gray, (settings["size"],) * 2, interpolation=cv2.INTER_AREA)
    scores = network(torchvision.transforms.functional.to_tensor(small)[None])[0, 0]
    found = scores > settings["threshold"]
    origins = found.nonzero().flip(1).float()
    boxes = torch.cat([origins, origins + torch.tensor([16, 8])], dim=1)
    best = boxes[torchvision.ops.nms(boxes, scores[found], 0.3)]
    return sorted(map(tuple, torchvision.ops.box_convert(best, "xyxy", "xywh").int().tolist()))


before, after = boxes_in([(16, 16), (32, 96)]), boxes_in([(40, 16), (24, 96)])
assert before == [(8, 8, 16, 8), (16, 48, 16, 8)], before
assert list(linear_sum_assignment(cdist(before, after))[1]) == [1, 0]
cost = thop.profile(torch.nn.Sequential(network), [torch.zeros(1, 1, 8, 17)], verbose=False)
assert cost == (2 * 128, 128), cost

table = pd.DataFrame(before + after, columns=["x", "y", "width", "height"])
figure = matplotlib.figure.Figure(figsize=(2, 2), dpi=50)
axes = seaborn.histplot(table, x="y", bins=2, ax=figure.subplots())
assert [bar.get_height() for bar in axes.patches] == [2, 2]
figure.savefig(stream := io.BytesIO(), format="png")
assert Image.open(stream).size == (100, 100)
assert psutil.Process().memory_info().rss > 0
print("the detector works")
