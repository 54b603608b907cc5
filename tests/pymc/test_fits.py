"""A fit handed to PyMC and to ArviZ."""

from dataclasses import replace

import arviz as az
import matplotlib as mpl
import numpy as np
import nutpie
import polars as pl
import pymc as pm
import pytest
from scipy import special, stats

import ogive as og
from ogive.pymc.inference_data import to_arviz
from ogive.pymc.naming import named_quantities


@pytest.fixture(scope="module")
def curved():
    x = np.random.default_rng(1).uniform(0, 10, 300)
    y = og.BCPE(20 + 3 * np.sin(x / 2), 0.1 + x / 100, -0.5, 1.7).rvs(seed=2)
    return pl.DataFrame({"x": x, "y": y})


@pytest.fixture(scope="module")
def spline(curved):
    options = {"sigma": "s(x, k=6)", "nu": "1", "priors": {"tau": og.priors.HalfNormal(2.5)}}
    return og.fit("y ~ s(x, k=8)", curved, family="BCPE", draws=1000, seed=1, **options)


@pytest.fixture(scope="module")
def claims():
    rng = np.random.default_rng(3)
    x, site, years = rng.normal(size=240), rng.integers(0, 8, 240), rng.uniform(0.5, 2, 240)
    rate = np.exp(1 + (0.3 + rng.normal(0, 0.2, 8))[site] * x + rng.normal(0, 0.4, 8)[site])
    return pl.DataFrame(
        {
            "claims": og.NBI(rate * years, 0.2).rvs(seed=rng),
            "x": x,
            "w": rng.uniform(size=240),
            "site": site.astype(str),
            "years": years,
            "times": rng.integers(1, 3, 240),
        }
    )


@pytest.fixture(scope="module")
def elaborate(claims):
    return og.fit(
        "claims ~ I(x / 2) + s(w, k=5, monotone='increasing') + offset(w) + (x | site)",
        claims,
        family="NBI",
        exposure="years",
        frequency="times",
        priors={"mu.I(x / 2)": og.priors.Uniform(0, 2), "mu.sd(s(w))": og.priors.Uniform(0.01, 1)},
        seed=1,
    )


def test_nutpie_agrees_on_a_spline_model(spline):
    compiled = nutpie.compile_pymc_model(spline.to_pymc())
    theirs = nutpie.sample(compiled, chains=4, seed=1, target_accept=0.9, progress_bar=False)
    ours = spline.to_arviz(draws=0)
    assert theirs.sample_stats["diverging"].mean() < 0.002
    for name in spline.summary()["name"]:
        both = [each.posterior[name].to_numpy() for each in (ours, theirs)]
        for p in (0.05, 0.5, 0.95):
            errors = [az.mcse(each, method="quantile", prob=p) for each in both]
            difference = np.quantile(both[0], p) - np.quantile(both[1], p)
            assert abs(difference) < 4 * np.hypot(*errors), (name, p)


@pytest.mark.usefixtures("uncompiled")
def test_the_prior_and_the_likelihood_are_the_fits_own(elaborate, claims):
    model, posterior = elaborate.to_pymc(), elaborate.posterior
    names = [each.name for each in named_quantities(posterior.model)]
    count, first_scale = posterior.coefficients.shape[-1], -posterior.scales.shape[-1]
    drawn = np.transpose(pm.draw([model[name] for name in names], draws=400, random_seed=1))
    ours = np.hstack(elaborate.layout.prior_draws(np.random.default_rng(1), 4000))
    theirs = np.hstack([drawn[:, :count], drawn[:, first_scale:]])
    assert stats.ks_2samp(ours, theirs).pvalue.min() > 1e-4

    point = model.initial_point()
    values = model.replace_rvs_by_values([model[name] for name in names])
    *at, likelihood = model.compile_fn([*values, model.datalogp], inputs=model.value_vars)(point)
    at = np.reshape(at, (1, 1, -1))
    one = replace(posterior, coefficients=at[..., :count], scales=at[..., first_scale:])
    expected = to_arviz(one, elaborate.observations).log_likelihood["claims"].sum().item()
    assert likelihood == pytest.approx(expected, rel=1e-10)
    assert np.isfinite(model.compile_dlogp()(point)).all()


