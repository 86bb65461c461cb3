# /// script
# requires-python = ">=3.11,<3.14"
# dependencies = [
#     "huggingface-hub", "safetensors", "scikit-image", "torch==2.6.0", "torchvision==0.21.0",
# ]
# ///
"""Have PyTorch name a cat on a target with timm's ResNet-18 (Wightman et al., Apache-2.0).

usage: uv run ci/models/resnet18_torch.py FOLDER --abi arm64-v8a [options of `wheelforge bundle`]

The folder keeps the model and its input, for `wheelforge model check`. The photograph is
scikit-image's (Stefan van der Walt, CC0).
"""

import sys
from pathlib import Path

import numpy as np
import torch
from apps.classify import resnet18
from bundling import run_app
from huggingface_hub import hf_hub_download
from safetensors.torch import load_file
from skimage.data import chelsea
from torchvision.models import ResNet18_Weights

HOUSE_CATS = range(281, 286)  # ImageNet's classes
TOLERANCE = 1e-4


def main(folder, options):
    weights = load_file(hf_hub_download("timm/resnet18.a1_in1k", "model.safetensors"))
    prepare, model = ResNet18_Weights.DEFAULT.transforms(), resnet18(weights)
    image = prepare(torch.from_numpy(chelsea()).permute(2, 0, 1))[None]
    folder.mkdir(parents=True, exist_ok=True)
    files = [folder / name for name in ("image.npy", "weights.pth", "resnet18.pt")]
    np.save(files[0], image.numpy())
    torch.save(weights, files[1])
    torch.jit.script(model).save(files[2])
    with torch.inference_mode():
        expected, right = model(image)[0].numpy(), []
    for answers in run_app("classify", files, options):
        for name, logits in answers.items():
            best, error = np.argmax(logits), np.abs(logits - expected).max()
            print(f"{name}: class {best}, at most {error:.1e} from the build machine's logits")
            right.append(best in HOUSE_CATS and error <= TOLERANCE)
    return not all(right)


if __name__ == "__main__":
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    sys.exit(main(Path(sys.argv[1]), sys.argv[2:]))
