"""The half of gpu_on_pocl.py that runs in the target's Python."""

import sys
from pathlib import Path

import numpy as np
from on_target import FLOAT_TOLERANCE
from tflite_runtime import delegates
from tflite_runtime.interpreter import Interpreter, OpResolverType


def infer(model: Path, *given):
    """The outputs for seeded noise, and whether a delegate made all of them."""
    interpreter = Interpreter(
        str(model),
        experimental_delegates=list(given),
        experimental_op_resolver_type=OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES,
    )
    interpreter.allocate_tensors()
    (source,) = interpreter.get_input_details()
    noise = np.random.RandomState(0).uniform(-1, 1, source["shape"])
    interpreter.set_tensor(source["index"], noise.astype(np.float32))
    interpreter.invoke()
    outputs = [each["index"] for each in interpreter.get_output_details()]
    partitions = [op for op in interpreter._get_ops_details() if op["op_name"] == "DELEGATE"]
    is_whole = len(partitions) == 1 and set(outputs) <= set(partitions[0]["outputs"])
    return [interpreter.get_tensor(index) for index in outputs], is_whole


for model in map(Path, sys.argv[1:]):
    expected, _ = infer(model)
    found, is_whole = infer(model, delegates.load("gpu"))
    pairs = zip(found, expected, strict=True)
    difference = max(np.abs(gpu - cpu).max() / np.abs(cpu).max() for gpu, cpu in pairs)
    print(f"{model.stem}: differs from the CPU's answer by {difference:.1e}", flush=True)
    assert is_whole, "the delegate left part of the graph to the CPU"
    assert difference <= FLOAT_TOLERANCE
