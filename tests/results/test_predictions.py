import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import ogive as og

ENDS = ["estimate", "lower", "upper"]
SHARES = np.array([0.5, 0.05, 0.95])
SPREAD = stats.norm.ppf(np.arange(1, 600) / 600)
POLICY = {"age": 40, "fuel": "diesel", "region": "r0"}


def test_centiles_match_the_closed_form(line, with_draws):
    fit = with_draws(line, {"mu.x": 2 + 0.1 * SPREAD, "sigma.Intercept": np.log(3)})
    table = fit.centiles({"x": [4.0, 1.0], "id": ["a", "b"]}, [97, 3])
    assert table.columns == ["x", "id", "centile", *ENDS]
    assert table["id", "centile"].rows() == [("a", 97), ("a", 3), ("b", 97), ("b", 3)]
    x, z = table["x"].to_numpy(), stats.norm.ppf(table["centile"] / 100)
    assert_allclose(table[ENDS], np.outer(x, stats.norm.ppf(SHARES, 2, 0.1)) + 3 * z[:, None])

    by_z = fit.centiles({"x": [4.0]}, z=[-12, 2])
    assert_allclose(by_z["estimate"], [8 - 36, 8 + 6])
    assert_allclose(by_z["centile"], 100 * stats.norm.cdf([-12, 2]))
    limits = fit.reference_limits({"x": [4.0]})
    assert_allclose(limits["estimate"], stats.norm.interval(0.95, 8, 3))


def test_thinning_stays_close_to_all_the_draws(line):
    draws = (line.draws("mu.Intercept") + 7 * line.draws("mu.x")).ravel()
    found = line.predict({"x": [7]})[ENDS].row(0)
    assert_allclose(found, np.quantile(draws, SHARES), atol=0.25 * draws.std())


def test_velocity_is_the_derivative_of_the_centile(line, with_draws):
    data = line.observations.frame.with_columns(y=(pl.col("y") / 10).exp())
    template = og.fit("y ~ x", data, family="LOGNO", sigma="1", seed=1)
    fit = with_draws(template, {"mu.x": 0.2 + 0.01 * SPREAD, "sigma.Intercept": np.log(0.5)})
    x = np.array([data["x"].min(), 5, data["x"].max()])
    slope = stats.norm.ppf(SHARES, 0.2, 0.01)
    table = fit.velocity({"x": x}, z=1)
    assert_allclose(table[ENDS], slope * np.exp(np.outer(x, slope) + 0.5), rtol=1e-4)


def test_velocity_follows_a_smooth(growth):
    table = growth.velocity({"age": [10, 90], "sex": "F"})
    assert table["centile"].to_list() == [50, 50]
    assert table["estimate"][0] == pytest.approx(2.6, abs=0.4)
    assert table["estimate"][1] is None
    assert "age" in table["note"][1]


@pytest.mark.parametrize("rows", [0, 1, 2, 3, 4, 599])
def test_field_case_03_one_layout_for_any_number_of_rows(growth, children, rows):
    new = children.head(rows)
    reference = growth.centiles(children.head(600), [3, 50, 97])
    table = growth.centiles(new, [3, 50, 97])
    assert table.schema == reference.schema
    assert_allclose(table[ENDS], reference[ENDS].head(3 * rows))
    assert growth.predict(new, "sigma").shape == (rows, 6)
    assert growth.score(new).shape == (rows, 8)
    assert growth.log_score(new).shape == (rows,)
    assert growth.simulate(new, 599).shape == (599, rows)


def test_field_case_04_the_mean_of_a_zero_inflated_count():
    rng = np.random.default_rng(4)
    y = rng.poisson(2, 20_000) * (rng.random(20_000) < 0.5)
    fit = og.fit("y ~ 1", {"y": y}, family="ZIP", seed=1)
    estimate, lower, upper = fit.predict(what="mean").row(0)
    error = 1.645 * y.std() / np.sqrt(y.size)
    assert (estimate, lower, upper) == pytest.approx(y.mean() + error * np.array([0, -1, 1]), 0.004)
    assert estimate == pytest.approx(1, abs=0.03)


@pytest.mark.parametrize("what", ["mu", "mean"])
def test_field_case_08_double_the_exposure_doubles_the_mean(rated, what):
    table = rated.predict(POLICY | {"years": [1, 2, 0, None]}, what)
    assert_allclose(table[ENDS][:3], np.outer([1, 2, 0], table[ENDS].row(0)))
    assert table["note"].to_list() == [None, None, None, "years is missing"]
    absent = rated.predict(POLICY, what)
    assert absent[ENDS].row(0) == pytest.approx(table[ENDS].row(0))
    assert absent["note"][0] == "no column years: taken as 1"


