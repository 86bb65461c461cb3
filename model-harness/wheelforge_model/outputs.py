"""Measures how far two answers of a model are apart."""

import math

import numpy as np


def flatten(outputs):
    """One array for each tensor, where an output is a sequence or a map of them."""
    arrays = {}
    for name, value in outputs.items():
        if isinstance(value, dict | list):
            items = value.items() if isinstance(value, dict) else enumerate(value)
            arrays |= flatten({f"{name}[{key}]": item for key, item in items})
        elif value is not None:
            array = np.asarray(value)
            arrays[name] = array.astype(str) if array.dtype == object else array
    return arrays


def difference(found, expected):
    """The largest over all outputs. Infinite if they differ in shape, or in where NaN stands."""
    if found.keys() != expected.keys():
        return math.inf
    return max((_difference(found[name], expected[name]) for name in expected), default=0.0)


def _difference(found, expected):
    if found.shape != expected.shape:
        return math.inf
    if not expected.size:
        return 0.0
    kind = expected.dtype
    if not (kind.kind == "f" or (kind.kind in "iu" and kind.itemsize <= 2)):
        return float(np.mean(found != expected))  # a label or an index is right or wrong
    found, expected = found.astype(np.float64), expected.astype(np.float64)
    finite = np.isfinite(expected)
    if not np.array_equal(found[~finite], expected[~finite], equal_nan=True):
        return math.inf
    error = np.abs(found[finite] - expected[finite]).max(initial=0)
    largest = np.abs(expected[finite]).max(initial=0) if kind.kind == "f" else np.iinfo(kind).max
    return float(error / (largest or 1)) if np.isfinite(error) else math.inf
