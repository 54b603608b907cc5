import numpy as np
import polars as pl
import pytest
from scipy import stats

import ogive as og
from calibration.convergence import data_set


@pytest.fixture(scope="module")
def small():
    rng = np.random.default_rng(1)
    y = og.BCT(20, 0.13, -0.8, 7).rvs(80, seed=rng)
    return pl.DataFrame({"age": rng.uniform(0, 20, 80), "y": y, "n": 2})


def test_a_small_box_cox_fit_stays_off_the_ridge():
    """On these 81 rows, sigma runs past 10 and the chains never meet if nothing restrains them."""
    arguments = data_set(2)[0]
    fit, y = og.fit(**arguments), arguments["data"]["y"]
    mu, sigma = (fit.predict({"age": 10}, name, prob=0.98) for name in ("mu", "sigma"))
    assert y.quantile(0.25) < mu["lower"][0] < mu["upper"][0] < y.quantile(0.75)
    assert sigma["upper"][0] < 2 * y.log().std()


def test_prior_draws_follow_the_restrained_prior(small):
    priors = {"sigma.Intercept": og.priors.Normal(np.log(0.2), 1e-6)}
    layout = og.fit("y ~ 1", small, family="BCCG", priors=priors, seed=1).layout
    nu = layout.prior_draws(np.random.default_rng(0), 4000)[0][:, -1]
    grid, sd = np.linspace(-20, 20, 4001), 3 * max(1, 0.2 / np.log(small["y"].to_numpy()).std())
    mass = np.cumsum(stats.norm.pdf(grid, 0, sd) * (1 + (0.2 * grid) ** 8) ** -8)
    assert stats.kstest(np.interp(nu, grid, mass / mass[-1]), "uniform").pvalue > 0.01


def test_stated_priors_are_left_as_they_are(small):
    priors = {"sigma": og.priors.LogNormal(-2, 0.3), "nu": og.priors.Normal(0, 1)}
    fit = og.fit("y ~ 1", small, family="BCCG", priors=priors, seed=1)
    assert fit.layout.restraint is None
    assert "sigma * nu" not in fit.priors


def test_a_frequency_restrains_the_same_rows_as_repeats_do(small):
    counted = og.fit("y ~ age", small, family="BCCG", frequency="n", seed=1).layout.restraint
    repeated = og.fit("y ~ age", pl.concat([small, small.reverse()]), family="BCCG", seed=1)
    for eta, designs in repeated.layout.restraint.predictors.items():
        for ours, theirs in zip(designs, counted.predictors[eta], strict=True):
            np.testing.assert_array_equal(ours.values, theirs.values)
