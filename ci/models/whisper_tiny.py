# /// script
# requires-python = ">=3.11"
# dependencies = ["ctranslate2==4.8.4", "huggingface-hub", "numpy", "safetensors"]
# ///
"""Have whisper-tiny (Apache-2.0) transcribe, on a target, the file that piper_voice.py wrote.

usage: uv run ci/models/whisper_tiny.py FILE.wav --abi arm64-v8a [options of `wheelforge bundle`]
"""

import json
import re
import shutil
import sys
import tempfile
from pathlib import Path

import numpy as np
from bundling import run_app
from ctranslate2.specs import WhisperSpec
from huggingface_hub import hf_hub_download
from safetensors.numpy import load_file

REPOSITORY = "openai/whisper-tiny"
WORDS = ["good", "morning", "it", "is", "a", "lovely", "day"]


def document(name):
    return json.loads(Path(hf_hub_download(REPOSITORY, name)).read_bytes())


class Weights:
    """Copies tensors into ctranslate2's specification. Its own converter would need PyTorch."""

    def __init__(self):
        self.tensors = load_file(hf_hub_download(REPOSITORY, "model.safetensors"))

    def norm(self, spec, name):
        spec.gamma, spec.beta = self.tensors[f"{name}.weight"], self.tensors[f"{name}.bias"]

    def linear(self, spec, *names):
        """Several layers that read one input become one. Whisper's keys have no bias."""
        weights = [self.tensors[f"{name}.weight"] for name in names]
        zeros = np.zeros(len(weights[0]), "float32")
        spec.weight = np.concatenate(weights)
        spec.bias = np.concatenate([self.tensors.get(f"{name}.bias", zeros) for name in names])

    def attention(self, spec, name, groups):
        self.norm(spec.layer_norm, f"{name}_layer_norm")
        for linear, parts in zip(spec.linear, [*groups, ["out"]], strict=True):
            self.linear(linear, *(f"{name}.{part}_proj" for part in parts))

    def stack(self, spec, name):
        spec.position_encodings.encodings = self.tensors[f"{name}.embed_positions.weight"]
        self.norm(spec.layer_norm, f"{name}.layer_norm")
        for number, layer in enumerate(spec.layer):
            prefix = f"{name}.layers.{number}"
            self.attention(layer.self_attention, f"{prefix}.self_attn", ["qkv"])
            if name.endswith("decoder"):
                self.attention(layer.attention, f"{prefix}.encoder_attn", ["q", "kv"])
            self.norm(layer.ffn.layer_norm, f"{prefix}.final_layer_norm")
            self.linear(layer.ffn.linear_0, f"{prefix}.fc1")
            self.linear(layer.ffn.linear_1, f"{prefix}.fc2")


def vocabulary(size):
    tokenizer = document("tokenizer.json")
    added = {token["content"]: token["id"] for token in tokenizer["added_tokens"]}
    numbers = tokenizer["model"]["vocab"] | added
    timestamps = [f"<|{step / 50:.2f}|>" for step in range(size - len(numbers))]
    return sorted(numbers, key=numbers.get) + timestamps


def convert(folder):
    config, weights = document("config.json"), Weights()
    sizes = ("encoder_layers", "encoder_attention_heads", "decoder_layers")
    spec = WhisperSpec(*(config[key] for key in sizes), config["decoder_attention_heads"])
    weights.linear(spec.encoder.conv1, "model.encoder.conv1")
    weights.linear(spec.encoder.conv2, "model.encoder.conv2")
    weights.stack(spec.encoder, "model.encoder")
    weights.stack(spec.decoder, "model.decoder")
    embeddings = weights.tensors["model.decoder.embed_tokens.weight"]
    spec.decoder.embeddings.weight = spec.decoder.projection.weight = embeddings
    spec.register_vocabulary(vocabulary(config["vocab_size"]))
    spec.config.suppress_ids = config["suppress_tokens"]
    spec.config.suppress_ids_begin = config["begin_suppress_tokens"]
    spec.validate()
    spec.optimize(quantization="int8")
    folder.mkdir()
    spec.save(str(folder))
    shutil.copyfile(hf_hub_download(REPOSITORY, "tokenizer.json"), folder / "tokenizer.json")


def main(folder, file, options):
    speech = shutil.copyfile(file, folder / "speech.wav")
    convert(model := folder / "whisper")
    texts = run_app("transcribe", [model, speech], ["faster-whisper==1.2.1", *options])
    print(*texts, sep="\n")
    return any(re.findall(r"\w+", text.lower()) != WORDS for text in texts)


if __name__ == "__main__":
    if len(sys.argv) < 3 or not Path(sys.argv[1]).is_file():
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as temporary:
        sys.exit(main(Path(temporary), Path(sys.argv[1]), sys.argv[2:]))
