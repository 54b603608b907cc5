"""Each kind of term, through `og.fit`, against the truth that made the data."""

import numpy as np
import polars as pl
import pytest

import ogive as og

N = 500
GRID = np.linspace(0.2, 9.8, 49)


@pytest.fixture
def rng():
    return np.random.default_rng(3)


def fit(formula, data, family="NO", **options):
    return og.fit(formula, data, family=family, seed=1, progress=False, **options)


def estimates(fitted, parameter="mu", **columns):
    return fitted.predict(columns, parameter)["estimate"].to_numpy()


def summary_of(fitted):
    return {row["name"]: row for row in fitted.summary().iter_rows(named=True)}


def test_nhanes_weight_predicts_held_out_rows(data_dir):
    tables = [og.read_table(data_dir / "nhanes" / f"{name}_L.xpt") for name in ("DEMO", "BMX")]
    people = tables[0].join(tables[1], on="SEQN").drop_nulls("BMXWT")
    people = people.filter(pl.col("RIDAGEYR").is_between(2, 79))
    held = pl.col("SEQN") % 5 == 0
    fitted = fit("BMXWT ~ s(RIDAGEYR, by=RIAGENDR)", people.filter(~held), "BCPE")
    assert fitted.log_score(people.filter(held)).mean() >= -4.205
    centiles = fitted.score(people.filter(held))["centile"]
    assert 0.02 <= (centiles < 3).mean() <= 0.045
    assert 0.02 <= (centiles > 97).mean() <= 0.045


@pytest.fixture(scope="module")
def widening():
    rng = np.random.default_rng(4)
    age = np.append([18, 60], rng.uniform(18, 60, 998))
    y = 10 * np.log(age - 17) + (1 + (age - 18) / 21) * rng.normal(size=1000)
    data = pl.DataFrame({"age": age, "y": y})
    return data, fit("y ~ s(age)", data)


def test_field_case_06_an_age_far_outside_the_range_has_no_z(widening):
    scores = widening[1].score({"age": [61, 90], "y": [38, 38]})
    assert scores["z"].is_null().to_list() == [False, True]
    assert "18 to 60" in scores["note"][1]


def test_field_case_17_the_spread_is_followed_unasked(widening):
    sigmas = estimates(widening[1], "sigma", age=[22.2, 39, 55.8])
    np.testing.assert_allclose(sigmas, [1.2, 2, 2.8], rtol=0.15)


@pytest.mark.parametrize(
    "change", [{"y": (1e-6, 0)}, {"y": (1e6, 0)}, {"age": (365.25, 0)}, {"age": (1, 1965)}], ids=str
)
def test_field_case_18_units_change_no_z(widening, change):
    data, fitted = widening
    other = data.with_columns(pl.col(name) * by + shift for name, (by, shift) in change.items())
    z = fit("y ~ s(age)", other).score(other)["z"]
    assert np.abs(z - fitted.score(data)["z"]).to_numpy().mean() < 0.01


@pytest.mark.parametrize("noise", [1, 1e-4])
def test_a_polynomial_in_calendar_years_matches_least_squares(rng, noise):
    year, group = rng.uniform(2000, 2010, N), rng.integers(0, 2, N)
    x = year - 2005
    y = x**2 + x * group + noise * rng.normal(size=N)
    design = np.column_stack([x * 0 + 1, x, group, x**2, x * group])
    slopes, squares = np.linalg.lstsq(design, y)[:2]
    errors = np.sqrt(np.diag(np.linalg.inv(design.T @ design)) * squares / (N - 5))
    data = {"y": y, "year": year, "g": group}
    rows = summary_of(fit("y ~ year * C(g) + I(year^2)", data, sigma="1"))
    for name, j in ("mu.I(year^2)", 3), ("mu.year:g[1]", 4):
        assert rows[name]["mean"] == pytest.approx(slopes[j], abs=0.2 * errors[j])
        assert rows[name]["sd"] == pytest.approx(errors[j], rel=0.15)


@pytest.mark.parametrize(
    ("terms", "truth"),
    [
        ("s(x, cyclic=(0, 10))", lambda x: np.sin(x * np.pi / 5)),
        ("s(x, monotone='decreasing')", lambda x: 3 * np.exp(-x / 3)),
        ("s(x)", lambda x: np.sin(2 * x)),
        ("x + s(x)", np.sin),
    ],
)
def test_a_curve_is_recovered(rng, terms, truth):
    x = rng.uniform(0, 10, N)
    fitted = fit(f"y ~ {terms}", {"x": x, "y": truth(x) + rng.normal(0, 0.2, N)}, sigma="1")
    np.testing.assert_allclose(estimates(fitted, x=GRID), truth(GRID), atol=0.15)


def test_one_far_x_leaves_the_curve_and_its_spread_alone(rng):
    x = np.append(rng.uniform(0, 10, N), 5000)
    fitted = fit("y ~ s(x)", {"x": x, "y": np.sin(x) + rng.normal(0, 0.2, N + 1)})
    np.testing.assert_allclose(estimates(fitted, x=GRID), np.sin(GRID), atol=0.15)
    np.testing.assert_allclose(estimates(fitted, "sigma", x=GRID), 0.2, rtol=0.25)
    assert np.isnan(estimates(fitted, x=[-5])[0])


def test_three_distinct_ages_give_their_means(rng):
    x = np.repeat([1.0, 2, 3], 100)
    y = x**2 + rng.normal(size=300)
    means = y.reshape(3, 100).mean(axis=1)
    np.testing.assert_allclose(
        estimates(fit("y ~ s(x)", {"x": x, "y": y}), x=x[::100]), means, atol=0.05
    )


def test_a_surface_is_recovered(rng):
    x, z = rng.uniform(0, 10, N), rng.uniform(-1, 1, N)
    data = {"x": x, "z": z, "y": np.sin(x / 2) * z + z**2 + rng.normal(0, 0.1, N)}
    fitted, across = fit("y ~ te(x, z)", data, sigma="1"), np.resize([-0.8, 0, 0.8], GRID.size)
    truth = np.sin(GRID / 2) * across + across**2
    np.testing.assert_allclose(estimates(fitted, x=GRID, z=across), truth, atol=0.1)


def test_random_slopes_report_their_sds_and_correlation(rng):
    effects = rng.multivariate_normal([0, 0], [[4, 0.006], [0.006, 0.005**2]], 60)
    group, days = np.repeat(np.arange(60), 12), rng.uniform(0, 1000, 720)
    y = effects[group, 0] + effects[group, 1] * (days - days.mean()) + rng.normal(0, 0.3, 720)
    rows = summary_of(fit("y ~ days + (days | g)", {"y": y, "days": days, "g": group}, sigma="1"))
    sds = [rows[f"mu.sd({effect}|g)"]["mean"] for effect in ("1", "days")]
    np.testing.assert_allclose(sds, effects.std(axis=0, ddof=1), rtol=0.1)
    assert rows["mu.cor(1,days|g)"]["mean"] == pytest.approx(np.corrcoef(effects.T)[0, 1], abs=0.08)
