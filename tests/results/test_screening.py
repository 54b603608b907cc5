"""Screening picks the same draws as sorting them all."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from ogive.results.screening import screened_median_and_ends


def smooth(curve, row, eta):
    return np.tanh((row / 100 + curve - eta[0]) * np.exp(-eta[1])) + np.sin(eta[2])


FUNCTIONS = {
    "smooth": smooth,
    "tiny": lambda *at: 1e-50 * smooth(*at),
    "huge": lambda *at: 1e50 * smooth(*at),
    "far from zero": lambda *at: 1e12 + smooth(*at),
    "constant": lambda *at: 0 * smooth(*at),
    "kinked": lambda *at: np.maximum(smooth(*at), 0.5),
    "overflowing": lambda c, r, eta: np.where(eta[2] > 0.02, np.inf, smooth(c, r, eta)),
}


def draws_of(spread, rows=200):
    return np.random.default_rng(1).normal(0, spread, (3, rows, 599))


def every_draw(function, predictors):
    rows = np.arange(predictors.shape[1])[:, None, None]
    return np.sort(function(np.arange(2)[:, None], rows, predictors[:, :, None]))


@pytest.mark.parametrize("spread", [0, 1e-9, 0.02, 0.1, 2])
@pytest.mark.parametrize("name", FUNCTIONS)
def test_it_agrees_with_a_full_sort(name, spread):
    predictors = draws_of(spread)
    found = screened_median_and_ends(FUNCTIONS[name], predictors, 2, 0.9)
    assert_allclose(found, every_draw(FUNCTIONS[name], predictors)[..., [299, 29, 569]], rtol=1e-13)


def test_invalid_draws_are_left_out():
    def partly_valid(curve, row, eta):
        return np.where(eta[0] > 0.5, np.nan, smooth(curve, row, eta))

    predictors = draws_of(0.02)
    predictors[0, :, :200] = 1
    found = screened_median_and_ends(partly_valid, predictors, 2, 0.9)
    assert_allclose(found, every_draw(smooth, predictors[..., 200:])[..., [199, 19, 379]])


def test_a_narrow_posterior_needs_under_a_tenth_of_the_evaluations():
    sizes = []

    def counted(*at):
        sizes.append((values := smooth(*at)).size)
        return values

    screened_median_and_ends(counted, draws_of(0.02), 2, 0.9)
    assert sum(sizes) < 0.1 * 200 * 2 * 599
