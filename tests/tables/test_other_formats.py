import csv
import datetime

import pandas as pd
import polars as pl
import pyreadstat
import pytest
import xlsxwriter
from polars.testing import assert_frame_equal

from ogive.errors import DataError, FileError
from ogive.tables import read_table


@pytest.fixture
def workbook(tmp_path):
    def write(**sheets):
        path = tmp_path / "book.xlsx"
        with xlsxwriter.Workbook(path, {"default_date_format": "yyyy-mm-dd"}) as book:
            for name, rows in sheets.items():
                sheet = book.add_worksheet(name)
                for r, row in enumerate(rows):
                    for c, cell in enumerate(row):
                        if cell == "#DIV/0!":
                            sheet.write_formula(r, c, "=1/0", None, cell)
                        else:
                            sheet.write(r, c, cell)
        return path

    return write


def test_a_sheet_keeps_every_digit_and_every_type(workbook):
    day = datetime.date(2024, 2, 1)
    header = [None, "id", "x", "day", "twin"]
    rows = [["Study"], [], header, [None, "007", 1 / 3, day, True], [], header]
    table = read_table(workbook(data=[*rows, [None, "010", 1e-12, None, False]]))
    assert table.columns == header[1:]
    assert table.rows() == [("007", 1 / 3, day, True), ("010", 1e-12, None, False)]


@pytest.mark.parametrize("stray", ["<0.1", "#DIV/0!"])
def test_late_text_in_a_sheet_is_kept(workbook, stray):
    table = read_table(workbook(data=[["x"], *[[1.5]] * 1100, [stray]]))
    assert table["x"].tail(2).to_list() == ["1.5", stray]


@pytest.mark.parametrize("decimal", [None, ","])
def test_stored_numbers_are_never_taken_for_thousands(workbook, decimal):
    table = read_table(workbook(data=[["x", "y"], [1.234, "2,5"], ["0,5", 7]]), decimal=decimal)
    assert table.rows() == [(1.234, 2.5), (0.5, 7)]


def test_choice_of_sheet(workbook):
    path = workbook(blank=[], notes=[["Read me"]], boys=[["x"], [1], [2], [3]], girls=[["x"], [4]])
    assert read_table(path)["x"].to_list() == [1, 2, 3]
    assert read_table(path, sheet="Girls").rows() == read_table(path, sheet=4).rows() == [(4,)]
    with pytest.raises(DataError, match=r"no sheet 'men'.*'boys', 'girls'"):
        read_table(path, sheet="men")
    with pytest.raises(DataError, match="'blank' is empty"):
        read_table(path, sheet=1)


def test_a_small_table_is_preferred_to_notes(workbook):
    assert read_table(workbook(notes=[["Read me"]], data=[["x"], [4]])).rows() == [(4,)]


@pytest.mark.parametrize(
    ("suffix", "write"),
    [("xpt", pyreadstat.write_xport), ("SAV", pyreadstat.write_sav), ("dta", pyreadstat.write_dta)],
)
def test_statistical_formats(tmp_path, suffix, write):
    path = tmp_path / f"table.{suffix}"
    write(pd.DataFrame({"X": [0.0, None, 2.5], "SEX": ["M", "", "F"]}), str(path))
    assert read_table(path).rows() == [(0.0, "M"), (None, None), (2.5, "F")]


def test_parquet(tmp_path):
    pl.DataFrame({"x": [1.5, float("nan")]}).write_parquet(tmp_path / "a.parquet")
    assert read_table(tmp_path / "a.parquet").rows() == [(1.5,), (None,)]


@pytest.mark.parametrize("suffix", ["xlsx", "parquet", "xpt", "sas7bdat", "sav", "dta", "gz"])
def test_damaged_files(tmp_path, suffix):
    (tmp_path / f"a.{suffix}").write_bytes(b"PK\x03\x04 cut short")
    with pytest.raises(FileError, match=f"a.{suffix}.*damaged"):
        read_table(tmp_path / f"a.{suffix}")


def test_reference_tables_agree_with_pythons_csv_reader(data_dir):
    paths = list((data_dir / "references").iterdir())
    assert paths
    for path in paths:
        delimiter = "," if path.suffix == ".csv" else "\t"
        header, *rows = csv.reader(path.read_text().splitlines(), delimiter=delimiter)
        table = read_table(path)
        assert table.columns == header
        assert table.rows() == [tuple(map(float, row)) for row in rows if row != header]


def test_transport_files_agree_with_pandas(data_dir):
    paths = list((data_dir / "nhanes").iterdir())
    assert paths
    for path in paths:
        expected = pd.read_sas(path).replace(2.0**-260, 0)  # how pandas misreads a zero
        table = read_table(path)
        assert table.columns == list(expected.columns)
        for column in table:
            assert column.equals(pl.Series(expected[column.name].to_numpy(), nan_to_null=True))


def test_laboratory_and_spss_files(data_dir):
    tables = {path.name: read_table(path) for path in (data_dir / "files").iterdir()}
    expected = pd.read_csv(data_dir / "files/livertests_semicolon.csv", sep=";", decimal=",")
    for name in ["livertests.xlsx", "livertests_semicolon.csv"]:
        assert_frame_equal(tables.pop(name), pl.DataFrame(expected.to_dict("list")))
    body = tables.pop("BMX_J.sav")
    assert body.shape == (8704, 21)
    assert body["BMXWT"].count() == 8580
    bmi = body["BMXWT"] / (body["BMXHT"] / 100) ** 2
    assert (bmi - body["BMXBMI"]).abs().max() < 0.051
    assert not tables
