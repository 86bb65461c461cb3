import io
import sys
import warnings

import torch
from PIL import Image

with warnings.catch_warnings():
    warnings.filterwarnings("error", "Failed to load image")
    import torchvision
from torchvision import ops

assert not {"sympy", "torch._dynamo", "torch.onnx"} & sys.modules.keys()

# The second box overlaps the first by 81/119 of their union, and the fourth lies apart.
boxes = torch.tensor([[0, 0, 10, 10], [1, 1, 11, 11], [0, 0, 10, 5.0], [20, 20, 30, 30]])
scores = torch.tensor([0.8, 0.9, 0.7, 0.95])
assert ops.nms(boxes, scores, 0.6).tolist() == [3, 1, 2]
assert ops.nms(boxes, scores, 0.7).tolist() == [3, 1, 0, 2]
assert ops.nms(boxes, scores, 0.3).tolist() == [3, 1]
assert ops.batched_nms(boxes, scores, torch.tensor([0, 1, 0, 0]), 0.3).tolist() == [3, 1, 0]
assert torch.jit.script(ops.nms)(boxes, scores, 0.6).tolist() == [3, 1, 2]
try:
    ops.nms(boxes[:, :3], scores, 0.5)
except RuntimeError as error:  # thrown in one library, and caught in the other
    assert "4 elements" in str(error), error
else:
    raise AssertionError("boxes of three numbers were accepted")

ramp = torch.arange(16.0).reshape(1, 1, 4, 4).requires_grad_()
pooled = ops.roi_align(ramp, [torch.tensor([[0, 0, 4, 4.0]])], 2, aligned=True)
assert pooled.flatten().tolist() == [2.5, 4.5, 10.5, 12.5], pooled
pooled.sum().backward()
assert ramp.grad.unique().tolist() == [0.25], ramp.grad

for kind in ("jpeg", "gif"):
    Image.new("RGB", (16, 8), (200, 100, 50)).save(stream := io.BytesIO(), kind)
    data = torch.frombuffer(bytearray(stream.getvalue()), dtype=torch.uint8)
    pixels = torchvision.io.decode_image(data)
    assert pixels.shape == (3, 8, 16), pixels.shape
    assert (pixels[:, 4, 4] - torch.tensor([200, 100, 50])).abs().max() <= 2, pixels[:, 4, 4]

halves = torch.tensor([0, 0, 200, 200], dtype=torch.uint8).repeat(1, 4, 1)
smaller = torchvision.transforms.functional.resize(halves, [2, 2], antialias=False)
assert smaller.tolist() == [[[0, 200], [0, 200]]], smaller
