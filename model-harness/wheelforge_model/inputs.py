"""Makes a model's inputs, and reads those of the user."""

import math
import zipfile
import zlib
from pathlib import Path

import numpy as np

from wheelforge_model import ModelError

_DYNAMIC_SIZE = 32  # the usual image networks halve their input five times
_MOST_ELEMENTS = 2**28
_SAVE = "Write it with numpy.savez(FILE, NAME=array), or numpy.save for one input."


def make_feed(inputs, files, shapes):
    """`files` are FILE or NAME=FILE. What they leave out is seeded noise."""
    given = {}
    for name, file in files:
        given |= _read(Path(file), inputs, name)
    known = {each.name for each in inputs} | {
        size for each in inputs for size in each.shape or () if isinstance(size, str)
    }
    for name in shapes.keys() - known:
        raise ModelError(f"The model has no input or dimension named '{name}'.", _listed(inputs))
    for name in shapes.keys() - {each.name for each in inputs}:
        if len(shapes[name]) > 1:
            raise ModelError(f"'{name}' is one dimension, so it takes one size.", _listed(inputs))
    feed = {each.name: _fitted(given[each.name], each) for each in inputs if each.name in given}
    sizes = {name: shape[0] for name, shape in shapes.items()}
    for each in inputs:  # an input that is made must agree with those that were named
        shape = feed[each.name].shape if each.name in feed else shapes.get(each.name, ())
        sizes |= dict(zip(each.shape or (), shape, strict=False))
    random = np.random.default_rng(0)
    for each in inputs:
        if each.name not in feed:
            feed[each.name] = _noise(each, _shape(each, shapes, sizes), random)
    return feed, sorted(feed.keys() - given.keys())


def read_samples(path, inputs):
    """Calibration data: each file holds one sample, or several along its first axis."""
    files = sorted(path.rglob("*.np[yz]")) if path.is_dir() else [path]
    samples = []
    for file in files:
        arrays = _read(file, inputs, None)
        if missing := [each.name for each in inputs if each.name not in arrays]:
            raise ModelError(f"{file} has nothing for {', '.join(missing)}.", _listed(inputs))
        columns = {each.name: _unstacked(arrays[each.name], each) for each in inputs}
        if len(set(map(len, columns.values()))) > 1:
            raise ModelError(f"The arrays of {file} hold different numbers of samples.", _SAVE)
        samples += [
            dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)
        ]
    if not samples:
        raise ModelError(f"There is no sample in a .npz or .npy file at {path}.", _SAVE)
    return samples


def _read(file, inputs, name):
    try:
        loaded = np.load(file, allow_pickle=False)
        arrays = {name: loaded} if isinstance(loaded, np.ndarray) else dict(loaded)
    except (ValueError, EOFError, zipfile.BadZipFile, zlib.error):
        arrays = {}
    if not arrays or not all(isinstance(each, np.ndarray) for each in arrays.values()):
        raise ModelError(f"{file} is not a whole .npy or .npz file of plain arrays.", _SAVE)
    if len(arrays) == 1 and (name or len(inputs) == 1):
        arrays = {name or inputs[0].name: next(iter(arrays.values()))}
    for unknown in arrays.keys() - {each.name for each in inputs}:
        said = f"is for '{unknown}', which is no input" if unknown else "does not name its input"
        raise ModelError(f"An array of {file} {said}.", f"{_listed(inputs)} {_SAVE}")
    return arrays


def _unstacked(array, wanted):
    if wanted.shape is not None and array.ndim == len(wanted.shape) + 1:
        return [_fitted(row, wanted) for row in array]
    if wanted.shape and wanted.shape[0] == 1 and array.ndim:
        return [_fitted(row[None], wanted) for row in array]
    return [_fitted(array, wanted)]


def _fitted(array, wanted):
    _require_shape(array.shape, wanted)
    kind = np.dtype(wanted.dtype or _likely_type(array))
    # Narrowing a float is what an app does too. Any other conversion must keep the values.
    if (kind.kind == "U") == (array.dtype.kind == "U") and array.dtype.kind in "biufU":
        with np.errstate(invalid="ignore"):
            converted = array.astype(kind, order="C")
        if kind.kind == "f" or np.array_equal(converted, array):
            return converted
    raise ModelError(
        f"The input '{wanted.name}' takes {kind.name}, and was given {array.dtype} values "
        "that do not fit.",
        "Convert or quantise the array as the app would.",
    )


def _likely_type(array):
    """Integers stay, as tokens must. Floats are doubles only because numpy makes them so."""
    return array.dtype.name if array.dtype.kind in "biu" else "float32"


def _require_shape(shape, wanted):
    if wanted.shape is not None and (
        len(shape) != len(wanted.shape)
        or any(isinstance(a, int) and a != b for a, b in zip(wanted.shape, shape, strict=True))
    ):
        raise ModelError(
            f"The input '{wanted.name}' cannot have the shape {list(shape)}.", _listed([wanted])
        )


def _shape(wanted, shapes, sizes):
    if wanted.name in shapes:
        _require_shape(shapes[wanted.name], wanted)
        return shapes[wanted.name]
    if wanted.example is not None:
        return wanted.example
    if wanted.dtype is None:
        raise ModelError(
            f"The model does not say what its input '{wanted.name}' is like.",
            f"Give a real one with --input {wanted.name}=FILE.npy, or have floats made up with "
            f"sizes of your own, as in --shape {wanted.name}=1,3,224,224.",
        )
    shape = []
    for axis, size in enumerate(wanted.shape or ()):
        default = 1 if axis == 0 or "batch" in str(size).lower() else _DYNAMIC_SIZE
        if isinstance(size, str):
            size = sizes.setdefault(size, default)
        shape.append(default if size is None else size)
    return shape


def _noise(wanted, shape, random):
    if math.prod(shape) > _MOST_ELEMENTS:
        raise ModelError(
            f"The input '{wanted.name}' would have more than {_MOST_ELEMENTS} elements.",
            "Give it a smaller --shape.",
        )
    kind = np.dtype(wanted.dtype or "float32")
    if kind.kind == "f":
        values = random.random(shape, np.float32)
    elif kind.kind in "iu" and kind.itemsize <= 2:  # pixels, sound or quantised values
        values = random.integers(np.iinfo(kind).min, np.iinfo(kind).max, shape, endpoint=True)
    else:  # 0 and 1 are valid as an index, a token and a mask. No mask may be all zeros.
        values = random.integers(0, 2, shape)
        values.flat[:1] = 1
    return np.asarray(values).astype(kind)


def _listed(inputs):
    def shape(each):
        sizes = ["..."] if each.shape is None else [str(size or "?") for size in each.shape]
        return ", ".join(sizes)

    listed = (f"{each.name}: {each.dtype or 'any type'}[{shape(each)}]" for each in inputs)
    return f"The model takes {'; '.join(listed)}."
