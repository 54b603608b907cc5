"""The families inside PyMC. Their values and gradients are in the families' contract test."""

import pickle

import numpy as np
import nutpie
import pymc as pm
import pytensor
import pytensor.tensor as pt
import pytest
from pymc.logprob.utils import ParameterValueError
from pytensor.graph import vectorize_graph
from scipy import stats

import ogive as og
from ogive.pymc import BB, BCCG, BCPE, BE, GA, NBI, TF, ZAGA, ZIP, SHASHo


def test_the_numba_backend_keeps_the_tails_and_the_gradient_at_nu_zero():
    nu, y = pt.dscalar(), pt.dmatrix()
    rv = BCPE.dist(mu=[10, 20, 30], sigma=0.1, nu=nu, tau=1.5)
    outputs = [pm.logp(rv, y), pm.logccdf(rv, y)]
    function = pytensor.function([nu, y], [*outputs, pt.grad(outputs[0].sum(), nu)], mode="NUMBA")
    values = np.geomspace(1e-3, 1e6, 300).reshape(3, 100).T

    def family(nu):
        return og.BCPE([10, 20, 30], 0.1, nu, 1.5)

    slope = (family(1e-6).logpdf(values) - family(-1e-6).logpdf(values)).sum() / 2e-6
    for at in (0, 1e-12):
        found = function(at, values)
        assert found[0] == pytest.approx(family(at).logpdf(values), rel=1e-12)
        assert found[1] == pytest.approx(family(at).logsf(values), rel=1e-11, abs=0)
        assert found[2] == pytest.approx(slope, rel=1e-7)


def test_truncation_and_censoring_with_nutpie():
    truth = og.BCPE(10, 0.3, -0.5, 1.5).rvs(1200, seed=1)
    with pm.Model() as model:
        mu = BCCG("mu", mu=12, sigma=0.3, nu=0.5)
        base = BCPE.dist(mu=mu, sigma=0.3, nu=-0.5, tau=1.5)
        kept, clipped = truth[:100][truth[:100] > 9], np.clip(truth[100:200], 9, 13)
        pm.Truncated("kept", base, lower=9, observed=kept)
        pm.Censored("clipped", base, lower=9, upper=13, observed=clipped)
    trace = nutpie.sample(nutpie.compile_pymc_model(model), chains=2, seed=1, progress_bar=False)

    grid = np.linspace(8, 12, 401)
    each = og.BCPE(grid[:, None], 0.3, -0.5, 1.5)
    limits = np.select(
        [clipped == 9, clipped == 13], [each.logcdf(9), each.logsf(13)], each.logpdf(clipped)
    )
    log_weights = (each.logpdf(kept) - each.logsf(9)).sum(axis=1) + limits.sum(axis=1)
    weights = np.exp(log_weights - log_weights.max()) * og.BCCG(12, 0.3, 0.5).pdf(grid)
    mean = np.average(grid, weights=weights)
    sd = np.sqrt(np.average((grid - mean) ** 2, weights=weights))
    assert trace.posterior["mu"].mean().item() == pytest.approx(mean, abs=0.15 * sd)
    assert trace.posterior["mu"].std().item() == pytest.approx(sd, rel=0.1)

    with model:
        draws = pm.sample_posterior_predictive(
            trace.isel(draw=slice(20)), random_seed=1, progressbar=False
        ).posterior_predictive
    assert draws["kept"].min() > 9
    assert (draws["clipped"].min(), draws["clipped"].max()) == (9, 13)


def test_priors_with_pymcs_own_nuts_in_other_processes():
    with pm.Model():
        BCPE("x", mu=10, sigma=0.3, nu=2, tau=3)
        trace = pm.sample(
            1500, tune=300, chains=2, cores=2, nuts_sampler="pymc", random_seed=1, progressbar=False
        )
    thinned = trace.posterior["x"].to_numpy()[:, ::8].ravel()
    assert stats.kstest(thinned, og.BCPE(10, 0.3, 2, 3).cdf).pvalue > 0.01