@pytest.mark.usefixtures("uncompiled")
def test_a_loaded_fit_gives_the_same_model_which_can_be_extended(spline, curved, tmp_path):
    spline.save(tmp_path / "fit.ogive")
    loaded = og.load(tmp_path / "fit.ogive")
    with pytest.raises(og.OgiveError, match=r"to_pymc\(data\)"):
        loaded.to_pymc()
    assert list(loaded.to_arviz().children) == ["posterior"]
    model, again = spline.to_pymc(), loaded.to_pymc(curved)
    point = model.initial_point()
    with again:
        pm.Potential("belief", pm.logp(pm.Uniform.dist(0, 8), again["tau"]))
    assert again.compile_logp()(point) == pytest.approx(model.compile_logp()(point) - np.log(8))


def test_a_survey_fit_says_what_pymc_leaves_out(curved):
    fit = og.fit("y ~ 1", curved, family="NO", survey=og.Survey(weights="x"), seed=1)
    with pytest.warns(UserWarning, match="correction for its design"):
        fit.to_pymc()


def test_arviz_summarises_plots_and_cross_validates(spline, curved):
    mpl.use("Agg")
    tree, summary = spline.to_arviz(draws=250), spline.summary()
    table = az.summary(tree, round_to="none")
    assert table.index.tolist() == summary["name"].to_list()
    assert table["mean"].to_numpy() == pytest.approx(summary["mean"].to_numpy())
    assert tree.observed_data["y"].to_numpy().tolist() == curved["y"].to_list()

    densities = tree.log_likelihood["y"].to_numpy().reshape(-1, curved.height)
    within = special.logsumexp(densities, axis=0) - np.log(len(densities))
    assert within.sum() == pytest.approx(spline.log_score(curved).sum(), abs=0.5)
    assert 4 < az.loo(tree).p < 15
    below = (tree.posterior_predictive["y"] < tree.observed_data["y"]).mean(["chain", "draw"])
    assert stats.kstest(below, "uniform").pvalue > 0.01
    for plots in az.plot_trace(tree, var_names=["tau"]), az.plot_ppc_dist(tree, num_samples=5):
        assert plots.viz["figure"].item().axes[0].lines
    mpl.pyplot.close("all")


def test_arviz_gets_a_row_per_observation_and_counts_as_integers(elaborate, claims):
    tree = elaborate.to_arviz(draws=10)
    assert tree.posterior_predictive["claims"].shape == (4, 10, claims["times"].sum())
    assert tree.observed_data["claims"].dtype == np.int64


@pytest.mark.usefixtures("uncompiled")
def test_censored_rows(curved):
    side = np.select([curved["y"] < 17, curved["y"] > 25], [-1, 1])
    y = np.clip(curved["y"].to_numpy(), 17, 25)
    fit = og.fit("y ~ 1", {"y": y, "side": side}, family="NO", censored="side", seed=1)
    assert (fit.to_arviz(draws=5).constant_data["censored"] == side).all()
    model = fit.to_pymc()
    outputs = [*model.replace_rvs_by_values([model["mu"], model["sigma"]]), model.datalogp]
    *at, likelihood = model.compile_fn(outputs)(model.initial_point())
    peer = stats.norm(*at)
    expected = np.select([side < 0, side > 0], [peer.logcdf(y), peer.logsf(y)], peer.logpdf(y))
    assert likelihood == pytest.approx(expected.sum(), rel=1e-12)


def test_a_term_with_very_many_coefficients_is_one_vector():
    rng = np.random.default_rng(1)
    group = np.arange(900) % 300
    data = {"y": rng.normal(size=300)[group] + rng.normal(size=900), "g": group.astype(str)}
    fit = og.fit("y ~ (1 | g)", data, family="NO", sigma="1", seed=1)
    (effects,) = (each for each in fit.to_arviz(draws=0).posterior.values() if each.ndim == 3)
    means = dict(fit.summary().select("name", "mean").iter_rows())
    expected = [means[name] for name in effects[effects.dims[-1]].to_numpy()]
    assert effects.mean(["chain", "draw"]).to_numpy() == pytest.approx(expected)
    assert effects.name in fit.to_pymc().named_vars
