"""The vector machine against NumPy. Run as a script, this checks the machine that Numba builds."""

import os
import platform
import subprocess
import sys

import numpy as np
import pytest

from ogive.maths import ops as m
from ogive.maths import special
from ogive.maths.derivatives import gradient
from ogive.maths.evaluate import Function
from ogive.maths.graph import apply, variable
from ogive.maths.standard import LogGamma, Student

X, Y = variable("x"), variable("y")
UNARY = ("neg", "abs", "floor", "sqrt", "exp", "expm1", "log", "log1p")
BINARY = ("add", "sub", "mul", "div", "chain", "less", "less_equal", "minimum", "maximum")
SPECIAL = [
    0,
    1,
    -1,
    0.5,
    5e-324,
    1e-310,
    709.7,
    709.8,
    -745,
    -746,
    1.7e308,
    np.inf,
    -np.inf,
    np.nan,
]


def assert_agree(outputs, x, y, rtol):
    function = Function([X, Y], outputs)
    for found, expected in zip(function.compiled(x, y), function.interpreted(x, y), strict=True):
        np.testing.assert_allclose(found, expected, rtol=rtol, atol=1e-323)


@pytest.mark.parametrize("op", UNARY)
def test_functions_over_the_whole_range_of_floats(op):
    rng = np.random.default_rng(0)
    sizes = np.concatenate([10 ** rng.uniform(-320, 308, 3000), 10 ** rng.uniform(-3, 2.9, 3000)])
    x = np.concatenate([SPECIAL, sizes, -sizes, 1 + rng.normal(0, 1e-6, 100)])
    assert_agree([apply(op, X)], x, 0.0, rtol=1e-15)


@pytest.mark.parametrize("op", BINARY)
def test_operations_on_special_values(op):
    assert_agree([apply(op, X, Y), m.where(X, Y, 2)], np.c_[SPECIAL], np.array(SPECIAL), rtol=0)


def test_series_polynomials_and_fused_gradients():
    rng = np.random.default_rng(1)
    x, y = rng.normal(0, 4, 1000), 10 ** rng.uniform(-2, 1, 1000)
    counts = apply("beta_binomial_series", Y, 1 + Y, m.floor(abs(X)), 30)
    assert_agree([*LogGamma(Y).tails(X), *Student(30 * Y).tails(X), counts], x, y, rtol=1e-10)
    assert_agree(gradient(special.lgamma(Y) * m.exp(X) - X * Y, [X, Y]), x, y, rtol=1e-10)


@pytest.mark.parametrize("size", [0, 1, 127, 129, 70_000])
def test_any_length(size):
    x = np.arange(size, dtype=float)
    found = Function([X, Y], [X * Y + 1, X, Y - Y]).compiled(x, np.array(2.0))
    assert np.array_equal(found, [2 * x + 1, x, 0 * x])


@pytest.mark.skipif(platform.machine() != "x86_64", reason="Haswell is an x86 processor")
def test_a_processor_without_avx512(tmp_path):
    settings = {"NUMBA_CPU_NAME": "haswell", "NUMBA_CPU_FEATURES": "", "OGIVE_CACHE_DIR": tmp_path}
    run = subprocess.run(
        [sys.executable, __file__], env=os.environ | settings, capture_output=True, text=True
    )
    assert run.returncode == 0, run.stderr
    assert any(tmp_path.iterdir())


if __name__ == "__main__":
    for name in UNARY:
        test_functions_over_the_whole_range_of_floats(name)
    for name in BINARY:
        test_operations_on_special_values(name)
    test_series_polynomials_and_fused_gradients()
