"""Expression graphs, their derivatives, and the special functions written in them."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import special as scipy

from ogive.maths import ops as m
from ogive.maths import special
from ogive.maths.derivatives import gradient
from ogive.maths.evaluate import Function
from ogive.maths.graph import variable

X, Y = variable("x"), variable("y")
POSITIVE = np.geomspace(1e-8, 1e8, 81)
REAL = np.concatenate([-np.geomspace(1e-12, 300, 40), [0], np.geomspace(1e-12, 300, 40)])


def value_and_slope(expression, x):
    return Function([X], [expression, *gradient(expression, [X])]).interpreted(x)


@pytest.mark.parametrize(
    ("function", "x", "value", "slope"),
    [
        (special.lgamma, POSITIVE, scipy.gammaln, scipy.digamma),
        (special.digamma, POSITIVE, scipy.digamma, lambda x: scipy.polygamma(1, x)),
        (m.softplus, REAL, lambda x: np.logaddexp(0, x), scipy.expit),
        (m.expit, REAL, scipy.expit, lambda x: scipy.expit(x) * scipy.expit(-x)),
        (m.asinh, REAL, np.arcsinh, lambda x: 1 / np.hypot(1, x)),
        (m.sinh, REAL[10:-10], np.sinh, np.cosh),
        (m.exprel, REAL, scipy.exprel, lambda x: scipy.hyp1f1(2, 3, x) / 2),
        (
            lambda x: special.normal_tails(x)[0],
            REAL,
            scipy.log_ndtr,
            lambda x: np.sqrt(2 / np.pi) / scipy.erfcx(-x / np.sqrt(2)),
        ),
    ],
)
def test_special_functions_and_their_slopes(function, x, value, slope):
    found = value_and_slope(function(X), x)
    assert found[0] == pytest.approx(value(x), rel=1e-13, abs=1e-14)
    assert found[1] == pytest.approx(slope(x), rel=1e-11, abs=1e-14)


def test_normal_quantiles_far_beyond_underflow():
    log_tail = -np.geomspace(0.7, 1e6, 200)
    z = value_and_slope(special.normal_distance(X), log_tail)[0]
    assert scipy.log_ndtr(-z) == pytest.approx(log_tail, rel=1e-13)


def test_the_branch_not_taken_may_be_nan():
    value, slope = value_and_slope(m.where(X > 0, m.sqrt(X) * m.log(X), -X), [-2, 0, 1])
    assert (value.tolist(), slope.tolist()) == ([2, 0, 0], [-1, -1, 1])


def test_a_condition_may_be_a_sum_of_comparisons():
    slope = value_and_slope(m.where((X > 0) + (X > 1), 3 * X, m.exp(X * X)), [0.5, 2])[1]
    assert slope.tolist() == [3, 3]


def test_equal_expressions_are_one_object():
    assert m.exp(X * 2 + Y) is m.exp(X * 2.0 + Y)
    assert m.log(m.exp(X)) * 1 + 0 is X
    with pytest.raises(TypeError, match="where"):
        bool(X > 0)


STEPS = [
    (lambda a, b: a + b,) * 2,
    (lambda a, b: 1 - a,) * 2,
    (lambda a, b: -a * b,) * 2,
    (lambda a, b: b - -a,) * 2,
    (lambda a, b: a / -(1 + b * b),) * 2,
    (lambda a, b: m.expit(a), lambda a, b: 1 / (1 + np.exp(-a))),
    (lambda a, b: m.log(m.expit(a)), lambda a, b: -np.log(1 + np.exp(-a))),
    (lambda a, b: m.log1p(-m.expit(b)), lambda a, b: -np.log(1 + np.exp(b))),
]


@settings(derandomize=True, deadline=None, max_examples=200)
@given(st.lists(st.tuples(st.sampled_from(STEPS), st.integers(0, 1)), min_size=1, max_size=6))
def test_simplification_keeps_values_and_gradients(program):
    def run(which, *values):
        values = list(values)
        for step, place in program:
            values[place] = step[which](*values)
        return values[0] - values[1]

    output = run(0, X, Y)
    found = Function([X, Y], [output, *gradient(output, [X, Y])]).interpreted(0.3, -0.8)
    # A tiny imaginary step gives derivatives to full precision.
    by_x, by_y = run(1, 0.3 + 1e-30j, -0.8), run(1, 0.3, -0.8 + 1e-30j)
    assert found == pytest.approx([by_x.real, by_x.imag * 1e30, by_y.imag * 1e30], abs=1e-12)
