import csv
import datetime
import gzip
import io
import subprocess
import sys

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ogive.errors import DataError, FileError, OgiveError
from ogive.tables import read_table

CLEAN = "site,age,weight\nZürich,1,9.5\nSão Paulo,2,\nMalmö,10,31.25\n"
EXPECTED = {
    "site": ["Zürich", "São Paulo", "Malmö"],
    "age": [1, 2, 10],
    "weight": [9.5, None, 31.25],
}
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")
seeded = settings(derandomize=True, deadline=None, max_examples=60, database=None)


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    folder = tmp_path_factory.mktemp("text")

    def read(content, name="table [1].csv", **options):
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(folder / name, **options).to_dict(as_series=False)

    return read


UNTIDY = {
    "clean": CLEAN,
    "decimal commas": EUROPEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "pipes": CLEAN.replace(",", "|"),
    "spaces": '"site" age weight\nZürich 1  9.5\n"São Paulo" 2 NA\nMalmö 10 31.25\n',
    "bom": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "windows": EUROPEAN.replace("\n", "\r\n").encode("cp1252"),
    "old mac": CLEAN.replace("\n", "\r"),
    "title": "Growth study\n\n" + CLEAN,
    "title with commas": "Growth, boys, 2024\n\n" + CLEAN,
    "title with commas over semicolons": "Growth, boys, 2024\n" + EUROPEAN,
    "padded title": "Growth study,,\n,,\n" + CLEAN,
    "export details": "Exported:,2024-01-31\nRows:,3\n" + CLEAN,
    "comments": "# one, two\n# three\n" + CLEAN,
    "group names": ",Measures,\n" + CLEAN,
    "separator hint": "sep=;\n" + EUROPEAN,
    "fence": f"```csv\n{CLEAN}```\n",
    "empty rows": CLEAN.replace("\n", "\n\n  \n,,\n"),
    "repeated header": CLEAN.replace("Malmö", "\ufeffsite,age,weight\nMalmö"),
    "stray spaces": CLEAN.replace(",", " , "),
    "spaces around quotes": CLEAN.replace("9.5", ' "9.5" '),
    "empty last column": CLEAN.replace("\n", ",\n"),
    "trailing separator": CLEAN.replace("9.5", "9.5,"),
    "short row": CLEAN.replace("2,\n", "2\n"),
    **{
        f"missing as {spelling}": CLEAN.replace("2,\n", f"2,{spelling}\n")
        for spelling in ["NA", "n/a", "NaN", "NULL", "None", ".", "-", "?", "#N/A", '""', " "]
    },
}


@pytest.mark.parametrize("kind", UNTIDY)
def test_untidy_files_read_like_the_clean_one(read, kind):
    assert read(UNTIDY[kind]) == EXPECTED


def test_the_name_does_not_decide_how_text_is_read(read):
    assert read(CLEAN, "export.XLS") == EXPECTED
    assert read(gzip.compress(CLEAN.encode()), "table.csv.gz") == EXPECTED


@pytest.mark.parametrize(
    ("word", "encoding"),
    [(w, e) for w in ["µmol/L", "Âge", "niño", "°C"] for e in ["utf-8", "cp1252", "utf-16"]]
    + [("≤", "utf-8"), ("男", "utf-8"), ("男", "utf-16"), ("✅", "utf-8-sig")],
)
def test_short_files_keep_their_letters(read, word, encoding):
    assert read(f"{word};x\n{word};1\n".encode(encoding)) == {word: [word], "x": [1]}


def test_options_override_what_the_file_suggests(read):
    assert read("пол:x\nЖ:1\n".encode("cp1251"), encoding="cp1251", separator=":") == {
        "пол": ["Ж"],
        "x": [1],
    }


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1,5", "2,25"], [1.5, 2.25]),
        (["1,234", "0,5"], [1.234, 0.5]),
        (["1.234", "2.500"], [1.234, 2.5]),
        (["1.234,5", "2.500"], [1234.5, 2500]),
        (["1,234.5", "2,500"], [1234.5, 2500]),
        (["1,234,567", "2,500"], [1234567, 2500]),
        (["1\xa0234,5", "1'000"], [1234.5, 1000]),
        (["1.5", "2,5"], [1.5, 2.5]),
        (["\N{MINUS SIGN}1.5", "1e-3"], [-1.5, 0.001]),
        (["<0,17", "1,25", ">1000", "n/a"], ["<0.17", "1.25", ">1000", None]),
        (["1,5", "2", "3", "lost, redo", "4"], ["1.5", "2", "3", "lost, redo", "4"]),
        (["007", "12"], ["007", "12"]),
        (["0", "12"], [0, 12]),
        (["9007199254740993", "1"], [9007199254740993, 1]),
        (["123456789012345678901", "1"], ["123456789012345678901", "1"]),
        (["None", "Na", "-", "NA"], ["None", "Na", "-", None]),
        (["TRUE", "false", "NA"], [True, False, None]),
        (["2024-01-31"], [datetime.date(2024, 1, 31)]),
        (["2024-01-31", "soon"], ["2024-01-31", "soon"]),
        (['5"', '6"'], ['5"', '6"']),
    ],
)
def test_cells(read, cells, expected):
    assert read("\n".join(["x", *cells])) == {"x": expected}
    assert read("\n".join(["x;y", *(f"{cell};a" for cell in cells)]))["x"] == expected


