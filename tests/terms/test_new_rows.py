import numpy as np
import polars as pl
import pytest

from ogive.errors import DataError
from ogive.terms.algebra import dense


def rows_of(built, **columns):
    return built.model.rows(pl.DataFrame(columns, strict=False))


@pytest.mark.parametrize("terms", ["sex", "s(age, by=sex)", "I(sex == 'M')", "(sex | site)"])
@pytest.mark.parametrize(("given", "shown"), [([1, 0], "'1', '0'"), (["F", "X"], "'X' in row 2")])
def test_field_case_05_an_unknown_level_is_refused(build, people, terms, given, shown):
    with pytest.raises(DataError, match=f"{shown}.*knows 'F', 'M'"):
        rows_of(build(f"y ~ {terms}", people), sex=given, age=[30, 40])


@pytest.mark.parametrize("terms", ["s(age)", "age", "age:z", "te(age, z)", "(age | site)"])
def test_field_case_06_far_outside_the_range_gets_a_note(build, people, terms):
    rows = rows_of(build(f"y ~ {terms}", people), age=[90, 61, 2], z=[0] * 3, site=["s1"] * 3)
    assert rows.usable.tolist() == [False, True, False]
    note = "age is outside the fitted range, 18 to 60"
    assert rows.notes.to_list() == [note, None, note]


@pytest.mark.parametrize("options", ["", ", power=0.3", ", monotone=True"])
def test_field_case_06_a_curve_continues_linearly_within_its_margin(build, people, options):
    ages = pl.DataFrame({"age": [59.9999, 60, 60.5, 61, 61.5]})
    curves = build(f"y ~ s(age{options})", people).prior_curves(ages)
    slopes = np.diff(curves, axis=0) / np.diff(ages["age"])[:, None]
    np.testing.assert_allclose(slopes[2:], slopes[[1, 1]], atol=1e-9)
    np.testing.assert_allclose(slopes[1], slopes[0], rtol=0.03, atol=1e-3)


def test_a_line_is_extended_further_than_a_curve_and_says_so(build, people):
    rows = rows_of(build("y ~ age", people), age=[68])
    assert rows.usable[0]
    assert "extended" in rows.notes[0]


def test_each_level_has_its_own_range(build, people):
    young_men = people.filter((pl.col("sex") == "F") | (pl.col("age") < 30))
    rows = rows_of(build("y ~ s(age, by=sex)", young_men), age=[50, 50], sex=["F", "M"])
    assert rows.usable.tolist() == [True, False]
    assert rows.notes[1].endswith("for sex M")


def test_rows_without_an_answer_say_why_and_stay_finite(build, people):
    built = build("y ~ s(log(age)) + sex + offset(z)", people)
    columns = {"age": [None, -1, 30, 30, 30], "sex": ["F", "F", None, "F", "F"]}
    frame = pl.DataFrame(columns | {"z": [0, 0, None, 1e300, 0]}, strict=False)
    assert built.model.rows(frame).notes.to_list() == [
        "age is missing",
        "log(age) has no finite value",
        "sex is missing; z is missing",
        None,
        None,
    ]
    assert np.isfinite(built.matrix(frame)).all()
    assert built.matrix(frame.clear()).shape[0] == 0


def test_a_cyclic_curve_repeats_with_no_limit(build, people):
    frame = pl.DataFrame({"age": [20.0, 44, -4, 260]})
    built = build("y ~ s(age, cyclic=24)", people)
    assert built.model.rows(frame).usable.all()
    np.testing.assert_allclose(np.ptp(built.prior_curves(frame), axis=0), 0, atol=1e-9)


def test_new_groups_get_a_design_of_their_own(build, people):
    built = build("y ~ (z | site)", people, sigma="1")
    frame = pl.DataFrame({"site": ["s1", "new", None, "new"], "z": [0.5, 1, 2, -1]})
    rows = built.model.rows(frame)
    (unseen,) = rows.unseen
    z = frame["z"].to_numpy() - people["z"].mean()
    assert unseen.labels == ("", "new")
    expected = [[0, 0, 0, 0], [0, 0, 1, z[1]], [1, z[2], 0, 0], [0, 0, 1, z[3]]]
    np.testing.assert_allclose(dense(unseen.design, 4), expected)
    assert not built.matrix(frame)[1:, 1:].any()
    assert rows.usable.all()
    assert rows.notes.is_null().to_list() == [True, False, False, False]
    assert rows_of(built, z=[0.0]).unseen[0].labels == ("",)
