"""Runs in the bundle: all-MiniLM-L6-v2 embeds a text that a node of its own graph tokenizes."""

import onnxruntime
import onnxruntime_extensions as extensions
from answers import CASE, compare

settings = onnxruntime.SessionOptions()
settings.register_custom_ops_library(extensions.get_library_path())
session = onnxruntime.InferenceSession("model.onnx", settings)
found = session.run(None, {"text": CASE["input"].tolist()})[0]
compare(f"onnxruntime {onnxruntime.__version__}, extensions {extensions.__version__}", found)