def test_count_centiles_honour_exposure(rated, with_draws):
    fit = with_draws(rated, {"mu.Intercept": np.log(3)})
    table = fit.centiles(POLICY | {"years": [1, 10, 0]}, [5, 99])
    assert table["estimate"].to_list() == [*stats.poisson.ppf([0.05, 0.99], [[3], [30]]).flat, 0, 0]


def test_an_offset_is_honoured(policies, with_draws):
    template = og.fit("claims ~ offset(log(years))", policies, family="PO", seed=1)
    fit = with_draws(template, {"mu.Intercept": np.log(3)})
    assert_allclose(fit.predict({"years": [0.5, 2]}, "mean")["estimate"], [1.5, 6])


def test_a_conjugate_fit_predicts_exactly_and_honours_trials(coin):
    exact = stats.beta.ppf(SHARES, 22, 42)
    assert_allclose(coin.predict({"id": [1]}).row(0)[1:], exact, rtol=1e-9)
    assert_allclose(coin.predict({"tosses": [10]}, "mean")[ENDS].row(0), 10 * exact, rtol=1e-9)


def test_a_new_group_varies_as_the_fitted_groups_do(rated, with_draws):
    fit = with_draws(rated, {"mu.sd(1|region)": 0.4})
    table = fit.predict(POLICY | {"region": ["x", "y"], "years": 1})
    assert_allclose(table[ENDS], [np.exp(stats.norm.ppf(SHARES, 0, 0.4))] * 2, atol=1e-9)


def test_a_new_groups_slope_and_intercept_are_correlated(policies, with_draws):
    template = og.fit("claims ~ age + (age | region)", policies.head(600), family="PO", seed=1)
    scales = dict(zip(template.posterior.model.scale_names, [0.4, 0.02, 0.8], strict=True))
    age = np.array([20.0, 78.0])
    x = age - policies["age"].head(600).mean()
    sd = np.sqrt(0.4**2 + (0.02 * x) ** 2 + 2 * 0.8 * 0.4 * 0.02 * x)
    table = with_draws(template, scales).predict({"age": age})
    assert_allclose(np.log(table["upper"] / table["lower"]), 2 * 1.645 * sd, rtol=0.1)


@pytest.mark.parametrize(
    ("nu", "words"), [(-0.5, "does not exist"), (SPREAD / 10 + 0.1, "may not")]
)
def test_a_mean_that_does_not_exist_is_infinite(growth, with_draws, nu, words):
    values = {"nu.Intercept": nu, "sigma.Intercept": np.log(0.3), "tau.Intercept": np.log(2)}
    table = with_draws(growth, values).predict({"age": [9], "sex": "F"}, "mean")
    assert table["upper"][0] == np.inf
    assert np.isinf(table["estimate"][0]) == (words == "does not exist")
    assert words in table["note"][0]


def test_a_link_that_leaves_the_parameters_range_gives_null(line, with_draws):
    links = {"sigma": "identity"}
    template = og.fit("y ~ x", line.observations.frame, sigma="x", links=links, seed=1)
    fit = with_draws(template, {"sigma.Intercept": 1, "sigma.x": -0.2})
    new = {"x": [1, 9], "y": 0.8}
    assert fit.score(new)["z"].to_list() == [pytest.approx(1), None]
    for table in fit.score(new), fit.predict(new, "sigma"), fit.centiles(new, 50):
        assert table["note"].to_list() == [None, "the model gives no valid distribution here"]


def test_the_default_rows_are_round_values_for_each_group(growth):
    table = growth.centiles()
    assert table["centile"].unique().sort().to_list() == [3, 10, 25, 50, 75, 90, 97]
    assert table["sex"].unique(maintain_order=True).to_list() == ["F", "M"]
    assert table["age"].unique().sort().to_list() == [age / 10 for age in range(21, 180)]


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda fit: fit.predict(what="median"), "'mu', 'sigma', 'mean'"),
        (lambda fit: fit.predict(prob=90), "between 0 and 1"),
        (lambda fit: fit.predict(prob=0.999999), "too few"),
        (lambda fit: fit.centiles(centiles=[0, 50]), "above 0 and below 100"),
        (lambda fit: fit.centiles(centiles="median"), "list of numbers"),
        (lambda fit: fit.centiles(centiles=[]), "list of numbers"),
        (lambda fit: fit.centiles(centiles=50, z=0), "not both"),
        (lambda fit: fit.velocity(x="age"), "Choose from 'x'"),
        (lambda fit: fit.score({"x": [1]}), "no column 'y'"),
        (lambda fit: fit.summary(kind="hpd"), "'hdi'"),
        (lambda fit: fit.draws("mu.age"), "mu.x"),
        (lambda fit: fit.simulate(draws=0), "draws="),
        (lambda fit: fit.simulate(draws=1_000_000), "total=True"),
        (lambda fit: fit.relativities(), "not ratios"),
    ],
)
def test_a_bad_request_names_the_remedy(line, call, words):
    with pytest.raises(og.OgiveError, match=words):
        call(line)
