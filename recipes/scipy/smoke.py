import ctypes
import math
import re
import tempfile
from pathlib import Path

import numpy as np
import scipy
from numpy.testing import assert_allclose, assert_array_equal
from scipy import fft, integrate, interpolate, linalg, ndimage, optimize, sparse, special, stats
from scipy.linalg import cython_lapack, interpolative
from scipy.sparse.linalg import eigs, eigsh, spsolve, svds

matrix = np.array([[4.0, 1.0], [2.0, 3.0]])
assert_allclose(linalg.solve(matrix, [6, 8]), [1, 2])
assert_allclose(np.sort(linalg.eigvals(matrix).real), [2, 5])
assert_allclose(linalg.expm([[0, math.pi], [-math.pi, 0]]), -np.eye(2), atol=1e-12)
# A BLAS translated by f2c could return these in another way than scipy expects.
assert linalg.blas.sdot([1, 2], [3, 4]) == 11
assert linalg.blas.cdotu([1j, 2], [1j, 4]) == 7
assert linalg.blas.zdotc([1j, 2], [1j, 4]) == 9
assert linalg.lapack.slange("1", matrix) == 6

SIZE = 50
laplacian = sparse.diags_array([-1.0, 2.0, -1.0], offsets=[-1, 0, 1], shape=(SIZE, SIZE)).tocsc()
points = np.arange(1, SIZE + 1)
assert_allclose(spsolve(laplacian, np.ones(SIZE)), points * (SIZE + 1 - points) / 2)
largest = eigsh(laplacian, k=1, return_eigenvectors=False)
assert_allclose(largest, 2 + 2 * math.cos(math.pi / (SIZE + 1)))

assert_allclose(optimize.minimize(optimize.rosen, [0, 0], method="L-BFGS-B").x, 1, atol=1e-3)
assert_allclose(optimize.brentq(math.cos, 1, 2), math.pi / 2)
assert_allclose(optimize.linprog([-1, -2], A_ub=[[1, 1], [0, 1]], b_ub=[4, 3]).x, [1, 3])
assert_allclose(integrate.quad(math.sin, 0, math.pi)[0], 2)

waves = np.tile(np.cos(2 * math.pi * 5 * np.arange(1024) / 1024), (64, 1))
assert_allclose(fft.rfft(waves, workers=2)[:, 4:7], [[0, 512, 0]] * 64, atol=1e-9)

assert ndimage.label([[1, 0, 1], [0, 0, 1], [1, 0, 0]])[1] == 3
assert_array_equal(ndimage.median_filter([1, 9, 2, 3, 4], size=3), [1, 2, 3, 3, 4])

assert_allclose(special.gamma(0.5), math.sqrt(math.pi))
assert_allclose(special.jv(0.5, 1), math.sqrt(2 / math.pi) * math.sin(1))
# Li2(i), which needs the complex logarithm.
assert_allclose(special.spence(1 - 1j), complex(-(math.pi**2) / 48, 0.915965594177219))
assert_allclose(stats.beta.cdf(0.5, 2, 3), 11 / 16)


def check_complex_result():
    """Only Cython's users reach zladiv, which f2c gave one argument more than Fortran does."""

    class Complex(ctypes.Structure):
        _fields_ = (("real", ctypes.c_double), ("imag", ctypes.c_double))

    capsule, api = ctypes.py_object(cython_lapack.__pyx_capi__["zladiv"]), ctypes.pythonapi
    api.PyCapsule_GetName.restype = ctypes.c_char_p
    api.PyCapsule_GetPointer.restype = ctypes.c_void_p
    divide = ctypes.CFUNCTYPE(Complex, *[ctypes.POINTER(Complex)] * 2)(
        api.PyCapsule_GetPointer(capsule, api.PyCapsule_GetName(capsule))
    )
    quotient = divide(Complex(-5, 10), Complex(1, 2))
    assert_allclose([quotient.real, quotient.imag], [3, 4])


# The rest was Fortran in 1.13, and each release since has rewritten some of it.
def check_arpack_and_propack():
    """In each type, since Fortran and OpenBLAS must agree on how a function returns it."""
    random = np.random.default_rng(0)
    spectrum = np.array([*np.linspace(1, 2, 27), 5, 7, 9])
    for kind, tolerance in (("f", 1e-3), ("d", 1e-7), ("F", 1e-3), ("D", 1e-7)):
        unit = 0.6 + 0.8j if kind.isupper() else 1
        basis = linalg.qr(random.random((30, 30)) + unit * random.random((30, 30)))[0]
        normal = (basis * spectrum * unit @ basis.conj().T).astype(kind)
        start = np.ones(30, kind)
        values, vectors = eigs(normal, k=3, v0=start)
        assert_allclose(np.sort(values), unit * spectrum[-3:], tolerance)
        assert_allclose(normal @ vectors, vectors * values, atol=tolerance)
        assert_allclose(eigs(normal, k=1, sigma=6.5 * unit, v0=start)[0], 7 * unit, tolerance)
        for solver in ("arpack", "propack"):
            singular = svds(normal, k=3, solver=solver, v0=start, random_state=0)[1]
            assert_allclose(np.sort(singular), spectrum[-3:], tolerance)


