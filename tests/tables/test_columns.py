import datetime
from decimal import Decimal

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_array_equal

from ogive.errors import DataError
from ogive.tables import (
    censored_numbers,
    find_column,
    has_column,
    is_numeric,
    labels,
    levels,
    numbers,
)

DAY = datetime.date(2024, 1, 31)


def column(values, dtype=None):
    return pl.DataFrame({"x": pl.Series(values, dtype=dtype)})


def test_names():
    frame = pl.DataFrame({" Weight": [1], "age": [1], "AGE": [1]})
    assert [find_column(frame, name) for name in ["weight", "AGE"]] == [" Weight", "AGE"]
    assert has_column(frame, "WEIGHT") and not has_column(frame, "height")
    with pytest.raises(DataError, match="any of the columns 'age', 'AGE'"):
        find_column(frame, "Age")
    with pytest.raises(DataError, match=r"Did you mean ' Weight'\? The columns are .*'age'"):
        find_column(frame, "wieght")


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ([1, None], [1, np.nan]),
        ([True, False, None], [1, 0, np.nan]),
        ([" 1.5", "n/a", "", "2e3"], [1.5, np.nan, np.nan, 2000]),
        (["1,5"], [1.5]),
        ([Decimal("1.25")], [1.25]),
        ([None], [np.nan]),
        ([], []),
    ],
)
def test_numbers(values, expected):
    result = numbers(column(values), "X")
    assert_array_equal(result, expected)
    assert result.dtype == np.float64 and result.flags.writeable


def test_categories_give_their_names_and_not_their_codes():
    assert numbers(column(["20", "10"], pl.Enum(["20", "10"])), "x").tolist() == [20, 10]


@pytest.mark.parametrize(
    ("values", "message"),
    [
        (["1", "lost", "3"], "'x'.*'lost' in row 2"),
        (["1", "<0.17"], "'x'.*'<0.17' in row 2"),
        (["1", "1,234"], "'x' is ambiguous in row 2"),
        ([1.0, -np.inf], r"'x' is infinite \(-inf\) in row 2"),
        (["inf"], "infinite"),
        ([None, DAY], "'x' holds dates.*2024-01-31 in row 2"),
        ([[1, 2]], "one number"),
    ],
)
def test_what_is_not_a_number(values, message):
    with pytest.raises(DataError, match=message):
        numbers(column(values), "x")


def test_limits_of_detection():
    cells = ["<0.17", "<= 0.17", "≤0,17", "2", None, ">1000", "≥ 5"]
    values, side = censored_numbers(column(cells), "x")
    assert_array_equal(values, [0.17, 0.17, 0.17, 2, np.nan, 1000, 5])
    assert side.tolist() == [-1, -1, -1, 0, 0, 1, 1] and side.dtype == np.int8
    with pytest.raises(DataError, match="'<LOD' in row 1"):
        censored_numbers(column(["<LOD", "1"]), "x")


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ([1], True),
        (["1", "2", "lost", "NA", "NA"], True),
        (["<0.1", "<0.1", "0.3"], True),
        ([f"{n} kg" for n in range(20)], True),
        ([str(n) for n in range(20)] + ["not done"] * 50, True),
        ([DAY], True),
        ([True], False),
        (["M", "F", "9"], False),
        (["10 mg", "20 mg"], False),
        ([f"{n}-{n + 4}" for n in range(0, 90, 5)], False),
        ([f"S{n}" for n in range(20)], False),
        (pl.Series(["1"], dtype=pl.Categorical), False),
    ],
)
def test_is_numeric(values, expected):
    assert is_numeric(column(values), "x") is expected


@pytest.mark.parametrize(
    ("values", "expected_labels", "expected_levels"),
    [
        ([10, 2, None], ["10", "2", None], ("2", "10")),
        ([10.0, 2.5, np.nan, -0.0], ["10", "2.5", None, "0"], ("0", "2.5", "10")),
        (["10", "2.0", "03"], ["10", "2", "03"], ("2", "03", "10")),
        ([" M", "F", "M", " ", None], ["M", "F", "M", None, None], ("F", "M")),
        (["e\u0301", "é"], ["é", "é"], ("é",)),
        ([True, False, None], ["True", "False", None], ("False", "True")),
        (pl.Series(["b", "a"], dtype=pl.Categorical), ["b", "a"], ("a", "b")),
        (pl.Series(["a", "c"], dtype=pl.Enum(["c", "b", "a"])), ["a", "c"], ("c", "a")),
        ([DAY], ["2024-01-31"], ("2024-01-31",)),
        ([None], [None], ()),
        ([], [], ()),
    ],
)
def test_labels_and_levels(values, expected_labels, expected_levels):
    result = labels(column(values), "x")
    assert (result.dtype, result.to_list()) == (pl.String, expected_labels)
    assert levels(column(values), "x") == expected_levels


@pytest.mark.parametrize("pair", [("M", "m "), ("St  Ann", "St Ann"), ("Leeds", "Leeds.")])
def test_two_spellings_of_one_level(pair):
    with pytest.raises(DataError, match=rf"'{pair[0]}' \(row 2\).*'{pair[1].strip()}' \(row 3\)"):
        levels(column(["F", *pair]), "x")
