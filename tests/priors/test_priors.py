"""The priors against SciPy, and conjugate updating against its closed forms."""

import json
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import integrate, stats

import ogive as og
from ogive.maths.evaluate import Function
from ogive.maths.graph import variable
from ogive.priors import Beta, Exponential, Gamma, HalfNormal, LogNormal, Normal, StudentT, Uniform

FITS = json.loads((Path(__file__).parents[1] / "fixtures" / "fits.json").read_text())


@pytest.mark.parametrize(
    ("prior", "peer"),
    [
        (Normal(1, 2), stats.norm(1, 2)),
        (HalfNormal(2.5), stats.halfnorm(scale=2.5)),
        (StudentT(4, -1, 3), stats.t(4, -1, 3)),
        (Exponential(4), stats.expon(scale=0.25)),
        (LogNormal(1, 0.5), stats.lognorm(0.5, scale=np.e)),
        (Gamma(shape=3.5, rate=0.8), stats.gamma(3.5, scale=1.25)),
        (Beta(0.5, 7), stats.beta(0.5, 7)),
        (Uniform(-1, 3), stats.uniform(-1, 4)),
    ],
    ids=lambda each: type(each).__name__,
)
def test_against_scipy(prior, peer):
    p, variable_x = np.array([1e-6, 0.2, 0.5, 0.99]), variable("x")
    x = peer.ppf(p)
    assert prior.ppf(p) == pytest.approx(x, rel=1e-9)
    assert prior.pdf(x) == pytest.approx(peer.pdf(x), rel=1e-11)
    assert prior.prob_below(x) == pytest.approx(p, rel=1e-9)
    assert prior.prob_above(x) == pytest.approx(1 - p, rel=1e-9)
    assert Function([variable_x], [prior.log_density(variable_x)])(x)[0] == pytest.approx(
        peer.logpdf(x)
    )
    assert (prior.mean(), prior.sd()) == pytest.approx((peer.mean(), peer.std()))
    assert prior.bounds == peer.support()
    assert prior.interval(0.8) == pytest.approx(peer.interval(0.8))
    assert stats.kstest(prior.rvs(2000, seed=1), peer.cdf).pvalue > 0.01


def test_the_coin():
    posterior, expected = Beta(7, 7).update(successes=15, trials=50), FITS["coin"]
    assert posterior == Beta(22, 42)
    assert (posterior.mean(), posterior.sd()) == pytest.approx((expected["mean"], expected["sd"]))
    assert posterior.hdi(0.94) == pytest.approx(expected["hdi94"], abs=1e-7)


def test_the_claim_rate():
    prior = Gamma(shape=3.5125841350931166, rate=0.7972016426387533)
    posterior = prior.update(events=2039, exposure=1000)
    assert posterior.mean() == pytest.approx(FITS["claim_rate"]["mean"], rel=1e-14)


def test_batches_in_turn_or_together():
    together = Beta(1, 2).update(successes=[3, 4], trials=[10, 5])
    assert together == Beta(1, 2).update(successes=3, trials=10).update(successes=4, trials=5)
    assert Gamma(shape=1, rate=2).update(events=[3, 0], exposure=0.5) == Gamma(shape=4, rate=3)


def test_the_hdi_of_a_density_that_peaks_at_an_end():
    assert Gamma(shape=1, rate=2).hdi(0.9) == pytest.approx((0, np.log(10) / 2))
    assert Beta(3, 1).hdi(0.9) == pytest.approx((0.1 ** (1 / 3), 1))


@settings(derandomize=True, deadline=None, max_examples=8)
@given(st.floats(0.5, 2000), st.floats(0.5, 2000))
def test_a_prior_is_found_from_its_interval_or_its_moments(a, b):
    for prior, peer in (
        (Beta(a, b), stats.beta(a, b)),
        (Gamma(shape=a, rate=b), stats.gamma(a, scale=1 / b)),
    ):
        kind, expected = type(prior), pytest.approx(prior.settings(), rel=1e-6)
        assert kind.from_interval(*peer.interval(0.95), prob=0.95).settings() == expected
        assert kind.from_mean_sd(peer.mean(), peer.std()).settings() == expected


def test_predictive_distributions():
    k = np.arange(11)
    assert Beta(2, 5).predictive(trials=10).pdf(k) == pytest.approx(
        stats.betabinom(10, 2, 5).pmf(k)
    )
    assert Gamma(shape=3, rate=2).predictive(exposure=4).pdf(k) == pytest.approx(
        stats.nbinom(3, 2 / 6).pmf(k)
    )


def test_marginal_likelihoods_against_quadrature():
    y, sizes = [3, 0, 7], np.array([10, 2, 12])
    coin = integrate.quad(
        lambda p: stats.beta(2, 5).pdf(p) * stats.binom(sizes, p).pmf(y).prod(), 0, 1
    )
    rate = integrate.quad(
        lambda r: stats.gamma(3, 0, 0.5).pdf(r) * stats.poisson(r * sizes).pmf(y).prod(), 0, 5
    )
    found = (
        Beta(2, 5).log_marginal_likelihood(successes=y, trials=sizes),
        Gamma(shape=3, rate=2).log_marginal_likelihood(events=y, exposure=sizes),
    )
    assert found == pytest.approx(np.log([coin[0], rate[0]]))


def test_the_plot_of_an_update(tmp_path):
    figure = Beta(7, 7).update(successes=15, trials=50).plot(tmp_path / "coin.png")
    labels = figure.axes[0].get_legend_handles_labels()[1]
    assert labels == ["Prior", "Likelihood (scaled)", "Posterior"]
    assert (tmp_path / "coin.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Normal(0, 0), "sigma must be a positive number"),
        (lambda: Normal("0", 1), "mu must be a finite number"),
        (lambda: Uniform(2, 1), "below its upper end"),
        (lambda: Beta(1, 1).update(successes=[1, 6], trials=5), "exceed trials in row 2"),
        (lambda: Beta(1, 1).update(successes=0.5, trials=5), "whole numbers"),
        (lambda: Gamma(shape=1, rate=1).update(events=1, exposure=0), "no exposure"),
        (lambda: Beta(1, 1).hdi(94), "between 0 and 1"),
        (lambda: Beta.from_interval(0.5, 1.2), "between 0 and 1"),
        (lambda: Beta.from_mean_sd(0.5, 0.6), "sd"),
    ],
)
def test_mistakes_are_named(call, message):
    with pytest.raises(og.OgiveError, match=message):
        call()
