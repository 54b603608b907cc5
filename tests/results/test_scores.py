import subprocess
import sys
from dataclasses import replace

import msgspec
import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import special, stats

import ogive as og

Z = ["z", "z_lower", "z_upper"]
SPREAD = stats.norm.ppf(np.arange(1, 600) / 600)


def test_z_and_its_interval_match_the_closed_form(line, with_draws):
    fit = with_draws(line, {"mu.Intercept": 1 + 0.3 * SPREAD, "mu.x": 2, "sigma.Intercept": 0.5})
    y = np.array([-40.0, 6, 7, 9, 3000])
    for prob in (0.5, 0.9, 0.95):
        scored = fit.score({"x": 3.0, "y": y}, prob=prob)
        shift = np.array([0, -1, 1]) * 0.3 * stats.norm.ppf(0.5 + prob / 2)
        assert_allclose(scored[Z], (y[:, None] - 7 + shift) / np.exp(0.5), atol=1e-9)
    assert_allclose(scored["centile"], 100 * stats.norm.cdf((y - 7) / np.exp(0.5)), rtol=1e-9)
    assert scored.columns == ["x", "y", *Z, "centile", "note"]
    assert scored["note"].is_null().all()


@settings(derandomize=True, max_examples=25, deadline=None)
@given(age=st.floats(2.5, 17.5), percent=st.floats(0.01, 99.99), sex=st.sampled_from("FM"))
def test_a_value_on_a_centile_curve_scores_that_centile(growth, age, percent, sex):
    curve = growth.centiles({"age": [age], "sex": [sex]}, [percent])
    weights = [curve[name][0] for name in ("estimate", "lower", "upper")]
    scored = growth.score({"age": age, "sex": sex, "weight": weights})
    z = stats.norm.ppf(percent / 100)
    assert scored["centile"][0] == pytest.approx(percent, abs=1e-8)
    assert [scored["z_upper"][1], scored["z_lower"][2]] == pytest.approx([z, z], abs=1e-8)


def test_field_case_01_a_saved_model_scores_alike_in_a_new_process(growth, tmp_path):
    growth.save(tmp_path / "weight.ogive")
    script = (
        "import sys, ogive as og\n"
        "row = {'age': [9.5], 'sex': ['F'], 'weight': [41.0]}\n"
        "print(*og.load(sys.argv[1]).score(row).row(0)[3:6])\n"
        "print(*{'numba', 'scipy', 'matplotlib', 'lark', 'rich', 'jinja2'} & set(sys.modules))"
    )
    command = [sys.executable, "-c", script, tmp_path / "weight.ogive"]
    z, heavy = subprocess.check_output(command, text=True).splitlines()
    here = growth.score({"age": [9.5], "sex": ["F"], "weight": [41.0]})
    assert_allclose(np.array(z.split(), dtype=float), here[Z].row(0), atol=1e-12)
    assert heavy == ""


@pytest.mark.parametrize("region", [{}, {"region": ["elsewhere"]}, {"region": [None]}])
def test_field_case_02_a_new_group_gets_a_wider_interval_and_a_note(rated, region):
    row = {"age": [40.0], "fuel": ["diesel"], "years": [2.0], "claims": [3]}
    known, new = rated.score(row | {"region": ["r3"]}), rated.score(row | region)
    assert (new["z_upper"] - new["z_lower"])[0] > 3 * (known["z_upper"] - known["z_lower"])[0]
    assert "new region" in new["note"][0]
    assert "new region" in rated.predict(row | region)["note"][0]


def test_field_case_06_out_of_range_is_null_with_the_range(growth):
    scored = growth.score({"age": [90, 18.05], "sex": "F", "weight": 55})
    assert scored["z"].is_null().to_list() == [True, False]
    assert "age" in scored["note"][0]
    assert "17.9" in scored["note"][0] or "18" in scored["note"][0]


def test_field_case_07_a_missing_value_keeps_its_row(growth):
    scored = growth.score({"age": [5, np.nan, 7, 7], "sex": "F", "weight": [20, 20, 25, None]})
    assert scored["z"].is_null().to_list() == [False, True, False, True]
    assert scored["note"].to_list() == [None, "age is missing", None, "weight is missing"]


