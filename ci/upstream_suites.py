"""Run parts of numpy's, scipy's and scikit-learn's own tests on the arm64-v8a wheels in a folder.

usage: python ci/upstream_suites.py FOLDER [options of `wheelforge test`]

It exits with 1 if any test fails but those that docs/measurements.md explains.
"""

import json
import re
import subprocess
import sys
from pathlib import Path

SUITES = {
    "numpy": """
        numpy.linalg numpy.fft numpy._core.tests.test_umath numpy._core.tests.test_umath_complex
        -m "not slow"
    """,
    "scipy": """
        scipy.linalg.tests.test_blas scipy.linalg.tests.test_fblas
        scipy.linalg.tests.test_decomp_lu scipy.linalg.tests.test_decomp_cholesky
        scipy.sparse.linalg._dsolve scipy.optimize.tests.test_minpack scipy.optimize.tests.test_milp
        scipy.fft.tests.test_multithreading scipy.fft.tests.test_fftlog
        scipy.ndimage.tests.test_measurements scipy.special.tests.test_spence
        scipy.special.tests.test_loggamma scipy.special.tests.test_lambertw
        scipy.special.tests.test_erfinv -m "not slow"
    """,
    "scikit_learn": """
        sklearn.cluster.tests.test_dbscan
        sklearn.ensemble._hist_gradient_boosting.tests.test_histogram
        sklearn.ensemble._hist_gradient_boosting.tests.test_splitting
        sklearn.linear_model.tests.test_base sklearn.svm.tests.test_svm
        sklearn.utils.tests.test_cython_blas
    """,
}
EXPLAINED = {
    *("test_floor_division_errors[g]", "test_float_divmod_errors[g]", "test_reciprocal_values"),
    *("test_cosh", "test_concurrent_no_gradient", "test_concurrent_with_gradient"),
}


def fails_as_explained(wheel: Path, arguments: str, options: tuple[str, ...]) -> bool:
    command = ["wheelforge", "test", wheel, "--json", "--requires", "hypothesis", *options]
    ran = subprocess.run([*command, "--pytest", f"{arguments} -rfE"], stdout=subprocess.PIPE)
    (verdict,) = json.loads(ran.stdout)["wheels"]
    counts = re.search(r"^(?:(\d+) failed, )?\d+ passed.*", verdict["output"], re.MULTILINE)
    print(f"{wheel.name}: {counts[0] if counts else verdict['reason']}", flush=True)
    failed = re.findall(r"^FAILED \S*::(\S+)", verdict["output"], re.MULTILINE)
    if not counts or "error" in counts[0]:
        return False
    return len(failed) == int(counts[1] or 0) and set(failed) <= EXPLAINED


def main(folder: str, *options: str) -> int:
    results = []
    for name, arguments in SUITES.items():
        wheels = sorted(Path(folder).glob(f"{name}-*-android_*_arm64_v8a.whl"))
        if not wheels:
            sys.exit(f"{folder} has no arm64-v8a wheel of {name}. Build it first.")
        results += [fails_as_explained(wheel, arguments, options) for wheel in wheels]
    return int(not all(results))


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    sys.exit(main(*sys.argv[1:]))