def check_fitpack():
    x = np.linspace(0, 2, 9)
    spline = interpolate.splrep(x, x**3 - 1)
    assert_allclose(interpolate.splev(1.1, spline), 0.331)
    assert_allclose(interpolate.splint(0, 2, spline), 2)
    assert_allclose(interpolate.UnivariateSpline(x, x**3 - 2, s=0).roots(), [2 ** (1 / 3)])
    surface = np.outer(x**2, x)
    assert_allclose(interpolate.RectBivariateSpline(x, x, surface)(1.1, 0.3), 0.363)
    scattered = interpolate.bisplrep(np.repeat(x, 9), np.tile(x, 9), surface.ravel())
    assert_allclose(interpolate.bisplev(1.1, 0.3, scattered), 0.363)


def check_differential_equations():
    def swing(_time, state):
        return [state[1], -state[0]]

    known, precise = [math.sin(1), math.cos(1)], {"rtol": 1e-9, "atol": 1e-11}
    assert_allclose(integrate.odeint(swing, [0, 1], [0, 1], tfirst=True)[1], known, 1e-6)
    for name, options in (
        ("vode", {"method": "bdf"}),
        ("lsoda", {}),
        ("dopri5", {}),
        ("dop853", {}),
    ):
        solver = integrate.ode(swing).set_integrator(name, **options, **precise)
        assert_allclose(solver.set_initial_value([0, 1]).integrate(1), known, 1e-6)
    circle = integrate.ode(lambda _time, z: 1j * z).set_integrator("zvode", **precise)
    assert_allclose(circle.set_initial_value([1]).integrate(1), np.exp(1j), 1e-6)
    # Stiff, so that LSODA has LAPACK solve with the Jacobian.
    stiff = integrate.solve_ivp(lambda t, y: 1e5 * (t - y) + 1, [0, 1], [5], "LSODA", **precise)
    assert stiff.njev
    assert_allclose(stiff.y[0, -1], 1, 1e-6)


def check_optimizers():
    disc = {"type": "ineq", "fun": lambda point: 1 - point @ point}
    for method in ("SLSQP", "COBYLA"):
        found = optimize.minimize(np.sum, [0.1, 0.2], method=method, constraints=disc, tol=1e-9)
        assert_allclose(found.x, -math.sqrt(0.5), 1e-4)
    assert_allclose(optimize.fsolve(lambda x: x**3 - 2, 1), 2 ** (1 / 3))
    x = np.arange(5.0)
    decay = optimize.curve_fit(lambda x, a, b: a * np.exp(-b * x), x, 3 * np.exp(-x / 2))[0]
    assert_allclose(decay, [3, 0.5])


def check_orthant_and_rank():
    # The orthant of three normals with correlation 1/2 holds a quarter of them.
    orthant = stats.multivariate_normal(cov=(np.eye(3) + 1) / 2).cdf([0, 0, 0])
    assert_allclose(orthant, 0.25, atol=1e-3)
    assert interpolative.interp_decomp(np.add.outer(points, points) / 2, 1e-9, rand=False)[0] == 2


def check_odr():
    from scipy import odr

    # The points are symmetric about y = x, where least squares in y alone would find 0.6.
    data = odr.Data([0, 1, 2, 3], [1, 0, 3, 2])
    with tempfile.TemporaryDirectory() as folder:
        report = Path(folder, "report")
        fit = odr.ODR(data, odr.unilinear, [0.5, 0.5], rptfile=str(report), sstol=1e-14)
        fit.set_iprint(final=1)
        assert_allclose(fit.run().beta, [1, 0], atol=1e-4)
        # Fortran's runtime formats this: each of the four points is the root of 1/2 from the line.
        assert re.search(r"SUMS OF SQUARES += +2\.00000000D\+00", report.read_text())


check_complex_result()
check_arpack_and_propack()
check_fitpack()
check_differential_equations()
check_optimizers()
check_orthant_and_rank()
if np.lib.NumpyVersion(scipy.__version__) < "1.18.0":
    check_odr()
