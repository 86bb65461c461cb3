"""The half of compare.py that runs in the target's Python, and for the reference."""

from pathlib import Path

import numpy as np
from tflite_runtime.interpreter import Interpreter, OpResolverType

FLOAT_TOLERANCE = 1e-4  # as a share of the largest value
INT8_TOLERANCE = 2
# In 2.14 these overwrite an input, even when all tensors are to be preserved.
IN_PLACE = ("ADD", "SUB", "MUL", "DIV", "SOFTMAX")


def infer(model: Path, delegated: bool):
    """The outputs for seeded noise (undelegated, also convolutions'); the partitions."""
    plain = OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES
    interpreter = Interpreter(
        str(model),
        experimental_op_resolver_type=OpResolverType.BUILTIN if delegated else plain,
        experimental_preserve_all_tensors=not delegated,
        num_threads=1,
    )
    interpreter.allocate_tensors()
    (source,), operators = interpreter.get_input_details(), interpreter._get_ops_details()
    noise = np.random.RandomState(0).randint(-128, 128, source["shape"])
    noise = noise if source["dtype"] == np.int8 else noise / 128
    interpreter.set_tensor(source["index"], noise.astype(source["dtype"]))
    interpreter.invoke()
    watched = [each["index"] for each in interpreter.get_output_details()]
    if not delegated:
        lost = {int(i) for op in operators if op["op_name"] in IN_PLACE for i in op["inputs"]}
        made = [int(op["outputs"][0]) for op in operators if op["op_name"] == "CONV_2D"]
        watched += [index for index in made if index not in lost]
    partitions = sum(op["op_name"] == "DELEGATE" for op in operators)
    return [interpreter.get_tensor(index) for index in watched], partitions


def check(folder: Path):
    models = sorted(folder.glob("*.tflite"))
    assert models, f"{folder} holds no model"
    for model in models:
        expected = list(np.load(model.with_suffix(".npz")).values())
        is_float = expected[0].dtype.kind == "f"
        for delegated in (False, True):
            found, partitions = infer(model, delegated)
            difference = max(
                np.abs(ours.astype(float) - theirs).max()
                / (np.abs(theirs).max() if is_float else 1)
                for ours, theirs in zip(found, expected, strict=False)
            )
            print(f"{model.stem}: differs by {difference:.1e}, {partitions} XNNPACK partitions")
            assert difference <= (FLOAT_TOLERANCE if is_float else INT8_TOLERANCE)
            assert bool(partitions) == delegated


if __name__ == "__main__":
    check(Path(__file__).with_name("models"))
