import io

import numpy as np
import torch
from numpy.lib.stride_tricks import sliding_window_view
from torch import nn
from torch.nn import functional
from torch.utils.mobile_optimizer import optimize_for_mobile

random = np.random.default_rng(0)


def noise(*shape):
    return random.standard_normal(shape, np.float32)


def expect(found, expected):
    np.testing.assert_allclose(found.detach().numpy(), expected, rtol=1e-4, atol=1e-4)


def saved(save, value):
    save(value, stream := io.BytesIO())
    return io.BytesIO(stream.getvalue())


# XNNPACK runs the packed and the depthwise convolution, and the pooling.
image, weight = noise(2, 8, 12, 12), noise(8, 8, 3, 3)
x, w = torch.from_numpy(image), torch.from_numpy(weight)
windows = sliding_window_view(image, (3, 3), axis=(2, 3))
convolved = np.einsum("nchwij,ocij->nohw", windows, weight)
expect(functional.conv2d(x, w), convolved)
convolution = nn.Conv2d(8, 8, 3, bias=False).eval()
convolution.weight.data = w
packed = optimize_for_mobile(torch.jit.script(convolution))
assert "prepacked::conv2d" in str(packed.graph), packed.graph
expect(packed(x), convolved)
depthwise = np.einsum("nchwij,cij->nchw", windows, weight[:, 0])
expect(functional.conv2d(x, w[:, :1], groups=8), depthwise)
expect(functional.max_pool2d(x, 3, 1), windows.max(axis=(4, 5)))

# OpenBLAS and pocketfft.
matrix = noise(24, 24) + 8 * np.eye(24, dtype=np.float32)
m = torch.from_numpy(matrix)
expect(m @ m, np.einsum("ij,jk", matrix, matrix))
expect(m[0] @ m[1], (matrix[0] * matrix[1]).sum())
expect(torch.linalg.inv(m) @ m, np.eye(24))
expect(torch.linalg.svdvals(torch.tensor([[3.0, 0], [4, 5]])), [45**0.5, 5**0.5])
expect(torch.fft.rfft(m), np.fft.rfft(matrix))

# What a transformer needs.
scores = np.exp(matrix @ matrix.T / 100)
attention = functional.scaled_dot_product_attention(*[m[None, None]] * 3, scale=0.01)
expect(attention[0, 0], scores / scores.sum(axis=1, keepdims=True) @ matrix)
centred = matrix - matrix.mean(axis=1, keepdims=True)
expect(functional.layer_norm(m, [24]), centred / centred.std(axis=1, keepdims=True))
expect(functional.gelu(torch.tensor([1.0, -1.0] * 8)), [0.841345, -0.158655] * 8)
assert m.topk(1).indices.flatten().tolist() == list(range(24))
for narrow in (torch.float16, torch.bfloat16):
    numbers = torch.arange(6, dtype=narrow).reshape(2, 3)
    assert (numbers @ numbers.T).tolist() == [[5, 14], [14, 50]]

# Enough elements for several threads.
torch.set_num_threads(2)
assert torch.arange(200_000).sum() == 19_999_900_000

# Gradients, and an error that crosses from C++.
point = torch.tensor(3.0, requires_grad=True)
(point**3).backward()
assert point.grad == 27
try:
    m @ m[:5]
except RuntimeError as error:
    assert "cannot be multiplied" in str(error), error
else:
    raise AssertionError("matrices of unlike sizes were multiplied")

# A network gives one answer, however it is stored.
layers = [nn.Conv2d(8, 4, 3), nn.BatchNorm2d(4), nn.SiLU(), nn.Upsample(scale_factor=2)]
network = nn.Sequential(*layers, nn.AdaptiveAvgPool2d(2), nn.Flatten(), nn.Linear(16, 3)).eval()
with torch.no_grad():
    answer, scripted = network(x).numpy(), torch.jit.script(network)
    for compiled in (scripted, torch.jit.freeze(scripted), torch.jit.trace(network, x * 0)):
        expect(torch.jit.load(saved(torch.jit.save, compiled))(x), answer)
    expect(torch.load(saved(torch.save, network), weights_only=False)(x), answer)

try:
    torch.onnx.export(network, (x,), io.BytesIO())
except NotImplementedError as error:
    assert "has no export to ONNX" in str(error), error
else:
    raise AssertionError("a model was exported without the exporter")
