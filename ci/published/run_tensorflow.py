"""Runs in the bundle: ResNet-18 is written as a SavedModel, loaded and run."""

import numpy as np
import tensorflow as tf
from answers import CASE, compare, expect_a_cat

WEIGHTS = dict(np.load("weights.npz"))


def around(pad):
    return [[0, 0], [pad, pad], [pad, pad], [0, 0]]


def convolve(x, convolution, norm, stride):
    """With the normalisation folded into the kernel."""
    gain = WEIGHTS[f"{norm}.weight"] / np.sqrt(WEIGHTS[f"{norm}.running_var"] + 1e-5)
    kernel = WEIGHTS[f"{convolution}.weight"].transpose(2, 3, 1, 0) * gain
    bias = WEIGHTS[f"{norm}.bias"] - WEIGHTS[f"{norm}.running_mean"] * gain
    return tf.nn.conv2d(tf.pad(x, around(len(kernel) // 2)), kernel, stride, "VALID") + bias


@tf.function(input_signature=[tf.TensorSpec(CASE["input"].shape)], autograph=False)
def resnet18(image):
    x = tf.nn.relu(convolve(tf.transpose(image, [0, 2, 3, 1]), "conv1", "bn1", 2))
    x = tf.nn.max_pool2d(tf.pad(x, around(1)), 3, 2, "VALID")
    for block in (f"layer{layer}.{index}" for layer in range(1, 5) for index in range(2)):
        shrinks = f"{block}.downsample.0.weight" in WEIGHTS
        y = tf.nn.relu(convolve(x, f"{block}.conv1", f"{block}.bn1", 1 + shrinks))
        y = convolve(y, f"{block}.conv2", f"{block}.bn2", 1)
        if shrinks:
            x = convolve(x, f"{block}.downsample.0", f"{block}.downsample.1", 2)
        x = tf.nn.relu(x + y)
    return tf.reduce_mean(x, [1, 2]) @ WEIGHTS["fc.weight"].T + WEIGHTS["fc.bias"]


module = tf.Module()
module.classify = resnet18
tf.saved_model.save(module, "resnet18")
logits = tf.saved_model.load("resnet18").classify(CASE["input"]).numpy()
compare(f"tensorflow {tf.__version__}", logits)
expect_a_cat(logits)
