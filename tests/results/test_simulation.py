import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

import ogive as og

POLICY = {"age": 40, "fuel": "diesel", "region": "r0"}


@pytest.fixture(scope="module")
def rate():
    """A Gamma(5, 12) posterior, under which any total is negative binomial."""
    data = {"claims": [0, 1], "years": [1, 2], "policies": [4, 3]}
    priors = {"mu": og.priors.Gamma(shape=2, rate=2)}
    roles = {"exposure": "years", "frequency": "policies"}
    return og.fit("claims ~ 1", data, family="PO", priors=priors, seed=1, **roles)


def test_draws_follow_the_exact_predictive_distribution(coin):
    tails = coin.simulate({"tosses": [20, 200]}, 20_000)
    for column, tosses in zip(tails.T, (20, 200), strict=True):
        exact, values = stats.betabinom(tosses, 22, 42), np.arange(tosses)
        assert_allclose((column[:, None] <= values).mean(axis=0), exact.cdf(values), atol=0.012)


def test_a_total_holds_chance_and_the_uncertainty_of_the_rate(rate):
    total = rate.simulate({"years": [1, 0.5, 0, 9], "policies": [30, 20, 5, 0]}, 20_000, total=True)
    exact = stats.nbinom(5, 12 / (12 + 40))
    assert (total.mean(), total.sd()) == pytest.approx((exact.mean(), exact.std()), rel=0.02)
    assert_allclose(total.quantile([0.5, 0.95, 0.995]), exact.ppf([0.5, 0.95, 0.995]), atol=1.5)
    assert total.prob_above(25) == pytest.approx(exact.sf(25), abs=0.01)
    assert "99.5%" in repr(total)


def test_frequency_adds_independent_responses(line, with_draws):
    data = line.observations.frame.with_columns(n=pl.lit(2))
    fit = with_draws(og.fit("y ~ 1", data, frequency="n", seed=1), {"mu.Intercept": 3})
    total = fit.simulate({"n": [400]}, 4000, total=True)
    assert (total.mean(), total.sd()) == pytest.approx((1200, 20), abs=1)


def test_rows_of_one_new_group_share_its_effect(rated, with_draws):
    fit = with_draws(rated, {"mu.Intercept": 8, "mu.sd(1|region)": 0.3})
    claims = fit.simulate(POLICY | {"region": ["a", "a", "b"], "years": 1})
    correlations = np.corrcoef(claims.T)[0]
    assert correlations[1] > 0.98
    assert abs(correlations[2]) < 0.15


def test_the_seed_decides_the_draws_on_any_number_of_threads(rated, policies, monkeypatch):
    monkeypatch.setenv("OGIVE_THREADS", "1")
    first = rated.simulate(policies, 200, seed=5)
    total = rated.simulate(policies, 200, seed=5, total=True)
    monkeypatch.setenv("OGIVE_THREADS", "3")
    assert_array_equal(rated.simulate(policies, 200, seed=5), first)
    assert_array_equal(rated.simulate(policies, 200, seed=5, total=True).draws, total.draws)
    assert (rated.simulate(policies, 200, seed=6) != first).any()
    assert total.mean() == pytest.approx(policies["claims"].sum(), rel=0.01)


def test_a_row_with_no_answer_is_nan_and_stops_a_total(rated):
    book = POLICY | {"years": [1, None]}
    assert np.isnan(rated.simulate(book, 5)).tolist() == [[False, True]] * 5
    with pytest.raises(og.DataError, match=r"row 2 \(years is missing\)"):
        rated.simulate(book, total=True)


@pytest.mark.parametrize("given", [og.PO([0.5, 2, 7]), og.NBI([0.5, 2, 7], [2, 1, 0.3])], ids=repr)
def test_a_sum_drawn_at_once_has_the_moments_of_its_terms(given):
    arguments = (np.tile(each[:, None], 100_000) for each in given.arguments)
    sums = given.draw_sum(np.random.default_rng(1), *arguments)
    assert (sums.mean(), sums.var()) == pytest.approx((9.5, given.var().sum()), rel=0.02)