@pytest.mark.usefixtures("uncompiled")
class TestUncompiled:
    def test_support_points_and_transforms(self):
        with pm.Model() as model:
            GA("positive", 3, 1, shape=2)
            BE("share", 0.5, 0.2)
            TF("real", [1, 2], 1, 0.5)
            NBI("count", 10, 1)
            ZAGA("mixed", 1, 1, 0.7)
        expected = {
            "positive_log__": [np.log(3 * np.log(2))] * 2,
            "share_logodds__": 0,
            "real": [1, 2],
            "count": stats.nbinom(1, 1 / 11).median(),
            "mixed": 0,
        }
        point = model.initial_point()
        assert point.keys() == expected.keys()
        for name, value in expected.items():
            assert point[name] == pytest.approx(np.array(value), abs=1e-12)
        assert np.isfinite(model.compile_logp()(point))

    def test_draws(self):
        draws = pm.draw(SHASHo.dist([0, 5], 1, 0.5, 0.8, shape=(1500, 2)), random_seed=1)
        assert stats.kstest(draws[:, 1], og.SHASHo(5, 1, 0.5, 0.8).cdf).pvalue > 0.01
        counts = pm.draw(BB.dist(mu=0.3, sigma=0.1, trials=20), draws=300, random_seed=1)
        assert counts.dtype == np.int64
        assert counts.mean() == pytest.approx(6, abs=0.7)

    def test_a_truncated_count_is_a_count(self):
        rv, k = pm.Truncated.dist(ZIP.dist(3, 0.4), lower=1, upper=5, shape=2000), np.arange(1, 6)
        expected = stats.poisson(3).pmf(k) / stats.poisson(3).pmf(k).sum()
        draws = pm.draw(rv, random_seed=1)
        assert stats.chisquare(np.bincount(draws)[1:], 2000 * expected).pvalue > 0.01
        one = pm.Truncated.dist(ZIP.dist(3, 0.4), lower=1, upper=5)
        assert np.exp(pm.logp(one, k).eval()) == pytest.approx(expected)

    def test_censored_counts(self):
        found = pm.logp(pm.Censored.dist(NBI.dist(4, 0.5), lower=1, upper=6), [1, 3, 6]).eval()
        peer = stats.nbinom(2, 1 / 3)
        assert np.exp(found) == pytest.approx([peer.cdf(1), peer.pmf(3), peer.sf(5)])

    @pytest.mark.parametrize("method", [pm.logp, pm.logcdf, pm.logccdf, pm.icdf])
    def test_invalid_parameters(self, method):
        for rv in (BCPE.dist(1, -0.1, 0, 2), ZIP.dist(1, 1.5), BB.dist(0.5, 1, -2)):
            with pytest.raises(ParameterValueError):
                method(rv, 1).eval()

    def test_second_derivatives_and_batching(self):
        mu, many = pt.dscalar(), pt.dvector()
        density = pm.logp(GA.dist(mu, 0.5), [1.0, 3.0]).sum()  # -4 (2 log mu + 4 / mu) + constant
        curvature = vectorize_graph(pt.grad(pt.grad(density, mu), mu), {mu: many})
        at = np.array([1.0, 2.5, 4.0])
        assert curvature.eval({many: at}) == pytest.approx(8 / at**2 - 32 / at**3)

    def test_graphs_pickle(self):
        rv = pickle.loads(pickle.dumps(BCCG.dist(5, 0.1, 1)))
        density = pickle.loads(pickle.dumps(pm.logp(rv, 5.5)))
        assert density.eval() == pytest.approx(stats.norm(5, 0.5).logpdf(5.5))


def test_wrong_arguments():
    for call in (lambda: BCPE.dist(1, 0.1, tau=2), lambda: BCPE.dist(1, 0.1, 0, 2, mu=1)):
        with pytest.raises(TypeError, match="BCPE takes mu, sigma, nu, tau"):
            call()
