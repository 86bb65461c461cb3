# /// script
# requires-python = ">=3.11,<3.14"
# dependencies = ["onnxruntime==1.21.0"]
# ///
"""Run a model in each wheel under qemu, and compare with PyPI's onnxruntime here.

usage: uv run ci/onnxruntime/compare.py MODEL.onnx WHEEL... [options of `wheelforge test`]

The model is a ResNet-18 from ci/bundle/resnet18.py, or onnx/model.onnx of Xenova/all-MiniLM-L6-v2.
"""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import onnxruntime


def main(model: Path, arguments: list[str]) -> int:
    random, session = np.random.default_rng(0), onnxruntime.InferenceSession(model)
    tokens = np.array([[101, *random.integers(1000, 30000, 14), 102]])
    inputs = {
        "image": random.standard_normal((1, 3, 224, 224), np.float32),
        "input_ids": tokens,
        "attention_mask": np.ones_like(tokens),
        "token_type_ids": np.zeros_like(tokens),
    }
    feed = {each.name: inputs[each.name] for each in session.get_inputs()}
    (expected,) = session.run(None, feed)
    with tempfile.TemporaryDirectory() as folder:
        np.savez(case := Path(folder, "case.npz"), expected=expected, **feed)
        shutil.copy(model, copy := Path(folder, "model.onnx"))
        script = Path(__file__).with_name("on_target.py")
        options = ("--script", script, "--data", case, "--data", copy)
        return subprocess.run(["wheelforge", "test", *options, *arguments]).returncode


if __name__ == "__main__":
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    sys.exit(main(Path(sys.argv[1]), sys.argv[2:]))
