import numpy as np
import polars as pl
import pytest

import ogive as og

DESIGN = og.Survey(weights="w", strata="stratum", psu="unit")
STUDENT = 1.7531 / 1.6449  # the 95th centiles of t with 15 degrees of freedom and of the normal


@pytest.fixture(scope="module")
def sample():
    rng = np.random.default_rng(9)
    unit, x = np.repeat(np.arange(30), 60), rng.uniform(0, 1, 1800)
    y = 10 + x + rng.normal(0, 0.4, 30)[unit] + rng.normal(size=1800)
    w = rng.lognormal(0.2 * (y - 10), 0.4)
    return pl.DataFrame({"y": y, "x": x, "w": w, "stratum": unit // 2, "unit": unit % 2})


def linearised(sample, inside=True):
    """The weighted mean and its textbook standard error, with two units to a stratum."""
    y, w = sample["y"].to_numpy(), sample["w"].to_numpy() * inside
    mean = w @ y / w.sum()
    totals = (w * (y - mean) / w.sum()).reshape(15, 2, -1).sum(axis=2)
    return mean, np.sqrt(np.sum((totals[:, 0] - totals[:, 1]) ** 2))


def test_a_mean_has_the_textbook_standard_error(sample, rows_of):
    mean, se = linearised(sample)
    mu = rows_of(og.fit("y ~ 1", sample, survey=DESIGN, draws=1000, seed=1))["mu"]
    assert abs(mu["mean"] - mean) < 0.1 * se
    assert mu["sd"] == pytest.approx(STUDENT * se, rel=0.06)


def test_weights_alone_are_corrected_too(rows_of):
    rng = np.random.default_rng(10)
    w = rng.choice([1.0, 8.0], 2000)
    y = rng.poisson(5 * rng.gamma(2, 0.5, 2000))  # far more spread than a Poisson allows
    mean = w @ y / w.sum()
    se = np.sqrt(np.sum((w * (y - mean)) ** 2)) / w.sum()
    fit = og.fit("y ~ 1", {"y": y, "w": w}, family="PO", survey=og.Survey("w"), draws=1000, seed=1)
    assert rows_of(fit)["mu"]["sd"] == pytest.approx(se, rel=0.06)


@pytest.mark.parametrize(
    "prior", [og.priors.Normal(11, 0.005), og.priors.Gamma.from_mean_sd(11, 0.005)]
)
def test_a_strong_prior_is_not_widened(prior, sample, rows_of):
    fit = og.fit("y ~ 1", sample, survey=DESIGN, priors={"mu": prior}, draws=1000, seed=1)
    assert rows_of(fit)["mu"]["sd"] == pytest.approx(0.005, rel=0.12)


def test_field_case_19_the_unit_of_the_weights_changes_nothing(sample):
    one, other = (
        og.fit("y ~ s(x)", sample.with_columns(pl.col("w") * times), survey=DESIGN, seed=1)
        for times in (1, 1000)
    )
    np.testing.assert_array_equal(one.posterior.coefficients, other.posterior.coefficients)


@pytest.mark.parametrize("way", ["where", "missing", "zero weight", "filtered"])
def test_field_case_20_a_subset_keeps_the_design(way, sample, rows_of):
    inside = (pl.col("x") < 0.7) & ((pl.col("stratum") > 2) | (pl.col("unit") == 0))
    sample = sample.with_columns(inside=inside.cast(int))
    data = {
        "where": sample,
        "missing": sample.with_columns(pl.when(inside).then("y")),
        "zero weight": sample.with_columns(pl.col("w") * inside),
        "filtered": sample.filter(inside),
    }[way]
    where = "inside == 1" if way == "where" else None
    fit = og.fit("y ~ 1", data, survey=DESIGN, where=where, draws=1000, seed=1)
    mean, se = linearised(sample, sample["inside"].to_numpy())
    assert abs(rows_of(fit)["mu"]["mean"] - mean) < 0.1 * se
    assert rows_of(fit)["mu"]["sd"] == pytest.approx(STUDENT * se, rel=0.06)
    assert ("3 of the survey's strata have one" in str(fit)) == (way == "filtered")


def test_more_coefficients_than_degrees_of_freedom_leave_no_direction_narrow(sample):
    data = sample.with_columns(g=pl.Series(np.random.default_rng(11).integers(0, 40, 1800)))
    corrected, weighted = (
        np.cov(
            og.fit("y ~ C(g)", data, survey=survey, draws=1000, seed=1)
            .posterior.coefficients.reshape(-1, 80)
            .T
        )
        for survey in (DESIGN, og.Survey("w"))
    )
    ratios = np.linalg.eigvals(np.linalg.solve(weighted, corrected)).real
    assert ratios.min() > 0.5
    assert 1 < ratios.mean() < 1.6  # clusters widen only the two intercepts, and t all


def test_group_effects_and_censoring_are_corrected_as_fixed_effects_are(sample):
    rng = np.random.default_rng(12)
    g = rng.integers(0, 12, 1800)
    y = sample["y"].to_numpy() + np.linspace(-2, 2, 12)[g]
    data = sample.with_columns(g=g, y=np.maximum(y, 8.5), side=-1 * (y < 8.5))
    widths = []
    for formula in ("y ~ x + C(g)", "y ~ x + (1 | g)"):
        fit = og.fit(formula, data, sigma="1", censored="side", survey=DESIGN, seed=1)
        found = fit.predict({"x": 0.5, "g": np.arange(12)}, "mu")
        widths.append((found["upper"] - found["lower"]).mean())
    assert widths[1] == pytest.approx(widths[0], rel=0.15)


def test_group_effects_of_the_units_are_not_counted_twice(sample, rows_of):
    data = sample.with_columns(w=1, cluster=2 * pl.col("stratum") + pl.col("unit"))
    plain, corrected = (
        rows_of(og.fit("y ~ x + (x | cluster)", data, sigma="1", survey=survey, seed=1))
        for survey in (None, og.Survey("w", psu="cluster"))
    )
    for name in ("mu.Intercept", "mu.x"):
        assert corrected[name]["sd"] == pytest.approx(plain[name]["sd"], rel=0.2)
