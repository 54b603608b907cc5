import datetime
import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from ogive.errors import DataError
from ogive.tables import as_polars, is_pandas, to_pandas, with_results

GIVEN = {"Age": [1.5, np.nan], "sex": ["M", None]}
NOON = datetime.datetime(2024, 1, 31, 12)


@pytest.mark.parametrize("make", [dict, pd.DataFrame, pl.DataFrame, pl.LazyFrame, pa.table])
def test_every_kind_of_table(make):
    data = make(GIVEN)
    assert as_polars(data).rows() == [(1.5, "M"), (None, None)]
    assert as_polars(data, iter(["age", "absent"])).columns == ["Age"]
    assert as_polars(data, []).shape == (2, 0)
    assert is_pandas(data) == (make is pd.DataFrame)


def test_a_path(tmp_path):
    (tmp_path / "a.csv").write_text("x,y\n1,2\n")
    assert as_polars(tmp_path / "a.csv").rows() == [(1, 2)]
    assert as_polars(str(tmp_path / "a.csv"), ["Y"]).rows() == [(2,)]


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        (range(2), [0, 1]),
        ("M", ["M", "M"]),
        (np.float64(2), [2, 2]),
        (np.array(3), [3, 3]),
        (None, [None, None]),
        ((1, 2.5), [1, 2.5]),
        ([np.int64(1), np.float32(2.5)], [1, 2.5]),
        ([1, "<0.17"], ["1", "<0.17"]),
        (["M", np.nan], ["M", None]),
        ([True, pd.NA], [True, None]),
        (np.array(["a", "b"]), ["a", "b"]),
        (np.array([1, 2], dtype=">i4"), [1, 2]),
        (np.ma.array([1, 2], mask=[False, True]), [1, None]),
        (pa.array([1, None]), [1, None]),
        (pd.Series([5, 6], index=[9, 3]), [5, 6]),
        (pd.array([2**60 + 1, None]), [2**60 + 1, None]),
        (pd.array([True, None]), [True, None]),
        (pd.array([1.5, None], dtype="double[pyarrow]"), [1.5, None]),
        (pd.array(["a", None], dtype="string[python]"), ["a", None]),
        (pd.Series([NOON, None]), [NOON, None]),
        (pd.Series([NOON, None]).dt.tz_localize("UTC"), [NOON.replace(tzinfo=datetime.UTC), None]),
        (pd.Series([1.5, np.nan], dtype="Sparse[float]"), [1.5, None]),
        (pd.cut([1, 9], [0, 5]), ["(0, 5]", None]),
        (pd.Categorical([None, None]), [None, None]),
    ],
)
def test_kinds_of_column(values, expected):
    assert as_polars({"x": values, "row": [1, 2]})["x"].to_list() == expected


def test_scalars_alone_make_one_row():
    assert as_polars({"age": 5, "sex": "M"}).rows() == [(5, "M")]


def test_pandas_categories_keep_their_order():
    column = as_polars(pd.DataFrame({"x": pd.Categorical(["hi", None], ["lo", "hi"])}))["x"]
    assert (column.dtype, column.to_list()) == (pl.Enum(["lo", "hi"]), ["hi", None])


def test_odd_pandas_columns():
    data = pd.DataFrame([[1, 2, 3, object(), 1j]], columns=["x", "x", 0, "odd", "complex"])
    assert as_polars(data).columns == ["x (1)", "x (2)", "0", "odd", "complex"]


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ({"a": [1, 2], "b": [1]}, "'a' has 2, 'b' has 1"),
        ({"a": np.ones((2, 2))}, r"'a' has shape \(2, 2\)"),
        (np.ones(3), "Expected a table"),
        (pd.Series([1]), "Expected a table"),
        (pl.Series([1]), "Expected a table"),
    ],
)
def test_what_is_not_a_table(data, message):
    with pytest.raises(DataError, match=message):
        as_polars(data)


def test_results_join_a_pandas_table_without_changing_it():
    data = pd.DataFrame({"z": [1, 2], "z_input": [3, 4]}, index=["a", "a"])
    frame = as_polars(data, [])
    result = with_results(data, frame, {"z": np.array([0.5, 1.5]), "note": ["", "high"]})
    assert result.to_dict("split") == {
        "index": ["a", "a"],
        "columns": ["z_input_input", "z_input", "z", "note"],
        "data": [[1, 3, 0.5, ""], [2, 4, 1.5, "high"]],
    }
    repeated = with_results(data, frame, {"y": pl.Series([7, 8, 9])}, np.array([1, 1, 0]))
    assert repeated.to_dict("split")["data"] == [[2, 4, 7], [2, 4, 8], [1, 3, 9]]
    assert list(repeated.index) == [0, 1, 2]
    assert list(data.columns) == ["z", "z_input"]


def test_results_join_any_other_table():
    data = {"z": [1, 2]}
    results = {"z": np.array([np.nan, 0.5]), "note": [None, None]}
    result = with_results(data, as_polars(data), results, np.array([1, 0]))
    assert result.schema == {"z_input": pl.Int64, "z": pl.Float64, "note": pl.String}
    assert result.rows() == [(2, None, None), (1, 0.5, None)]
    assert with_results({}, as_polars({}), {"z": [1, 2]}, np.array([0, 0])).rows() == [(1,), (2,)]


def test_to_pandas():
    frame = pl.DataFrame({"x": [1.5, None], "g": pl.Series(["a", None], dtype=pl.Enum(["b", "a"]))})
    expected = pd.DataFrame({"x": [1.5, np.nan], "g": pd.Categorical(["a", None], ["b", "a"])})
    pd.testing.assert_frame_equal(to_pandas(frame), expected)


def test_pandas_and_workbooks_need_no_pyarrow(tmp_path):
    pl.DataFrame({"x": [1.5]}).write_excel(tmp_path / "a.xlsx")
    code = """
import sys
sys.modules["pyarrow"] = None
import pandas as pd
from ogive.tables import *
data = pd.DataFrame({"s": ["a", None], "c": pd.Categorical(["b", "a"]), "i": pd.array([1, None])})
frame = as_polars(data)
assert frame.rows() == [("a", "b", 1), (None, "a", None)]
assert as_polars(to_pandas(frame)).rows() == frame.rows()
assert with_results(data, frame, {"note": ["x", None]})["note"][0] == "x"
assert read_table(sys.argv[1]).rows() == [(1.5,)]
"""
    subprocess.run([sys.executable, "-c", code, tmp_path / "a.xlsx"], check=True)
