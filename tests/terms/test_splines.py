import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.interpolate import BSpline

from ogive.formula.expressions import column_of
from ogive.terms.algebra import dense
from ogive.terms.splines import Axis, Spline

X = np.unique(np.random.default_rng(0).lognormal(size=300))


def placed(x=X, k=12, **axis):
    return Spline.placed(column_of("x"), Axis(x[0], x[-1], **axis), x, k)


def basis(spline, positions):
    return dense(spline.at(np.asarray(positions, dtype=float)), spline.size)


def test_the_basis_is_scipys_and_continues_along_its_tangent():
    spline, points = placed(), np.linspace(0, 1, 101)
    expected = BSpline(spline._padded, np.eye(12), 3)
    np.testing.assert_allclose(basis(spline, points), expected(points), atol=1e-13)
    tangents = [expected(0) - 0.04 * expected(0, 1), expected(1) + 0.03 * expected(1, 1)]
    np.testing.assert_allclose(basis(spline, [-0.04, 1.03]), tangents, atol=1e-12)


def test_the_trend_is_a_line_and_the_wiggles_have_unit_variance_about_it():
    spline = placed()
    shapes = spline.shapes()
    points = np.interp(np.linspace(0, 1, 5001), np.linspace(0, 1, 10), spline.knots)
    line, wiggles = (basis(spline, points) @ w for w in (shapes.trend[:, 0], shapes.wiggles))
    np.testing.assert_allclose(line, (points - points.mean()) / points.std(), atol=0.01)
    assert (wiggles**2).sum(axis=1).mean() == pytest.approx(1, abs=0.01)
    np.testing.assert_allclose(np.stack([line, line * 0 + 1]) @ wiggles / 5001, 0, atol=0.01)


def test_on_even_knots_the_penalty_is_that_of_second_differences():
    differences = np.diff(placed(np.linspace(0, 1, 50)).shapes().wiggles, 2, axis=0)
    covariance = differences @ differences.T
    np.testing.assert_allclose(covariance / covariance[0, 0], np.eye(10), atol=1e-9)


def test_a_cyclic_curve_joins_with_two_derivatives():
    spline, step = placed(np.array([0.0, 24.0]), cyclic=True), 1e-3
    curves = basis(spline, spline.axis.position(24 + step * np.arange(-3, 4)))
    assert np.abs(np.diff(curves @ spline.shapes().wiggles, 3, axis=0)).max() < 10 * step**3


def test_a_steep_power_narrows_the_margin_on_its_side():
    assert Axis(18, 60).margins() == pytest.approx((2.1, 2.1))
    below, above = Axis(0, 20, power=0.5).margins()
    assert 0.18 <= below <= 0.2 + 1e-9  # sqrt(0.2 / 20) is a tenth of the axis
    assert above == 1


@settings(derandomize=True, max_examples=60, deadline=None)
@given(
    st.lists(st.floats(1e-3, 1e9), min_size=2, max_size=40, unique=True).filter(
        lambda x: np.ptp(x) > 1e-9 * max(x)
    ),
    st.integers(4, 60),
    st.sampled_from([1, 0.3, 0, -1, 2]),
)
def test_any_values_give_a_basis_that_sums_to_one(values, k, power):
    x = np.sort(values)
    spline = placed(x, k, power=power)
    np.testing.assert_allclose(basis(spline, spline.axis.position(x)).sum(axis=1), 1)
    assert spline.size == k
    assert np.isfinite(spline.shapes().wiggles).all()