def test_late_text_and_late_zeros_are_not_lost(read):
    table = read("x,id\n" + "1.5,10\n" * 5000 + "<0.1,09\n")
    assert (table["x"][-2:], table["id"][-2:]) == (["1.5", "<0.1"], ["10", "09"])


def test_ambiguous_marks_are_settled_by_an_option_or_by_other_columns(read):
    content = "x;y\n987;1\n1,234;2\n"
    with pytest.raises(DataError, match=r"'x'.*row 2.*'1,234'.*decimal="):
        read(content)
    assert read(content, decimal=",")["x"] == [987, 1.234]
    assert read(content, decimal=".")["x"] == [987, 1234]
    assert read("x;y\n1,234;2,5\n")["x"] == [1.234]
    with pytest.raises(DataError, match=r"'1\.234'"):
        read("x;y\n1.234;2,5\n")
    assert read("x;y\n1.234;2,5\n", decimal=",")["x"] == [1234]


def test_unusual_headers(read):
    assert read("Boys\nage,3,50\n1,8,9\n") == {"age": [1], "3": [8], "50": [9]}
    assert read(",x\n0,1.5\n") == {"unnamed": [0], "x": [1.5]}
    assert read("x,x\n1,2\n") == {"x (1)": [1], "x (2)": [2]}
    assert read('"body\nweight",x\n1,2\n') == {"body weight": [1], "x": [2]}
    assert read("x,y\n") == read("x,y") == {"x": [], "y": []}
    assert read("x,y\nNA,NA\n1,2\n") == {"x": [None, 1], "y": [None, 2]}


@pytest.mark.parametrize(
    ("content", "kind", "message"),
    [
        ("", DataError, "empty"),
        ("1,2\n3,4\n", DataError, "no column names"),
        ("age,weight\n1,9\n2,12,5\n", DataError, "Line 3 has more cells.*'5'"),
        ("age,weight\n1,9,5\n2,12,5\n", DataError, "Line 2 has more cells"),
        ('site,x\na,1\n"b,2\nc,3\n', DataError, "Line 3 has a quotation mark"),
        ("id,x\n1,5\n2,6\nTotal,11\n", DataError, "row 3.*'Total'.*totals"),
        (b"\x81\x8d\x00\xff" * 9, FileError, "encoding="),
        (CLEAN.encode("utf-16-le"), FileError, "encoding="),
    ],
)
def test_refusals_name_the_cause(read, content, kind, message):
    with pytest.raises(kind, match=message):
        read(content)


@pytest.mark.parametrize("encoding", ["ascii", "no-such-encoding"])
def test_a_wrong_encoding(read, encoding):
    with pytest.raises(FileError, match=f"not in '{encoding}'"):
        read(CLEAN, encoding=encoding)


def test_unreadable_paths(tmp_path):
    for name in ["absent.csv", "absent.sav"]:
        with pytest.raises(FileError, match=f"no file .*{name}"):
            read_table(tmp_path / name)
    with pytest.raises(FileError, match="Cannot read"):
        read_table(tmp_path)


def test_a_csv_needs_no_heavy_reader(tmp_path):
    (tmp_path / "a.csv").write_text("x\n1\n")
    heavy = {"pandas", "pyarrow", "fastexcel", "pyreadstat", "pooch"}
    code = (
        "import sys, ogive.tables as t; t.read_table(sys.argv[1]); "
        f"assert not set(sys.modules) & {heavy}"
    )
    subprocess.run([sys.executable, "-c", code, tmp_path / "a.csv"], check=True)


@seeded
@given(
    rows=st.lists(
        st.tuples(
            st.floats(allow_nan=False, allow_infinity=False),
            st.text('ab,;\t"\n é', max_size=6).map("w{}w".format),
        ),
        max_size=6,
    ),
    separator=st.sampled_from(",;\t"),
    mark=st.sampled_from(".,"),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
)
def test_what_python_writes_is_read_back(read, rows, separator, mark, encoding):
    rows = [(0.5, "first"), *rows]
    writer = csv.writer(text := io.StringIO(), delimiter=separator)
    writer.writerows([("x", "word"), *((repr(x).replace(".", mark), w) for x, w in rows)])
    assert pl.DataFrame(read(text.getvalue().encode(encoding))).rows() == rows


@seeded
@given(st.binary(max_size=40) | st.text('01.,;\t"\n\r <-aNA', max_size=40))
def test_any_content_gives_a_table_or_a_deliberate_refusal(read, content):
    try:
        read(content)
    except OgiveError as error:
        is_cut_workbook = isinstance(content, bytes) and content[:2] in (b"PK", b"\xd0\xcf")
        assert is_cut_workbook or "may be damaged" not in str(error)
