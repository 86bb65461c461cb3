"""Runs in the bundle: compares a runtime's answer with the build machine's."""

import platform

import numpy as np

CASE = np.load("case.npz")
HOUSE_CATS = range(281, 286)  # ImageNet's classes


def compare(runtime, found):
    expected = CASE["expected"]
    assert found.shape == expected.shape
    difference = np.abs(found - expected).max() / np.abs(expected).max()
    print(f"{runtime} on {platform.machine()}: differs by {difference:.1e} of the largest value")
    assert difference < 1e-4


def expect_a_cat(logits):
    print(f"class {logits.argmax()}")
    assert logits.argmax() in HOUSE_CATS
