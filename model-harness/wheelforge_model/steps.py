"""The steps of `wheelforge model`. Each reads request.json, and writes result.json."""

import json
import math
import os
import runpy
import statistics
import time
from collections import Counter
from pathlib import Path
from types import SimpleNamespace

import numpy as np

from wheelforge_model import ModelError, ProviderUnavailable
from wheelforge_model.inputs import make_feed, read_samples
from wheelforge_model.outputs import difference, flatten

_MOST_RUNS, _SECONDS = 50, 1.0


def run_step(folder):
    request = SimpleNamespace(**json.loads((folder / "request.json").read_bytes()))
    output = Path(os.environ["WHEELFORGE_OUTPUT"])
    step = {"reference": _reference, "measure": _measure, "prepare": _prepare}[request.step]
    try:
        result = step(_script(folder / request.check), request, folder, output)
    except ModelError as error:
        result = {"error": str(error), "remedy": error.remedy}
    (output / "result.json").write_text(json.dumps(result), encoding="ascii")


def _reference(runtime, request, folder, output):
    """On the build machine: choose the inputs, and compute the answer that is expected."""
    model = Path(request.model)
    data = runtime.data_files(model)
    feed, made = make_feed(runtime.inputs(model), request.inputs, request.shapes)
    session = runtime.load(model, runtime.providers()[0], feed)
    expected = flatten(session.answer)
    warnings = []
    if difference(flatten(session.run()), expected):
        warnings.append("the model answers differently each time, so it may differ on the target")
    if any(each.dtype.kind == "f" and np.isnan(each).any() for each in expected.values()):
        warnings.append("the answer holds NaN, which shows little; try real inputs with --input")
    np.savez(output / "inputs.npz", *feed.values())
    np.savez(output / "expected.npz", *expected.values())
    return {
        "inputs": [
            {"name": name, "dtype": str(it.dtype), "shape": it.shape, "made": name in made}
            for name, it in feed.items()
        ],
        "outputs": list(expected),
        "data": data,
        "low_precision": session.low_precision,
        "runtime": runtime.version(),
        "warnings": warnings,
    }


def _measure(runtime, request, folder, output):
    """On the target: run each provider on those inputs."""
    feed = dict(zip(request.inputs, np.load(folder / "inputs.npz").values(), strict=True))
    expected = dict(zip(request.outputs, np.load(folder / "expected.npz").values(), strict=True))
    offered, results = runtime.providers(), []
    for name in set(request.providers) - set(offered):
        raise ModelError(f"The wheel has no provider '{name}'.", f"It has {', '.join(offered)}.")
    for provider in request.providers or offered:
        print(f"Running the model on {provider}")  # says where it was, if it crashes
        try:
            result = _run(runtime.load(folder / request.model, provider, feed), expected)
        except ProviderUnavailable as reason:
            result = {"unavailable": str(reason)}
        except ModelError as error:
            result = {"error": str(error), "remedy": error.remedy}
        results.append({"name": provider, **result})
    return {"providers": results}


def _run(session, expected):
    times = []
    while len(times) < _MOST_RUNS and sum(times) < _SECONDS:
        start = time.perf_counter()
        session.run()
        times.append(time.perf_counter() - start)
    return {
        "taken": len(session.taken),
        "fell_back": dict(Counter(session.fell_back).most_common()),
        "difference": _finite(difference(flatten(session.answer), expected)),
        "latency": statistics.median(times),
        "runs": len(times),
    }


def _prepare(runtime, request, folder, output):
    """On the build machine: convert the model, and compare what it then answers."""
    model, cpu = Path(request.model), runtime.providers()[0]
    data, inputs = runtime.data_files(model), runtime.inputs(model)
    samples = read_samples(Path(request.calibration), inputs) if request.calibration else None
    (files := output / "files").mkdir()
    prepared = _script(folder / request.prepare).prepare(model, files, request.quantize, samples)
    result = {"model": prepared.name, "data": data, "runtime": runtime.version(), "warnings": []}
    try:
        feed = samples[0] if samples else make_feed(inputs, [], {})[0]
        expected = flatten(runtime.load(model, cpu, feed).answer)
    except ModelError as error:  # noise does not suit every model
        return result | {"difference": None, "warnings": [f"the result was not run: {error}"]}
    found = difference(flatten(runtime.load(prepared, cpu, feed).answer), expected)
    if math.isinf(found):
        result["warnings"] = ["its answer has another shape than the original's, or NaN elsewhere"]
    return result | {"difference": _finite(found)}


def _script(file):
    return SimpleNamespace(**runpy.run_path(str(file)))


def _finite(number):
    return number if math.isfinite(number) else None
