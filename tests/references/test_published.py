import math
from statistics import NormalDist

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import ogive as og

TABLE = {
    "Sex": [1, 1, 2, 2],
    "age": [0, 10, 2, 10],
    "l": [1, 1, 0, 0],
    "m": [10, 30, 20, 20],
    "s": [0.1, 0.1, 0.2, 0.2],
}


def constant(power, median, variation, **options):
    table = {"x": [0, 1], "L": power, "M": median, "S": variation}
    return og.Reference.from_lms(table, y="y", **options)


@pytest.fixture
def reference():
    return og.Reference.from_lms(TABLE, x="age", by="sex", y="weight")


@pytest.mark.parametrize("name", ["cdc_wtage.csv", "cdc_bmiagerev.csv"])
def test_cdc_tables_reproduce_their_published_centiles(data_dir, name):
    path = data_dir / "references" / name
    table = og.read_table(path)
    reference = og.Reference.from_lms(path, x="Agemos", by="Sex")
    published = [column for column in table.columns if column.startswith("P")]
    found = reference.centiles(table["Sex", "Agemos"], [float(name[1:]) for name in published])
    np.testing.assert_allclose(found["estimate"], table[published].to_numpy().ravel(), atol=1e-6)
    np.testing.assert_allclose(reference.score(table, y="P97")["centile"], 97, atol=1e-5)


def test_the_who_table_reproduces_its_sd_lines_to_their_rounding(data_dir):
    path = data_dir / "references" / "who_wfa_boys_0_5_zscores.txt"
    lines = og.read_table(path).select("^SD.*$").to_numpy().ravel()
    found = og.Reference.from_lms(path).centiles(z=range(-3, 4))["estimate"]
    np.testing.assert_allclose(found, lines, atol=0.05 + 1e-9)


def test_scores_interpolate_and_keep_every_row(reference):
    new = {
        "sex": [1, 2, 2, None, 1, 1, 1],
        "age": [5, 4, 1, 5, None, 5, 5],
        "weight": [22, 20 * math.exp(-0.3), 20, 20, 20, None, 0],
    }
    scored = reference.score(new)
    assert scored.columns == [*new, "z", "z_lower", "z_upper", "centile", "note"]
    assert scored["z"].to_list() == pytest.approx([1, -1.5, None, None, None, None, None])
    assert scored["centile"][0] == pytest.approx(100 * NormalDist().cdf(1))
    assert scored["note"].to_list() == [
        None,
        None,
        "age is outside the table's range, 2 to 10",
        "Sex is missing",
        "age is missing",
        "weight is missing",
        "weight is not above 0",
    ]


def test_pandas_in_gives_pandas_out(reference):
    new = pd.DataFrame({"sex": [1], "age": [5.0], "weight": [18.0]}, index=["a"])
    assert reference.score(new).loc["a", "z"] == pytest.approx(-1)
    assert list(reference.centiles(new, z=[0, 2])["estimate"]) == pytest.approx([20, 24])


def test_no_rows_give_no_rows(reference):
    new = pl.DataFrame({"sex": [1], "age": [5.0], "weight": [18.0]}).clear()
    assert reference.score(new).height == reference.centiles(new).height == 0


def test_an_unknown_group_is_refused(reference):
    with pytest.raises(og.DataError, match=r"'M' in row 2.*'1', '2'"):
        reference.score({"sex": ["1", "M"], "age": 5, "weight": 20})


def test_field_case_10_a_gross_outlier_is_not_capped():
    sd2, sd3 = (16 * (1 - 2 * 0.13 * z) ** -0.5 for z in (2, 3))
    low2, low3 = (16 * (1 + 2 * 0.13 * z) ** -0.5 for z in (2, 3))
    new = {"x": 0.5, "y": [80, 8, sd2]}
    scored = constant(-2, 16, 0.13).score(new)
    expected = [3 + (80 - sd3) / (sd3 - sd2), -3 + (8 - low3) / (low2 - low3), 2]
    assert scored["z"].to_list() == pytest.approx(expected)
    assert scored["note"].str.contains("linearly").to_list() == [True, True, None]
    plain = constant(-2, 16, 0.13).score(new, plain=True)
    assert plain["z"][0] == pytest.approx((5**-2 - 1) / (-2 * 0.13))
    assert plain["note"].is_null().all()


@pytest.mark.parametrize("variation", [0.14, 0.1666, 0.18])
def test_field_case_10_where_the_3_sd_line_is_far_out_or_absent(variation):
    scored = constant(-2, 20, variation).score({"x": 0, "y": 100})
    assert scored["z"][0] > 4
    assert "linearly" in scored["note"][0]


def test_the_plain_formula_has_no_centile_past_its_cap():
    found = constant(-2, 16, 0.13, plain=True).centiles({"x": 0}, z=[0, 4])
    assert found["estimate"].to_list() == [16, None]
    assert "no value" in found["note"][1]


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.floats(-3.5, 2), st.floats(0.02, 0.2), st.floats(-2, 9))
def test_a_value_on_a_curve_scores_that_curve(power, variation, z):
    reference = constant(power, 15.0, variation)
    y = reference.centiles({"x": 0.3}, z=z)["estimate"][0]
    assert reference.score({"x": 0.3, "y": y})["z"][0] == pytest.approx(z, abs=1e-8)


@pytest.mark.parametrize(
    ("changes", "options", "message"),
    [
        ({}, {"by": None}, "different rows for age = 10.*'Sex'"),
        ({}, {"x": None, "by": None}, "Say which column"),
        ({}, {"x": "m"}, "different columns"),
        ({"s": [0.1, 0, 0.1, 0.1]}, {}, "'S'.*row 2"),
        ({"age": [0, 10, None, 10]}, {}, "'age'.*row 3"),
    ],
)
def test_a_faulty_table_is_refused(changes, options, message):
    with pytest.raises(og.DataError, match=message):
        og.Reference.from_lms(TABLE | changes, **{"x": "age", "by": "sex"} | options)


def test_the_plot_has_a_panel_for_each_group(reference, tmp_path):
    figure = reference.plot(tmp_path / "a.svg", points={"sex": 1, "age": [3, 4], "weight": 17})
    assert len(figure.axes) == 2
    assert "weight" in (tmp_path / "a.svg").read_text()
