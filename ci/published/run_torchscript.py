"""Runs in the bundle: ResNet-18 is compiled to TorchScript, saved, loaded and run."""

import numpy as np
import torch
from answers import CASE, compare, expect_a_cat
from torch import nn


class Block(nn.Module):
    def __init__(self, before, after):
        super().__init__()
        stride = after // before
        self.conv1 = nn.Conv2d(before, after, 3, stride, 1, bias=False)
        self.conv2 = nn.Conv2d(after, after, 3, 1, 1, bias=False)
        self.bn1, self.bn2 = nn.BatchNorm2d(after), nn.BatchNorm2d(after)
        self.downsample = nn.Sequential()
        if stride > 1:
            self.downsample.append(nn.Conv2d(before, after, 1, stride, bias=False))
            self.downsample.append(nn.BatchNorm2d(after))

    def forward(self, x):
        y = self.bn2(self.conv2(self.bn1(self.conv1(x)).relu()))
        return (y + self.downsample(x)).relu()


with torch.device("meta"):  # no random weights are drawn
    model = nn.Sequential()
    model.conv1, model.bn1 = nn.Conv2d(3, 64, 7, 2, 3, bias=False), nn.BatchNorm2d(64)
    model.relu, model.pool = nn.ReLU(), nn.MaxPool2d(3, 2, 1)
    for n, (before, after) in enumerate([(64, 64), (64, 128), (128, 256), (256, 512)], 1):
        model.add_module(f"layer{n}", nn.Sequential(Block(before, after), Block(after, after)))
    model.mean, model.flat, model.fc = nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(512, 1000)
weights = {name: torch.from_numpy(array) for name, array in np.load("weights.npz").items()}
model.load_state_dict(weights, assign=True)
torch.jit.script(model.eval()).save("resnet18.pt")

with torch.no_grad():
    logits = torch.jit.load("resnet18.pt")(torch.from_numpy(CASE["input"])).numpy()
compare(f"torch {torch.__version__}", logits)
expect_a_cat(logits)