def test_field_case_12_one_z_alone_in_a_batch_and_after_saving(rated, policies, tmp_path):
    batch = policies.head(700).with_columns(pl.col("region").replace({"r1": "new", "r2": "newer"}))
    together = rated.score(batch)[Z].to_numpy()
    rated.save(tmp_path / "rated.ogive")
    backwards = og.load(tmp_path / "rated.ogive").score(batch.reverse())
    assert_allclose(backwards[Z].reverse(), together, atol=1e-12)
    for row in (0, 699, *(batch["region"].index_of(name) for name in ("new", "newer"))):
        assert_allclose(rated.score(batch[row])[Z], together[[row]], atol=1e-12)


def test_threads_change_nothing(growth, children, monkeypatch):
    monkeypatch.setenv("OGIVE_THREADS", "1")
    alone = growth.score(children)
    monkeypatch.setenv("OGIVE_THREADS", "3")
    assert_allclose(growth.score(children)[Z], alone[Z], atol=1e-12)


def test_a_count_gets_its_mid_p_score(rated, with_draws):
    fit, claims = with_draws(rated, {"mu.Intercept": np.log(1.5)}), np.array([0, 1, 3, 12, 1])
    table = {"age": 40, "fuel": "diesel", "region": "r0", "years": 2.0, "claims": claims}
    above = stats.poisson.sf(claims, 3) + stats.poisson.pmf(claims, 3) / 2
    assert_allclose(fit.score(table)["z"], stats.norm.isf(above), atol=1e-9)


def test_a_censored_value_gives_a_bound(growth):
    scored = growth.score({"age": 9, "sex": "M", "weight": ["<30", "30", ">30"]})
    below, exact, above = scored[Z].rows()
    assert below == (exact[0], -np.inf, exact[2])
    assert above == (exact[0], exact[1], np.inf)
    assert "upper bounds" in scored["note"][0]
    assert "lower bounds" in scored["note"][2]


def test_impossible_values_get_a_note(growth, coin, rated):
    scored = growth.score({"age": 9, "sex": "M", "weight": [0, -3]})
    assert scored["z"].is_null().all()
    assert scored["note"].str.contains("values above 0").all()
    scored = coin.score({"tails": [11, 2.5, 0], "tosses": [10, 10, 0]})
    assert scored["z"].is_null().all()
    assert scored["note"].str.contains_any(["more than tosses", "whole", "is zero"]).all()
    idle = {"age": 40, "fuel": "diesel", "region": "r0", "years": [0.0], "claims": 0}
    assert rated.score(idle)["note"][0] == "years is zero"
    assert rated.log_score(idle) == [0]


def test_log_score_averages_the_density_and_honours_censoring(line, with_draws):
    means = 1 + 0.3 * SPREAD
    fit = with_draws(line, {"mu.Intercept": means})
    found = fit.log_score({"x": [3, 3, 3, 3, None, 3], "y": ["2", "<2", ">2", "80", "2", None]})
    each = stats.norm(means)
    logs = [each.logpdf(2), each.logcdf(2), each.logsf(2), each.logpdf(80)]
    assert_allclose(found, [*special.logsumexp(logs, axis=1) - np.log(599), np.nan, np.nan])


def test_log_score_of_an_impossible_value_is_minus_infinity(growth):
    assert growth.log_score({"age": [9], "sex": "M", "weight": -1}) == [-np.inf]


def test_log_score_of_a_conjugate_fit_is_exact(coin):
    tails = np.array([0, 3, 20])
    expected = stats.betabinom.logpmf(tails, 20, 22, 42)
    assert_allclose(coin.log_score({"tails": tails, "tosses": 20}), expected, rtol=1e-10)


def test_the_fitted_rows_are_the_default_until_the_fit_is_saved(line, tmp_path):
    z = line.score()["z"]
    assert (len(z), z.mean(), z.std()) == pytest.approx((400, 0, 1), abs=0.02)
    line.save(tmp_path / "line.ogive")
    with pytest.raises(og.ModelError, match="holds no rows"):
        og.load(tmp_path / "line.ogive").score()


def test_a_large_fit_uses_fewer_draws_for_centiles_and_scores_alike(growth):
    record = msgspec.structs.replace(growth.posterior.record, rows=1_000_000)
    fit = og.Fit(replace(growth.posterior, record=record))
    curve = fit.centiles({"age": [4, 15], "sex": "F"}, 97).rename({"estimate": "weight"})
    assert_allclose(fit.score(curve)["centile"], 97)
    assert_allclose(growth.score(curve)["centile"], 97, atol=0.1)
