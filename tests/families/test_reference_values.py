"""The reference file: 40 rows for each family, in the body, in the tails and at the edges."""

import numpy as np
import polars as pl
import pytest

import ogive as og
from ogive.families import FAMILIES
from ogive.families.base import formula_of
from ogive.maths.derivatives import gradient
from ogive.maths.evaluate import Function
from ogive.maths.graph import variable

COLUMNS = ("logpdf", "logcdf", "logsf")


@pytest.fixture(params=sorted(FAMILIES))
def case(request, reference_rows):
    family = FAMILIES[request.param]
    rows = reference_rows.filter(pl.col("family") == request.param)
    if rows.is_empty():
        pytest.skip("the reference file has no rows for this family")
    values = rows.select("y", *family.argument_names()).cast(pl.Float64).to_numpy().T
    return family, values, rows.select(COLUMNS).to_numpy().T


def close_to(expected):
    return pytest.approx(expected, rel=1e-9, abs=1e-9)


def test_every_row_is_covered(reference_rows):
    assert reference_rows["family"].is_in(list(FAMILIES)).sum() == 840


def test_vector_calls(case):
    family, (y, *arguments), expected = case
    assert np.array([getattr(family(*arguments), c)(y) for c in COLUMNS]) == close_to(expected)


def test_scalar_calls(case):
    family, values, expected = case
    for (y, *arguments), row in zip(values.T.tolist(), expected.T, strict=True):
        found = [getattr(family(*arguments), column)(y) for column in COLUMNS]
        assert all(isinstance(each, float) for each in found)
        assert found == close_to(row.tolist())


def test_the_compiled_machine_on_vectors_and_scalars(case):
    family, values, expected = case

    def evaluate(values):
        functions = (formula_of(family, name).compiled for name in ("log_density", "log_tails"))
        return np.array([each for function in functions for each in function(*values)])

    assert evaluate(values) == close_to(expected)
    assert np.transpose([evaluate(row) for row in values.T]) == close_to(expected)


def test_z_scores(case):
    from scipy.special import ndtri_exp

    family, (y, *arguments), (density, lower, upper) = case
    if family.support.has_zero:  # half of the mass at y lies on each side
        half = np.where(family.support.discrete | (y == 0), density - np.log(2), -np.inf)
        lower, upper = lower + np.log1p(-np.exp(half - lower)), np.logaddexp(upper, half)
    expected = np.where(lower < upper, 1, -1) * ndtri_exp(np.minimum(lower, upper))
    assert family(*arguments).z(y) == close_to(expected)


def test_quantiles_lead_back_to_y(case):
    family, (y, *arguments), (density, lower, upper) = case
    found = family(*arguments).at_log_tails(lower, upper)
    if family.support.discrete:
        # Where the mass at y is lost in the rounding of its tail, a lower count has that tail too.
        telling = density - np.minimum(lower, upper) > np.log(1e-8)
        assert found[telling].tolist() == y[telling].tolist()
    else:
        assert found == pytest.approx(y, rel=1e-8, abs=0)


def test_gradients_are_finite_in_the_tails_and_at_the_edges(case):
    family, values, expected = case
    y, *arguments = inputs = [variable(name) for name in ("y", *family.argument_names())]
    outputs = [family.log_density(y, *arguments), *family.log_tails(y, *arguments)]
    for output, value in zip(outputs, expected, strict=True):
        slopes = Function(inputs, gradient(output, arguments[: len(family.parameters)]))
        usable = np.isfinite(value + expected[2])
        assert np.isfinite(slopes.interpreted(*values[:, usable])).all()


def test_field_case_09_a_gross_outlier_has_a_finite_z():
    # At nu = 1 and tau = 2 this is a normal with sd 0.5, cut off 10 sd below its mean.
    assert og.BCPE(5, 0.1, 1, 2).z(1000) == pytest.approx(1990, rel=1e-9)
