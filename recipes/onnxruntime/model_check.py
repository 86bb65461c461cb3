"""What `wheelforge model` knows about running a model in onnxruntime."""

import json
import platform
import re
import sys
import tempfile
from collections import Counter
from pathlib import Path

import onnxruntime as ort
from wheelforge_model import Input, ModelError, Session

CPU, NNAPI = "CPUExecutionProvider", "NnapiExecutionProvider"
REMOTE = "AzureExecutionProvider"  # calls a web service, and computes nothing
IS_BUILD_MACHINE = platform.machine() == "x86_64" and not hasattr(sys, "getandroidapilevel")
TYPES = {"float": "float32", "double": "float64", "string": "str"}
PLAIN_TYPES = ("bool", "float16", *(f"{u}int{n}" for u in ("", "u") for n in (8, 16, 32, 64)))
QUANTISED = ("Quantize", "QLinear", "Integer", "QGemm", "QAttention", "NBits")
NO_KERNEL = (
    *("Could not find an implementation", "is not a registered function", "No Op registered"),
    *("Failed to find kernel", "Kernel not found", "Could not find kernel"),
)
TOO_NEW = r"(Unsupported model IR|Opset \d+ is under|The ORT format model version).*"


def version():
    return f"onnxruntime {ort.__version__}"


def providers():
    return [CPU, *sorted(set(ort.get_available_providers()) - {CPU, REMOTE})]


def data_files(model):
    if model.suffix.lower() == ".ort":
        return []
    import onnx
    from google.protobuf.message import DecodeError
    from onnx.external_data_helper import ExternalDataInfo, _get_all_tensors, uses_external_data

    try:
        tensors = _get_all_tensors(onnx.load(model, "protobuf", load_external_data=False))
    except DecodeError as error:
        raise damaged(model, error) from None
    parts = [ExternalDataInfo(tensor) for tensor in tensors if uses_external_data(tensor)]
    for part in parts:
        file, end = model.parent / part.location, (part.offset or 0) + (part.length or 0)
        if not file.is_file() or file.stat().st_size < end:
            raise ModelError(
                f"{model} keeps its weights in the external data file {part.location}, which is "
                f"{'cut short' if file.is_file() else 'missing'}.",
                f"Copy the whole file that was exported with the model to {file}.",
            )
    return sorted({part.location for part in parts})


def inputs(model):
    settings = ort.SessionOptions()
    settings.graph_optimization_level = ort.GraphOptimizationLevel.ORT_DISABLE_ALL
    found = []
    for each in open_session(model, CPU, settings).get_inputs():
        element = each.type.removeprefix("tensor(").removesuffix(")")
        if element not in (*TYPES, *PLAIN_TYPES):
            raise ModelError(
                f"The input '{each.name}' is a {each.type}, which cannot be given as an array.",
                "Run this model from a script of your own, with `wheelforge test --script`.",
            )
        # The runtime describes a scalar and a tensor of unknown rank alike.
        found.append(Input(each.name, TYPES.get(element, element), each.shape or None))
    return found


def load(model, provider, feed):
    answer, run, nodes = profile(model, provider, feed)
    taken = [node["op_name"] for node in nodes if node["provider"] == provider]
    fell_back = [node["op_name"] for node in nodes if node["provider"] != provider]
    if provider == NNAPI and taken:  # it fuses what it takes, so count what is gone from the CPU
        whole = Counter(node["op_name"] for node in profile(model, CPU, feed)[2])
        taken = list((whole - Counter(fell_back)).elements()) or taken
    low_precision = any(
        any(word in node["op_name"] for word in QUANTISED)
        or any("float16" in each for each in node.get("input_type_shape", ()))
        for node in nodes
    )
    return Session(answer, run, taken, fell_back, low_precision)


def profile(model, provider, feed):
    """Only the profile of a run says where each node went."""
    with tempfile.TemporaryDirectory() as folder:
        settings = ort.SessionOptions()
        settings.enable_profiling, settings.profile_file_prefix = True, f"{folder}/profile"
        session = open_session(model, provider, settings)
        names, quiet = [each.name for each in session.get_outputs()], ort.RunOptions()
        quiet.log_severity_level = 4

        def run():
            try:
                return dict(zip(names, session.run(None, feed, quiet), strict=True))
            except Exception as error:  # its error classes have no other base in common
                raise ModelError(
                    f"{version()} cannot run {model.name} on these inputs: {error}",
                    "Give inputs that suit the model with --input, or their sizes with --shape.",
                ) from None

        answer = run()
        events = json.loads(Path(session.end_profiling()).read_bytes(), strict=False)
    nodes = {each["name"]: each["args"] for each in events if "provider" in each["args"]}
    return answer, run, list(nodes.values())


def is_dynamic_ort(model):
    """Quantised dynamically alone: the rewriting leaves signed static operators with no kernel."""
    content = model.read_bytes() if model.suffix.lower() == ".ort" else b""
    return b"DynamicQuantize" in content and not re.search(b"QLinear|QGemm", content)


def as_onnx(model):
    """The setting against saturation works by rewriting the graph, which an .ort file escapes."""
    with tempfile.TemporaryDirectory() as folder:
        settings = ort.SessionOptions()
        settings.log_severity_level = 4
        settings.graph_optimization_level = ort.GraphOptimizationLevel.ORT_DISABLE_ALL
        settings.optimized_model_filepath = f"{folder}/model.onnx"
        ort.InferenceSession(str(model), settings, [CPU], enable_fallback=False)
        return Path(settings.optimized_model_filepath).read_bytes()


def open_session(model, provider, settings):
    settings.log_severity_level = 4
    settings.intra_op_num_threads = 1
    if platform.machine() == "x86_64":  # without this, its 8-bit products saturate
        settings.add_session_config_entry("session.x64quantprecision", "1")
    try:
        chosen = list(dict.fromkeys([provider, CPU]))
        source = as_onnx(model) if IS_BUILD_MACHINE and is_dynamic_ort(model) else model
        # Its own fallback would quietly run all of the model on the CPU.
        session = ort.InferenceSession(source, settings, chosen, enable_fallback=False)
    except Exception as error:
        raise explain(model, provider, error) from None
    session.disable_fallback()
    if provider not in session.get_providers():
        raise ModelError(f"{provider} cannot load {model.name}.", "Use another provider.")
    return session


def explain(model, provider, error):
    said = str(error).rpartition(" failed:")[2]
    if any(sign in said for sign in NO_KERNEL):
        return ModelError(
            f"{version()} lacks an operator that {model.name} needs: {said}",
            "If the wheel is a reduced one, build it again with this model among --with models. "
            "Otherwise export the model with standard operators and an older opset.",
        )
    if newer := re.search(TOO_NEW, said):  # what precedes it is a C++ signature
        return ModelError(
            f"{model.name} is of a version that {version()} cannot load: {newer[0]}",
            "Export it with an older opset and IR version, or choose another --runtime.",
        )
    if provider != CPU:
        return ModelError(
            f"{provider} cannot load {model.name}: {said}",
            "Use another provider. If this is an .ort file, try the .onnx that it was made from.",
        )
    return damaged(model, said)


def damaged(model, reason):
    return ModelError(
        f"{model.name} is damaged, or is not a valid {model.suffix} model: {reason}",
        "Download or export it again.",
    )
