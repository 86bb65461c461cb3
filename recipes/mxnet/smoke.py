import tempfile
from pathlib import Path

import mxnet as mx
import numpy as np
from mxnet import autograd, gluon, nd

assert Path(mx.libinfo.find_lib_path()[0]).parent == Path(mx.__file__).parent
random = np.random.default_rng(0)

left, right = random.standard_normal((2, 33, 33)).astype(np.float32)
np.testing.assert_allclose(
    nd.dot(nd.array(left), nd.array(right)).asnumpy(), left @ right, atol=1e-4
)

computed = (np.prod([2, 3]), 4)  # a shape that holds one of numpy's scalars
assert nd.ones(computed).shape == (6, 4)
assert (mx.sym.var("x", shape=computed) + mx.sym.ones(computed)).infer_shape()[1] == [(6, 4)]

# Tell images with a bright row from those with a bright column.
images, labels = random.random((32, 1, 6, 6), np.float32) / 4, np.arange(32) % 2
images[labels == 0, :, 2, :] += 1
images[labels == 1, :, :, 3] += 1
x, y = nd.array(images), nd.array(labels)

mx.random.seed(0)
network = gluon.nn.HybridSequential()
network.add(gluon.nn.Conv2D(4, 3, activation="relu"), gluon.nn.MaxPool2D(), gluon.nn.Dense(2))
network.initialize(mx.init.Xavier())
network.hybridize()
trainer = gluon.Trainer(network.collect_params(), "adam", {"learning_rate": 0.05})
losses = []
for _ in range(25):
    with autograd.record():
        loss = gluon.loss.SoftmaxCrossEntropyLoss()(network(x), y)
    loss.backward()
    trainer.step(len(labels))
    losses.append(loss.mean().asscalar())
assert losses[-1] < losses[0] / 10, losses
accuracy = mx.metric.Accuracy()
accuracy.update(y, network(x))
assert accuracy.get()[1] == 1

with tempfile.TemporaryDirectory() as folder:
    network.export(f"{folder}/net")
    loaded = gluon.SymbolBlock.imports(
        f"{folder}/net-symbol.json", ["data"], f"{folder}/net-0000.params"
    )
    np.testing.assert_allclose(loaded(x).asnumpy(), network(x).asnumpy(), atol=1e-5)

# The numpy front end, where most of the patches are.
values = mx.np.array([[1, -2], [3, 4]])
assert values[values > 0].tolist() == [1, 3, 4]
assert float(np.sum(values)) == 6 and float(np.add(values, values)[1, 1]) == 8
assert mx.np.pad(values, ((1, 0), (0, 0)), mode="constant").shape == (3, 2)
assert float(mx.np.trapz(mx.np.array([1, 2, 3]))) == 4
assert mx.np.full((2,), True).dtype == np.bool_

# Only the published library has LAPACK. These reach it through LAPACKE, and directly.
if mx.runtime.Features().is_enabled("LAPACK"):
    square = left.astype(np.float64)
    positive = square @ square.T + np.eye(33)
    for precision, tolerance in ((np.float32, 1e-3), (np.float64, 1e-9)):
        matrix = mx.np.array(positive, dtype=precision)
        for name in ("cholesky", "inv", "eigvalsh"):
            ours, theirs = getattr(mx.np.linalg, name)(matrix), getattr(np.linalg, name)(positive)
            np.testing.assert_allclose(ours.asnumpy(), theirs, rtol=tolerance, atol=tolerance)
        singular = mx.np.linalg.svd(matrix)[1].asnumpy()
        np.testing.assert_allclose(singular, np.linalg.svd(positive)[1], rtol=tolerance)
        solved = mx.np.linalg.solve(matrix, matrix).asnumpy()
        np.testing.assert_allclose(solved, np.eye(33), atol=tolerance)
