"""Names, arguments, links, and moments that do not exist."""

import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import special, stats

import ogive as og
from ogive.families import find_family
from ogive.families.links import LINKS


def test_every_name_leads_to_its_own_family(family):
    for name in (family.__name__, *family.aliases):
        for spelling in (name, name.upper(), name.lower().replace(" ", "_")):
            assert find_family(spelling) is family
    assert find_family(family) is getattr(og, family.__name__)


@pytest.mark.parametrize(
    ("name", "code"),
    [("negative_binomial", "NBI"), ("BCPEo", "BCPE"), ("bcto", "BCT"), ("BCCGo", "BCCG")],
)
def test_plain_names_and_those_of_gamlss(name, code):
    assert find_family(name).__name__ == code


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: find_family("BCPEX"), "no family 'BCPEX'. Choose from BB, BCCG"),
        (lambda: find_family(None), "no family None"),
        (lambda: og.BCPE(1, 0.1, 0), "takes mu, sigma, nu, tau"),
        (lambda: og.NO(0, 1, mu=2), "takes mu, sigma"),
        (lambda: og.NO(0, [1, -2]), "sigma must be above 0, not -2"),
        (lambda: og.BI(0.5, 2.5), "trials must be a whole number"),
        (lambda: og.NO([1, 2], [1, 2, 3]), "arrays that broadcast"),
        (lambda: og.NO([1, 2], 1).cdf([1, 2, 3]), "broadcast with its parameters"),
        (lambda: og.PO(1).ppf("half"), "takes numbers"),
        (lambda: og.NO([1, 2], 1).rvs(3), "do not fit a size of 3"),
    ],
)
def test_mistakes_are_named(call, message):
    with pytest.raises(og.OgiveError, match=message):
        call()


def test_a_distribution_prints_and_pickles():
    copy = pickle.loads(pickle.dumps(og.BB(mu=0.3, sigma=0.1, trials=50)))
    assert repr(copy) == "BB(mu=0.3, sigma=0.1, trials=50)"


def test_moments_that_do_not_exist():
    assert np.isnan(og.TF(0, 1, 1).mean())
    assert og.TF(0, 1, 2).var() == np.inf
    assert og.GG(1, 1, -1).mean() == np.inf
    # With nu < 0, P(Y > y) falls like y^nu, however little mass is out there.
    assert og.BCPE(87.6, 0.23, -0.52, 1.69).mean() == np.inf
    assert np.isfinite(og.BCCG(20, 0.1, -1.5).mean())
    assert og.BCCG(20, 0.1, -1.5).var() == np.inf
    assert og.BCT(20, 0.1, 0.2, 5).mean() == np.inf


def test_box_cox_moments_where_there_is_a_closed_form():
    normal = stats.truncnorm(-1 / 0.8, np.inf, 5, 4)
    for found, exact in (og.BCCG(5, 0.8, 1), normal), (og.BCPE(5, 1, 0, 2), stats.lognorm(1, 0, 5)):
        assert (found.mean(), found.var()) == pytest.approx((exact.mean(), exact.var()), rel=1e-9)


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.floats(-12, 12), st.floats(-8, 3), st.floats(1e-9, 1 - 1e-9))
def test_a_count_quantile_is_the_least_count_whose_cdf_reaches_p(log_mu, log_sigma, p):
    distribution = og.ZINBI(np.exp(log_mu), np.exp(log_sigma), 0.2)
    y = distribution.ppf(p)
    assert distribution.cdf(y - 1) < p <= distribution.cdf(y) * (1 + 1e-9)


@pytest.mark.parametrize(
    ("name", "forward"),
    {
        "identity": lambda p: p,
        "log": np.log,
        "sqrt": np.sqrt,
        "inverse": np.reciprocal,
        "logit": special.logit,
        "probit": special.ndtri,
        "cloglog": lambda p: np.log(-np.log1p(-p)),
    }.items(),
)
def test_links(name, forward):
    link, p = LINKS[name], np.array([1e-3, 0.3, 0.5, 0.98])
    assert link.apply(p) == pytest.approx(forward(p), rel=1e-12, abs=1e-15)
    assert link.invert(forward(p)) == pytest.approx(p, rel=1e-12)
    assert link.slope(p) == pytest.approx((forward(p + 1e-7) - forward(p - 1e-7)) / 2e-7, rel=1e-6)
