import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import ogive as og

HEAVY = {"numba", "scipy", "matplotlib", "lark", "jinja2", "rich", "pandas", "pymc"}


def table(result):
    assert result.status == 0, result.err
    return pl.read_csv(result.out.encode())


def imported_by(*arguments):
    command = [sys.executable, "-X", "importtime", "-m", "ogive", *arguments]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stderr.splitlines()
    return {line.split("|")[-1].strip().split(".")[0] for line in lines}


def test_help_imports_nothing_heavy():
    assert not imported_by("--help") & {*HEAVY, "numpy", "polars"}


def test_scoring_one_row_imports_nothing_heavy(model, tmp_path):
    (tmp_path / "one.csv").write_text("age,sex,weight\n5,F,20\n")
    imported = imported_by("score", model, tmp_path / "one.csv")
    assert "polars" in imported
    assert not imported & HEAVY


def test_score_prints_what_the_library_gives(run, model, children):
    result = run("score", model.parent, children)
    assert result.err == ""
    assert_frame_equal(table(result), og.load(model).score(children))
    rows = json.loads(run("score", model, children, "--json").out)
    assert [row["z"] for row in rows] == table(result)["z"].to_list()


def test_centiles_by_percent_by_z_and_as_lms(run, model):
    Path("at.csv").write_text("age;sex\n4,5;M\n")
    at = ("centiles", model, "--at", "at.csv")
    by_percent = table(run(*at, "--centiles", "3,50", 97))
    assert by_percent["centile"].to_list() == [3, 50, 97]
    median = pytest.approx(by_percent["estimate"][1])
    assert table(run(*at, "--z", -2, 0))["estimate"][1] == median
    assert table(run(*at, "--lms"))["M"][0] == median
    assert set(table(run("centiles", model))["sex"]) == {"F", "M"}


def test_where_keeps_rows_and_their_numbers(run, refusal, model):
    Path("new.csv").write_text("age,sex,weight\n3,X,15\n5,F,20\n6,M,21\n7,Y,25\n")
    chosen = run("score", model, "new.csv", "--where", 'age > 4 and sex == "M" or age == 5')
    assert table(chosen)["age"].to_list() == [5, 6]
    assert "'Y' in row 4" in refusal("score", model, "new.csv", "--where", "age > 4")
    assert "No row" in refusal("score", model, "new.csv", "--where", "age>4", "--where", "age<4")


def test_joins_match_keys_across_formats_and_settle_clashes(run, model):
    Path("people.csv").write_text("id,age,sex\n2,5,F\n1,6,M\n3,7,F\n")
    other = {"ID": [1.0, 2.0, None, None], "weight": 20.0, "sex": ["M", "F", "F", "F"], "age": 9}
    pl.DataFrame(other).write_parquet("visit.parquet")
    result = run("score", model, "people.csv", "--join", "visit.parquet", "--on", "id")
    assert table(result)[:, :5].to_dict(as_series=False) == {
        "id": [2, 1, 3],
        "age": [5, 6, 7],
        "sex": ["F", "M", "F"],
        "weight": [20, 20, None],
        "age_visit": [9, 9, None],
    }
    assert "no match for 1 of 3" in result.err
    assert "age_visit" in result.err


@pytest.mark.parametrize(
    ("other", "keys", "message"),
    [
        ("id,weight\n1,20\n2,20\n1,21\n", ["--on", "id"], "id = 1 in rows 1, 3"),
        ("id,weight\n7,20\n", ["--on", "id"], "No row of b.csv matches"),
        ("key,weight\n1,20\n", ["--on", "id"], "Cannot join b.csv on 'id'"),
        ("id,weight\n1,20\n", ["--on", "id", "--on", "visit"], "'visit'"),
        ("id,weight\n1,20\n", [], "go together"),
    ],
)
def test_a_faulty_join_is_refused(refusal, model, other, keys, message):
    Path("a.csv").write_text("id,age,sex\n1,5,F\n2,6,M\n")
    Path("b.csv").write_text(other)
    assert message in refusal("score", model, "a.csv", "--join", "b.csv", *keys)


def test_a_remedy_names_the_option(run, refusal, model):
    Path("new.csv").write_text('age,sex,weight\n5,F,"20,125"\n')
    assert "--decimal" in refusal("score", model, "new.csv")
    assert table(run("score", model, "new.csv", "--decimal", ","))["weight"][0] == 20.125


@pytest.mark.parametrize("link", [None, os.symlink, os.link])
@pytest.mark.parametrize("victim", ["new.csv", "model.ogive"])
def test_an_input_is_never_replaced(refusal, model, children, link, victim):
    shutil.copy(children, "new.csv")
    shutil.copy(model, "model.ogive")
    before = Path(victim).read_bytes()
    if link:
        link(victim, "link")
    out = "link" if link else victim
    assert "is the input" in refusal("score", "model.ogive", "new.csv", "--out", out, "--force")
    assert Path(victim).read_bytes() == before


def test_an_earlier_result_is_replaced_only_on_request(run, refusal, model):
    Path("out.csv").write_text("earlier")
    assert "--force" in refusal("centiles", model, "--out", "out.csv")
    assert Path("out.csv").read_text() == "earlier"
    assert run("centiles", model, "--out", "out.csv", "--force").out == ""
    assert "estimate" in pl.read_csv("out.csv").columns


def test_a_closed_pipe_is_quiet(model, children):
    command = [sys.executable, "-m", "ogive", "score", model, children]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.close()
        assert process.stderr.read() == b""
    assert process.returncode == 141


def test_mistakes_get_one_line(refusal, model, children):
    assert "not an Ogive model" in refusal("score", children, model)
    assert "no file absent.csv" in refusal("score", model, "absent.csv")
    assert "DATA" in refusal("score", model)
    assert "'high' is not a number" in refusal("centiles", model, "--centiles", "high")
    assert "between 0 and 1" in refusal("centiles", model, "--prob", 90)


def test_report_makes_a_page_from_a_saved_model(run, model, children):
    assert run("report", model, children, "--where", "age < 8", "--out", "a.html").status == 0
    assert "weight by age and sex" in Path("a.html").read_text(encoding="utf-8")
