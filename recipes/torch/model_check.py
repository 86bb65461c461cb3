"""What `wheelforge model` knows about running a TorchScript file."""

import re
import zipfile

import numpy as np
import torch
from wheelforge_model import Input, ModelError, Session

SCALARS = {"int": "int64", "float": "float64", "bool": "bool", "str": "str"}
TENSORS = ("Tensor", "Optional[Tensor]")
SAVE = "Save the model with torch.jit.script(model).save(FILE), or with torch.jit.trace."


def version():
    return f"torch {torch.__version__.partition('+')[0]}"


def providers():
    return ["cpu"]


def data_files(model):
    return []


def inputs(model):
    module = open_module(model, _restore_shapes=True)
    traced = [value.type() for value in module.graph.inputs()][1:]
    return list(map(describe, arguments(module), traced))


def describe(argument, traced):
    """Only a traced model knows the types and the sizes of its tensors."""
    kind = str(argument.type)
    if kind in SCALARS:
        return Input(argument.name, SCALARS[kind], [])
    if kind not in (*TENSORS, "List[Tensor]"):
        raise ModelError(
            f"The input '{argument.name}' is a {kind}, which cannot be given as an array.",
            "Wrap the model in a module that takes tensors, and save that.",
        )
    if not isinstance(traced, torch.TensorType) or traced.dtype() is None:
        return Input(argument.name, None, None)
    dtype = to_arrays(torch.empty(0, dtype=traced.dtype())).dtype.name
    return Input(argument.name, dtype, None, example=traced.sizes())


def load(model, provider, feed):
    torch.set_num_threads(1)
    module = open_module(model)
    values = [to_value(feed[each.name], str(each.type)) for each in arguments(module)]

    def run():
        with torch.no_grad():
            return {"output": to_arrays(module(*values))}

    try:
        answer = run()
    except (RuntimeError, torch.jit.Error) as error:
        given = ", ".join(f"{name}: {it.dtype}{list(it.shape)}" for name, it in feed.items())
        raise missing_operator(model, error) or ModelError(
            f"{version()} cannot run {model.name} on these inputs: {last_line(error)}",
            f"Give real inputs with --input, or their sizes with --shape. It was given {given}.",
        ) from None
    operators = list(operators_of(module.inlined_graph))
    narrow = any(each.element_size() <= 2 for each in module.parameters())
    quantised = any("quantize" in name for name in operators)
    return Session(answer, run, operators, [], narrow or quantised)


def arguments(module):
    """Those with a default keep it."""
    return [each for each in module.forward.schema.arguments[1:] if not each.has_default_value()]


def to_value(array, kind):
    if kind in SCALARS:
        return array.item()
    tensor = torch.from_numpy(np.array(array))
    return tensor if kind in TENSORS else list(torch.atleast_1d(tensor))


def to_arrays(value):
    if isinstance(value, dict):
        return {key: to_arrays(item) for key, item in value.items()}
    if isinstance(value, tuple | list):
        return list(map(to_arrays, value))
    if not isinstance(value, torch.Tensor):
        return value
    if value.is_complex():
        value = torch.view_as_real(value)
    if value.is_quantized or value.dtype == torch.bfloat16:  # numpy has neither
        value = value.dequantize()
    return value.detach().to_dense().numpy().copy()


def operators_of(block):
    for node in block.nodes():
        if not node.kind().startswith("prim::"):
            yield node.kind()
        for inner in node.blocks():
            yield from operators_of(inner)


def open_module(model, **options):
    try:
        with zipfile.ZipFile(model) as archive:
            names, damaged = archive.namelist(), archive.testzip()
    except zipfile.BadZipFile:
        raise ModelError(f"{model.name} is cut short, or is not TorchScript.", SAVE) from None
    if not any(name.endswith("/constants.pkl") for name in names):
        raise ModelError(
            f"{model.name} is not TorchScript. torch.save and torch.export write other formats.",
            SAVE,
        )
    if damaged:
        raise ModelError(f"{model.name} is damaged at {damaged}.", "Download or save it again.")
    try:
        module = torch.jit.load(model, map_location="cpu", **options)
    except RuntimeError as error:
        raise missing_operator(model, error) or ModelError(
            f"{version()} cannot load {model.name}: {last_line(error)}",
            f"Save it again with {version()} or an earlier release.",
        ) from None
    if not module._c._has_method("forward"):
        raise ModelError(f"{model.name} has no method named forward.", SAVE)
    return module.eval()


def missing_operator(model, error):
    if match := re.search(r"Unknown builtin op: ([\w:]+)|Could not run '([\w:.]+)'", str(error)):
        return ModelError(
            f"{version()} lacks the operator {match[1] or match[2]}, which {model.name} needs.",
            "Leave that step out of the model, or run it with `wheelforge bundle --script`.",
        )
    return None


def last_line(error):
    return str(error).strip().splitlines()[-1]
