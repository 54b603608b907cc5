import numpy as np
import polars as pl
import pytest

import ogive as og

Z = [-3, -2, -1, 0, 1, 2, 3]


def plain_errors(fit, table):
    """Each row's errors in z when the fit's centiles are rescored by the textbook formula."""
    curves = fit.centiles(table, z=Z)
    power, median, variation = pl.col("L"), pl.col("M"), pl.col("S")
    z = ((pl.col("estimate") / median) ** power - 1) / (power * variation)
    return curves.select(z - pl.col("z")).to_numpy().reshape(-1, len(Z))


def fit_to(distribution, rows=3000):
    x = np.linspace(0, 1, rows)
    data = {"x": x, "y": distribution.rvs(rows, seed=1) * (1 + x)}
    return og.fit("y ~ x", data, family=type(distribution), sigma="1", seed=1)


def test_field_case_11_the_export_allows_for_truncation():
    fit = fit_to(og.BCCG(20, 0.197, -1.43), 20_000)
    table = fit.lms_table({"x": [0.1, 0.9]})
    errors = np.abs(plain_errors(fit, table)).max(axis=1)
    assert (errors <= table["max_z_error"].to_numpy() + 1e-9).all()
    assert table["max_z_error"].max() < 0.04
    assert table["max_z_error_2sd"].max() < 0.005
    own = {
        column: fit.predict(table["x",], name)["estimate"]
        for column, name in (("L", "nu"), ("M", "mu"), ("S", "sigma"))
    }
    assert (errors < np.abs(plain_errors(fit, table.with_columns(**own))).max(axis=1)).all()


def test_a_log_normal_fit_has_a_power_of_zero():
    table = fit_to(og.LOGNO(1, 0.3)).lms_table()
    np.testing.assert_allclose(table["L"], 0, atol=0.01)
    np.testing.assert_allclose(table["S"], 0.3, rtol=0.05)
    assert table["max_z_error"].max() < 0.01


def test_heavy_tails_show_as_a_stated_error_and_the_table_reads_back():
    fit = fit_to(og.BCT(20, 0.1, 0, 5))
    table = fit.lms_table({"x": [0.2, 0.8, None]})
    assert table["L"][2] is None
    table = table.drop_nulls()
    stated = table["max_z_error"].to_numpy()
    np.testing.assert_allclose(np.abs(plain_errors(fit, table)).max(axis=1), stated, atol=1e-9)
    assert (stated > 0.3).all()
    medians = og.Reference.from_lms(table).centiles(centiles=50)["estimate"]
    np.testing.assert_allclose(medians, fit.centiles(table, 50)["estimate"])


@pytest.mark.parametrize(
    ("distribution", "message"), [(og.PO(3), "counts"), (og.NO(1, 1), "only values above 0")]
)
def test_a_fit_that_lms_cannot_describe_is_refused(distribution, message):
    fit = og.fit("y ~ 1", {"y": distribution.rvs(100, seed=1)}, family=type(distribution), seed=1)
    with pytest.raises(og.ModelError, match=message):
        fit.lms_table()
