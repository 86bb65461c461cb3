# /// script
# requires-python = ">=3.11,<3.14"
# dependencies = ["huggingface-hub", "numpy", "onnxruntime==1.21.0", "tokenizers==0.23.3"]
# ///
"""Turn text into an embedding with all-MiniLM-L6-v2 (Apache-2.0) on a target, as it is and in int8.

usage: uv run ci/models/minilm.py --abi arm64-v8a [options of `wheelforge model check`]
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import onnxruntime
from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer

REPOSITORY = "Xenova/all-MiniLM-L6-v2"
TEXT = "The weather is lovely today."
LARGEST_SHARE, LEAST_COSINE = 0.30, 0.98


def tokens():
    tokenizer = Tokenizer.from_file(hf_hub_download(REPOSITORY, "tokenizer.json"))
    tokenizer.no_padding()
    encoded = tokenizer.encode(TEXT)
    return {
        "input_ids": np.int64([encoded.ids]),
        "attention_mask": np.int64([encoded.attention_mask]),
        "token_type_ids": np.int64([encoded.type_ids]),
    }


def embedding(model, feed):
    settings = onnxruntime.SessionOptions()
    settings.add_session_config_entry("session.x64quantprecision", "1")
    mean = onnxruntime.InferenceSession(model, settings).run(None, feed)[0][0].mean(axis=0)
    return mean / np.linalg.norm(mean)


def main(folder, options):
    model, feed = hf_hub_download(REPOSITORY, "onnx/model.onnx"), tokens()
    np.savez(inputs := folder / "text.npz", **feed)
    prepare = ["wheelforge", "model", "prepare", model, "--out", folder, "--quantize", "int8"]
    small = json.loads(subprocess.check_output([*prepare, "--json"]))
    share = small["size"] / small["original_size"]
    cosine = float(embedding(model, feed) @ embedding(small["model"], feed))
    print(f"int8: {small['size']} bytes, {share:.1%} of {small['original_size']}", flush=True)
    print(f"cosine of the two embeddings, on the build machine: {cosine:.4f}", flush=True)
    statuses = [
        subprocess.call(["wheelforge", "model", "check", each, "--input", inputs, *options])
        for each in (model, small["model"])
    ]
    return any(statuses) or share > LARGEST_SHARE or cosine < LEAST_COSINE


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as temporary:
        sys.exit(main(Path(temporary), sys.argv[1:]))
