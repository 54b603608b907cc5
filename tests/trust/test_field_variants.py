"""More cases of the kinds that users report: other families, spellings and ways in."""

import numpy as np
import polars as pl
import pytest

import ogive as og


@pytest.mark.parametrize(
    ("given", "known"), [("oslo", "Oslo"), ("LeMans", "Le Mans"), (1, "01"), ("007", "7")]
)
def test_field_case_02_a_respelt_group_is_not_taken_for_a_new_one(warm, given, known):
    with pytest.raises(og.DataError, match=f"'{given}' in row 1.*'{known}'"):
        warm.score({"age": [30], "site": [given], "weight": [50]})


def test_field_case_02_a_group_is_known_whatever_its_type(warm):
    scores = [warm.score({"age": 30, "site": [s], "weight": 50}) for s in (7, 7.0, "7", " 7.0")]
    assert len({score["z"][0] for score in scores}) == 1
    assert all(score["note"][0] is None for score in scores)


def test_field_case_05_codes_that_differ_in_leading_zeros_are_not_two_groups(people):
    mixed = people.with_columns(site=pl.Series(["01", "1", "2"] * 80))
    with pytest.raises(og.DataError, match="leading zeros"):
        og.fit("weight ~ (1 | site)", mixed)


def test_field_case_05_a_column_never_stands_in_for_its_twin_in_another_case(people):
    twins = people.rename({"years": "AGE"})
    fit = og.fit("claims ~ age", twins, family="PO", exposure="AGE", seed=1)
    assert fit.predict({"age": 30, "AGE": 1})["estimate"][0] == pytest.approx(2, rel=0.2)
    with pytest.raises(og.DataError, match="both 'age' and 'AGE'"):
        fit.predict({"age": 30})


def test_field_case_12_an_outcome_is_scored_alike_without_its_twin(people, tmp_path):
    twins = people.select("age", y="weight", Y=3 * pl.col("weight"))
    fits = og.fit_many("~ age", twins, outcomes=["y", "Y"], out=tmp_path, seed=1)
    assert fits.score(twins.drop("Y"))["y_z"].equals(fits.score(twins)["y_z"])


def test_field_case_12_an_empty_censoring_mark_scores_alike_in_any_batch(people):
    marked = people.with_columns(pl.col("weight").clip(42), side=-(pl.col("weight") < 42).cast(int))
    fit = og.fit("weight ~ age", marked, family="LOGNO", censored="side", seed=1)
    alone = fit.score({"age": 30, "weight": 50, "side": [None]})["z"][0]
    batch = fit.score({"age": 30, "weight": 50, "side": [None, 0]})["z"].to_list()
    assert batch == pytest.approx([alone, alone])


def test_field_case_07_an_undefined_response_keeps_its_row(people):
    fit = og.fit("log(weight) ~ age", people, seed=1)
    scores = fit.score({"age": 30, "weight": [50, 0, -1]})
    assert scores["z"].is_null().to_list() == [False, True, True]
    assert "undefined" in scores["note"][1]
    with pytest.raises(og.DataError, match="no finite value in rows 1, 2"):
        og.fit("log(weight - 50) ~ age", people.sort("weight"))


@pytest.mark.parametrize("total", [False, True])
@pytest.mark.parametrize(
    ("family", "role", "column"), [("PO", "exposure", "years"), ("BI", "trials", "tosses")]
)
def test_field_case_08_a_simulation_needs_the_sizes(people, family, role, column, total):
    fit = og.fit("claims ~ 1", people, family=family, seed=1, **{role: column})
    with pytest.raises(og.DataError, match=f"'{column}'.*{role}"):
        fit.simulate(people.drop(column), total=total)


def test_field_case_14_each_wrong_value_is_named(people):
    wrong = people.with_columns(people["weight"].scatter([1, 4], [0, -2]))
    with pytest.raises(og.DataError, match="is 0, -2 in rows 2, 5"):
        og.fit("weight ~ age", wrong, family="WEI3")


@pytest.mark.parametrize(
    ("formula", "family"),
    [("weight ~ age * sex", "TF"), ("weight ~ age + (age | site)", "LOGNO")],
)
def test_field_case_18_units_change_no_z_under_interactions_and_slopes(people, formula, family):
    other = people.with_columns(pl.col("weight") * 1e6, pl.col("age") * 365.25 + 7e5)
    first, second = (
        og.fit(formula, d, family=family, seed=1).score()["z"] for d in (people, other)
    )
    np.testing.assert_allclose(first, second, atol=0.1)


def test_probabilities_are_not_taken_for_centiles(warm):
    with pytest.raises(og.ModelError, match="percentages"):
        warm.centiles({"age": 30}, [0.03, 0.5, 0.97])
    assert warm.centiles({"age": 30}, [0.1, 0.4])["centile"].to_list() == [0.1, 0.4]


@pytest.mark.parametrize("ages", [{20: 35.0, 21: 50.0}, {35.0, 50.0}])
def test_keys_and_unordered_values_are_not_taken_for_rows(warm, ages):
    with pytest.raises(og.DataError, match="'age' is a"):
        warm.score({"age": ages, "weight": [50, 60]})


def test_a_name_that_polars_takes_for_a_pattern_is_refused(warm):
    with pytest.raises(og.DataError, match="Rename"):
        warm.score({"age": [30.0], "weight": [50.0], "^x$": [1.0]})
