"""Maximum likelihood with constant parameters."""

import numpy as np
import polars as pl
import pytest
from scipy import stats

import ogive as og


@pytest.fixture(scope="module")
def adults(data_dir):
    table = og.datasets.nhanes("2021-2023", ["DEMO", "BMX"], folder=data_dir / "nhanes")
    return table.filter(pl.col("RIDAGEYR").is_between(26, 50)).drop_nulls("BMXWT")


@pytest.mark.parametrize(
    ("name", "sex"),
    [
        ("nhanes_weight_mle", "male"),
        ("nhanes_weight_mle", "female"),
        ("nhanes_weight_mle_trap", "female"),
    ],
)
def test_nhanes_weights(adults, reference_fits, name, sex):
    rows = adults.filter(pl.col("RIAGENDR") == (1 if sex == "male" else 2))
    y = (rows if name.endswith("trap") else rows.drop_nulls("BMXHT"))["BMXWT"].to_numpy()
    expected, found = reference_fits[name][sex], og.BCPE.fit(y)
    assert y.size == expected["n"]
    for parameter in ("mu", "sigma", "nu", "tau"):
        assert getattr(found, parameter) == pytest.approx(expected[parameter], rel=1e-4)
    assert -found.logpdf(y).sum() <= expected["negloglik"] + 5e-7  # it is rounded to 6 places


def test_closed_forms_and_scipy():
    y = stats.gamma(3).rvs(400, random_state=1)
    assert og.NO.fit(y).arguments == pytest.approx([y.mean(), y.std()])
    assert og.LOGNO.fit(y).arguments == pytest.approx([np.log(y).mean(), np.log(y).std()])
    assert og.GA.fit(y).sigma ** -2 == pytest.approx(stats.gamma.fit(y, floc=0)[0])
    assert og.PO.fit(y.round()).mu == pytest.approx(y.round().mean())
    assert og.BI.fit([1, 5, 0], trials=[4, 9, 7]).mu == pytest.approx(0.3)


@pytest.mark.parametrize("name", ["BCPE", "BCT", "GG", "TF", "SHASHo", "WEI3"])
@pytest.mark.parametrize("unit", [1e-6, 1e6])
def test_units_change_no_z_score(name, unit):
    y, family = og.BCT(70, 0.2, -0.5, 6).rvs(400, seed=1), getattr(og, name)
    assert family.fit(y * unit).z(y * unit) == pytest.approx(family.fit(y).z(y), abs=1e-5)


def test_an_optimum_on_the_boundary_gives_the_limiting_family():
    counts = np.random.default_rng(1).binomial(10, 0.5, 300)  # narrower than any Poisson
    for family in (og.NBI, og.ZINBI):
        assert family.fit(counts).logpdf(counts) == pytest.approx(
            stats.poisson(counts.mean()).logpmf(counts), abs=1e-4
        )
    for family in (og.PO, og.NBI, og.ZIP, og.ZAP, og.ZANBI):
        assert family.fit(np.zeros(20)).pdf(0) == pytest.approx(1, abs=1e-6)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: og.BCPE.fit([1, 0, 3]), "y is 0 in row 2"),
        (lambda: og.NO.fit([1, 2, np.nan]), "y is nan in row 3"),
        (lambda: og.PO.fit([1.5]), "whole numbers"),
        (lambda: og.NO.fit([2, 2]), "two different values"),
        (lambda: og.ZAGA.fit([0, 0, 2]), "two different values"),
        (lambda: og.NO.fit([]), "two different values"),
        (lambda: og.NO.fit(["a", "b"]), "takes numbers"),
        (lambda: og.BI.fit([1, 2]), "needs trials"),
        (lambda: og.BI.fit([1, 7], trials=5), "up to the trials"),
    ],
)
def test_unusable_data_are_refused(call, message):
    with pytest.raises(og.OgiveError, match=message):
        call()
