import json
import math
import os
import tempfile
import warnings
from pathlib import Path

import numpy as np
from tiny_models import FLOAT, FLOAT16, model, node

with warnings.catch_warnings(), tempfile.TemporaryFile() as native_log:
    warnings.simplefilter("error")
    stderr = os.dup(2)
    os.dup2(native_log.fileno(), 2)
    try:
        import onnxruntime as ort
    finally:
        os.dup2(stderr, 2)
    native_log.seek(0)
    assert b":onnxruntime:" not in (said := native_log.read()), said

FEATURES = json.loads(os.environ["WHEELFORGE_FEATURES"])
CPU, XNNPACK, NNAPI, ACL = (f"{n}ExecutionProvider" for n in ("CPU", "Xnnpack", "Nnapi", "ACL"))
OPTIONAL = {"xnnpack": XNNPACK, "nnapi": NNAPI, "acl": ACL}
PROVIDERS = [CPU, *(provider for name, provider in OPTIONAL.items() if name in FEATURES)]
random = np.random.default_rng(0)


def load(content, provider=CPU, settings=None):
    session = ort.InferenceSession(content, settings, list(dict.fromkeys([provider, CPU])))
    assert session.get_providers()[0] == provider, session.get_providers()
    return session


def compute(operator, *arrays, domain=""):
    feed = {f"x{number}": np.asarray(array, np.float32) for number, array in enumerate(arrays)}
    shapes = {name: array.shape for name, array in feed.items()}
    return load(model([node(operator, feed, "y", domain)], shapes)).run(None, feed)[0]


def check_network(provider):
    """Convolution, ReLU, pooling, a dense layer and softmax, against numpy."""
    x, kernel, dense = (
        random.standard_normal(shape, np.float32) / 3
        for shape in ((1, 3, 10, 10), (8, 3, 3, 3), (128, 5))
    )
    windows = np.lib.stride_tricks.sliding_window_view(x[0], (3, 3), axis=(1, 2))
    active = np.maximum(np.einsum("chwij,ocij->ohw", windows, kernel), 0)
    scores = np.exp(active.reshape(8, 4, 2, 4, 2).max(axis=(2, 4)).reshape(1, -1) @ dense)
    nodes = [
        node("Conv", ["x", "kernel"], "a", kernel_shape=[3, 3]),
        node("Relu", ["a"], "b"),
        node("MaxPool", ["b"], "c", kernel_shape=[2, 2], strides=[2, 2]),
        node("Flatten", ["c"], "d"),
        node("MatMul", ["d", "dense"], "e"),
        node("Softmax", ["e"], "y"),
    ]
    network = model(nodes, {"x": x.shape}, {"kernel": kernel, "dense": dense})
    with tempfile.TemporaryDirectory() as folder:
        settings = ort.SessionOptions()
        settings.enable_profiling, settings.profile_file_prefix = True, f"{folder}/profile"
        session = load(network, provider, settings)
        (y,) = session.run(None, {"x": x})
        events = json.loads(Path(session.end_profiling()).read_text())
    ran_on = {event["args"].get("provider") for event in events} - {None}
    # Where the device has no NNAPI, its nodes fall back to the CPU.
    assert provider in ran_on or (provider == NNAPI and ran_on == {CPU}), ran_on
    np.testing.assert_allclose(y, scores / scores.sum(), atol=1e-2 if NNAPI in ran_on else 1e-5)
    print(f"{provider}: right answer, computed by {', '.join(sorted(ran_on))}")


def check_unknown_size(provider):
    """BERT models of opset 11 have such a Softmax, which XNNPACK must leave to the CPU."""
    content = model([node("Softmax", ["x"], "y")], {"x": (1, "length")}, opset=11)
    (y,) = load(content, provider).run(None, {"x": np.zeros((1, 4), np.float32)})
    np.testing.assert_allclose(y, 0.25, atol=1e-3)


def check_declined_products():
    """ACL must leave a tensor of unknown rank, and float16, to the CPU."""
    x = np.float32([[1, 2], [3, 4]])
    in_half = [
        node("Cast", ["x"], "a", to=FLOAT16),
        node("MatMul", ["a", "a"], "b"),
        node("Cast", ["b"], "y", to=FLOAT),
    ]
    for nodes, shape in (([node("MatMul", ["x", "x"], "y")], None), (in_half, x.shape)):
        (y,) = load(model(nodes, {"x": shape}), ACL).run(None, {"x": x})
        np.testing.assert_array_equal(y, x @ x)


def check_operators():
    # Long enough for both the vector loop and its scalar tail, with NaN on either side.
    left, right = random.standard_normal((2, 19), np.float32)
    left[[1, 18]] = right[[2, 17]] = np.nan
    for operator, reference in (("Min", np.minimum), ("Max", np.maximum)):
        for other in (right, np.float32(0), np.float32("nan")):
            np.testing.assert_array_equal(compute(operator, left, other), reference(left, other))
    gelu = [x * (1 + math.erf(x / math.sqrt(2))) / 2 for x in (-1, 2)]
    np.testing.assert_allclose(compute("Gelu", [-1, 2], domain="com.microsoft"), gelu, atol=1e-5)
    assert compute("Binarizer", [-1, 2], domain="ai.onnx.ml").tolist() == [0, 1]


def check_models(path):
    """Loading finds a kernel for every node, so it shows that none is missing."""
    if not path.exists():
        print(f"not run: {path} is not on this device")
        return
    for file in sorted(path.rglob("*")) if path.is_dir() else [path]:
        if file.suffix.lower() in (".onnx", ".ort"):
            for provider in PROVIDERS:
                load(file, provider)
                print(f"{provider}: loaded {file.name}")


assert sorted(ort.get_available_providers()) == sorted(PROVIDERS), ort.get_available_providers()
assert not list(Path(ort.__file__).parent.rglob("libonnxruntime.so*")), "the runtime is here twice"
if "models" in FEATURES or "reduced-ops" in FEATURES:
    assert compute("Identity", [1, 2]).tolist() == [1, 2]  # every reduced build keeps it
    if "models" in FEATURES:
        check_models(Path(FEATURES["models"]))
else:
    check_operators()
    for each in PROVIDERS:
        check_network(each)
        check_unknown_size(each)
    if ACL in PROVIDERS:
        check_declined_products()
