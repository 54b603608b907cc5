"""Fits that R, or exact arithmetic, has answered independently."""

import polars as pl
import pytest

import ogive as og
from ogive.priors import HalfNormal, Normal

DESIGN = og.Survey(weights="WTMEC2YR", strata="SDMVSTRA", psu="SDMVPSU")


def assert_matches(found, expected, within, sd_ratios):
    for name, reference in expected.items():
        assert abs(found[name]["mean"] - reference["estimate"]) < within * reference["se"], name
        assert sd_ratios[0] < found[name]["sd"] / reference["se"] < sd_ratios[1], name


@pytest.mark.parametrize("family", ["PO", "NBI", "ZIP"])
def test_claims_match_maximum_likelihood(family, data_dir, references, rows_of):
    policies = data_dir / "claims" / "dataCar.parquet"
    formula = "numclaims ~ veh_value + agecat"
    fit = og.fit(formula, policies, family=family, exposure="exposure", seed=1)
    assert_matches(rows_of(fit), references["dataCar"][family], 0.5, (0.75, 1.25))


def test_survey_height_matches_svyglm(nhanes, references, rows_of):
    expected = references["survey_height"]
    formula = "BMXHT ~ RIDAGEYR + female"
    fit = og.fit(formula, nhanes("BMX"), sigma="1", survey=DESIGN, where="RIDAGEYR >= 20", seed=1)
    assert (fit.posterior.record.rows, fit.posterior.record.design_df) == (expected["n"], 15)
    assert_matches(rows_of(fit), expected["coefficients"], 0.25, (0.8, 1.4))


@pytest.mark.parametrize("typed", [False, True])
def test_censored_mercury_matches_survreg(typed, nhanes, references, rows_of):
    below, level = pl.col("LBDTHGLC") == 1, pl.col("LBXTHG")
    data = nhanes("PBCD").with_columns(
        LBXTHG=pl.when(below).then(pl.lit("<0.17") if typed else 0.17).otherwise(level),
        side=-pl.col("LBDTHGLC"),
    )
    options = {"family": "LOGNO", "sigma": "1", "censored": None if typed else "side"}
    fit = og.fit("LBXTHG ~ RIDAGEYR + female", data, seed=1, **options)
    expected = references["censored_mercury"]
    assert (fit.posterior.record.rows, fit.posterior.record.censored) == (expected["n"], (1976, 0))
    assert_matches(rows_of(fit), expected["coefficients"], 0.25, (0.88, 1.12))


@pytest.mark.parametrize(("sex", "female"), [("male", 0), ("female", 1)])
def test_weight_posterior_matches_importance_sampling(sex, female, nhanes, references, rows_of):
    expected = references["nhanes_weight_posterior"][sex]
    adults = nhanes("BMX").filter(pl.col("RIDAGEYR").is_between(26, 50), female=female)
    priors = {
        "mu": Normal(expected["mean_weight"], 5),
        "sigma": HalfNormal(2.5),
        "nu": Normal(0, 5),
        "tau": HalfNormal(2.5),
    }
    found = rows_of(og.fit("BMXWT ~ 1", adults, family="BCPE", priors=priors, seed=1))
    for name in priors:
        assert abs(found[name]["mean"] - expected[name]["mean"]) < 0.15 * expected[name]["sd"]
        assert found[name]["sd"] == pytest.approx(expected[name]["sd"], rel=0.1)
