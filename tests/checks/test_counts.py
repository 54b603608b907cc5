import numpy as np
import polars as pl
import pytest
from scipy import stats

import ogive as og


@pytest.mark.parametrize("family", ["PO", "NBI", "ZIP", "ZINBI"])
def test_the_generating_family_passes(count_fit, family):
    assert count_fit(family, family).check().passed


@pytest.mark.parametrize(
    ("truth", "family"),
    [("NBI", "PO"), ("ZIP", "PO"), ("ZINBI", "PO"), ("ZIP", "NBI"), ("NBI", "ZIP")],
)
def test_the_verdict_names_the_generating_family(count_fit, truth, family):
    assert f"Try {truth}." in count_fit(truth, family).check().verdict


def test_rootogram_and_dispersion_match_the_poisson_formulas():
    y = np.random.default_rng(0).negative_binomial(4, 2 / 3, 3000)
    check = og.fit("y ~ 1", {"y": y}, family="PO", seed=1).check()
    bars = check.rootogram[:-1]
    assert bars["observed"].to_list() == np.bincount(y).tolist()
    assert np.allclose(bars["expected"], 3000 * stats.poisson.pmf(bars["low"], y.mean()), atol=6)
    dispersion, zeros = check.statistics.to_dicts()
    assert dispersion["observed"] == pytest.approx(y.var() / y.mean(), rel=0.01)
    assert zeros["observed"] == np.sum(y == 0) and zeros["flagged"]


def test_a_frequency_table_is_checked_as_its_people():
    values = np.arange(12)
    for truth, passes in ((stats.poisson(2), True), (stats.nbinom(4, 2 / 3), False)):
        table = {"y": values, "n": np.rint(5e6 * truth.pmf(values))}
        check = og.fit("y ~ 1", table, family="PO", frequency="n", seed=1).check()
        assert check.passed == passes and check.rows == table["n"].sum()


def test_a_missed_curve_in_rare_claims_is_found():
    rng = np.random.default_rng(1)
    x = rng.uniform(-1, 1, 20_000)
    data = {"x": x, "y": rng.poisson(0.04 * np.exp(1.5 * x**2))}
    check = og.fit("y ~ x", data, family="PO", seed=1).check()
    assert "mean is wrong" in check.verdict and "s(x)" in check.verdict
    assert check.totals["observed"][0] == data["y"].sum()


def test_real_claims_are_overdispersed(data_dir):
    data = pl.read_parquet(data_dir / "claims" / "dataCar.parquet")
    poisson, mixed = (
        og.fit("numclaims ~ veh_value", data, family=family, exposure="exposure", seed=1).check()
        for family in ("PO", "NBI")
    )
    assert "overdispersed" in poisson.verdict and "Try NBI." in poisson.verdict
    assert mixed.passed


def test_overdispersed_successes_call_for_the_beta_binomial():
    rng = np.random.default_rng(2)
    data = {"y": rng.binomial(20, rng.beta(4, 6, 500))}
    assert "Try BB." in og.fit("y ~ 1", data, family="BI", trials=20, seed=1).check().verdict
    assert og.fit("y ~ 1", data, family="BB", trials=20, seed=1).check().passed


def test_underdispersion_is_named():
    data = {"y": np.random.default_rng(3).binomial(10, 0.6, 500)}
    verdict = og.fit("y ~ 1", data, family="PO", seed=1).check().verdict
    assert "underdispersed" in verdict and "BI" in verdict


@pytest.mark.parametrize("y", [[0] * 200, [0] * 198 + [1, 1], [3]])
def test_sparse_counts_pass(y):
    assert og.fit("y ~ 1", {"y": y}, family="PO", seed=1).check().passed


def test_a_mass_of_zeros_in_amounts_passes():
    rng = np.random.default_rng(4)
    data = pl.DataFrame({"y": rng.gamma(2, 50, 800) * (rng.random(800) > 0.4)})
    assert og.fit("y ~ 1", data, family="ZAGA", seed=1).check().passed
