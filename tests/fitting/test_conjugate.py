import subprocess
import sys

import numpy as np
import pytest
from scipy import stats

import ogive as og
from ogive.priors import Beta, Gamma

COIN = {"family": "BI", "priors": {"mu": Beta(7, 7)}, "seed": 1}
RATE_PRIOR = Gamma(shape=3.5125841350931166, rate=0.7972016426387533)
CLAIMS = {"claims": [2] * 961 + [3] * 39}


@pytest.mark.parametrize(
    ("data", "options"),
    [
        ({"tails": [15], "tosses": [50]}, {"trials": "tosses"}),
        ({"tails": [15]}, {"trials": 50}),
        ({"tails": [1] * 15 + [0] * 35}, {}),
        ({"tails": [True, False], "times": [15, 35]}, {"frequency": "times"}),
        ({"tails": [15, 0], "tosses": [50, 0]}, {"trials": "tosses", "links": {"mu": "probit"}}),
    ],
)
def test_the_coin_is_exact_however_it_is_written(data, options, references, rows_of):
    fit = og.fit("tails ~ 1", data, **COIN, **options)
    assert fit.posterior.exact == Beta(22, 42)
    mu, expected = rows_of(fit, prob=0.94, kind="hdi")["mu"], references["coin"]
    assert [mu["mean"], mu["sd"]] == pytest.approx([expected["mean"], expected["sd"]], rel=1e-12)
    assert [mu["lower"], mu["upper"]] == pytest.approx(expected["hdi94"], abs=1e-6)


def test_the_claim_rate_is_exact(references, rows_of):
    pooled = {"claims": [2000, 39], "years": [999.5, 0.5]}
    for data, exposure in (CLAIMS, None), (pooled, "years"):
        fit = og.fit("claims ~ 1", data, family="PO", exposure=exposure, priors={"mu": RATE_PRIOR})
        assert rows_of(fit)["mu"]["mean"] == pytest.approx(references["claim_rate"]["mean"], 1e-12)


@pytest.mark.parametrize(
    ("data", "options", "truth"),
    [
        ({"y": [15]}, COIN | {"trials": 50}, stats.beta(22, 42)),
        (
            {"y": CLAIMS["claims"]},
            {"family": "PO", "priors": {"mu": RATE_PRIOR}, "seed": 1},
            stats.gamma(RATE_PRIOR.shape + 2039, scale=1 / (RATE_PRIOR.rate + 1000)),
        ),
    ],
)
def test_sampling_agrees_with_the_exact_answer(data, options, truth, rows_of):
    fit = og.fit("y ~ 1", data, exact=False, draws=1000, **options)
    mu = rows_of(fit)["mu"]
    assert fit.posterior.exact is None
    assert abs(mu["mean"] - truth.mean()) < 4 * truth.std() / np.sqrt(mu["ess_bulk"])
    assert mu["sd"] == pytest.approx(truth.std(), rel=0.06)


def test_exact_draws_are_evenly_spread():
    names, draws = og.fit("y ~ 1", {"y": [15]}, trials=50, **COIN).posterior.quantities()
    assert stats.kstest(draws[..., names.index("mu")].ravel(), stats.beta(22, 42).cdf)[0] < 2e-4


def test_a_vague_prior_and_no_events_give_finite_draws():
    fit = og.fit("y ~ 1", {"y": [0, 0]}, family="PO", priors={"mu": Gamma(shape=1e-3, rate=1e-3)})
    assert np.isfinite(fit.posterior.coefficients).all()


def test_a_survey_is_not_conjugate(rows_of):
    data = {"y": [0, 4] * 200, "w": [1, 3] * 200}
    prior = {"mu": Gamma(shape=2, rate=1)}
    fit = og.fit("y ~ 1", data, family="PO", priors=prior, survey=og.Survey("w"), seed=1)
    assert fit.posterior.exact is None
    assert rows_of(fit)["mu"]["mean"] == pytest.approx(3, rel=0.02)


def test_an_exact_fit_loads_no_compiler():
    script = (
        "import sys, ogive as og;"
        "og.fit('y ~ 1', {'y': [15]}, trials=50, priors={'mu': og.priors.Beta(7, 7)}).summary();"
        "og.fit('y ~ 1', {'y': [9]}, family='PO', priors={'mu': og.priors.Gamma(shape=2, rate=1)});"
        "sys.exit('numba' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0
