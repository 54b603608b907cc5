import pickle
from dataclasses import replace

import msgspec
import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose
from scipy import optimize, special, stats

import ogive as og
from ogive.model.posterior import Choice
from ogive.results.summary import interval

COLUMNS = ["name", "mean", "sd", "lower", "upper", "ess_bulk", "ess_tail", "r_hat", "mcse"]


def row(fit, name, **options):
    return fit.summary(**options).row(by_predicate=pl.col("name") == name, named=True)


def test_the_summary_agrees_with_least_squares(line):
    fitted = stats.linregress(line.observations.frame["x"], line.observations.frame["y"])
    slope = row(line, "mu.x")
    assert list(slope) == COLUMNS
    assert slope["mean"] == pytest.approx(fitted.slope, abs=4 * slope["mcse"])
    assert slope["sd"] == pytest.approx(fitted.stderr, rel=0.1)
    assert slope["upper"] - slope["lower"] == pytest.approx(3.29 * fitted.stderr, rel=0.12)
    assert_allclose(line.draws("sigma"), np.exp(line.draws("sigma.Intercept")))


def test_the_summary_of_a_conjugate_fit_is_exact(coin):
    mu = row(coin, "mu", prob=0.94, kind="hdi")
    assert (mu["mean"], mu["sd"], mu["mcse"]) == pytest.approx((22 / 64, stats.beta.std(22, 42), 0))
    assert (mu["lower"], mu["upper"]) == pytest.approx((0.2342959, 0.4549158), abs=1e-7)

    logit = row(coin, "mu.Intercept")
    assert logit["mean"] == pytest.approx(special.digamma(22) - special.digamma(42))
    assert logit["sd"] ** 2 == pytest.approx(special.polygamma(1, [22, 42]).sum())
    ends = special.logit(stats.beta.interval(0.9, 22, 42))
    assert (logit["lower"], logit["upper"]) == pytest.approx(ends)

    def ends_from(below):
        return stats.beta.ppf([below, below + 0.9], 22, 42)

    # The density of a logit is that of Beta(23, 43) at the probability, up to a constant.
    level = optimize.brentq(lambda b: np.diff(stats.beta.pdf(ends_from(b), 23, 43))[0], 0.01, 0.09)
    logit = row(coin, "mu.Intercept", kind="hdi")
    assert (logit["lower"], logit["upper"]) == pytest.approx(special.logit(ends_from(level)), 1e-5)


def test_the_shortest_interval_of_an_exponential_starts_at_zero():
    draws = stats.expon.ppf((np.arange(10_000) + 0.5) / 10_000)
    assert_allclose(interval(draws, 0.9, "hdi"), [0, np.log(10)], atol=1e-3)
    assert_allclose(interval(draws, 0.9), stats.expon.interval(0.9), atol=2e-3)


def test_pandas_in_gives_pandas_out(policies, rated):
    table = pd.DataFrame(policies.head(500).to_dict(as_series=False), index=range(1000, 1500))
    fit = og.fit("claims ~ fuel", table, family="PO", exposure="years", seed=1)
    own = fit.summary(), fit.relativities(), fit.centiles(), fit.score()
    assert all(isinstance(each, pd.DataFrame) for each in own)
    assert rated.score(table).index.equals(table.index)
    assert isinstance(fit.score(policies.head(2)), pl.DataFrame)


def test_new_may_be_a_path(growth, children, tmp_path):
    children.head(5).write_csv(tmp_path / "new.csv")
    assert_allclose(growth.score(tmp_path / "new.csv")["z"], growth.score(children.head(5))["z"])


def test_a_fit_pickles(growth, children):
    copy = pickle.loads(pickle.dumps(growth))
    assert_allclose(copy.score(children.head(5))["z"], growth.score(children.head(5))["z"])
    assert (copy.family, copy.n_rows, copy.converged) == ("BCPE", 900, True)
    assert list(copy.formulas) == ["mu", "sigma", "nu", "tau"]


def test_printing_shows_the_model_and_hides_spline_weights(growth, rated, coin):
    text = repr(growth)
    expected = [*growth.formulas.values(), *growth.priors.values(), "log link", "mu.sex[M]"]
    assert all(each in text for each in [*expected, "BCPE", "900", "Converged"])
    assert "[3]" not in text
    assert "mu.sd(1|region)" in repr(rated)
    assert "[r1]" not in repr(rated)
    assert "Beta(alpha=22, beta=42)" in repr(coin)


def test_printing_shows_the_record_and_keeps_users_text_as_text(line):
    record = msgspec.structs.replace(
        line.posterior.record,
        dropped={"missing <b>x</b>": 7},
        censored=(3, 1),
        converged=False,
        survey=og.Survey(weights="w", strata="s", psu="p"),
        design_df=15,
        choices=(Choice("BCT", "failed to converge"), Choice("NO", "simplest", -12.34, 1, True)),
        notes=("a note\x1b[2J",),
    )
    fit = og.Fit(replace(line.posterior, record=record))
    expected = ["7 (missing", "3 below a limit, 1 above", "NOT CONVERGED", "strata s", "15 degrees"]
    for shown in repr(fit), fit._repr_html_():
        assert all(each in shown for each in [*expected, "failed to converge", "-12.3", "a note"])
    assert "&lt;b&gt;x&lt;/b&gt;" in fit._repr_html_()
    assert "\x1b" not in repr(fit)


def test_a_loaded_fit_takes_its_rows_back(line, tmp_path):
    line.save(tmp_path / "line.ogive")
    loaded, data = og.load(tmp_path / "line.ogive"), line.observations.frame
    page = loaded.report(tmp_path / "report.html", data=data)
    assert (tmp_path / "report.html").read_text(encoding="utf-8") == page
    assert line.check().headline.rstrip(".") in page
    with pytest.raises(og.DataError, match="not the 400 rows"):
        loaded.to_pymc(data.head(300))
    with pytest.raises(og.ModelError, match="holds no rows"):
        loaded.to_pymc()
