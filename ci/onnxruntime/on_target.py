"""The half of compare.py that runs in the target's Python."""

import json
import tempfile
import time
from collections import Counter
from pathlib import Path

import numpy as np
import onnxruntime as ort

CPU, NNAPI = "CPUExecutionProvider", "NnapiExecutionProvider"
TOLERANCE = 1e-4


def run(model, provider, feed, folder):
    settings = ort.SessionOptions()
    settings.intra_op_num_threads = 1
    settings.enable_profiling, settings.profile_file_prefix = True, f"{folder}/profile"
    if provider != CPU and "input_ids" in feed:  # the others leave nodes of unknown size to the CPU
        for name, size in zip(
            ("batch_size", "sequence_length"), feed["input_ids"].shape, strict=True
        ):
            settings.add_free_dimension_override_by_name(name, size)
    session = ort.InferenceSession(model, settings, list(dict.fromkeys([provider, CPU])))
    start = time.process_time()
    (output,) = session.run(None, feed)
    seconds = time.process_time() - start
    events = json.loads(Path(session.end_profiling()).read_text())
    return (
        output,
        seconds,
        Counter(e["args"]["provider"] for e in events if "provider" in e["args"]),
    )


def check(model, case):
    feed = dict(np.load(case))
    expected = feed.pop("expected")
    for provider in sorted(set(ort.get_available_providers()) - {"AzureExecutionProvider"}):
        with tempfile.TemporaryDirectory() as folder:
            output, seconds, nodes = run(model, provider, feed, folder)
        difference = np.abs(output - expected).max()
        print(f"{provider}: differs by {difference:.1e}, {seconds:.2f} CPU s, nodes {dict(nodes)}")
        assert difference <= TOLERANCE
        assert nodes[provider] or provider == NNAPI, f"{provider} took no node"


check(Path(__file__).with_name("model.onnx"), Path(__file__).with_name("case.npz"))
