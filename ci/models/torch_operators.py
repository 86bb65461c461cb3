# /// script
# requires-python = ">=3.11,<3.14"
# dependencies = ["expecttest", "numpy", "torch==2.6.0"]
# ///
"""Compare a target's PyTorch with the build machine's, on the samples of PyTorch's own tests.

usage: uv run ci/models/torch_operators.py --abi arm64-v8a [options of `wheelforge bundle`]
"""

import contextlib
import copy
import itertools
import pickle
import sys
import tempfile
import warnings
from pathlib import Path

import torch
from apps.operators import call
from bundling import run_app
from torch.testing._internal.common_methods_invocations import op_db

SAMPLES = 4  # of each operator and type
# Their answers are left undefined, or are unique only up to a sign or an order.
UNCERTAIN = ("empty", "eig", "svd", "pca_", "resize")
TIED = ("topk", torch.int64)  # which of two equal numbers comes first is up to the C++ library


def cases_of(operator, dtype):
    name = (
        operator.name if hasattr(torch, operator.name.split(".")[0]) else f"Tensor.{operator.name}"
    )
    for sample in itertools.islice(operator.sample_inputs("cpu", dtype), SAMPLES):
        given = (name, (sample.input, *sample.args), sample.kwargs)
        # A sample is passed over if it needs the test suite's wrapper, or draws random numbers.
        with contextlib.suppress(Exception):
            state, answer = torch.get_rng_state(), call(*copy.deepcopy(given))
            torch.testing.assert_close(answer, call(*copy.deepcopy(given)), equal_nan=True)
            if torch.equal(state, torch.get_rng_state()) and pickle.dumps(given):
                yield (*given, tuple(answer) if isinstance(answer, tuple) else answer)


def main(file, options):
    warnings.simplefilter("ignore")
    cases = [
        case
        for operator in op_db
        if not any(word in operator.name for word in UNCERTAIN)
        for dtype in (torch.float32, torch.int64)
        if dtype in operator.dtypes and (operator.name, dtype) != TIED
        for case in cases_of(operator, dtype)
    ]
    torch.save(cases, file)
    results = run_app("operators", [file], options)
    for wrong in results:
        print(*(f"{name}: {error}\n" for name, error in wrong.items()), sep="", end="")
        names = {name for name, *_ in cases}
        print(f"{len(names) - len(wrong)} of {len(names)} operators agree, in {len(cases)} calls")
    return any(results)


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as temporary:
        sys.exit(main(Path(temporary, "cases.pt"), sys.argv[1:]))
