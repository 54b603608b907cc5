"""Each mistake gets an error that names the column, the rows and the remedy."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import ogive as og
from ogive.model.learning import resolve_formulas
from ogive.model.observations import observe
from ogive.model.request import make_request

X = [1, 2, 3, 4, 5, 6, 7, 8]
Y = [3, 1, 4, 1, 5, 9, 2, 6]


def observed(data, formula="y ~ x", **options):
    request = make_request(formula, **options)
    return observe(request, resolve_formulas(request.family, formula, request.formulas), data)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"family": "gauss"}, "no family 'gauss'"),
        ({"tau": "x"}, "NO has no parameter 'tau'"),
        ({"sigma": 1}, "sigma= takes a formula in quotes"),
        ({"links": "log"}, "links= takes a dict"),
        ({"links": {"sigma": "logit"}}, "sigma cannot have the link 'logit'. Choose from log"),
        ({"priors": {"mu": 3}}, "must come from og.priors"),
        ({"exposure": np.ones(8)}, "exposure= takes the name of a column"),
        ({"exposure": "x", "family": "NO"}, "not a rate or an amount in NO"),
        ({"exposure": "x", "family": "BI"}, "Give trials="),
        ({"exposure": "yeers"}, "no column 'yeers'.*The columns are 'x', 'y', 'years'"),
        ({"trials": 9, "family": "PO"}, "PO takes no trials="),
        ({"trials": 0}, "trials= must be a whole number"),
        ({"trials": 5}, "exceeds the trials in rows 6, 8"),
        ({"family": "BI"}, "Without trials= each row is one trial"),
        ({"survey": "w"}, "survey= takes og.Survey"),
        ({"where": True}, "where= takes a condition"),
        ({"where": "x > 99"}, r"No rows are left to fit: not meeting x > 99 \(8\)"),
        ({"draws": 0}, "draws= must be"),
        ({"chains": 2.5}, "chains= must be"),
        ({"seed": -1}, "seed= must be"),
        ({"exact": "no"}, "exact= must be True or False"),
    ],
)
def test_a_bad_option_is_explained(options, message):
    with pytest.raises(og.OgiveError, match=message):
        og.fit("y ~ x", {"x": X, "y": Y, "years": X}, **options)


def test_swapped_arguments_are_explained():
    with pytest.raises(og.ModelError, match="first argument is a formula"):
        og.fit({"y": Y}, "y ~ 1")


@pytest.mark.parametrize(
    ("columns", "options", "message"),
    [
        ({"x": [], "y": []}, {}, "no rows"),
        ({"y": [None] * 8}, {}, r"No rows are left to fit: missing y \(8\)"),
        ({"y": [2.5] * 8}, {}, "'y' is constant: every value is 2.5"),
        ({"y": [0, 0, 0, 0, 2, 2, 2, 2]}, {"family": "ZAGA"}, "every value that is not 0"),
        ({"y": [*Y[:7], np.inf]}, {}, "'y' is infinite.*row 8"),
        ({"y": [*Y[:7], 1e300]}, {}, "'y' is 1e.300 in row 8, and the limit"),
        ({"x": [-np.inf, *X[1:]]}, {}, "'x' is infinite.*row 1"),
        ({"x": X[:4], "y": Y[:4]}, {"family": "BCPE"}, "at least 5 rows, but only 4"),
        ({"y": ["<1"] * 4 + [">5"] * 4}, {}, "Every value of 'y' is censored"),
        (
            {"y": ["<1", *Y[1:]]},
            {"family": "PO"},
            "censored in row 1, but PO is a family of counts",
        ),
        ({"c": [0, 2] * 4}, {"censored": "c"}, "'c' has 2 in rows 2, 4, 6, 8"),
        ({"c": [False, True] * 4}, {"censored": "c"}, "on which side"),
        ({"c": [1] + [0] * 7, "y": ["<3", *Y[1:]]}, {"censored": "c"}, "opposite sides in row 1"),
        ({"c": [1] * 5 + [0] * 3, "y": [1] * 5 + Y[5:]}, {"censored": "c"}, "-1 or 'left'"),
        ({"e": [1, 0, *X[2:]]}, {"exposure": "e"}, "exposure 'e' is 0, in row 2"),
        ({"e": [1, -1, *X[2:]]}, {"exposure": "e"}, "'e'.* -1 in row 2"),
        ({"f": [1.5, *X[1:]]}, {"frequency": "f"}, "'f'.*whole.* 1.5 in row 1.*survey="),
        ({"w": [-2, *X[1:]]}, {"survey": og.Survey("w")}, "'w'.* -2 in row 1"),
        ({"w": [0] * 8}, {"survey": og.Survey("w")}, r"zero weight \(8\)"),
        ({"p": ["a"] * 8}, {"survey": og.Survey("x", psu="p")}, "one sampling unit"),
    ],
)
def test_unusable_data_are_explained(columns, options, message):
    with pytest.raises(og.DataError, match=message):
        og.fit("y ~ x", {"x": X, "y": Y} | columns, **options)


@pytest.mark.parametrize(
    ("family", "value", "suggested"),
    [
        ("BCPE", 0, "ZAGA"),
        ("LOGNO", -1, "SHASHo or NO"),
        ("GA", 0, "ZAGA"),
        ("ZAGA", -0.5, "SHASHo or NO"),
        ("PO", 2.5, "BCPE"),
        ("NBI", -1, "SHASHo or NO"),
    ],
)
def test_field_case_14_a_value_outside_the_support(family, value, suggested):
    data = {"x": [None, *X[1:]], "y": [*Y[:5], value, *Y[6:]]}
    with pytest.raises(og.DataError, match=f"'y' is {value} in row 6.*allows them: {suggested}"):
        og.fit("y ~ x", data, family=family)


def test_dropped_rows_are_counted_once_by_reason():
    data = {
        "y": [None, None, 1, 0, 2, 3, 1, 0, -4],
        "x": [None, 1, None, 2, 3, 4, 5, 6, 99],
        "e": [1, 1, 1, 0, None, 1, 2, 3, -1],
        "f": [1, 1, 1, 1, 1, 0, 2, 1, 9],
    }
    found = observed(data, family="PO", exposure="e", frequency="f", where="f < 9")
    assert found.rows.tolist() == [6, 7]
    assert found.dropped == {
        "not meeting f < 9": 1,
        "missing y": 2,
        "missing x": 1,
        "missing e": 1,
        "zero frequency": 1,
        "zero exposure": 1,
    }


def test_a_blank_side_means_measured_only_where_no_row_says_so():
    marks = ["Left", None, None, None, None, " right", None, None]
    assert observed({"x": X, "y": Y, "c": marks}, censored="c").side.tolist() == [
        *(-1, 0, 0, 0, 0, 1, 0, 0)
    ]
    found = observed({"x": X, "y": Y, "c": [-1, 0, 0, 0, 0, 1, 0, None]}, censored="c")
    assert found.dropped == {"missing c": 1}


def test_a_typed_limit_carries_through_a_transform():
    data = {"a": ["<2", ">9", 3, 4, 5, 6, "<1"], "b": [1, 1, "<2", 2, 3, 1, ">4"]}
    logs = observed(data, "log(a) ~ 1")
    assert (logs.y[0], logs.side.tolist()) == (np.log(2), [-1, 1, 0, 0, 0, 0, -1])
    assert observed(data, "I(a / b) ~ 1").side.tolist() == [-1, 1, 1, 0, 0, 0, -1]
    with pytest.raises(og.DataError, match=r"do not say on which side.*row 7"):
        observed(data, "I(a * b) ~ 1")


CELLS = st.lists(st.sampled_from([None, 0, 1, 1, 2, 3, 7, -1, 0.5, 1e300]), min_size=6, max_size=6)


@settings(derandomize=True, max_examples=150, deadline=None)
@given(
    CELLS,
    CELLS,
    st.sampled_from(["NO", "BCPE", "ZAGA", "PO", "BI"]),
    st.sampled_from(["exposure", "trials", "frequency", "censored", "survey"]),
)
def test_any_cells_are_refused_or_accounted_for(y, other, family, role):
    options = {"family": family, role: og.Survey("other") if role == "survey" else "other"}
    try:
        found = observed({"y": y, "other": other}, "y ~ 1", **options)
    except og.OgiveError:
        return
    assert found.y.size + sum(found.dropped.values()) == 6
    assert found.family.allows(found.y, found.trials).all()
    assert np.isfinite(found.weights).all()
