# /// script
# requires-python = ">=3.11"
# dependencies = ["scikit-learn"]
# ///
"""Bundle keras-mxnet for linux-aarch64, and train a classifier of handwritten digits under qemu.

usage: uv run ci/mxnet/digits.py [options of `wheelforge bundle`]

The 1797 digits are scikit-learn's copy of those of Alpaydin and Kaynak (UCI, CC BY 4.0).
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from sklearn.datasets import load_digits

with tempfile.TemporaryDirectory() as folder:
    digits, data = load_digits(), Path(folder, "digits.npz")
    np.savez(data, images=np.float32(digits.images / 16), labels=digits.target)
    command = ["wheelforge", "bundle", "keras-mxnet", "--abi", "linux-aarch64", "--require-test"]
    command += ["--script", Path(__file__).with_name("train.py"), "--data", data]
    command += ["--exempt", "scipy"]  # importing its every module takes longer than the training
    sys.exit(subprocess.call([*command, *sys.argv[1:]]))
