# /// script
# requires-python = ">=3.11"
# dependencies = ["gguf==0.19.0", "huggingface-hub", "ml-dtypes", "numpy", "safetensors"]
# ///
"""Have SmolLM2-135M-Instruct (Apache-2.0) continue a prompt on a target, in llama-cpp-python.

usage: uv run ci/models/smollm.py --abi arm64-v8a [options of `wheelforge bundle`]
"""

import json
import sys
import tempfile
from pathlib import Path

import gguf
import ml_dtypes  # noqa: F401 (it gives numpy the bfloat16 that the weights are in)
from bundling import run_app
from huggingface_hub import hf_hub_download
from safetensors.numpy import load_file

REPOSITORY = "HuggingFaceTB/SmolLM2-135M-Instruct"
PROMPT, EXPECTED = "The capital of France is", " Paris"
FORMAT = gguf.GGMLQuantizationType.Q8_0


def document(name):
    return json.loads(Path(hf_hub_download(REPOSITORY, name)).read_bytes())


def add_sizes(writer, config):
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])


def add_tokenizer(writer, config):
    tokenizer = document("tokenizer.json")
    numbers, merges = tokenizer["model"]["vocab"], tokenizer["model"]["merges"]
    special = {token["content"] for token in tokenizer["added_tokens"]}
    tokens = sorted(numbers, key=numbers.get)
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types(
        [gguf.TokenType.CONTROL if each in special else gguf.TokenType.NORMAL for each in tokens]
    )
    writer.add_token_merges(merges)
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])


def add_weights(writer, config):
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    head = config["hidden_size"] // config["num_attention_heads"]
    for source, tensor in load_file(hf_hub_download(REPOSITORY, "model.safetensors")).items():
        name, array = names.get_name(source, try_suffixes=[".weight"]), tensor.astype("float32")
        if name.endswith(("attn_q.weight", "attn_k.weight")):
            # The checkpoint rotates a head's first half with its second; llama.cpp, neighbours.
            array = array.reshape(-1, 2, head // 2, array.shape[1]).swapaxes(1, 2)
            array = array.reshape(tensor.shape)
        if array.ndim == 1:
            writer.add_tensor(name, array)
        else:
            writer.add_tensor(name, gguf.quantize(array, FORMAT), raw_dtype=FORMAT)


def convert(file):
    """llama.cpp's own converter would need PyTorch."""
    writer, config = gguf.GGUFWriter(file, "llama"), document("config.json")
    add_sizes(writer, config)
    add_tokenizer(writer, config)
    add_weights(writer, config)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def main(folder, options):
    convert(model := folder / "model.gguf")
    (prompt := folder / "prompt.txt").write_text(PROMPT)
    texts = run_app("complete", [model, prompt], options)
    print(*(PROMPT + text for text in texts), sep="\n")
    return not all(text.startswith(EXPECTED) for text in texts)


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as temporary:
        sys.exit(main(Path(temporary), sys.argv[1:]))
