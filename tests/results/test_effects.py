import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import ogive as og
from ogive.results.effects import term_effects

ENDS = ["estimate", "lower", "upper"]
SPREAD = stats.norm.ppf(np.arange(1, 600) / 600)
Z = stats.norm.ppf([0.5, 0.05, 0.95])


@pytest.fixture(scope="module")
def known(rated, with_draws):
    values = {"mu.Intercept": SPREAD, "mu.age": -0.02, "mu.fuel[petrol]": 0.3 + 0.1 * SPREAD}
    return with_draws(rated, values | {"mu.(1|region)[r1]": 0.5, "mu.(1|region)[r2]": -0.2})


def ratios(table):
    return {row[:3]: row[3:] for row in table.rows()}


def test_relativities_are_exponentiated_effects(known):
    found = ratios(known.relativities(base={"age": 40}))
    assert found["fuel", "diesel", "diesel"] == pytest.approx((1, 1, 1))
    assert_allclose(found["fuel", "petrol", "diesel"], np.exp(0.3 + 0.1 * Z))
    assert_allclose(found["age", "70", "40"], np.exp(-0.6))
    assert_allclose(found["region", "r1", "(average)"], np.exp(0.5))


def test_the_base_and_the_rated_values_can_be_chosen(known):
    base = {"fuel": "petrol", "region": "r2", "age": 20}
    found = ratios(known.relativities(base=base, at={"age": [22.5]}))
    assert_allclose(found["fuel", "diesel", "petrol"], np.exp(-0.3 + 0.1 * Z))
    assert_allclose(found["region", "r1", "r2"], np.exp(0.7))
    assert [key for key in found if key[0] == "age"] == [("age", "22.5", "20")]


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"base": {"fuel": "gas"}}, "'diesel', 'petrol'"),
        ({"base": {"region": "nowhere"}}, "no level 'nowhere'"),
        ({"at": {"colour": ["red"]}}, "not a covariate"),
        ({"at": {"age": [None]}}, "age is missing"),
        ({"parameter": "sigma"}, "no parameter 'sigma'"),
    ],
)
def test_a_bad_base_is_refused(known, options, words):
    with pytest.raises(og.OgiveError, match=words):
        known.relativities(**options)


def test_each_term_has_a_curve(known, policies):
    age, fuel, region = term_effects(known.posterior)
    assert [each[:2] for each in (age, fuel)] == [("mu", "age"), ("mu", "fuel")]
    assert_allclose(
        age[2]["estimate"], -0.02 * (age[2]["age"] - policies["age"].median()), atol=1e-3
    )
    assert_allclose(fuel[2][ENDS], [0 * Z, 0.3 + 0.1 * Z])
    assert region[2].filter(pl.col("estimate") != 0).rows() == [
        ("r1", 0.5, 0.5, 0.5),
        ("r2", -0.2, -0.2, -0.2),
    ]


def test_a_smooths_curve_follows_the_truth(growth):
    (curve,) = (table for _, label, table in term_effects(growth.posterior) if "s(age" in label)
    gap = curve["estimate"] - np.log(10 + 2.6 * curve["age"])
    assert gap.std() < 0.02


def test_an_indicator_is_rated_at_its_two_values_and_is_not_the_x_axis(policies):
    data = policies.with_columns(petrol=pl.col("fuel") == "petrol")
    fit = og.fit("claims ~ petrol + age", data, family="PO", exposure="years", seed=1)
    assert fit.relativities().filter(variable="petrol").height == 2
    assert fit.centiles()["age"].n_unique() > 100
