import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import stats

import ogive as og
from ogive.inference import sampling
from ogive.maths.evaluate import Function


@pytest.fixture(scope="module")
def line():
    rng = np.random.default_rng(2)
    x = rng.uniform(0, 2, 150)
    return pl.DataFrame({"x": x, "y": rng.normal(5 + x, 0.5), "times": rng.integers(0, 4, 150)})


def test_no_seed_picks_one_that_repeats_the_fit(line):
    first, second = og.fit("y ~ x", line).posterior, og.fit("y ~ x", line).posterior
    assert first.record.seed != second.record.seed
    again = og.fit("y ~ x", line, seed=first.record.seed).posterior
    np.testing.assert_array_equal(again.coefficients, first.coefficients)


@pytest.mark.parametrize("rows", [6_000, 45_000])
def test_earlier_work_in_the_process_changes_no_draw(rows, monkeypatch):
    x = np.linspace(0, 1, rows)
    data = {"x": x, "y": og.GA(1 + x, 0.3).rvs(seed=1)}
    draws = []
    for work_done in (0, 10**12):
        monkeypatch.setattr(Function, "_work_done", work_done)
        draws.append(og.fit("y ~ s(x)", data, family="GA", seed=1).posterior.coefficients)
    np.testing.assert_array_equal(*draws)


def test_the_default_family_is_stated(line):
    fit = og.fit("y ~ x", line.to_pandas(), draws=700, chains=3, seed=1)
    assert "No family was given, so it is NO" in str(fit)
    assert fit.posterior.coefficients.shape[0] == 3
    assert fit.posterior.coefficients.shape[1] >= 700
    assert isinstance(fit.summary(), pd.DataFrame)


@pytest.mark.parametrize("survey", [None, og.Survey("w")])
def test_field_case_19_a_frequency_equals_repeated_rows(survey, line):
    line = line.with_columns(w=1 + pl.col("x"))
    repeated = line[np.repeat(np.arange(line.height), line["times"])]
    options = {"survey": survey, "seed": 1, "draws": 1000}
    counted = og.fit("y ~ s(x)", line, frequency="times", **options)
    new = {"x": [0.2, 1.0, 1.8]}
    one, other = (
        counted.predict(new, "mu"),
        og.fit("y ~ s(x)", repeated, **options).predict(new, "mu"),
    )
    width = (one["upper"] - one["lower"]).to_numpy()
    for column in ("lower", "estimate", "upper"):
        assert (np.abs(one[column] - other[column]).to_numpy() < 0.08 * width).all()


@pytest.mark.parametrize(("family", "link"), [("NBI", "log"), ("PO", "identity"), ("GA", "log")])
def test_exposure_multiplies_mu(family, link, rows_of):
    rng = np.random.default_rng(3)
    years = rng.uniform(0.1, 5, 3000)
    y = rng.gamma(4, 0.7 * years / 4) if family == "GA" else rng.poisson(0.7 * years)
    data = {"y": y, "years": years}
    fit = og.fit("y ~ 1", data, family=family, links={"mu": link}, exposure="years", seed=1)
    assert rows_of(fit)["mu"]["mean"] == pytest.approx(0.7, rel=0.04)


def test_many_zeros_and_ones_give_the_logistic_estimate(rows_of):
    y = np.repeat([0, 1, 0, 1], [6000, 3000, 2000, 4000])
    data = {"y": y, "treated": np.repeat([0, 1], [9000, 6000])}
    effect = rows_of(og.fit("y ~ treated", data, family="BI", seed=1))["mu.treated"]
    se = np.sqrt(1 / 6000 + 1 / 3000 + 1 / 2000 + 1 / 4000)
    assert abs(effect["mean"] - np.log(4)) < 0.2 * se
    assert effect["sd"] == pytest.approx(se, rel=0.1)


def test_a_link_that_could_leave_the_domain_is_held_inside(rows_of):
    data = {"y": [0, 0, 1, 0, 1]}
    options = {"links": {"mu": "identity"}, "priors": {"mu.Intercept": og.priors.Normal(1, 100)}}
    fit = og.fit("y ~ 1", data, family="PO", seed=1, **options)
    assert fit.posterior.coefficients.min() > 0
    assert rows_of(fit)["mu"]["mean"] == pytest.approx(stats.gamma(3, scale=1 / 5).mean(), rel=0.1)


def test_censoring_matches_scipy(rows_of):
    y = np.random.default_rng(4).normal(10, 2, 800)
    low, high = y < 9, y > 12.5
    typed = np.where(low, "<9", np.where(high, "> 12.5", y.astype(str)))
    fit = og.fit("y ~ 1", {"y": typed}, seed=1)
    assert fit.posterior.record.censored == (low.sum(), high.sum())
    limits = {"left": [9] * low.sum(), "right": [12.5] * high.sum()}
    expected = stats.norm.fit(stats.CensoredData(y[~low & ~high], **limits))
    for name, value in zip(("mu", "sigma"), expected, strict=True):
        assert abs(rows_of(fit)[name]["mean"] - value) < 0.25 * rows_of(fit)[name]["sd"]


def test_a_failure_says_what_failed_and_carries_the_fit(line, monkeypatch):
    real = sampling.sample

    def with_a_stray_chain(problem, report, **options):
        run = real(problem, report, **options)
        run.theta[0] += 3 * run.theta.std(axis=(0, 1))
        reported = report(run.theta, run.hypers)
        return sampling.Run(run.theta, run.hypers, reported, sampling.diagnose(reported))

    monkeypatch.setattr(sampling, "sample", with_a_stray_chain)
    with pytest.raises(og.ConvergenceError, match=r"mu\.x: bulk ESS \d+.*R-hat 1\.\d") as caught:
        og.fit("y ~ x", line.with_columns(pl.col("y").clip(5.5)), seed=1)
    assert f"{(line['y'] <= 5.5).mean():.0%} of the responses equal 5.5" in str(caught.value)
    assert 'sigma="1"' in str(caught.value)
    assert caught.value.fit.summary()["r_hat"].max() > 1.1
