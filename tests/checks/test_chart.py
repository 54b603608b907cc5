from dataclasses import replace

import numpy as np
import pandas as pd
import polars as pl
import pytest
from msgspec import structs

import ogive as og
from ogive.api import chart_search


def growth(noise, size=1500, seed=0):
    rng = np.random.default_rng(seed)
    x = rng.uniform(0, 18, size)
    return pl.DataFrame({"x": x, "y": (3 + 12 * np.sqrt(x)) * np.exp(0.1 * noise(rng, size))})


def normal(rng, size):
    return rng.normal(size=size)


def outcomes(fit):
    choices = sorted(fit.posterior.record.choices, key=lambda choice: choice.chosen)
    return {choice.candidate.split(",")[0]: choice for choice in choices}


@pytest.fixture(scope="module")
def plain():
    return og.chart(growth(normal), y="y", x="x", seed=1)


def test_the_simpler_family_wins_a_tie(plain):
    tried = outcomes(plain)
    assert plain.posterior.model.family == "BCCG" and set(tried) == {"BCCG", "BCPE", "BCT"}
    assert [name for name, choice in tried.items() if choice.chosen] == ["BCCG"]
    assert sum(choice.elpd is not None for choice in tried.values()) >= 2
    assert plain.check().passed and "Tried" in str(plain)


def test_the_power_follows_steep_early_growth(plain):
    assert plain.posterior.model.inputs[0].power < 1
    x = np.array([0.1, 0.5, 2, 10])
    assert np.allclose(plain.predict({"x": x}, "mu")["estimate"], 3 + 12 * np.sqrt(x), rtol=0.04)


@pytest.mark.parametrize(
    ("noise", "family"),
    [
        (lambda rng, n: rng.standard_t(4, n), "BCT"),
        (lambda rng, n: rng.triangular(-2, 0, 2, n), "BCPE"),
    ],
)
def test_tails_choose_the_family(noise, family):
    assert og.chart(growth(noise), y="y", x="x", seed=1).posterior.model.family == family


def test_a_second_power_is_judged_by_loo(line):
    fit = og.chart(line(0, spread=lambda x: 0.2), y="y", x="x", family="NO", seed=1)
    plain, root = fit.posterior.record.choices
    assert "power=1," in plain.candidate and "power=0.4," in root.candidate
    assert plain.chosen and plain.elpd > root.elpd


def test_values_below_zero_get_families_on_the_whole_line(line):
    data = line(1, noise=lambda rng, n: rng.gamma(4, 1, n)).with_columns(pl.col("y") - 28)
    fit = og.chart(data, y="y", x="x", seed=1)
    assert set(outcomes(fit)) == {"NO", "SHASHo"} and fit.posterior.model.family == "SHASHo"


def test_counts_get_count_families(claims):
    fit = og.chart(claims(0, "NBI", 600), y="y", x="x", exposure="years", seed=1)
    assert fit.posterior.model.family == "NBI" and fit.posterior.model.exposure == "years"


@pytest.mark.parametrize(
    ("y", "first"),
    [
        (np.random.default_rng(0).normal(120, 12, 300).round(), "BCCG"),
        (np.random.default_rng(0).normal(5.5, 0.8, 300).round(), "BCCG"),
        (np.random.default_rng(0).poisson(6, 300) + 0.0, "PO"),
        (np.arange(300) % 2, "BI"),
        (np.r_[0, np.random.default_rng(0).normal(120, 12, 299).round()], "NO"),
        (np.r_[np.zeros(100), np.random.default_rng(0).gamma(2, 9, 200)], "ZAGA"),
    ],
)
def test_rounded_measurements_are_told_from_counts(y, first, monkeypatch):
    monkeypatch.setattr(chart_search, "estimate", refuse)
    with pytest.raises(og.OgiveError, match=rf"no {first}\b"):
        og.chart({"x": np.arange(300), "y": y}, y="y", x="x")


def refuse(request, *_):
    raise og.ModelError(f"no {request.family.__name__}")


def test_an_outgrown_basis_is_enlarged():
    rng = np.random.default_rng(2)
    x = rng.uniform(0, 1, 1500)
    data = {"x": x, "y": np.sin(2 * np.pi * 12 * x) + rng.normal(0, 0.5, 1500)}
    fit = og.chart(data, y="y", x="x", family="NO", seed=1)
    grid = np.linspace(0.02, 0.98, 200)
    error = fit.predict({"x": grid}, "mu")["estimate"] - np.sin(2 * np.pi * 12 * grid)
    assert np.sqrt(np.mean(error.to_numpy() ** 2)) < 0.15


@pytest.mark.parametrize("how", ["raises", "does not converge"])
def test_field_case_13_a_failed_candidate_is_never_ranked(monkeypatch, line, how):
    estimate = chart_search.estimate

    def spoilt(request, *rest):
        if request.family is og.SHASHo and how == "raises":
            raise og.ConvergenceError("It could not start.")
        posterior, *others = estimate(request, *rest)
        record = structs.replace(posterior.record, converged=request.family is og.NO)
        return replace(posterior, record=record), *others

    monkeypatch.setattr(chart_search, "estimate", spoilt)
    data = line(1, 300, noise=lambda rng, n: rng.gamma(4, 1, n)).with_columns(pl.col("y") - 28)
    fit = og.chart(data, y="y", x="x", seed=1)
    failed = outcomes(fit)["SHASHo"]
    assert fit.posterior.model.family == "NO" and failed.elpd is None and not failed.chosen
    assert ("could not start" if how == "raises" else "did not converge") in str(fit)


def test_any_column_names_and_every_role(line):
    rng = np.random.default_rng(3)
    base = line(4)
    site = rng.integers(0, 6, 600)
    y = base["y"].to_numpy() + rng.normal(size=6)[site]
    data = pd.DataFrame(
        {
            "Age (y)": base["x"].to_numpy(),
            "a `b` ~ c": [f"{value:.2f}" if value > 21 else "<21" for value in y],
            "1 = boy": rng.integers(1, 3, 600),
            "site|id": site,
            "w": rng.uniform(1, 2, 600),
        }
    )
    fit = og.chart(
        data, y="a `b` ~ c", x="Age (y)", by="1 = boy", site="site|id", family="normal",
        monotone=True, survey=og.Survey("w"), where="w < 1.9", seed=1,
    )  # fmt: skip
    record, model = fit.posterior.record, fit.posterior.model
    assert record.rows == np.sum(data["w"] < 1.9)
    assert record.censored == (np.sum((y <= 21) & (data["w"] < 1.9)), 0)
    assert all("|" in predictor.formula for predictor in model.predictors)
    new = pd.DataFrame({"Age (y)": np.linspace(0.5, 9.5, 50), "1 = boy": 1, "site|id": 0})
    assert fit.predict(new, "mu")["estimate"].is_monotonic_increasing
    assert fit.check().passed


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"y": "wieght"}, "no column 'wieght'"),
        ({"y": "x"}, "both y= and x="),
        ({"x": ["x"]}, "x= takes the name of a column"),
        ({"monotone": "up"}, "monotone="),
        ({"power": "half"}, "power="),
        ({"family": "BCX"}, "no family"),
        ({"family": "BE"}, "rows 1, 2"),
        ({"y": "same"}, "constant"),
        ({"x": "same"}, "same"),
    ],
)
def test_bad_requests_say_what_is_wrong(line, options, message):
    with pytest.raises(og.OgiveError, match=message):
        og.chart(line(0).with_columns(same=2.5), **{"y": "y", "x": "x", **options})
