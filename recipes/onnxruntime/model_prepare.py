"""Quantises an ONNX model and converts it to .ort, with onnxruntime's own tools."""

import shutil
import tempfile
from pathlib import Path

import onnx
import onnxruntime
from onnxruntime.tools import convert_onnx_models_to_ort as converter
from wheelforge_model import ModelError


def prepare(model, out, quantize, samples):
    if model.suffix.lower() != ".onnx":
        raise ModelError(
            f"{model} is already prepared.", "Give the .onnx file that it was made from."
        )
    with tempfile.TemporaryDirectory() as folder:
        # The tools write beside their input, and name their results after it.
        source = Path(folder, f"{model.stem}.{quantize}.onnx" if quantize else f"{model.stem}.onnx")
        try:
            graph = onnx.load(model, "protobuf")
            if quantize == "int8":
                to_int8(graph, source, samples)
            else:
                onnx.save(to_fp16(graph) if quantize else graph, source)
            # In the Runtime style, 1.21.0 loads no convolution on XNNPACK, and no static int8.
            converter.convert_onnx_models_to_ort(
                source,
                optimization_styles=[converter.OptimizationStyle.Fixed],
                target_platform="arm",
                enable_type_reduction=True,
            )
        except Exception as error:  # the tools raise whatever they meet
            raise ModelError(
                f"The tools of onnxruntime {onnxruntime.__version__} cannot "
                f"{'quantise' if quantize else 'convert'} {model}: {error}",
                "Export it in float32 with opset 13 or later, and keep it under 2 GB.",
            ) from None
        (listing,) = Path(folder).glob("*.config")
        lines = listing.read_text(encoding="utf-8").splitlines(keepends=True)
        # Its comments name the temporary folder.
        operators = "".join(line for line in lines if not line.startswith("#"))
        (out / f"{source.stem}.required_operators.config").write_text(operators, encoding="utf-8")
        return Path(shutil.move(source.with_suffix(".ort"), out))


def to_int8(graph, output, samples):
    from onnxruntime import quantization

    signed, unsigned = quantization.QuantType.QInt8, quantization.QuantType.QUInt8
    if samples is None:
        # ConvInteger has a kernel for unsigned weights only.
        convolves = any(node.op_type == "Conv" for node in graph.graph.node)
        weights = unsigned if convolves else signed
        quantization.quantize_dynamic(graph, output, per_channel=not convolves, weight_type=weights)
        return

    class Samples(quantization.CalibrationDataReader):
        def __init__(self):
            self.left = iter(samples)

        def get_next(self):
            return next(self.left, None)

    # The calibrator reads its model from a file, more than once.
    onnx.save(graph, original := output.with_name("original"), "protobuf")
    opset = max(each.version for each in graph.opset_import if each.domain in ("", "ai.onnx"))
    quantization.quantize_static(original, output, Samples(), per_channel=opset >= 13)


def to_fp16(graph):
    from onnxruntime.transformers.onnx_model import OnnxModel

    wrapped = OnnxModel(graph)
    wrapped.convert_float_to_float16(use_symbolic_shape_infer=False, keep_io_types=True)
    wrapped.topological_sort()
    return wrapped.model
