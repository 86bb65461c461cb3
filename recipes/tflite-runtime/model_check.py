"""What `wheelforge model` knows about running a model in TensorFlow Lite."""

import importlib.metadata
import importlib.util
from pathlib import Path

import numpy as np
from wheelforge_model import Input, ModelError, ProviderUnavailable, Session

# The build machine has LiteRT, which is the same interpreter under its later name.
PACKAGE = "tflite_runtime" if importlib.util.find_spec("tflite_runtime") else "ai_edge_litert"
lite = importlib.import_module(f"{PACKAGE}.interpreter")

CPU, XNNPACK = "cpu", "xnnpack"
NO_KERNEL = (
    "unresolved custom op",
    "Didn't find op",
    "Select TensorFlow op",
    "builtin_code out of range",
)


def version():
    return f"{PACKAGE.replace('_', '-')} {importlib.metadata.version(PACKAGE)}"


def providers():
    plugins = sorted(Path(lite.__file__).parent.glob("libtflite_*_delegate.so"))
    return [CPU, XNNPACK, *(file.name.split("_")[1] for file in plugins)]


def data_files(model):
    return []


def inputs(model):
    return [
        Input(
            each["name"],
            "str" if each["dtype"] is np.bytes_ else np.dtype(each["dtype"]).name,
            [int(size) if size >= 0 else None for size in each["shape_signature"]],
        )
        for each in open_interpreter(model, CPU).get_input_details()
    ]


def load(model, provider, feed):
    interpreter = open_interpreter(model, provider)
    sources, results = interpreter.get_input_details(), interpreter.get_output_details()

    def run():
        for each in sources:
            interpreter.set_tensor(each["index"], feed[each["name"]])
        interpreter.invoke()
        return {str(n): interpreter.get_tensor(each["index"]) for n, each in enumerate(results)}

    try:
        for each in sources:
            if (shape := feed[each["name"]].shape) != tuple(each["shape"]):
                interpreter.resize_tensor_input(each["index"], shape)
        interpreter.allocate_tensors()
        answer = run()
    except (ValueError, RuntimeError) as error:
        raise missing_operator(model, error) or ModelError(
            f"{version()} cannot run {model.name} on these inputs: {error}",
            "Give inputs that suit the model with --input, or their sizes with --shape.",
        ) from None
    taken, left = placement(interpreter._get_ops_details())
    kinds = {each["dtype"] for each in interpreter.get_tensor_details()}
    low_precision = bool(kinds & {np.int8, np.uint8, np.int16})
    return Session(answer, run, *((left, []) if provider == CPU else (taken, left)), low_precision)


def placement(operators):
    """The operators that a delegate replaced, and the rest.

    The list keeps the replaced nodes, and adds one for each partition. So walk back from each
    partition's outputs to its inputs.
    """
    nodes = [each for each in operators if each["op_name"] != "DELEGATE"]
    producers = {int(tensor): n for n, each in enumerate(nodes) for tensor in each["outputs"]}
    replaced = set()
    for partition in (each for each in operators if each["op_name"] == "DELEGATE"):
        pending, edge = list(map(int, partition["outputs"])), set(map(int, partition["inputs"]))
        while pending:
            tensor = pending.pop()
            if tensor not in edge and tensor in producers and producers[tensor] not in replaced:
                replaced.add(producers[tensor])
                pending += map(int, nodes[producers[tensor]]["inputs"])
    names = [each["op_name"] for each in nodes]
    return [names[n] for n in replaced], [it for n, it in enumerate(names) if n not in replaced]


def open_interpreter(model, provider):
    resolvers, delegates = lite.OpResolverType, []
    if provider not in (CPU, XNNPACK):
        try:
            delegates = [importlib.import_module(f"{PACKAGE}.delegates").load(provider)]
        except ValueError as reason:
            raise ProviderUnavailable(reason) from None
    plain = resolvers.BUILTIN_WITHOUT_DEFAULT_DELEGATES
    try:
        return lite.Interpreter(
            str(model),
            experimental_delegates=delegates,
            experimental_op_resolver_type=resolvers.BUILTIN if provider == XNNPACK else plain,
            num_threads=1,
        )
    except (ValueError, RuntimeError) as error:
        raise missing_operator(model, error) or ModelError(
            f"{model.name} is damaged, or is not a valid .tflite model: {error}",
            "Download or convert it again.",
        ) from None


def missing_operator(model, error):
    if not any(sign in str(error) for sign in NO_KERNEL):
        return None
    return ModelError(
        f"{version()} lacks an operator that {model.name} needs: {error}",
        "Convert the model with built-in operators only, in a TensorFlow no newer than the wheel.",
    )
