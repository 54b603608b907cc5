import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import stats

import ogive as og
from ogive.checks.cases import Cases
from ogive.checks.cells import Cells
from ogive.checks.moments import residual_moments
from ogive.checks.residuals import Residuals


def normal_fit(data, formula="y ~ x", **options):
    return og.fit(formula, data, family="NO", sigma="1", seed=1, **options)


def test_a_correct_model_passes(line_fit):
    check = line_fit.check()
    assert check.passed and check.findings == () and check.verdict.startswith("Passed")
    assert check.suspicious.is_empty()
    worm = check.worm
    assert worm["deviation"].is_between(worm["lower"], worm["upper"]).mean() > 0.9


def test_a_normal_model_on_skewed_data_is_flagged(line):
    check = normal_fit(line(1, noise=lambda rng, n: rng.gamma(3, 1, n))).check()
    assert not check.passed
    assert "skewed to the right" in check.verdict and "BCCG" in check.verdict


def test_a_constant_spread_is_flagged_where_it_grows(line):
    data = line(2, spread=lambda x: 1 + x / 5)
    check = normal_fit(data).check()
    assert not check.passed and "spread" in check.verdict and "sigma='s(x)'" in check.verdict
    assert og.fit("y ~ s(x)", data, family="NO", seed=1).check().passed


def test_heavy_tails_are_flagged(line):
    check = normal_fit(line(3, 2000, noise=lambda rng, n: rng.standard_t(4, n))).check()
    assert "heavier tails" in check.verdict and "BCT" in check.verdict


def test_a_curve_in_a_second_covariate_is_found(line):
    w = np.random.default_rng(4).uniform(-2, 2, 600)
    data = line(5).with_columns(pl.Series("w 2", w), y=pl.col("y") + w**2)
    assert "s(`w 2`)" in normal_fit(data, "y ~ x + `w 2`").check().verdict


def test_groups_without_a_numeric_covariate(line):
    data = line(6).with_columns(g=pl.when(pl.col("x") > 5).then(pl.lit("a")).otherwise(pl.lit("b")))
    data = data.with_columns(y=(pl.col("y") - pl.col("x") - 20) * (1 + 2 * (pl.col("x") > 5)))
    assert "sigma='g'" in normal_fit(data, "y ~ g").check().verdict
    assert normal_fit(data.filter(g="a"), "y ~ 1").check().passed


def test_held_out_statistics_agree_with_scipy(line_fit, line):
    new = line(7, 400, noise=lambda rng, n: rng.uniform(-1, 3, n) ** 2 / 4)
    check = line_fit.check(new)
    z = check.residuals["z"].to_numpy()
    assert np.allclose(z, line_fit.score(new)["z"], atol=0.05)
    overall = check.q_statistics.row(0, named=True)
    assert overall["skewness"] == pytest.approx(stats.skew(z))
    assert overall["kurtosis"] == pytest.approx(stats.kurtosis(z))
    coverage = check.coverage.filter(label="all rows")
    below = [100 * np.mean(z <= stats.norm.ppf(c / 100)) for c in coverage["centile"]]
    assert np.allclose(coverage["observed"], below)


def test_q_statistics_agree_with_scipys_tests(line_fit):
    z = np.random.default_rng(0).uniform(-1, 3, 600) ** 2 / 4
    cases = Cases.of(line_fit.observations, np.ones(600, dtype=bool))
    found = residual_moments(Cells(cases, []), Residuals(z[:, None], None, z)).z[0]
    assert found[1] == pytest.approx(stats.norm.ppf(stats.chi2.cdf(600 * z.var(), 599)), rel=0.01)
    assert found[2] == pytest.approx(stats.skewtest(z).statistic)
    assert found[3] == pytest.approx(stats.kurtosistest(z).statistic)


def test_the_range_of_coverage_is_binomial(line_fit):
    row = line_fit.check().coverage.filter(label="all rows", centile=10).row(0, named=True)
    assert np.allclose(
        [6 * row["lower"], 6 * row["upper"]], stats.binom.interval(0.95, 600, 0.1), atol=1
    )


def test_precision_matches_the_standard_error_of_a_mean(line):
    data = line(8).with_columns(y=pl.col("y") - pl.col("x"))
    margins = normal_fit(data, "y ~ 1").check().precision
    z = stats.norm.ppf(margins["centile"] / 100)
    assert np.allclose(margins["margin"], 1.645 * np.sqrt((1 + z**2 / 2) / 600), rtol=0.15)


