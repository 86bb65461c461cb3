# /// script
# requires-python = ">=3.11,<3.14"
# dependencies = [
#     "huggingface-hub", "numpy", "onnx==1.17.0", "onnxruntime==1.21.0", "safetensors",
#     "scikit-image", "tokenizers==0.23.3",
# ]
# ///
"""Bundle a runtime for linux-aarch64 from published wheels, and run a real model under qemu.

usage: uv run ci/published/check.py tensorflow|torchscript|extensions [options of `bundle`]

Each answer is compared with onnxruntime's on the build machine. The photograph of a cat is
scikit-image's (Stefan van der Walt, CC0), and both models are under Apache-2.0.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
from huggingface_hub import hf_hub_download
from onnx import TensorProto, helper
from safetensors.numpy import load_file
from skimage.data import chelsea
from skimage.transform import resize
from tokenizers import Tokenizer

HERE = Path(__file__).parent
sys.path.append(str(HERE.parent / "bundle"))
from resnet18 import resnet18  # noqa: E402

SIDE = 160  # pixels; half the arithmetic of the usual 224
TEXT = "The weather is lovely today."


def cat_and_resnet(folder):
    weights = load_file(hf_hub_download("timm/resnet18.a1_in1k", "model.safetensors"))
    pixels = resize(chelsea()[:, 75:375], (SIDE, SIDE))
    pixels = (pixels - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]
    image, model = np.float32(pixels.transpose(2, 0, 1)[None]), resnet18(weights)
    for dimension in model.graph.input[0].type.tensor_type.shape.dim[2:]:
        dimension.dim_value = SIDE
    (logits,) = onnxruntime.InferenceSession(model.SerializeToString()).run(None, {"image": image})
    np.savez(folder / "weights.npz", **weights)
    np.savez(folder / "case.npz", input=image, expected=logits)


def text_and_minilm(folder):
    """The model gets the extensions' tokenizer as its first node, so that it takes text."""
    repository = "Xenova/all-MiniLM-L6-v2"
    tokenizer = Tokenizer.from_file(hf_hub_download(repository, "tokenizer.json"))
    tokenizer.no_padding()
    encoded, file = tokenizer.encode(TEXT), hf_hub_download(repository, "onnx/model.onnx")
    feed = {
        "input_ids": np.int64([encoded.ids]),
        "token_type_ids": np.int64([encoded.type_ids]),
        "attention_mask": np.int64([encoded.attention_mask]),
    }
    expected = onnxruntime.InferenceSession(file).run(None, feed)[0]
    np.savez(folder / "case.npz", input=[TEXT], expected=expected)

    model, flat = onnx.load(file), [f"flat_{name}" for name in feed]
    words = "\n".join(map(tokenizer.id_to_token, range(tokenizer.get_vocab_size())))
    first = [
        helper.make_node(
            "BertTokenizer", ["text"], flat, domain="ai.onnx.contrib", vocab_file=words
        ),
        helper.make_node(
            "Constant", [], ["row"], value=onnx.numpy_helper.from_array(np.int64([1, -1]))
        ),
        *(helper.make_node("Reshape", [f"flat_{name}", "row"], [name]) for name in feed),
    ]
    for node in reversed(first):
        model.graph.node.insert(0, node)
    del model.graph.input[:]
    model.graph.input.append(helper.make_tensor_value_info("text", TensorProto.STRING, [1]))
    model.opset_import.append(helper.make_opsetid("ai.onnx.contrib", 1))
    onnx.save(model, folder / "model.onnx")


# The requirements, the model, and the packages that are too large to import module by module.
CASES = {
    "tensorflow": (["tensorflow==2.22.1"], cat_and_resnet, ["tensorflow", "keras"]),
    # Recent releases require CUDA's libraries on aarch64 too, which are over 2 GB.
    # functorch._C refuses to start on any Python from 3.12.
    "torchscript": (
        ["torch==2.9.1", "numpy"],
        cat_and_resnet,
        ["torch", "functorch", "torchgen", "sympy", "networkx", "setuptools"],
    ),
    "extensions": (["onnxruntime-extensions==0.15.2", "onnxruntime"], text_and_minilm, []),
}


def main(folder, case, options):
    requirements, prepare, exempt = CASES[case]
    (data := folder / "data").mkdir()
    prepare(data)
    # In a file, since a package with a recipe is compiled if the command line names it.
    (listed := folder / "requirements.txt").write_text("\n".join(requirements))
    command = ["wheelforge", "bundle", "-r", listed, "--abi", "linux-aarch64", "--require-test"]
    command += ["--script", HERE / f"run_{case}.py", "--timeout", "3600"]
    command += [f"--data={file}" for file in (HERE / "answers.py", *data.iterdir())]
    return subprocess.call([*command, *(f"--exempt={name}" for name in exempt), *options])


if __name__ == "__main__":
    if len(sys.argv) < 2 or sys.argv[1] not in CASES:
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as temporary:
        sys.exit(main(Path(temporary), sys.argv[1], sys.argv[2:]))
