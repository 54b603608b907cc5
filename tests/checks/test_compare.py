import arviz as az
import numpy as np
import polars as pl
import pytest
from arviz_stats.base import array_stats
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import special, stats

import ogive as og
from ogive.checks.loo import loo
from ogive.checks.psis import leave_one_out


def test_psis_matches_arviz_from_light_tails_to_heavy():
    rng = np.random.default_rng(0)
    values = -0.5 * (np.linspace(0, 6, 25)[:, None] + 0.6 * rng.normal(size=(25, 1500))) ** 2
    weights, k = array_stats.psislw(values.copy(), axis=-1)
    left_out, _, found = leave_one_out(values)
    assert k.min() < 0.5 and k.max() > 0.7
    assert np.allclose(found, k, atol=1e-6)
    assert np.allclose(left_out, special.logsumexp(weights + values, axis=1), atol=1e-6)


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.floats(-1e4, 1e4), st.sampled_from([0, 1e-14, 1e-3, 1, 30, 3000]), st.integers(4, 300))
def test_a_left_out_density_lies_between_the_least_and_the_mean(shift, scale, draws):
    values = shift + scale * np.random.default_rng(draws).normal(size=(6, draws))
    left_out, left_in, k = leave_one_out(values)
    assert not np.isnan(k).any()
    assert np.all(left_out >= values.min(axis=1) - 1e-6)
    assert np.all(left_out <= left_in + 1e-3 * scale + 1e-6)


def test_compare_matches_arviz(claims):
    data = claims(0, "NBI", 120)
    fits = {f: og.fit("y ~ x", data, family=f, exposure="years", seed=1) for f in ("NBI", "PO")}
    table = og.compare(fits)
    theirs = [az.loo(fit.to_arviz(), pointwise=True) for fit in fits.values()]
    for row, expected in zip(table.to_dicts(), theirs, strict=True):
        assert row["elpd"] == pytest.approx(expected.elpd, abs=0.02)
        assert row["se"] == pytest.approx(expected.se, rel=1e-3)
        assert row["p_loo"] == pytest.approx(expected.p, abs=0.02)
    gaps = (theirs[1].elpd_i - theirs[0].elpd_i).to_numpy()
    assert table["difference_se"][1] == pytest.approx(
        np.sqrt(gaps.size) * gaps.std(ddof=1), rel=1e-3
    )


def test_loo_matches_exact_leave_one_out():
    y = np.random.default_rng(1).poisson(3, 30)
    prior = og.priors.Gamma(shape=2, rate=1)
    fit = og.fit("y ~ 1", {"y": y}, family="PO", priors={"mu": prior}, seed=1)
    exact = stats.nbinom.logpmf(y, 2 + y.sum() - y, 30 / 31).sum()
    assert og.compare({"a": fit})["elpd"][0] == pytest.approx(exact, abs=0.05)


def test_few_draws_give_nearly_the_same(line_fit):
    thorough, quick = (loo(line_fit.posterior, line_fit.observations, e) for e in (10**7, 50_000))
    assert quick.elpd == pytest.approx(thorough.elpd, abs=1)


@pytest.mark.parametrize("truth", ["NBI", "ZIP"])
def test_the_generating_family_wins(count_fit, truth):
    table = og.compare({family: count_fit(truth, family) for family in ("PO", "NBI", "ZIP")})
    assert table["model"][0] == truth and table["call"].to_list() == ["best", "worse", "worse"]


def test_a_true_tie_is_called_a_tie(count_fit):
    table = og.compare({family: count_fit("PO", family) for family in ("PO", "NBI", "ZIP")})
    assert table["call"].to_list() == ["best", "tie", "tie"]


def test_frequencies_count_as_repeated_rows():
    y = np.random.default_rng(2).poisson(2, 500)
    values, counts = np.unique(y, return_counts=True)
    options = {"family": "PO", "priors": {"mu": og.priors.Gamma(shape=2, rate=1)}, "seed": 1}
    long = og.compare({"a": og.fit("y ~ 1", {"y": y}, **options)})
    fit = og.fit("y ~ 1", {"y": values, "n": counts}, frequency="n", **options)
    assert np.allclose(og.compare({"a": fit})[:, 1:4], long[:, 1:4])


def test_a_survey_gets_the_designs_standard_error(line):
    unit = np.arange(600) // 50
    data = line(3).with_columns(w=1.0 + unit % 3, stratum=unit // 2, unit=unit)
    survey = og.Survey("w", "stratum", "unit")
    fit = og.fit("y ~ x", data, family="NO", sigma="1", survey=survey, seed=1)
    found, w = loo(fit.posterior, fit.observations), data["w"].to_numpy()
    w = w * w.sum() / (w @ w)
    totals = np.bincount(unit, w * (found.left_out - np.average(found.left_out, weights=w)))
    assert found.elpd == pytest.approx(w @ found.left_out)
    assert found.se == pytest.approx(np.linalg.norm(totals[::2] - totals[1::2]))
    loaded = og.Fit(fit.posterior)
    assert og.compare({"a": loaded}, data=data).equals(og.compare({"a": fit}))


def test_an_influential_row_is_counted_and_named(line, capsys):
    data = line(4, 30)
    data = data.with_columns(y=data["y"].scatter(6, 200.0))
    table = og.compare({"a": og.fit("y ~ x", data, family="NO", sigma="1", seed=1)})
    assert table["high_k"][0] == 1 and "row 7" in capsys.readouterr().err


def test_models_of_other_rows_or_responses_are_refused(line_fit, line, count_fit, claims):
    options = {"family": "NO", "sigma": "1", "seed": 1}
    for other, message in (
        (og.fit("y ~ x", line(0)[1:], **options), "different rows"),
        (og.fit("y ~ x", line(1), **options), "different rows"),
        (og.fit("log(y) ~ x", line(0), **options), "different responses"),
    ):
        with pytest.raises(og.DataError, match=message):
            og.compare({"a": line_fit, "b": other})
    with pytest.raises(og.ModelError, match="probabilities"):
        og.compare({"a": count_fit("PO", "PO"), "b": og.fit("y ~ x", claims(0, "PO"), **options)})
    with pytest.raises(og.ModelError, match="dict of fits"):
        og.compare([line_fit])


def test_a_loaded_model_finds_its_subset(line):
    data = line(0).with_row_index("id")
    fit = og.fit("y ~ x", data, family="NO", sigma="1", where="id < 300", seed=1)
    for table in (data, line(0)[:300]):
        assert og.compare({"a": og.Fit(fit.posterior)}, data=table).equals(og.compare({"a": fit}))


def test_loaded_models_need_their_rows(line_fit, line, tmp_path):
    line_fit.save(tmp_path / "m.ogive")
    fits = {"a": og.load(tmp_path / "m.ogive")}
    with_gap = pl.concat([line(0), pl.DataFrame({"x": [1.0], "y": [np.nan]})])
    assert og.compare(fits, data=with_gap).equals(og.compare({"a": line_fit}))
    with pytest.raises(og.DataError, match="data="):
        og.compare(fits)
    with pytest.raises(og.DataError, match="different rows"):
        og.compare(fits, data=line(1))