def test_held_out_rows_pass_unless_shifted(line):
    fit, new = normal_fit(line(9, 60)), line(10, 20_000)
    check = fit.check(new)
    assert check.passed and check.held_out
    assert "centre is too low" in fit.check(new.with_columns(pl.col("y") + 1.5)).verdict


def test_false_alarms_are_rare_on_new_samples(line_fit, line):
    assert sum(not line_fit.check(line(seed, 200)).passed for seed in range(100, 140)) <= 1


def test_suspicious_rows_keep_the_users_numbers(line):
    y = line(11)["y"].scatter([2, 5], None).scatter(40, 33.0)
    data = line(11).with_columns(y=y, x=line(11)["x"].scatter(40, 1.0))
    check = normal_fit(data).check()
    assert check.suspicious.select("row", "value").rows() == [(41, 33.0)]
    assert "row 41" in str(check)


def test_trivial_misfit_in_huge_rounded_data_passes(line):
    data = line(12, 60_000, noise=lambda rng, n: (rng.gamma(400, 1, n) - 400) / 20)
    check = normal_fit(data.with_columns(pl.col("y").round())).check()
    assert check.q_statistics["z_skewness"][0] > 5
    assert check.passed


def test_censored_values_get_seeded_residuals(line):
    data = line(13).with_columns(side=-(pl.col("y") < 23).cast(int), y=pl.col("y").clip(23))
    fit = normal_fit(data, censored="side")
    assert fit.check().passed
    assert fit.check().residuals.equals(fit.check().residuals)
    assert not fit.check().residuals.equals(fit.check(seed=1).residuals)
    assert not normal_fit(data).check().passed


def test_small_groups_do_not_shrink_the_residuals(line):
    group = np.arange(1500) // 3
    effects = np.random.default_rng(14).normal(size=500)[group]
    data = line(15, 1500).with_columns(g=group, y=pl.col("y") + effects)
    check = normal_fit(data, "y ~ x + (1 | g)").check()
    assert check.passed and check.q_statistics["sd"][0] == pytest.approx(1, abs=0.02)


def test_survey_weights_undo_informative_sampling(line_fit, line):
    people = line(16, 12_000)
    chance = np.where(people["y"] - people["x"] > 20, 0.6, 0.15)
    sample = people.with_columns(w=1 / chance).filter(
        np.random.default_rng(0).random(12_000) < chance
    )
    assert not line_fit.check(sample).passed
    assert line_fit.check(sample, survey=og.Survey("w")).passed
    assert normal_fit(sample, survey=og.Survey("w")).check().passed


def test_clusters_widen_the_tests(line_fit, line):
    unit = np.arange(6000) // 500
    shifts = np.array([0.9, -0.3, 0.6, -0.6, 0.7, 0.1, -0.5, 0.8, 0.3, -0.4, 0.5, 0.3])
    data = line(17, 6000, spread=lambda x: 0.86).with_columns(
        y=pl.col("y") + shifts[unit], unit=unit, w=1.0
    )
    assert not line_fit.check(data).passed
    assert line_fit.check(data, survey=og.Survey("w", psu="unit")).passed


def test_a_loaded_model_knows_its_own_rows(line_fit, line, tmp_path):
    line_fit.save(tmp_path / "m.ogive")
    loaded = og.load(tmp_path / "m.ogive")
    with pytest.raises(og.DataError, match="holds no rows"):
        loaded.check()
    check = loaded.check(line(0))
    assert not check.held_out and check.q_statistics.equals(line_fit.check().q_statistics)


def test_unusable_rows_are_named_or_refused(line_fit):
    check = line_fit.check(pd.DataFrame({"x": [1, None, 3], "y": [21, 22, None]}))
    assert check.rows == 1 and "rows 2, 3" in str(check)
    assert isinstance(check.coverage, pd.DataFrame)
    with pytest.raises(og.DataError, match="No row can be checked"):
        line_fit.check({"x": [1.0], "y": [np.nan]})


def test_threads_change_nothing(count_fit, monkeypatch):
    results = []
    for threads in "13":
        monkeypatch.setenv("OGIVE_THREADS", threads)
        results.append(count_fit("PO", "PO").check().tables)
    assert all(table.equals(results[1][name]) for name, table in results[0].items())


def test_a_check_plots(line_fit, tmp_path):
    line_fit.check().plot(tmp_path / "worms.png")
    assert (tmp_path / "worms.png").read_bytes().startswith(b"\x89PNG")
