import numpy as np
import pytest
from scipy import stats

import ogive as og
from ogive.priors import Beta, Gamma


def test_a_beta_prior_gives_a_beta_binomial_without_any_response():
    options = {"trials": "n", "priors": {"mu": Beta(2, 5)}, "draws": 4000, "seed": 1}
    tails = og.prior_predictive("tails ~ 1", {"n": [50, 10]}, **options)
    for column, n in zip(tails.T, (50, 10), strict=True):
        assert column.mean() == pytest.approx(stats.betabinom(n, 2, 5).mean(), rel=0.04)
        assert column.std() == pytest.approx(stats.betabinom(n, 2, 5).std(), rel=0.05)


def test_exposure_is_applied_and_a_dropped_row_keeps_its_place():
    data = {"y": [1, 2, 3], "years": [1, None, 10]}
    options = {"family": "PO", "exposure": "years", "priors": {"mu": Gamma(shape=20, rate=10)}}
    means = og.prior_predictive("y ~ 1", data, seed=1, **options).mean(axis=0)
    np.testing.assert_allclose(means, [2, np.nan, 20], rtol=0.08)


def test_default_priors_follow_the_units_of_the_response():
    rng = np.random.default_rng(1)
    x, y = rng.uniform(0, 9, 40), rng.normal(20, 2, 40)
    plain, scaled = (
        og.prior_predictive("y ~ s(x)", {"x": x, "y": y * times}, draws=200, seed=1)
        for times in (1, 1e6)
    )
    np.testing.assert_allclose(scaled / 1e6, plain, rtol=1e-6)
    assert np.quantile(plain, 0.1) < y.min() < y.max() < np.quantile(plain, 0.9)
    with pytest.raises(og.ModelError, match="take their units from 'y'"):
        og.prior_predictive("y ~ s(x)", {"x": x})
