# /// script
# requires-python = ">=3.11,<3.14"
# dependencies = ["onnxruntime==1.21.0", "ort-vision-sdk==0.12.0", "pillow==13.*", "scikit-image"]
# ///
"""Bundle an image classifier for arm64 Android in 9 MB, and check its answer under qemu.

usage: uv run ci/bundle/vision_app.py FOLDER [options of `wheelforge bundle`]

FOLDER holds resnet18.onnx, as resnet18.py writes it. The photograph of a cat is
scikit-image's (Stefan van der Walt, CC0).
"""

import json
import subprocess
import sys
from pathlib import Path

from classify import probabilities
from PIL import Image
from skimage.data import chelsea


def main(folder: Path, options: list[str]) -> int:
    model, photo, expected = (folder / n for n in ("resnet18.onnx", "cat.jpg", "expected.json"))
    Image.fromarray(chelsea()).save(photo, quality=90)
    expected.write_text(json.dumps(probabilities(folder).tolist()))
    command = ["wheelforge", "bundle", "ort-vision-sdk==0.12.0", "numpy", "pillow"]
    command += ["--abi", "arm64-v8a", "--with", "numpy-only", "--shrink", "--budget", "9MB"]
    if not any("models=" in option for option in options):
        command += ["--with", f"models={model}"]
    command += ["--script", Path(__file__).with_name("classify.py")]
    command += [f"--data={file}" for file in (model, photo, expected)]
    return subprocess.run([*command, *options]).returncode


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    sys.exit(main(Path(sys.argv[1]), sys.argv[2:]))
